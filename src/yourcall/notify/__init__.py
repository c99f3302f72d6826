"""Drains the outbox into channels, and hears what people answer in a chat."""
