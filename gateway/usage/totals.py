"""Keeps the tables of totals equal to what the rules make of the events."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any

from gateway.store.database import Db, column, scalar, snapshot, transaction, write_in_batches
from gateway.usage.counting import Counts, Row, changes, tally, with_plain_links

COUNTS = ", ".join(Counts._fields)
SUMS = ", ".join(f"sum({name})" for name in Counts._fields)
ROW = "reader, at, request, link, source, left_out, times"
MONTH = "strftime('%Y-%m', day * 86400, 'unixepoch')"

_MARKS = ", ".join("?" * len(Counts._fields))
_ADD = "ON CONFLICT DO UPDATE SET " + ", ".join(f"{c} = {c} + excluded.{c}" for c in Counts._fields)
_ADD_DAY = f"INSERT INTO usage_days VALUES (?, ?, {_MARKS}) {_ADD}"
_ADD_PAPER = f"INSERT INTO usage_papers VALUES (?, {_MARKS}) {_ADD}"
_ADD_ARCHIVE = f"INSERT INTO usage_archive VALUES (?, {_MARKS}) {_ADD}"
_ADD_SHELF = f"INSERT INTO usage_shelves VALUES (?, ?, {_MARKS}) {_ADD}"
_ADD_PENDING = f"INSERT INTO usage_pending VALUES (?, ?, {_MARKS})"
_FOLD = (
    f"INSERT INTO usage_days SELECT * FROM usage_pending WHERE true {_ADD}",
    f"INSERT INTO usage_papers SELECT paper, {COUNTS} FROM usage_pending WHERE true {_ADD}",
    f"INSERT INTO usage_archive SELECT day, {COUNTS} FROM usage_pending WHERE true {_ADD}",
    f"""INSERT INTO usage_shelves SELECT shelf, {MONTH}, {COUNTS}
        FROM usage_pending CROSS JOIN shelves USING (paper) WHERE shelf != '' {_ADD}""",
    "DELETE FROM usage_pending WHERE true",
)


def count(db: Db, paper: int, events: Iterable[Row]) -> dict[int, list[int]]:
    """The counts of some of a paper's events, by day."""
    rows = list(events)
    if any(row[4] == "log" for row in rows):
        versions = db.execute("SELECT version, dated FROM versions WHERE paper = ?", (paper,))
        rows = with_plain_links(rows, versions.fetchall())
    return tally(rows)


def add(db: Db, paper: int, days: Mapping[int, Sequence[int]]) -> None:
    """Note changes in a paper's daily counts. The totals show them after the next `fold`."""
    db.executemany(_ADD_PENDING, [(paper, day, *counts) for day, counts in days.items()])


def fold(db: Db) -> None:
    """Add the noted changes to every total. Many at once write far fewer pages than each alone."""
    if scalar(db, "SELECT 1 FROM usage_pending"):
        for statement in _FOLD:
            db.execute(statement)


def rebuild(db: Db) -> int:
    """Count all events afresh, and return how many totals were wrong. Run one at a time.

    Each total is compared with the truth at one moment and the difference is added later, which
    stays right whatever is logged in between.
    """
    wrong = 0
    counted = f"""SELECT day, {SUMS} FROM (SELECT * FROM usage_days UNION ALL
                  SELECT * FROM usage_pending) WHERE paper = ? GROUP BY day"""
    for paper in column(db, "SELECT key FROM papers"):
        with snapshot(db):
            events = db.execute(f"SELECT {ROW} FROM usage_events WHERE paper = ?", (paper,))
            true = count(db, paper, events)
            rows = db.execute(counted, (paper,))
            days = changes({day: counts for day, *counts in rows}, true)
        if days:
            wrong += len(days)
            with transaction(db):
                db.executemany(_ADD_DAY, [(paper, day, *counts) for day, counts in days.items()])
    on_shelves = f"""
        SELECT shelf, month, {SUMS} FROM (
            SELECT paper, {MONTH} AS month, {", ".join(f"sum({c}) AS {c}" for c in Counts._fields)}
            FROM usage_days GROUP BY paper, month
        ) CROSS JOIN shelves USING (paper) WHERE shelf != '' GROUP BY shelf, month"""
    for table, truth, insert in (
        ("usage_papers", f"SELECT paper, {SUMS} FROM usage_days GROUP BY paper", _ADD_PAPER),
        ("usage_archive", f"SELECT day, {SUMS} FROM usage_days GROUP BY day", _ADD_ARCHIVE),
        ("usage_shelves", on_shelves, _ADD_SHELF),
    ):
        with snapshot(db):
            mends = changes(_keyed(db, f"SELECT * FROM {table}"), _keyed(db, truth))
        steps = [(*key, *counts) for key, counts in mends.items()]
        wrong += len(list(write_in_batches(db, steps, partial(db.execute, insert))))
    return wrong


def _keyed(db: Db, query: str) -> dict[Any, Sequence[int]]:
    width = len(Counts._fields)
    return {row[:-width]: row[-width:] for row in db.execute(query)}
