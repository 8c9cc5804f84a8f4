"""Outgoing mail: posting it, knowing it again in a bounce, and what the operator can do with it."""

import hmac
import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from email.utils import formatdate
from functools import lru_cache
from hashlib import blake2b
from itertools import chain

from gateway.addresses import for_wire
from gateway.config import DAY, Settings
from gateway.message import compose, escaping
from gateway.message.bounces import BounceKind
from gateway.message.compose import Kind, OutgoingMessage
from gateway.store.database import Db, column, scalar
from gateway.store.files import FileStore

RETENTION = 30 * DAY
LARGE_BYTES = 500_000
# Lanes, in the order in which they are served.
PROMPT, PROMPT_LARGE, BULK, BULK_LARGE = LANES = range(4)

_STAMP = re.compile(rb"gw-([0-9a-f]{1,12})-([0-9a-f]{1,10})-[0-9a-f]{20}", re.I)
QUOTED_BYTES = 1_000_000  # a bounce quotes our header near its start
_RECORD = "id, recipient, kind, at, about"


@dataclass(frozen=True)
class SentMail:
    id: int
    to: str
    kind: Kind
    at: int
    about: str


@dataclass(frozen=True)
class QueueStats:
    waiting: int
    oldest: int | None  # when the letter that has waited longest was queued
    failed: int
    bounced: int


@dataclass(frozen=True)
class OutboxEntry:
    """A letter that the relay has not taken. It has failed if it is not `due` at any time."""

    id: int
    to: str
    kind: Kind
    at: int
    due: int | None
    attempts: int
    size: int
    error: str


class Outbox:
    """Each letter bears a signed stamp, in both its return address and its Message-ID."""

    def __init__(self, settings: Settings, secret: bytes, files: FileStore) -> None:
        self._key = hmac.digest(secret, b"stamps", "sha256")
        self._files = files
        self._sender = escaping.mailbox(settings.archive.name, settings.archive.address)
        self._local, _, self._domain = for_wire(settings.archive.address).rpartition("@")

    def post(self, db: Db, letter: OutgoingMessage, now: int) -> int:
        """Queue a letter, as part of the caller's transaction."""
        draft = compose.draft(letter, self._sender, _date(now))
        number = db.execute(
            "INSERT INTO letters (recipient, kind, at, about) VALUES (?, ?, ?, ?)",
            (letter.to, letter.kind, now, letter.about),
        ).lastrowid
        assert number is not None
        lane = (PROMPT if letter.kind in ("reply", "notice") else BULK) + (draft.size > LARGE_BYTES)
        head = f"Message-ID: <{self.stamp(number, now)}@{self._domain}>\r\n".encode()
        splices = [(s.position + len(head), *s[1:]) for s in draft.splices]
        db.execute(
            "INSERT INTO outbox (id, lane, since, size, splices, content) VALUES (?,?,?,?,?,?)",
            (number, lane, now, len(head) + draft.size, _json(splices), head + draft.content),
        )
        self._files.keep(db, f"letter:{number}", {s.digest for s in draft.splices})
        return number

    def stamp(self, number: int, at: int) -> str:
        # With the time in it, a restored backup's numbers make no Message-ID a second time.
        text = f"gw-{number:x}-{at:x}"
        return f"{text}-{blake2b(text.encode(), key=self._key, digest_size=10).hexdigest()}"

    def return_address(self, number: int, at: int) -> str:
        stamp = self.stamp(number, at)
        local = self._local.encode()[: 63 - len(stamp)].decode(errors="ignore")
        return f"{local.rstrip('.')}+{stamp}@{self._domain}"  # RFC 5321, 4.5.3.1.1: 64 at most

    def is_return_address(self, address: str) -> bool:
        if not (found := _STAMP.search(address.encode(errors="replace"))):
            return False
        ours = self.return_address(int(found[1], 16), int(found[2], 16))
        try:
            return hmac.compare_digest(for_wire(address).lower().encode(), ours.encode())
        except ValueError:
            return False

    def identify(
        self, db: Db, *, recipients: Iterable[str], references: Iterable[str], raw: bytes = b""
    ) -> SentMail | None:
        """The letter of ours that a message concerns, by the first true stamp that it shows."""
        named = " ".join(chain(recipients, references)).encode(errors="replace")
        quoted = raw[:QUOTED_BYTES].replace(b"=\r\n", b"").replace(b"=\n", b"")
        for found in chain(_STAMP.finditer(named), _STAMP.finditer(quoted)):
            number, at = int(found[1], 16), int(found[2], 16)
            if hmac.compare_digest(found[0].lower(), self.stamp(number, at).encode()):
                query = f"SELECT {_RECORD} FROM letters WHERE id = ? AND at = ?"
                if row := db.execute(query, (number, at)).fetchone():
                    return SentMail(*row)
        return None


@lru_cache(maxsize=1)
def _date(now: int) -> str:
    return formatdate(now).replace("-0000", "+0000")


def _json(splices: Sequence[object]) -> str:
    return json.dumps(splices, separators=(",", ":")) if splices else ""


def refusals(db: Db) -> list[tuple[SentMail, BounceKind]]:
    """Take the relay's permanent refusals, each once."""
    rows = db.execute(f"SELECT {_RECORD}, refusal FROM letters WHERE refusal NOT NULL").fetchall()
    if rows:
        db.execute("UPDATE letters SET refusal = NULL WHERE refusal NOT NULL")
    return [(SentMail(*row[:-1]), BounceKind(row[-1])) for row in rows]


def note_bounce(db: Db, sent: SentMail, outcome: BounceKind, now: int) -> bool:
    """False if this is no news. A notice of delay does not hide the failure that follows it."""
    known = scalar(db, "SELECT bounce FROM letters WHERE id = ?", sent.id)
    overrides = known in (None, BounceKind.OTHER.value) or outcome is BounceKind.COMPLAINT
    if known == outcome.value or not overrides:
        return False
    query = "UPDATE letters SET bounce = ?, bounced = max(at, ?) WHERE id = ?"
    return db.execute(query, (outcome.value, now, sent.id)).rowcount > 0


def trouble(db: Db, since: int, until: int) -> QueueStats:
    """What waits at this moment, and what failed or bounced from `since` to just before `until`."""
    waiting = db.execute("SELECT count(*), min(since) FROM outbox WHERE due NOT NULL").fetchone()
    ended = db.execute(
        """SELECT count(*) FILTER (WHERE failed >= ?1 AND failed < ?2),
                  count(*) FILTER (WHERE bounced >= ?1 AND bounced < ?2
                                   AND failed IS NULL AND bounce != ?3)
           FROM letters WHERE failed NOT NULL OR bounced NOT NULL""",
        (since, until, BounceKind.OTHER.value),
    ).fetchone()
    return QueueStats(*waiting, *ended)


def queued(db: Db) -> list[OutboxEntry]:
    query = """SELECT id, recipient, kind, at, due, attempts, size, error
               FROM outbox JOIN letters USING (id) ORDER BY id"""
    return [OutboxEntry(*row) for row in db.execute(query)]


def read_draft(content: bytes, splices: str, size: int) -> compose.Composed:
    return compose.Composed(
        content, [compose.Splice(*s) for s in json.loads(splices)] if splices else (), size
    )


def show(db: Db, number: int) -> compose.Composed | None:
    row = db.execute("SELECT content, splices, size FROM outbox WHERE id = ?", (number,)).fetchone()
    return read_draft(*row) if row else None


def retry(db: Db, number: int, now: int) -> bool:
    """Make a letter due at once. One that had failed gets its five days afresh."""
    query = "UPDATE outbox SET since = iif(due IS NULL, ?, since), due = 0 WHERE id = ?"
    if not db.execute(query, (now, number)).rowcount:
        return False
    db.execute("UPDATE letters SET failed = NULL, refusal = NULL WHERE id = ?", (number,))
    return True


def drop(db: Db, files: FileStore, numbers: list[int]) -> int:
    """Take letters out of the queue. Their records stay."""
    dropped = db.execute(
        """DELETE FROM outbox WHERE id IN (SELECT value FROM json_each(?))
           RETURNING id, splices != ''""",
        (json.dumps(numbers),),
    ).fetchall()
    for number, has_files in dropped:
        if has_files:
            files.release(db, f"letter:{number}")
    return len(dropped)


def forget(db: Db, files: FileStore, address: str) -> None:
    """Erase every letter to an address, sent or not, and failed letters to others that name it."""
    query = """DELETE FROM letters WHERE recipient = ?1 COLLATE NOCASE OR id IN
               (SELECT id FROM outbox WHERE due IS NULL AND instr(content, CAST(?1 AS BLOB)))
               RETURNING id"""
    drop(db, files, column(db, query, address))


def expire(db: Db, files: FileStore, now: int) -> None:
    """Erase old records and old failed letters. A letter that still waits stays."""
    query = """DELETE FROM letters WHERE coalesce(failed, at) < ?
               AND id NOT IN (SELECT id FROM outbox WHERE due NOT NULL) RETURNING id"""
    drop(db, files, column(db, query, now - RETENTION))
