"""Who owns which papers, and who may be mailed about them."""

from gateway.store.database import Db, column, scalar


def owners(db: Db, key: int) -> list[str]:
    return column(db, "SELECT address FROM owners WHERE paper = ?", key)


def reachable_owners(db: Db, key: int) -> list[str]:
    """The owners, without those who were imported and have not asked for mail."""
    query = "SELECT address FROM owners JOIN people USING (address) WHERE paper = ?"
    return column(db, f"{query} AND reports IS NOT NULL", key)


def owned(db: Db, address: str) -> list[int]:
    """The keys of someone's papers that are not removed, newest first."""
    query = "SELECT key FROM owners JOIN papers ON paper = key WHERE address = ?"
    return column(db, f"{query} AND state != 'removed' ORDER BY submitted DESC, key DESC", address)


def add_owner(db: Db, key: int, address: str, *, quiet: bool = False) -> None:
    """A quiet owner gets no mail until they ask for some."""
    db.execute("INSERT OR IGNORE INTO owners VALUES (?, ?)", (key, address))
    db.execute(
        """INSERT INTO people (address, reports) VALUES (?, ?)
           ON CONFLICT DO UPDATE SET reports = coalesce(reports, excluded.reports)""",
        (address, None if quiet else 1),
    )


def drop_owner(db: Db, key: int, address: str) -> None:
    db.execute("DELETE FROM owners WHERE paper = ? AND address = ?", (key, address))


def want_reports(db: Db, address: str, wanted: bool) -> None:
    db.execute(
        """INSERT INTO people (address, reports) VALUES (?, ?)
           ON CONFLICT DO UPDATE SET reports = excluded.reports""",
        (address, wanted),
    )


def report_readers(db: Db) -> list[str]:
    """The addresses that get authors' reports, in order."""
    return column(db, "SELECT address FROM people WHERE reports AND suspended IS NULL ORDER BY 1")


#: Tables with an `address` column. Held submissions have `moderation.move` and `forget`.
_MOVED = ("people", "owners", "subscriptions", "likes", "mailing_options", "verdicts")
_TABLES = (*_MOVED, "stop_tokens", "dead_bounces")


def known(db: Db, address: str) -> bool:
    tables = (*_TABLES, "held")
    return any(scalar(db, f"SELECT 1 FROM {t} WHERE address = ?", address) for t in tables)


def sole_owned(db: Db, address: str) -> list[int]:
    """The papers that nobody else owns."""
    return [key for key in owned(db, address) if owners(db, key) == [address]]


def move(db: Db, old: str, new: str) -> None:
    """Give one address's papers, subscriptions and likes to another."""
    db.execute("UPDATE people SET suspended = NULL WHERE address = ?", (old,))
    query = """UPDATE people SET reports = (SELECT reports FROM people WHERE address = ?)
               WHERE address = ? AND reports IS NULL"""
    db.execute(query, (old, new))
    for table in _MOVED:
        db.execute(f"UPDATE OR IGNORE {table} SET address = ? WHERE address = ?", (new, old))
    erase(db, old)


def erase(db: Db, address: str) -> None:
    for table in _TABLES:
        db.execute(f"DELETE FROM {table} WHERE address = ?", (address,))
