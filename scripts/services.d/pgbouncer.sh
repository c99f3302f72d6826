# Unpacked and not installed, since installing it would start it.
has pgbouncer || ! command -v apt-get >/dev/null || unpack --reinstall pgbouncer
has pgbouncer || brew install pgbouncer
