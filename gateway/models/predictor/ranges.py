"""80% ranges. A miss is the logarithm of the downloads that came, less that of the forecast.

Part of a miss is the paper's own luck, and part is a shift in the use of all papers. Luck is
measured on recent misses. A shift that was just seen may go on, or may end, so it widens both ends.
"""

import numpy as np
from sklearn.linear_model import PoissonRegressor

from gateway.models.predictor.blocks import Features, Rows, Values

TAIL = 0.1  # the share of counts that may pass each end of a range
FEWEST = 20  # projected counts that are worth following
NARROWEST = 0.05  # a range's least reach each way: the fit itself is no more exact
VOLATILITY = 0.75  # how far use may shift again, as a share of the shift that was just seen


def at_current_use(features: Features, estimates: Values) -> Values:
    """Move estimates by their median miss on the papers whose counts are still growing."""
    shift, _ = _split(_projected_misses(features, estimates))
    return np.maximum(np.expm1(np.log1p(estimates) + shift), 0)


def bounds(
    features: Features, estimates: Values, held: Rows, tried: Values, pace: Values
) -> Values:
    """Each case's low and high, as two rows. `tried` has the estimates for the `held` rows.

    Like the estimates, they are of the downloads still to come. `pace` is from `unusual_pace`.
    """
    misses = np.log1p((features.downloads - features.seen)[held]) - np.log1p(tried)
    past_shift = np.median(misses)
    shift, projected_luck = _split(_projected_misses(features, estimates))

    # Small counts and young papers miss by more, so luck is in units of its expected size.
    then = np.log1p(np.column_stack([tried, features.days_seen[held]]))
    now = np.log1p(np.column_stack([estimates, features.days_seen])).clip(then.min(0), then.max(0))
    sizes = PoissonRegressor(alpha=5 / len(held)).fit(then, np.abs(misses - past_shift) + 1e-3)
    _, luck = _split((misses - past_shift) / sizes.predict(then))
    # Projected counts vary less than final ones, so they may widen a range but not narrow it.
    luck = np.maximum(luck * sizes.predict(now), projected_luck)

    next_shift = VOLATILITY * np.maximum(pace, max(abs(shift), abs(past_shift)))
    down, up = np.maximum(np.hypot(luck, next_shift), NARROWEST)  # as independent errors add up
    centre = np.log1p(at_current_use(features, estimates))
    low, high = np.expm1([centre - down, centre + up]).round(6)
    return np.array([np.ceil(low), np.floor(high)])  # the whole numbers within it, and no more


def unusual_pace(features: Features, train: Rows, held: Rows, wanted: Rows) -> Values:
    """The shift that early counts show, for their papers' ages, since the held-out papers' time.

    It is that of all the wanted papers or, if more, how far a paper is above the held-out top tail.
    """
    ages = np.column_stack([np.log1p(features.days_seen), np.ones_like(features.seen)])
    seen = np.log1p(features.seen)
    pace = seen - ages @ np.linalg.lstsq(ages[train], seen[train], rcond=None)[0]
    shared = abs(pace[wanted].mean() - pace[held].mean()) if len(wanted) else 0
    return np.asarray(np.maximum(shared, pace - np.quantile(pace[held], 1 - TAIL)))


def _projected_misses(features: Features, estimates: Values) -> Values:
    """With too few to go by, a single miss of 0."""
    misses = (np.log1p(features.projected) - np.log1p(estimates))[features.growing]
    return misses if len(misses) >= FEWEST else np.zeros(1)


def _split(misses: Values) -> tuple[float, Values]:
    """The median, and a column of how far the middle 80% reaches below and above it."""
    low, median, high = np.quantile(misses, [TAIL, 0.5, 1 - TAIL], method="weibull")
    return median, np.array([[median - low], [high - median]])
