"""What held-out papers say of a model: how to weigh its evidence, and when to trust its answer."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

from gateway.models.classifier.model import Floats, SubjectModel, softmax
from gateway.models.classifier.starter import starter_model

# The weights of the evidence in a large archive, and none for the starter's opinion.
USUAL_BLEND = np.array([0.8, 3.7, 9.5, 0.2, 0.45, 0.25, 0.6, 0.4, 0])
_LEEWAY = np.append(USUAL_BLEND[:-1] / 3, 0.2)

_PRECISION = 0.85  # the share of the papers filed unasked that must be filed rightly
_STANDARD_ERRORS = 2  # by which held-out papers must clear it, as many thresholds are tried
_THRESHOLDS = (0.6, 0.65, 0.7, 0.75, 0.8, 0.85, 0.9, 0.95, 0.98, 0.99)
_FEWEST = 3  # held-out papers filed in a category, for it to lean on the other categories' record


class Exam(NamedTuple):
    evidence: Floats  # by held-out paper, category and kind
    answers: NDArray[np.intp]  # each paper's true category


class HeldOutGuess(NamedTuple):
    """The best guess for a held-out paper."""

    category: str
    probability: float
    right: bool


def modest_blend(model: SubjectModel) -> Floats:
    """Trust a model by its size: it soon outdoes a description, and the starter only late."""
    known = np.isin(model.categories, starter_model().categories)
    papers = model.sizes.sum()
    trusts = np.where(known, papers / (papers + 20_000), model.sizes / (model.sizes + 20))
    trust = np.average(trusts, weights=model.sizes)
    return np.array([*trust * USUAL_BLEND[:-2], USUAL_BLEND[-2], 1 - trust])


def fit_blend(exams: Sequence[Exam], usual: Floats) -> Floats:
    """Find the likeliest blend (a conditional logit), under a Gaussian prior around the usual."""

    def loss(blend: Floats) -> tuple[float, Floats]:
        away = (blend - usual) / _LEEWAY
        surprise, gradient = away @ away / 2, away / _LEEWAY
        for evidence, answers in exams:
            rows, chances = np.arange(len(answers)), softmax(evidence @ blend)
            surprise -= np.log(chances[rows, answers] + 1e-300).sum()
            gradient += np.tensordot(chances, evidence) - evidence[rows, answers].sum(axis=0)
        return surprise, gradient

    best: Floats = minimize(loss, usual, jac=True, bounds=[(0, None)] * len(usual)).x
    return best


def thresholds(outcomes: Sequence[HeldOutGuess], categories: Sequence[str]) -> Floats:
    """Give the probability from which each category may be taken unasked, or infinity.

    Its guesses from there up must have been right often enough, and that must be beyond chance
    for this category or for all together.
    """
    lowest = np.full(len(categories), np.inf)
    for threshold in reversed(_THRESHOLDS):
        filed = [outcome for outcome in outcomes if outcome.probability >= threshold]
        all_proven = _proven([outcome.right for outcome in filed])
        for row, category in enumerate(categories):
            own = [outcome.right for outcome in filed if outcome.category == category]
            as_good = len(own) >= _FEWEST and sum(own) >= _PRECISION * len(own)
            if _proven(own) or (all_proven and as_good):
                lowest[row] = threshold
    return lowest


def _proven(right: Sequence[bool]) -> bool:
    """The score test of a proportion, which 23 papers pass if all are right."""
    spread = np.sqrt(len(right) * _PRECISION * (1 - _PRECISION))
    return bool(sum(right) > _PRECISION * len(right) + _STANDARD_ERRORS * spread)
