"""Finds the run of lines that is the title or the abstract. All scores are log odds.

The line model judges each line alone. Added here is what holds for a field as a whole: it is set
in one size, does not end in mid-sentence, and an abstract lies between certain headings.
"""

import re
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from gateway.documents import wording
from gateway.documents.line_features import Table, runs_on
from gateway.documents.line_model import Role
from gateway.documents.pdf import Line

STRONG = 4.0  # what each of those signs counts for
MOST_GAIN = 2.0  # the cap on one line's score, as the errors in a paragraph are correlated
END = -100.0  # the hint of a heading that ends an abstract
STARTS = 6  # first lines that are tried


def title(lines: list[Line], chances: Table) -> list[int]:
    return _best(lines, chances, Role.TITLE, Role.MORE_TITLE, [0] * len(lines))


def abstract(lines: list[Line], chances: Table) -> list[int]:
    hints = _hints(lines)
    if max(hints) <= 0:  # nothing is labelled, so the first plain prose under the byline may be it
        for at in range(int((chances[:, Role.AUTHORS] > 0.5).argmax()) + 1, len(lines)):
            if hints[at] == END or any(_after(h, lines[at]) == "" for h in ("digest", "summary")):
                break
            if chances[at, Role.MARGIN] < 0.3 and _opens_prose(lines[at]):
                hints[at] = STRONG
                break
    return _best(lines, chances, Role.ABSTRACT, Role.MORE_ABSTRACT, hints)


def _opens_prose(line: Line) -> bool:
    cued = any(wording.mentions(cue, line.text) for cue in wording.WORDS if cue != "claim")
    return line.text[0].isupper() and len(re.findall(" [a-z]{2}", line.text)) > 6 and not cued


def is_beside(one: Line, other: Line) -> bool:
    """Whether two lines are in different columns, and not in one row."""
    return (one.right < other.left or other.right < one.left) and abs(one.y - other.y) > 9


def _is_one_heading(upper: Line, lower: Line, usual: float) -> bool:
    """Whether two lines follow each other in one large type."""
    alike = (upper.page, upper.font, upper.size) == (lower.page, lower.font, lower.size)
    return alike and upper.size > 1.25 * usual and 0 < lower.y - upper.y < 1.7 * upper.size


def _hints(lines: list[Line]) -> list[float]:
    """Positive for a line that is labelled as the abstract, negative for one that is no part."""
    hints: list[float] = []
    is_next = False
    for before, line in pairwise([lines[0], *lines]):
        label, keywords = _after("abstract", line), _after("keywords", line)
        is_label = label is not None and not re.search("[a-z]{6}| .* .* ", label)
        is_section = _after("introduction", line) == "" and not is_next
        if is_label or is_section or (keywords is not None and keywords[:1] in ":—"):
            hints.append(END)
        elif line.text[0] in "∗*†‡©":
            hints.append(END if before.text[-1] == "." else -2 * STRONG)
        else:
            hints.append(STRONG if is_next or label is not None else 0)
        is_next = is_label
    return hints


def _after(heading: str, line: Line) -> str | None:
    """The rest of a line that opens with a heading."""
    text = wording.simplified(line.text)
    found = None if re.match("[a-z]{2}", line.text) else wording.HEADINGS[heading].match(text)
    return text[found.end() :].strip() if found else None


def _best(
    lines: list[Line], chances: Table, first: Role, more: Role, hints: Sequence[float]
) -> list[int]:
    inside = chances[:, first] + chances[:, more]
    outside = np.maximum(1 - inside, 1e-4)
    body = float(np.median([line.size for line in lines]))
    bound = (runs_on(*pair) or _is_one_heading(*pair, body) for pair in pairwise(lines))
    cuts = STRONG * np.array([0, *bound, 0])  # the cost of beginning or ending before each line
    # A line in the field counts for something even if it is unclear whether it is the first.
    opens = np.log((chances[:, first] + 0.02 * inside) / outside) - cuts[:-1] + hints
    opens -= STRONG * np.array([bool(re.match("[a-z]+ ", line.text)) for line in lines])
    excess = np.maximum(np.log(inside / outside) - MOST_GAIN, 0)
    goes_on = np.minimum(np.log((chances[:, more] + 0.05 * inside) / outside), MOST_GAIN)
    goes_on = np.where(cuts[:-1], np.maximum(goes_on, -1), goes_on) + np.minimum(hints, 0)
    passed = np.log(np.minimum(chances[:, Role.MARGIN] / outside + 0.001, 1)) - cuts[:-1]

    def extended(start: int) -> tuple[float, list[int]]:
        run, score, best = [start], 0.0, (-cuts[start + 1], [start])
        for at in range(start + 1, len(lines)):
            if hints[at] == END and not is_beside(lines[at], lines[run[-1]]):
                break
            taking, passing = goes_on[at], passed[at]
            if first == Role.ABSTRACT and len(run) > 1:
                usual = sorted(lines[own].size for own in run[-5:])[len(run[-5:]) // 2]
                if abs(lines[at].size - usual) > 0.4 and len(lines[at].text) > 30:
                    taking -= STRONG
                if lines[at].size < usual - 0.4 and lines[run[-1]].text[-1] not in ".?!":
                    taking, passing = min(taking, -1), -0.1  # a footnote within a sentence
            score += max(taking, passing)
            if taking > passing:
                run = [*run, at]
                best = max(best, (score - cuts[at + 1], run))
        return best

    # Of runs that overlap, the best is kept. Among the rest, a run's gain is capped, so that a long
    # introduction does not beat a short abstract.
    starts = np.argsort(-opens)[:STARTS].tolist()
    runs = sorted(map(extended, starts), key=lambda run: (excess - opens)[run[1][0]] - run[0])
    apart: list[tuple[float, list[int]]] = [(-STRONG - 1, [])]
    for gain, run in runs:
        if not any(set(run) & set(other) for _, other in apart):
            worth = min(gain, MOST_GAIN) if first == Role.ABSTRACT else min(gain, 0)
            apart.append((opens[run[0]] + worth, run))
    # Where the first of them is likely enough, a later one must be clearly better.
    earliest = min((run[0] for worth, run in apart if worth > 0), default=0)
    return max(apart, key=lambda pair: pair[0] + STRONG / 2 * (pair[1][:1] == [earliest]))[1]
