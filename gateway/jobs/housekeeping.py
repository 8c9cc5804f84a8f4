"""Small duties of the daemon that cannot wait for the nightly jobs."""

import asyncio
import logging
import shutil
import sqlite3
from collections.abc import Callable
from functools import partial
from itertools import count

from gateway import notices
from gateway.config import DAY
from gateway.jobs import verify_files
from gateway.queue import outages, outbox
from gateway.site import Site
from gateway.store.database import Database, Db, empty_log
from gateway.submission import screening
from gateway.usage import totals

log = logging.getLogger(__name__)

STUCK_SECONDS = 3600
SELDOM_SECONDS = 60
LOW_DISK = 5  # times the free space at which mail is deferred


async def run(site: Site, database: Database, clock: Callable[[], float]) -> None:
    for second in count():
        try:
            await sweep(site, database, int(clock()))
            if faults := await site.files.take_faults():
                await database.write(partial(verify_files.report, site, faults, int(clock())))
            if await database.read(outages.current):
                await database.write(partial(tell_of_outages, site, int(clock())))
            if second % SELDOM_SECONDS == 0:
                await database.write(partial(check_alarms, site, int(clock())))
                # A long reader may have kept erased data in it.
                await database.read(partial(empty_log, wait_ms=0))
        except (sqlite3.Error, OSError) as error:
            log.warning("housekeeping failed: %s", error)
        await asyncio.sleep(1)


async def sweep(site: Site, database: Database, now: int) -> None:
    await database.write(partial(screening.end_embargoes, site, now))
    await database.write(site.files.sweep, first=True)
    await database.write(totals.fold, quick=True)  # if no delivery has followed
    if await database.write(outbox.erase_farewells):
        await database.read(empty_log)  # on a connection that is in no transaction


def tell_of_outages(site: Site, now: int, db: Db) -> None:
    """Once a day at most, however often an outage comes and goes."""
    for service, outage in outages.current(db).items():
        alarm = f"{service} {outage.since // DAY}"
        notices.alarm(db, site, alarm, f"{service}_outage", now, outage=outage)


def check_alarms(site: Site, now: int, db: Db) -> None:
    """Raise or clear the alarms for a stuck outbox and a low disk."""
    queued = outbox.stats(db, now, now)
    free = shutil.disk_usage(site.settings.archive.data_dir).free
    floor = site.settings.limits.free_bytes
    if queued.oldest is None:
        notices.all_clear(db, "outbox")
    elif now - queued.oldest > STUCK_SECONDS:
        notices.alarm(db, site, "outbox", "outbox_stuck", now, outbox=queued)
    if free < floor * LOW_DISK:
        notices.alarm(db, site, "disk", "disk_low", now, free=free, floor=floor)
    elif free > floor * (LOW_DISK + 1):
        notices.all_clear(db, "disk")
