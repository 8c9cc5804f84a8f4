"""Registers papers with DataCite, and keeps their records there up to date."""
