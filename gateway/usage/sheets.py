"""Counts as CSV, in which text stays text when a spreadsheet opens it."""

import csv
import io
import re
from collections.abc import Iterable

from gateway.usage.counting import Counts
from gateway.usage.tables import UsageRow

TYPE = "text/csv"
# A formula, or an id such as 2701.00010 that would become a number and lose its last digit.
_MISREAD = re.compile(r"\s*[-=+@＝＋－＠]|\d*\.\d+$|0\d+$")


def sheet(by: str, lines: Iterable[UsageRow]) -> str:
    header, rows = table(by, lines)
    text = io.StringIO()
    csv.writer(text).writerow(header)
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows(
        [f"'{cell}" if isinstance(cell, str) and _MISREAD.match(cell) else cell for cell in row]
        for row in rows
    )
    return text.getvalue()


def table(by: str, lines: Iterable[UsageRow]) -> tuple[list[str], list[list[object]]]:
    """The header and the rows of counts by day, month, year, paper or category."""
    titled = by == "paper"
    return [by, "title" if titled else "submitted", *Counts._fields], [
        [line.label, line.title if titled else line.submitted, *line.counts] for line in lines
    ]


def file(by: str, lines: Iterable[UsageRow]) -> bytes:
    """With a byte order mark, which Excel needs to read UTF-8."""
    return sheet(by, lines).encode("utf-8-sig")
