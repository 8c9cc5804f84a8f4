"""Takes mail from a mailbox into the inbox: each message once, and none lost."""

import asyncio
import hashlib
import logging
import shutil
import sqlite3
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import takewhile
from pathlib import Path

from gateway import notices
from gateway.commands.registry import COMMANDS
from gateway.config import DAY
from gateway.errors import Deferred
from gateway.message import mime, parsing
from gateway.message.header_values import addresses
from gateway.message.parsing import Message
from gateway.pipeline.parse_commands import subject_command
from gateway.pipeline.receive import Receiver
from gateway.pipeline.worker import Worker
from gateway.queue import mailbox_position, outages
from gateway.queue.inbox import Inbox, IncomingMail
from gateway.queue.mailbox_position import Position
from gateway.queue.return_addresses import Purpose
from gateway.site import Site
from gateway.store.database import Database, Db
from gateway.transport.imap import CommandRefused, MailboxConnection, MailboxUnavailable, Summary
from gateway.transport.refusals import without_addresses
from gateway.transport.spool import SMALL_BYTES, Spool
from gateway.usage.log import reader_hash

log = logging.getLogger(__name__)

FIRST_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS = 1.0, 60.0
FIRST_RETRY_SECONDS, LONGEST_RETRY_SECONDS = 5.0, 900.0  # for one message
LASTING = 4  # failures in a row, which make an outage
IDLE_SECONDS = 30.0
_PIECE_BYTES = 2_000_000
_NAMING_US = ("to", "cc", "x-original-to", "envelope-to", "delivered-to")


class Fetcher:
    """`run` it as a task, and cancel that to stop."""

    def __init__(
        self,
        site: Site,
        database: Database,
        inbox: Inbox,
        worker: Worker,
        clock: Callable[[], float],
    ) -> None:
        self._site, self._database, self._worker, self._clock = site, database, worker, clock
        self._inbox = inbox
        self._failures = 0  # in a row
        self._validity: int | None = None
        self._done: set[int] = set()  # UIDs past the position, which a deferred one holds back
        self._retries: dict[int, tuple[float, float]] = {}  # UID: when, and after what pause

    async def run(self) -> None:
        while True:
            began, opened = time.monotonic(), False
            try:
                async with MailboxConnection(self._site.settings) as mailbox:
                    opened = True
                    await self._follow(mailbox)
            except Exception as error:  # whatever a server says, the daemon must go on
                self._failures += 1
                await self._report(error, refused=not opened and isinstance(error, CommandRefused))
            pause = FIRST_PAUSE_SECONDS * 2 ** min(self._failures - 1, 20)
            await asyncio.sleep(min(pause, LONGEST_PAUSE_SECONDS) - (time.monotonic() - began))

    async def _report(self, error: Exception, *, refused: bool) -> None:
        reason = str(error) if isinstance(error, MailboxUnavailable) else repr(error)
        log.warning("the mailbox cannot be read: %s", without_addresses(reason[:300]))
        if self._failures >= LASTING or refused:
            now = int(self._clock())
            with suppress(sqlite3.Error):
                await self._database.write(lambda db: outages.begin(db, "mailbox", reason, now))

    async def _follow(self, mailbox: MailboxConnection) -> None:
        now, write = int(self._clock()), self._database.write
        position = await write(
            lambda db: mailbox_position.resume(
                db, mailbox.name, mailbox.validity, mailbox.next_uid, now
            )
        )
        if self._validity != mailbox.validity:
            self._validity, self._done, self._retries = mailbox.validity, set(), {}
        first, quiet = True, 0.5
        while True:
            uids = await mailbox.uids(position.uid, position.since)
            if first and await write(partial(outages.end, service="mailbox")):
                log.warning("the mailbox can be read again")
            self._retries = {uid: self._retries[uid] for uid in uids if uid in self._retries}
            due = [uid for uid in uids if uid not in self._done and self._is_due(uid)]
            for uid in due:
                await self._try(mailbox, position, uid)
            if reached := max(takewhile(self._done.__contains__, uids), default=0):
                position = replace(position, uid=reached)
                await write(partial(mailbox_position.save, position=position))
                self._done = {uid for uid in self._done if uid > reached}
            # A server may have told of new mail while we were busy, and does not say so again.
            # That can befall each search, so the waits grow only by degrees.
            quiet = min(1 if due else 2 * quiet, IDLE_SECONDS)
            waits = [at - time.monotonic() for at, _ in self._retries.values()]
            await mailbox.wait(max(0, min([quiet, *waits])))
            self._failures, first = 0, False

    def _is_due(self, uid: int) -> bool:
        return uid not in self._retries or self._retries[uid][0] <= time.monotonic()

    async def _try(self, mailbox: MailboxConnection, position: Position, uid: int) -> None:
        """Its next try is set first, so that even one which breaks the connection holds up none."""
        pause = self._retries[uid][1] * 2 if uid in self._retries else FIRST_RETRY_SECONDS
        self._retries[uid] = time.monotonic() + pause, min(pause, LONGEST_RETRY_SECONDS / 2)
        try:
            await self._take(mailbox, position, uid)
        except (Deferred, CommandRefused) as reason:
            log.info("message %d stays in the mailbox for now: %s", uid, reason)
        else:
            self._done.add(uid)
            del self._retries[uid]

    async def _take(self, mailbox: MailboxConnection, position: Position, uid: int) -> None:
        summary = await mailbox.summary(uid, SMALL_BYTES)
        headers = parsing.read(summary.start, with_body=False)
        # A mailbox that was restored or moved may give all its mail a new time of arrival.
        written = headers.date if uid < position.backlog else None
        if min(summary.arrived, written or summary.arrived) < position.since:
            return
        digest = hashlib.sha256(summary.start).hexdigest()
        key = reader_hash(self._site.secret, f"{summary.size} {digest}")
        fits = summary.size <= self._site.settings.limits.message_bytes
        if not await self._database.read(partial(mailbox_position.was_taken, key=key)):
            if fits:
                await self._receive(mailbox, uid, summary, key)
            else:
                await self._database.write(partial(self._pass_over, headers, summary.size, key))
        await mailbox.mark(uid, taken=fits)

    async def _receive(
        self, mailbox: MailboxConnection, uid: int, summary: Summary, key: int
    ) -> None:
        settings = self._site.settings
        free = shutil.disk_usage(settings.archive.data_dir).free
        if free - summary.size < settings.limits.free_bytes:
            raise Deferred("the disk is full")
        spool, piece, asked = Spool(settings.spool_dir), summary.start, SMALL_BYTES
        try:
            await spool.add(piece)
            while len(piece) == asked and spool.size != summary.size:
                if spool.size > 2 * settings.limits.message_bytes:
                    raise Deferred("it is far larger than the server says")
                piece = await mailbox.read(uid, spool.size, asked := _PIECE_BYTES)
                await spool.add(piece)
        except BaseException:
            spool.discard()
            raise
        sender, recipients = envelope_of(summary.start, self._site)
        take = partial(mailbox_position.take, key=key)
        accept = partial(self._set_aside if summary.marked else self._worker.accept, also=take)
        receiver = Receiver(settings, self._site.addresses, accept, self._clock)
        # The provider is a trusted peer, whose word counts if auth.trusted_authserv_id names it.
        await receiver.receive(spool, True, sender, recipients)

    async def _set_aside(self, mail: IncomingMail, also: Callable[[Db], None]) -> int:
        """It was answered, but we do not know of that: a restore has undone it, or a person did.

        Done again, a `put` would get a second number, and `approve 7` might mean another paper.
        """
        site, message = self._site, mail.message
        assert message
        if message.automatic:  # a bounce or an unsubscribe button does no harm by counting again
            return await self._worker.accept(mail, also)
        has_files = isinstance(mail.raw, Path) or parsing.read(mail.raw).attachments
        asked = None if has_files else subject_command(message, site.settings)
        only_read = asked and not COMMANDS[asked.command].may_change

        def park(db: Db) -> int:
            also(db)
            if only_read:
                return 0
            stored = self._inbox.insert(db, mail, mail.account)
            self._inbox.park(db, stored, f"marked as answered in the mailbox: {message.subject}")
            notices.alarm(db, site, f"answered {mail.at // DAY}", "mailbox_answered", mail.at)
            return stored.id

        return await self._database.write(park)

    def _pass_over(self, headers: Message, size: int, key: int, db: Db) -> None:
        """It is too late to refuse a message that is too large, so a person is told of it."""
        mailbox_position.take(db, key)
        operators, now = self._site.settings.archive.operators, int(self._clock())
        notices.tell(
            db, self._site, operators, "mailbox_too_large", now, message=headers, size=size
        )


def envelope_of(start: bytes, site: Site) -> tuple[str, list[str]]:
    """The sender ("" for the null sender) and those of our addresses that a mail was meant for."""
    root = mime.parse(start)
    senders = addresses(root.get("return-path" if "return-path" in root.headers else "from"))
    named = [address for name in _NAMING_US for address in addresses(root.get(name))]
    ours = [found for found in map(site.addresses.look_up, named) if found]
    # Providers name the bare mailbox too, beside the address with a tag that led to it.
    tagged = [found for found in ours if found.category or found.purpose is Purpose.BOUNCES]
    recipients = [found.address for found in tagged or ours[:1]] or [site.settings.archive.address]
    return senders[0] if senders else "", recipients
