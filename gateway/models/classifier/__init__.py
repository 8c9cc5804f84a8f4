"""Judge a paper's subject, with the starter model and whatever the archive has learnt since."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from gateway.models import text
from gateway.models.account import Term, weightiest
from gateway.models.classifier import screening
from gateway.models.classifier.model import Article, Blocks, SubjectModel, softmax
from gateway.models.classifier.starter import Opinion, Starter
from gateway.models.linear import UNREADABLE

__all__ = ["MODEL_FILE", "Article", "Classifier", "Guess", "Judgement"]

MODEL_FILE = "classifier.npz"

_SURE = 0.6
_CROSS_LIST = 0.25
_DISAGREEMENT = 2000  # the best category is this many times likelier than the author's
_FEWEST_STEMS = 8  # on fewer, one stray word decides: no ground for correcting an author
_WORDS = 8


@dataclass(frozen=True)
class Guess:
    name: str
    probability: float


@dataclass(frozen=True)
class Judgement:
    ranked: tuple[Guess, ...]  # every category of the archive, best first
    sure: bool  # the first can be taken without asking
    disagrees: bool  # it is sure, and the author's primary category is clearly wrong
    cross_lists: tuple[str, ...]  # likely, and neither the primary nor given by the author
    words: tuple[Term, ...]  # what weighed most for or against the first
    screened: str | None  # why to hold it: "not_research" or "off_subject"


class Classifier:
    """The starter's opinion, of which `learnt` revises the part about the categories it knows.

    So a category that has no papers yet is still found, however many the others have.
    """

    def __init__(self, categories: Mapping[str, str], learnt: SubjectModel | None = None) -> None:
        self.names = list(categories)
        self.learnt = learnt
        self.damaged = False
        self._source: tuple[Path, object] | None = None
        known = learnt.categories if learnt else ()
        digests = dict(zip(known, learnt.digests, strict=True)) if learnt else {}
        self.starter = Starter(categories, digests)
        # The learnt categories that the archive still has: where in the model, and where in names.
        self._rows = [row for row, code in enumerate(known) if code in categories]
        self._places = [self.names.index(known[row]) for row in self._rows]

    @classmethod
    def load(cls, models_dir: Path, categories: Mapping[str, str]) -> Self:
        """Take the archive's model if there is one. `categories` maps codes to descriptions."""
        path = models_dir / MODEL_FILE
        stamp = _stamp(path)
        try:
            classifier = cls(categories, SubjectModel.load(path))
        except UNREADABLE:
            classifier = cls(categories)
            classifier.damaged = stamp is not None
        classifier._source = path, stamp
        return classifier

    def stale(self) -> bool:
        """Whether the model file has been replaced since it was loaded."""
        return self._source is not None and _stamp(self._source[0]) != self._source[1]

    def rank(self, article: Article) -> tuple[Guess, ...]:
        return self._rank(article)[0]

    def judge(self, article: Article) -> Judgement:
        ranked, opinion = self._rank(article)
        best = ranked[0]
        sure = best.probability >= _SURE
        chosen = article.categories or [best.name]
        chances = {g.name: g.probability for g in ranked if g.name not in self.starter.unmet}
        far_off = best.probability > _DISAGREEMENT * chances.get(chosen[0], best.probability)
        likely = [g.name for g in ranked if g.probability >= _CROSS_LIST and g.name not in chosen]
        enough_text = len(set(text.terms(article.prose, bigrams=False))) >= _FEWEST_STEMS
        return Judgement(
            ranked=ranked,
            sure=sure,
            disagrees=enough_text and sure and far_off,
            cross_lists=tuple(likely[:2]) if enough_text else (),
            words=weightiest(self._account(article, best.name))[:_WORDS],
            screened=screening.screen(article, opinion),
        )

    def _rank(self, article: Article) -> tuple[tuple[Guess, ...], Opinion]:
        blocks = Blocks.of(article)
        opinion = self.starter.opinion(blocks.text)
        chances = np.exp(opinion.logs)
        if self.learnt and self._rows:
            evidence = self.learnt.evidence(blocks)[self._rows]
            logits = np.column_stack([evidence, opinion.logs[self._places]]) @ self.learnt.blend
            chances[self._places] = softmax(logits) * chances[self._places].sum()
        order = np.argsort(-chances, kind="stable").tolist()
        return tuple(Guess(self.names[place], float(chances[place])) for place in order), opinion

    def _account(self, article: Article, category: str) -> list[Term]:
        """Ask the model that had the greater say."""
        learnt = self.learnt
        if learnt and category in learnt.categories and learnt.blend[-1] < 0.5:
            return learnt.account(article, category) or self.starter.account(article, category)
        return self.starter.account(article, category)


def _stamp(path: Path) -> object:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_mtime_ns, status.st_size
