"""Finds the list of references among a PDF's lines, and where each of its entries starts."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import groupby, pairwise

from gateway.documents.pdf import GAP, RAISED, Line, joined

_HEADING = re.compile(
    r"(?i)[\dIVX]{0,4}\.?(?:references?(?:andnotes|cited|list)?|bibliograph(?:y|ie)|"
    r"(?:literature|works)cited|literatur(?:verzeichnis)?|r[eé]f[eé]rences|referencias)[.:]?"
)
_NEXT_PART = re.compile(
    r"(?:[A-Z]\.? )?(?:Appendi|APPENDI|Supplement(?:ary|al) [MI]|SUPPLEMENT|Acknowledg|ACKNOWLEDG|"
    r"Figure (?:[Cc]aptions|[Ll]egends)|Cite this article)"
)
_CAPTION = re.compile(r"(?:Fig\.|Figure|FIG\.|Table|TABLE) [\dIVX]+[.:]")
_BRACKETED = re.compile(r"\[(\d{1,4})\] ?")
_RAISED = re.compile(rf"{RAISED}(\d{{1,4}}){RAISED} ?")
_BARE = re.compile(rf"\(?(\d{{1,4}})(?:[.)]|(?=[ {GAP}]))(?!\d) ?")
_STYLES = (_BRACKETED, _RAISED, _BARE)  # of numbering
_KEYED = re.compile(rf"\[[A-Za-z][^\]]{{0,40}}\][ {GAP}]+(?=[^\W\d_a-z])")
_AUTHOR_FIRST = re.compile(r"(?:[a-z]{2,3} ){0,2}[^\W\d_a-z][\w'’-]+,? [A-Z]|[A-Z]\. ")
_DATED = re.compile(r"(?<!\d)(?:1[89]|20)\d\d(?!\d)|/\d{7}|\d{4}\.\d{4}")


def entries(lines: Sequence[Line]) -> list[str]:
    """Numbered, keyed or author-year; under a heading or, as physics journals print it, none."""
    lines = _without_running_heads(lines)
    headings = [
        at for at, line in enumerate(lines) if _HEADING.fullmatch(line.text.replace(" ", ""))
    ]
    found: list[str] = []
    for start, end in pairwise([*headings[-20:], len(lines)]):
        section = _section(lines[start], lines[start + 1 : end])
        style = next((s for s in _STYLES for line in section[:3] if s.match(line.marked)), None)
        found += _credible((style and _numbered(section, style)) or _unnumbered(section))
    for style in (_BRACKETED, _RAISED):
        firsts = [at for at, line in enumerate(lines) if _number(line, style) == 1][-20:]
        lists = (
            _credible(_numbered(_section(lines[at], lines[at:]), style)) for at in firsts[::-1]
        )
        found = found or max((items for items in lists if len(items) > 1), key=len, default=[])
    return found


def _credible(items: list[str]) -> list[str]:
    """References have dates; a table of contents and a list of affiliations have none."""
    return items if 3 * sum(bool(_DATED.search(item)) for item in items) >= len(items) else []


def _without_running_heads(lines: Sequence[Line]) -> list[Line]:
    edges: dict[Line, tuple[int, str]] = {}
    heads: set[Line] = set()
    for _, group in groupby(lines, key=lambda line: line.page):
        page = sorted(group, key=lambda line: line.y)
        below = next((line.y for line in page if line.y > page[0].y + 1), 0)
        heads.update(line for line in page[:3] if line.y < min(55, below - 1.8 * line.size))
        for line in page:
            if min(line.y - page[0].y, page[-1].y - line.y) < 14:
                edges[line] = (round(line.y / 4), re.sub(r"[\d ]", "", line.text))
    counts = Counter(edges.values())
    heads |= {line for line, key in edges.items() if counts[key] > 1 or line.text.isdigit()}
    return [line for line in lines if line not in heads]


def _section(heading: Line, lines: Sequence[Line]) -> list[Line]:
    """The lines in the list's own type size, up to the next part of the paper."""
    size = Counter(line.size for line in lines[:6]).most_common(1)[0][0] if lines else 0
    foot = max((line.y for line in lines), default=0)
    kept: list[Line] = []
    for before, line in pairwise([heading, *lines]):
        apart = line.page != before.page or abs(line.y - before.y) > 1.9 * size
        titled = apart and line.size > size + 0.4 and line.size >= heading.size - 0.1
        lettered = apart and line.font == heading.font != before.font and line.font != lines[0].font
        ended_early = line.page != before.page and before.y < foot * 0.6 and before.text[-1] == "."
        if kept and (
            (ended_early and not any(style.match(line.marked) for style in (_BRACKETED, _BARE)))
            or (_NEXT_PART.match(line.text) and apart)
            or (titled and len(line.text) < 80 and not _CAPTION.match(line.text))
            or (lettered and re.match(r"[A-Z]\.? [A-Z]", line.text))
        ):
            break
        runs_on = kept and before is kept[-1] and not apart  # a line in typewriter type, say
        if abs(line.size - size) <= 0.4 or (runs_on and abs(line.size - size) < 1.2):
            kept.append(line)
    return kept


def _number(line: Line, style: re.Pattern[str]) -> int:
    return int(found[1]) if (found := style.match(line.marked)) else 0


def _numbered(lines: list[Line], style: re.Pattern[str]) -> list[str]:
    items: list[list[Line]] = []
    last = 0
    for line in lines:
        # Bare numbers must count up exactly, as a volume or page may open a line too.
        if 0 < _number(line, style) - last <= (3 if style is _BRACKETED else 1):
            last = _number(line, style)
            items.append([line])
        elif items:
            items[-1].append(line)
    return [_text(item, style) for item in items]


def _unnumbered(lines: list[Line]) -> list[str]:
    lefts: defaultdict[int, set[int]] = defaultdict(set)
    for line in lines:
        lefts[line.page].add(round(line.left))

    def indented(line: Line) -> bool:
        return any(round(line.left) - by in lefts[line.page] for by in range(4, 50))

    keyed = bool(lines and _KEYED.match(lines[0].marked))
    hanging = any(map(indented, lines[1:12])) and not indented(lines[0])
    steps = [b.y - a.y for a, b in pairwise(lines) if b.y - a.y > a.size * 0.8]
    pitch, width = min(steps, default=0), max((line.right - line.left for line in lines), default=0)
    spaced = sum(step > pitch + 2 for step in steps) * 8 > len(steps)
    items = [[line] for line in lines[:1]]
    for before, line in pairwise(lines):
        if keyed:
            starts = bool(_KEYED.match(line.marked))
        elif hanging:
            starts = not indented(line) and not before.text.endswith((",", "-"))
        elif spaced and line.y > before.y:
            starts = line.y - before.y > pitch + 2
        else:
            ended = before.text.endswith(".") or before.right - before.left < width * 0.85
            dated = any(_DATED.search(earlier.text) for earlier in items[-1][:9])
            starts = ended and dated and bool(_AUTHOR_FIRST.match(line.text))
        if starts:
            items.append([])
        items[-1].append(line)
    return [_text(item, _KEYED) for item in items]


def _text(item: list[Line], label: re.Pattern[str]) -> str:
    """An entry without its label, and without what follows it after a wide space."""
    found = label.match(item[0].marked)
    texts = [" ".join(item[0].marked[found.end() if found else 0 :].replace(RAISED, "").split())]
    for before, line in pairwise(item):
        below = line.page == before.page and line.y > before.y
        moved_on = not below and before.text.endswith(".") and _CAPTION.match(line.text)
        if moved_on or (below and line.y - before.y > 2.6 * before.size):
            break
        texts.append(line.text)
    return joined(texts).strip()
