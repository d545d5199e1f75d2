fail() {
    tail -n 4 var/log/foretime*.log var/log/slurm/*.log 2>/dev/null || true
    echo "not so: $*" >&2
    exit 1
}

check() { eval "$1" || fail "$1"; }

# A loaded machine may take its time.
await() {
    for _ in $(seq 240); do
        if eval "$1" >/dev/null 2>&1; then return; fi
        sleep 0.5
    done
    fail "$1"
}
