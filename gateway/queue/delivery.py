"""Empties the outbox: whose turn it is, when to try again, and when to give up."""

import asyncio
import logging
import sqlite3
import time
from collections import deque
from collections.abc import Awaitable, Callable
from contextlib import suppress

from gateway.addresses import for_wire
from gateway.config import Settings
from gateway.message import compose, escaping
from gateway.message.bounces import BounceKind
from gateway.queue import attempts, outages
from gateway.queue.attempts import DeliveryReport, DueMail, Failure
from gateway.queue.outbox import BULK, BULK_LARGE, LANES, PROMPT, PROMPT_LARGE
from gateway.queue.pacing import LASTING, DailyQuota, Pace
from gateway.queue.return_addresses import OwnAddresses
from gateway.store.database import connect
from gateway.store.files import FileStore
from gateway.transport.refusals import Cause, Refused, RelayUnavailable, without_addresses
from gateway.transport.relay import Connection, Envelope, Maildir

log = logging.getLogger(__name__)

POLL_SECONDS = 0.2
LINGER_SECONDS = 10.0  # how long an idle connection is kept
_RECORDING_SECONDS = 0.05
_READ_AHEAD = {PROMPT: 64, PROMPT_LARGE: 8, BULK: 64, BULK_LARGE: 8}
_LARGE_LANES = (PROMPT_LARGE, BULK_LARGE)

_Transport = Connection | Maildir


class DeliveryAgent:
    """`run` it as a task, `wake` it after a commit that posted mail, and `stop` it to drain."""

    def __init__(
        self,
        settings: Settings,
        addresses: OwnAddresses,
        record: Callable[[DeliveryReport], Awaitable[None]],
        clock: Callable[[], float] = time.time,
    ) -> None:
        self._settings, self._files = settings, FileStore(settings.files_dir)
        self._addresses, self._write, self._clock = addresses, record, clock
        self._relay = relay = settings.relay
        self._transports: list[_Transport] = (
            [Connection(settings, relay) for _ in range(relay.connections)]
            if relay
            else [Maildir(settings), Maildir(settings)]
        )
        self._idle = self._transports[:]
        self._pace = Pace(relay.per_second if relay else None)
        self._quota = DailyQuota(relay.per_day if relay else None)
        self._large_slots = max(1, len(self._idle) - 1)  # one transport stays free for small mail
        self._ready: dict[int, deque[DueMail]] = {lane: deque() for lane in LANES}
        self._held: set[int] = set()  # read from the outbox, and not yet written back
        self._giving_up = False  # on old mail, which must not be read ahead meanwhile
        self._under_way = 0
        self._delivered: list[tuple[int, int]] = []  # which, and when
        self._journal = settings.archive.data_dir / "delivered.json"  # if they cannot be recorded
        self._failures: list[Failure] = []
        self._outage = self._recorded_outage = ""  # the words in which the relay refuses us
        self._sending: set[asyncio.Task[None]] = set()
        self._timer: asyncio.TimerHandle | None = None
        self._woken = asyncio.Event()
        self._unrecorded = asyncio.Event()
        self._last_used = 0.0
        self._deadline: float | None = None

    def wake(self) -> None:
        self._woken.set()

    def stop(self, timeout: float = 10) -> None:
        """Have `run` return once the replies that are due are out, or after `timeout` seconds."""
        self._deadline = time.monotonic() + timeout
        self.wake()

    async def run(self) -> None:
        # Its queries are short and wait for no writer, so they need no thread.
        self._db = connect(self._settings.database, timeout=1)
        self._quota.load(self._db)
        self._delivered = attempts.unrecorded(self._journal, self._db)
        self._held.update(number for number, _ in self._delivered)
        self._unrecorded.set()
        if outage := outages.current(self._db).get("relay"):
            self._outage = self._recorded_outage = outage.reason
        recording = asyncio.create_task(self._keep_recording())
        polling = asyncio.create_task(self._poll())
        try:
            while self._deadline is None or time.monotonic() < self._deadline:
                self._woken.clear()
                stopping = self._deadline is not None
                self._read_ahead()
                self._dispatch()
                if stopping and not (self._sending or self._timer or self._woken.is_set()):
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
            self._db.close()
            if self._delivered:  # first, as the wait for a lock may outlast this process
                attempts.save_unrecorded(self._journal, self._delivered)
            await self._record()

    async def _poll(self) -> None:
        """Retries fall due, and other processes post mail, with no one to wake us."""
        while True:
            await asyncio.sleep(POLL_SECONDS)
            with suppress(sqlite3.Error):
                if self._recorded_outage and "relay" not in outages.current(self._db):
                    self._pace.resume()  # the row was deleted by `gateway queue retry`
            self.wake()
            if time.monotonic() - self._last_used > LINGER_SECONDS:
                for transport in self._idle:
                    transport.close()

    def _read_ahead(self) -> None:
        """Read only a little ahead, so that what the operator drops does not still go."""
        connected = self._sending or self._open_transport()
        if not self._pace.may_connect() and (self._pace.wait() or not connected):
            return
        wanted = []
        for lane, ready in self._ready.items():
            most = self._lead(lane)
            if not self._may_send(lane):
                self._put_back(lane)
            elif len(ready) <= most // 2:
                wanted.append((lane, most - len(ready)))
        if not wanted or self._giving_up:
            return
        try:
            for mail in attempts.due(wanted, list(self._held), int(self._clock()), self._db):
                self._held.add(mail.id)
                self._ready[mail.lane].append(mail)
        except sqlite3.Error as error:
            log.warning("the outbox cannot be read: %s", error)

    def _lead(self, lane: int) -> int:
        return int(min(_READ_AHEAD[lane], self._pace.rate + 2))

    def _put_back(self, lane: int) -> None:
        while self._ready[lane]:
            self._held.discard(self._ready[lane].pop().id)

    def _may_send(self, lane: int) -> bool:
        if self._deadline is not None and lane >= BULK:
            return False  # a mailing can wait for the restart
        return self._quota.has_room(int(self._clock()), self._under_way, bulk=lane >= BULK)

    def _open_transport(self) -> _Transport | None:
        return next((transport for transport in reversed(self._idle) if transport.is_open), None)

    def _dispatch(self) -> None:
        """After trouble one connection at a time tries again. Those that are open carry on."""
        while self._idle:
            transport = self._open_transport()
            if transport is None and not self._pace.may_connect():
                return
            if self._pace.troubles and self._sending:
                return
            if not (mail := self._next()):
                return
            transport = transport or self._idle[-1]
            self._idle.remove(transport)
            self._sending.add(asyncio.create_task(self._send_all(transport, mail)))

    def _next(self) -> DueMail | None:
        heads = [
            ready[0]
            for lane, ready in self._ready.items()
            if ready and (self._large_slots or lane not in _LARGE_LANES) and self._may_send(lane)
        ]
        if not heads:
            return None
        if wait := self._pace.wait():
            if not (self._timer or self._pace.troubles):  # the end of a pause is found by polling
                self._timer = asyncio.get_running_loop().call_later(wait, self._on_time)
            return None
        # A mail that the relay keeps refusing must not stand in the way of other lanes.
        mail = min(heads, key=lambda head: head.attempts) if self._pace.troubles else heads[0]
        if len(self._ready[mail.lane]) in (self._lead(mail.lane) // 2, 1):
            self.wake()
        self._pace.start()
        self._under_way += 1
        self._large_slots -= mail.lane in _LARGE_LANES
        return self._ready[mail.lane].popleft()

    def _on_time(self) -> None:
        self._timer = None
        self._dispatch()

    async def _send_all(self, transport: _Transport, mail: DueMail | None) -> None:
        try:
            while mail:
                try:
                    await self._attempt(transport, mail)
                finally:
                    self._under_way -= 1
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

    async def _attempt(self, transport: _Transport, mail: DueMail) -> None:
        try:
            if damaged := await self._files.damaged({s.digest for s in mail.content.splices}):
                self._defer_or_fail(mail, "a file of it is damaged or missing", damaged=damaged)
                return
            await transport.deliver(
                Envelope(
                    f"{mail.at}.{mail.id:09}.gateway",
                    self._addresses.envelope_sender(self._relay, mail.id, mail.at),
                    for_wire(mail.recipient),
                    mail.content.size,
                    compose.stream(mail.content, self._files.path),
                    mail.content.is_eight_bit,
                )
            )
        except RelayUnavailable as trouble:
            # Beside a connection that works, a refused one only shows a limit on their number.
            refused = trouble.refuses_us and not any(each.is_open for each in self._transports)
            self._pause(mail, str(trouble), Cause.US if refused else None)
        except Refused as refusal:
            cause = self._pace.blame(mail.id, mail.recipient, refusal)
            if cause in (Cause.US, Cause.RATE):
                self._pause(mail, str(refusal), cause)
            else:
                final = refusal.final and cause is Cause.MAIL
                self._defer_or_fail(mail, str(refusal), refusal.kind if final else None)
        except Exception as error:
            self._defer_or_fail(mail, f"{type(error).__name__}: {error}".removesuffix(": "))
        else:
            if self._outage:
                log.warning("delivery goes on: the relay takes mail again")
            self._outage = ""
            self._pace.taken(mail.id)
            self._quota.taken(now := int(self._clock()))
            self._delivered.append((mail.id, now))

    def _defer_or_fail(
        self,
        mail: DueMail,
        error: str,
        refusal: BounceKind | None = None,
        damaged: dict[str, str] | None = None,
    ) -> None:
        now = int(self._clock())
        due = None if refusal else mail.next_try(now)
        self._failures.append(Failure(mail.id, now, error, due, refusal, damaged or {}))
        log.warning("out-%d %s: %s", mail.id, "deferred" if due else "failed", _for_log(error))

    def _pause(self, mail: DueMail, error: str, cause: Cause | None) -> None:
        """All mail waits for the relay, rather than each mail finding out for itself."""
        now, began = int(self._clock()), self._pace.pause(cause)
        self._failures.append(Failure(mail.id, now, error, now))
        if cause is Cause.US or (cause and self._pace.troubles >= LASTING):
            self._outage = error
            if began:
                log.error("delivery is paused, as the relay refuses us: %s", _for_log(error))
        elif began:
            log.warning("out-%d waits: %s", mail.id, _for_log(error))
        for lane in LANES:
            self._put_back(lane)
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
        delivered, failures, outage = dict(self._delivered), self._failures[:], self._outage
        if not (delivered or failures):
            return True
        failed = {failure.id for failure in failures}
        recovered = bool(self._recorded_outage) and not outage
        self._giving_up = self._pace.troubles >= LASTING and not outage
        spared = self._held - failed if self._giving_up else None
        try:
            await self._write(
                DeliveryReport(int(self._clock()), delivered, failures, outage, recovered, spared)
            )
        except sqlite3.Error as error:
            log.warning("deliveries cannot be recorded yet: %s", error)
            attempts.save_unrecorded(self._journal, self._delivered)
            return False
        finally:
            self._giving_up = False
        self._recorded_outage = outage
        del self._delivered[: len(delivered)], self._failures[: len(failures)]
        self._held.difference_update(delivered, failed)
        self._journal.unlink(missing_ok=True)
        if failures:
            self.wake()  # recording them may have queued other mail
        return True


def _for_log(error: str) -> str:
    return without_addresses(escaping.flat(error)[:300])
