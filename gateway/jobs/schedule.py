"""When each job is due, and running one.

A job is due when one of its times has passed since it last ran. That is worked out from the
database, so a run that was missed while the daemon was down happens once, and none happens twice.
"""

from collections.abc import Callable
from contextlib import closing
from datetime import datetime
from importlib import import_module

from apscheduler.triggers.cron import CronTrigger

from gateway import notices
from gateway.config import Settings
from gateway.jobs.run import Run
from gateway.site import Site
from gateway.store.database import Db, connect, scalar, transaction
from gateway.store.directory import lock

#: Each job's days and time. Jobs that are due together run in this order.
JOBS: dict[str, Callable[[Settings], tuple[str, str]]] = {
    "announce": lambda settings: (",".join(settings.mailing.days), settings.mailing.time),
    "tidy": lambda _: ("*", "03:00"),
    "refit-classifier": lambda _: ("sun", "03:15"),
    "evolve-referee": lambda _: ("sun", "03:45"),
    "refit-predictor": lambda _: ("*", "04:00"),
    "reports": lambda _: ("*", "06:00"),
    "verify-files": lambda _: ("*", "06:30"),
}


def trigger(name: str, settings: Settings) -> CronTrigger:
    days, time = JOBS[name](settings)
    hour, minute = map(int, time.split(":"))
    zone = settings.archive.timezone
    return CronTrigger(day_of_week=days, hour=hour, minute=minute, timezone=zone)


def due(db: Db, settings: Settings, now: int) -> list[str]:
    """The jobs to run now. In a new archive the schedule starts with the first call."""
    db.executemany("INSERT OR IGNORE INTO jobs VALUES (?, ?)", [(name, now) for name in JOBS])
    return [name for name in JOBS if _next_time(db, settings, name) <= now]


def _next_time(db: Db, settings: Settings, name: str) -> float:
    ran = scalar(db, "SELECT ran FROM jobs WHERE name = ?", name)
    times, zone = trigger(name, settings), settings.archive.timezone
    when: datetime = times.get_next_fire_time(None, datetime.fromtimestamp(ran + 1, zone))
    if when.replace(fold=0).timestamp() <= ran:  # the same time again, as the clocks went back
        later = datetime.fromtimestamp(when.timestamp() + 3600, zone)
        when = times.get_next_fire_time(None, later)
    return when.timestamp()


def perform(settings: Settings, name: str, now: int, by_hand: bool = False) -> str:
    """Run a job in this process, after any other run of it. Returns what it says it did."""
    site = Site.open(settings)
    module = import_module(f"gateway.jobs.{name.replace('-', '_')}")
    with lock(settings.archive.data_dir, name), closing(connect(settings.database)) as db:
        said: str = module.run(Run(site, db, now, by_hand))
        with transaction(db):
            notices.all_clear(db, f"job {name}")
            if not by_hand:
                db.execute("REPLACE INTO jobs VALUES (?, ?)", (name, now))
    return said
