# A first install starts nothing: the admin says which hosts run what.
if [ -d /run/systemd/system ]; then
    systemctl daemon-reload || true
    systemctl try-restart "$unit" || true
fi
