"""Workflow graphs: checking them, and which nodes are ready once others have finished. Pure."""
