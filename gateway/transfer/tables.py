"""The cells of a CSV file or a workbook, as text."""

import csv
import io
import re
from collections.abc import Iterator
from datetime import date

from python_calamine import CalamineError, CalamineWorkbook

DELIMITERS = ",;\t|"
WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # how xlsx and ods begin, and xls

#: A row's number in its file, and its cells or why it has none.
Row = tuple[int, list[str] | str]

_EMPTY = re.compile(r"NA|N/A|n/a|#N/A|NULL|null|NaN|nan|NaT|None|\\N|[-–—]+")
_GUARDED = re.compile(r"""="(.*)"|'([-=+@].*|[\d./-]+)""")  # to keep Excel from computing


def csv_rows(text: str, delimiter: str) -> Iterator[Row]:
    csv.field_size_limit(max(len(text), csv.field_size_limit()))
    stream = io.StringIO(text, newline="")
    reader = csv.reader(stream, delimiter=delimiter, skipinitialspace=True, strict=True)
    while True:
        line = reader.line_num + 1
        try:
            yield line, [_text(cell) for cell in next(reader)]
        except StopIteration:
            return
        except csv.Error:
            lines = f", or in lines up to {reader.line_num}" if reader.line_num > line else ""
            yield line, f"a quotation mark is not closed or not doubled here{lines}"


def sheets(data: bytes) -> dict[str, list[Row]]:
    """Each visible sheet of a workbook by its name, or a ValueError."""
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        names = [s.name for s in book.sheets_metadata if str(s.visible).endswith(".Visible")]
        found = {
            n: book.get_sheet_by_name(n, load_merged_cells=False).to_python(skip_empty_area=False)
            for n in names
        }
    except CalamineError as error:
        raise ValueError(f"it is no workbook that can be read ({error})") from None
    return {
        name: [(number, [_text(cell) for cell in row]) for number, row in enumerate(rows, 1)]
        for name, rows in found.items()
    }


def _text(cell: object) -> str:
    if isinstance(cell, date):
        return cell.isoformat() + ("" if "T" in cell.isoformat() else "T00:00")
    if isinstance(cell, float):
        # A number such as 704.001 may have been typed as 0704.0010.
        return str(int(cell)) if cell.is_integer() else f"{cell:E}"
    text = str(cell).replace("_x000D_", "").strip().strip("\ufeff\u200b")
    if guarded := _GUARDED.fullmatch(text):
        text = guarded[1] or guarded[2] or ""
    return "" if _EMPTY.fullmatch(text) else text
