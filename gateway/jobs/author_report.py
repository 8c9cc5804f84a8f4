"""An author's report on a month: one mail for all their papers."""

from bisect import bisect_right
from collections import defaultdict
from dataclasses import dataclass

from gateway.archive import papers, people, references, subscriptions
from gateway.archive.papers import Paper
from gateway.config import DAY
from gateway.jobs.lists import list_headers
from gateway.jobs.run import Run
from gateway.message.compose import GeneratedFile, OutgoingMessage
from gateway.store.database import Db, column, scalar
from gateway.usage import forecasts, sheets, tables
from gateway.usage.counting import NOTHING
from gateway.usage.coverage import Coverage
from gateway.usage.forecasts import Forecast
from gateway.usage.periods import ALWAYS, Period
from gateway.usage.tables import UsageRow

MONTHS = 6


class Ranks:
    """Where a month's downloads put a paper in a category. Equal counts share a rank."""

    def __init__(self, db: Db, month: Period) -> None:
        self._counts: dict[str, list[int]] = defaultdict(list)
        rows = db.execute(
            """SELECT shelf, coalesce((SELECT sum(requests) FROM usage_days
                   WHERE paper = shelves.paper AND day BETWEEN ? AND ?), 0)
               FROM shelves WHERE shelf != '' AND submitted < ? ORDER BY 2""",
            (*month.days, month.until),
        )
        for shelf, downloads in rows:
            self._counts[shelf].append(downloads)

    def of(self, shelf: str, downloads: int) -> tuple[int, int] | None:
        """The rank, and of how many papers."""
        counts = self._counts.get(shelf)
        if not downloads or not counts:
            return None
        return len(counts) - bisect_right(counts, downloads) + 1, len(counts)


@dataclass(frozen=True)
class Entry:
    paper: Paper
    line: UsageRow  # the month's counts
    months: dict[str, int]  # downloads up to its end, by YYYY-MM
    rank: tuple[int, int] | None  # in the primary category
    citing: list[Paper]  # the papers of that month that cite it
    citations: int
    forecast: Forecast | None


def mail(
    job: Run, address: str, month: Period, ranks: Ranks, coverage: Coverage
) -> OutgoingMessage | None:
    """None if they had no paper then, or have asked for no more mail since the run began."""
    db = job.db
    if not scalar(
        db, "SELECT reports AND suspended IS NULL FROM people WHERE address = ?", address
    ):
        return None
    owned = papers.by_keys(db, people.owned(db, address))
    entries = [_entry(job, paper, month, ranks) for paper in owned if paper.submitted < month.until]
    if not entries:
        return None
    entries.sort(key=lambda entry: (-entry.line.counts.requests, -len(entry.citing)))
    months = month.ending(MONTHS, "month")
    token = subscriptions.stop_token(db, address, "reports")
    values = {
        "period": month,
        "entries": entries,
        "trend": [(m, sum(e.months.get(_name(m), 0) for e in entries)) for m in months],
        "total": sum(sum(entry.months.values()) for entry in entries),
        "citations": sum(len(entry.citing) for entry in entries),
        "token": token,
        "coverage": coverage,
    }
    subject, text = job.site.templates.mail("reports/author.txt", **values)
    html = job.site.templates.render("reports/author.html", **values)
    sheet = sheets.file("paper", [entry.line for entry in entries])
    extras = [GeneratedFile(f"{_name(month)}-papers.csv", sheets.TYPE, sheet)]
    headers = list_headers(job.site.settings, "reports", token)
    return OutgoingMessage(address, subject, text, "reports", html, headers, extras=extras)


def _name(month: Period) -> str:
    return f"{month.first:%Y-%m}"


def _entry(job: Run, paper: Paper, month: Period, ranks: Ranks) -> Entry:
    db = job.db
    lines = tables.by_time(db, "month", Period(ALWAYS.since, month.until), key=paper.key)
    counts = next((line.counts for line in lines if line.label == _name(month)), NOTHING)
    citing = column(
        db,
        """SELECT DISTINCT key FROM refs CROSS JOIN papers ON key = citing
           WHERE cited = ? AND submitted >= ? AND submitted < ? ORDER BY submitted, key""",
        paper.key,
        *month,
    )
    forecast = forecasts.current(db, paper, job.now)
    current = forecast and paper.submitted + forecast.days * DAY > month.since
    return Entry(
        paper,
        UsageRow(paper.id, 0, counts, paper.title),
        {line.label: line.counts.requests for line in lines},
        ranks.of(paper.categories[0], counts.requests) if paper.categories else None,
        papers.by_keys(db, citing),
        len(references.cited_by(db, paper.key)),
        forecast if current else None,
    )
