"""Adapters for agents that were written for other frameworks. Each translates to `gating`."""
