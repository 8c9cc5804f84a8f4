"""80% ranges by conformal prediction, in logarithms of the downloads still to come."""

from collections.abc import Sequence

import numpy as np
from sklearn.linear_model import PoissonRegressor

from gateway.models.predictor.blocks import Values
from gateway.models.predictor.cases import Outcome

COVERAGE = 0.8
DECAY = 0.99  # as in Barber et al., "Conformal prediction beyond exchangeability" (2023)
FEWEST = 20  # outcomes that are worth adapting to
NARROWEST = 0.05  # a range's least reach each way, as a share: the fit itself is no more exact


class Ranges:
    """The middle 80% of held-out misses.

    Small counts and young papers miss by more, so each miss is divided by its expected size.
    """

    def __init__(self, held_out: Sequence[Outcome]) -> None:
        known, misses = _misses(held_out)
        self._sizes = PoissonRegressor(alpha=5 / len(misses)).fit(known, np.abs(misses) + 1e-3)
        self._known = known.min(axis=0), known.max(axis=0)
        tails = [(1 - COVERAGE) / 2, (1 + COVERAGE) / 2]
        self._ends = np.quantile(misses / self._size(known), tails, method="weibull")

    def margin(self, recent: Sequence[Outcome]) -> float:
        """How far both ends must move out, or may move in, to have held 80% of recent counts.

        Nothing is carried from run to run, so the wait for a count cannot make it overshoot.
        """
        margin = 0.0
        closed = [outcome for outcome in recent if outcome.closed is not None]
        if len(closed) >= FEWEST:
            days = np.array([outcome.closed for outcome in closed])
            later = len(days) - np.searchsorted(np.sort(days), days, side="right")
            margin = _quantile(np.maximum(*self._outside(closed)), np.power(DECAY, later))
        # A count that is still growing can already be above its range, weeks before it is final.
        growing = [outcome for outcome in recent if outcome.closed is None]
        if len(growing) >= FEWEST:
            margin = max(margin, _quantile(self._outside(growing)[1], np.ones(len(growing))))
        return margin

    def around(self, to_come: Values, days_seen: Values, margin: float) -> tuple[Values, Values]:
        down, up = self._reach(np.log1p(np.column_stack([to_come, days_seen])))
        reach = np.minimum(down - margin, -NARROWEST), np.maximum(up + margin, NARROWEST)
        low, high = np.expm1(np.log1p(to_come) + np.array(reach)).round(6)
        return np.ceil(low), np.floor(high)  # the whole numbers within it, and no more

    def _outside(self, outcomes: Sequence[Outcome]) -> tuple[Values, Values]:
        """How far each count is below and above the range that its forecast would get today."""
        known, misses = _misses(outcomes)
        down, up = self._reach(known)
        return down - misses, misses - up

    def _reach(self, known: Values) -> Values:
        return np.outer(self._ends, self._size(known))

    def _size(self, known: Values) -> Values:
        return np.asarray(self._sizes.predict(np.clip(known, *self._known)))


def _quantile(scores: Values, weights: Values) -> float:
    """Weighted conformal prediction. The forecast to be made weighs 1, and has the worst score."""
    order = np.argsort(scores)
    place = np.searchsorted(weights[order].cumsum(), COVERAGE * (weights.sum() + 1))
    return float(scores[order[min(place, len(order) - 1)]])


def _misses(outcomes: Sequence[Outcome]) -> tuple[Values, Values]:
    """What the size of each miss is expected from, and the misses."""
    known = np.log1p([(outcome.expected, outcome.days_seen) for outcome in outcomes])
    return known, np.log1p([outcome.actual for outcome in outcomes]) - known[:, 0]
