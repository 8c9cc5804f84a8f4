"""The lines of text in a PDF, with their places and type sizes."""

import ctypes
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise, takewhile
from statistics import median
from typing import Any

from gateway.errors import Problem

SIGNATURE_BYTES = 1024
MOST_PAGES = 120  # of a longer PDF, the first and the last half of this many are read
MOST_LETTERS = 30_000  # of one page
GAP = "\t"  # stands in a line's text for a wide space, such as that between two authors
RAISED = "\v"  # opens and closes a superscript

# TeX's older fonts print an accent as a character of its own.
_ACCENTS = dict(zip("`´ˆ˜¯˘˙¨˚˝ˇ¸˛", "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308"
                    "\u030a\u030b\u030c\u0327\u0328", strict=True))  # fmt: skip
# Ligatures; PDFium's marks for a line-end hyphen; and the codes in TeX's bitmap fonts, which come
# with no table for Unicode.
_SPELLED = {code: unicodedata.normalize("NFKC", chr(code)) for code in range(0xFB00, 0xFB07)}
_SPELLED |= dict.fromkeys((2, 0xAD, 0xFFFE), "-")
_SPELLED |= {11: "ff", 12: "fi", 14: "ffi", 21: "–", 22: "—"}
_SPELLED |= dict(enumerate(("ff", "fi", "fl", "ffi", "ffl"), 27))


@dataclass(frozen=True)
class Line:
    """Lengths are in points; `y` is the baseline's distance from the top of the page."""

    marked: str  # with GAP and RAISED
    page: int
    left: float
    right: float
    y: float
    size: float
    font: str

    @cached_property
    def text(self) -> str:
        return " ".join(self.marked.replace(RAISED, "").split())


@dataclass(slots=True)
class _Letter:
    text: str
    left: float
    right: float
    y: float
    size: float
    index: int = 0


def has_signature(start: bytes) -> bool:
    """Whether a file begins as a PDF does. Some lines may come first, but not PostScript's."""
    return bool(re.match(rb"(?!%!)(?:[^\n]*\n)*?[^!-~]{0,4}%PDF-\d", start[:SIGNATURE_BYTES]))


def is_pdf(name: str, data: bytes) -> bool:
    """By content. A file named .pdf of no other known kind counts too, to be refused as broken."""
    if has_signature(data):
        return True
    other = re.search(rb"\\(?:document|begin|input)|^(?:%!|\x89PNG|\xff\xd8)", data[:20_000])
    return name.lower().endswith(".pdf") and not other


def read(name: str, data: bytes, first_pages: int | None = None) -> tuple[list[Line], int]:
    """The upright lines in the order they were set, and the number of pages in the file."""
    import pypdfium2 as pdfium

    found: list[Line] = []
    try:
        with closing(pdfium.PdfDocument(data)) as document:
            pages = list(range(len(document)))
            del pages[MOST_PAGES // 2 : -MOST_PAGES // 2]
            for number in pages[:first_pages]:
                with closing(document[number]) as page:
                    text = page.get_textpage()
                    letters = _accented(list(_letters(text, page.get_height())))
                    rows = _rows(_without_line_numbers(list(_rows(letters))))
                    found += (_line(row, number, text) for row in rows)
            return [line for line in found if line.text], len(document)
    except pdfium.PdfiumError as error:
        if error.err_code in (pdfium.raw.FPDF_ERR_PASSWORD, pdfium.raw.FPDF_ERR_SECURITY):
            raise Problem("documents.encrypted_pdf", name=name) from None
        raise Problem("documents.broken_pdf", name=name) from None


def _letters(text: Any, height: float) -> Iterator[_Letter]:
    from pypdfium2 import raw

    handle, matrix, box = text.raw, raw.FS_MATRIX(), raw.FS_RECTF()
    for index in range(min(text.count_chars(), MOST_LETTERS)):
        code = raw.FPDFText_GetUnicode(handle, index)
        if code in (10, 13):
            continue
        if code in (9, 32, 160):
            if not _is_stroke(handle, index):
                yield _Letter(" ", 0, 0, 0, 0)
            continue
        raw.FPDFText_GetMatrix(handle, index, matrix)
        if abs(matrix.b) < abs(matrix.a) / 10 and code <= 0x10FFFF:  # not a stamp or watermark
            raw.FPDFText_GetLooseCharBox(handle, index, box)
            size = abs(raw.FPDFText_GetFontSize(handle, index) * matrix.d)
            letter = _SPELLED.get(code, chr(code))
            if letter in "lL" and _is_stroke(handle, index - 1):
                letter = "ł" if letter == "l" else "Ł"
            if math.isfinite(size + matrix.f + box.left + box.right):
                yield _Letter(letter, box.left, box.right, height - matrix.f, round(size, 1), index)


def _is_stroke(handle: Any, index: int) -> bool:
    """TeX's older fonts keep the stroke of a Polish ł where others keep the space."""
    from pypdfium2 import raw

    if [raw.FPDFText_GetUnicode(handle, index + n) | 32 for n in (0, 1)] != [32, ord("l")]:
        return False
    stroke, letter = raw.FS_RECTF(), raw.FS_RECTF()
    raw.FPDFText_GetLooseCharBox(handle, index, stroke)
    raw.FPDFText_GetLooseCharBox(handle, index + 1, letter)
    return bool(letter.left + 0.5 < (stroke.left + stroke.right) / 2 < letter.right - 0.5)


def _without_line_numbers(rows: list[list[_Letter]]) -> Iterator[_Letter]:
    """Leave out a manuscript's line numbers, on either side of the text."""
    usual = median([letter.size for row in rows for letter in row[::8] if letter.size] or [0])
    columns: list[list[list[_Letter]]] = []  # numbers that stand under each other
    for number in sorted(_end_numbers(rows), key=lambda number: number[-1].right):
        if not columns or number[0].left > columns[-1][0][-1].right:
            columns.append([])
        columns[-1].append(number)
    dropped = {
        id(digit)
        for column in columns
        if _counts_lines(column, rows, usual)
        for number in column
        for digit in number
    }
    return (c for row in rows for c in row if c.text != GAP and id(c) not in dropped)


def _end_numbers(rows: list[list[_Letter]]) -> Iterator[list[_Letter]]:
    """The numbers that open or close a row, and are set apart from its text."""
    for row in rows:
        seen = [letter for letter in row if letter.size]
        text = "".join(letter.text[0] for letter in seen)
        apart = [
            at
            for at, (one, other) in enumerate(pairwise(seen), 1)
            if not -one.size < other.left - one.right < 0.45 * min(one.size, other.size)
        ]
        cuts = [0, *apart, len(seen)]
        for start, end in {(cuts[0], cuts[1]), (cuts[-2], cuts[-1])}:
            if re.fullmatch("[0-9]{1,4}", text[start:end]):
                yield seen[start:end]


def _counts_lines(column: list[list[_Letter]], rows: list[list[_Letter]], usual: float) -> bool:
    """Whether numbers count up evenly, and are small, or skip, or are on most lines."""
    column = sorted(column, key=lambda number: number[0].y)
    values = [int("".join(digit.text for digit in number)) for number in column]
    if len(values) < 3:
        return False
    step, count = Counter(b - a for a, b in pairwise(values)).most_common(1)[0]
    if step not in (1, 2, 5, 10) or count < max(0.6 * (len(values) - 1), 2):
        return False
    top, bottom = column[0][0].y, column[-1][0].y
    heights = {round(y / 4) for row in rows if top <= (y := max(c.y for c in row)) <= bottom}
    is_small = median(number[0].size for number in column) < 0.8 * usual
    return is_small or step > 1 or len(values) > max(0.6 * len(heights), 5)


def _accented(letters: list[_Letter]) -> list[_Letter]:
    """Put each accent on the letter that it is printed over."""
    for at, accent in enumerate(letters):
        if accent.text in _ACCENTS:
            middle = (accent.left + accent.right) / 2
            for base in letters[max(at - 200, 0) : at + 200]:
                over = base.left < middle < base.right and abs(base.y - accent.y) < base.size / 2
                if over and base.text[:1].isalpha() and base.text not in _ACCENTS:
                    base.text = base.text.replace("ı", "i") + _ACCENTS[accent.text]
                    # The spaces beside it are PDFium's guesses; true ones show as gaps.
                    for spent in letters[max(at - 1, 0) : at + 2]:
                        spent.text = "" if spent is accent or spent.text == " " else spent.text
                    break
    return [letter for letter in letters if letter.text]


def _rows(letters: Iterable[_Letter]) -> Iterator[list[_Letter]]:
    row: list[_Letter] = []
    main = last = None
    for letter in letters:
        if letter.text != " ":
            if main and last:
                size = max(main.size, letter.size)
                if abs(letter.y - main.y) > 0.7 * size or letter.left < last.left - 3 * size:
                    yield row
                    row, main = [], None
                elif letter.left - last.right > 0.8 * size:
                    row.append(_Letter(GAP, 0, 0, 0, 0))
                elif letter.left - last.right > 0.2 * size and row[-1] is last:
                    row.append(_Letter(" ", 0, 0, 0, 0))
            main, last = main if main and main.size >= letter.size else letter, letter
        row.append(letter)
    if main:
        yield row


def _line(row: list[_Letter], page: int, source: Any) -> Line:
    seen = [letter for letter in row if letter.text not in (" ", GAP)] or row
    # The type is that of the first cell: an author's name, say, and not the address beside it.
    cell = [c for c in takewhile(lambda c: c.text != GAP, row) if c.text.isalpha()]
    cell = cell if len(cell) > 3 else [c for c in seen if c.text.isalpha()] or seen
    sizes = Counter(letter.size for letter in cell)
    size = max(sizes, key=lambda s: (sizes[s], s))
    if not any(letter.text.islower() for letter in cell):  # small capitals go by their initials
        size = max((s for s in sizes if s < size * 1.5), default=size)
    sample = [letter for letter in cell if letter.size == size]
    fonts = Counter(_font(source, letter.index) for letter in sample[:: len(sample) // 5 + 1])
    y = sample[len(sample) // 2].y
    text = "".join(
        RAISED + c.text + RAISED if 0 < c.size < size * 0.9 and c.y < y - size * 0.15 else c.text
        for c in row
    ).replace(RAISED * 2, "")
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "ignore")
    text = unicodedata.normalize("NFC", re.sub(r"[\0-\x08\x0c-\x1f\x7f-\x9f]", "", text)).strip(" ")
    right = max(letter.right for letter in seen)
    return Line(text, page, seen[0].left, right, y, size, fonts.most_common(1)[0][0])


def _font(source: Any, index: int) -> str:
    from pypdfium2 import raw

    name = ctypes.create_string_buffer(128)
    raw.FPDFText_GetFontInfo(source.raw, index, name, len(name), None)
    return name.value.decode("latin-1").rpartition("+")[2]


def joined(texts: Iterable[str]) -> str:
    """Lines as one paragraph, with the words that were broken between them made whole."""
    text = "\n".join(texts)
    compounds = set(re.findall(r"(?<!\w)\w++-\w++", text.lower()))

    def mend(found: re.Match[str]) -> str:
        start, end = found.groups()
        kept = f"{start}-{end}"
        is_id = found.string.startswith("/", found.end())
        broken = start.isalpha() and start[-1].islower() and end[0].islower() and not is_id
        return start + end if broken and kept.lower() not in compounds else kept

    text = re.sub(r"(?<!\w)(\w++)-\n(\w++)", mend, text)
    # An address or a range of pages may be broken after any of its punctuation.
    text = re.sub(
        r"(?<=[/–])\n(?=[\da-z])|(?<=\d{4}\.)\n(?=\d{4,5}\b(?!\.))|(?<=\b10\.)\n", "", text
    )
    return text.replace("\n", " ")
