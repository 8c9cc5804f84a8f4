"""Judge a paper's subject, with the starter model and whatever the archive has learnt since."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from gateway.models import text
from gateway.models.account import Term, weightiest
from gateway.models.classifier import screening
from gateway.models.classifier.model import Article, Blocks, Floats, SubjectModel, softmax
from gateway.models.classifier.starter import Opinion, Starter, own_categories
from gateway.models.linear import UNREADABLE

__all__ = ["MODEL_FILE", "Article", "Classifier", "Guess", "Judgement"]

MODEL_FILE = "classifier.npz"

_SURE = 2 / 3  # from here up, 85% of the guesses among arXiv's categories are right
_CROSS_LIST = 0.25
_DISAGREEMENT = 5000  # the best category is this many times likelier than the author's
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
    disagrees: bool  # the author's primary category is clearly wrong
    cross_lists: tuple[str, ...]  # likely, and neither the primary nor given by the author
    words: tuple[Term, ...]  # what weighed most for or against the first
    screened: str | None  # why to hold it: "not_research" or "off_subject"


class Classifier:
    """The starter's opinion, of which `learnt` revises the part about the categories it knows.

    So a category that has no papers yet is still found, however many the others have.
    """

    def __init__(self, categories: Mapping[str, str], learnt: SubjectModel | None = None) -> None:
        self.names = list(categories)
        self.own = own_categories(categories)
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

    def outdated(self, encoder: str) -> bool:
        """Whether what was learnt of own categories lacks thresholds that hold for this encoder."""
        learnt = self.learnt
        if not learnt or not self.own.keys() & learnt.categories:
            return False
        return learnt.encoder != encoder or bool(np.isnan(learnt.sure_from).any())

    def rank(self, article: Article) -> tuple[Guess, ...]:
        return self._rank(article)[0]

    def judge(self, article: Article) -> Judgement:
        ranked, opinion = self._rank(article)
        best = ranked[0]
        sure = self._is_sure(article, best)
        chosen = article.categories or [best.name]
        chances = {g.name: g.probability for g in ranked if g.name not in self.starter.thin}
        far_off = best.probability > _DISAGREEMENT * chances.get(chosen[0], best.probability)
        likely = [g.name for g in ranked if g.probability >= _CROSS_LIST and g.name not in chosen]
        enough_text = len(set(text.terms(article.prose, bigrams=False))) >= _FEWEST_STEMS
        return Judgement(
            ranked=ranked,
            sure=sure,
            disagrees=enough_text and best.probability >= _SURE and far_off,
            cross_lists=tuple(likely[:2]) if enough_text else (),
            words=weightiest(self._account(article, best.name))[:_WORDS],
            screened=screening.screen(article, opinion),
        )

    def evidence(self, article: Article) -> Floats:
        """What `learnt.blend` weighs: a row for each learnt category, a column for each kind."""
        blocks = Blocks.of(article)
        return self._evidence(article, blocks, self.starter.opinion(blocks, article.embedding))

    def _evidence(self, article: Article, blocks: Blocks, opinion: Opinion) -> Floats:
        assert self.learnt
        evidence = self.learnt.evidence(blocks, article.cited, article.embedding)
        return np.column_stack([evidence[self._rows], opinion.logs[self._places]])

    def _is_sure(self, article: Article, best: Guess) -> bool:
        """Of an own category, only the archive's held-out papers can tell."""
        learnt = self.learnt
        if best.name not in self.own or len(self.names) == 1:
            return best.probability >= _SURE
        if not learnt or best.name not in learnt.categories or learnt.encoder != article.encoder:
            return False
        return bool(best.probability >= learnt.sure_from[learnt.categories.index(best.name)])

    def _rank(self, article: Article) -> tuple[tuple[Guess, ...], Opinion]:
        blocks = Blocks.of(article)
        opinion = self.starter.opinion(blocks, article.embedding)
        chances = np.exp(opinion.logs)
        if self.learnt and self._rows:
            logits = self._evidence(article, blocks, opinion) @ self.learnt.blend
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
