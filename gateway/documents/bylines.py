"""The people in a printed byline, less their marks, degrees and addresses."""

import re
from collections.abc import Iterable, Sequence

from gateway.documents.names import DEGREE, FULL_STOP, PARTICLES, SUFFIX, is_given_name
from gateway.documents.pdf import GAP, RAISED
from gateway.documents.wording import WORDS, mentions, nameness, simplified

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
_DEGREES_OR_ACRONYM = rf"(?:(?:{DEGREE}|[A-Z]{{2,4}}$) ?)+"
_PARTICLE = re.compile(
    rf"(?<!\S)(?:{PARTICLES}|dello|les|te|ul|bint?i?|ben|[yei]|zu[rm]|af|op|het) "
)
_WORD = re.compile(r"(?:[^\W\d_]|[-‐‑–.'’`´\u0300-\u036f])+")
_INITIAL = re.compile(r"(?:[^\W\d_a-z][a-z]?\.-?)+|[^\W\d_a-z]")
_ACRONYM = re.compile(r"\b(?!(?:II+|IV|JR|SR)\b)[A-Z]{2,}\b")
_UNSPACED = re.compile(r"[\u3040-\u9fff\uac00-\ud7af]{2,4}")  # Chinese, Japanese and Korean
_CONJUNCTION = re.compile(r"[;&]|\b(?:and|AND)\b")
_PLACE_PREFIX = re.compile(r"(?:New|Los|Las|San|Santa|São|South|North|United|St\.?|Tel) |Hong Kong")
# These are seldom people, but may be: TU and Tech are family names too.
_SHORT_INSTITUTION = re.compile(r"(?:TU|UC|KU|RWTH) [A-Z]|.* (?:Tech|Researcher|Scholar)$")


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


def _is_country(text: str) -> bool:
    is_place = _is_place(text) or WORDS["place"].fullmatch(simplified(text))
    return bool(is_place) and not re.search(r"(?i)road|street|avenue|box|campus|university", text)


def _is_employer(text: str) -> bool:
    return mentions("institution", text) or bool(_SHORT_INSTITUTION.match(text))


def next_author(before: str, name: str, after: str) -> tuple[bool, bool]:
    """Whether a name after an author's institution is a person, not a place; and whether surely.

    `before` and `after` are its neighbours between commas; `before` is "and" for a conjunction.
    """
    first, is_prefixed = name.replace(".", ". ").split()[0], bool(_PLACE_PREFIX.match(name))
    if mentions("group", name) or (_INITIAL.fullmatch(first) and not is_prefixed):
        return True, True
    is_set_off = before == "and" or _is_country(before) or _is_employer(after)
    goes_on = _is_country(after) or bool(re.fullmatch("[A-Z]{2}", after))  # or a state's code
    signs = is_given_name(first) + is_set_off - is_prefixed - goes_on
    # A given name alone is not enough: Ann Arbor has one.
    return signs > (0 if is_set_off or nameness(name)[-1:] == [1] else 1), signs not in (0, 1)


def may_open_address(name: str, after: str) -> bool:
    """Whether what follows an author may be an address, though it names no known institution."""
    if " " in name:
        return bool(_SHORT_INSTITUTION.match(name)) or next_author("", name, after) == (False, True)
    is_town = " " in after and not _is_employer(after) and not next_author("", after, "")[0]
    return is_town or bool(_ACRONYM.fullmatch(name)) or _is_country(name) or _is_country(after)


def has_address(marked: str) -> bool:
    """Whether a line opens with an author, and goes on to an institution."""
    first, *rest = pieces(marked, DEGREE) or [""]
    return is_name(first) and not _is_employer(first) and any(map(_is_employer, rest))


def pieces(marked: str, skipped: str = _DEGREES_OR_ACRONYM) -> list[str]:
    """What stands between the separators and marks of a line, be it a name or not."""
    found: list[str] = []
    for piece in _SEPARATOR.split(_MARK.sub(",", marked)):
        piece = re.sub(r"\((?![^()]*Collaboration)[^()]*\)|[(){}]", " ", piece)
        piece = _PREFIX.sub("", " ".join(piece.split())).strip(" -–\\").lstrip(". ")
        piece = FULL_STOP.sub("", piece)
        if SUFFIX.fullmatch(piece) and found:
            found[-1] += " " + piece
        elif len(piece) > 1 and not re.fullmatch(skipped, piece):
            short = _TRAILING.sub("", piece)
            found.append(short if " " in short else piece)
    return found


def names(marked: str) -> list[str]:
    """The names in one line or list, less the addresses that follow them."""
    found: list[str] = []
    for cell in marked.split(GAP):
        in_address, start = False, len(found)
        stretches = _CONJUNCTION.split(_MARK.sub(",", cell))
        parts = [part for stretch in stretches for part in ("and", *pieces(stretch, DEGREE))]
        for before, part, after in zip(parts, parts[1:], [*parts[2:], ""], strict=False):
            follows_author = len(found) > start
            if not is_name(part) or _is_place(part) or re.fullmatch(_DEGREES_OR_ACRONYM, part):
                in_address |= _is_address(part) or (follows_author and _is_employer(part))
            elif follows_author and _is_employer(part) and not next_author("", part, "")[0]:
                in_address = True
            elif in_address and not follows_author:  # a line of addresses
                found += [_in_usual_case(part)] * is_likely_name(part)
            elif not in_address or next_author(before, part, after)[0]:
                found.append(_in_usual_case(part))
                in_address = False
        if not found and _is_inverted(parts := pieces(cell)):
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
    goes_on = OPEN_ENDED.search(upper) or re.search(r"(?i)(?:^|, )(?:and|&) ", lower)
    if goes_on or is_marked or (has_address(upper) and has_address(lower)):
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
    parts = pieces(marked, DEGREE)
    is_mixed = any(not is_name(part) or _is_employer(part) for part in parts)
    return bool(found) and sum(map(is_name, parts or found)) > 1 and (is_odd or is_mixed)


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
    whole = (is_name(tail) or has_address(upper)) and is_name(SUFFIX.sub("", head))
    whole = whole and (_is_place(tail) or not _INITIAL.fullmatch(tail.split()[-1]))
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
