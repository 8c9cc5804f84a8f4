"""The operators' report on a week, a year, or the days up to now, and its public part."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from typing import Any

from gateway.archive import moderation, papers
from gateway.config import DAY
from gateway.jobs import charts
from gateway.jobs.run import Run
from gateway.message.compose import GeneratedFile, OutgoingMessage
from gateway.queue import outbox
from gateway.store.database import Db, snapshot
from gateway.usage import forecasts, sheets, statistics, tables
from gateway.usage.comparison import compare
from gateway.usage.counting import HOUR
from gateway.usage.coverage import Coverage
from gateway.usage.periods import Period
from gateway.usage.tables import UsageRow

TOP, FEW, IN_SHEET = 10, 5, 1000


@dataclass(frozen=True)
class Report:
    values: dict[str, Any]  # for its templates
    images: dict[str, bytes]
    sheets: list[GeneratedFile]

    def mails(self, job: Run, template: str) -> list[OutgoingMessage]:
        """One for each operator."""
        subject, text = job.site.templates.mail(f"{template}.txt", **self.values)
        html = job.site.templates.render(f"{template}.html", **self.values)
        extras = [
            GeneratedFile(f"{name}.png", "image/png", image, f"{name}@report")
            for name, image in self.images.items()
        ] + self.sheets
        return [
            OutgoingMessage(to, subject, text, "notice", html, extras=extras)
            for to in dict.fromkeys(job.site.settings.archive.operators)
        ]


def mails(job: Run, kind: str, period: Period) -> list[OutgoingMessage]:
    """`kind` is "week", "year" or "now"."""
    with snapshot(job.db):
        report = usage_report(job, kind, period)
        report.values.update(_highlights(job, kind, period, report.values["most_read"]))
        report.values.update(_operations(job, period))
    return report.mails(job, "reports/operators")


def usage_report(job: Run, kind: str, period: Period) -> Report:
    """The part of a report that is public. `kind` may also be "month"."""
    db, unit = job.db, "month" if kind == "year" else "day"
    by_time = tables.by_time(db, unit, period)
    by_category = tables.by_category(db, period, tables.categories(db))
    by_paper = tables.most_read(db, period, "", IN_SHEET)
    earlier = Period(2 * period.since - period.until, period.since)
    if kind in ("year", "month"):
        earlier = period.previous(kind)
    coverage, drawn = Coverage(db, job.now), _charts(db, kind, period)
    comparison = compare(db, coverage, period, earlier)
    if comparison.running:
        back = comparison.weeks * 7 * DAY
        earlier = Period(period.since - back, job.now + 1 - back)
    values = {
        "kind": kind,
        "period": period,
        "now": job.now,
        "charts": drawn,
        "lines": by_time,
        "this": tables.total(by_time),
        "before": tables.total(tables.by_time(db, "year", earlier)),
        "coverage": coverage,
        "comparison": comparison,
        "fields": [line for line in by_category if "." not in line.label][:TOP],
        "most_read": by_paper[:TOP],
    }
    files = [
        GeneratedFile(f"{period.last}-by-{by}.csv", sheets.TYPE, sheets.file(by, lines))
        for by, lines in ((unit, by_time), ("category", by_category), ("paper", by_paper))
        if lines
    ]
    return Report(values, {name: charts.bars(bars) for name, bars in drawn.items()}, files)


def _highlights(job: Run, kind: str, period: Period, most_read: list[UsageRow]) -> dict[str, Any]:
    db = job.db
    above = forecasts.far_above(db, *period, FEW)
    hits = forecasts.likely_hits(db, max(period.since, period.until - 31 * DAY), FEW)
    latest = _latest(db, job.now) if kind == "now" else []
    return {
        "stats": statistics.for_archive(db, job.now),
        "latest": [p for p in latest if p.id not in {line.label for line in most_read}],
        "above": [(papers.by_key(db, f.key), f, count) for f, count in above],
        "hits": [(papers.by_key(db, f.key), f) for f in hits],
    }


def _operations(job: Run, period: Period) -> dict[str, Any]:
    kept = job.now - outbox.RETENTION  # older mails have left no record
    filed, refiled = job.db.execute(
        """SELECT count(*), total(corrected) FROM papers
           WHERE submitted >= ? AND submitted < ? AND NOT imported""",
        period,
    ).fetchone()
    return {
        "record": forecasts.track_record(job.db, *period),
        "filed": filed,
        "refiled": int(refiled),
        "held": moderation.waiting(job.db),
        "trouble": outbox.stats(job.db, max(period.since, kept), period.until),
        "kept_days": outbox.RETENTION // DAY if kept > period.since else 0,
    }


def _latest(db: Db, now: int) -> list[papers.Paper]:
    """The papers that were downloaded last, within a day."""
    rows = db.execute(
        """SELECT paper FROM shelves CROSS JOIN usage_events USING (paper)
           WHERE shelf = '' AND hour >= ? AND request AND left_out = ''
           GROUP BY submitted, paper ORDER BY max(at) DESC, paper DESC LIMIT ?""",
        ((now - DAY) // HOUR, FEW),
    )
    return papers.by_keys(db, [key for (key,) in rows])


def _charts(db: Db, kind: str, period: Period) -> dict[str, list[charts.Bar]]:
    """Downloads and new papers, with the period set off from the time before it."""

    def chart(unit: str, count: int, value: Callable[[UsageRow], int]) -> list[charts.Bar]:
        spans = period.ending(count, unit)
        lines = tables.by_time(db, "day", Period(spans[0].since, period.until))
        return [
            charts.Bar(
                sum(value(line) for line in lines if first <= line.label <= last),
                _label(span.first, unit),
                span.until > period.since,
            )
            for span in spans
            for first, last in [(str(span.first), str(span.last))]
        ]

    use = ("month", 24) if kind == "year" else ("day", 61 if kind == "month" else 42)
    growth = ("month", 24) if kind in ("year", "month") else ("week", 26)
    drawn = {
        "downloads": chart(*use, lambda line: line.counts.requests),
        "papers": chart(*growth, lambda line: line.submitted),
    }
    return {name: bars for name, bars in drawn.items() if any(bar.value for bar in bars)}


def _label(day: date, unit: str) -> str:
    if unit == "month":
        return f"{day:%b %Y}" if day.month % 6 == 1 else ""
    if unit == "week":
        return f"{day:%b}" if day.day <= 7 else ""
    return f"{day:%-d %b}" if day.weekday() == 0 else ""
