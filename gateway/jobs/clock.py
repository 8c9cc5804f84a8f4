"""Resets the times of jobs, retries and reports that were stored while the clock was ahead.

It may be the present time that is wrong, so nothing is deleted: at worst, work is done early.
Papers and usage events keep their dates.
"""

from gateway import notices
from gateway.config import DAY
from gateway.queue.attempts import LONGEST_RETRY_SECONDS
from gateway.site import Site
from gateway.store.database import Db, column, scalar
from gateway.usage.counting import HOUR
from gateway.usage.periods import Period, day_of

SHOWN_PAPERS = 20

#: Table, column, and how far ahead of a right clock its times can be.
_STORED_TIMES = (
    ("jobs", "ran", HOUR),
    ("editions", "until", HOUR),
    ("held", "chased", HOUR),
    ("alarms", "at", HOUR),
    ("dois", "due", 2 * HOUR),
    ("outbox", "due", LONGEST_RETRY_SECONDS + HOUR),
)


def correct(db: Db, site: Site, now: int) -> None:
    """If anything was done at a time that has not come yet, date it now and tell the operators."""
    ahead = 0
    for table, name, slack in _STORED_TIMES:
        if latest := scalar(db, f"SELECT max({name}) FROM {table} WHERE {name} > ?", now + slack):
            db.execute(f"UPDATE {table} SET {name} = ?1 WHERE {name} > ?1", (now,))
            ahead = max(ahead, latest)
    for report in column(db, "SELECT report FROM reports_sent WHERE until > ?", now + HOUR):
        running = Period.around(day_of(now), "month" if report == "authors" else report)
        query = "UPDATE reports_sent SET until = ?, reached = NULL WHERE report = ?"
        db.execute(query, (running.since, report))
    if ahead:
        query = "UPDATE usage_spans SET last = max(first, ?1) WHERE source != 'log' AND last > ?1"
        db.execute(query, (now,))
        query = "SELECT id FROM papers WHERE changed > ? ORDER BY changed DESC LIMIT ?"
        values = {"ahead": ahead, "at": now, "ids": column(db, query, now + HOUR, SHOWN_PAPERS)}
        notices.alarm(db, site, f"clock {ahead // DAY}", "clock_went_back", now, **values)
