"""The line model's inputs: a line's words, type and neighbours. A change needs a refit."""

import math
import re
from collections import Counter
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gateway.documents import bylines, wording
from gateway.documents.pdf import GAP, RAISED, Line

Table = NDArray[np.float32]  # a row for each line

_BOLD = re.compile(r"(?i)bold|black|heavy|demi|medi|bx|[-.]bd?i?$|cmb|tb$")
_ITALIC = re.compile(r"(?i)ital|obli|ti\d|sl\d|[-.]b?it?$")
_FUNCTION_WORDS = frozenset(
    "a an the of and or for in on with to by from at as via that is are was were be".split()  # noqa: SIM905
)
_HEADINGS = len(wording.HEADINGS)


def features(lines: list[Line]) -> Table:
    headings = _table([_headings(line.text) for line in lines])
    words = np.hstack([headings, _table([_words(line) for line in lines])])
    above, below = neighbours(lines)
    # The distance from the baseline above, in type sizes, and its usual value in running text.
    steps = [
        (line.y - lines[up].y) / max(line.size, 1) if up >= 0 else 0
        for up, line in zip(above, lines, strict=True)
    ]
    in_text = [steps[at] for at, up in enumerate(above) if up >= 0 and len(lines[up].text) > 40]
    pitch = float(np.median(in_text or [1.2]))
    joins = _table([_join(lines, at, above, below, steps, pitch) for at in range(len(lines))])
    own = np.hstack([words, _table(_type(lines)), joins])
    padded = np.vstack([own, np.zeros_like(own[:1])])  # so that -1 is no line
    return np.hstack(
        [
            own,
            padded[above],
            padded[below],
            *_blocks(lines, words, above, steps, pitch),
            *_history(lines, headings, above),
        ]
    )


def context(lines: list[Line], chances: Table) -> Table:
    """For each line, the roles that were given to the lines around it and to those like it."""
    count, roles = chances.shape
    padded = np.pad(chances, ((2, 2), (0, 0)))
    kinds: dict[tuple[str, int], int] = {}
    styles = np.array([kinds.setdefault(_style(line), len(kinds)) for line in lines])
    paragraphs = np.cumsum([0, *(not runs_on(*pair) for pair in pairwise(lines))])
    pages = np.array([line.page for line in lines])
    found = [padded[at : at + count] for at in range(5)]
    for groups in (styles, styles * len(lines) + pages, paragraphs):
        together = np.equal.outer(groups, groups).astype(np.float32)
        found.append(together @ chances / together.sum(1, keepdims=True))
    none = np.zeros((1, roles), np.float32)
    found.append(np.maximum.accumulate(np.vstack([none, chances[:-1]])))
    found.append(np.maximum.accumulate(np.vstack([none, chances[:0:-1]]))[::-1])
    earlier = np.tril(np.equal.outer(styles, styles), -1)
    found.append((earlier[:, :, None] * chances).max(1))
    return np.hstack(found)


def runs_on(upper: Line, lower: Line) -> bool:
    """Whether two lines that follow each other part in the middle of a sentence."""
    near = upper.page == lower.page and 0 < lower.y - upper.y < 2.6 * lower.size
    unfinished = len(upper.text) > 30 and upper.text[-1] not in ".?!"
    hangs = lower.text[0].islower() or re.search(r"(?:[,–-]| [a-z]+)$", upper.text)
    flush = abs(upper.left - lower.left) < 40 or lower.text[0].islower()
    alike = abs(upper.size - lower.size) < 0.3 and (
        upper.font == lower.font or lower.text[0].islower()
    )
    return near and alike and unfinished and flush and bool(hangs)


def _table(rows: list[list[Any]]) -> Table:
    return np.array(rows, np.float32)


def _headings(text: str) -> list[float]:
    """1 for a cue that stands alone or is set off as a label; less for one that runs on."""
    simple, found = wording.simplified(text), []
    for pattern in wording.HEADINGS.values():
        cue = pattern.match(simple) if not text[0].islower() or text[1:2] == " " else None
        rest = text[cue.end() :].lstrip() if cue else ""
        found.append(0 if not cue else 0.4 if rest[:1].islower() else 1)
    return found


def _words(line: Line) -> list[Any]:
    text, marked = line.text, line.marked
    tokens, simple = text.split(), wording.simplified(text)
    count, known = len(tokens), wording.nameness(text)
    capitalised = sum(token[0].isupper() for token in tokens) / count
    people = bylines.names(marked) if capitalised > 0.3 else []
    return [
        *(bool(pattern.search(simple)) for pattern in wording.WORDS.values()),
        *(known.count(kind) / (len(known) or 1) for kind in (1, 0, -1)),
        min(sum(map(len, people)) / len(text), 1),
        min(sum(map(bylines.is_likely_name, people)), 3) / 3,
        bool(people)
        and bylines.is_likely_name(people[0])
        and text.lower().startswith(people[0].lower()),
        sum(map(str.isalpha, text)) < 5,
        bool(people) and simple.startswith(wording.simplified(people[0])[:5]),
        capitalised,
        text.isupper(),
        min(len(text), 100) / 100,
        count == 1,
        count < 5,
        sum(map(str.isdigit, text)) / len(text),
        sum(token.lower() in _FUNCTION_WORDS for token in tokens) / count * 2,
        min(text.count(",") / count * 2, 1),
        min(len(re.findall(r"\b[A-Z]\.", text)), 3) / 3,
        min(marked.count(RAISED), 6) / 6,
        marked[0] in RAISED + "*∗†‡",
        marked[-1] in RAISED + "*∗†‡",
        GAP in marked,
        text[0].islower(),
        text[0] in "•-–▪·(",
        bool(re.match(r"(?:\d|I+)\.? +[A-Z]", marked.replace(GAP, " "))),
        bool(re.match(r"[^:]{2,30}:", text)),
        bool(re.search(r"[a-z]{3}\. [A-Z]", text)),
        bool(re.search(r"[A-Z]{2}[-/]\d|\d[-/]\d+[-/]\d", text)),
        text[-1] in ".?!",
        text[-1] == ":",
        text[-1] in ",-&" or tokens[-1].lower() in _FUNCTION_WORDS,
    ]


def _ratio(one: float, other: float) -> float:
    return max(min(math.log(max(one, 0.1) / max(other, 0.1)) * 2, 2), -2)


def _style(line: Line) -> tuple[str, int]:
    return line.font, round(line.size * 2)


def _type(lines: list[Line]) -> list[list[Any]]:
    """Size, weight and place, each against what is usual in this paper."""
    letters: Counter[tuple[str, int]] = Counter()
    for line in lines:
        letters[_style(line)] += len(line.text)
    (font, half_points), total = letters.most_common(1)[0][0], letters.total()
    worded = [line for line in lines if line.text.count(" ") > 1] or lines
    largest = max(line.size for line in worded)
    tallest = {line.page: line.size for line in sorted(worded, key=lambda line: line.size)}
    left, right = min(line.left for line in worded), max(line.right for line in worded)
    width = max(right - left, 100)
    places = Counter((line.text[:20], round(line.y / 4)) for line in lines)
    openings = Counter(line.text[:25].lower() for line in lines)
    return [
        [
            line.page == lines[0].page,
            line.page == lines[0].page + 1,
            min(max(line.y, 0) / 800, 1.2),
            line.y < 60,
            line.y > 715,
            _ratio(line.size, half_points / 2),
            _ratio(line.size, largest),
            _ratio(line.size, tallest.get(line.page, largest)),
            line.size > largest - 0.3,
            line.font == font,
            abs(line.size - half_points / 2) < 0.4,
            letters[_style(line)] / total,
            bool(_BOLD.search(line.font)),
            bool(_ITALIC.search(line.font)),
            min((line.right - line.left) / width, 1),
            min(max(line.left - left, 0) / width, 1),
            abs(line.left + line.right - left - right) < 16,
            places[line.text[:20], round(line.y / 4)] > 1,
            openings[line.text[:25].lower()] > 1,
        ]
        for line in lines
    ]


def neighbours(lines: list[Line]) -> tuple[list[int], list[int]]:
    """For each line, the nearest one straight above it and the nearest below; -1 for none."""
    page, left, right, y = _table([[n.page, n.left, n.right, n.y] for n in lines]).T
    shared = (page[:, None] == page) & (left[:, None] < right + 8) & (left < right[:, None] + 8)
    found = []
    for distance in (y[:, None] - y, y - y[:, None]):
        apart = np.where(shared & (distance > 2), distance, np.inf)
        found.append(np.where(np.isfinite(apart.min(1)), apart.argmin(1), -1).tolist())
    return found[0], found[1]


def _join(
    lines: list[Line], at: int, above: list[int], below: list[int], steps: list[float], pitch: float
) -> list[Any]:
    """How a line sits under the one above it."""
    if (up := above[at]) < 0:
        return [0] * 16
    line, upper, step = lines[at], lines[up], steps[at]
    following = steps[below[at]] if below[at] >= 0 else 0
    return [
        1,
        up == at - 1,
        abs(line.size - upper.size) < 0.3,
        _ratio(line.size, upper.size),
        line.font == upper.font,
        min(step, 6) / 3,
        step < 1.55,
        _ratio(step, pitch),
        _ratio(step, steps[up] or step),
        abs(step - steps[up]) < 0.08,
        abs(step - following) < 0.08,
        abs(line.left - upper.left) < 2,
        2 < line.left - upper.left < 40,
        abs(line.right - upper.right) < 2,
        abs(line.left + line.right - upper.left - upper.right) < 8,
        _ratio(upper.right - upper.left, line.right - line.left) / 2,
    ]


def _blocks(
    lines: list[Line], words: Table, above: list[int], steps: list[float], pitch: float
) -> list[Table]:
    """What holds for the whole run of evenly spaced lines, in one type, that a line is in."""
    first = list(range(len(lines)))
    for at in sorted(first, key=lambda at: lines[at].y):
        if (up := above[at]) >= 0 and _style(lines[up]) == _style(lines[at]):
            even = steps[up] if first[up] != up else max(pitch, 1.4)
            first[at] = first[up] if steps[at] < even * 1.12 else at
    together = np.equal.outer(first, first).astype(np.float32)
    size = together.sum(1, keepdims=True)
    cues = words[:, _HEADINGS : _HEADINGS + len(wording.WORDS)]
    return [
        together @ words[:, _HEADINGS:] / size,
        np.minimum(together @ cues, 1),
        words[first, :_HEADINGS],
        np.log(size) / 2,
        _table([[start == at] for at, start in enumerate(first)]),
    ]


def _history(lines: list[Line], headings: Table, above: list[int]) -> list[Table]:
    """What came before a line: in the order of the file, and straight up the page."""
    labels = (headings == 1).astype(np.float32)
    prose = _table([[len(re.findall(r" [a-z]{2}", line.text)) > 3] for line in lines])
    openings = [line.text[0].isupper() and len(line.text) < 45 for line in lines]
    found = [np.broadcast_to(labels[:, :3].max(0), (len(lines), 3))]
    upward = sorted(range(len(lines)), key=lambda at: lines[at].y)
    for order, before in ((range(len(lines)), range(-1, len(lines))), (upward, above)):
        # The last label; the first labels so far; and since the last: prose, short lines and
        # changes of type within prose. The last row is that of no line.
        last, seen = np.zeros((2, len(lines) + 1, _HEADINGS), np.float32)
        since = np.zeros((len(lines) + 1, 4), np.float32)
        styles: list[tuple[str, int] | None] = [None] * (len(lines) + 1)
        for at in order:
            up, labelled = before[at], labels[at].any()
            last[at] = labels[at] if labelled else last[up]
            seen[at] = np.maximum(seen[up], labels[at])
            is_prose, style = bool(prose[at, 0]), _style(lines[at])
            styles[at] = (styles[up] if not labelled else None) or (style if is_prose else None)
            is_heading = openings[at] and lines[at].text[-1] != "."
            since[at] = since[up] + (is_prose, is_heading, 0, is_prose)
            since[at, :2] *= not labelled
            since[at, 2] = 3 * (styles[at] == style)
        found += [last[:-1], seen[:-1], np.log1p(since[:-1]) / 2]
    return found
