"""Incoming mail, from the listener's 250 until the transaction that deals with it."""

import asyncio
import logging
import shutil
import sqlite3
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Self

from gateway.config import Settings
from gateway.durable import move_durably
from gateway.message import header_values, mime
from gateway.store.database import Database, Db, column
from gateway.store.files import FileStore
from gateway.transport.spool import SMALL_BYTES, Spool

log = logging.getLogger(__name__)

POLL_SECONDS = 0.5
_IN_MEMORY = 500  # of a longer backlog, only the ids are held
_LONGEST_PAUSE = 60


class AlreadyDone(Exception):
    """The message has left the inbox, so the transaction that deals with it must not commit."""


@dataclass(frozen=True)
class IncomingMail:
    id: int
    at: int
    peer_trusted: bool
    mail_from: str  # empty for the null sender
    recipients: tuple[str, ...]
    raw: bytes | Path
    attempts: int = 0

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

    def __init__(self, database: Database, settings: Settings, files: FileStore) -> None:
        self._database = database
        self._files = files
        self._folder = settings.archive.data_dir / "spool"
        self._turns: asyncio.PriorityQueue[int] = asyncio.PriorityQueue()
        self._at_hand: dict[int, IncomingMail] = {}

    async def __aenter__(self) -> Self:
        shutil.rmtree(self._folder, ignore_errors=True)  # none of it had been promised
        self._folder.mkdir(exist_ok=True)
        query = "SELECT id FROM inbox WHERE state = 'waiting'"
        for number in await self._database.read(lambda db: column(db, query)):
            self._turns.put_nowait(number)
        self._watching = asyncio.create_task(self._watch())
        return self

    async def __aexit__(self, *_: object) -> None:
        self._watching.cancel()
        await asyncio.wait([self._watching])

    @property
    def backlog(self) -> int:
        """Messages that wait to be taken."""
        return self._turns.qsize()

    def spool(self) -> Spool:
        return Spool(self._folder)

    async def add(
        self, spool: Spool, at: int, peer_trusted: bool, mail_from: str, recipients: Sequence[str]
    ) -> int:
        """Put a message on disk. Do not cancel this: the message would wait for a restart."""
        content = await spool.finish()
        digest, raw = (content, None) if isinstance(content, str) else (None, content)

        def insert(db: Db) -> int:
            number = db.execute(
                """INSERT INTO inbox (at, peer_trusted, mail_from, recipients, digest, raw)
                   VALUES (?, ?, ?, ?, ?, ?)""",
                (at, peer_trusted, mail_from, "\n".join(recipients), digest, raw),
            ).lastrowid
            assert number is not None
            if digest and spool.path:
                # Under the write lock, where no sweep can take a file of the same content.
                move_durably(spool.path, self._files.path(digest))
                self._files.keep(db, f"inbox:{number}", [digest])
            return number

        number = await self._database.write(insert)
        if len(self._at_hand) < _IN_MEMORY:
            kept = self._files.path(content) if isinstance(content, str) else content
            self._at_hand[number] = IncomingMail(
                number, at, peer_trusted, mail_from, tuple(recipients), kept
            )
        self._turns.put_nowait(number)
        return number

    async def take(self) -> IncomingMail:
        """The oldest message that nobody has taken. Waits for one."""
        while True:
            number = await self._turns.get()
            if number in self._at_hand:
                return self._at_hand.pop(number)
            try:
                if found := await self._database.read(partial(show, files=self._files, id=number)):
                    return found
            except sqlite3.Error as error:
                log.warning("in-%d cannot be read yet: %s", number, error)
                self._offer_later(number, 1)
            except asyncio.CancelledError:
                self._turns.put_nowait(number)
                raise

    def done(self, db: Db, received: IncomingMail) -> None:
        """Call this in the transaction that gives the message its effect."""
        if not db.execute("DELETE FROM inbox WHERE id = ?", (received.id,)).rowcount:
            raise AlreadyDone(received.id)
        if isinstance(received.raw, Path):
            self._files.release(db, f"inbox:{received.id}")

    async def retry_later(self, received: IncomingMail) -> None:
        """Offer the message again after 1, 2, 4... seconds, even if nothing can be written."""
        again = replace(received, attempts=received.attempts + 1)
        with suppress(sqlite3.Error):
            query = "UPDATE inbox SET attempts = ? WHERE id = ? RETURNING id"
            if not await self._database.write(
                lambda db: column(db, query, again.attempts, again.id)
            ):
                return
        if len(self._at_hand) < _IN_MEMORY:
            self._at_hand[again.id] = again
        self._offer_later(again.id, min(2**received.attempts, _LONGEST_PAUSE))

    def park(self, db: Db, received: IncomingMail, error: str) -> None:
        """Set a message aside until the operator retries or drops it."""
        query = "UPDATE inbox SET state = 'parked', attempts = ?, error = ? WHERE id = ?"
        readable = error.encode(errors="backslashreplace").decode()
        db.execute(query, (received.attempts + 1, readable, received.id))

    def _offer_later(self, number: int, seconds: float) -> None:
        asyncio.get_running_loop().call_later(seconds, self._turns.put_nowait, number)

    async def _watch(self) -> None:
        """Notice what `gateway queue retry` puts back."""
        look = "SELECT id FROM inbox WHERE state = 'returned'"
        claim = "UPDATE inbox SET state = 'waiting' WHERE state = 'returned' RETURNING id"
        while True:
            with suppress(sqlite3.Error):
                if await self._database.read(lambda db: column(db, look)):
                    for number in await self._database.write(lambda db: column(db, claim)):
                        self._turns.put_nowait(number)
            await asyncio.sleep(POLL_SECONDS)


def queued(db: Db) -> list[InboxEntry]:
    query = "SELECT id, at, mail_from, state = 'parked', attempts, error FROM inbox ORDER BY id"
    return [InboxEntry(*row) for row in db.execute(query)]


def show(db: Db, files: FileStore, id: int) -> IncomingMail | None:
    query = """SELECT at, peer_trusted, mail_from, recipients, attempts, digest, raw
               FROM inbox WHERE id = ?"""
    if not (row := db.execute(query, (id,)).fetchone()):
        return None
    at, trusted, mail_from, recipients, attempts, digest, raw = row
    content = files.path(digest) if digest else raw
    return IncomingMail(
        id, at, bool(trusted), mail_from, tuple(recipients.split("\n")), content, attempts
    )


def retry(db: Db, number: int) -> bool:
    """Hand a parked message back to the daemon."""
    query = """UPDATE inbox SET state = 'returned', attempts = 0, error = ''
               WHERE id = ? AND state = 'parked'"""
    return db.execute(query, (number,)).rowcount > 0


def drop(db: Db, files: FileStore, number: int) -> bool:
    files.release(db, f"inbox:{number}")
    return db.execute("DELETE FROM inbox WHERE id = ?", (number,)).rowcount > 0


def forget(db: Db, files: FileStore, address: str) -> None:
    """Erase the parked mail whose envelope or From names an address."""
    for number in column(db, "SELECT id FROM inbox WHERE state = 'parked'"):
        if (found := show(db, files, number)) and address.lower() in _senders(found):
            drop(db, files, number)


def _senders(received: IncomingMail) -> set[str]:
    named = mime.parse(received.start(SMALL_BYTES)).headers.get("from", [])
    return {received.mail_from.lower(), *(a for v in named for a in header_values.addresses(v))}
