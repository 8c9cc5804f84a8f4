"""Which days the log covers. A day that it lacks is unknown, not a day without readers."""

from collections.abc import Iterable

from gateway.config import DAY
from gateway.store.database import Db, scalar
from gateway.usage.periods import Period


def logged_spans(db: Db, now: int, web_only: bool = False) -> list[tuple[int, int]]:
    """The first and last day of each unbroken stretch of the log, oldest first.

    The gateway's own log counts as unbroken up to today, even on days without a reader.
    """
    rows = db.execute(
        """SELECT first / :day, iif(source = 'log', min(last, :now), :now) / :day FROM usage_spans
           WHERE first / :day <= :now / :day AND NOT (:web_only AND source = 'mail') ORDER BY 1""",
        {"day": DAY, "now": now, "web_only": web_only},
    )
    return merged(rows)


def merged(ranges: Iterable[tuple[int, int]], gap: int = 0) -> list[tuple[int, int]]:
    """Join sorted ranges of days that have no more than `gap` days between them."""
    spans: list[tuple[int, int]] = []
    for first, last in ranges:
        if spans and first <= spans[-1][1] + 1 + gap:
            spans[-1] = (spans[-1][0], max(last, spans[-1][1]))
        else:
            spans.append((first, last))
    return spans


class Coverage:
    """Use by mail is logged whenever there is any. Use on the web may have gone unlogged."""

    def __init__(self, db: Db, now: int) -> None:
        self.today = now // DAY
        self._any, self._web = logged_spans(db, now), logged_spans(db, now, web_only=True)

        def hits(day: int) -> int:
            query = "SELECT investigations + robots FROM usage_archive WHERE day = ?"
            return scalar(db, query, day) or 0

        # A log's first or last day counts as incomplete if it has less use than the day beside it.
        self._cut_short = {
            day
            for first, last in self._any + self._web
            for day, beside in ((first, first + 1), (last, last - 1))
            if hits(day) < hits(beside)
        } | {self.today}

    def days(self, period: Period) -> range:
        """Those of a period that have begun."""
        return range(period.days[0], min(period.days[1], self.today) + 1)

    def logged(self, period: Period, web_only: bool = False) -> int:
        """For how many of its days there is a log."""
        days = self.days(period)
        spans = self._web if web_only else self._any
        return sum(
            max(0, min(last + 1, days.stop) - max(first, days.start)) for first, last in spans
        )

    def is_partial(self, period: Period) -> bool:
        """Some of its days have a log, of all use or of that on the web, and some have none."""
        return any(0 < self.logged(period, web) < len(self.days(period)) for web in (False, True))

    def channels(self, day: int) -> str:
        """What is logged of the whole of a day: "all", "mail", or nothing."""
        if day in self._cut_short or not any(first <= day <= last for first, last in self._any):
            return ""
        return "all" if any(first <= day <= last for first, last in self._web) else "mail"

    def alike(self, *periods: Period) -> bool:
        """All their days are over, and logged in the same way."""
        found = {self.channels(day) for p in periods for day in range(p.days[0], p.days[1] + 1)}
        return found in ({"all"}, {"mail"})
