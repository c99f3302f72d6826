"""Types, transition tables and the deadline table. No I/O."""
