"""Accents in Unicode or TeX spelling, and lists of authors. Linear in time: the daemon runs it."""

import re
import unicodedata

_MARKS = dict(zip("`'^~=u.\"rHvdckb", "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308"
                  "\u030a\u030b\u030c\u0323\u0327\u0328\u0331", strict=True))  # fmt: skip
_LETTERS = dict(zip(re.findall(r"\w+", "ss aa AA ae AE oe OE dj DJ dh DH th TH o O l L i j"),
                    "ßåÅæÆœŒđĐðÐþÞøØłŁıȷ", strict=True))  # fmt: skip
# Unicode does not take these letters apart.
_PLAIN = str.maketrans(
    dict(zip("øØłŁđĐðÐıȷħĦ", "oOlLdDdDijhH", strict=True))
    | {"ß": "ss", "ẞ": "SS", "æ": "ae", "Æ": "AE", "œ": "oe", "Œ": "OE", "þ": "th", "Þ": "TH"}
    | dict.fromkeys([*map(chr, range(0x300, 0x370)), "\xad"])
)
_SPELLED = re.compile(
    rf"""(?P<brace>\{{)? \\ (?:
          (?P<mark>[`'^~=."]|[uvrHdckb](?![A-Za-z])) [ ]? (?P<inner>\{{[ ]?)?
          (?:(?P<base>[^\W\d_]) | \\(?P<dotless>[ij])(?![A-Za-z])[ ]?) (?(inner)\}})
        | (?P<letter>{"|".join(_LETTERS)}) (?![A-Za-z]) (?:\{{\}}|[ ])?
      ) (?(brace)\}})
    | \$[^$]{{1,400}}+\$ | \\[A-Za-z]++\{{? | \\.""",
    re.VERBOSE,
)

_ADDRESS = re.compile(r"(?i)(?:\be-?mail:? ?)?(?:\{[^{}@]{0,200}+\}|(?<![\w.+-])[\w.+'-]{1,64}+)@[\w.-]++")
_FOOTNOTE = re.compile(r"\$[^$]{0,40}+\$|[\d¹²³⁰-⁹ᵃ-ᶻ*∗⋆★†‡§¶‖#✉^]")
_JOINT = re.compile(r"(?<!\S)(?:and|AND|And|\\and|und|et(?! al))(?!\S)|\\?&|[;；\n·•|]")
_SUFFIX = re.compile(r"(?:Jr|Sr|JR|SR)\.?|II|III|IV")
_INITIALS = re.compile(r"(?:[^\W\d_][a-z]?\.[ -]*)*[^\W\d_](?:[a-z]?\.)?")
_PARTICLE = re.compile(r"\b(?:van|von|de[nrl]?|della|d[aiou]|dos|l[ae]|te[nr]|el|al)\b ", re.I)
_GROUP = re.compile(r"(?i)\b(?:collaborations?|consortium|team|group|project)\b")
_FILLER = re.compile(r"(?i)^(?:(?:by|for|on behalf of) )|\bet\.? al\b\.?|^others$")


def untex(text: str) -> str:
    """Turn TeX's accents and special letters into Unicode; leave maths and all else alone."""
    return unicodedata.normalize("NFC", _SPELLED.sub(_letter, text) if "\\" in text else text)


def _letter(found: re.Match[str]) -> str:
    if found["mark"]:
        return (found["base"] or found["dotless"]) + _MARKS[found["mark"]]
    return _LETTERS.get(found["letter"], found[0])


def fold(text: str) -> str:
    """Reduce either spelling to the same unaccented letters, for searching. Case is kept."""
    if "\\" in text:
        text = untex(text)
    if text.isascii():
        return text
    return unicodedata.normalize("NFC", unicodedata.normalize("NFKD", text).translate(_PLAIN))


def split_authors(text: str) -> tuple[str, ...]:
    """The names in a list of authors, given names first, without affiliations or addresses."""
    text = _outside_brackets(_ADDRESS.sub(" ", untex(text)))
    text = _FOOTNOTE.sub(" ", text).replace("~", " ").replace("\\ ", " ")
    names: list[str] = []
    for group in _JOINT.split(re.sub("[，、]", ",", text)):
        parts = [name for part in group.split(",") if (name := _tidy(part))]
        names += _names(parts)
    return tuple(names)


def _outside_brackets(text: str) -> str:
    kept, depth = [], 0
    for piece in re.split(r"([()\[\]<>（）])", text):
        if piece in ("(", "[", "<", "（"):
            depth += 1
        elif piece in (")", "]", ">", "）"):
            depth = max(depth - 1, 0)
        elif not depth:
            kept.append(piece)
    return " ".join(kept)


def _tidy(part: str) -> str:
    words = [word for word in re.sub("[{}]", "", part).split() if "@" not in word]
    name = _FILLER.sub("", " ".join(words)).strip(" :-–\\").lstrip(". ")
    return name if any(map(str.isalpha, name)) else ""


def _names(parts: list[str]) -> list[str]:
    return parts
