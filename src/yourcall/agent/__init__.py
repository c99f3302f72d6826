"""The built-in agent, which takes a submitted goal to a hand-off in a git repository."""
