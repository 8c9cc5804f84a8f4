"""Commands that wait for an answer, each under a token that works once and expires."""

from dataclasses import dataclass
from enum import StrEnum

from pydantic import TypeAdapter

from gateway.addresses import ADDRESS, mailbox_of
from gateway.archive import moderation
from gateway.archive.papers import Metadata
from gateway.config import DAY
from gateway.documents.reading import Reading
from gateway.errors import Problem
from gateway.message.command import ParsedCommand
from gateway.site import Site
from gateway.store.database import Db, column
from gateway.store.files import File, FileStore
from gateway.tokens import new_token

DAYS = 3
OWN_SHARE = 0.5  # of the room for unconfirmed mail, past which one address gets no more


class Question(StrEnum):
    """What a confirmation asks. The values are stored, and templates see them as `stage`."""

    CHANGE = "yes"
    DOWNLOAD = "bare"
    REVIEW = "review"  # of a draft, by its author
    INVITATION = "invitation"
    DECISION = "decision"  # of a held paper, by a moderator


_SMALL = 100_000  # bytes: a few commands without files
_DAYS = {Question.INVITATION: 14, Question.DECISION: 60}


@dataclass(frozen=True)
class Mended:
    """The held submission that an upload takes the place of."""

    number: int
    metadata: Metadata
    embargo: int
    note: str


@dataclass(frozen=True)
class Upload:
    """The files of a command, and what has been settled about them since."""

    files: tuple[File, ...] = ()
    reading: Reading | None = None
    corrections: tuple[tuple[str, str], ...] = ()  # fields from the author's later answers
    choices: tuple[str, ...] = ()  # the categories that the author was offered
    shown_at: int | None = None  # the paper's version (0 if new) when the author saw the draft
    mends: Mended | None = None
    title: str = ""  # for `status`


NO_UPLOAD = Upload()


@dataclass(frozen=True)
class Confirmation:
    address: str
    question: Question
    parsed: ParsedCommand
    upload: Upload = NO_UPLOAD
    token: str = ""
    proven: bool = True  # if not, the question repeated nothing of what it is about

    @property
    def days(self) -> int:
        return _DAYS.get(self.question, DAYS)


_COMMAND, _UPLOAD = TypeAdapter(ParsedCommand), TypeAdapter(Upload)


def issue(db: Db, site: Site, asked: Confirmation, now: int) -> str:
    """Store a command with its files."""
    size = sum(file.size for file in asked.upload.files)
    if asked.question not in _DAYS and (size := size + len(asked.parsed.text.encode())):
        check_room(db, site, asked.address, size, proven=asked.proven)
    token, command = new_token(), _COMMAND.dump_json(asked.parsed).decode()
    expires = now + asked.days * DAY
    row = token, asked.address, expires, asked.proven, size, command, asked.question
    query = "INSERT INTO confirmations VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, NULL)"
    db.execute(query, (*row, _UPLOAD.dump_json(asked.upload).decode(), mailbox_of(asked.address)))
    site.files.keep(db, f"confirmation:{token}", (file.digest for file in asked.upload.files))
    return token


def check_room(db: Db, site: Site, address: str, size: int, *, proven: bool = True) -> None:
    """Unproven mail cannot crowd out proven mail, nor anyone a proven sender's only submission."""
    query = "SELECT total(bytes), total(bytes * (mailbox = ?)) FROM confirmations WHERE proven = ?"
    taken, own = db.execute(query, (mailbox_of(address), proven)).fetchone()
    own += moderation.taken_by(db, address)[1] if proven else 0
    room = site.settings.limits.unconfirmed_bytes
    is_only_one = proven and own < _SMALL
    if own > room * OWN_SHARE or (taken + size > room and not (is_only_one and size <= room)):
        raise Problem("requests.no_room", days=DAYS)


def lookup(db: Db, token: str, now: int) -> Confirmation | None:
    query = """SELECT address, kind, command, upload, proven FROM confirmations
               WHERE token = ? AND expires > ?"""
    if not (row := db.execute(query, (token, now)).fetchone()):
        return None
    address, question, command, upload, proven = row
    stored = _COMMAND.validate_json(command), _UPLOAD.validate_json(upload)
    return Confirmation(address, Question(question), *stored, token, bool(proven))


def submissions_of(db: Db, address: str, now: int) -> dict[int, Confirmation]:
    """An author's unconfirmed submissions, each of which gets a number when first listed."""
    query = (
        "SELECT token, number FROM confirmations WHERE address = ? AND kind = ? ORDER BY expires"
    )
    found = {}
    for token, number in db.execute(query, (address, Question.REVIEW)).fetchall():
        if asked := lookup(db, token, now):
            number = number or moderation.new_number(db)
            db.execute("UPDATE confirmations SET number = ? WHERE token = ?", (number, token))
            found[number] = asked
    return found


def address_of(db: Db, token: str, now: int) -> str | None:
    """Whom a token speaks for, if it is still valid."""
    query = "SELECT address FROM confirmations WHERE token = ? AND expires > ?"
    return next(iter(column(db, query, token, now)), None)


def _delete(db: Db, store: FileStore, condition: str, *values: object) -> int:
    tokens = column(db, f"DELETE FROM confirmations WHERE {condition} RETURNING token", *values)
    for token in tokens:
        store.release(db, f"confirmation:{token}")
    return len(tokens)


def drop(db: Db, store: FileStore, token: str) -> None:
    _delete(db, store, "token = ?", token)


def expire(db: Db, store: FileStore, now: int) -> int:
    return _delete(db, store, "expires <= ?", now)


def forget(db: Db, store: FileStore, address: str) -> None:
    """Drop an address's commands, its invitations, and others' commands that are about it."""
    query = """SELECT token, json_extract(command, '$.arguments') FROM confirmations
               WHERE instr(lower(json_extract(command, '$.arguments')), ?)"""
    for token, arguments in db.execute(query, (address,)).fetchall():
        if address in ADDRESS.findall(arguments.lower()):
            drop(db, store, token)
    _delete(db, store, "address = ?1 OR json_extract(command, '$.text') = ?1", address)


def drop_invitations(db: Db, store: FileStore, address: str, id: str) -> bool:
    condition = "address = ? AND kind = ? AND json_extract(command, '$.arguments') = ?"
    return _delete(db, store, condition, address, Question.INVITATION, id) > 0


def instalments(db: Db, address: str, series: str, now: int) -> dict[int, Confirmation]:
    """The mails that have come of a submission that is sent in several."""
    query = "SELECT number, token FROM instalments WHERE address = ? AND series = ?"
    rows = db.execute(query, (address, series)).fetchall()
    return {number: part for number, token in rows if (part := lookup(db, token, now))}


def add_instalment(db: Db, site: Site, part: Confirmation, series: str, n: int, now: int) -> None:
    """One that is sent again takes the place of the earlier."""
    place = (part.address, series, n)
    same = "SELECT token FROM instalments WHERE (address, series, number) = (?, ?, ?)"
    _delete(db, site.files, f"token IN ({same})", *place)
    db.execute("INSERT INTO instalments VALUES (?, ?, ?, ?)", (*place, issue(db, site, part, now)))
