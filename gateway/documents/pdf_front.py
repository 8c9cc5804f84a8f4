"""Title, authors and abstract, put together from the roles that the line model gives to lines."""

import re
from dataclasses import dataclass

import numpy as np

from gateway.documents import bylines, line_model, line_runs, wording
from gateway.documents.line_features import Table, neighbours
from gateway.documents.line_model import Role
from gateway.documents.pdf import RAISED, Line, joined

MOST_PAGES = 4  # a manuscript's abstract may come after several cover pages
MOST_LINES = 400
DOUBT = 0.2  # a field is doubted if more lines than this are expected to be wrong

_NOTE_MARK = re.compile(rf"{RAISED}(?:[\d, ]*[*∗⋆†‡§?][^{RAISED}]*|[a-z]\)){RAISED}|[*∗⋆†‡✩☆]+$")


@dataclass(frozen=True)
class Front:
    title: str = ""
    authors: tuple[str, ...] = ()
    abstract: str = ""
    doubts: tuple[str, ...] = ()


def opening(lines: list[Line]) -> list[Line]:
    return [line for line in lines[:MOST_LINES] if line.page < lines[0].page + MOST_PAGES]


def read(lines: list[Line]) -> Front:
    """The PDF's own Title and Author entries are not used: they are too often wrong."""
    if not (lines := opening(lines)):
        return Front()
    chances = np.clip(line_model.probabilities(lines), 1e-4, 1 - 1e-4)
    in_title, in_abstract = line_runs.title(lines, chances), line_runs.abstract(lines, chances)
    in_abstract = [at for at in in_abstract if at not in in_title]
    in_byline = _byline(lines, chances[:, Role.AUTHORS], in_title, in_abstract)
    title = joined(_NOTE_MARK.sub("", lines[at].marked).replace(RAISED, "") for at in in_title)
    title = _unlabelled(" ".join(title.split()), "title")
    abstract = _unlabelled(joined(lines[at].text for at in in_abstract), "abstract", "summary")
    signs = _address_signs(lines, in_byline)
    authors, whole = _authors([lines[at] for at in signs if signs[at] < bylines.ADDRESS_SIGNS])
    unclear = any(0 < count <= bylines.ADDRESS_SIGNS for count in signs.values())

    on_page = np.array([line.page == lines[in_title[0] if in_title else 0].page for line in lines])
    # Away from the abstract, only a line that might open another one counts against it.
    near = np.isin(range(len(lines)), [at + step for at in in_abstract for step in (-1, 0, 1)])
    as_abstract = chances[:, Role.ABSTRACT] + chances[:, Role.MORE_ABSTRACT] * near
    in_doubt = {
        "title": _errors(chances[:, : Role.AUTHORS].sum(1) * on_page, in_title),
        "authors": _errors(chances[:, Role.AUTHORS] * on_page, in_byline) + (unclear or not whole),
        # One line more or less matters little in a long abstract.
        "abstract": _errors(as_abstract, in_abstract) / max(len(in_abstract) / 3, 1)
        + bool(re.match(r"[a-z]+ |.*[a-z,]$", abstract)),  # it seems cut in mid-sentence
    }
    return Front(title, authors, abstract, tuple(f for f in in_doubt if in_doubt[f] > DOUBT))


def _byline(lines: list[Line], likely: Table, title: list[int], abstract: list[int]) -> list[int]:
    """The likeliest line of authors, and the other likely ones of the same type or region."""
    end = title[-1] if title else 0
    free = [at for at in range(len(lines)) if at not in title and at not in abstract]
    under = range(end + 1, min(end + 6, abstract[0] if abstract else len(lines), len(lines)))
    named = [
        at
        for at in free
        if likely[at] > 0.3 or ((likely[at] > 0.01 or at in under) and _opens_with_name(lines[at]))
    ]
    if not named:  # a body such as "The Editors" may stand there
        return [at for at in under[:1] if _may_be_author(lines[at].text)]

    def rank(at: int) -> tuple[float, float]:
        """By likelihood, and among likely lines by nearness to the title."""
        line, last = lines[at], lines[end]
        apart = abs(line.y - last.y) + 300 * line_runs.is_beside(line, last)
        return min(likely[at], 0.8) * (1 if line.page == last.page else 0.3), -apart

    found, best = [], lines[first := max(named, key=rank)]
    for at in named:
        line = lines[at]
        if line.font == best.font and abs(line.size - best.size) < 0.3:
            least = 0.6 if line.page != best.page else 0.01 if at - 1 in found else 0.25
        else:
            elsewhere = line.page != best.page or (line.y < lines[end].y) != (best.y < lines[end].y)
            least = 1 if elsewhere or line_runs.is_beside(line, best) else 0.8
        if at == first or likely[at] > least:
            found.append(at)
    return found


def _address_signs(lines: list[Line], byline: list[int]) -> dict[int, int]:
    """For each line of the byline, the signs that it is the address of the author above it."""
    above, below = neighbours(lines)

    def setting(at: int) -> tuple[str, float, int]:
        return lines[at].font, lines[at].size, round(lines[at].y - lines[above[at]].y)

    heads = [at for at in byline if above[at] not in byline]
    addresses = {setting(below[at]) for at in heads if below[at] not in (-1, *byline)}
    signs = dict.fromkeys(byline, 0)
    for at in byline:
        upper, line = lines[above[at]], lines[at]
        is_under_author = above[at] in signs and signs[above[at]] < bylines.ADDRESS_SIGNS
        if is_under_author and not bylines.unwrapped(upper.marked, line.marked):
            other_type = line.font != upper.font or line.size < upper.size - 0.3
            amid_names = signs.get(above[above[at]], 1) < 1 and below[at] in byline
            in_layout = other_type + (setting(at) in addresses) - amid_names
            signs[at] = bylines.address_signs(upper.marked, line.marked, in_layout)
    return signs


def _opens_with_name(line: Line) -> bool:
    return any(map(bylines.is_likely_name, bylines.pieces(line.marked)[:1]))


def _may_be_author(text: str) -> bool:
    simple = wording.simplified(text)
    cued = any(cue.search(simple) for cue in wording.WORDS.values())
    cued = cued or any(heading.match(simple) for heading in wording.HEADINGS.values())
    return text.istitle() and text.count(" ") < 4 and not cued


def _authors(lines: list[Line]) -> tuple[tuple[str, ...], bool]:
    """The names, and whether the lines held nothing else that might be one."""
    texts: list[str] = []
    for line in lines:
        if texts and (both := bylines.unwrapped(texts[-1], line.marked)):
            texts[-1] = both
        else:
            texts.append(line.marked)
    lists = [bylines.names(text) for text in texts]
    whole = all(len(bylines.pieces(t)) == len(n) for t, n in zip(texts, lists, strict=True))
    whole = whole and not any(map(bylines.may_hold_address, texts, lists))
    if texts and not any(lists):  # one name alone, or a body such as "The Editors"
        lists = [[piece for piece in bylines.pieces(texts[0])[:1] if piece[0].isupper()]]
    return bylines.in_order(lists), whole


def _errors(inside: Table, chosen: list[int]) -> float:
    """How many lines the model expects to be wrongly taken or left, slight chances aside."""
    wrong = inside.copy()
    wrong[chosen] = 1 - inside[chosen]
    return float(wrong[wrong > 0.1].sum()) if chosen else 1


def _unlabelled(text: str, *headings: str) -> str:
    """Without a heading that is run in, as in "Abstract. We..."."""
    for heading in headings:
        if label := wording.HEADINGS[heading].match(text.lower().replace("é", "e")):
            rest = text[label.end() :]
            set_off = re.match(r" ?[.:：|—–-]+ ?" + r"| (?=[^a-z])" * (heading != "title"), rest)
            if set_off:
                return rest[set_off.end() :]
    return text
