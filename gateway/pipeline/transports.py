"""The ways in and out, and the process in which the daemon runs them, on a second core.

They only read the database. The daemon writes for them, in `accept` and `record`.
"""

import asyncio
import logging
import os
import signal
import socket
import sys
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from functools import partial

import uvloop

from gateway import runtime
from gateway.channel import Channel
from gateway.config import Settings
from gateway.errors import OperatorError
from gateway.pipeline.receive import Receiver
from gateway.queue.attempts import DeliveryReport
from gateway.queue.delivery import DeliveryAgent
from gateway.queue.inbox import IncomingMail
from gateway.queue.return_addresses import OwnAddresses
from gateway.store.database import LOCK_TIMEOUT
from gateway.transport import spool
from gateway.transport.listener import Listener

log = logging.getLogger("gateway.transports")

START_SECONDS, PING_SECONDS, STUCK_SECONDS = 30, 5, 60

Accept = Callable[[IncomingMail], Awaitable[int]]
Recorder = Callable[[DeliveryReport], Awaitable[None]]


class Transports:
    """`start` listening and `run` deliveries; to end, `close` the one and `stop` the other."""

    def __init__(
        self,
        settings: Settings,
        secret: bytes,
        accept: Accept,
        record: Recorder,
        clock: Callable[[], float] = time.time,
    ) -> None:
        addresses = OwnAddresses(settings.archive.address, secret)
        listener = Listener(settings, Receiver(settings, addresses, accept, clock), clock)
        agent = DeliveryAgent(settings, addresses, record, clock)
        self.start, self.close = listener.start, listener.close
        self.run, self.wake, self.stop = agent.run, agent.wake, agent.stop


class TransportProcess:
    """`Transports` in another process, which is replaced if it dies or hangs.

    The listening sockets stay open here, so connections wait meanwhile.
    """

    def __init__(self, settings: Settings, secret: bytes, accept: Accept, record: Recorder) -> None:
        self._settings, self._secret, self._offered = settings, secret, (accept, record)
        self._closing = False

    async def start(self, sockets: Sequence[socket.socket]) -> None:
        self._sockets, numbers = sockets, [each.fileno() for each in sockets]
        ours, theirs = socket.socketpair()
        with theirs:
            self._process = await asyncio.create_subprocess_exec(
                sys.executable, "-P", "-m", __name__, stdin=theirs.fileno(), pass_fds=numbers
            )
        accept, record = self._offered
        channel = await Channel(accept=accept, record=record).connect(ours)
        try:
            started = channel.call("start", self._settings, self._secret, numbers)
            await asyncio.wait_for(started, START_SECONDS)
        except BaseException as error:
            status = await self._end()
            if isinstance(error, OSError):
                raise OperatorError(
                    f"the transport process did not start: status {status}"
                ) from None
            raise
        self._channel = channel

    async def run(self) -> None:
        try:
            while not (await self._deliver() or self._closing):
                log.error("the transport process ended with status %s", await self._end())
                await asyncio.sleep(1)
                if not self._closing:
                    await self.start(self._sockets)
                if self._closing:  # `close` has missed the new one
                    break
        finally:
            await self._end()

    async def _deliver(self) -> bool:
        """True if it has stopped as told; False if it has died, or answers no ping."""
        delivering = self._channel.call("run")
        try:
            while not (await asyncio.wait([delivering], timeout=PING_SECONDS))[0]:
                await asyncio.wait_for(self._channel.call("ping"), STUCK_SECONDS)
            await delivering
        except (ConnectionResetError, TimeoutError):
            return False
        finally:
            delivering.cancel()
        return True

    def wake(self) -> None:
        self._channel.tell("wake")

    async def close(self, timeout: float) -> None:
        self._closing = True
        for each in self._sockets:
            each.close()
        with suppress(ConnectionResetError, TimeoutError):
            await asyncio.wait_for(self._channel.call("close", timeout), timeout + 2)

    def stop(self, timeout: float) -> None:
        self._channel.tell("stop", timeout)
        asyncio.get_running_loop().call_later(timeout + 2 * LOCK_TIMEOUT, self._kill)

    def _kill(self) -> None:
        with suppress(ProcessLookupError):
            self._process.kill()

    async def _end(self) -> int:
        self._kill()
        status = await self._process.wait()
        spool.discard_all(self._settings.spool_dir, self._process.pid)
        return status


async def _serve() -> None:
    """The other process, which lives only as long as its channel does."""

    async def start(settings: Settings, secret: bytes, numbers: list[int]) -> None:
        accept, record = partial(channel.call, "accept"), partial(channel.call, "record")
        transports = Transports(settings, secret, accept, record)
        await transports.start([socket.socket(fileno=number) for number in numbers])
        channel.functions |= vars(transports)
        runtime.settle()

    channel = Channel(start=start, ping=lambda: asyncio.sleep(0))
    await channel.connect(socket.socket(fileno=sys.stdin.fileno()))
    await channel.lost
    os._exit(1)  # at once, for the next daemon needs the port


if __name__ == "__main__":
    for number in (signal.SIGINT, signal.SIGTERM):  # the daemon stops this process in its turn
        signal.signal(number, signal.SIG_IGN)
    runtime.start_logging()
    uvloop.run(_serve())
