"""Empties the outbox: whose turn it is, when to try again, and when to give up."""

import asyncio
import json
import logging
import re
import sqlite3
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from gateway.addresses import for_wire
from gateway.config import DAY, Settings
from gateway.message import bounces, compose, escaping
from gateway.message.bounces import BounceKind
from gateway.queue import outbox
from gateway.queue.outbox import BULK, BULK_LARGE, LANES, PROMPT, PROMPT_LARGE, SentMail
from gateway.queue.return_addresses import OwnAddresses
from gateway.store.database import Database, Db
from gateway.store.files import FileStore
from gateway.transport.relay import Connection, Envelope, Maildir, Refused, RelayUnavailable

log = logging.getLogger(__name__)

POLL_SECONDS = 0.2
LINGER_SECONDS = 10.0  # how long an idle connection is kept
GIVE_UP_SECONDS = 5 * DAY
FIRST_RETRY_SECONDS, LONGEST_RETRY_SECONDS = 2, 3600
FIRST_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS = 0.5, 30.0
# Five days may have passed while the daemon was down, so age alone is no reason to give up.
FEWEST_ATTEMPTS = 10
_RECORDING_SECONDS = 0.05
_READ_AHEAD = {PROMPT: 64, PROMPT_LARGE: 8, BULK: 64, BULK_LARGE: 8}
_LARGE_LANES = (PROMPT_LARGE, BULK_LARGE)

_ADDRESS = re.compile(r"[^\s<]{1,100}@[^\s>]+")

_Transport = Connection | Maildir


@dataclass(frozen=True)
class _Due:
    id: int
    lane: int
    recipient: str
    at: int
    since: int
    attempts: int
    content: compose.Composed


@dataclass(frozen=True)
class _Failure:
    id: int
    at: int
    error: str
    due: int | None  # None: for good
    refusal: BounceKind | None = None


class DeliveryAgent:
    """`run` it as a task, `wake` it after a commit that posted mail, and `stop` it to drain."""

    def __init__(
        self,
        database: Database,
        settings: Settings,
        addresses: OwnAddresses,
        files: FileStore,
        on_refusal: Callable[[Db, SentMail, BounceKind, int], None],
        clock: Callable[[], float] = time.time,
    ) -> None:
        self._database, self._addresses, self._files = database, addresses, files
        self._on_refusal, self._clock = on_refusal, clock
        relay = settings.relay
        self._idle: list[_Transport] = (
            [Connection(settings, relay) for _ in range(relay.connections)]
            if relay
            else [Maildir(settings), Maildir(settings)]
        )
        self._large_slots = max(1, len(self._idle) - 1)  # one transport stays free for small mail
        self._ready: dict[int, deque[_Due]] = {lane: deque() for lane in LANES}
        self._held: set[int] = set()  # read from the outbox, and not yet written back
        self._delivered: list[int] = []
        self._failures: list[_Failure] = []
        self._sending: set[asyncio.Task[None]] = set()
        self._woken = asyncio.Event()
        self._unrecorded = asyncio.Event()
        self._troubles = 0  # in a row
        self._paused_until = self._last_used = 0.0
        self._deadline: float | None = None

    def wake(self) -> None:
        self._woken.set()

    def stop(self, timeout: float = 10) -> None:
        """Have `run` return once the replies that are due are out, or after `timeout` seconds."""
        self._deadline = time.monotonic() + timeout
        self.wake()

    async def run(self) -> None:
        recording = asyncio.create_task(self._keep_recording())
        polling = asyncio.create_task(self._poll())
        try:
            while self._deadline is None or time.monotonic() < self._deadline:
                self._woken.clear()
                stopping = self._deadline is not None
                await self._read_ahead()
                self._dispatch()
                if stopping and not self._sending and not self._woken.is_set():
                    break
                await self._woken.wait()
        finally:
            tasks = [recording, polling, *self._sending]
            self._ready = {lane: deque() for lane in LANES}
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)
            for transport in self._idle:
                transport.close()
            await self._record()

    async def _poll(self) -> None:
        """Retries fall due, and other processes post mail, with no one to wake us."""
        while True:
            await asyncio.sleep(POLL_SECONDS)
            self.wake()
            if time.monotonic() - self._last_used > LINGER_SECONDS:
                for transport in self._idle:
                    transport.close()

    async def _read_ahead(self) -> None:
        """Read only a little ahead, so that what the operator drops does not still go."""
        wanted = [
            (lane, most - len(self._ready[lane]))
            for lane, most in _READ_AHEAD.items()
            if len(self._ready[lane]) <= most // 2 and (self._deadline is None or lane < BULK)
        ]
        if not wanted or (self._paused() and not self._sending and not self._open_transport()):
            return
        try:
            query = partial(_due, wanted, json.dumps(list(self._held)), int(self._clock()))
            for mail in await self._database.read(query):
                self._held.add(mail.id)
                self._ready[mail.lane].append(mail)
        except sqlite3.Error as error:
            log.warning("the outbox cannot be read: %s", error)

    def _paused(self) -> bool:
        return time.monotonic() < self._paused_until

    def _open_transport(self) -> _Transport | None:
        return next((transport for transport in reversed(self._idle) if transport.is_open), None)

    def _dispatch(self) -> None:
        """After trouble no connection is opened for a while. Those that are open carry on."""
        while self._idle:
            transport = self._open_transport()
            if transport is None and self._paused():
                return
            if not (mail := self._next()):
                return
            transport = transport or self._idle[-1]
            self._idle.remove(transport)
            self._sending.add(asyncio.create_task(self._send_all(transport, mail)))

    def _next(self) -> _Due | None:
        for lane, ready in self._ready.items():
            if ready and (self._large_slots or lane not in _LARGE_LANES):
                if self._deadline is not None and lane >= BULK:
                    break  # a mailing can wait for the restart
                self._large_slots -= lane in _LARGE_LANES
                if len(ready) in (_READ_AHEAD[lane] // 2, 1):
                    self.wake()
                return ready.popleft()
        return None

    async def _send_all(self, transport: _Transport, mail: _Due | None) -> None:
        try:
            while mail:
                try:
                    await self._attempt(transport, mail)
                finally:
                    self._large_slots += mail.lane in _LARGE_LANES
                    self._unrecorded.set()
                mail = self._next() if transport.is_open else None
        finally:
            self._idle.append(transport)
            self._last_used = time.monotonic()
            self._sending.discard(asyncio.current_task())
            if self._deadline is not None:
                self.wake()
        self._dispatch()

    async def _attempt(self, transport: _Transport, mail: _Due) -> None:
        try:
            if await self._files.damaged(splice.digest for splice in mail.content.splices):
                raise OSError("a file of it is damaged or missing")
            await transport.deliver(
                Envelope(
                    f"{mail.at}.{mail.id:09}.gateway",
                    self._addresses.return_address(mail.id, mail.at),
                    for_wire(mail.recipient),
                    mail.content.size,
                    compose.stream(mail.content, self._files.path),
                )
            )
        except RelayUnavailable as trouble:
            self._pause(mail, str(trouble))
        except Refused as refusal:
            self._troubles = 0
            outcome = bounces.judge_reply(refusal.code, refusal.text)
            self._defer_or_fail(mail, str(refusal), outcome if refusal.final else None)
        except Exception as error:
            self._defer_or_fail(mail, f"{type(error).__name__}: {error}".removesuffix(": "))
        else:
            self._troubles = 0
            self._delivered.append(mail.id)

    def _defer_or_fail(self, mail: _Due, error: str, refusal: BounceKind | None = None) -> None:
        now = int(self._clock())
        age = now - mail.since
        final = refusal or (age >= GIVE_UP_SECONDS and mail.attempts >= FEWEST_ATTEMPTS)
        wait = min(FIRST_RETRY_SECONDS << min(mail.attempts, 20), LONGEST_RETRY_SECONDS)
        self._failures.append(_Failure(mail.id, now, error, None if final else now + wait, refusal))
        _log(mail, "failed" if final else "deferred", error)

    def _pause(self, mail: _Due, error: str) -> None:
        """All mail waits for the relay, rather than each mail finding out for itself."""
        now = int(self._clock())
        self._failures.append(_Failure(mail.id, now, error, now))
        if not self._paused():
            pause = min(FIRST_PAUSE_SECONDS * 2 ** min(self._troubles, 20), LONGEST_PAUSE_SECONDS)
            self._paused_until = time.monotonic() + pause
            self._troubles += 1
            _log(mail, "waits", error)
        for ready in self._ready.values():
            while ready:
                self._held.discard(ready.pop().id)
        self.wake()  # for the connections that are open

    async def _keep_recording(self) -> None:
        while True:
            await self._unrecorded.wait()
            await asyncio.sleep(_RECORDING_SECONDS)  # one commit for many mails
            self._unrecorded.clear()
            if not await self._record():
                await asyncio.sleep(1)
                self._unrecorded.set()

    async def _record(self) -> bool:
        """Until this succeeds the mails stay held, so a locked database sends none twice."""
        delivered, failures = self._delivered[:], self._failures[:]
        outage = failures[-1] if failures and self._troubles >= FEWEST_ATTEMPTS else None

        def write(db: Db) -> None:
            outbox.drop(db, self._files, delivered)
            for failure in failures:
                _note(db, failure)
                if failure.refusal and (sent := outbox.sent_mail(db, failure.id)):
                    self._on_refusal(db, sent, failure.refusal, failure.at)
            if outage:
                _give_up_on_old(db, outage)

        try:
            if delivered or failures:
                await self._database.write(write)
        except sqlite3.Error as error:
            log.warning("deliveries cannot be recorded yet: %s", error)
            return False
        del self._delivered[: len(delivered)], self._failures[: len(failures)]
        self._held.difference_update(delivered, (failure.id for failure in failures))
        return True


def _log(mail: _Due, state: str, error: str) -> None:
    log.warning("out-%d %s: %.300s", mail.id, state, _ADDRESS.sub("ADDRESS", escaping.flat(error)))


def _due(wanted: list[tuple[int, int]], held: str, now: int, db: Db) -> list[_Due]:
    """The next mails of each lane, in one query."""
    of_lane = """SELECT * FROM (SELECT id FROM outbox WHERE lane = ? AND due <= ?1
                                AND id NOT IN held ORDER BY due, id LIMIT ?)"""
    rows = db.execute(
        f"""WITH held AS MATERIALIZED (SELECT value FROM json_each(?2))
            SELECT id, lane, recipient, at, since, attempts, content, splices, size
            FROM outbox JOIN sent_mail USING (id)
            WHERE id IN ({" UNION ALL ".join([of_lane] * len(wanted))})""",
        (now, held, *(number for pair in wanted for number in pair)),
    )
    return [_Due(*row[:6], outbox.composed(*row[6:])) for row in rows]  # type: ignore[call-arg]


def _note(db: Db, failure: _Failure) -> None:
    query = "UPDATE outbox SET due = ?, error = ?, attempts = attempts + 1 WHERE id = ?"
    db.execute(query, (failure.due, escaping.flat(failure.error)[:1000], failure.id))
    if failure.due is None:
        db.execute("UPDATE sent_mail SET failed = ? WHERE id = ?", (failure.at, failure.id))


def _give_up_on_old(db: Db, last: _Failure) -> None:
    query = "SELECT id FROM outbox WHERE due NOT NULL AND since <= ?"
    for (number,) in db.execute(query, (last.at - GIVE_UP_SECONDS,)).fetchall():
        _note(db, _Failure(number, last.at, last.error, None))
