"""The referee's keyword file, which operators edit."""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from gateway.errors import OperatorError
from gateway.models import DATA
from gateway.models.text import words

DEFAULT_FILE = DATA / "referee-keywords.txt"
PLACES = ("text", "authors", "bibliography", "preamble")
SCALE = 10  # every range, and every wholly random draw, lies within plus and minus this

_LINE = re.compile(
    r"(.*?[^\s,;:=])[\s,;:=]+([+-]?\d{1,9})(?:\s*(?:\.\.|to)\s*|[\s,;]+)([+-]?\d{1,9})"
)


@dataclass(frozen=True)
class Keyword:
    place: str
    phrase: str
    low: int
    high: int

    @property
    def key(self) -> str:
        """The same for all spellings that count the same occurrences."""
        return " ".join(words(self.phrase))

    def shifted(self, shift: int) -> Self:
        """Move the range, as far as the scale allows."""
        shift = max(-SCALE - self.low, min(shift, SCALE - self.high))
        return replace(self, low=self.low + shift, high=self.high + shift)


def load_keywords(path: Path | None) -> list[Keyword]:
    """Read a keyword file, or ours. A fault is reported with its line."""
    path = path or DEFAULT_FILE
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise OperatorError(f"{path} is not UTF-8; save the keyword file as UTF-8") from None
    except OSError as error:
        raise OperatorError(f"{path}: {error.strerror}; see `gateway referee --keywords`") from None
    found: dict[tuple[str, str], Keyword] = {}
    place = PLACES[0]
    for number, written in enumerate(re.sub("[−–]", "-", text).split("\n"), 1):
        line = " ".join(written.replace('"', "").partition("#")[0].split()).strip(" ,;")
        try:
            if heading := re.fullmatch(r"\[ ?(.*?) ?\]", line):
                if (place := heading[1].lower()) not in PLACES:
                    raise ValueError(f"is not one of [{'], ['.join(PLACES)}]")
            elif line:
                keyword = _keyword(place, line)
                if found.setdefault((place, keyword.key), keyword) is not keyword:
                    raise ValueError(f"repeats a keyword of [{place}]")
        except ValueError as error:
            raise OperatorError(f"{path}, line {number}: {line!r} {error}") from None
    if not found:
        raise OperatorError(f"{path} has no keywords, so every paper would be rejected")
    return list(found.values())


def _keyword(place: str, line: str) -> Keyword:
    parts = _LINE.fullmatch(line)
    if not parts or not words(parts[1]):
        raise ValueError("is not a keyword and two whole numbers, such as `dark matter -2 5`")
    keyword = Keyword(place, parts[1], int(parts[2]), int(parts[3]))
    if not -SCALE <= keyword.low <= keyword.high <= SCALE:
        raise ValueError(f"needs the lower number first, and both from -{SCALE} to {SCALE}")
    return keyword
