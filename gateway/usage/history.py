"""Papers as they stood on a given day, with their counts: what the predictor learns from."""

from dataclasses import dataclass, replace

from gateway.config import DAY
from gateway.models.predictor.cases import Case
from gateway.store.database import Db, column, scalar
from gateway.usage.coverage import logged_spans


@dataclass(frozen=True)
class Window:
    """A paper's first days."""

    key: int
    submitted: int
    days: int

    @property
    def first_day(self) -> int:
        return self.submitted // DAY


def to_score(db: Db, now: int) -> list[Window]:
    """Closed windows whose forecasts lack their count, or have one that a late log has changed.

    A window with a gap in its log waits, as the missing days may yet be imported.
    """
    rows = db.execute(
        """SELECT DISTINCT key, submitted, days, actual FROM forecasts JOIN papers ON key = paper
           WHERE (scored IS NULL OR scored > :now - 35 * :day) AND days_seen = 0
               AND submitted / :day + days <= :now / :day""",
        {"day": DAY, "now": now},
    )
    spans, closed = logged_spans(db, now), [(Window(*row), actual) for *row, actual in rows]
    return [
        window
        for window, actual in closed
        if any(first <= window.first_day <= last + 1 - window.days for first, last in spans)
        and actual != count(db, window, window.days)
    ]


def count(db: Db, window: Window, days: int) -> int:
    """A paper's downloads in its first days, which are days of UTC, as in the log."""
    query = "SELECT sum(requests) FROM usage_days WHERE paper = ?1 AND day >= ?2 AND day < ?2 + ?3"
    return scalar(db, query, window.key, window.first_day, days) or 0


def closed_windows(db: Db, days: int, now: int, limit: int) -> list[Window]:
    """The latest papers whose first days are over and were all logged, oldest first."""
    found = []
    for first, last in logged_spans(db, now):
        found += _windows(db, days, first, min(last + 1, now // DAY) - days, limit)
    return sorted(found, key=lambda window: window.submitted)[-limit:]


def open_windows(db: Db, days: int, now: int) -> list[Window]:
    """The papers that are still in their first days, and have been logged throughout."""
    today = now // DAY
    start = min(
        (first for first, last in logged_spans(db, now) if last >= today - 1), default=today
    )
    return _windows(db, days, max(today - days + 1, start), today, -1)


def _windows(db: Db, days: int, first_day: int, last_day: int, limit: int) -> list[Window]:
    # An imported paper has the date that it had elsewhere. Only use in its first week shows that
    # it was here then, and that its lack of downloads is no lack of a log.
    rows = db.execute(
        """SELECT key, submitted FROM papers
           WHERE submitted >= :first * :day AND submitted < (:last + 1) * :day AND state = 'public'
               AND (NOT imported OR EXISTS (SELECT 1 FROM usage_days WHERE paper = key
                   AND day BETWEEN submitted / :day AND submitted / :day + 6))
           ORDER BY submitted DESC LIMIT :limit""",
        {"first": first_day, "last": last_day, "day": DAY, "limit": limit},
    )
    return [Window(key, submitted, days) for key, submitted in rows]


def as_it_stood(db: Db, window: Window, days_seen: int, now: int) -> Case | None:
    """A paper after some whole days of counts, and its final count if it has one by `now`.

    Journal references and cross-lists have no dates and mostly come later, so they are left out.
    """
    moment = max(window.submitted, (window.first_day + days_seen) * DAY)
    row = db.execute(
        """SELECT title, abstract, authors, categories FROM papers JOIN versions ON paper = key
           WHERE key = ? AND (version = 1 OR dated <= ?) ORDER BY version DESC LIMIT 1""",
        (window.key, moment),
    ).fetchone()
    if row is None:  # removed while the job ran
        return None
    title, abstract, authors, categories = row
    references = column(
        db,
        """SELECT coalesce(cited, text) FROM refs LEFT JOIN papers ON key = cited
           WHERE citing = ? AND (cited IS NULL OR submitted <= ?)""",
        window.key,
        moment,
    )
    closed = window.first_day + window.days <= now // DAY
    return Case(
        id=str(window.key),
        title=title,
        abstract=abstract,
        authors=tuple(authors.splitlines()),
        categories=tuple(categories.split()[:1]),
        date=window.submitted,
        references=tuple(map(str, references)),
        cited_by=_cited_by(db, window.key, moment),
        seen=count(db, window, days_seen),
        days_seen=days_seen,
        days_left=window.days - days_seen,
        downloads=count(db, window, window.days) if closed else None,
    )


def with_hindsight(db: Db, case: Case, now: int) -> Case:
    """Add the citations and the journal that a paper has by now, as Brank and Leskovec had them."""
    journal_ref = scalar(db, "SELECT journal_ref FROM papers WHERE key = ?", int(case.id))
    return replace(case, journal_ref=journal_ref, cited_by=_cited_by(db, int(case.id), now))


def _cited_by(db: Db, key: int, moment: int) -> tuple[str, ...]:
    """Only the latest version's bibliography is kept, so a citation has that version's date."""
    query = """SELECT DISTINCT citing FROM refs JOIN papers ON key = citing
               JOIN versions ON paper = key AND version = latest WHERE cited = ? AND dated <= ?"""
    return tuple(map(str, column(db, query, key, moment)))
