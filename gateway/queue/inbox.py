"""Incoming mail, from the listener's 250 until the transaction that deals with it."""

import asyncio
import sqlite3
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from gateway.durable import move_durably
from gateway.message import header_values, mime
from gateway.message.authentication import Trust
from gateway.message.parsing import Message
from gateway.store.database import Database, Db, column, scalar
from gateway.store.files import FileStore
from gateway.transport.spool import SMALL_BYTES

POLL_SECONDS = 0.5
_LONGEST_PAUSE = 60
STRANGERS = ""  # the account of all unproven senders together


class AlreadyDone(Exception):
    """The message has left the inbox, so the transaction that deals with it must not commit."""


@dataclass(frozen=True)
class IncomingMail:
    at: int
    peer_trusted: bool
    mail_from: str  # empty for the null sender
    recipients: tuple[str, ...]
    raw: bytes | Path  # a large message is in a file
    trust: Trust | None = None  # None until its From has been checked
    account: str = STRANGERS  # whose turn it takes for slow work
    id: int = 0  # none until it is stored
    attempts: int = 0
    # These two come with it from the receiver, and are not stored.
    digest: str | None = field(default=None, compare=False)  # of a file that is still in the spool
    message: Message | None = field(default=None, compare=False)  # what has been read of it

    @property
    def size(self) -> int:
        return len(self.raw) if isinstance(self.raw, bytes) else self.raw.stat().st_size

    def start(self, size: int) -> bytes:
        """The first bytes of the message, however large it is."""
        if isinstance(self.raw, bytes):
            return self.raw[:size]
        with self.raw.open("rb") as file:
            return file.read(size)


@dataclass(frozen=True)
class InboxEntry:
    id: int
    at: int
    mail_from: str
    parked: bool
    attempts: int
    error: str


class Inbox:
    """Enter it with `async with` before the listener starts."""

    def __init__(self, database: Database, files: FileStore) -> None:
        self._database, self._files = database, files
        self.ready: asyncio.Queue[IncomingMail] = asyncio.Queue()
        self._retries: dict[int, asyncio.TimerHandle] = {}

    async def __aenter__(self) -> Self:
        query = "SELECT id FROM inbox WHERE state = 'waiting' ORDER BY id"
        for mail in await self._database.read(lambda db: self._load(db, query)):
            self.ready.put_nowait(mail)
        self._watching = asyncio.create_task(self._watch())
        return self

    async def __aexit__(self, *_: object) -> None:
        self._watching.cancel()
        await asyncio.wait([self._watching])

    def insert(self, db: Db, mail: IncomingMail, account: str) -> IncomingMail:
        """Store a message. Once that is committed, put it on `ready`."""
        envelope = (mail.at, mail.peer_trusted, mail.mail_from, "\n".join(mail.recipients))
        raw, digest = mail.raw, mail.digest
        number = db.execute(
            """INSERT INTO inbox (at, peer_trusted, mail_from, recipients, trust, account, digest,
               raw) VALUES (?, ?, ?, ?, ?, ?, ?, ?)""",
            (*envelope, mail.trust, account, digest, None if digest else raw),
        ).lastrowid
        assert number is not None
        if digest and isinstance(mail.raw, Path):
            # Under the write lock, where no sweep can take a file of the same content.
            raw = self._files.path(digest)
            move_durably(mail.raw, raw)
            self._files.keep(db, f"inbox:{number}", [digest])
        return replace(mail, id=number, account=account, raw=raw)

    def done(self, db: Db, mail: IncomingMail) -> int:
        """Call this in the transaction that gives the message its effect. Returns its number."""
        if not mail.id:
            query = "UPDATE sqlite_sequence SET seq = seq + 1 WHERE name = 'inbox' RETURNING seq"
            return int(scalar(db, query))
        if not db.execute("DELETE FROM inbox WHERE id = ?", (mail.id,)).rowcount:
            raise AlreadyDone(mail.id)
        if isinstance(mail.raw, Path):
            self._files.release(db, f"inbox:{mail.id}")
        return mail.id

    async def retry_later(self, mail: IncomingMail) -> None:
        """Offer the message again after 1, 2, 4... seconds, even if nothing can be written."""
        again = replace(mail, attempts=mail.attempts + 1)
        with suppress(sqlite3.Error):
            query = "UPDATE inbox SET attempts = ? WHERE id = ? RETURNING id"
            if not await self._database.write(
                lambda db: column(db, query, again.attempts, mail.id)
            ):
                return
        pause = min(2**mail.attempts, _LONGEST_PAUSE)
        self._retries[mail.id] = asyncio.get_running_loop().call_later(pause, self._offer, again)

    def park(self, db: Db, mail: IncomingMail, error: str) -> None:
        """Set a message aside until the operator retries or drops it."""
        query = "UPDATE inbox SET state = 'parked', attempts = ?, error = ? WHERE id = ?"
        readable = error.encode(errors="backslashreplace").decode()
        db.execute(query, (mail.attempts + 1, readable, mail.id))

    def _offer(self, mail: IncomingMail) -> None:
        if timer := self._retries.pop(mail.id, None):
            timer.cancel()
        self.ready.put_nowait(mail)

    def _load(self, db: Db, query: str) -> list[IncomingMail]:
        return [mail for id in column(db, query) if (mail := show(db, self._files, id))]

    async def _watch(self) -> None:
        """Notice what `gateway queue retry` puts back."""
        look = "SELECT id FROM inbox WHERE state = 'returned'"
        claim = "UPDATE inbox SET state = 'waiting' WHERE state = 'returned' RETURNING id"
        while True:
            with suppress(sqlite3.Error):
                if await self._database.read(lambda db: column(db, look)):
                    for mail in await self._database.write(lambda db: self._load(db, claim)):
                        self._offer(mail)
            await asyncio.sleep(POLL_SECONDS)


def queued(db: Db) -> list[InboxEntry]:
    query = "SELECT id, at, mail_from, state = 'parked', attempts, error FROM inbox ORDER BY id"
    return [InboxEntry(*row) for row in db.execute(query)]


def show(db: Db, files: FileStore, id: int) -> IncomingMail | None:
    query = """SELECT at, peer_trusted, mail_from, recipients, digest, raw, trust, account, attempts
               FROM inbox WHERE id = ?"""
    if not (row := db.execute(query, (id,)).fetchone()):
        return None
    at, trusted, mail_from, recipients, digest, raw, trust, account, attempts = row
    envelope = (at, bool(trusted), mail_from, tuple(recipients.split("\n")))
    content = files.path(digest) if digest else raw
    checked = None if trust is None else Trust(trust)
    return IncomingMail(*envelope, content, checked, account, id, attempts)


def retry(db: Db, number: int) -> bool:
    """Hand the daemon a message that is parked, or that waits after a failed attempt."""
    query = """UPDATE inbox SET state = 'returned', attempts = 0, error = ''
               WHERE id = ? AND (state = 'parked' OR attempts)"""
    return db.execute(query, (number,)).rowcount > 0


def drop(db: Db, files: FileStore, number: int) -> bool:
    files.release(db, f"inbox:{number}")
    return db.execute("DELETE FROM inbox WHERE id = ?", (number,)).rowcount > 0


def forget(db: Db, files: FileStore, address: str) -> None:
    """Erase the parked mail whose envelope or From names an address."""
    for number in column(db, "SELECT id FROM inbox WHERE state = 'parked'"):
        if (found := show(db, files, number)) and address.lower() in _senders(found):
            drop(db, files, number)


def _senders(mail: IncomingMail) -> set[str]:
    named = mime.parse(mail.start(SMALL_BYTES)).headers.get("from", [])
    return {mail.mail_from.lower(), *(a for v in named for a in header_values.addresses(v))}
