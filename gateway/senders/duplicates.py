"""Messages that have been handled, so that one which comes twice takes effect once."""

from dataclasses import dataclass

from gateway.config import DAY
from gateway.message.parsing import Message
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


def keys_of(secret: bytes, message: Message) -> list[int]:
    """Its Message-ID, which Yahoo and OpenDKIM leave unsigned, and each of its signatures."""
    names = filter(None, (message.message_id, *message.signed_as))
    return [key_of(secret, message.sender, name) for name in names]


def lookup(db: Db, *keys: int) -> Handled | None:
    """What was noted under any of the keys; of several, a proven one."""
    query = "SELECT content, proven, fetched, outcome FROM duplicates WHERE key = ?"
    found = [Handled(*row) for key in keys for row in db.execute(query, (key,))]
    return max(found, key=lambda handled: handled.proven, default=None)


def note(db: Db, key: int, handled: Handled, now: int) -> None:
    row = (key, handled.content, handled.proven, now, handled.outcome, handled.fetched)
    db.execute("REPLACE INTO duplicates VALUES (?, ?, ?, ?, ?, ?)", row)


def expire(db: Db, now: int) -> None:
    db.execute("DELETE FROM duplicates WHERE at < ?", (now - KEPT,))
