"""Title, authors and abstract, from how the front of a PDF is laid out."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

from gateway.documents.authors import is_affiliation, looks_like_name, name_pieces
from gateway.documents.pdf import GAP, RAISED, Line, joined

_ABSTRACT = re.compile(
    r"(?i:a ?b ?s ?t ?r ?a ?c ?t|summary|résumé|resumen|resumo|zusammenfassung)"
    r"(?: ?[.:—–-]+ ?|$| (?=[A-Z]\w* [a-z]))"
)
_AFTER_ABSTRACT = re.compile(
    r"(?i:(?:additional )?key ?-?(?:words?|phrases)|index terms|ccs concepts|pacs|jel\b|msc|doi:|"
    r"(?:\d{4} |ams )?(?:mathematics )?subject (?:class|head|index)|acm reference|categories and "
    r"subject|©|c ?[©⃝]|copyright\b)"
)
_SECTION = re.compile(r"(?i)(?:[1I]\.? ?)?(?:introduction\b.{0,30}|(?:table of )?contents)$")
_BANNER = re.compile(
    r"(?i)^(?:the )?(?:\w+ ){0,2}(?:journal|proceedings|transactions|annals) o[fn]\b|^arxiv:|"
    r"^(?:(?:original|research|review|regular|full|short) )*(?:article|paper|research|review|"
    r"letter|report|preprint|draft|open access| )+$|\bvol(?:\.|ume) ?\d|https?:|www\.|\w@\w|"
    r"^(?:submitted|accepted|published|prepared|preprint|under review|draft version)\b|"
    r"^european organi[sz]ation|^(?-i:[A-Z-]{3,})[-/– ]\d++[-/–][\d/–-]++$"
)
_ASIDE = re.compile(r"(?i)^\W*(?:received|submitted|dedicated|correspond|to whom|these authors)")
_MASTHEAD = re.compile(r"(?i)journal homepage|contents lists")
_SUPERSCRIPT = re.compile(f"{RAISED}[^{RAISED}]*{RAISED}")
_NOTE_MARK = re.compile(rf"{RAISED}(?:[\d, ]*[*∗⋆†‡§?][^{RAISED}]*|[a-z]\)){RAISED}|[*∗⋆†‡✩☆]+$")


@dataclass(frozen=True)
class Front:
    title: str = ""
    authors: tuple[str, ...] = ()
    abstract: str = ""


@dataclass
class _Row:
    """A line of a byline."""

    line: Line
    names: list[str]
    evident: bool  # more than their shape says that they are names


def read(lines: list[Line]) -> Front:
    """The PDF's own Title and Author entries are not used: they are too often wrong."""
    lines = [line for line in lines if line.page < lines[0].page + 3]
    if not (title := _title(lines)):
        return Front()
    last = title[-1]
    below = [line for line in lines if (line.page, line.y) > (last.page, last.y + 1)]
    start = _abstract_start(below)
    end = next((line for line in below if _SECTION.match(line.text)), None)
    end = end if start is None else below[start]
    byline = [line for line in below if line.page == last.page]
    if end and end.page == last.page:
        byline = [line for line in byline if line.y < end.y - 1]
    page = [line for line in lines if line.page == last.page]
    above = [line for line in page if 0 < title[0].y - line.y < 90]
    abstract = "" if start is None else _abstract(below[start:])
    beside = [line for line in page if line.right < min(t.left for t in title)]
    authors = (
        _authors(byline, sure=False) or _authors(above, sure=True) or _authors(beside, sure=True)
    )
    return Front(" ".join(joined(map(_unmarked, title)).split()), authors, abstract)


def _unmarked(line: Line) -> str:
    return _NOTE_MARK.sub("", line.marked).replace(RAISED, "").strip()


def _follows(upper: Line, lower: Line, pitch: float) -> bool:
    """Whether a line is the next of the same column, at most `pitch` type sizes further down."""
    near = upper.page == lower.page and 0 < lower.y - upper.y < pitch * max(upper.size, lower.size)
    return near and lower.left < upper.right and upper.left < lower.right


def _title(lines: list[Line]) -> list[Line]:
    """The block in the largest type above the abstract, unless that is a journal's banner."""
    page = [line for line in lines if line.page == lines[0].page]
    ends = (_ABSTRACT.fullmatch(line.text) or _SECTION.fullmatch(line.text) for line in page)
    floor = min((line.y for line, end in zip(page, ends, strict=True) if end), default=1e9)
    page = [line for line in page if line.y < floor]
    body = max(lines, key=lambda line: len(line.text), default=None)
    blocks: list[list[Line]] = []
    for line in page:
        if blocks and _continues_title(blocks[-1][-1], line, body):
            blocks[-1].append(line)
        else:
            blocks.append([line])

    def promise(block: list[Line]) -> float:
        text = " ".join(line.text for line in block)
        near = [line for line in page if abs(line.y - block[0].y) < 45]
        banner = _BANNER.search(text) or any(_MASTHEAD.search(line.text) for line in near)
        unlikely = banner or len(text) > 350 or sum(map(str.isalpha, text)) < 4
        numbered = re.search(rf"^\S*\d{{4}}\S*$|{GAP}\d+$", block[0].marked) and len(block) == 1
        weight = 0.3 if unlikely or numbered else 0.75 if " " not in text else 1
        return block[0].size * weight * (1 - block[0].y / 2500)  # of near equals, the upper

    return max(blocks[:60], key=promise, default=[])


def _continues_title(last: Line, line: Line, body: Line | None) -> bool:
    if abs(line.size - last.size) > 0.3 or not _follows(last, line, 2.5):
        return False
    if _BANNER.search(last.text) or _BANNER.search(line.text):
        return False
    # A word processor's title may differ from its byline in nothing but weight, or not at all.
    names, evident = _names(line.marked)
    if names and not re.search(r"(?i)(?:[:,-]|\b(?:of|and|for|in|the|on|with|to|by))$", last.text):
        initialled = any("." in name for name in names) or line.marked.count(RAISED) > 2
        unstyled = body is not None and _same_type(last, body)
        plain = last.size < 12.5 and ((evident and unstyled) or not _follows(last, line, 1.6))
        return not (line.font != last.font or initialled or plain)
    return line.font == last.font or _follows(last, line, 1.6)


def _names(marked: str) -> tuple[list[str], bool]:
    """The names that open a line, and whether anything but their shape says that they are."""
    postal = re.search(r"(?<![\w.-])\d{5}\b", _SUPERSCRIPT.sub("", marked).partition(GAP)[0])
    if (postal and marked.count(",") < 3) or (marked.startswith(RAISED) and is_affiliation(marked)):
        return [], False
    marked = re.sub(r"^\((.*Collaboration)\)$", r"\1", marked)
    pieces = name_pieces(_SUPERSCRIPT.sub(",", marked).replace(GAP, ","))
    names: list[str] = []
    for piece in pieces:
        if not looks_like_name(piece) or (names and names[0].isupper() and not piece.isupper()):
            break
        names.append(piece)
    rest = pieces[len(names) :]
    if rest and len(names) == 1:
        addressed = re.search(f"[@{RAISED}]", marked) or any(map(is_affiliation, rest))
        if not (addressed or (names[0].isupper() and not rest[0].isupper())):
            names = []
    return names, len(names) > 1 or bool(re.search(rf"\b[A-Z]\.|[@*∗†{RAISED}]", marked))


def _authors(lines: list[Line], sure: bool) -> tuple[str, ...]:
    """Names in the type of the first evident author; but not the places in their addresses."""
    rows: list[_Row] = []
    for line, marked in _rejoined(lines):
        names, evident = _names(marked)
        if upper := next((row for row in rows[:-10:-1] if _follows(row.line, line, 1.7)), None):
            if upper.names and not names and is_affiliation(line.text):
                upper.evident = True
            if names and _same_type(upper.line, line) and _is_place(marked, upper, lines):
                names = []
        rows.append(_Row(line, names, evident))
    named = [row for row in rows if row.names and not _BANNER.match(row.line.text)]
    if named and not named[0].line.marked.startswith(RAISED):  # then such marks open affiliations
        named = [row for row in named if not row.line.marked.startswith(RAISED)]
    first = next((row for row in named if row.evident), None if sure or not named else named[0])
    if first is None:
        return ()
    found = [name for row in named if _same_type(row.line, first.line) for name in row.names]
    return tuple(dict.fromkeys(map(_in_usual_case, found)))


def _is_place(marked: str, upper: _Row, lines: list[Line]) -> bool:
    """Whether what looks like a name, under a line in the same type, is part of an address."""
    listing = len(upper.names) > 1 and GAP not in upper.line.marked
    open_ended = upper.names and upper.line.text.endswith((",", " and", "&"))
    marked_off = re.search(
        rf"\b[A-Z]\. |[@*∗†]|\w{RAISED}|^and |^\S*[A-Z]{{2}} .*[A-Z], .*[a-z]", marked
    )
    return not (
        listing
        or open_ended
        or marked_off
        or is_affiliation(marked)
        or _is_name_type(upper.line, lines)
    )


def _in_usual_case(name: str) -> str:
    if not name.isupper():
        return name
    return re.sub(
        r"(?<= )(?:V[ao]n|De[nr]?)(?= )", lambda particle: particle[0].lower(), name.title()
    )


def _is_name_type(line: Line, lines: list[Line]) -> bool:
    """Whether a line's type is kept for names, the affiliations having another."""
    affiliations = [other for other in lines[:60] if is_affiliation(other.text)]
    return bool(affiliations) and not any(_same_type(line, other) for other in affiliations)


def _same_type(one: Line, other: Line) -> bool:
    return abs(one.size - other.size) < 0.3 and one.font == other.font


def _rejoined(lines: list[Line]) -> list[tuple[Line, str]]:
    """Each line with its text, where a name that is broken over two has gone to the first."""
    texts = [line.marked for line in lines]
    for at, (upper, lower) in enumerate(pairwise(lines)):
        if _same_type(upper, lower) and _follows(upper, lower, 2) and _names(texts[at])[0]:
            tail = re.split(rf"[,{RAISED}{GAP}]|\band\b", texts[at])[-1].strip()
            head = re.split(rf"[,{RAISED}{GAP}]|\band\b", texts[at + 1])[0]
            whole = joined([tail, head.strip()])
            apart = looks_like_name(tail) and not tail.endswith(".") and looks_like_name(head)
            if tail and head.strip() and not apart and looks_like_name(whole):
                texts[at] = texts[at].removesuffix(tail) + whole
                texts[at + 1] = texts[at + 1].removeprefix(head)
    return list(zip(lines, texts, strict=True))


def _abstract_start(lines: list[Line]) -> int | None:
    """Where the word "Abstract" stands, or else the first prose before any section."""
    for at, line in enumerate(lines):
        if (_ABSTRACT.match(line.text) and line.text[0].isupper()) or "a b s t r" in line.text:
            return at
        if _SECTION.match(line.text) and line.text[0].isdigit():
            break
    for at, (line, following) in enumerate(pairwise(lines)):
        if _SECTION.match(line.text) or (
            re.match(r"[1I]\.? +[A-Z][^,]*$", line.text) and RAISED not in line.marked
        ):
            break
        small = re.findall(r"(?<!\S)[a-z]{2,}\b", line.text)
        prose = len(small) >= 4 and len(small) * 2 > len(line.text.split()) and "@" not in line.text
        prose = prose and len(line.text) > 45 and not _ASIDE.search(line.text)
        flush = following.left < line.left + 2 and _follows(line, following, 2.5)
        if prose and flush and line.page == lines[0].page:
            while at and lines[at].text[0].islower() and _follows(lines[at - 1], lines[at], 1.5):
                at -= 1
            return at
    return None


def _abstract(lines: list[Line]) -> str:
    label = _ABSTRACT.match(lines[0].text)
    opening = lines[0].text[label.end() if label else 0 :]
    if not opening:
        word = lines[0]
        lines = lines[next((at for at, line in enumerate(lines) if _follows(word, line, 6)), 1) :]
    if not lines:
        return ""
    size = Counter(line.size for line in lines[:3]).most_common(1)[0][0]
    texts, last = [opening or lines[0].text], lines[0]
    pitch = 0.0
    for line in lines[1:]:
        ended = bool(re.search(r"[.?!][)”\d]*$", last.text))
        resized, step = abs(line.size - size) > 0.4, line.y - last.y
        if (_SECTION.match(line.text) and ended) or (
            _AFTER_ABSTRACT.match(line.text) and not line.text[0].islower()
        ):
            break
        aside = line.size < size - 0.4 or (len(line.text) < 25 and not line.text.endswith("."))
        if not _follows(last, line, 4) or step > (pitch * 1.2 if pitch else size * 2.1):
            if aside and not ended and len(last.text) > 40 and line.page - last.page < 2:
                continue  # a footnote or running head, before the abstract goes on overleaf
            heading = (line.font != last.font or len(line.text) < 40) and ":" not in line.text
            far = not _follows(last, line, max(2.1 * pitch / (size or 1), 2.6)) and ended
            if resized or heading or far or len(texts) > 100:
                break
        else:
            pitch = pitch or step
        texts.append(line.text)
        last = line
    return joined(texts)
