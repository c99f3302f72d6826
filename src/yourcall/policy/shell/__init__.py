"""Reads a shell script for what it would do: `syntax` parses, `walk` follows, the rest judge."""
