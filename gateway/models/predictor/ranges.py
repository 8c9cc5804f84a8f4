"""80% ranges by conformal prediction, in logarithms of the downloads still to come."""

from collections.abc import Sequence

import numpy as np
from sklearn.linear_model import PoissonRegressor

from gateway.models.predictor.blocks import Features, Rows, Values
from gateway.models.predictor.cases import Outcome

TAIL = 0.1  # the share of counts that may pass each end of a range
DECAY = 0.995  # of a miss's weight, with each later one
FEWEST = 20  # outcomes that are worth adapting to
NARROWEST = 0.05  # a range's least reach each way, as a share: the fit itself is no more exact
VOLATILITY = 0.5  # how far use may move again, as a share of the move that early counts show


class Ranges:
    """The middle 80% of held-out misses, with each end moved to where it would have held lately.

    Small counts and young papers miss by more, so each miss is divided by its expected size.
    Nothing is carried from run to run, so the wait for a count cannot make an end overshoot.
    """

    def __init__(self, held_out: Sequence[Outcome], recent: Sequence[Outcome]) -> None:
        known, misses = _misses(held_out)
        self._sizes = PoissonRegressor(alpha=5 / len(misses)).fit(known, np.abs(misses) + 1e-3)
        self._known = known.min(axis=0), known.max(axis=0)
        self._ends = np.quantile(misses / self._size(known), [TAIL, 1 - TAIL], method="weibull")
        self._margins = np.zeros(2)
        closed = [outcome for outcome in recent if outcome.closed is not None]
        if len(closed) >= FEWEST:
            days = np.array([outcome.closed for outcome in closed])
            later = len(days) - np.searchsorted(np.sort(days), days, side="right")
            self._margins = self._needed(closed, np.power(DECAY, later))
        # Projected counts show a miss weeks early. They vary too little to narrow a range by.
        growing = [outcome for outcome in recent if outcome.closed is None]
        if len(growing) >= FEWEST:
            self._margins = np.maximum(self._margins, self._needed(growing, np.ones(len(growing))))

    def around(self, to_come: Values, days_seen: Values, wider: Values) -> tuple[Values, Values]:
        reach = self._reach(np.log1p(np.column_stack([to_come, days_seen])))
        down, up = np.maximum(reach + self._margins[:, None] + wider, NARROWEST)
        low, high = np.expm1(np.log1p(to_come) + np.array([-down, up])).round(6)
        return np.ceil(low), np.floor(high)  # the whole numbers within it, and no more

    def _needed(self, outcomes: Sequence[Outcome], weights: Values) -> Values:
        """How far each end must move out, or may move in, for only its tail to pass it."""
        known, misses = _misses(outcomes)
        beyond = np.array([-misses, misses]) - self._reach(known)
        return np.array([_quantile(scores, weights) for scores in beyond])

    def _reach(self, known: Values) -> Values:
        """Downward, then upward."""
        return np.outer(self._ends * [-1, 1], self._size(known))

    def _size(self, known: Values) -> Values:
        return np.asarray(self._sizes.predict(np.clip(known, *self._known)))


def widening(features: Features, train: Rows, held: Rows, wanted: Rows) -> Values:
    """Past misses say little of a paper whose count so far is unlike those of the held-out papers.

    Either its own is above their top tail, or those of all the wanted papers have moved, by more
    than two standard errors.
    """
    ages = np.column_stack([np.log1p(features.days_seen), np.ones_like(features.seen)])
    seen = np.log1p(features.seen)
    pace = seen - ages @ np.linalg.lstsq(ages[train], seen[train], rcond=None)[0]
    pace -= pace[held].mean()
    count = max(len(wanted), 1)
    shift = abs(pace[wanted].sum()) / count - 2 * pace[held].std() / np.sqrt(count)
    return np.asarray(
        VOLATILITY * np.maximum(pace - np.quantile(pace[held], 1 - TAIL), max(shift, 0))
    )


def _quantile(scores: Values, weights: Values) -> float:
    """Weighted conformal prediction. The forecast to be made weighs 1, and has the worst score."""
    order = np.argsort(scores)
    place = np.searchsorted(weights[order].cumsum(), (1 - TAIL) * (weights.sum() + 1))
    return float(scores[order[min(place, len(order) - 1)]])


def _misses(outcomes: Sequence[Outcome]) -> tuple[Values, Values]:
    """What the size of each miss is expected from, and the misses."""
    known = np.log1p([(outcome.expected, outcome.days_seen) for outcome in outcomes])
    return known, np.log1p([outcome.actual for outcome in outcomes]) - known[:, 0]
