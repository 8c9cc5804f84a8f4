"""Messages that have been handled, so that one which comes twice takes effect once."""

from dataclasses import dataclass

from gateway.config import DAY
from gateway.store.database import Db
from gateway.usage.log import reader_hash

KEPT = 30 * DAY  # far longer than a Date counts as recent, so a replay never proves anything


@dataclass(frozen=True)
class Handled:
    content: int  # a checksum
    proven: bool
    fetched: bool  # it was sent papers
    outcome: str  # its line in the log, for `gateway mail` to print


def key_of(secret: bytes, sender: str, message_id: str) -> int:
    return reader_hash(secret, f"{sender} {message_id}")


def lookup(db: Db, key: int) -> Handled | None:
    query = "SELECT content, proven, fetched, outcome FROM duplicates WHERE key = ?"
    row = db.execute(query, (key,)).fetchone()
    return Handled(*row) if row else None


def note(db: Db, key: int, handled: Handled, now: int) -> None:
    row = (key, handled.content, handled.proven, now, handled.outcome, handled.fetched)
    db.execute("REPLACE INTO duplicates VALUES (?, ?, ?, ?, ?, ?)", row)


def expire(db: Db, now: int) -> None:
    db.execute("DELETE FROM duplicates WHERE at < ?", (now - KEPT,))
