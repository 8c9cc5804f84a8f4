"""A fitted model of subjects: the evidence that it draws from a paper, and how it is weighed."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from gateway.models import text
from gateway.models.account import Term
from gateway.models.linear import Linear, load_arrays, save_arrays
from gateway.models.text import Terms, Vector, Vocabulary

Floats = NDArray[np.float64]

BLOCK_WEIGHTS = (1.0, 0.45, 0.3)  # of the text, the authors and the notes
_LINEAR_PARTS = ("svm", "centroids", "history")
_ARRAY_PARTS = ("sizes", "digests", "seen", "blend")
_LONGEST = 10_000  # characters read of a field
_MOST_AUTHORS = 30


@dataclass(frozen=True)
class Article:
    """What is known of a paper. Its categories, primary first, are the author's or moderator's."""

    title: str
    abstract: str
    authors: Sequence[str] = ()
    comments: str = ""
    journal_ref: str = ""
    categories: Sequence[str] = ()
    corrected: bool = False  # a moderator chose the categories

    @property
    def prose(self) -> str:
        """The title, which counts twice, and the abstract."""
        title = self.title[:_LONGEST]
        return f"{title}\n{title}\n{self.abstract[:_LONGEST]}"


class Blocks(NamedTuple):
    """A paper's terms. Each block has its own vocabulary and is scaled on its own."""

    text: Terms
    authors: Terms
    notes: Terms

    @classmethod
    def of(cls, article: Article) -> Self:
        forms = [form for author in article.authors[:_MOST_AUTHORS] for form in _forms(author)]
        notes = re.sub(r"\d+", " ", f"{article.comments} {article.journal_ref}"[:_LONGEST])
        return cls(text.terms(article.prose), text.tags(forms), text.terms(notes))


def _forms(author: str) -> list[str]:
    """An initial finds the author again under other spellings; the full name tells Wangs apart."""
    surname, _, given = author.partition(",")
    name = [word for word in text.words(f"{given} {surname}") if word != "jr"]
    return [f"{name[0][0]}. {name[-1]}", " ".join(name)] if name else []


def fingerprints(articles: Sequence[Article]) -> Terms:
    """Name each labelled paper, so that no model is tested on one that it has learnt from."""
    return text.tags(f"{article.categories[0]} {article.title}" for article in articles)


def softmax(logits: Floats) -> Floats:
    odds: Floats = np.exp(logits - logits.max(axis=-1, keepdims=True))
    odds /= odds.sum(axis=-1, keepdims=True)
    return odds


@dataclass(frozen=True, eq=False)
class SubjectModel:
    categories: tuple[str, ...]
    vocabularies: tuple[Vocabulary, ...]  # one for each block
    svm: Linear  # over all blocks, side by side
    centroids: Linear  # over the text
    history: Linear  # over the authors: their share of primary categories, then of all listings
    sizes: NDArray[np.int64]  # papers in each category
    digests: Terms  # a row for each category: its most telling terms
    seen: Terms  # fingerprints of the papers it has learnt from
    blend: Floats  # the weight of each column of `evidence`, then that of the starter's opinion

    def evidence(self, blocks: Blocks) -> Floats:
        """Give a row for each category, and a column for each kind of evidence."""
        vectors = list(map(Vocabulary.vector, self.vocabularies, blocks))
        prose, authors, _ = vectors
        scaled = [
            Vector(columns, values * weight)
            for (columns, values), weight in zip(vectors, BLOCK_WEIGHTS, strict=True)
        ]
        # Margins near -1 say little, and far beyond either side they say little more.
        margins = np.arcsinh(
            3 * (self.svm.scores(text.side_by_side(self.vocabularies, scaled)) + 1)
        )
        likeness = self.centroids.scores(prose)
        likeness /= max(likeness.max(), 1e-9)
        # The SVMs overrule the centroids more than they add to them.
        by_text = margins, margins * (1 - likeness), np.log(likeness + 0.1)
        history = self.history.scores(authors) / max(authors.values.sum(), 1)
        primary, listed = np.log(history + 0.01).reshape(2, -1)
        return np.column_stack([*by_text, primary, listed, np.log(self.sizes)])

    def account(self, article: Article, category: str) -> list[Term]:
        """List what each term of the text adds to the category's SVM score."""
        vocabulary, spelt = self.vocabularies[0], text.spellings(article.prose)
        vector = vocabulary.vector(text.terms(article.prose))
        weights = self.svm.weights_for(vector, self.categories.index(category))
        lines = zip(vocabulary.keys[vector.columns], vector.values, weights, strict=True)
        return [Term(spelt[key], float(amount), float(w)) for key, amount, w in lines if w]

    def save(self, path: Path) -> None:
        arrays = {name: getattr(self, name) for name in ("categories", *_ARRAY_PARTS)}
        for name, vocabulary in zip(Blocks._fields, self.vocabularies, strict=True):
            arrays |= vocabulary.arrays(name)
        for name in _LINEAR_PARTS:
            arrays |= getattr(self, name).arrays(name)
        save_arrays(path, arrays)

    @classmethod
    def load(cls, path: Path) -> Self:
        arrays = load_arrays(path)
        svm, centroids, history = (Linear.from_arrays(arrays, name) for name in _LINEAR_PARTS)
        return cls(
            tuple(arrays["categories"].tolist()),
            tuple(Vocabulary.from_arrays(arrays, name) for name in Blocks._fields),
            svm,
            centroids,
            history,
            *(arrays[name] for name in _ARRAY_PARTS),
        )
