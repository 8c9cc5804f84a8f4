"""Train a subject model, calibrate it on recent papers, and test it against the one in use."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from gateway.errors import OperatorError
from gateway.models.classifier import Classifier
from gateway.models.classifier.calibration import (
    USUAL_BLEND,
    Exam,
    HeldOutGuess,
    fit_blend,
    modest_blend,
    thresholds,
)
from gateway.models.classifier.fitting import Mask, fit_parts
from gateway.models.classifier.model import Article, Blocks, Floats, SubjectModel, fingerprints
from gateway.models.classifier.starter import own_categories, starter_model

# From this many papers on, a model needs no help from the starter, nor its held-out papers back.
_LARGE = 100_000
_HELD_OUT = 5000  # at most, and at most a quarter
_FEWEST = 10  # papers needed to learn a category, unless a description is all there is of it
_CONVINCING = 200  # papers in a test on which a draw is good enough to displace the starter
_CROSS_VALIDATED = 5000  # up to this many papers with own categories, each is held out once
_CORRECTED = 3.0  # how much a moderator's decision counts
_OLDER, _LATEST = 0.25, 0.75  # how much the starter's papers count: its latest quarter most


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
    described = own_categories(categories)
    importance = np.array([_CORRECTED if article.corrected else 1.0 for article in articles])
    course = _Course(articles, importance, () if large else described)
    if not course.taught.any():
        return None, None
    new = _unseen(articles, current.learnt if current else None)
    checked = np.array([not article.guessed for article in articles])
    # A large archive's held-out papers wait for the next refit; corrections should not.
    held = _hold_out(articles, new & [not (large and a.corrected) for a in articles], checked)
    own = np.array([article.categories[0] in described for article in articles])
    crossed = own.any() and len(articles) <= _CROSS_VALIDATED
    parts = [held, *_thirds(articles, checked & ~held)] if crossed else [held]
    folds = [(p, course.fit(~p, USUAL_BLEND)) for p in parts if (course.taught & ~p).any()]
    model = folds[0][1]

    # The starter is too sure of the papers that it knows.
    fair = np.ones_like(held) if large else _unseen(articles, None)
    usual = USUAL_BLEND if large else modest_blend(model)

    def examine(chosen: Mask, model: SubjectModel) -> Exam:
        beside = None if large else Classifier(categories, model)
        return _examine(list(compress(articles, chosen & fair)), model, beside)

    odd = np.cumsum(held) % 2 == 1
    halves = [examine(held & half, model) for half in (odd, ~odd)]
    others = [examine(*fold) for fold in folds[1:]]
    trial = None
    if current:
        # Each half is judged with a blend that was fitted without it.
        tests: list[tuple[Article, Classifier]] = []
        for half, other_half in zip((~odd, odd), halves, strict=True):
            blend = fit_blend([other_half, *others], usual)
            challenger = Classifier(categories, replace(model, blend=blend))
            tests += [(article, challenger) for article in compress(articles, half & held & new)]
        trial = _try(tests, current)
        if not trial.passed:
            return None, trial

    blend = fit_blend(halves + others, usual)
    outcomes = []
    for part, fitted in folds if own.any() else ():
        classifier = Classifier(categories, replace(fitted, blend=blend))
        for article in compress(articles, part):
            best = classifier.rank(article)[0]
            if best.name in described:
                right = best.name == article.categories[0]
                outcomes.append(HeldOutGuess(best.name, best.probability, right))
    final = model if large else course.fit(course.taught, blend)
    return replace(final, blend=blend, sure_from=thresholds(outcomes, final.categories)), trial


def train_starter(articles: Sequence[Article]) -> SubjectModel:
    """Fit on text and authors, of articles in order of date."""
    articles = [Article(a.title, a.abstract, a.authors, categories=a.categories) for a in articles]
    importance = np.where(np.arange(len(articles)) < 0.75 * len(articles), _OLDER, _LATEST)
    course = _Course(articles, importance, (), starter=True)
    if not course.taught.any():
        raise OperatorError(f"no category has the {_FEWEST} papers that it takes to learn it")
    held = _hold_out(articles, course.taught, course.taught)
    model = course.fit(~held, USUAL_BLEND)
    exam = _examine(list(compress(articles, held)), model, None)
    return course.fit(course.taught, fit_blend([exam], USUAL_BLEND))


class _Course:
    """Articles, read once, and which of them are in categories that can be learnt."""

    def __init__(
        self,
        articles: Sequence[Article],
        importance: Floats,
        described: Collection[str],
        *,
        starter: bool = False,
    ) -> None:
        sizes = Counter(article.categories[0] for article in articles)
        learnable = {code for code, size in sizes.items() if size >= _FEWEST or code in described}
        self.taught = np.array([article.categories[0] in learnable for article in articles], bool)
        self._articles, self._importance, self._starter = articles, importance, starter
        self._blocks = [Blocks.of(article, initials=not starter) for article in articles]

    def fit(self, chosen: Mask, blend: Floats) -> SubjectModel:
        chosen = chosen & self.taught
        articles, blocks = compress(self._articles, chosen), compress(self._blocks, chosen)
        importance = self._importance[chosen]
        return fit_parts(list(articles), list(blocks), importance, blend, starter=self._starter)


def _examine(articles: Sequence[Article], model: SubjectModel, beside: Classifier | None) -> Exam:
    """Draw the evidence from those of the articles whose category the model knows.

    The last kind is the starter's opinion, if the model is to work `beside` it.
    """
    rows = {code: row for row, code in enumerate(model.categories)}
    known = [article for article in articles if article.categories[0] in rows]
    drawn = np.zeros((len(known), len(rows), len(USUAL_BLEND)))
    for row, article in enumerate(known):
        if beside:
            drawn[row] = beside.evidence(article)
        else:
            drawn[row, :, :-1] = model.evidence(
                Blocks.of(article), article.cited, article.embedding
            )
    return Exam(drawn, np.array([rows[article.categories[0]] for article in known], np.intp))


def _unseen(articles: Sequence[Article], learnt: SubjectModel | None) -> Mask:
    """Mark the articles that neither the starter nor this model was fitted on."""
    seen = [model.seen for model in (starter_model(), learnt) if model]
    return ~np.isin(fingerprints(articles), np.concatenate(seen))


def _hold_out(articles: Sequence[Article], preferred: Mask, eligible: Mask) -> Mask:
    """Choose the latest papers of each category, the preferred before the others."""
    shelves = defaultdict(list)
    for place in np.argsort(preferred, kind="stable")[::-1].tolist():
        if eligible[place]:
            shelves[articles[place].categories[0]].append(place)
    held, share = np.zeros(len(articles), bool), min(0.25, _HELD_OUT / len(articles))
    for shelf in shelves.values():
        held[shelf[: round(share * len(shelf))]] = True
    return held


def _thirds(articles: Sequence[Article], chosen: Mask) -> list[Mask]:
    """Deal the chosen papers of each category out in turn."""
    places = sorted(np.flatnonzero(chosen).tolist(), key=lambda i: articles[i].categories[0])
    return [np.isin(np.arange(len(articles)), places[start::3]) for start in range(3)]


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
