"""Adds access logs to the log of use.

An event is identified by its content, not by its file or line. So a log may be imported again after
it was renamed, compressed or extended, or after an interruption, and nothing is counted twice.
"""

import sqlite3
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import groupby, islice
from operator import itemgetter
from typing import Any

from gateway.config import DAY
from gateway.config.models import Usage
from gateway.store.database import Db, scalar, transaction, write_in_batches
from gateway.usage import log, totals
from gateway.usage.access_logs import Hit, Links, LogFile
from gateway.usage.counting import HOUR, Row, changes, reach
from gateway.usage.coverage import merged
from gateway.usage.totals import ROW

PIECE = 2000  # events of one paper that are added at a time
LONGEST_GAP = 7  # days without a line, after which a log is taken to have a hole
# Seconds by which a proxy's line may differ from the daemon's event. nginx writes when the last
# byte has gone; the less is known of the reader, the closer the times must be.
UNKNOWN_READER_LAG, SAME_BROWSER_LAG, SAME_READER_LAG = 2, 60, 600


@dataclass
class Imported:
    """What became of the successful requests for papers."""

    new: int = 0
    known: int = 0
    proxied: int = 0  # the daemon had counted them as it served them
    no_such_paper: int = 0


def import_logs(
    db: Db,
    secret: bytes,
    usage: Usage,
    files: list[LogFile],
    progress: Callable[..., Iterable[Any]],
) -> Imported:
    """All files are read before anything is written, so a bad one stops the import whole."""
    result = Imported()
    links = Links(usage, dict(db.execute("SELECT lower(id), key FROM papers")))
    # Sorted by paper in a temporary database, a batch rewrites few pages of the real one.
    with closing(sqlite3.connect("")) as stage:
        stage.execute("CREATE TABLE seen (paper, file, reader, at, request, link, left_out)")
        useful = []
        for number, file in enumerate(files):
            hits = progress(file.hits(), file.path.name)
            events = _events(hits, number, links, secret, result)
            if stage.executemany("INSERT INTO seen VALUES (?,?,?,?,?,?,?)", events).rowcount > 0:
                useful.append(file)
        rows = stage.execute(
            """SELECT paper, reader, at, request, link, 'log', left_out, count(*) FROM seen
               GROUP BY paper, at, reader, request, link, left_out, file"""
        )
        no_browser = log.web_reader(secret, "", "") & log.BROWSER
        pieces = _pieces(progress(rows, "Counting", scalar(stage, "SELECT count(*) FROM seen")))
        list(write_in_batches(db, pieces, lambda piece: _merge(db, *piece, no_browser, result)))
    with transaction(db):
        for file in useful:
            for first, last in merged(((day, day) for day in sorted(file.days)), LONGEST_GAP):
                log.cover(db, "log", first, first * DAY, last * DAY)
    return result


def _events(
    hits: Iterable[Hit], file: int, links: Links, secret: bytes, result: Imported
) -> Iterator[tuple[object, ...]]:
    follow = lru_cache(1 << 16)(links.follow)
    reader = lru_cache(1 << 16)(partial(log.web_reader, secret))
    for at, ip, agent, path in hits:
        if (link := follow(path)) is None:
            continue
        if link.paper is None:
            result.no_such_paper += 1
            continue
        left_out = "robot" if agent is not None and log.is_robot(agent) else ""
        yield link.paper, file, reader(ip, agent or ""), at, link.request, link.link, left_out


def _pieces(rows: Iterable[Any]) -> Iterator[tuple[int, list[Row]]]:
    for paper, of_paper in groupby(rows, itemgetter(0)):
        events = (row[1:] for row in of_paper)
        while piece := list(islice(events, PIECE)):
            yield paper, piece


def _merge(db: Db, paper: int, rows: list[Row], no_browser: int, result: Imported) -> None:
    """Add those of a paper's events, which are in order of time, that the log lacks."""
    first, last = reach(rows[0][1] - SAME_READER_LAG, rows[-1][1])
    old: list[Row] = db.execute(
        f"SELECT {ROW} FROM usage_events WHERE paper = ? AND hour BETWEEN ? AND ?",
        (paper, first // HOUR, last // HOUR),
    ).fetchall()
    served = _LiveEvents([row for row in old if row[4] == "web"], no_browser)
    had, fresh = {row[:-1]: row for row in old}, {}
    for row in rows:
        event, times = row[:-1], row[-1]
        before = had[event][-1] if event in had else 0
        if not before and served.has(row):
            result.proxied += times
            continue
        result.known += min(times, before)
        if times > before:
            result.new += times - before
            had[event] = fresh[event] = row
    if fresh:
        db.executemany(
            "REPLACE INTO usage_events VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
            [(paper, row[1] // HOUR, *row) for row in fresh.values()],
        )
        counted = totals.count(db, paper, had.values())
        totals.add(db, paper, changes(totals.count(db, paper, old), counted))
        totals.fold(db)


class _LiveEvents:
    """One paper's live web events, which a proxy before the daemon has also logged."""

    def __init__(self, rows: list[Row], no_browser: int) -> None:
        self._no_browser = no_browser
        self._times: dict[tuple[int, int | None], list[int]] = defaultdict(list)
        for reader, at, request, *_ in sorted(rows, key=itemgetter(1)):
            for who in (reader, reader & log.BROWSER, None):
                self._times[request, who].append(at)

    def has(self, row: Row) -> bool:
        if not self._times:
            return False
        reader, at, request = row[:3]
        browser = reader & log.BROWSER
        vague = (
            (None, UNKNOWN_READER_LAG)
            if browser == self._no_browser
            else (browser, SAME_BROWSER_LAG)
        )
        for who, lag in ((reader, SAME_READER_LAG), vague):
            times = self._times.get((request, who), [])
            if bisect_left(times, at - lag) < bisect_left(times, at + UNKNOWN_READER_LAG + 1):
                return True
        return False
