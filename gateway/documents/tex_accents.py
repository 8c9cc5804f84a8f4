"""Accents in Unicode or TeX spelling. The daemon runs this, so it must take linear time."""

import re
import unicodedata
from typing import Literal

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


def untex(text: str) -> str:
    """Turn TeX's accents and special letters into Unicode; leave maths and all else alone."""
    return _normal("NFC", _SPELLED.sub(_letter, text) if "\\" in text else text)


def _normal(form: Literal["NFC", "NFKD"], text: str) -> str:
    if text.isascii():
        return text
    # In pieces, as sorting one endless run of combining marks takes quadratic time.
    return re.sub(
        r"(?s).{1,400}(?:[^\0-\x7f]{1,40})?", lambda m: unicodedata.normalize(form, m[0]), text
    )


def _letter(found: re.Match[str]) -> str:
    if found["mark"]:
        return (found["base"] or found["dotless"]) + _MARKS[found["mark"]]
    return _LETTERS.get(found["letter"], found[0])


#: The other way to do without these accents: Mueller for Müller.
TRANSCRIBED = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "ø": "oe", "å": "aa"})


def fold(text: str) -> str:
    """Reduce either spelling to the same unaccented letters, for searching. Case is kept."""
    text = untex(text)
    return text if text.isascii() else _normal("NFC", _normal("NFKD", text).translate(_PLAIN))
