"""What speaks for each candidate: in general, and for each reader."""

import re
from collections.abc import Sequence

import numpy as np
from scipy import sparse

from gateway.models.recommender import Document, Taste
from gateway.models.recommender.library import (
    Library,
    Matrix,
    Rows,
    diagonal,
    largest,
    ones,
    shares,
    sums,
    unit,
)

YEAR = 365.25 * 86400
PEERS = 4  # authors who cite what a reader likes
PEER_PAPERS = 80
NEIGHBOURS = 30  # earlier papers that are most like a candidate
KEY_FEATURES = 60  # a candidate's weightiest terms and references, by which those are found
_BLOCK = 500  # candidates that are compared with the whole library at a time
_TALK = re.compile(r"\b(?:talks?|proceedings|conference|workshop|contribution)\b", re.I)
_PUBLISH_AT_CONFERENCES = ("cs", "stat", "eess")


class Told:
    """The papers that some readers have named, each once, and which reader named which."""

    def __init__(self, library: Library, tastes: Sequence[Taste]) -> None:
        papers = {paper.key: paper for taste in tastes for paper in taste.wanted + taste.disliked}
        self.row = {key: n for n, key in enumerate(papers)}
        self.rows = library.vectors(list(papers.values()))
        self.wanted = ones([[paper.key for paper in t.wanted] for t in tastes], self.row)
        self.disliked = ones([[paper.key for paper in t.disliked] for t in tastes], self.row)


class Evidence:
    """The library's papers other than the candidates count as earlier."""

    def __init__(self, library: Library, candidates: Sequence[Document]) -> None:
        self._rows = rows = library.rows
        self.new = new = library.vectors(candidates)
        self._talks = np.array([_is_talk(paper) for paper in candidates], np.float32)
        self._age = age = np.maximum(max(p.date for p in candidates) - library.dates, 0) / YEAR
        self._is_earlier = is_earlier = 1 - sums(new.identity.T)[: len(age)]
        self._citations = is_earlier @ rows.references
        rarity = 1 / np.sqrt(self._citations + 3)  # to share a reference says more if few have it
        earlier, rare = diagonal(is_earlier), diagonal(rarity)
        #: For each candidate, the earlier papers of its authors.
        self._oeuvres = (new.authors @ rows.authors.T @ earlier).sign()
        # A reference outside the library is older than any paper in it.
        column_age = np.pad(age, (0, len(rarity) - len(age)), constant_values=age.max())
        self._telling = diagonal(rarity * np.exp(-column_age / 4))
        citing = unit(rows.references @ self._telling)
        nearby = _neighbours(earlier @ self._described(rows), self._described(new))

        # Each of these has a column for each candidate.
        self._text = new.text.T.tocsr()
        self._authors = unit(new.authors).T.tocsr()
        self._cited = unit(new.references @ rare).T.tocsr()
        self._cited_by_authors = unit(self._oeuvres @ rows.references @ rare).T.tocsr()
        self._by_authors = unit(self._oeuvres @ rows.identity).T.tocsr()
        self._cited_nearby = unit(nearby @ citing).T.tocsr()

        # What each author has lately written, and which authors have lately cited each paper.
        self._written = rows.authors.T.tocsr() @ diagonal(is_earlier * np.exp(-age / 2))
        cited = (self._written @ rows.references).minimum(0.5)
        self._citers = (diagonal((sums(cited) + 10) ** -0.25) @ cited @ rare.sqrt()).T.tocsr()

    def _described(self, rows: Rows) -> Matrix:
        return sparse.hstack([rows.text, unit(rows.references @ self._telling) * 0.7], "csr")

    def general(self) -> dict[str, Matrix]:
        """A value for each candidate."""
        rows, age, earlier = self._rows, self._age, self._is_earlier
        citations = self._citations[: len(age)] * earlier
        recent = earlier * (age <= 3)
        yearly = np.log1p(citations / (age + 0.3)) * recent
        per_paper = (citations @ rows.authors) / (earlier @ rows.authors + 2)
        best = largest(self.new.authors @ diagonal(per_paper), 1)
        fresh = (earlier * (age <= 1 / 3)) @ rows.identity
        rising = ((earlier * (age <= 1)) @ rows.references) / (self._citations + 3)
        references = self.new.references
        return {
            "authors' citations": (self._oeuvres @ yearly) / (self._oeuvres @ recent + 1),
            "best author's citations": np.log1p(sums(best)),
            "fresh references": np.log1p(references @ fresh),
            "rising references": np.log1p(10 * (references @ rising) / (sums(references) + 3)),
            "talk": self._talks,
        }

    def personal(self, told: Told) -> dict[str, Matrix]:
        """A value for each reader and candidate.

        A reader's circle is the recent work of the authors who cite what the reader wants.
        """
        liked = Rows(*(shares(told.wanted) @ matrix for matrix in self._scaled(told.rows)))
        peers, trust = self._peer_papers(told)
        # Where no author cites the reader's papers, as in a new archive, they stand for themselves.
        circle = Rows(
            *(
                diagonal(trust) @ peers @ theirs + diagonal(1 - trust) @ own
                for theirs, own in zip(self._scaled(self._rows), liked, strict=True)
            )
        )
        products = {
            "text": liked.text @ self._text,
            "authors": liked.authors @ self._authors,
            "circle's text": circle.text @ self._text,
            "circle's field": circle.references @ self._telling @ self._cited_nearby,
            "cites the circle": circle.identity @ self._cited,
            "authors cite the circle": circle.identity @ self._cited_by_authors,
            "circle cites the authors": circle.references @ self._by_authors,
            "disliked text": shares(told.disliked) @ told.rows.text @ self._text,
        }
        return {name: _relative(product.toarray()) for name, product in products.items()}

    @staticmethod
    def _scaled(rows: Rows) -> Rows:
        return rows._replace(references=unit(rows.references), authors=unit(rows.authors))

    def _peer_papers(self, told: Told) -> tuple[Matrix, Matrix]:
        """The recent papers of the authors who cite most of what each reader wants.

        With them, from 0 to 1, how far they speak for the reader: by how many of the reader's
        papers the closest of those authors cites.
        """
        wanted = told.wanted @ told.rows.identity
        peers = largest(wanted @ self._citers, PEERS)
        shared = sums(largest(peers, 1).sign().multiply(wanted @ self._citers.sign()))
        trust = shared / np.maximum(sums(told.wanted), 1) * shared / (shared + 1)
        return shares(largest(shares(peers).power(8) @ self._written, PEER_PAPERS)), trust


def _neighbours(earlier: Matrix, new: Matrix) -> Matrix:
    earlier, new = earlier.T.tocsr(), largest(new, KEY_FEATURES)
    blocks = (new[at : at + _BLOCK] @ earlier for at in range(0, new.shape[0], _BLOCK))
    return sparse.vstack([largest(block, NEIGHBOURS) for block in blocks], "csr")


def _relative(likeness: Matrix) -> Matrix:
    """Against the reader's mean, so that it has the same scale in any field and for any reader."""
    return np.log1p(likeness / (likeness.mean(axis=1, keepdims=True) + 1e-6))


def _is_talk(paper: Document) -> bool:
    """Whether it is the write-up of a talk, which mostly repeats a paper."""
    group = paper.category.partition(".")[0]
    return group not in _PUBLISH_AT_CONFERENCES and bool(_TALK.search(paper.comments))
