"""Gives papers their numbers, and never the same one twice.

A series goes on from its highest number, imported ones included, since a removed paper keeps its
row. A restored backup lacks the papers that came after it, so there the series leaves a gap.
"""

import re
from collections import Counter
from contextlib import closing

from gateway import identifiers
from gateway.config import DAY, Settings
from gateway.errors import OperatorError
from gateway.identifiers import MONTHLY, Series
from gateway.store.database import Db, column, connect, scalar

SMALLEST_GAP = 100
MOST_SHAPES = 20


def next_id(db: Db, numbering: str | None, now: int) -> str:
    """The id for a new paper. Call it in the transaction that stores the paper."""
    leave_gap(db, numbering, now)
    series = Series.at(numbering or MONTHLY, now)
    number = _next_number(db, series)
    while scalar(db, "SELECT 1 FROM papers WHERE id = ?", series.id(number)):
        number += 1
    return series.id(number)


def _next_number(db: Db, series: Series) -> int:
    floor = scalar(db, "SELECT number FROM number_floors WHERE series = ?", str(series))
    return max(_highest(db, series) + 1, floor or 1)


def _highest(db: Db, series: Series) -> int:
    """An imported id like 2701.04512 is arXiv's, and no part of our series."""
    if re.fullmatch(identifiers.ID_PATTERN, series.id(1)):
        rest = "AND NOT imported ORDER BY id DESC"
    else:  # 2027/100 comes after 2027/99
        rest = "ORDER BY CAST(substr(id, length(?1) + 1) AS INTEGER) DESC"
    query = f"SELECT id FROM papers WHERE id >= ?1 || '0' AND id < ?1 || ':' {rest}"
    ids = db.execute(query, (series.head,))
    return next((number for (id,) in ids if (number := series.number(id)) is not None), 0)


def _set_floor(db: Db, series: Series, number: int) -> None:
    db.execute("REPLACE INTO number_floors VALUES (?, ?)", (str(series), number))


def leave_gap(db: Db, numbering: str | None, now: int) -> None:
    """In a restored backup, pass over the numbers that may have been given out since it was made.

    That is twice as many as if each day had been as busy as the busiest, and a hundred more.
    """
    made = scalar(db, "SELECT min(made) FROM backup_marks WHERE NOT gap_left")
    if made is None:
        return
    numbering = numbering or MONTHLY
    query = "SELECT count(*) FROM papers WHERE NOT imported GROUP BY submitted / ? ORDER BY 1 DESC"
    busiest = scalar(db, query, DAY) or 1

    def gap(since: int) -> int:
        return SMALLEST_GAP + 2 * int(busiest) * (max(0, now - since) // DAY + 1)

    series, began = Series.at(numbering, now), identifiers.series_began(numbering, now)
    _set_floor(db, series, _next_number(db, series) + gap(max(made, began)))
    # A moderator's "approve 7" must not decide another submission than the one that they saw.
    last = scalar(db, "DELETE FROM sqlite_sequence WHERE name = 'held' RETURNING seq") or 0
    db.execute("INSERT INTO sqlite_sequence VALUES ('held', ?)", (last + gap(made),))
    db.execute("UPDATE backup_marks SET gap_left = 1")


def set_next(db: Db, numbering: str | None, id: str, now: int) -> None:
    """The operator knows the last number that was given out, and so what gap is needed."""
    series = Series.at(numbering or MONTHLY, now)
    if not (number := series.number(id.strip())):
        raise OperatorError(f"{id} is not of the present series, whose ids are like {series.id(1)}")
    if number <= (highest := _highest(db, series)):
        raise OperatorError(f"{series.id(highest)} is given out already; name a later id")
    leave_gap(db, numbering, now)
    _set_floor(db, series, number)


def id_pattern(settings: Settings) -> str:
    """What an id looks like in running text: by the setting, and by the papers that are here."""
    query = """SELECT id FROM papers WHERE id NOT GLOB '[0-9][0-9][0-9][0-9].[0-9][0-9][0-9][0-9]*'
               AND id NOT GLOB '*/[0-9][0-9][0-9][0-9][0-9][0-9][0-9]'"""
    with closing(connect(settings.database)) as db:
        shapes = Counter(map(_typical, column(db, query)))
    samples = [id for id, _ in shapes.most_common(MOST_SHAPES) if re.search(r"\d", id)]
    if numbering := settings.archive.numbering:
        samples.append(Series.at(numbering, 0).id(1))
    return identifiers.in_prose(samples)


def _typical(id: str) -> str:
    """One id for all of the same shape."""
    if id.isdigit():
        return "1" * len(id)
    return re.sub(r"((?:19|20)\d\d(?!\d))|\d+", lambda found: "2000" if found[1] else "1", id)
