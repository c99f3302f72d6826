"""Secrets, encrypted under a master key that is kept outside the database."""
