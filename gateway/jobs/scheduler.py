"""Runs due jobs from the daemon, each in a process of its own."""

import asyncio
import logging
import sqlite3
import time
from collections.abc import Callable
from contextlib import suppress

from apscheduler.schedulers.asyncio import AsyncIOScheduler

from gateway import notices
from gateway.jobs import clock, schedule
from gateway.process_pool import ProcessPool
from gateway.site import Site
from gateway.store.database import Database, Db

log = logging.getLogger(__name__)

JOB_SECONDS = 6 * 3600
RETRY_SECONDS = 1800
CLOCK_SECONDS = 10  # how often the clock is looked at
STEP_SECONDS = 60  # a clock that goes back by less is ignored


class Scheduler:
    def __init__(self, site: Site, database: Database, clock: Callable[[], float]) -> None:
        self._site, self._database, self._clock = site, database, clock
        memory = site.settings.learning.memory_bytes
        # One job at a time, except that the mailing waits for no other.
        self._mailing, self._others = (
            ProcessPool(size=1, memory=memory, idle_seconds=0) for _ in range(2)
        )
        self.running: dict[str, asyncio.Task[None]] = {}
        self._timers = AsyncIOScheduler(
            timezone=site.settings.archive.timezone,
            job_defaults={"misfire_grace_time": None, "coalesce": True, "max_instances": 10},
        )

    async def start(self) -> None:
        """The timers only say when to look. What is due is read from the database."""
        self._set_timers()
        self._timers.start()
        self._watching = asyncio.create_task(self._watch_clock(self._clock() - time.monotonic()))
        await self.catch_up()

    def _set_timers(self) -> None:
        self._timers.remove_all_jobs()
        for name in schedule.JOBS:
            self._timers.add_job(self.catch_up, schedule.trigger(name, self._site.settings))
        self._timers.add_job(self.catch_up, "interval", seconds=RETRY_SECONDS)

    async def _watch_clock(self, offset: float) -> None:
        """Once the clock is set back, the timers would wait until it was where it had been."""
        while True:
            await asyncio.sleep(CLOCK_SECONDS)
            before, offset = offset, self._clock() - time.monotonic()
            if offset < before - STEP_SECONDS:
                self._set_timers()
                await self.catch_up()

    async def stop(self) -> None:
        """A job that is cut short is still due at the next start, and takes up where it stopped."""
        self._watching.cancel()
        self._timers.shutdown(wait=False)
        for task in self.running.values():
            task.cancel()
        await asyncio.gather(*self.running.values(), return_exceptions=True)
        await self._mailing.close()
        await self._others.close()

    async def catch_up(self) -> None:
        def due(db: Db) -> list[str]:
            now = int(self._clock())
            clock.correct(db, self._site, now)
            return schedule.due(db, self._site.settings, now)

        try:
            for name in await self._database.write(due):
                self.begin(name)
        except sqlite3.Error as error:
            log.warning("the schedule cannot be read yet: %s", error)

    def begin(self, name: str) -> None:
        if name not in self.running:
            self.running[name] = asyncio.create_task(self._run(name))
            self.running[name].add_done_callback(lambda _: self.running.pop(name))

    async def _run(self, name: str) -> None:
        site, now = self._site, int(self._clock())
        pool = self._mailing if name == "announce" else self._others
        try:
            said = await pool.run(JOB_SECONDS, schedule.perform, site.settings, name, now)
            log.info("%s: %s", name, said)
        except Exception as error:
            log.exception("%s failed", name)
            values = {"name": name, "fault": f"{type(error).__name__}: {error}"}
            with suppress(sqlite3.Error):
                await self._database.write(
                    lambda db: notices.alarm(db, site, f"job {name}", "job_failed", now, **values)
                )
