# Without a plugin that slurm.conf names, slurmctld does not start. This also stops an upgrade of
# Slurm from removing the package to get around its dependency.
for conf in /etc/slurm/slurm.conf /etc/slurm-llnl/slurm.conf ${SLURM_CONF:+"$SLURM_CONF"}; do
    if grep -qsiE '^[[:space:]]*JobSubmitPlugins[[:space:]]*=[^#]*foretime' "$conf"; then
        echo "foretime-slurm: take foretime out of JobSubmitPlugins in $conf first," \
            "or slurmctld will not start" >&2
        exit 1
    fi
done
