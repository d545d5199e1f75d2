if [ -d /run/systemd/system ]; then
    systemctl disable --now "$unit" || true
fi
