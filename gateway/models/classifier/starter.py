"""What is known of an archive's categories on its first day: arXiv's, and their descriptions."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from itertools import compress

import numpy as np

from gateway.models import DATA, text
from gateway.models.account import Term
from gateway.models.classifier.model import (
    Article,
    Blocks,
    Embedding,
    Floats,
    SubjectModel,
    softmax,
    unit,
)
from gateway.models.text import Terms

STARTER_FILE = DATA / "starter.npz"

# A described category's odds, beside the starter's probabilities, are the product of three: a
# handicap, exp(_COSINE * the cosine of paper and description), and their kinship.
_COSINE = 50.0
_HANDICAP = 0.2
_RIVAL_COSINE = 35.0  # a shared word says less about which of the archive's own categories it is
_VECTOR_COSINE = (24, 7)  # the sentence vectors' weight in a new jargon, and in a familiar one
_AT_HOME = 0.7  # the share of known pairs of words in a paper that the starter reads well
_NARROWEST = 0.025  # the share of arXiv that the narrowest archive is taken to cover
_FAMILIAR = 0.45  # nearly every arXiv abstract has this share of known pairs of words
_THIN = 100  # with fewer papers than this, the starter has seen only a corner of a category
_RARE = 10.0  # the IDF of a term that the starter lacks
_NOTHING = text.tags(())
_EMPTY_WORDS = text.terms(
    "anything archive article category department else everything general institute main misc"
    " miscellaneous note paper preprint report research subject submission topic work",
    bigrams=False,
)


@cache
def starter_model() -> SubjectModel:
    return SubjectModel.load(STARTER_FILE)


def own_categories(categories: Mapping[str, str]) -> dict[str, str]:
    """Those that are not arXiv's."""
    return {
        code: about for code, about in categories.items() if code not in starter_model().categories
    }


@dataclass(frozen=True)
class Opinion:
    logs: Floats  # the log-probability of each of the archive's categories
    belonging: float  # how much likelier it is to be in one of them than arXiv's average paper
    resemblance: float  # its greatest cosine with a description
    known_words: float  # the share of its words that occur in arXiv,
    known_phrases: float  # and of its pairs of words


class Starter:
    """The starter model, cut down to an archive's categories and extended to its own.

    The starter reads a description as it would a paper. A paper is akin to the description if
    the starter puts the two in the same fields, even when they have no word in common.
    `digests` are telling terms of the categories' papers, which add to their descriptions.
    """

    def __init__(self, categories: Mapping[str, str], digests: Mapping[str, Terms]) -> None:
        self.model = starter_model()
        self.described = list(own_categories(categories))
        everything = [*self.model.categories, *self.described]
        self._places = [everything.index(code) for code in categories]
        self.thin = set(compress(self.model.categories, self.model.sizes < _THIN))
        kept = np.isin(self.model.categories, list(categories))
        self._reads_authors = kept.any()  # in other fields, a known name is a namesake's
        self._breadth = max(np.average(kept, weights=self.model.sizes), _NARROWEST)
        self._takes_anything = any(
            np.isin(text.terms(categories[code], bigrams=False), _EMPTY_WORDS).all()
            for code in self.described
        )
        profiles = [
            np.concatenate([text.terms(categories[code]), digests.get(code, _NOTHING)])
            for code in self.described
        ]
        self._keys = np.setdiff1d(np.concatenate([_NOTHING, *profiles]), _EMPTY_WORDS)
        self._profiles = np.zeros((len(profiles), len(self._keys)))
        self._kin = np.zeros((len(profiles), len(self.model.categories)))
        for row, profile in enumerate(profiles):
            fields = np.sqrt(self._read(profile))
            self._kin[row] = _HANDICAP * fields / fields.max()
            self._profiles[row] = self._vector(profile)
        self._crowding = _crowding(self._kin)

    def opinion(self, blocks: Blocks, embedding: Embedding | None = None) -> Opinion:
        prose, authors = blocks.text, blocks.authors if self._reads_authors else _NOTHING
        fields, cosines = self._read(prose, authors), self._profiles @ self._vector(prose)
        known = np.array_split(self._idf(prose) != _RARE, 2)  # the words, then their pairs
        known_words, known_phrases = (part.sum() / max(len(part), 1) for part in known)
        odds = np.append(fields, self._described_odds(fields, cosines, known_phrases, embedding))
        ours = odds[self._places]
        inside = ours.sum() / odds.sum()
        # Of a paper in a jargon new to it, the starter cannot say that it belongs elsewhere.
        foreign = self.described and known_phrases < _FAMILIAR
        return Opinion(
            logs=np.log(ours / ours.sum()),
            belonging=1.0 if self._takes_anything or foreign else inside / self._breadth,
            resemblance=cosines.max(initial=0),
            known_words=known_words,
            known_phrases=known_phrases,
        )

    def account(self, article: Article, category: str) -> list[Term]:
        """List what each term of the text adds to the category's score."""
        if category not in self.described:
            return self.model.account(article, category)
        spelt, amounts = text.spellings(article.prose), self._vector(text.terms(article.prose))
        weights = _COSINE * self._profiles[self.described.index(category)]
        lines = zip(self._keys, amounts.tolist(), weights.tolist(), strict=True)
        return [
            Term(spelt[key], amount, weight) for key, amount, weight in lines if amount * weight
        ]

    def _described_odds(
        self, fields: Floats, cosines: Floats, known_phrases: float, embedding: Embedding | None
    ) -> Floats:
        kinship = self._kin @ fields
        if not self.described:
            return kinship
        # Close neighbours in a jargon new to the starter are hard to tell apart, so their odds
        # are shared out more evenly.
        familiarity = min(1, known_phrases / _AT_HOME)
        doubt = 1 + 2 * self._crowding * (1 - familiarity)
        logits = (_RIVAL_COSINE * cosines + np.log(kinship)) / doubt
        if embedding:
            anchors = np.array([embedding.anchors[code] for code in self.described])
            weight = np.interp(familiarity, (0, 1), _VECTOR_COSINE)
            logits = familiarity * logits + weight * (anchors @ embedding.vector)
        return float(np.exp(_COSINE * cosines) @ kinship) * softmax(logits)

    def _read(self, prose: Terms, authors: Terms = _NOTHING) -> Floats:
        evidence = self.model.evidence(Blocks(prose, authors, _NOTHING))
        return softmax(evidence @ self.model.blend[:-1])

    def _idf(self, terms: Terms) -> Floats:
        known = self.model.vocabularies[0]
        places = np.searchsorted(known.keys, terms) % len(known)
        return np.where(known.keys[places] == terms, known.idf[places], _RARE).astype(float)

    def _vector(self, terms: Terms) -> Floats:
        """Scale a text's TF-IDF to length 1, and keep the part that descriptions have."""
        keys, counts = np.unique(terms, return_counts=True)
        values = (1 + np.log(counts)) * self._idf(keys)
        _, here, there = np.intersect1d(keys, self._keys, assume_unique=True, return_indices=True)
        vector = np.zeros(len(self._keys))
        vector[there] = values[here] / np.linalg.norm(values)
        return vector


def _crowding(kin: Floats) -> float:
    """Say how alike a category and its nearest neighbour are on average, from 0 to 1."""
    if len(kin) < 2:
        return 0
    return float((unit(kin) @ unit(kin).T - np.eye(len(kin))).max(axis=1).mean())
