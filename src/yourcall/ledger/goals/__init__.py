"""A goal's life, plan, budget, files and memory."""
