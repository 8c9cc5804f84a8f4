"""The database, its migrations and the file store."""
