"""How much of the mailing a reader wants, and how often."""

from dataclasses import dataclass

from gateway.config import DAY
from gateway.store.database import Db, scalar

WEEK = 7 * DAY - DAY // 2  # so that a mailing which runs a little early is not a day late


@dataclass(frozen=True)
class MailingOptions:
    top: int | None = None
    weekly: bool = False


def of(db: Db, address: str) -> MailingOptions:
    query = "SELECT top, weekly FROM mailing_options WHERE address = ?"
    row = db.execute(query, (address,)).fetchone()
    return MailingOptions(row[0], bool(row[1])) if row else MailingOptions()


def set_top(db: Db, address: str, top: int | None) -> None:
    query = """INSERT INTO mailing_options (address, top) VALUES (?1, ?2)
               ON CONFLICT DO UPDATE SET top = ?2"""
    db.execute(query, (address, top))


def set_weekly(db: Db, address: str, weekly: bool, now: int) -> None:
    """Whichever way a reader changes, they miss no edition and get none twice."""
    if weekly == of(db, address).weekly:
        return
    query = "SELECT max(id) FROM editions WHERE finished OR reached >= ?"
    db.execute(
        """INSERT INTO mailing_options (address, weekly, served, due) VALUES (?1, ?2, ?3, ?4)
           ON CONFLICT DO UPDATE SET weekly = ?2, served = coalesce(served, ?3), due = ?4""",
        (address, weekly, scalar(db, query, address) or 0, now + WEEK if weekly else 0),
    )


def due(db: Db, now: int) -> dict[int, list[str]]:
    """The readers whose saved-up editions are due, under the last edition that they had."""
    # A time that is over a week off was set by a clock that ran ahead.
    query = """SELECT served, address FROM mailing_options
               WHERE served NOT NULL AND (due <= ?1 OR due > ?1 + ?2) ORDER BY address"""
    found: dict[int, list[str]] = {}
    for served, address in db.execute(query, (now, 7 * DAY)):
        found.setdefault(served, []).append(address)
    return found


def serve(db: Db, address: str, edition: int, now: int) -> None:
    query = "UPDATE mailing_options SET served = iif(weekly, ?, NULL), due = ? WHERE address = ?"
    db.execute(query, (edition, now + WEEK, address))


def clear(db: Db, address: str) -> None:
    db.execute("DELETE FROM mailing_options WHERE address = ?", (address,))
