"""What `stats` says of the archive, a category or a paper."""

from dataclasses import dataclass
from itertools import groupby
from typing import Any

from gateway.archive import references
from gateway.config import DAY
from gateway.store.database import Db, scalar
from gateway.usage import tables
from gateway.usage.counting import Counts
from gateway.usage.periods import ALWAYS, Period, day_of
from gateway.usage.tables import UsageRow

TOP = 5


@dataclass(frozen=True)
class Stats:
    """Use within a period, or at any time."""

    period: Period | None
    counts: Counts
    months: list[UsageRow]  # oldest first, without those in which nothing happened
    years: list[UsageRow]
    logged_since: dict[str, int]
    papers: int  # held today, whatever the period

    @property
    def downloads(self) -> int:
        return self.counts.requests

    @property
    def downloads_per_paper(self) -> float:
        return self.downloads / max(self.papers, 1)


@dataclass(frozen=True)
class PaperStats(Stats):
    references: int
    citations: int


@dataclass(frozen=True)
class CategoryStats(Stats):
    primary: int  # of the papers, those that are not here as cross-lists
    submitted: int  # within the period
    year: int  # the current one
    this_year: int
    projection: int  # of the submissions by the end of this year
    most_read: list[UsageRow]  # of all time, and so empty for a period


@dataclass(frozen=True)
class ArchiveStats(CategoryStats):
    references: int
    fields: dict[str, int]  # papers by the group of their primary category, largest first

    @property
    def references_per_paper(self) -> float:
        return self.references / max(self.papers, 1)


def logged_since(db: Db) -> dict[str, int]:
    """When the log begins, for "mail" and for "web"."""
    query = "SELECT iif(source = 'mail', 'mail', 'web'), min(first) FROM usage_spans GROUP BY 1"
    return dict(db.execute(query))


def for_paper(db: Db, key: int, period: tuple[int, int] | None = None) -> PaperStats:
    query = "SELECT count(DISTINCT position) FROM refs WHERE citing = ?"
    return PaperStats(
        **_use(db, period, key=key),
        papers=1,
        references=scalar(db, query, key),
        citations=len(references.cited_by(db, key)),
    )


def for_category(
    db: Db, shelf: str, now: int, period: tuple[int, int] | None = None
) -> CategoryStats:
    use = _use(db, period, shelf)
    this_year, projection = _projection(db, shelf, now)
    return CategoryStats(
        **use,
        papers=tables.papers_on(db, shelf),
        primary=scalar(
            db, "SELECT coalesce(sum(primaries), 0) FROM shelf_counts WHERE shelf = ?", shelf
        ),
        submitted=tables.total(use["years"]).submitted,
        year=day_of(now).year,
        this_year=this_year,
        projection=projection,
        most_read=[] if period else tables.most_read(db, ALWAYS, shelf, TOP),
    )


def for_archive(db: Db, now: int, period: tuple[int, int] | None = None) -> ArchiveStats:
    return ArchiveStats(
        **vars(for_category(db, "", now, period)),
        references=references.total(db),
        fields=fields(db),
    )


def fields(db: Db) -> dict[str, int]:
    query = """SELECT shelf, sum(primaries) FROM shelf_counts
               WHERE shelf != '' AND NOT instr(shelf, '.') AND primaries
               GROUP BY shelf ORDER BY 2 DESC, 1"""
    return dict(db.execute(query))


def _use(
    db: Db, span: tuple[int, int] | None, shelf: str = "", key: int | None = None
) -> dict[str, Any]:
    within = Period(*span) if span else None
    months = tables.by_time(db, "month", within or ALWAYS, shelf, key)
    years = [tables.total(list(of), year) for year, of in groupby(months, lambda m: m.label[:4])]
    return {
        "period": within,
        "counts": tables.total(years).counts,
        "months": months,
        "years": years,
        "logged_since": logged_since(db),
    }


def _projection(db: Db, shelf: str, now: int) -> tuple[int, int]:
    """This year's papers so far, and with the rest of the year at the last twelve months' rate.

    The rate of the year so far would swing wildly in January.
    """
    year = Period.around(day_of(now), "year")
    rows = "FROM shelves WHERE shelf = ? AND submitted >= ? AND submitted < ?"
    so_far = scalar(db, f"SELECT count(*) {rows}", shelf, *year)
    last_year = (now - 365 * DAY, now + 1)
    recent = scalar(db, f"SELECT count(*) {rows}", shelf, *last_year)
    if not recent:
        return so_far, so_far
    running = max(now - scalar(db, f"SELECT min(submitted) {rows}", "", *last_year), 30 * DAY)
    return so_far, so_far + round(recent * (year.until - now) / running)
