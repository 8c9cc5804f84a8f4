"""Sees each message through: parse, authenticate, prepare, apply."""

import asyncio
import logging
import shutil
import sqlite3
import traceback
from collections import Counter
from collections.abc import Callable
from contextlib import closing, nullcontext, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from gateway import commands, notices
from gateway.commands.registry import COMMANDS
from gateway.commands.request import NO_THREAD
from gateway.config import DAY
from gateway.errors import Deferred
from gateway.message import parsing
from gateway.message.authentication import Trust
from gateway.message.command import ParsedCommand
from gateway.message.parsing import Message
from gateway.message.quoting import Ours
from gateway.pipeline import bounces
from gateway.pipeline.admission_control import OVER_LIMIT, charge, has_room
from gateway.pipeline.apply import Outcome, apply
from gateway.pipeline.authenticate import authenticate
from gateway.pipeline.fair_queue import FairQueue, Turn
from gateway.pipeline.parse_commands import commands_in, may_follow_ours, quick_command
from gateway.pipeline.prepare import prepare
from gateway.pipeline.receive import check_sender
from gateway.process_pool import READING_SECONDS, Died, ProcessPool
from gateway.queue.inbox import STRANGERS, AlreadyDone, Inbox, IncomingMail
from gateway.queue.outbox import Thread
from gateway.site import Site
from gateway.store.database import Database, Db, is_transient
from gateway.submission.preparer import Models, Preparer
from gateway.usage import totals

log = logging.getLogger(__name__)

PROCESSES = 4  # more than strangers and any one sender can take together
MOST_ATTEMPTS = 3  # where a process died or a file was missing; a full disk is waited out


class Worker:
    def __init__(
        self,
        site: Site,
        database: Database,
        inbox: Inbox,
        clock: Callable[[], float],
        on_commit: Callable[[], None],
    ) -> None:
        commands.load()
        shutil.rmtree(site.settings.spool_dir, ignore_errors=True)  # none of it had been promised
        site.settings.spool_dir.mkdir()
        self.models, self.pool = Models(site.settings), ProcessPool(size=PROCESSES)
        self.queue = FairQueue(site.settings.limits.unconfirmed_bytes)
        self.outcomes: Counter[str] = Counter()
        self._site, self._database, self._inbox = site, database, inbox
        self._clock, self._on_commit = clock, on_commit
        self._busy: set[asyncio.Task[None]] = set()
        self._quick_in_hand = 0

    async def accept(self, mail: IncomingMail, also: Callable[[Db], None] | None = None) -> int:
        """Answer a quick request, or store the mail. Returns its number, or raises Deferred.

        `also` runs in the transaction that stores it.
        """
        headers = mail.message
        assert headers
        if not also and (asked := quick_command(self._site, mail, headers)):
            self._quick_in_hand += 1
            try:
                return await self._handle_and_log(mail, asked)
            except Exception as error:  # a fault of ours comes again from the inbox, to be parked
                if isinstance(error, Deferred) or is_transient(error):
                    raise
            finally:
                self._quick_in_hand -= 1

        def store(db: Db) -> IncomingMail | Deferred:
            if isinstance(account := charge(db, self._site, self.queue, mail, headers), Deferred):
                return account
            if also:
                also(db)
            return self._inbox.insert(db, mail, account)

        stored = await self._database.write(store, quick=not mail.digest)
        if isinstance(stored, Deferred):
            raise stored
        self._inbox.ready.put_nowait(stored)
        return stored.id

    async def handle(
        self, mail: IncomingMail, turn: Turn, quick: ParsedCommand | None
    ) -> tuple[int, list[Outcome]]:
        """The way of a message. Only the last step holds the write lock, or has any effect."""
        site, database = self._site, self._database

        # 1. Parse. One sender's changes are made in the order in which they came.
        message, thread = await self._read(mail, turn)
        router = self.models.router
        message, parsed = (message, [quick]) if quick else commands_in(site, mail, message, router)
        changes = any(COMMANDS[p.command].may_change for p in parsed)
        if changes and mail.account != STRANGERS:
            await turn.wait()

        # 2. Authenticate: whom each command speaks for, and which mail of ours a bounce is about.
        now = int(self._clock())
        tasks = await authenticate(site, database, mail, message, thread, parsed, now)
        bounce = None if tasks else await database.read(partial(bounces.trace, site, mail, message))

        # 3. Prepare: the slow work that the commands declare, once for lines that are the same.
        raw = mail.raw if message.attachments else None
        work = Preparer(site, database, self.pool, self.models, turn.wait, not mail.attempts, raw)
        prepared = {line: await prepare(work, task) for line, task in tasks.items()}

        # 4. Apply.
        def transaction(db: Db) -> tuple[int, list[Outcome]]:
            if quick and not has_room(db, site, message, message.sender, mail.at):
                raise Deferred(OVER_LIMIT)
            outcomes = apply(
                db, site, mail, message, [prepared[p] for p in parsed], bounce, int(self._clock())
            )
            if work.saved:
                site.files.offer(db, (file.digest for file in work.saved))
            if not quick or self._quick_in_hand == 1:  # under load, jobs/deliveries.py does it
                totals.fold(db)
            return self._inbox.done(db, mail), outcomes

        handled = await database.write(transaction, quick=bool(quick))
        if changes or work.saved:
            with suppress(sqlite3.Error):  # housekeeping sweeps too
                await database.write(site.files.sweep, first=True)
        return handled

    async def _read(self, mail: IncomingMail, turn: Turn) -> tuple[Message, Thread]:
        """The message, and the mail of ours that it may be answering or quoting."""
        site, message = self._site, mail.message
        ours = Ours(site.settings.archive.name, site.settings.archive.address)
        if isinstance(mail.raw, Path):
            await turn.wait()
            message = await self.pool.run(READING_SECONDS, parsing.outline, mail.raw, ours)
        elif not (message and message.has_body):
            message = parsing.outline(mail.raw, ours, message)
        if message.automatic or not may_follow_ours(message):
            return message, NO_THREAD
        if mail.account != STRANGERS:
            await turn.wait()  # or a later mail could overtake it
        thread = await self._database.read(lambda db: site.outbox.thread(db, message))
        ours = replace(ours, fingerprints=thread.fingerprints)
        return replace(message, ours=ours), thread

    async def run(self) -> None:
        while True:
            self._busy.add(
                task := asyncio.create_task(self._see_through(await self._inbox.ready.get()))
            )
            task.add_done_callback(self._busy.discard)

    async def drain(self, timeout: float) -> None:
        """Wait for the messages in hand. Any that are cut short stay in the inbox."""
        with suppress(TimeoutError):
            async with asyncio.timeout(timeout):
                while self._busy or not self._inbox.ready.empty():
                    await asyncio.sleep(0.01)

    async def close(self) -> None:
        for task in self._busy:
            task.cancel()
        await asyncio.gather(*self._busy, return_exceptions=True)
        await self.pool.close()

    async def _handle_and_log(self, mail: IncomingMail, quick: ParsedCommand | None = None) -> int:
        # Equal files are stored once, so another mail may have deleted one that the last try saved.
        unswept = self._site.files.unswept() if mail.attempts else nullcontext()
        with closing(Turn(self.queue, mail)) as turn, unswept:
            number, outcomes = await self.handle(mail, turn, quick)
        sender = "proven" if mail.trust is Trust.PROVEN else "unproven"
        log.info("in-%d %s: %s", number, sender, ", ".join(map(str, outcomes)))
        self.outcomes[outcomes[0].label] += 1
        self._on_commit()
        return number

    async def _see_through(self, mail: IncomingMail) -> None:
        """A message that fails is tried again or parked, and never lost."""
        try:
            if mail.trust is None:  # it was stored in a format that did not keep this
                _, _, trust = await check_sender(self._site.settings, self._site.addresses, mail)
                mail = replace(mail, trust=trust)
            await self._handle_and_log(mail)
        except AlreadyDone:
            log.info("in-%d was dropped from the queue", mail.id)
        except Exception as error:
            fleeting = isinstance(error, Died | FileNotFoundError)
            try:
                if is_transient(error) or (fleeting and mail.attempts < MOST_ATTEMPTS):
                    log.warning("in-%d waits: %s", mail.id, error)
                    await self._inbox.retry_later(mail)
                else:
                    await self._database.write(partial(self._park, mail, error))
            except (sqlite3.Error, OSError):
                await self._inbox.retry_later(mail)
            self._on_commit()

    def _park(self, mail: IncomingMail, error: Exception, db: Db) -> None:
        now, place = int(self._clock()), traceback.extract_tb(error.__traceback__)[-1]
        fault = f"{type(error).__name__} in {place.name}, line {place.lineno}"
        self._inbox.park(db, mail, "".join(traceback.format_exception(error)))
        log.error("in-%d is parked: %s", mail.id, fault)
        self.outcomes["parked"] += 1
        trouble = f"parked {now // DAY} {fault}"
        notices.alarm(db, self._site, trouble, "parked", now, number=mail.id, fault=fault)
