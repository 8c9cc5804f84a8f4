"""Takes messages from the inbox, and sees each through to its one transaction."""

import asyncio
import logging
import sqlite3
import traceback
from collections import Counter
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, nullcontext, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

from gateway import commands
from gateway.commands import notices, uploads
from gateway.commands.arrival import Arrival
from gateway.commands.handling import handle
from gateway.commands.models import Models
from gateway.commands.table import COMMANDS
from gateway.commands.workbench import Detour
from gateway.config import DAY
from gateway.errors import Problem
from gateway.message.authentication import Proof, prove
from gateway.message.parsing import Message
from gateway.process_pool import READING_SECONDS, Died, OverLimit, ProcessPool
from gateway.queue.inbox import AlreadyDone, Inbox, IncomingMail
from gateway.site import Site
from gateway.store.database import Database, Db, is_transient

log = logging.getLogger(__name__)

AT_ONCE = 1000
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
        self.models = Models(site.settings)
        self.outcomes: Counter[str] = Counter()
        self._site, self._database, self._inbox = site, database, inbox
        self._clock, self._on_commit = clock, on_commit
        # Apart, so that slow papers hold up no large request, and strangers' no proven author's.
        self._mail_readers, self._paper_readers, self._stranger_readers = (
            ProcessPool(size=2) for _ in range(3)
        )
        self._busy: set[asyncio.Task[None]] = set()
        self._turns: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def run(self) -> None:
        while True:
            if len(self._busy) >= AT_ONCE:
                await asyncio.wait(self._busy, return_when=asyncio.FIRST_COMPLETED)
            task = asyncio.create_task(self._see_through(await self._inbox.take()))
            self._busy.add(task)
            task.add_done_callback(self._busy.discard)

    async def drain(self, timeout: float) -> None:
        """Wait for the messages in hand. Any that are cut short stay in the inbox."""
        with suppress(TimeoutError):
            async with asyncio.timeout(timeout):
                while self._busy or self._inbox.backlog:
                    await asyncio.sleep(0.01)

    async def close(self) -> None:
        for task in self._busy:
            task.cancel()
        await asyncio.gather(*self._busy, return_exceptions=True)
        for readers in (self._mail_readers, self._paper_readers, self._stranger_readers):
            await readers.close()

    async def _see_through(self, received: IncomingMail) -> None:
        try:
            await self._handle(received)
        except AlreadyDone:
            log.info("in-%d was dropped from the queue", received.id)
        except Exception as error:
            fleeting = isinstance(error, Died | FileNotFoundError)
            try:
                if is_transient(error) or (fleeting and received.attempts < MOST_ATTEMPTS):
                    log.warning("in-%d waits: %s", received.id, error)
                    await self._inbox.retry_later(received)
                else:
                    await self._database.write(partial(self._park, received, error))
            except (sqlite3.Error, OSError):
                await self._inbox.retry_later(received)
        self._on_commit()

    async def _handle(self, received: IncomingMail) -> None:
        if isinstance(raw := received.raw, Path):
            # It takes its turn before it is read, or a small mail after it would overtake it.
            async with self._turn_of(uploads.sender(received)):
                message = await self._mail_readers.run(READING_SECONDS, uploads.outline, raw)
                await self._act_on(received, message, has_turn=True)
        else:
            await self._act_on(received, uploads.outline(raw), has_turn=False)

    async def _act_on(self, received: IncomingMail, message: Message, *, has_turn: bool) -> None:
        site, raw = self._site, received.raw
        arrival = Arrival.of(site, self.models, received, message)
        bench, changes = arrival.bench, any(COMMANDS[o.command].changes for o in arrival.orders)
        async with self._turn_of(message.sender) if changes and not has_turn else nullcontext():
            if arrival.is_request:
                peer, at = received.peer_trusted, received.at
                proof = await prove(message, raw, trusted_peer=peer, settings=site.settings, now=at)
                arrival = replace(arrival, proof=proof)
            try:
                outcome = await self._transact(arrival)
            except FileNotFoundError:  # a file that it saved was swept, with another's equal one
                bench.results.clear()
                with site.files.unswept():
                    outcome = await self._transact(arrival)
        log.info("in-%d %s: %s", received.id, arrival.proof.value, outcome)
        self.outcomes[outcome.partition(":")[0].partition(",")[0]] += 1
        if changes or uploads.saved(bench):
            with suppress(sqlite3.Error):  # the daemon's rounds sweep too
                await self._database.write(site.files.sweep, first=True)

    def _turn_of(self, sender: str) -> AbstractAsyncContextManager[Any]:
        """One sender's changes are made in the order in which they came."""
        return self._turns.setdefault(sender, asyncio.Lock())

    async def _transact(self, arrival: Arrival) -> str:
        def work(db: Db) -> str:
            outcome = handle(db, self._site, self.models, arrival, int(self._clock()))
            self._inbox.done(db, arrival.received)
            return outcome

        while True:
            try:
                return await self._database.write(work)
            except Detour as detour:
                call = detour.call
            arrival.bench.results[call] = await self._slow_work(call, arrival)

    async def _slow_work(self, call: tuple[Any, ...], arrival: Arrival) -> Any:
        known = arrival.proof is Proof.PROVEN or all(o.command == "confirm" for o in arrival.orders)
        readers = self._paper_readers if known else self._stranger_readers
        try:
            if call[0] is Database.search:
                return await self._database.search(*call[1:])
            return await readers.run(READING_SECONDS, *call)
        except Problem as problem:
            return problem
        except (OverLimit, Died) as error:
            if isinstance(error, Died) and not arrival.received.attempts:
                raise  # perhaps through no fault of the paper's
            return Problem("submissions.too_hard", seconds=READING_SECONDS)

    def _park(self, received: IncomingMail, error: Exception, db: Db) -> None:
        now, place = int(self._clock()), traceback.extract_tb(error.__traceback__)[-1]
        fault = f"{type(error).__name__} in {place.name}, line {place.lineno}"
        self._inbox.park(db, received, "".join(traceback.format_exception(error)))
        log.error("in-%d is parked: %s", received.id, fault)
        self.outcomes["parked"] += 1
        trouble = f"parked {now // DAY} {fault}"
        notices.alarm(db, self._site, trouble, "parked", now, number=received.id, fault=fault)
