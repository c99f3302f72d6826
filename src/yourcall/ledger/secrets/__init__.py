"""Credentials, one-time codes, and web pages that need a person or their vault."""
