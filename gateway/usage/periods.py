"""Spans of whole days. They are days of UTC, as in the log."""

import re
from datetime import date, timedelta
from typing import NamedTuple, Self

from gateway.config import DAY

_EPOCH = date(1970, 1, 1)
_WRITTEN = re.compile(r"((?:19|2\d)\d\d)(?:-(\d\d?)(?:-(\d\d?))?)?", re.ASCII)


def day_of(at: int) -> date:
    return _EPOCH + timedelta(at // DAY)


class Period(NamedTuple):
    """From `since` to just before `until`."""

    since: int
    until: int

    @classmethod
    def between(cls, first: date, after: date) -> Self:
        return cls((first - _EPOCH).days * DAY, (after - _EPOCH).days * DAY)

    @classmethod
    def around(cls, day: date, unit: str) -> Self:
        """The "day", "week" (from Monday), "month" or "year" that holds a day."""
        if unit == "year":
            return cls.between(date(day.year, 1, 1), date(day.year + 1, 1, 1))
        if unit == "month":
            first = day.replace(day=1)
            return cls.between(first, (first + timedelta(31)).replace(day=1))
        if unit == "week":
            return cls.between(day := day - timedelta(day.weekday()), day + timedelta(7))
        return cls.between(day, day + timedelta(1))

    def previous(self, unit: str) -> Self:
        """The day, week, month or year that holds the day before this period."""
        return self.around(self.first - timedelta(1), unit)

    def ending(self, count: int, unit: str) -> list[Self]:
        """So many days, weeks, months or years up to this period's last day, oldest first."""
        spans = [self.around(self.last, unit)]
        while len(spans) < count:
            spans.insert(0, spans[0].previous(unit))
        return spans

    @property
    def first(self) -> date:
        return day_of(self.since)

    @property
    def last(self) -> date:
        return day_of(self.until - 1)

    @property
    def days(self) -> tuple[int, int]:
        """The numbers of the first and the last day."""
        return self.since // DAY, (self.until - 1) // DAY

    @property
    def length(self) -> int:
        """In days."""
        return (self.until - self.since) // DAY

    @property
    def months(self) -> tuple[str, str] | None:
        """The first and the last month, if it is made of whole months."""
        whole = self.first.day == 1 == day_of(self.until).day
        return (self.first.isoformat()[:7], self.last.isoformat()[:7]) if whole else None


ALWAYS = Period.between(date(1, 1, 1), date(9999, 1, 1))


def period(text: str) -> Period | None:
    """The year, month or day written as 2026, 2026-03 or 2026-03-14."""
    found = _WRITTEN.fullmatch(text.strip())
    if found is None:
        return None
    try:
        day = date(*(int(part or 1) for part in found.groups()))
    except ValueError:
        return None
    return Period.around(day, "day" if found[3] else "month" if found[2] else "year")
