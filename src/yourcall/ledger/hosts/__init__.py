"""Commands for hosts, such as Claude Code, that run tools themselves."""
