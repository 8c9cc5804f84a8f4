"""Counts by time, paper or category, each read from the coarsest totals that will do."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date

from gateway.store.database import Db, column, scalar
from gateway.taxonomy import within
from gateway.usage.counting import NOTHING, Counts, summed
from gateway.usage.periods import ALWAYS, Period
from gateway.usage.totals import COUNTS, SUMS

_WIDTHS = {"year": 4, "month": 7, "day": 10}  # of the start of an ISO date


@dataclass(frozen=True)
class UsageRow:
    """One day, month, year, paper or category."""

    label: str
    submitted: int
    counts: Counts
    title: str = ""

    @property
    def period(self) -> Period:
        """That of a day, month or year."""
        unit = next(unit for unit, width in _WIDTHS.items() if width == len(self.label))
        return Period.around(date.fromisoformat(f"{self.label}-01-01"[:10]), unit)


def by_time(
    db: Db, unit: str, period: Period = ALWAYS, shelf: str = "", key: int | None = None
) -> list[UsageRow]:
    """The days, months or years in which something happened, oldest first."""
    width, months = _WIDTHS[unit], period.months if unit != "day" else None
    by_day = f"SELECT substr(date(day * 86400, 'unixepoch'), 1, {width}), {SUMS} FROM"
    by_month = f"SELECT substr(month, 1, {width}),"
    days, in_months = "day BETWEEN ? AND ? GROUP BY 1", "month BETWEEN ? AND ? GROUP BY 1"
    if key is not None:
        used = db.execute(f"{by_day} usage_days WHERE paper = ? AND {days}", (key, *period.days))
    elif not shelf:
        used = db.execute(f"{by_day} usage_archive WHERE {days}", period.days)
    elif months:
        query = f"{by_month} {SUMS} FROM usage_shelves WHERE shelf = ? AND {in_months}"
        used = db.execute(query, (shelf, *months))
    else:
        query = f"{by_day} shelves CROSS JOIN usage_days USING (paper) WHERE shelf = ? AND {days}"
        used = db.execute(query, (shelf, *period.days))
    counts = {label: Counts(*row) for label, *row in used if any(row)}

    new: dict[str, int] = {}
    if key is None and months:
        query = f"{by_month} sum(papers) FROM shelf_counts WHERE shelf = ? AND papers"
        new = dict(db.execute(f"{query} AND {in_months}", (shelf, *months)))
    elif key is None:
        query = f"""SELECT substr(date(submitted, 'unixepoch'), 1, {width}), count(*) FROM shelves
                    WHERE shelf = ? AND submitted >= ? AND submitted < ? GROUP BY 1"""
        new = dict(db.execute(query, (shelf, *period)))
    return [UsageRow(at, new.get(at, 0), counts.get(at, NOTHING)) for at in sorted(counts | new)]


def total(lines: list[UsageRow], label: str = "") -> UsageRow:
    counts = summed(line.counts for line in lines)
    return UsageRow(label, sum(line.submitted for line in lines), counts)


def categories(db: Db, shelf: str = "") -> list[str]:
    """The categories and groups that have papers, within one group or in all."""
    used = column(db, "SELECT DISTINCT shelf FROM shelf_counts WHERE shelf != '' AND papers")
    return [code for code in used if not shelf or within(code, shelf)]


def by_category(db: Db, period: Period, shelves: Iterable[str]) -> list[UsageRow]:
    """Most downloaded first. A cross-listed paper counts in each of its categories."""
    lines = [total(by_time(db, "year", period, shelf), shelf) for shelf in shelves]
    lines = [line for line in lines if line.submitted or any(line.counts)]
    return sorted(lines, key=lambda line: (-line.counts.requests, -line.submitted, line.label))


def by_paper(db: Db, period: Period = ALWAYS, shelf: str = "", limit: int = -1) -> list[UsageRow]:
    """The papers that were used, most downloaded first. A removed one is on no shelf."""
    if period != ALWAYS:
        used = f"""SELECT paper, {SUMS} FROM shelves CROSS JOIN usage_days USING (paper)
                   WHERE shelf = :shelf AND day BETWEEN :first AND :last
                   GROUP BY submitted, paper"""
    elif papers_on(db, shelf) * 50 > papers_on(db, ""):
        # On a large shelf, the top is soon found by going down the whole archive's ranking.
        used = f"""SELECT paper, {COUNTS} FROM usage_papers WHERE EXISTS (
                       SELECT 1 FROM shelves WHERE paper = usage_papers.paper AND shelf = :shelf)"""
    else:
        used = f"""SELECT paper, {COUNTS} FROM shelves CROSS JOIN usage_papers USING (paper)
                   WHERE shelf = :shelf"""
    first, last = period.days
    rows = db.execute(
        f"""SELECT id, submitted, title, used.* FROM ({used} ORDER BY 3 DESC, 1 LIMIT :limit) used
            CROSS JOIN papers ON key = used.paper
            CROSS JOIN versions ON versions.paper = key AND version = latest ORDER BY 6 DESC, 4""",
        {"shelf": shelf, "first": first, "last": last, "limit": limit},
    )
    return [
        UsageRow(id, int(period.since <= submitted < period.until), Counts(*counts), title)
        for id, submitted, title, _, *counts in rows
    ]


def most_read(db: Db, period: Period, shelf: str, limit: int) -> list[UsageRow]:
    return [line for line in by_paper(db, period, shelf, limit) if line.counts.requests]


def papers_on(db: Db, shelf: str) -> int:
    return scalar(db, "SELECT sum(papers) FROM shelf_counts WHERE shelf = ?", shelf) or 0
