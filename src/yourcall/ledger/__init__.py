"""The commands, by subject. Each checks the present state, changes it and records the events."""
