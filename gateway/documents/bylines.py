"""The people in a printed byline, less their marks, degrees and addresses."""

import re
from collections.abc import Iterable, Sequence

from gateway.documents.names import DEGREE, FULL_STOP, PARTICLES, SUFFIX, is_given_name
from gateway.documents.pdf import GAP, RAISED
from gateway.documents.wording import mentions, nameness, simplified

ADDRESS_SIGNS = 2  # with so many a line is an address; with one more, beyond doubt
OPEN_ENDED = re.compile(rf"(?:[,;&]|\band)[\s{RAISED}*]*$")

_MARK = re.compile(
    rf"{RAISED}[^{RAISED}]*{RAISED}|https?://\S+|\{{[^{{}}]{{0,200}}\}} ?@\S+|"
    r"(?i:e-?mail)\b:?|(?<!\S)[^\s@,]*+@[^\s,]+|"
    r"\((?![^()]*Collaboration)[^()]{0,200}(?:\)|$)(?! ?[A-Z][\w-]+ *(?:[,\v]|$))|"
    r"\[[^\[\]]{0,80}\]|"
    r"(?<![A-Z\d])\d++[a-z]?\b|[¹²³⁰-⁹ᵃ-ᶻ*∗⋆⋄★†‡§¶‖#✉+^$?\ue000-\uf8ff\u2190-\u2bff]"
)
_SEPARATOR = re.compile(
    rf"[,;:·•∙|/&，、{GAP}]|(?<![^\s,])(?:and|AND|And|und|et(?! al)|with|on|at)(?!\S)| [–—-] |"
    r"(?i:\b(?:for|on behalf of)(?= the ))"
)
_PREFIX = re.compile(r"(?i)^(?:(?:by|authors?|dr\.?|prof\.?|professor|mrs?\.) )+|\bet\.? al\b\.?")
_TRAILING = re.compile(rf"(?: (?:{DEGREE}|[a-z]|iD|ID))+$")
_PARTICLE = re.compile(
    rf"(?<!\S)(?:{PARTICLES}|dello|les|te|ul|bint?i?|ben|[yei]|zu[rm]|af|op|het) "
)
_WORD = re.compile(r"(?:[^\W\d_]|[-‐‑–.'’`´\u0300-\u036f])+")
_INITIAL = re.compile(r"(?:[^\W\d_a-z][a-z]?\.-?)+|[^\W\d_a-z]")
_ACRONYM = re.compile(r"\b(?!(?:II+|IV|JR|SR)\b)[A-Z]{2,}\b")
_UNSPACED = re.compile(r"[\u3040-\u9fff\uac00-\ud7af]{2,4}")  # Chinese, Japanese and Korean


def is_name(text: str) -> bool:
    """Whether a text is shaped like one person's name or a collaboration's."""
    words = _PARTICLE.sub("", text).split()
    if mentions("group", text):
        return 1 < len(words) < 9 and not text.islower()
    if not all(_WORD.fullmatch(word) and not word.islower() for word in words):
        return False
    spelled = [word for word in words if not _INITIAL.fullmatch(word)]
    if not (spelled and 2 <= len(text.replace(".", ". ").split()) <= 7):
        return bool(_UNSPACED.fullmatch(text))
    known = nameness(" ".join(spelled))
    if mentions("institution", text) and (len(spelled) > 2 or 1 not in known[-1:]):
        return False
    # Brown and Young are ordinary words too, so one of those may stand by a name or an initial.
    return known.count(-1) <= known.count(1) + (len(spelled) < len(words) or 0 in known)


def is_likely_name(text: str) -> bool:
    """Whether a text is shaped like a name, and also has an initial or a word known as a name."""
    initialled = any(_INITIAL.fullmatch(word) for word in text.split())
    known = sum(nameness(text)) + initialled
    return is_name(text) and (mentions("group", text) or (known > 0 and not _is_address(text)))


def _is_address(text: str) -> bool:
    return mentions("institution", text) or mentions("place", text)


def pieces(marked: str) -> list[str]:
    """What stands between the separators and marks of a line, be it a name or not."""
    found: list[str] = []
    for piece in _SEPARATOR.split(_MARK.sub(",", marked)):
        piece = re.sub(r"\((?![^()]*Collaboration)[^()]*\)|[(){}]", " ", piece)
        piece = _PREFIX.sub("", " ".join(piece.split())).strip(" -–\\").lstrip(". ")
        piece = FULL_STOP.sub("", piece)
        if SUFFIX.fullmatch(piece) and found:
            found[-1] += " " + piece
        elif len(piece) > 1 and not re.fullmatch(rf"(?:(?:{DEGREE}|[A-Z]{{2,4}}$) ?)+", piece):
            short = _TRAILING.sub("", piece)
            found.append(short if " " in short else piece)
    return found


def names(marked: str) -> list[str]:
    """The names in one line or list. After an address, only a likely name counts."""
    found: list[str] = []
    for cell in marked.split(GAP):
        in_address = False
        parts = pieces(cell)
        for part in parts:
            if is_likely_name(part) if in_address else is_name(part) and not _is_place(part):
                found.append(_in_usual_case(part))
            elif _is_address(part):
                in_address = True
        if not found and _is_inverted(parts):
            found = [f"{given} {last}" for last, given in zip(parts[::2], parts[1::2], strict=True)]
    return found


def _is_place(text: str) -> bool:
    return mentions("place", text.rpartition(" ")[2]) and sum(nameness(text)) < 1


def _is_inverted(parts: list[str]) -> bool:
    """Whether a list goes "Lee, A., Kim, B."."""
    pairs = zip(parts[::2], parts[1::2], strict=True)
    return not len(parts) % 2 and all(is_likely_name(f"{given} {last}") for last, given in pairs)


def address_signs(upper: str, lower: str, in_layout: int) -> int:
    """How many signs say that a line of names, right under an author, is an address instead.

    `in_layout` counts those of type and place. A name with no initial or known given name adds
    one, as "Palo Alto" does. An acronym, where the author has none, adds two.
    """
    is_marked = RAISED in lower and not lower.startswith(RAISED)
    if OPEN_ENDED.search(upper) or is_marked or re.search(r"(?i)(?:^|, )(?:and|&) ", lower):
        return 0

    def in_wording(name: str) -> int:
        if mentions("group", name):
            return -in_layout
        if _ACRONYM.search(name) and not any(map(_ACRONYM.search, names(upper))):
            return 2
        words = name.replace(".", ". ").split()
        return not (is_given_name(words[0]) or any(map(_INITIAL.fullmatch, words)))

    return in_layout + min(map(in_wording, names(lower)), default=-in_layout)


def may_hold_address(marked: str, found: Sequence[str]) -> bool:
    """Whether one of a line's names may be a place: "Ann Lee, Palo Alto, USA", "Bo Kim, TU Ulm"."""
    people = [name for name in found if not mentions("group", name)]
    in_capitals = all(re.search(r"\b[A-Z]+\b(?!\.)", name) for name in people)  # "Lee A, Kim BC"
    is_odd = any(map(_ACRONYM.search, people)) and not in_capitals
    rest = [part for part in _SEPARATOR.split(_MARK.sub(",", marked)) if not is_name(part)]
    return len(found) > 1 and (is_odd or any(map(_is_address, rest)))


def unwrapped(upper: str, lower: str) -> str | None:
    """Two lines of a byline as one, if a name is broken over them."""
    before, after = pieces(upper), pieces(lower)
    if not (before and after and lower.startswith(after[0][:1])):
        return None
    tail, head = before[-1], after[0]
    if upper.endswith(("-", "‐")):
        return (upper[:-1] if lower[0].islower() else upper) + lower
    if re.search(r"(?:^|[\s,])[A-Z]$", upper):
        return f"{upper} {lower}"
    whole = is_name(tail) and is_name(SUFFIX.sub("", head))
    whole = whole and not _INITIAL.fullmatch(tail.split()[-1])
    is_open = upper.endswith(tail) and len(before) > 1 and GAP not in upper[-len(tail) - 3 :]
    return f"{upper} {lower}" if is_open and not whole and is_name(f"{tail} {head}") else None


def in_order(lists: Iterable[list[str]]) -> tuple[str, ...]:
    """The lists as one. Namesakes may share a list; a name in a later list is the same person."""
    found: list[str] = []
    seen: set[str] = set()
    for listed in lists:
        keys = [re.sub(r"\W", "", simplified(name)) for name in listed]
        found += [name for name, key in zip(listed, keys, strict=True) if key not in seen]
        seen.update(keys)
    # "Lee A, Kim BC", as in medicine.
    turned = [re.fullmatch(r"(.*[a-zà-ž]) ((?:[A-Z]\.?){1,3})", name) for name in found]
    if len(found) > 1 and all(turned):
        return tuple(f"{name[2]} {name[1]}" for name in turned if name)
    return tuple(found)


def _in_usual_case(name: str) -> str:
    if not name.isupper():
        return name
    name = re.sub(r"(?<= )(?:V[ao]n|De[nr]?)(?= )", lambda word: word[0].lower(), name.title())
    return re.sub(r" I(?:ii?|v)$", lambda suffix: suffix[0].upper(), name)
