# The user outlives the package, since it owns the data that does.
if ! getent passwd foretime >/dev/null; then
    useradd --system --user-group --home-dir /var/lib/foretime --no-create-home \
        --shell /usr/sbin/nologin --comment "foretime server" foretime
fi
