"""Metrics, spans and the log. Each is imported only if the settings turn it on."""
