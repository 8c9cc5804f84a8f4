"""The candidates and the papers before them, as sparse matrices with a row for each paper."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from gateway.models.recommender import Document
from gateway.models.text import Terms, Vocabulary, terms, words

Matrix = Any  # scipy's CSR matrix, or a numpy array
YEAR = 365.25 * 86400
VOCABULARY_PAPERS = 4000  # the latest, from which the weights of terms are taken
MOST_AUTHORS = 12  # of a longer list, the first ten and the last two count
MOST_NAMESAKES = 2  # "Y. Wang" is one person only if it fits no more given names than this


class Rows(NamedTuple):
    text: Matrix  # TF-IDF
    references: Matrix  # ones, in the columns of the papers that are cited
    authors: Matrix  # ones
    identity: Matrix  # a one in the paper's own column


class Library:
    """Rows and columns both begin with the earlier papers, and go on with the candidates."""

    def __init__(self, earlier: Sequence[Document], candidates: Sequence[Document]) -> None:
        papers = [*earlier, *candidates]
        self.candidates = candidates
        self.new = slice(len(earlier), len(papers))
        self.row = {paper.key: n for n, paper in enumerate(papers)}
        self._columns = _numbered(chain(self.row, *(paper.references for paper in papers)))
        self._people = _people(name for paper in papers for name in _named(paper))
        texts = [_terms(paper) for paper in papers]
        self._vocabulary = Vocabulary.fit(texts[max(0, len(earlier) - VOCABULARY_PAPERS) :])
        self.rows = self._vectors(papers, texts)

        dates = np.array([paper.date for paper in papers])
        self.age = np.maximum(dates[self.new].max() - dates, 0) / YEAR
        self.is_earlier = (np.arange(len(papers)) < len(earlier)).astype(np.float32)
        #: How often the earlier papers cite each column.
        self.citations = self.is_earlier @ self.rows.references
        #: To share a reference says more if few papers have it.
        self.rarity = 1 / np.sqrt(self.citations + 3)

    def vectors(self, papers: Sequence[Document]) -> Rows:
        """The rows of any papers. Those from outside the library change none of its statistics."""
        outside = [paper for paper in papers if paper.key not in self.row]
        extra = {paper.key: n for n, paper in enumerate(outside, len(self.row))}
        order = [self.row.get(paper.key, extra.get(paper.key)) for paper in papers]
        added = self._vectors(outside, [_terms(paper) for paper in outside])
        both = zip(self.rows, added, strict=True)
        return Rows(*(sparse.vstack(pair, format="csr")[order] for pair in both))

    def _vectors(self, papers: Sequence[Document], texts: Sequence[Terms]) -> Rows:
        return Rows(
            self._vocabulary.matrix(texts),
            ones([paper.references for paper in papers], self._columns),
            ones([map(_spelling, _named(paper)) for paper in papers], self._people),
            ones([[paper.key] for paper in papers], self._columns),
        )


def _terms(paper: Document) -> Terms:
    return terms(f"{paper.title} {paper.title} {paper.abstract}")


def _named(paper: Document) -> tuple[str, ...]:
    return paper.authors[:-2][: MOST_AUTHORS - 2] + paper.authors[-2:]


@lru_cache(maxsize=1 << 16)
def _spelling(name: str) -> tuple[str, str]:
    """The first and the last word of a name."""
    parts = [word for word in words(name) if word not in ("jr", "sr", "ii", "iii")] or [name]
    return parts[0], parts[-1]


def _people(names: Iterable[str]) -> dict[Hashable, int]:
    """A column for each spelling. "E. Witten" and "Edward Witten" share one."""
    alike: dict[tuple[str, str], list[str]] = defaultdict(list)
    for given, family in dict.fromkeys(map(_spelling, names)):
        alike[given[:1], family].append(given)
    columns: dict[Hashable, int] = {}
    for (_, family), givens in alike.items():
        crowded = sum(len(given) > 1 for given in givens) > MOST_NAMESAKES
        first = len(columns)
        columns |= {(given, family): first + n * crowded for n, given in enumerate(givens)}
    return columns


def _numbered(keys: Iterable[Hashable]) -> dict[Hashable, int]:
    return {key: n for n, key in enumerate(dict.fromkeys(keys))}


def ones(rows: Sequence[Iterable[Hashable]], columns: Mapping[Any, int]) -> Matrix:
    """A one wherever a row holds a column's key. Other keys are left out."""
    found = [sorted({columns[key] for key in row if key in columns}) for row in rows]
    indices = np.fromiter(chain.from_iterable(found), np.int32)
    parts = np.ones(len(indices), np.float32), indices, np.cumsum([0, *map(len, found)])
    return sparse.csr_matrix(parts, shape=(len(rows), len(columns)))


def diagonal(values: Any) -> Matrix:
    return sparse.diags(np.asarray(values, np.float32).ravel(), format="csr")


def sums(matrix: Matrix) -> Matrix:
    return np.asarray(matrix.sum(axis=1)).ravel()


def shares(matrix: Matrix) -> Matrix:
    """Each row scaled to a sum of one."""
    return diagonal(1 / np.maximum(sums(matrix), 1e-20)) @ matrix


def unit(matrix: Matrix) -> Matrix:
    """Each row scaled to a length of one."""
    return diagonal(1 / np.sqrt(np.maximum(sums(matrix.power(2)), 1e-20))) @ matrix


def largest(matrix: Matrix, count: int) -> Matrix:
    """Only the `count` largest values of each row."""
    kept = matrix.tocsr(copy=True)
    kept.sort_indices()  # so that ties fall the same way whatever the other rows hold
    for row in np.flatnonzero(np.diff(kept.indptr) > count):
        values = kept.data[kept.indptr[row] : kept.indptr[row + 1]]
        values[np.argpartition(values, -count)[:-count]] = 0
    kept.eliminate_zeros()
    return kept
