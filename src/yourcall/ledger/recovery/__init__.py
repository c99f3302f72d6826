"""Recovery from lost history: a restored backup, or goals that retention has removed."""
