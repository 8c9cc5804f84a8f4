"""Messages that have been handled, so that one which comes twice takes effect once."""

from dataclasses import dataclass

from gateway.config import DAY
from gateway.store.database import Db
from gateway.usage.log import reader_hash

KEPT = 30 * DAY  # far longer than a Date counts as recent, so a replay never proves anything


@dataclass(frozen=True)
class Seen:
    content: int
    proven: bool
    outcome: str


def key_of(secret: bytes, sender: str, message_id: str) -> int:
    return reader_hash(secret, f"{sender} {message_id}")


def lookup(db: Db, key: int) -> Seen | None:
    row = db.execute("SELECT content, proven, outcome FROM seen WHERE key = ?", (key,)).fetchone()
    return Seen(row[0], bool(row[1]), row[2]) if row else None


def note(db: Db, key: int, seen: Seen, now: int) -> None:
    row = (key, seen.content, seen.proven, now, seen.outcome)
    db.execute("REPLACE INTO seen VALUES (?, ?, ?, ?, ?)", row)


def expire(db: Db, now: int) -> None:
    db.execute("DELETE FROM seen WHERE at < ?", (now - KEPT,))
