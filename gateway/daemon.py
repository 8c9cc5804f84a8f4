"""Builds the parts and runs them until it is told to stop."""

import asyncio
import logging
import os
import signal
import socket
import time
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from gateway import runtime
from gateway.config import Settings
from gateway.errors import OperatorError
from gateway.jobs import deliveries, housekeeping, restore
from gateway.jobs.scheduler import Scheduler
from gateway.pipeline.transports import TransportProcess, Transports
from gateway.pipeline.worker import Worker
from gateway.queue import outages
from gateway.queue.inbox import Inbox
from gateway.site import Site
from gateway.store.database import Database
from gateway.store.directory import lock
from gateway.transport.listener import bind

log = logging.getLogger(__name__)

STOP_TIMEOUT = 10  # seconds that each part has to finish its work when stopping
_FIRST_DESCRIPTOR = 3  # sd_listen_fds(3)


@dataclass(frozen=True)
class Daemon:
    site: Site
    database: Database
    addresses: list[Any]  # each listening socket's (host, port, ...) or path
    worker: Worker
    scheduler: Scheduler


@asynccontextmanager
async def running(
    settings: Settings, clock: Callable[[], float] = time.time, *, two_processes: bool = False
) -> AsyncIterator[Daemon]:
    """Parts stop in the reverse of their order here, so that what has come in still goes out.

    A second process cannot be given the clock.
    """
    async with AsyncExitStack() as stack:
        site = Site.open(settings)
        try:
            stack.enter_context(lock(settings.archive.data_dir, "daemon", wait=False))
        except BlockingIOError:
            raise OperatorError(f"a daemon already serves {settings.archive.data_dir}") from None
        database = await stack.enter_async_context(Database(settings.database))
        await database.write(partial(restore.take_over, site, int(clock())))
        inbox = await stack.enter_async_context(Inbox(database, site.files))
        worker = Worker(site, database, inbox, clock, lambda: transports.wake())
        parts = (settings, site.secret, worker.accept, partial(deliveries.record, site, database))
        transports: TransportProcess | Transports = (
            TransportProcess(*parts) if two_processes else Transports(*parts, clock)
        )
        scheduler = Scheduler(site, database, clock)
        _, classifier = worker.models.router, worker.models.classifier  # now, not in a request

        sockets = [stack.enter_context(s) for s in _inherited_sockets() or bind(settings.smtp)]
        addresses = [each.getsockname() for each in sockets]
        if settings.web:
            from gateway.web.server import serving

            await stack.enter_async_context(serving(site, database, clock, worker))
        if settings.doi:
            from gateway.doi.registrar import registering

            await stack.enter_async_context(registering(site, database, clock))
        if not settings.mailbox:
            await database.write(partial(outages.end, service="mailbox"))
        await transports.start(sockets)  # late, so that a daemon that cannot start takes no mail
        # If one of these ever fails, the daemon ends and systemd starts it again.
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(transports.run())
            working = tasks.create_task(worker.run())
            watching = tasks.create_task(housekeeping.run(site, database, clock))
            fetching = None
            if settings.mailbox:
                from gateway.pipeline.fetch import Fetcher

                fetching = tasks.create_task(Fetcher(site, database, inbox, worker, clock).run())
            try:
                await scheduler.start()
                if classifier.damaged:
                    log.warning(
                        "the classifier cannot be loaded; the starter model serves until a refit"
                    )
                    scheduler.begin("refit-classifier")
                yield Daemon(site, database, addresses, worker, scheduler)
            finally:
                if fetching:
                    fetching.cancel()
                await transports.close(STOP_TIMEOUT)
                await scheduler.stop()
                await worker.drain(STOP_TIMEOUT)
                working.cancel()
                watching.cancel()
                await worker.close()
                transports.stop(STOP_TIMEOUT)


async def serve(settings: Settings) -> None:
    stopping = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stopping.set)
    async with running(settings, two_processes=True) as daemon:
        runtime.settle()
        places = [a if isinstance(a, str) else f"{a[0]}:{a[1]}" for a in daemon.addresses]
        log.info("listening on %s for %s", ", ".join(places), settings.archive.address)
        _notify("READY=1")
        beat = int(os.environ.get("WATCHDOG_USEC", 0)) / 3e6 or None
        while not stopping.is_set():
            with suppress(TimeoutError):
                await asyncio.wait_for(stopping.wait(), beat)
            _notify("WATCHDOG=1")
        _notify("STOPPING=1")
    log.info("stopped")


def _inherited_sockets() -> list[socket.socket]:
    ours = os.environ.get("LISTEN_PID") == str(os.getpid())
    count = int(os.environ.get("LISTEN_FDS", 0)) if ours else 0
    sockets = [socket.socket(fileno=_FIRST_DESCRIPTOR + n) for n in range(count)]
    for inherited in sockets:
        inherited.set_inheritable(False)
    return sockets


def _notify(state: str) -> None:
    """sd_notify(3)."""
    if address := os.environ.get("NOTIFY_SOCKET"):
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd, suppress(OSError):
            systemd.sendto(state.encode(), "\0" + address[1:] if address[0] == "@" else address)
