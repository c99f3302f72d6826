"""Running a server: backups, the audit, retention, metrics, spans and logs."""
