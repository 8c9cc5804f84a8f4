"""Weighs the evidence, and finds a reason to show with a paper."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from gateway.models.recommender import Document, Reason, Taste
from gateway.models.recommender.evidence import Evidence, Told
from gateway.models.recommender.library import Library, Matrix

#: From `benchmarks/recommender.py DATA fit`.
WEIGHTS = {
    "authors' citations": 0.39,
    "best author's citations": 0.23,
    "fresh references": 0.3,
    "rising references": 0.42,
    "talk": -0.93,
    "text": 0.21,
    "authors": 0.02,
    "circle's text": 1.04,
    "circle's field": 0.61,
    "cites the circle": 0.14,
    "authors cite the circle": 0.14,
    "circle cites the authors": 0.17,
}
#: Set by judgement, as there are no dislikes to fit it on: about half of what a like's text weighs.
DISLIKE = {"disliked text": -0.8}
ALIKE = 0.06  # the cosine from which two texts are said to be alike
SOMEWHAT_ALIKE = 0.03  # about three times that of any two papers
_CELLS = 200_000  # readers times candidates that are scored at a time


@dataclass(frozen=True)
class Ranking:
    """The candidates for one reader. A candidate is known by its position among them."""

    order: list[int]  # best first; papers that the reader has named come last
    _taste: Taste
    _candidates: Sequence[Document]
    _rows: list[int]  # of the reader's wanted papers, in the next two
    _text: Matrix
    _authors: Matrix

    @property
    def is_personal(self) -> bool:
        return bool(self._taste.keys)

    def reason(self, position: int) -> Reason | None:
        """The plainest tie between a candidate and the reader's papers, if it has any."""
        wanted, own = self._taste.wanted, len(self._taste.own)
        if not wanted or self._candidates[position].key in self._taste.keys:
            return None
        references = set(self._candidates[position].references)
        cited = np.array([paper.key in references for paper in wanted])
        text = self._text[self._rows, position]
        for kind, fits in (
            ("cites", cited & (np.arange(len(wanted)) < own)),
            ("cites", cited),
            ("like", text >= ALIKE),
            ("author", self._authors[self._rows, position]),
            ("somewhat", text >= SOMEWHAT_ALIKE),
        ):
            if fits.any():
                closest = int(np.where(fits, text, -1).argmax())
                return Reason(kind, wanted[closest].key, closest < own)  # type: ignore[arg-type]
        return None


class Ranker:
    """Ranks one or more candidates. A library knows them best if it has them."""

    def __init__(self, library: Library, candidates: Sequence[Document]) -> None:
        self._library, self._candidates = library, candidates
        self._evidence = Evidence(library, candidates)
        self._general = _weighed(self._evidence.general())
        self._position = {paper.key: n for n, paper in enumerate(candidates)}

    def rank(self, tastes: Sequence[Taste]) -> Iterator[Ranking]:
        """A reader's ranking does not depend on who else is ranked."""
        text, authors = self._evidence.new.text.T, self._evidence.new.authors.T
        step = max(1, _CELLS // len(self._candidates))
        for start in range(0, len(tastes), step):
            some = tastes[start : start + step]
            told = Told(self._library, some)
            scores = self._general + _weighed(self._evidence.personal(told))
            ties = (told.rows.text @ text).toarray(), (told.rows.authors @ authors > 0).toarray()
            for taste, row in zip(some, scores, strict=True):
                row[[self._position[key] for key in taste.keys if key in self._position]] -= 1000
                order = np.argsort(-row.round(4), kind="stable").tolist()
                rows = [told.row[paper.key] for paper in taste.wanted]
                yield Ranking(order, taste, self._candidates, rows, *ties)


def _weighed(evidence: dict[str, Matrix]) -> Matrix:
    weights = WEIGHTS | DISLIKE
    return sum(weights[name] * values for name, values in evidence.items())
