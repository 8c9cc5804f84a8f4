"""A catalogue in CSV or in a workbook: a row of headings, then a row for each paper."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import islice
from typing import Any

from gateway.transfer import catalogues, dates, headings, tables
from gateway.transfer.options import ImportOptions, heading_key
from gateway.transfer.record import NO_REASON, Fault, Record, parsed
from gateway.transfer.tables import Row

HEADING_ROWS = 30  # that may come before the headings

_NOT_WITHDRAWN = re.compile(r"(?i)no?|false|f|0|nein|non")
_WITHDRAWN = re.compile(r"(?i)^(?:y(?:es)?|true|t|x|1|ja|oui|withdrawn|retracted)$")
_UNPUBLISHED = re.compile(
    r"(?i)rejected|declined|draft|private|deleted|removed|hidden|pending|spam|embargoed"
)


def read_csv(text: str, name: str, options: ImportOptions) -> Iterator[Record | Fault]:
    """The delimiter is the one that gives the best headings."""
    tops = {d: [*islice(tables.csv_rows(text, d), HEADING_ROWS)] for d in tables.DELIMITERS}
    delimiter = max(tops, key=lambda d: _heading_row(tops[d], options)[0])
    return _read([*tables.csv_rows(text, delimiter)], name, "line", options)


def read_workbook(data: bytes, name: str, options: ImportOptions) -> Iterator[Record | Fault]:
    """Every sheet that has headings for ids and titles."""
    try:
        sheets = tables.sheets(data)
    except ValueError as error:
        yield Fault(name, str(error))
        return
    ranks = {sheet: _heading_row(rows, options)[0] for sheet, rows in sheets.items()}
    for sheet, rows in sheets.items():
        if ranks[sheet][0] or sheet == max(ranks, key=ranks.__getitem__):
            place = f"{name}, sheet {sheet}" if len(sheets) > 1 else name
            yield from _read(rows, place, "row", options)
        elif rows:
            options.tell(f"{name}: the sheet {sheet} has no ids and titles, and is not read")


def _heading_row(rows: list[Row], options: ImportOptions) -> tuple[tuple[bool, int, int], int]:
    """How well the likeliest row serves as the headings, and its position."""
    best = (False, 0, 0), 0
    for at, (_, cells) in enumerate(rows[:HEADING_ROWS]):
        if isinstance(cells, list):
            keys = headings.columns(cells, options).keys()
            rank = (keys >= {"id", "title"}, len(keys), 0 if keys else sum(map(bool, cells)))
            best = max(best, (rank, at), key=lambda one: one[0])
    return best


def _read(
    rows: list[Row], name: str, unit: str, options: ImportOptions
) -> Iterator[Record | Fault]:
    (usable, *_), at = _heading_row(rows, options)
    top = rows[at][1] if rows and isinstance(rows[at][1], list) else []
    table = _Table.of(list(top), rows[at + 1 :], options)
    if fault := table.fault(usable):
        yield Fault(name, fault)
        return
    options.tell(f"{name}: {table.summary()}")
    found: list[tuple[str, dict[str, Any]]] = []
    for number, cells in rows[at + 1 :]:
        place = f"{name}, {unit} {number}"
        filled = [cell for cell in cells if cell]
        if isinstance(cells, str):
            yield Fault(place, cells)
        elif any(cells[len(top) :]):
            yield Fault(place, "it has more cells than there are headings; are quotes missing?")
        elif table.is_remark(cells):
            options.tell(f"{place} is no paper, and is not read: {' '.join(filled)[:60]}")
        elif filled and filled != [cell for cell in top if cell]:
            try:
                found.append((place, table.record(cells)))
            except ValueError as error:
                yield Fault(place, str(error))
    yield from (parsed(record, place, dated=True) for place, record in _with_versions(found))


@dataclass(frozen=True)
class _Table:
    top: list[str]
    columns: dict[str, list[int]]
    options: ImportOptions
    day_first: bool | None
    semicolons: set[str]  # the keys in whose columns commas do not part the items

    @classmethod
    def of(cls, top: list[str], rows: list[Row], options: ImportOptions) -> "_Table":
        """One cell may be ambiguous where its whole column is not."""
        columns = headings.columns(top, options)

        def cells(key: str) -> list[str]:
            lists = (row for _, row in rows if isinstance(row, list))
            return [cell for row in lists for cell in _cells(row, columns.get(key, ()))]

        day_first = options.day_first
        if day_first is None:
            day_first = dates.is_day_first(cells("date"))
        semicolons = {
            key
            for key in ("authors", "categories")
            if len(columns.get(key, ())) > 1 or any(re.search("[;|]", c) for c in cells(key))
        }
        return cls(top, columns, options, day_first, semicolons)

    def fault(self, usable: bool) -> str:
        named = ", ".join(f'"{heading[:40]}"' for heading in self.top[:40] if heading)
        present = set(map(heading_key, self.top))
        if not named:
            return "it is empty"
        if not usable:
            missing = "title" if "title" not in self.columns else "id"
            return (
                f"it is not JSON, BibTeX or .abs, nor a table with a column for the {missing}."
                f' Name one with --column "HEADING={missing}". The headings seem to be {named}'
            )
        for theirs in self.options.columns:
            if heading_key(theirs) not in present:
                return f'it has no column "{theirs}". Its headings are {named}'
        return ""

    def summary(self) -> str:
        keys = {at: key for key, some in self.columns.items() for at in some}
        either = "doi (the journal's), or preprint_doi if it is plainly a preprint's"
        lines = [
            f'  "{self.top[at]}" is {either if keys[at] == "any_doi" else keys[at]}'
            for at in sorted(keys)
        ]
        if unused := [f'"{name}"' for at, name in enumerate(self.top) if name and at not in keys]:
            lines.append(f'  Not used: {", ".join(unused)}. To use one: --column "HEADING=key"')
        return "\n".join(["its columns are read as follows.", *lines])

    def is_remark(self, cells: list[str]) -> bool:
        """Such as a total, or a year that heads the papers below it."""
        filled = [cell for cell in cells if cell]
        if not filled or len(filled) > 2:
            return False
        if re.match(r"(?i)(total|sum|count)\b", filled[0]):
            return not _cells(cells, self.columns["title"]) or filled[-1].isdigit()
        return len(filled) == 1 and not _cells(cells, self.columns["title"])

    def record(self, row: list[str]) -> dict[str, Any]:
        record: dict[str, Any] = {}
        for key, positions in self.columns.items():
            if cells := _cells(row, positions):
                several = key in headings.LISTS or key in map(self.options.ours, self.top)
                record[key] = "; ".join(cells) if several else cells[0]
        for key in record.keys() & headings.LISTS:
            record[key] = re.sub(r"\s*\|+\s*", "; ", record[key])
        if "id" in record:
            record["id"] = _id(record["id"])
        if "authors" in record:
            lines = record["authors"].splitlines()
            apart = not any(line.rstrip().endswith((",", " and", "&")) for line in lines)
            ending = ";" * ("authors" in self.semicolons and ";" not in record["authors"])
            record["authors"] = ("; " if apart else " ").join(lines) + ending
        if "categories" in record and not record["categories"].startswith("["):
            commas = "categories" not in self.semicolons
            taxonomy = self.options.taxonomy
            record["categories"] = catalogues.subjects(
                record["categories"], taxonomy, commas=commas
            )
        if re.match(r"(?i)https?://", record.get("files", "")):
            link = record.pop("files")
            self.options.tell(f"{record.get('id')}: {link[:200]} is a link, and is not fetched")
        if "date" in record:
            record["date"] = self._date(record["date"])
        if "withdrawal" in record:
            heading = self.top[self.columns["withdrawal"][0]]
            record["withdrawal"] = _withdrawal(record["withdrawal"], heading)
        return catalogues.finished(record)

    def _date(self, cell: str) -> str:
        if re.fullmatch(r"[2-6]\d{4}(\.\d+(E\+04)?)?|[2-6]\.\d+E\+04", cell):  # Excel's day number
            cell = f"{datetime(1899, 12, 30) + timedelta(days=float(cell)):%Y-%m-%d}"
        try:
            return dates.written(dates.seconds(cell, self.day_first))
        except ValueError as error:
            advice = ", or give --dates" if re.match(r"\d\d?[-/.]\d\d?[-/.]\d", cell) else ""
            raise ValueError(f"{error}{advice * (self.day_first is None)}") from None


def _cells(row: list[str], positions: Iterable[int]) -> list[str]:
    return [row[at] for at in positions if at < len(row) and row[at]]


def _id(cell: str) -> str:
    if re.fullmatch(r"\d[.,]\d+E[+-]\d+|\d{4}-\d\d-\d\dT.*|\d+(,\d+)+", cell):
        raise ValueError(
            f"the spreadsheet has made a number or a date of the id ({cell});"
            " format the column as text, and enter the ids again"
        )
    return re.sub(r"^(\d+)\.00?$", r"\1", "-".join(cell.split()))


def _withdrawal(cell: str, heading: str) -> str:
    """The reason, from a column of reasons, of yes and no, or of statuses."""
    if heading_key(heading) != "status":
        return "" if _NOT_WITHDRAWN.fullmatch(cell) else _WITHDRAWN.sub(NO_REASON, cell)
    if _UNPUBLISHED.fullmatch(cell):
        raise ValueError(f'its status is "{cell}". To publish it too, give --column "{heading}="')
    return NO_REASON if re.match(r"(?i)withdrawn|retracted", cell) else ""


def _with_versions(rows: list[tuple[str, dict[str, Any]]]) -> Iterator[tuple[str, dict[str, Any]]]:
    """Rows with one id and the versions 1, 2, 3... are one record."""
    by_id: dict[object, list[tuple[str, dict[str, Any]]]] = {}
    for at, row in enumerate(rows):
        by_id.setdefault(row[1].get("id", at), []).append(row)
    for some in by_id.values():
        numbered = {str(row[1].get("version")).lower().removeprefix("v"): row for row in some}
        ordered = [numbered[str(n)] for n in range(1, len(some) + 1) if str(n) in numbered]
        if len(ordered) == len(some) > 1:
            place, last = ordered[-1]
            yield place, last | {"versions": [record for _, record in ordered]}
        else:
            yield from some
