"""Train a subject model, calibrate it on recent papers, and test it against the one in use."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

from gateway.learning.classifier import Classifier
from gateway.learning.starter import starter_model
from gateway.learning.subject_fit import Mask, fit_parts
from gateway.learning.subject_model import (
    Article,
    Blocks,
    Floats,
    SubjectModel,
    fingerprints,
    softmax,
)

# From this many papers on, a model needs no help from the starter, nor its held-out papers back.
_LARGE = 100_000
_HELD_OUT = 5000  # at most, and at most a quarter
_FEWEST_UNAIDED = 10  # papers needed to learn a category without that help
_CONVINCING = 200  # papers in a test on which a draw is good enough to displace the starter

# The weights of the evidence, as fitted on arXiv. A small archive starts from them.
_USUAL_BLEND = np.array([0.8, 3.7, 9.5, 0.2, 0.45, 0.25])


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

    There is no model if there is nothing to learn from, or if the trial is lost.
    """
    articles = [a for a in articles if a.categories and a.categories[0] in categories]
    large = len(articles) >= _LARGE
    articles, learnable = _learnable(articles, _FEWEST_UNAIDED if large else 1)
    if not articles:
        return None, None
    new = _unseen(articles, current.learnt if current else None)
    # A large archive's held-out papers wait for the next refit; corrections should not.
    held = _hold_out(articles, new & [not (large and a.corrected) for a in articles])
    blocks = [Blocks.of(article) for article in articles]
    model = _fit_without(held, articles, blocks, learnable)

    tests = [articles[place] for place in held]
    if large:
        fair, opinions = np.ones(len(held), bool), np.zeros((len(held), len(learnable)))
        usual = np.append(_USUAL_BLEND, 0)
    else:
        # The starter is too sure of the papers that it was fitted on.
        starter = Classifier({code: categories[code] for code in learnable}, model).starter
        fair = _unseen(tests, None)
        opinions = np.array([starter.opinion(blocks[place].text).logs for place in held])
        usual = _modest_blend(model)
    evidence, answers = _examine(model, tests, [blocks[place] for place in held], opinions)

    def calibrated(rows: Mask) -> SubjectModel:
        return replace(model, blend=_calibrate(evidence[rows & fair], answers[rows & fair], usual))

    trial = None
    if current:
        # Each half is judged with the blend that was fitted on the other.
        odd = np.arange(len(held)) % 2 == 1
        halves = [Classifier(categories, calibrated(half)) for half in (odd, ~odd)]
        trial = _try([(tests[i], halves[i % 2]) for i in np.flatnonzero(new[held])], current)
        if not trial.passed:
            return None, trial
    model = calibrated(fair)
    return (model if large else fit_parts(articles, blocks, learnable, model.blend)), trial


def train_starter(articles: Sequence[Article]) -> SubjectModel:
    """Fit on text alone, as an archive's authors and journals are not those of arXiv."""
    plain = [Article(a.title, a.abstract, categories=a.categories) for a in articles]
    plain, learnable = _learnable(plain, _FEWEST_UNAIDED)
    held = _hold_out(plain, np.ones(len(plain), bool))
    blocks = [Blocks.of(article) for article in plain]
    model = _fit_without(held, plain, blocks, learnable)
    nothing = np.zeros((len(held), len(learnable)))
    exam = _examine(model, [plain[i] for i in held], [blocks[i] for i in held], nothing)
    return replace(model, blend=_calibrate(*exam, np.append(_USUAL_BLEND, 0)))


def _learnable(articles: Sequence[Article], fewest: int) -> tuple[list[Article], list[str]]:
    sizes = Counter(article.categories[0] for article in articles)
    kept = [article for article in articles if sizes[article.categories[0]] >= fewest]
    return kept, sorted(code for code, size in sizes.items() if size >= fewest)


def _unseen(articles: Sequence[Article], learnt: SubjectModel | None) -> Mask:
    """Mark the articles that neither the starter nor this model was fitted on."""
    seen = [model.seen for model in (starter_model(), learnt) if model]
    return ~np.isin(fingerprints(articles), np.concatenate(seen))


def _hold_out(articles: Sequence[Article], preferred: Mask) -> list[int]:
    """Choose the latest papers of each category, the preferred before the others."""
    shelves = defaultdict(list)
    for place in np.argsort(preferred, kind="stable").tolist():
        shelves[articles[place].categories[0]].append(place)
    share = min(0.25, _HELD_OUT / len(articles))
    return sorted(p for shelf in shelves.values() for p in shelf[::-1][: round(share * len(shelf))])


def _fit_without(
    held: list[int], articles: Sequence[Article], blocks: Sequence[Blocks], learnable: list[str]
) -> SubjectModel:
    rest = np.setdiff1d(np.arange(len(articles)), held).tolist()
    blend = np.append(_USUAL_BLEND, 0)
    return fit_parts([articles[i] for i in rest], [blocks[i] for i in rest], learnable, blend)


def _examine(
    model: SubjectModel, articles: Sequence[Article], blocks: Sequence[Blocks], opinions: Floats
) -> tuple[Floats, NDArray[np.intp]]:
    """Give the evidence by paper, category and kind, and each paper's true category."""
    evidence = np.zeros((len(articles), len(model.categories), len(model.blend)))
    for row, (paper, opinion) in enumerate(zip(blocks, opinions, strict=True)):
        evidence[row] = np.column_stack([model.evidence(paper), opinion])
    return evidence, np.array([model.categories.index(a.categories[0]) for a in articles], np.intp)


def _modest_blend(model: SubjectModel) -> Floats:
    """Trust a model by its size: it soon outdoes a description, and the starter only late."""
    known = np.isin(model.categories, starter_model().categories)
    papers = model.sizes.sum()
    trusts = np.where(known, papers / (papers + 20_000), model.sizes / (model.sizes + 20))
    trust = np.average(trusts, weights=model.sizes)
    return np.append(trust * _USUAL_BLEND, 1 - trust)


def _calibrate(evidence: Floats, answers: NDArray[np.intp], usual: Floats) -> Floats:
    """Find the likeliest blend (a conditional logit), under a Gaussian prior around the usual."""
    leeway = np.append(_USUAL_BLEND / 3, 0.2)
    rows = np.arange(len(answers))
    observed = evidence[rows, answers].sum(axis=0)

    def loss(blend: Floats) -> tuple[float, Floats]:
        chances, away = softmax(evidence @ blend), (blend - usual) / leeway
        surprise = -np.log(chances[rows, answers] + 1e-300).sum()
        return surprise + away @ away / 2, np.tensordot(
            chances, evidence
        ) - observed + away / leeway

    best: Floats = minimize(loss, usual, jac=True, bounds=[(0, None)] * len(usual)).x
    return best


def _try(tests: Sequence[tuple[Article, Classifier]], current: Classifier) -> Trial:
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
