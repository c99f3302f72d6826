"""Proposing, gating, starting and finishing actions."""
