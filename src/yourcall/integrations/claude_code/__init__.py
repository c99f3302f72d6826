"""The Claude Code hook. It starts on every tool call, so it imports only the standard library."""
