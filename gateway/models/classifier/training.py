"""Train a subject model, calibrate it on recent papers, and test it against the one in use."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

from gateway.errors import OperatorError
from gateway.models.classifier import Classifier
from gateway.models.classifier.fitting import Mask, fit_parts
from gateway.models.classifier.model import (
    Article,
    Blocks,
    Floats,
    SubjectModel,
    fingerprints,
    softmax,
)
from gateway.models.classifier.starter import Starter, starter_model

# From this many papers on, a model needs no help from the starter, nor its held-out papers back.
_LARGE = 100_000
_HELD_OUT = 5000  # at most, and at most a quarter
_FEWEST = 10  # papers needed to learn a category, unless a description is all there is of it
_CONVINCING = 200  # papers in a test on which a draw is good enough to displace the starter

# The weights of the evidence, as fitted on arXiv, and none for the starter's opinion.
_USUAL_BLEND = np.array([0.8, 3.7, 9.5, 0.2, 0.45, 0.25, 0])


@dataclass(frozen=True)
class Trial:
    """How a new model and the one in use did on held-out papers that neither has learnt from."""

    papers: int
    new_right: int
    old_right: int
    passed: bool


def train(
    articles: Sequence[Article], categories: Mapping[str, str], current: Classifier | None = None
) -> tuple[SubjectModel | None, Trial | None]:
    """Learn from articles in order of date. Given the classifier in use, put the two on trial.

    There is no model if there is too little to learn from, or if the trial is lost.
    """
    articles = [a for a in articles if a.categories and a.categories[0] in categories]
    large = len(articles) >= _LARGE
    described = () if large else categories.keys() - starter_model().categories
    course = _Course(articles, described)
    if not course.categories:
        return None, None
    new = _unseen(articles, current.learnt if current else None)
    # A large archive's held-out papers wait for the next refit; corrections should not.
    held = _hold_out(articles, new & [not (large and a.corrected) for a in articles])
    model = course.fit(~held, _USUAL_BLEND)

    if large:
        exam, usual = held & course.taught, _USUAL_BLEND
        evidence, answers = course.examine(model, exam)
    else:
        # The starter is too sure of the papers that it knows.
        exam, usual = held & course.taught & _unseen(articles, None), _modest_blend(model)
        starter = Classifier({code: categories[code] for code in model.categories}, model).starter
        evidence, answers = course.examine(model, exam, starter)

    trial = None
    if current:
        # Each half is judged with the blend that was fitted on the other.
        tests: list[tuple[Article, Classifier]] = []
        odd = np.cumsum(held) % 2 == 1
        for half in (odd, ~odd):
            blend = _calibrate(evidence[~half[exam]], answers[~half[exam]], usual)
            challenger = Classifier(categories, replace(model, blend=blend))
            tests += [(articles[i], challenger) for i in np.flatnonzero(half & held & new)]
        trial = _try(tests, current)
        if not trial.passed:
            return None, trial
    blend = _calibrate(evidence, answers, usual)
    final = replace(model, blend=blend) if large else course.fit(course.taught, blend)
    return final, trial


def train_starter(articles: Sequence[Article]) -> SubjectModel:
    """Fit on text alone, as an archive's authors and journals are not those of arXiv."""
    course = _Course([Article(a.title, a.abstract, categories=a.categories) for a in articles], ())
    if not course.categories:
        raise OperatorError(f"no category has the {_FEWEST} papers that it takes to learn it")
    held = _hold_out(articles, course.taught)
    model = course.fit(~held, _USUAL_BLEND)
    exam = course.examine(model, held & course.taught)
    return replace(model, blend=_calibrate(*exam, _USUAL_BLEND))


class _Course:
    """Articles, read once, and the categories that there are enough of them to learn."""

    def __init__(self, articles: Sequence[Article], described: Collection[str]) -> None:
        sizes = Counter(article.categories[0] for article in articles)
        learnable = {code for code, size in sizes.items() if size >= _FEWEST or code in described}
        self.categories = sorted(learnable)
        self.taught = np.array([article.categories[0] in learnable for article in articles], bool)
        self.articles = articles
        self.blocks = [Blocks.of(article) for article in articles]

    def fit(self, chosen: Mask, blend: Floats) -> SubjectModel:
        places = np.flatnonzero(chosen & self.taught).tolist()
        articles, blocks = [self.articles[i] for i in places], [self.blocks[i] for i in places]
        return fit_parts(articles, blocks, self.categories, blend)

    def examine(
        self, model: SubjectModel, chosen: Mask, starter: Starter | None = None
    ) -> tuple[Floats, NDArray[np.intp]]:
        """Give the evidence by paper, category and kind, and each paper's true category."""
        places = np.flatnonzero(chosen).tolist()
        evidence = np.zeros((len(places), len(self.categories), len(_USUAL_BLEND)))
        for row, place in enumerate(places):
            evidence[row, :, :-1] = model.evidence(self.blocks[place])
            if starter:
                evidence[row, :, -1] = starter.opinion(self.blocks[place].text).logs
        answers = [self.categories.index(self.articles[i].categories[0]) for i in places]
        return evidence, np.array(answers, np.intp)


def _unseen(articles: Sequence[Article], learnt: SubjectModel | None) -> Mask:
    """Mark the articles that neither the starter nor this model was fitted on."""
    seen = [model.seen for model in (starter_model(), learnt) if model]
    return ~np.isin(fingerprints(articles), np.concatenate(seen))


def _hold_out(articles: Sequence[Article], preferred: Mask) -> Mask:
    """Choose the latest papers of each category, the preferred before the others."""
    shelves = defaultdict(list)
    for place in np.argsort(preferred, kind="stable")[::-1].tolist():
        shelves[articles[place].categories[0]].append(place)
    held, share = np.zeros(len(articles), bool), min(0.25, _HELD_OUT / len(articles))
    for shelf in shelves.values():
        held[shelf[: round(share * len(shelf))]] = True
    return held


def _modest_blend(model: SubjectModel) -> Floats:
    """Trust a model by its size: it soon outdoes a description, and the starter only late."""
    known = np.isin(model.categories, starter_model().categories)
    papers = model.sizes.sum()
    trusts = np.where(known, papers / (papers + 20_000), model.sizes / (model.sizes + 20))
    trust = np.average(trusts, weights=model.sizes)
    return np.append(trust * _USUAL_BLEND[:-1], 1 - trust)


def _calibrate(evidence: Floats, answers: NDArray[np.intp], usual: Floats) -> Floats:
    """Find the likeliest blend (a conditional logit), under a Gaussian prior around the usual."""
    leeway = np.append(_USUAL_BLEND[:-1] / 3, 0.2)
    rows = np.arange(len(answers))
    observed = evidence[rows, answers].sum(axis=0)

    def loss(blend: Floats) -> tuple[float, Floats]:
        chances, away = softmax(evidence @ blend), (blend - usual) / leeway
        surprise = -np.log(chances[rows, answers] + 1e-300).sum()
        gradient = np.tensordot(chances, evidence) - observed + away / leeway
        return surprise + away @ away / 2, gradient

    best: Floats = minimize(loss, usual, jac=True, bounds=[(0, None)] * len(usual)).x
    return best


def _try(tests: Sequence[tuple[Article, Classifier]], current: Classifier) -> Trial:
    """Set each article's challenger against the classifier in use."""
    right, surprise = np.zeros(2, int), np.zeros(2)
    for article, challenger in tests:
        for side, classifier in enumerate((challenger, current)):
            ranked, answer = classifier.rank(article), article.categories[0]
            right[side] += ranked[0].name == answer
            surprise[side] -= math.log(next(g.probability for g in ranked if g.name == answer))
    # A few papers can show that a description is beaten, but not that the starter is.
    untested = current.learnt is None and len(tests) < _CONVINCING
    described = any(a.categories[0] in current.starter.described for a, _ in tests)
    lead = math.sqrt(len(tests)) if untested and not described else 0
    as_sure = surprise[0] <= surprise[1] + 0.02 * len(tests)
    passed = bool(tests and right[0] >= right[1] + lead and as_sure)
    return Trial(len(tests), int(right[0]), int(right[1]), passed)
