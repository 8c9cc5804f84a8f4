"""The keyword referee, a parody of peer review: count, draw, add up."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import cast

from gateway.models import account
from gateway.models.referee.keywords import SCALE, Keyword
from gateway.models.text import words

WHIM = 5  # one draw in this many ignores the keyword's range


@dataclass(frozen=True)
class Manuscript:
    text: str
    authors: Sequence[str] = ()
    bibliography: Sequence[str] = ()
    preamble: str = ""


@dataclass(frozen=True)
class KeywordScore(account.Term):
    """A keyword (`label`), how often it occurs (`amount`) and the integer drawn (`weight`)."""

    place: str
    low: int
    high: int
    random: bool


@dataclass(frozen=True)
class Verdict:
    seed: int
    rows: tuple[KeywordScore, ...]

    @property
    def total(self) -> int:
        return int(sum(row.product for row in self.rows))

    @property
    def rejected(self) -> bool:
        return self.total <= 0


def count(manuscript: Manuscript, keywords: Sequence[Keyword]) -> Iterator[tuple[Keyword, int]]:
    """Each keyword that occurs in its place as whole words, and how often."""
    places = {
        "text": [manuscript.text],
        "authors": manuscript.authors,
        "bibliography": manuscript.bibliography,
        "preamble": [manuscript.preamble],
    }
    for place, parts in places.items():
        # Each word has a space of its own on both sides, so that repeats do not share one.
        spaced = "|".join(f" {'  '.join(words(part))} " for part in parts)
        for keyword in (keyword for keyword in keywords if keyword.place == place):
            wanted = " " + "  ".join(words(keyword.phrase))
            if wanted in spaced:
                plurals = spaced.count(f"{wanted}s ") if place == "text" else 0
                if occurrences := spaced.count(f"{wanted} ") + plurals:
                    yield keyword, occurrences


def judge(counts: Iterable[tuple[Keyword, int]], seed: int) -> Verdict:
    rows = account.weightiest(_draw(*counted, seed) for counted in counts)
    return Verdict(seed, cast(tuple[KeywordScore, ...], rows))


def _draw(keyword: Keyword, occurrences: int, seed: int) -> KeywordScore:
    # A hash, unlike `random`, is the same in every Python, and whatever else is on the list.
    digest = hashlib.sha256(f"{seed} {keyword.place} {keyword.phrase}".encode()).digest()
    number, whim = divmod(int.from_bytes(digest), WHIM)
    low, high = (keyword.low, keyword.high) if whim else (-SCALE, SCALE)
    drawn = low + number % (high - low + 1)
    return KeywordScore(
        keyword.phrase, occurrences, drawn, keyword.place, keyword.low, keyword.high, not whim
    )
