"""The text pipeline that all models share: stems, bigrams and TF-IDF, scored with numpy alone.

A term is a 32-bit hash, so a vocabulary of a million terms is two plain arrays, not a dictionary.

    documents = [terms(text) for text in texts]
    vocabulary = Vocabulary.fit(documents)
    svm = LinearSVC().fit(vocabulary.matrix(documents), labels)
    model = Linear.from_dense(svm.coef_, svm.intercept_)
    model.scores(vocabulary.vector(terms("one more text")))
"""

import re
import unicodedata
import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np
import Stemmer
from numpy.typing import NDArray

Terms = NDArray[np.uint32]

STOP_WORDS = frozenset(
    """a about after all also am an and any are as at be because been before being between both
    but by can could did do does during each for from had has have having he her here him his how
    however i if in into is it its itself may me might more most must my no nor not of on only or
    other our over shall she should so some such than that the their them then there these they
    this those through thus to too under until up upon us very was we were what when where whether
    which while who whom whose why will with within would you your""".split()  # noqa: SIM905
)

_WORD = re.compile(r"[^\W_]{1,40}")
_ACCENT = re.compile(r"""[\u0300-\u036f]|\\["'`^~]""")  # combining marks, and TeX's
_BATCH = 4096  # documents weighed at a time, which bounds the scratch memory


def words(text: str) -> list[str]:
    """Split a text into lower-case words without accents or ligatures."""
    return _WORD.findall(_ACCENT.sub("", unicodedata.normalize("NFKD", text)).casefold())


def terms(text: str, *, bigrams: bool = True, keep_stop_words: bool = False) -> Terms:
    """Hash a text's stems in order, and after them each pair of neighbours."""
    stems = np.fromiter(map(_stem, _kept(text, keep_stop_words)), np.uint32)
    if not bigrams:
        return stems
    return np.concatenate([stems, stems[:-1] * np.uint32(0x9E3779B1) + stems[1:]])


def spellings(text: str) -> dict[int, str]:
    """Map each term of a text to the words that first gave it, to show to a reader."""
    kept = _kept(text, keep_stop_words=False)
    phrases = kept + [f"{first} {second}" for first, second in pairwise(kept)]
    return dict(zip(reversed(terms(text).tolist()), reversed(phrases), strict=True))


def tags(names: Iterable[str]) -> Terms:
    """Hash strings that count whole and unstemmed, such as authors or journals."""
    return np.fromiter((zlib.crc32(name.encode(errors="replace"), 1) for name in names), np.uint32)


def _kept(text: str, keep_stop_words: bool) -> list[str]:
    found = words(text)
    return found if keep_stop_words else [word for word in found if word not in STOP_WORDS]


@lru_cache(maxsize=1 << 15)
def _stem(word: str) -> int:
    # A stemmer may not be shared between threads, and costs little to make.
    return zlib.crc32(Stemmer.Stemmer("english", 0).stemWord(word).encode())


class Vector(NamedTuple):
    """The non-zero part of one row of features."""

    columns: NDArray[np.intp]
    values: NDArray[np.float32]


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """Known terms, sorted, and the weight of each. A term's place is its column."""

    keys: Terms
    idf: NDArray[np.float32]

    @classmethod
    def fit(cls, documents: Sequence[Terms], min_documents: int = 1) -> Self:
        """Keep the terms that occur in at least `min_documents` documents."""
        seen = np.concatenate([tags(()), *(_count(batch)[1] for batch in _batches(documents))])
        keys, counts = np.unique(seen, return_counts=True)
        kept = counts >= min_documents
        idf = 1 + np.log((1 + len(documents)) / (1 + counts[kept]))
        return cls(keys[kept], idf.astype(np.float32))

    def __len__(self) -> int:
        return len(self.keys)

    def vector(self, document: Terms) -> Vector:
        """Weigh one document: (1 + log count) times IDF, at length 1, unknown terms left out."""
        _, columns, values = self._weigh([document])
        return Vector(columns, values)

    def matrix(self, documents: Sequence[Terms]) -> Any:
        """Stack the documents' vectors as a scipy CSR matrix, for fitting."""
        from scipy import sparse

        parts = [sparse.csr_matrix((0, len(self)), dtype=np.float32)]
        for batch in _batches(documents):
            rows, columns, values = self._weigh(batch)
            parts.append(sparse.csr_matrix((values, (rows, columns)), (len(batch), len(self))))
        return sparse.vstack(parts, format="csr")

    def arrays(self, name: str) -> dict[str, NDArray[Any]]:
        return {f"{name}.keys": self.keys, f"{name}.idf": self.idf}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]], name: str) -> Self:
        return cls(arrays[f"{name}.keys"], arrays[f"{name}.idf"].astype(np.float32, copy=False))

    def _weigh(
        self, documents: Sequence[Terms]
    ) -> tuple[NDArray[np.intp], NDArray[np.intp], NDArray[np.float32]]:
        rows, keys, counts = _count(documents)
        columns = np.searchsorted(self.keys, keys)
        known = columns < len(self)
        known[known] = self.keys[columns[known]] == keys[known]
        rows, columns = rows[known], columns[known]
        values = (1 + np.log(counts[known])) * self.idf[columns]
        lengths = np.sqrt(np.bincount(rows, values * values))
        return rows, columns, (values / lengths[rows]).astype(np.float32)


def side_by_side(vocabularies: Sequence[Vocabulary], vectors: Sequence[Vector]) -> Vector:
    """Join one vector from each vocabulary, as `scipy.sparse.hstack` joins their matrices."""
    starts = np.cumsum([0, *map(len, vocabularies[:-1])])
    columns = [vector.columns + start for vector, start in zip(vectors, starts, strict=True)]
    return Vector(np.concatenate(columns), np.concatenate([vector.values for vector in vectors]))


def _batches(documents: Sequence[Terms]) -> Iterable[Sequence[Terms]]:
    return (documents[start : start + _BATCH] for start in range(0, len(documents), _BATCH))


def _count(documents: Sequence[Terms]) -> tuple[NDArray[np.intp], Terms, NDArray[np.intp]]:
    """Count each term in each document, in the order of terms, which makes look-ups fast."""
    rows = np.repeat(np.arange(len(documents), dtype=np.uint64), [len(d) for d in documents])
    pairs = np.concatenate(documents).astype(np.uint64) << np.uint64(32) | rows
    pairs, counts = np.unique(pairs, return_counts=True)
    return pairs.astype(np.uint32).astype(np.intp), (pairs >> 32).astype(np.uint32), counts
