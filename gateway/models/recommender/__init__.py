"""Ranks new papers for a reader, from the papers that they like, dislike or wrote.

`library` turns papers into sparse matrices, `evidence` measures each candidate for each reader,
and `ranking` weighs that evidence and finds a reason to show. Only the values are here, so that
importing them does not import scipy.
"""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, eq=False)
class Document:
    key: int
    date: int
    title: str
    abstract: str
    authors: tuple[str, ...] = ()
    references: tuple[int, ...] = ()  # keys
    comments: str = ""
    category: str = ""


@dataclass(frozen=True)
class Taste:
    """All that a reader has told."""

    liked: tuple[Document, ...] = ()
    disliked: tuple[Document, ...] = ()
    own: tuple[Document, ...] = ()

    @property
    def wanted(self) -> tuple[Document, ...]:
        return self.own + self.liked

    @property
    def keys(self) -> set[int]:
        return {document.key for document in self.wanted + self.disliked}


@dataclass(frozen=True)
class Reason:
    """Why a paper is offered, with the key of the reader's paper that it is related to."""

    kind: Literal["follows", "cites", "author", "like", "somewhat"]
    key: int
    own: bool
