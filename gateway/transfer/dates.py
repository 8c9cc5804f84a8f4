"""Dates as files of records spell them."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime
from email.utils import parsedate_tz

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_CLOCK = r"(?:[ T,]+(\d\d?):(\d\d)(?::(\d\d))?(?: ?([AP]M))?(?: ?(?:UTC|GMT|Z))?)?"
_YEAR_FIRST = re.compile(rf"(\d{{4}})(?:[-/.](\d\d?)(?:[-/.](\d\d?))?)?{_CLOCK}", re.I)
_YEAR_LAST = re.compile(rf"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{{4}}|\d\d){_CLOCK}", re.I)


def seconds(written: object, day_first: bool | None = None) -> int:
    """Seconds since the epoch; UTC where no zone is given. A ValueError says what to write."""
    text = " ".join(str(written).split()).removesuffix(".0")
    try:
        moment = _moment(text, day_first)
    except (ValueError, OverflowError, OSError):
        moment = None
    if moment is None or not 1600 <= moment.year < 2200:
        found = _YEAR_LAST.fullmatch(text)
        fault = "is not a date"
        if found and day_first is None and max(int(found[1]), int(found[3])) <= 12:
            fault = "could be day first or month first"
        raise ValueError(f"{text[:60]!r} {fault}; write it as YYYY-MM-DD")
    return int(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp())


def is_day_first(column: Iterable[str]) -> bool | None:
    """How a column writes its dates, if those with a day past the 12th agree."""
    found = [date for date in map(_YEAR_LAST.fullmatch, column) if date and len(date[4]) == 4]
    orders = {int(date[1]) > 12 for date in found if max(int(date[1]), int(date[3])) > 12}
    return orders.pop() if len(orders) == 1 else None


def written(moment: int) -> str:
    return f"{datetime.fromtimestamp(moment, UTC):%Y-%m-%dT%H:%M:%SZ}"


def _moment(text: str, day_first: bool | None) -> datetime | None:
    if found := _YEAR_FIRST.fullmatch(text):
        return _at(int(found[1]), int(found[2] or 1), int(found[3] or 1), found)
    if found := _YEAR_LAST.fullmatch(text):
        day, month, year = int(found[1]), int(found[3]), int(found[4])
        if day_first is not None:
            year += 0 if year > 99 else 2000 if year < 50 else 1900
            return _at(year, *((month, day) if day_first else (day, month)), found)
        if found[2] != "." and day != month and max(day, month) <= 12:  # dots are day first
            return None
        return _at(year, *((day, month) if month > 12 else (month, day)), found)
    if re.fullmatch(r"\d{9,10}|-?\d{12,13}", text):  # since the epoch; pandas writes milliseconds
        return datetime.fromtimestamp(int(text) / (1000 if len(text) > 10 else 1), UTC)
    if re.match(r"\d{4}-?\d\d-?\d\d", text):
        return datetime.fromisoformat(text)
    if not re.search(r"(?i)\b[ap]m\b", text) and (parts := parsedate_tz(text)):
        moment = datetime(*parts[:6], tzinfo=UTC)
        return datetime.fromtimestamp(moment.timestamp() - (parts[9] or 0), UTC)
    words = re.findall(r"[a-z]+|\d+", re.sub(r"\d+:\d+\S*|[+-]\d{4}$(?<=\s.{5})", "", text.lower()))
    months = [_MONTHS.index(word[:3]) + 1 for word in words if word[:3] in _MONTHS]
    years = [int(word) for word in words if word.isdigit() and len(word) == 4]
    days = [int(word) for word in words if word.isdigit() and len(word) != 4]
    if len(months) == len(years) == 1 and len(days) <= 1:
        return datetime(years[0], months[0], days[0] if days else 1)
    return None


def _at(year: int, month: int, day: int, found: re.Match[str]) -> datetime:
    *clock, half = found.groups()[-4:]
    hour, minute, second = (int(part or 0) for part in clock)
    if half:
        hour = hour % 12 + 12 * (half.upper() == "PM")
    return datetime(year, month, day, hour, minute, second)
