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
from gateway.pipeline.receive import Receiver
from gateway.queue.attempts import Results
from gateway.queue.delivery import DeliveryAgent
from gateway.queue.inbox import IncomingMail
from gateway.queue.return_addresses import OwnAddresses
from gateway.transport.listener import Listener

log = logging.getLogger("gateway.transports")

PING_SECONDS, STUCK_SECONDS = 5, 60

Accept = Callable[[IncomingMail], Awaitable[int]]
Record = Callable[[Results], Awaitable[None]]


class Transports:
    """`start` listening and `run` deliveries; to end, `close` the one and `stop` the other."""

    def __init__(
        self,
        settings: Settings,
        secret: bytes,
        accept: Accept,
        record: Record,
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

    def __init__(self, settings: Settings, secret: bytes, accept: Accept, record: Record) -> None:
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
        self._channel = await Channel(accept=accept, record=record).connect(ours)
        await self._channel.call("start", self._settings, self._secret, numbers)

    async def run(self) -> None:
        while True:
            await self._watch()
            if self._closing:
                return
            log.error("the transport process ended with status %s", self._process.returncode)
            await asyncio.sleep(1)
            if not self._closing:
                await self.start(self._sockets)

    async def _watch(self) -> None:
        with suppress(ConnectionResetError, TimeoutError):
            while True:
                await asyncio.wait_for(self._channel.call("ping"), STUCK_SECONDS)
                await asyncio.wait([self._channel.lost], timeout=PING_SECONDS)
        with suppress(ProcessLookupError):
            self._process.kill()
        await self._process.wait()

    def wake(self) -> None:
        self._channel.tell("wake")

    async def close(self, timeout: float) -> None:
        self._closing = True
        for each in self._sockets:
            each.close()
        with suppress(ConnectionResetError):
            await self._channel.call("close", timeout)

    def stop(self, timeout: float) -> None:
        self._channel.tell("stop", timeout)


async def _serve() -> None:
    """The other process."""
    started: asyncio.Future[Transports] = asyncio.Future()

    async def start(settings: Settings, secret: bytes, numbers: list[int]) -> None:
        accept, record = partial(channel.call, "accept"), partial(channel.call, "record")
        transports = Transports(settings, secret, accept, record)
        await transports.start([socket.socket(fileno=number) for number in numbers])
        channel.functions |= vars(transports)
        started.set_result(transports)
        runtime.settle()

    channel = Channel(start=start, ping=lambda: asyncio.sleep(0))
    channel.lost.add_done_callback(lambda _: os._exit(1))  # the next daemon needs the port
    await channel.connect(socket.socket(fileno=sys.stdin.fileno()))
    await (await started).run()


if __name__ == "__main__":
    for number in (signal.SIGINT, signal.SIGTERM):  # the daemon stops this process in its turn
        signal.signal(number, signal.SIG_IGN)
    runtime.start_logging()
    uvloop.run(_serve())
