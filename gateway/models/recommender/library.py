"""The latest papers, as sparse matrices with a row for each paper."""

import io
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from hashlib import blake2b
from itertools import chain, compress
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from gateway.durable import write_durably
from gateway.models.recommender import Document
from gateway.models.text import Terms, Vocabulary, terms, words

Matrix = Any  # scipy's CSR matrix, or a numpy array
_PARTS = ("data", "indices", "indptr", "shape")
MOST_AUTHORS = 12  # of a longer list, the first ten and the last two count
MOST_NAMESAKES = 2  # "Y. Wang" is one person only if it fits no more given names than this


class Rows(NamedTuple):
    text: Matrix  # TF-IDF
    references: Matrix  # ones, in the columns of the papers that are cited
    authors: Matrix  # ones
    identity: Matrix  # a one in the paper's own column


@dataclass(frozen=True, eq=False)
class Library:
    """Each paper has the column of its row. Later columns are other papers that these cite."""

    dates: Matrix
    columns: dict[int, int]  # by key
    people: dict[int, int]  # columns, by `_person`
    vocabulary: Vocabulary
    rows: Rows

    @classmethod
    def of(cls, papers: Sequence[Document]) -> Self:
        keys = chain((paper.key for paper in papers), *(paper.references for paper in papers))
        columns = {key: n for n, key in enumerate(dict.fromkeys(keys))}
        people = _people(name for paper in papers for name in _named(paper))
        texts = [_terms(paper) for paper in papers]
        vocabulary = Vocabulary.fit(texts)
        rows = _rows(papers, vocabulary.matrix(texts), columns, people)
        return cls(np.array([paper.date for paper in papers]), columns, people, vocabulary, rows)

    def vectors(self, papers: Sequence[Document]) -> Rows:
        """The rows of any papers. Those from outside the library change none of its statistics."""
        at = np.array([self.columns.get(paper.key, len(self.dates)) for paper in papers], int)
        inside = at < len(self.dates)
        outside = list(compress(papers, ~inside))
        text = self.vocabulary.matrix([_terms(paper) for paper in outside])
        both = zip(self.rows, _rows(outside, text, self.columns, self.people), strict=True)
        order = np.argsort(~inside, kind="stable").argsort()
        return Rows(*(sparse.vstack([own[at[inside]], more], "csr")[order] for own, more in both))

    def save(self, path: Path, made: int) -> None:
        """Not compressed, as a request waits while it is read."""
        arrays = self.vocabulary.arrays("terms") | {"made": made, "dates": self.dates}
        for name, numbers in (("columns", self.columns), ("people", self.people)):
            arrays[name] = np.array([[*numbers], [*numbers.values()]], int)
        for name, matrix in self.rows._asdict().items():
            arrays |= {f"{name}.{part}": getattr(matrix, part) for part in _PARTS}
        np.savez(content := io.BytesIO(), allow_pickle=False, **arrays)
        write_durably(path, [content.getvalue()])

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Any]) -> Self:
        columns, people = (
            dict(zip(*arrays[name].tolist(), strict=True)) for name in ("columns", "people")
        )
        stored = ([arrays[f"{name}.{part}"] for part in _PARTS] for name in Rows._fields)
        rows = Rows(*(sparse.csr_matrix(tuple(parts), tuple(shape)) for *parts, shape in stored))
        return cls(arrays["dates"], columns, people, Vocabulary.from_arrays(arrays, "terms"), rows)


def _rows(
    papers: Sequence[Document], text: Matrix, columns: dict[int, int], people: dict[int, int]
) -> Rows:
    return Rows(
        text,
        ones([paper.references for paper in papers], columns),
        ones([[_person(*_spelling(name)) for name in _named(paper)] for paper in papers], people),
        ones([[paper.key] for paper in papers], columns),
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


def _person(given: str, family: str) -> int:
    """A hash, so that the saved library keeps no name of a paper that is removed."""
    return int.from_bytes(blake2b(f"{given} {family}".encode(), digest_size=7).digest())


def _people(names: Iterable[str]) -> dict[int, int]:
    """A column for each spelling. "E. Witten" and "Edward Witten" share one."""
    alike: dict[tuple[str, str], list[str]] = defaultdict(list)
    for given, family in dict.fromkeys(map(_spelling, names)):
        alike[given[:1], family].append(given)
    columns: dict[int, int] = {}
    for (_, family), givens in alike.items():
        crowded = sum(len(given) > 1 for given in givens) > MOST_NAMESAKES
        first = len(columns)
        columns |= {_person(given, family): first + n * crowded for n, given in enumerate(givens)}
    return columns


def ones(rows: Sequence[Iterable[int]], columns: Mapping[int, int]) -> Matrix:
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
    for row in np.flatnonzero(np.diff(kept.indptr) > count):
        span = slice(kept.indptr[row], kept.indptr[row + 1])
        values, columns = kept.data[span], kept.indices[span]
        values[values < np.partition(values, -count)[-count]] = 0
        left = np.flatnonzero(values)  # ties go by column, whatever the other rows hold
        values[left[np.lexsort((columns[left], values[left]))[:-count]]] = 0
    kept.eliminate_zeros()
    return kept
