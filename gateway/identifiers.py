"""How the archive writes a paper's number, and how people do."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import lru_cache
from urllib.parse import unquote

#: An id in running text, without version or suffix: 2701.00001, 0704.0003 or hep-th/9901001.
ID_PATTERN = r"(?:\d{2}(?:0[1-9]|1[0-2])\.\d{4,5}|[a-zA-Z][a-zA-Z-]+(?:\.[a-zA-Z]{2})?/\d{7})"

#: archive.numbering, where it is not set.
MONTHLY = "{yy}{month}.{number:05}"

_NUMBER = re.compile(r"\{number(?::0([1-9]))?\}")
_DATES = {"{year}": ("%Y", r"[12]\d{3}"), "{yy}": ("%y", r"\d\d"), "{month}": ("%m", r"[01]\d")}
_SIGN = r"[-/._]"
_MENTION = re.compile(
    r"(?<![\w.-])(?:(?P<label>[a-z][\w.-]{0,40}+): ?)?(?P<id>[a-z0-9]++(?:[-/._][a-z0-9]++)*+)"
)
# A word and a number, or a year and a number. Two other numbers are a range of pages.
_LIKE_A_SERIES = re.compile(
    r"[a-z][a-z/._-]{0,30}\d[\w/.-]{1,20}|(?:19|20)\d\d[-/._]?\d[\d/.-]{0,9}|\d{1,5}/\d{1,5}"
)
_URL = re.compile(r"(?:https?://)?([^/\s]+)/(?:\S*?/)??(abs|pdf|src|e-print)/([^?#]+)\S*", re.I)
_PARTS = re.compile(r"(?P<id>.*?\d)(?:v(?P<version>\d{1,4}))?(?:\.(?P<form>abs|bib|pdf))?", re.I)
_ARXIV_PREFIX = re.compile(r"arxiv:|(?:doi:|https?://doi\.org/)?10\.48550/arxiv\.", re.I)
_OLD_SUBJECT_CLASS = re.compile(r"\.[A-Za-z]{2}(?=/\d{7}$)")
_DASHES = str.maketrans("‐‑‒–−", "-----")


@dataclass(frozen=True)
class Series:
    """The ids that differ only in their number, such as one year's."""

    head: str
    width: int
    tail: str

    @classmethod
    def at(cls, numbering: str, now: int) -> "Series":
        day = datetime.fromtimestamp(now, UTC)
        for name, (layout, _) in _DATES.items():
            numbering = numbering.replace(name, day.strftime(layout))
        head, width, tail = _NUMBER.split(numbering)
        return cls(head, int(width or 1), tail)

    def id(self, number: int) -> str:
        return f"{self.head}{number:0{self.width}}{self.tail}"

    def number(self, id: str) -> int | None:
        """An id's number, with however many zeros before it, if the id is of this series."""
        pattern = rf"{re.escape(self.head)}([0-9]{{1,9}}){re.escape(self.tail)}"
        return int(found[1]) if (found := re.fullmatch(pattern, id, re.I)) else None

    def __str__(self) -> str:
        return f"{self.head}*{self.tail}"


def series_began(numbering: str, now: int) -> int:
    """When the series of this moment began: with the month, with the year, or with time."""
    day = datetime.fromtimestamp(now, UTC)
    if not any(name in numbering for name in _DATES):
        return 0
    month = day.month if "{month}" in numbering else 1
    return int(datetime(day.year, month, 1, tzinfo=UTC).timestamp())


def checked_numbering(numbering: str) -> str:
    """The setting, if its ids are safe in URLs, file names and DOIs, and can take v2 or .abs."""
    example = 'such as "{year}/{number:03}" or "TR-{year}-{number:02}"'
    plain = re.sub("|".join(map(re.escape, _DATES)), "1", _NUMBER.sub("1", numbering))
    if len(_NUMBER.findall(numbering)) != 1 or re.search("[{}]", plain):
        raise ValueError(f"write {{number}} once, with {{year}}, {{yy}} or {{month}}, {example}")
    if not re.fullmatch(rf"(?:[A-Za-z0-9]{_SIGN}?){{0,40}}[0-9]", plain):
        raise ValueError(
            f"use letters, digits and single - / . _ between them, and end in a number, {example}"
        )
    if re.search(r"\d[vV]\d+(?:/|$)", plain):
        raise ValueError("a v between two numbers would be read as a version")
    if "{month}" in numbering and "{year}" not in numbering and "{yy}" not in numbering:
        raise ValueError("{month} needs {year} or {yy}")
    return numbering


@lru_cache(8)
def _loosely(numbering: str) -> re.Pattern[str]:
    """A numbering's ids with other signs, fewer zeros, or without their first word."""
    parts = []
    for part in re.findall(r"\{.*?\}|[A-Za-z]+|.", numbering):
        if part in _DATES:
            parts.append(f"({_DATES[part][1]})")
        elif _NUMBER.fullmatch(part):
            parts.append(r"([0-9]{1,9})")
        elif part.isalpha():
            parts.append(f"{part}{_SIGN}?" if parts else f"(?:{part}{_SIGN}?)?")
        elif not re.fullmatch(_SIGN, part):
            parts.append(part)
        elif not parts[-1].endswith("?"):
            parts.append(_SIGN)
    return re.compile("".join(parts), re.I)


def tidied(word: str, numbering: str) -> str | None:
    """TR-2027-01 for 2027/1 or tr2027-001, if that is the numbering."""
    if not (found := _loosely(numbering).fullmatch(word)):
        return None
    values = iter(found.groups())

    def fill(placeholder: re.Match[str]) -> str:
        number = _NUMBER.fullmatch(placeholder[0])
        return f"{int(next(values)):0{number[1] or 1}}" if number else next(values)

    return re.sub(r"\{.*?\}", fill, numbering)


def in_prose(ids: Iterable[str]) -> str:
    """A pattern for arXiv's ids, and for those that are shaped like one of these."""
    shapes = [ID_PATTERN]
    for id in ids:
        if id.isdigit():  # a bare number is too often a year, or a count
            shapes.append(r"(?i:(?<=paper )|(?<=preprint )|(?<=number )|(?<=no\. )|(?<=#))\d+\b")
            if len(id) > 2:
                shapes.append(rf"(?<![-/])(?!(?:19|20)\d\d\b)\d{{{len(id)}}}(?![\w/-]|\.\d)")
            continue
        shape = re.sub(r"(?:19|20)\d\d(?!\d)|(\d+)|\W|_", _shape_of, id)
        shape = re.sub(r"^([A-Za-z]+)\\-", r"\1[- ]?", shape)
        shapes.append(rf"(?<!\d[-/])(?i:{shape})(?![-/.]?\d)")
    return f"(?:{'|'.join(dict.fromkeys(shapes))})"


def _shape_of(part: re.Match[str]) -> str:
    if part[1]:
        return r"\d{1,9}"
    return r"(?:19|20)\d\d" if part[0].isdigit() else re.escape(part[0])


def in_series(example: str, numbering: str | None) -> str:
    """An example's ids, 2701.00001 and so on, as this numbering would have given them."""
    series = Series.at(numbering or MONTHLY, int(datetime(2027, 1, 1, tzinfo=UTC).timestamp()))
    return re.sub(r"\b2701\.(\d{5})", lambda found: series.id(int(found[1])), example)


def written_month(year: int, month: int) -> str:
    """As `list` takes it: YYMM, unless that could be read as a year, or is of another century."""
    plain = 1990 < year <= 2090 and year not in (2019, 2020)
    return f"{year % 100:02}{month:02}" if plain else f"{year}-{month:02}"


def written_year(year: int) -> str:
    return f"year:{year}" if 1 <= year % 100 <= 12 else str(year)


def mentions(text: str, prefix: str) -> Iterator[tuple[str, bool]]:
    """What may be a series' id in a reference, and whether the archive's prefix stands before it.

    No setting is needed, so a reference finds its paper however that was numbered.
    """
    for found in _MENTION.finditer(text.translate(_DASHES).lower()):
        id = re.sub(r"(?<=\d)(?:v\d+)?(?:\.pdf)?$", "", found["id"])
        if not id[-1].isdigit() or re.fullmatch(ID_PATTERN, id):
            continue
        if prefix and found["label"] == prefix.lower():
            yield id, True
        elif linked := re.search(r"(?:^|/)(?:abs|pdf)/(.+)", id):
            yield linked[1], False
        elif _LIKE_A_SERIES.fullmatch(id):
            yield id, False


@dataclass(frozen=True)
class PaperId:
    """A paper as someone asked for it."""

    id: str
    version: int | None = None
    form: str = ""  # "abs", "bib", or "" for the files
    imported_only: bool = False  # written as one of arXiv's
    numbering: str = field(default=MONTHLY, compare=False)  # by which a short form is read

    def meanings(self, now: int) -> Iterator[str]:
        """The ids that it may stand for, the likeliest first."""
        yield self.id
        if self.id.isdigit() and len(self.id) <= 5:  # of this series, or else of the last
            for at in (now, series_began(self.numbering, now) - 1):
                yield Series.at(self.numbering, at).id(int(self.id))
        elif self.numbering != MONTHLY:  # in 2701.0012, the lost digit may be any
            yield from filter(None, [tidied(self.id, self.numbering)])

    def __str__(self) -> str:
        return self.id + (f"v{self.version}" if self.version is not None else "")


@lru_cache(256)  # a request is read twice: to recognise it, and to carry it out
def parse(word: str, prefix: str = "", numbering: str | None = None) -> PaperId | None:
    """Read an id, bare or with a prefix or as a URL. Imported ids need only hold a digit."""
    word = word.translate(_DASHES).strip("<>[]()\"'“”‘’«».,;!?*_`")
    if len(word) > 200 or "@" in word:
        return None
    imported_only = False
    if url := _URL.fullmatch(word):
        imported_only = f".{url[1]}".lower().endswith(".arxiv.org")
        word = unquote(url[3]).rstrip("/")
    elif found := _ARXIV_PREFIX.match(word):
        imported_only, word = True, word[found.end() :]
    elif prefix and word.lower().startswith(f"{prefix.lower()}:"):
        word = word[len(prefix) + 1 :]
    if not re.fullmatch(r"[A-Za-z0-9][!-~]*", word) or not re.search(r"\d", word):
        return None
    parts = _PARTS.fullmatch(word)
    if parts is None:
        stem, _, form = word.rpartition(".")
        return PaperId(stem, form=form) if form in ("abs", "bib") else PaperId(word)
    form = (parts["form"] or "").lower()
    return PaperId(
        id=_OLD_SUBJECT_CLASS.sub("", parts["id"]),  # math.AG/0101001 is math/0101001
        version=int(parts["version"]) if parts["version"] else None,
        form="" if form == "pdf" else form,
        imported_only=imported_only,
        numbering=numbering or MONTHLY,
    )
