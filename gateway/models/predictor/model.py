"""The refit job's model: the simplest candidate that wins on held-out papers, with 80% ranges."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.model_selection import KFold

from gateway.models.predictor.blocks import Features, Rows, Values
from gateway.models.predictor.ranges import at_current_use, bounds, unusual_pace
from gateway.models.predictor.regression import estimate
from gateway.models.predictor.representations import FIRST, LATER, Representation

Split = tuple[Rows, Rows]  # rows to train on, and rows held out

FEWEST = 10  # counted papers that `predict` can work from
RECENT = 300  # the latest held-out papers, whose misses set the ranges of newer ones


@dataclass(frozen=True, eq=False)
class Prediction:
    """Final counts for every case, by the chosen model, and how it did in validation."""

    model: str
    downloads: Values
    low: Values
    high: Values
    median: Values  # the trivial model's
    error: float
    median_error: float

    def of(self, row: int) -> tuple[int, int, int]:
        return int(self.downloads[row]), int(self.low[row]), int(self.high[row])

    def __str__(self) -> str:
        chosen = f'the model "{self.model}", which erred by {self.error:.1f} in validation'
        if self.model == "median":
            return chosen
        return f"{chosen}, where the median erred by {self.median_error:.1f}"


def folds(rows: Rows, count: int, seed: int = 0) -> list[Split]:
    splits = KFold(count, shuffle=True, random_state=seed).split(rows)
    return [(rows[train], rows[test]) for train, test in splits]


def by_date(features: Features, rows: Rows) -> list[Split]:
    """Hold out the latest fifth, or more of a few papers; and a date's papers together, if few."""
    rows = rows[np.argsort(features.dates[rows], kind="stable")]
    dates, half = features.dates[rows], len(rows) // 2
    cut = max(half, len(rows) - max(20, len(rows) // 5))
    earlier = int(np.searchsorted(dates, dates[cut]))
    cut = earlier if earlier >= half else cut
    return [(rows[:cut], rows[cut:])]


def predict(features: Features, train: Rows, wanted: Rows) -> Prediction:
    """Choose, calibrate and fit on `train`, validating in the way that `wanted` will test it."""
    ahead = features.dates[wanted].min(initial=np.inf) > np.quantile(features.dates[train], 0.8)
    splits = by_date(features, train) if ahead else folds(train, 5)
    held = np.concatenate([test for _, test in splits])
    actual = (features.downloads - features.seen)[held]
    # A shift in use can let the median win by luck, but no paper's own count is ever ignored.
    candidates, simplest = (LATER, 1) if features.days_seen.any() else (FIRST, 0)
    trials = [held_out(features, candidate, splits) for candidate in candidates]
    best = _simplest_winner(trials, actual, simplest)

    to_come, median = (estimate(features, candidates[which], train) for which in (best, 0))
    recent = slice(-RECENT if ahead else 0, None)
    pace = unusual_pace(features, train, held[recent], wanted)
    low, high = bounds(features, to_come, held[recent], trials[best][recent], pace)
    point = np.rint(at_current_use(features, to_come))
    return Prediction(
        model=candidates[best].name,
        downloads=features.seen + point,
        low=features.seen + np.clip(low, 0, point),
        high=features.seen + np.maximum(high, point),
        median=features.seen + np.rint(at_current_use(features, median)),
        error=float(np.abs(trials[best] - actual).mean()),
        median_error=float(np.abs(trials[0] - actual).mean()),
    )


def held_out(features: Features, representation: Representation, splits: list[Split]) -> Values:
    """The estimates for each split's held-out rows, one split after another."""
    return np.concatenate([estimate(features, representation, fit)[test] for fit, test in splits])


def _simplest_winner(trials: Sequence[Values], actual: Values, best: int) -> int:
    """A candidate wins if it beats the best before it by a standard error, and the median outright.

    The first test is on logarithms, or the luck of a single hit would decide it.
    """
    misses = [np.abs(np.log1p(trial) - np.log1p(actual)) for trial in trials]
    errors = [np.abs(trial - actual).mean() for trial in trials]
    for rival in range(best + 1, len(trials)):
        gain = misses[best] - misses[rival]
        if gain.mean() > gain.std() / np.sqrt(len(gain)) and errors[rival] < errors[0]:
            best = rival
    return best
