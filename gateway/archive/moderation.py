"""Submissions that wait for a moderator."""

from dataclasses import dataclass, replace

from pydantic import ConfigDict, TypeAdapter, with_config

from gateway.addresses import mailbox_of
from gateway.archive import overlap
from gateway.archive.papers import Metadata
from gateway.archive.publishing import Content
from gateway.errors import Problem
from gateway.store.database import Db, column, scalar
from gateway.store.files import FileStore


@with_config(ConfigDict(ser_json_bytes="hex", val_json_bytes="hex", defer_build=True))
@dataclass(frozen=True)
class Held:
    address: str
    since: int
    content: Content
    reasons: tuple[str, ...]  # keys of the macro `reasons` in templates/_paper.txt
    replaces: int | None = None  # the paper that this is a new version of
    based_on: Metadata | None = None  # that paper, as it was then
    suggested: tuple[str, ...] = ()  # the classifier's categories
    message_id: str = ""
    follows: int = 0  # the number of the version that it is based on
    embargo: int = 0  # it is not published before then
    note: str = ""  # for the moderators
    unused: tuple[str, ...] = ()  # other lines of its mail, which they see too
    guessed: bool = False  # its category is the classifier's
    filed: bool = False  # a moderator has settled its category
    number: int = 0
    decision: str | None = None

    @property
    def category(self) -> str:
        return self.content.metadata.categories[0]


_JSON = TypeAdapter(Held)
_ERASED = "address = NULL, mailbox = NULL, submission = NULL, text = NULL, terms = NULL"


def _stored(held: Held) -> str:
    content = replace(held.content, text="", terms=b"")
    return _JSON.dump_json(replace(held, address="", content=content)).decode()


def hold(db: Db, store: FileStore, held: Held) -> Held:
    """Give a submission its number. With no reasons, it waits only for its embargo to end."""
    content, release = held.content, None if held.reasons else held.embargo
    size = sum(file.size for file in content.files)
    number = db.execute(
        """INSERT INTO held (address, mailbox, chased, submission, text, terms, bytes, release)
           VALUES (?, ?, ?, ?, ?, ?, ?, ?)""",
        (
            held.address,
            mailbox_of(held.address),
            held.since,
            _stored(held),
            content.text,
            content.terms,
            size,
            release,
        ),
    ).lastrowid
    assert number is not None
    store.keep(db, f"held:{number}", content.digests)
    overlap.remember(db, number, content.sketch, "submission")
    return replace(held, number=number)


def restate(db: Db, held: Held) -> Held:
    """Store other reasons or another embargo for a submission that goes on waiting."""
    query = "UPDATE held SET submission = ?, release = ?, decision = NULL WHERE number = ?"
    db.execute(query, (_stored(held), None if held.reasons else held.embargo, held.number))
    return held


def new_number(db: Db) -> int:
    """A number for a submission that is not held, from the same sequence."""
    query = "INSERT INTO held (chased, decision) VALUES (0, 'dropped') RETURNING number"
    return int(scalar(db, query))


def _held(
    number: int, address: str, decision: str | None, stored: str, text: str = "", terms: bytes = b""
) -> Held:
    held = _JSON.validate_json(stored)
    content = replace(held.content, text=text, terms=terms or b"")
    return replace(held, number=number, address=address, decision=decision, content=content)


def get(db: Db, number: int) -> Held:
    """A submission that can still be decided."""
    query = "SELECT number, address, decision, submission, text, terms FROM held WHERE number = ?"
    row = db.execute(query, (number,)).fetchone()
    if row is None:
        raise Problem("moderation.not_held")
    if row[3] is None:
        raise Problem("moderation.decided", number=number, decision=row[2])
    return _held(*row)


def waiting(db: Db, address: str | None = None, *, refused: bool = False) -> list[Held]:
    """Everybody's undecided submissions, or one author's, oldest first and without full texts.

    With `refused`, those that the referee rejected and that can still be approved.
    """
    query = """SELECT number, address, decision, submission FROM held
               WHERE decision IS ? AND address = coalesce(?, address) ORDER BY number"""
    return [_held(*row) for row in db.execute(query, ("rejected" if refused else None, address))]


def undecided(db: Db, number: int) -> Held | None:
    waits = scalar(db, "SELECT 1 FROM held WHERE number = ? AND decision IS NULL", number)
    return get(db, number) if waits else None


def released(db: Db, now: int) -> list[Held]:
    """Submissions whose embargo is over. A new version waits while its paper is hidden."""
    query = """SELECT number FROM held WHERE decision IS NULL AND release <= ? AND NOT EXISTS
               (SELECT 1 FROM hidden_papers WHERE paper = json_extract(submission, '$.replaces'))"""
    return [get(db, number) for number in column(db, query, now)]


def taken_by(db: Db, address: str) -> tuple[int, int]:
    """How many of a mailbox's submissions wait for a moderator, and the bytes of all that wait."""
    query = """SELECT total(release IS NULL), total(bytes) FROM held
               WHERE decision IS NULL AND mailbox = ?"""
    papers, size = db.execute(query, (mailbox_of(address),)).fetchone()
    return int(papers), int(size)


def decision(db: Db, number: int) -> str | None:
    decided: str | None = scalar(db, "SELECT decision FROM held WHERE number = ?", number)
    return decided


def decide(db: Db, store: FileStore, number: int, outcome: str) -> None:
    db.execute(f"UPDATE held SET decision = ?, {_ERASED} WHERE number = ?", (outcome, number))
    store.release(db, f"held:{number}")
    overlap.forget(db, number, "submission")


def versions_of(db: Db, key: int) -> list[Held]:
    """A paper's new versions that wait."""
    query = """SELECT number FROM held
               WHERE decision IS NULL AND json_extract(submission, '$.replaces') = ?"""
    return [get(db, number) for number in column(db, query, key)]


def refuse(db: Db, store: FileStore, held: Held) -> Held:
    """Record the referee's rejection. The submission is kept, as a moderator may overrule it."""
    held = hold(db, store, held)
    db.execute("UPDATE held SET decision = 'rejected' WHERE number = ?", (held.number,))
    return held


def discard_refused(db: Db, store: FileStore, before: int) -> None:
    """Drop old refused submissions. Their sketches stay, so copies are still recognised."""
    query = f"""UPDATE held SET {_ERASED}
               WHERE decision = 'rejected' AND submission NOT NULL AND chased < ?
               RETURNING number"""
    for number in column(db, query, before):
        store.release(db, f"held:{number}")


def to_chase(db: Db, before: int, now: int) -> list[Held]:
    """Submissions that no moderator has been reminded of since `before`, marked as chased."""
    query = """UPDATE held SET chased = ? WHERE decision IS NULL AND release IS NULL AND chased <= ?
               RETURNING number"""
    return [get(db, number) for number in sorted(column(db, query, now, before))]


def move(db: Db, old: str, new: str) -> None:
    db.execute(
        "UPDATE held SET address = ?, mailbox = ? WHERE address = ?", (new, mailbox_of(new), old)
    )


def forget(db: Db, store: FileStore, address: str) -> None:
    for number in column(db, "SELECT number FROM held WHERE address = ?", address):
        decide(db, store, number, "dropped")
