"""Brings a database up to date. Its `user_version` counts the migrations that it has had."""

import sqlite3
from collections.abc import Iterator
from pathlib import Path

from gateway.errors import OperatorError
from gateway.store.database import Db, scalar, transaction

MIGRATIONS = Path(__file__).parent / "migrations"


def migrate(db: Db, folder: Path = MIGRATIONS) -> None:
    """Apply each missing migration in a transaction of its own."""
    scripts = sorted(folder.glob("*.sql"))
    version = scalar(db, "PRAGMA user_version")
    if version > len(scripts):
        raise OperatorError(
            f"this data directory was written by a newer release (format {version}; this one reads"
            f" up to {len(scripts)}). Install that release again, or restore an older backup"
        )
    if version == 0:
        db.execute("PRAGMA journal_mode = WAL")
    for number, script in enumerate(scripts[version:], version + 1):
        with transaction(db):
            if scalar(db, "PRAGMA user_version") < number:  # another process may have been first
                for statement in _statements(script.read_text(encoding="utf-8")):
                    db.execute(statement)
                db.execute(f"PRAGMA user_version = {number}")


def _statements(script: str) -> Iterator[str]:
    """Split a script, since `executescript` would commit the open transaction."""
    statement = ""
    for line in script.splitlines(keepends=True):
        statement += line
        if sqlite3.complete_statement(statement):
            yield statement
            statement = ""
    yield statement
