"""`yourcall.toml` and the environment. `places` is light enough for any process."""
