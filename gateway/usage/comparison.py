"""Compares a period's use with an earlier one's, like with like."""

from collections.abc import Sequence
from dataclasses import dataclass

from gateway.config import DAY
from gateway.store.database import Db, scalar
from gateway.usage import tables
from gateway.usage.counting import Counts, summed
from gateway.usage.coverage import Coverage
from gateway.usage.periods import Period, day_of


@dataclass(frozen=True)
class Comparison:
    period: Period
    earlier: Period
    this: Counts  # on the days that are compared, as is `before`
    before: Counts
    weeks: int  # between the days that are paired
    days: int  # compared; 0 if too few can be
    earlier_days: int  # the same, unless two whole periods differ in length
    whole: bool  # no day of either is left out
    running: bool  # the period is not over
    gaps: bool  # days other than today are left out
    first_paper: int | None  # its time, if it came too late for new papers to be compared


def compare(db: Db, coverage: Coverage, period: Period, earlier: Period) -> Comparison:
    """Unless both are wholly logged, a day is paired with the earlier period's same weekday.

    A pair counts if both days are over and were logged in the same way. If fewer than half of the
    pairs count, use is not compared.
    """
    ours: Sequence[int] = coverage.days(period)
    theirs: Sequence[int] = coverage.days(earlier)
    weeks = round(earlier.length / 7)
    over = [(day, day - 7 * weeks) for day in ours[: 7 * weeks] if day < coverage.today]
    pairs = [(a, b) for a, b in over if coverage.channels(a) == coverage.channels(b) != ""]
    if not (whole := coverage.alike(period, earlier)):
        enough = pairs if 2 * len(pairs) >= len(over) else []
        ours, theirs = [day for day, _ in enough], [day for _, day in enough]
    lines = tables.by_time(db, "day", Period(earlier.since, period.until))
    counts = {line.label: line.counts for line in lines}

    def total(days: Sequence[int]) -> Counts:
        return summed(counts[label] for day in days if (label := str(day_of(day * DAY))) in counts)

    first = scalar(db, "SELECT min(submitted) FROM shelves WHERE shelf = ''")
    return Comparison(
        period,
        earlier,
        total(ours),
        total(theirs),
        weeks,
        len(ours),
        len(theirs),
        whole,
        running=period.days[1] >= coverage.today,
        gaps=len(pairs) < len(over),
        first_paper=first if first is not None and first >= earlier.since + DAY else None,
    )
