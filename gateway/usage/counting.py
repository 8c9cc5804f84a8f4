"""The counting rules, which follow COUNTER Release 5.1, section 7. No SQL."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from operator import itemgetter, sub
from typing import NamedTuple, TypeVar

from gateway.config import DAY

HOUR = 3600
DOUBLE_CLICK = 30

K = TypeVar("K")
#: One paper's event as stored: reader, at, request, link, source, left_out, times.
Row = tuple[int, int, int, str, str, str, int]


class Counts(NamedTuple):
    investigations: int = 0  # any use of a paper
    requests: int = 0  # of its full text: downloads
    unique_investigations: int = 0  # once for each paper, reader and clock hour
    unique_requests: int = 0
    by_mail: int = 0  # the requests that did not come by the web
    robots: int = 0  # this and the next two are left out of all the above
    double_clicks: int = 0
    redelivered: int = 0


NOTHING = Counts()
_ANY, _FULL, _UNIQUE_ANY, _UNIQUE_FULL, _MAIL, _ROBOTS, _DOUBLE, _REDELIVERED = range(8)


def tally(rows: Iterable[Row]) -> dict[int, list[int]]:
    """The counts of one paper's events, by day. The order of the events makes no difference."""
    days: dict[int, list[int]] = defaultdict(lambda: list(NOTHING))
    next_click: dict[tuple[int, int, str], int] = {}
    investigated, requested = set(), set()
    for reader, at, request, link, source, left_out, times in sorted(
        rows, key=itemgetter(1, 4), reverse=True
    ):
        counts = days[at // DAY]
        if left_out:
            counts[_ROBOTS if left_out == "robot" else _REDELIVERED] += times
            continue
        following = next_click.get(click := (reader, request, link))
        next_click[click] = at
        if following is not None and following - at <= DOUBLE_CLICK:
            counts[_DOUBLE] += times
            continue
        counts[_DOUBLE] += times - 1
        counts[_ANY] += 1
        session = (reader, at // HOUR)
        counts[_UNIQUE_ANY] += session not in investigated
        investigated.add(session)
        if request:
            counts[_FULL] += 1
            counts[_MAIL] += source == "mail"
            counts[_UNIQUE_FULL] += session not in requested
            requested.add(session)
    return days


def with_plain_links(rows: Iterable[Row], versions: Sequence[tuple[int, int]]) -> list[Row]:
    """Make /pdf/IDv2 in an access log the same link as /pdf/ID, while version 2 was the latest.

    `versions` has each version's number and date. Links are stored as they were written, since
    that is how an event is known when its log is imported again.
    """
    plain: list[Row] = []
    for reader, at, request, link, source, left_out, times in rows:
        if source == "log" and "v" in link:
            latest = max((number for number, dated in versions if dated <= at), default=1)
            link = re.sub(rf"(?<![A-Za-z0-9])v{latest}(?![A-Za-z0-9])", "", link).strip("/")
        plain.append((reader, at, request, link, source, left_out, times))
    return plain


def reach(first: int, last: int) -> tuple[int, int]:
    """The times of the events that decide what new events from `first` to `last` add.

    A new event can turn one of the hour before into a double click, and with that change
    whether its reader is counted in that hour.
    """
    return (first - DOUBLE_CLICK) // HOUR * HOUR, (last // HOUR + 1) * HOUR + DOUBLE_CLICK


def changes(
    old: Mapping[K, Sequence[int]], new: Mapping[K, Sequence[int]]
) -> dict[K, Sequence[int]]:
    """What must be added to the old counts to give the new."""
    found = {key: counts for key, counts in new.items() if key not in old}
    for key, counts in old.items():
        if any(change := list(map(sub, new.get(key, NOTHING), counts))):
            found[key] = change
    return found


def summed(many: Iterable[Sequence[int]]) -> Counts:
    return Counts(*map(sum, zip(*many, strict=True)))
