"""A fitted model of subjects: the evidence that it draws from a paper, and how it is weighed."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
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
_ARRAY_PARTS = ("sizes", "digests", "seen", "blend", "discriminants", "sure_from")
_LONGEST = 10_000  # characters read of a field
_MOST_AUTHORS = 30


@dataclass(frozen=True, eq=False)
class Embedding:
    """A paper's sentence vector, and those of the archive's own categories to compare it with."""

    encoder: str  # vectors of different encoders have nothing in common
    vector: Floats
    anchors: Mapping[str, Floats]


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
    guessed: bool = False  # the classifier did, so they are no test of it
    cited: Sequence[str] = ()  # the primary category of each paper of the archive that it cites
    embedding: Embedding | None = None

    @property
    def encoder(self) -> str:
        return self.embedding.encoder if self.embedding else ""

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
    def of(cls, article: Article, *, initials: bool = True) -> Self:
        authors = article.authors[:_MOST_AUTHORS]
        forms = [form for author in authors for form in _forms(author)[0 if initials else 1 :]]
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


def unit(vectors: Floats) -> Floats:
    scaled: Floats = vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)
    return scaled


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
    discriminants: Floats  # a row for each category: a sentence vector's weights, then a bias
    sure_from: Floats  # for each own category, the probability at which it is taken unasked
    encoder: str  # of the sentence vectors that it has learnt from, if any

    def evidence(
        self, blocks: Blocks, cited: Sequence[str] = (), embedding: Embedding | None = None
    ) -> Floats:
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
        counts = Counter(cited)
        shares = np.array([counts[code] for code in self.categories]) / (len(cited) + 1)
        others = np.log(self.sizes), np.log(shares + 0.1), self._discriminate(embedding)
        return np.column_stack([*by_text, primary, listed, *others])

    def _discriminate(self, embedding: Embedding | None) -> Floats:
        """Vectors choose among the own categories. The best of those gets 0, as do arXiv's."""
        if not embedding or embedding.encoder != self.encoder:
            return np.zeros(len(self.categories))
        scores = self.discriminants @ np.append(embedding.vector, 1)
        own = self.discriminants.any(axis=1)
        return np.where(own, scores - scores[own].max(initial=-np.inf), 0)

    def account(self, article: Article, category: str) -> list[Term]:
        """List what each term of the text adds to the category's SVM score."""
        vocabulary, spelt = self.vocabularies[0], text.spellings(article.prose)
        vector = vocabulary.vector(text.terms(article.prose))
        weights = self.svm.weights_for(vector, self.categories.index(category))
        lines = zip(vocabulary.keys[vector.columns], vector.values, weights, strict=True)
        return [Term(spelt[key], float(amount), float(w)) for key, amount, w in lines if w]

    def save(self, path: Path) -> None:
        arrays = {name: getattr(self, name) for name in ("categories", "encoder", *_ARRAY_PARTS)}
        for name, vocabulary in zip(Blocks._fields, self.vocabularies, strict=True):
            arrays |= vocabulary.arrays(name)
        for name in _LINEAR_PARTS:
            arrays |= getattr(self, name).arrays(name)
        save_arrays(path, arrays)

    @classmethod
    def load(cls, path: Path) -> Self:
        arrays = load_arrays(path)
        if "sure_from" not in arrays:  # written by release 0.1.0, which measured no thresholds
            count = len(arrays["categories"])
            arrays |= {
                "blend": np.insert(arrays["blend"], -1, [0, 0]),
                "discriminants": np.zeros((count, 0)),
                "sure_from": np.full(count, np.nan),
                "encoder": np.array(""),
            }
        svm, centroids, history = (Linear.from_arrays(arrays, name) for name in _LINEAR_PARTS)
        return cls(
            tuple(arrays["categories"].tolist()),
            tuple(Vocabulary.from_arrays(arrays, name) for name in Blocks._fields),
            svm,
            centroids,
            history,
            **{name: arrays[name] for name in _ARRAY_PARTS},
            encoder=arrays["encoder"].item(),
        )
