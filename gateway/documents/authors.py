"""Lists of authors, and what tells a name from an affiliation. Linear: the daemon runs it."""

import re
from itertools import pairwise

from gateway.documents.tex_accents import untex

_ADDRESS = re.compile(
    r"(?i)(?:e-?mail ?:? ?)?(?:\{[^{}@]{0,200}+\}|(?<![\w.+-])[\w.+'-]{1,64}+)@[\w.-]++"
)
_FOOTNOTE = re.compile(r"\$[^$]{0,40}+\$|[\d¹²³⁰-⁹ᵃ-ᶻ*∗⋆⋄★†‡§¶‖#✉^]")
_AND = re.compile(r"(?<![^\s,])(?:and|AND|And|\\and|und|et(?! al))(?!\S)|\\?&")
_CLOSED = "\x1a"  # where a bracket was, which may be all that parts two names
_COMMA = (
    rf"[,:·•|]| / | (?=(?:for|on behalf of) the )|{_CLOSED}(?= *+[^\s{_CLOSED}]++ ++[^\s{_CLOSED}])"
)
_SEPARATOR = re.compile(rf"[,;]|{_AND.pattern}")
_SUFFIX = re.compile(r"\b(?:(?:Jr|Sr|JR|SR)\.?|II|III|IV)$")
_DEGREE = re.compile(
    r"Ph\.? ?D\.?|MD|MSc|MPH|FRS|IEEE|(?:(?:Graduate|Student|Senior|Life|Member|Fellow) ?){1,3}"
)
_PLACE = re.compile(r"(?:New|Los|Las|San|Santa|São|South|North|St\.|Hong|Tel|The) ")
_INITIALS = re.compile(r"(?:[^\W\d_a-z][a-z]?\.[ -]?){0,5}[^\W\d_a-z](?:[a-z]?\.)?")
_PARTICLE = re.compile(r"(?<!\S)(?i:v[ao]n|de[nrl]?|della|d[aiou]s?|l[ae]|te[nr]|[ae]l|bin|y|'t) ")
_GROUP = re.compile(r"(?i)\b(?:collaborations?|consortium|team)\b")
_FILLER = re.compile(
    r"(?i)^(?:(?:by|for(?= the)|on behalf of|dr\.?|prof\.?|professor) )+|"
    r"\bet\.? al\b\.?|^(?:others|e-?mails?)$"
)
_NO_NAME = re.compile(
    r"(?i)\b(?:of|for|with|from|using|via|towards?|version|received|accepted|dated|corresponding|"
    r"january|february|september|october|november|december|united (?:states|kingdom)|"
    r"road|avenue|o\. box|abstract|editor|edited|communicated)\b"
)
_INSTITUTION = re.compile(
    r"(?i)\b(?:univ(?:ersi\w+|\.)|i[n]?stitu\w+|d[eéi]part[ei]?ment\w*|departamento|dept|"
    r"laborato\w+|labs?|school|college|facult\w+|cent(?:er|re|ro)|academy|observato\w+|"
    r"hospital|research|sciences?|technolog\w+|physics|mathematics|engineering|division|"
    r"corporation|inc|ltd|gmbh|polytech\w+|politec\w+|[eé]cole|foundation|sezione|"
    r"(?-i:CERN|MIT|CNRS|INFN|DESY|NASA|ETH|EPFL|USA|UK|Google|Microsoft|Caltech))\b"
)


def split_authors(text: str) -> tuple[str, ...]:
    """The names in a list of authors, given names first, without affiliations or addresses."""
    text = _outside_brackets(_ADDRESS.sub(",", untex(text)))
    text = _FOOTNOTE.sub(" ", re.sub(r"~|\\[ ,]", " ", re.sub("[，、]", ",", text)))
    groups = [
        parts
        for line in _unwrapped(text)
        for group in re.split("[;；]", line)
        for parts in _groups(group)
    ]
    names = [name for parts in groups for name in _names(parts, alone=len(groups) == 1)]
    # An institution may be the only author.
    return tuple(names or filter(is_affiliation, _pieces(text)[:1]))


def name_pieces(line: str) -> list[str]:
    """What stands between the separators of a printed byline, be it a name or not."""
    line = _FOOTNOTE.sub(" ", _outside_brackets(_ADDRESS.sub(",", line)))
    return _pieces(_SEPARATOR.sub(",", line))


def _pieces(text: str) -> list[str]:
    pieces: list[str] = []
    for piece in filter(None, map(_tidy, re.split(_COMMA, text))):
        if _SUFFIX.fullmatch(piece) and pieces and not _SUFFIX.search(pieces[-1]):
            pieces[-1] += " " + piece
        else:
            pieces.append(piece)
    return pieces


def is_affiliation(text: str) -> bool:
    """Whether a text names an institution, rather than people or a collaboration."""
    return bool(_INSTITUTION.search(text)) and not _GROUP.search(text)


def looks_like_name(text: str) -> bool:
    """Whether a text is two to six capitalised words, or names a collaboration."""
    words = _PARTICLE.sub("", text).split()
    if _GROUP.search(text):
        return len(words) < 8
    if _NO_NAME.search(text):
        return False
    shaped = not _INITIALS.fullmatch(text) and all(
        re.fullmatch(r"(?:[^\W\d_]|[-‐–.'’\u0300-\u036f])+", w) and not w.islower() for w in words
    )
    return shaped and 2 <= len(text.replace(".", ". ").split()) <= 6 and not is_affiliation(text)


def _outside_brackets(text: str) -> str:
    kept: list[str] = []
    opened: list[int] = []
    for piece in re.split(r"([(\[<（][^()\[\]<>（）,;\n]*+|[)\]>）])", text):
        if piece.startswith(("(", "[", "<", "（")):
            opened.append(len(kept))  # if it is never closed, only this first phrase is lost
        elif piece in (")", "]", ">", "）"):
            kept[opened.pop() if opened else len(kept) :] = [_CLOSED]
        else:
            kept.append(piece)
    return " ".join(kept)


def _unwrapped(text: str) -> list[str]:
    """Join the lines of a wrapped list; keep apart those that hold an author each."""
    lines = [line.strip() for line in text.split("\n") if line.strip()]
    joined = lines[:1]
    for before, line in pairwise(lines):
        last, first = _SEPARATOR.split(before)[-1], _SEPARATOR.split(line)[0]
        if before.count(",") == line.count(",") == 1 and len(before) < 30:
            wrapped = False  # "Last, First"
        elif last == before or last.endswith(_CLOSED) or is_affiliation(before):
            wrapped = bool(_INITIALS.fullmatch(last.strip()))
        else:
            words = (len(piece.replace(_CLOSED, "").split()) for piece in (last, first))
            wrapped = min(words) < 2 or len(before) > 55 or last.endswith(".")
        joined += [" " if wrapped else "\n", line]
    return "".join(joined).split("\n")


def _groups(text: str) -> list[list[str]]:
    """The pieces between commas, for each stretch between two "and"s, less any addresses."""
    groups: list[list[str]] = []
    address = False
    for stretch in _AND.split(text):
        parts: list[str] = []
        for part in _pieces(stretch):
            if is_affiliation(part):
                address = True
            elif not address or (looks_like_name(part) and not _PLACE.match(part)):
                parts.append(part)
                address = False
        groups += [parts] if parts else []
    return groups


def _tidy(part: str) -> str:
    words = [word for word in re.sub(f"[{{}}{_CLOSED}]", "", part).split() if "@" not in word]
    name = _FILLER.sub("", " ".join(words).strip(" :-–\\").lstrip(". ")).strip()
    name = re.sub(r"(?<=[^\W\d_]{3})\.$", "", name)  # a sentence's full stop
    return name if any(map(str.isalpha, name)) and not _DEGREE.fullmatch(name) else ""


def _names(parts: list[str], alone: bool) -> list[str]:
    """Put "Last, First" the right way round."""
    pairs = list(zip(parts[::2], parts[1::2], strict=False))
    if len(parts) % 2 or not all(_is_inverted(*pair, len(parts) == 2) for pair in pairs):
        return parts
    bare = all(" " not in part and "." not in part and len(part) > 1 for part in parts)
    if alone and bare and len(parts) > 2:
        return parts  # surnames alone
    names = []
    for last, given in pairs:
        given, _, suffix = given.rpartition(" ") if _SUFFIX.search(given) else (given, "", "")
        last, _, early = last.rpartition(" ") if _SUFFIX.search(last) else (last, "", "")
        names.append(" ".join(filter(None, (given, last, early, suffix))))
    return names


def _is_inverted(last: str, given: str, only: bool) -> bool:
    if _GROUP.search(last + " " + given) or not re.search("[A-Za-zА-я]", last):
        return False
    last, given = (_SUFFIX.sub("", part).strip() for part in (last, given))
    surname = _PARTICLE.sub("", last)
    if _INITIALS.fullmatch(given):
        return True
    if "." in surname or re.match(r"\w\. ?\w\w", given):
        return False
    # "van Dam, Jan" is one person, but "Bin Wang, Elcio Abdalla" are two.
    if " " not in last or (" " not in surname and (last[0].islower() or " " not in given)):
        return True
    return only and " " not in given
