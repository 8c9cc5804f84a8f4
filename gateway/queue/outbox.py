"""Outgoing mail: posting it, knowing it again in a bounce, and what the operator can do with it."""

import binascii
import json
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from email.utils import formatdate
from functools import lru_cache

from gateway.config import DAY, Settings
from gateway.message import compose, escaping
from gateway.message.bounces import BounceKind
from gateway.message.compose import Kind, OutgoingMessage
from gateway.message.parsing import Message
from gateway.message.quoting import fingerprint
from gateway.message.topics import (
    TOPICS,
    ConfirmationRequest,
    MissingPdf,
    OwnSubmission,
    RefusedCorrection,
    Topic,
)
from gateway.queue.return_addresses import OwnAddresses
from gateway.store.database import Db, column, scalar
from gateway.store.files import FileStore
from gateway.tokens import token_in

RETENTION = 30 * DAY
LARGE_BYTES = 500_000
# Lanes, in the order in which they are served.
PROMPT, PROMPT_LARGE, BULK, BULK_LARGE = LANES = range(4)

QUOTED_BYTES = 1_000_000  # a bounce quotes our header near its start
_RECENT = 10  # mails to an address that its reply is compared with
# An answer may stand below these.
_ASKS = (ConfirmationRequest, RefusedCorrection, OwnSubmission, MissingPdf)
_TOPIC_NAMES = {kind: name for name, kind in TOPICS.items()}


@dataclass(frozen=True)
class SentMail:
    id: int
    to: str
    kind: Kind
    at: int
    about: Topic | None


@dataclass(frozen=True)
class Thread:
    """The mail of ours that a message follows."""

    parent: SentMail | None = None
    signed: bool = False  # it showed the parent's VERP tag, which only its recipient was sent
    recent: tuple[SentMail, ...] = ()  # to its sender, the latest first
    fingerprints: tuple[bytes, ...] = ()

    def is_from_recipient(self, sender: str) -> bool:
        """Whether the sender shows the tag of a mail that was sent to them."""
        return self.signed and self.parent is not None and self.parent.to == sender


@dataclass(frozen=True)
class QueueStats:
    waiting: int
    oldest: int | None  # when the mail that has waited longest was queued
    failed: int
    bounced: int


@dataclass(frozen=True)
class OutboxEntry:
    """A mail that the relay has not taken. It has failed if it is not `due` at any time."""

    id: int
    to: str
    kind: Kind
    at: int
    due: int | None
    attempts: int
    size: int
    error: str


class Outbox:
    """Each mail bears a signed VERP tag in both its return address and its Message-ID.

    Hosted relays rewrite one or the other.
    """

    def __init__(self, settings: Settings, addresses: OwnAddresses, files: FileStore) -> None:
        self._addresses, self._files = addresses, files
        self._sender = escaping.mailbox(settings.archive.name, settings.archive.address)

    def post(self, db: Db, message: OutgoingMessage, now: int) -> int:
        """Queue a mail, as part of the caller's transaction."""
        mail, about = compose.compose(message, self._sender, _date(now)), message.about
        topic = (_TOPIC_NAMES[type(about)], _json(vars(about))) if about else (None, "")
        words = fingerprint(message.text, whole=isinstance(about, _ASKS))
        number = db.execute(
            "INSERT INTO sent_mail (recipient, kind, at, topic, about, subject, fingerprint)"
            " VALUES (?, ?, ?, ?, ?, ?, ?)",
            (message.to, message.kind, now, *topic, _checksum(message.subject), words),
        ).lastrowid
        assert number is not None
        lane = (PROMPT if message.kind in ("reply", "notice") else BULK) + (mail.size > LARGE_BYTES)
        head = f"Message-ID: {self._addresses.message_id(number, now)}\r\n".encode()
        splices = [(s.position + len(head), *s[1:]) for s in mail.splices]
        db.execute(
            "INSERT INTO outbox (id, lane, since, size, splices, content) VALUES (?,?,?,?,?,?)",
            (
                number,
                lane,
                now,
                len(head) + mail.size,
                _json(splices) if splices else "",
                head + mail.content,
            ),
        )
        self._files.keep(db, f"outbox:{number}", {s.digest for s in mail.splices})
        return number

    def identify(self, db: Db, headers: Iterable[str], raw: bytes = b"") -> SentMail | None:
        """The mail of ours that these addresses or Message-IDs name, or that `raw` quotes."""
        named = " ".join(headers).encode(errors="replace")
        quoted = raw[:QUOTED_BYTES].replace(b"=\r\n", b"").replace(b"=\n", b"")
        for number, at in self._addresses.tags_in(named + b" " + quoted):
            if (sent := sent_mail(db, number)) and sent.at == at:
                return sent
        return None

    def thread(self, db: Db, message: Message) -> Thread:
        """Some relays replace our Message-ID, so a reply is also known by its Subject."""
        tagged = self.identify(db, message.references[:1])
        rows = db.execute(
            """SELECT id, subject, fingerprint FROM sent_mail WHERE id = ? OR (topic = 'confirm'
                   AND about = ?) OR id IN (SELECT id FROM sent_mail WHERE recipient = ?
                                            ORDER BY id DESC LIMIT ?) ORDER BY id DESC""",
            (
                tagged and tagged.id,
                _json({"token": token_in(message.subject)}),
                message.sender,
                _RECENT,
            ),
        ).fetchall()
        theirs = [
            (subject, sent)
            for id, subject, _ in rows
            if (sent := sent_mail(db, id)) and sent.to == message.sender
        ]
        wanted = _checksum(message.subject) if message.is_reply else None
        named = next((sent for subject, sent in theirs if wanted and subject == wanted), None)
        fingerprints = tuple(words for _, _, words in rows if words)
        return Thread(
            tagged or named, bool(tagged), tuple(sent for _, sent in theirs), fingerprints
        )


def _checksum(subject: str) -> int:
    return zlib.crc32(subject.encode(errors="replace").replace(b" ", b"")[:60])


def sent_mail(db: Db, number: int) -> SentMail | None:
    query = "SELECT recipient, kind, at, topic, about FROM sent_mail WHERE id = ?"
    if not (row := db.execute(query, (number,)).fetchone()):
        return None
    to, kind, at, topic, about = row
    return SentMail(number, to, kind, at, TOPICS[topic](**json.loads(about)) if topic else None)


@lru_cache(maxsize=1)
def _date(now: int) -> str:
    return formatdate(now).replace("-0000", "+0000")


def _json(value: object) -> str:
    return json.dumps(value, separators=(",", ":"))


def note_bounce(db: Db, sent: SentMail, outcome: BounceKind, now: int) -> bool:
    """False if this is no news. A notice of delay does not hide the failure that follows it."""
    known = scalar(db, "SELECT bounce FROM sent_mail WHERE id = ?", sent.id)
    overrides = known in (None, BounceKind.OTHER.value) or outcome is BounceKind.COMPLAINT
    if known == outcome.value or not overrides:
        return False
    query = "UPDATE sent_mail SET bounce = ?, bounced = max(at, ?) WHERE id = ?"
    return db.execute(query, (outcome.value, now, sent.id)).rowcount > 0


def stats(db: Db, since: int, until: int) -> QueueStats:
    """What waits at this moment, and what failed or bounced from `since` to just before `until`."""
    waiting = db.execute("SELECT count(*), min(since) FROM outbox WHERE due NOT NULL").fetchone()
    ended = db.execute(
        """SELECT count(*) FILTER (WHERE failed >= ?1 AND failed < ?2),
                  count(*) FILTER (WHERE bounced >= ?1 AND bounced < ?2
                                   AND failed IS NULL AND bounce != ?3)
           FROM sent_mail WHERE failed NOT NULL OR bounced NOT NULL""",
        (since, until, BounceKind.OTHER.value),
    ).fetchone()
    return QueueStats(*waiting, *ended)


def queued(db: Db) -> list[OutboxEntry]:
    query = """SELECT id, recipient, kind, at, due, attempts, size, error
               FROM outbox JOIN sent_mail USING (id) ORDER BY id"""
    return [OutboxEntry(*row) for row in db.execute(query)]


def composed(content: bytes, splices: str, size: int) -> compose.Composed:
    return compose.Composed(
        content, [compose.Splice(*s) for s in json.loads(splices)] if splices else (), size
    )


def show(db: Db, number: int) -> compose.Composed | None:
    row = db.execute("SELECT content, splices, size FROM outbox WHERE id = ?", (number,)).fetchone()
    return composed(*row) if row else None


def retry(db: Db, number: int, now: int) -> bool:
    """Make a mail due at once. One that had failed gets its five days afresh."""
    query = "UPDATE outbox SET since = iif(due IS NULL, ?, since), due = 0 WHERE id = ?"
    if not db.execute(query, (now, number)).rowcount:
        return False
    db.execute("UPDATE sent_mail SET failed = NULL WHERE id = ?", (number,))
    return True


def drop(db: Db, files: FileStore, numbers: list[int]) -> int:
    """Take mails out of the queue. Their records stay."""
    dropped = db.execute(
        """DELETE FROM outbox WHERE id IN (SELECT value FROM json_each(?))
           RETURNING id, splices != ''""",
        (json.dumps(numbers),),
    ).fetchall()
    for number, has_files in dropped:
        if has_files:
            files.release(db, f"outbox:{number}")
    return len(dropped)


def forget(db: Db, files: FileStore, address: str) -> None:
    """Erase every mail to an address, sent or not, and failed mails to others that name it."""
    query = """DELETE FROM sent_mail WHERE recipient = ?1 COLLATE NOCASE OR id IN
               (SELECT id FROM outbox WHERE due IS NULL AND instr(content, CAST(?1 AS BLOB)))
               RETURNING id"""
    drop(db, files, column(db, query, address))


def expire(db: Db, files: FileStore, now: int) -> None:
    """Erase old records and old failed mails. A mail that still waits stays."""
    query = """DELETE FROM sent_mail WHERE coalesce(failed, at) < ?
               AND id NOT IN (SELECT id FROM outbox WHERE due NOT NULL) RETURNING id"""
    drop(db, files, column(db, query, now - RETENTION))


def erase_farewells(db: Db) -> bool:
    """Our last mail to a forgotten address is the last trace of it. True if one was erased."""
    query = "DELETE FROM sent_mail WHERE topic = 'farewell' AND id NOT IN (SELECT id FROM outbox)"
    return db.execute(query).rowcount > 0


def recall(
    db: Db, files: FileStore, id: str, digests: Iterable[str], phrases: list[str]
) -> list[SentMail]:
    """Take back mail that names a paper and has one of its files or texts.

    Returns that which had not failed. The daily mailing holds its papers in a way of its own.
    """
    wanted = [b"".join(phrase.encode().split()) for phrase in phrases]
    query = "SELECT user FROM file_uses WHERE digest = ?"
    users = {user for digest in digests for user in column(db, query, digest)}
    numbers = set()
    query = "SELECT id, content, about FROM outbox JOIN sent_mail USING (id) WHERE kind != 'daily'"
    for number, content, about in db.execute(query):
        text = b"".join((content + binascii.a2b_qp(content) + about.encode()).split())
        if id.encode() in text and (f"outbox:{number}" in users or any(p in text for p in wanted)):
            numbers.add(number)
    waiting = set(column(db, "SELECT id FROM outbox WHERE due NOT NULL")) & numbers
    drop(db, files, list(numbers))
    return [sent for number in sorted(waiting) if (sent := sent_mail(db, number))]
