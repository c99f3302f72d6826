# Unpacked and not installed, since installing it would start it on port 80.
has nginx || ! command -v apt-get >/dev/null || unpack --reinstall nginx
has nginx || brew install nginx
