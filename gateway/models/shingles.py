"""Measure how much text two papers share, from small sketches of their three-word runs."""

from typing import NamedTuple, Self

import numpy as np

from gateway.models import text
from gateway.models.text import Terms

HEAVY = 0.45  # the share from which a moderator should compare two papers

_FRONT = 5000  # characters of a full text, or of an abstract, that can hold an abstract
_SAMPLE = 512
_FEWEST = 12  # shingles needed to tell copying from a stock phrase


class Sketch(NamedTuple):
    """Sorted hashes. The smallest are a random sample on which all texts agree (Broder 1997)."""

    abstract: Terms
    front: Terms  # the start of the full text
    body: Terms  # a sample of all of it

    @classmethod
    def of(cls, title: str, abstract: str, full_text: str) -> Self:
        summary = _shingles(abstract[:_FRONT])
        if len(summary) < _FEWEST:
            summary = _shingles(f"{title} {abstract}"[:_FRONT])
        return cls(summary, _shingles(full_text[:_FRONT]), _shingles(full_text)[:_SAMPLE])

    def encode(self) -> bytes:
        lengths = [len(self.abstract), len(self.front)]
        return np.concatenate([lengths, *self]).astype("<u4").tobytes()

    @classmethod
    def decode(cls, encoded: bytes) -> Self:
        numbers = np.frombuffer(encoded, "<u4")
        return cls(*np.split(numbers[2:], np.cumsum(numbers[:2])))

    def marks(self) -> set[int]:
        """Choose the shingles to index. A copy is all but sure to keep one of them."""
        return {*self.abstract[:8].tolist(), *self.body[:64].tolist()}

    def share(self, other: "Sketch") -> float:
        """Estimate the largest part of either's abstract or text that the other has too."""
        if len(self.abstract) and np.array_equal(self.abstract, other.abstract):
            return 1.0
        # A full sample says nothing of hashes beyond its last.
        ends = [sketch.body[-1] for sketch in (self, other) if len(sketch.body) == _SAMPLE]
        end = min(ends, default=2**32 - 1)
        parts = []
        for one, two in ((self, other), (other, self)):
            parts.append(_part(one.abstract, np.union1d(two.abstract, two.front), _FEWEST))
            parts.append(_part(one.body[one.body <= end], two.body, 2 * _FEWEST))
        return max(parts)


def _part(shingles: Terms, within: Terms, fewest: int) -> float:
    return len(np.intersect1d(shingles, within, assume_unique=True)) / max(len(shingles), fewest)


def _shingles(prose: str) -> Terms:
    stems = text.terms(prose, bigrams=False)
    return np.unique(stems[:-2] * np.uint32(0x85EBCA6B) + stems[1:-1] * np.uint32(31) + stems[2:])
