"""How far a mailbox has been read, and which messages were taken from it."""

from dataclasses import astuple, dataclass, replace

from gateway.store.database import Db, scalar

GRACE_SECONDS = 3600  # mail from this long before the first start is still answered


@dataclass(frozen=True)
class Position:
    name: str
    since: int  # mail from before this time is left alone
    validity: int
    backlog: int  # UIDs below this were there when this validity was first seen
    uid: int  # all up to this one are dealt with


def resume(db: Db, name: str, validity: int, next_uid: int, now: int) -> Position:
    """Under a new UIDVALIDITY, the mailbox is read again from its start."""
    row = db.execute("SELECT * FROM mailboxes WHERE name = ?", (name,)).fetchone()
    position = Position(*row) if row else Position(name, now, validity, next_uid, 0)
    if position.validity != validity:
        position = replace(position, validity=validity, backlog=next_uid, uid=0)
    position = replace(position, since=min(position.since, now - GRACE_SECONDS))
    save(db, position)
    return position


def save(db: Db, position: Position) -> None:
    db.execute("REPLACE INTO mailboxes VALUES (?, ?, ?, ?, ?)", astuple(position))


def was_taken(db: Db, key: int) -> bool:
    return bool(scalar(db, "SELECT 1 FROM fetched WHERE key = ?", key))


def take(db: Db, key: int) -> None:
    """Call this in the transaction that stores the message."""
    db.execute("INSERT INTO fetched VALUES (?)", (key,))
