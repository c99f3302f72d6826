"""Doors for agents that were written for other hosts. Each only translates to `gating`."""
