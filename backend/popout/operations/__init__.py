"""Looking after an installation: backups, restores and a report on its health."""
