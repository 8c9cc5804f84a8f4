"""How many counts the 80% ranges hold as time goes by, and how wide they are.

    python benchmarks/forecast_ranges.py [DATA]

Each month's papers are forecast from the counts and the misses that were known by then. With DATA
they are medRxiv's; without, they are simulated.
"""

import sys
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from forecast_early_counts import medrxiv

from gateway.config import DAY
from gateway.jobs.refit_predictor import FEWEST
from gateway.models.predictor.blocks import Features, Rows, Values
from gateway.models.predictor.cases import Case, Outcome
from gateway.models.predictor.model import outcomes, predict

SHIFT = 8  # the month in which simulated use shifts
SIMULATED = {  # from then on, month by month: the use of all papers, and of half the new ones
    "steady": (1, 1),
    "growing by 15% a month": (1.15 ** np.arange(1, 5), 1),
    "tripling": (3, 1),
    "falling to a third": (1 / 3, 1),
    "a hot topic that grows": (1, (5, 12, 30, 75)),
    "a hot topic that fades": (1, (60, 20, 8, 3)),
}


def replay(cases: Sequence[Case], months: Rows, projected: Values | None = None) -> Values:
    """Give each case's forecast, low and high. A count is final after its second month.

    Forecasts with no counts are made before a month, when last month's are only `projected`.
    """
    wait = 1 if projected is None else 2  # months until the forecasts that know a final count
    results = np.full((len(cases), 3), np.nan)
    issued: dict[int, Outcome] = {}
    for month in np.unique(months):
        past, new = np.flatnonzero(months <= month - wait), np.flatnonzero(months == month)
        if len(past) < FEWEST:
            continue
        features = Features([cases[row] for row in (*past, *new)])
        train, wanted = np.split(np.arange(len(features.cases)), [len(past)])
        recent = [
            replace(outcome, closed=None, actual=projected[row])
            if projected is not None and months[row] == month - 1
            else outcome
            for row, outcome in issued.items()
        ]
        made = predict(features, train, wanted, recent)
        missed = outcomes(features, wanted, (made.downloads - features.seen)[wanted])
        issued |= {row: replace(each, closed=month) for row, each in zip(new, missed, strict=True)}
        results[new] = np.column_stack([made.downloads, made.low, made.high])[wanted]
    return results


def judged(new: Sequence[Case], sharpened: Sequence[Case], months: Rows) -> Values:
    """By paper, with its first month known and not: whether the range held, and its ends' ratio."""
    later = replay(sharpened, months)
    _, low, high = np.array([later, replay(new, months, later[:, 0])]).T
    actual = np.array([[case.downloads] for case in new])
    return np.dstack([(low <= actual) & (actual <= high), (high + 1) / (low + 1)])


def show(name: str, results: Values) -> None:
    made = (each[~np.isnan(each[:, 1])] for each in results.swapaxes(0, 1))
    cells = (f"{len(r):8}{r[:, 0].mean():8.1%}{np.median(r[:, 1]):7.1f}" for r in made if len(r))
    print(f"{name:26}", *cells, flush=True)


def real(data: str) -> None:
    new, sharpened = medrxiv(data)
    dates = np.array([case.date for case in new], "datetime64[s]")
    results = judged(new, sharpened, dates.astype("datetime64[M]").view(int))
    for periods in (dates.astype("datetime64[Y]"), dates.astype("datetime64[M]")):
        for period in np.unique(periods):
            show(str(period), results[periods == period])


def simulated(seed: int, everyone: Values, hot: Values) -> Values:
    """80 papers a month, each with its own appeal and luck. Scores three months from the shift."""
    random = np.random.default_rng([seed, 80])
    levels = random.lognormal(0, 0.1, SHIFT + 4)
    levels[SHIFT:] *= everyone
    days = np.sort(random.integers(0, 30 * (SHIFT + 3), 80 * (SHIFT + 3)))
    new, sharpened = [], []
    for number, day in enumerate(days.tolist()):
        month, age, rates = day // 30, 30 - day % 30, levels.copy()
        if is_hot := month >= SHIFT and number % 2:
            rates[SHIFT:] *= hot
        appeal = 4 * np.exp(0.5 * random.standard_t(6) + 0.25 * random.standard_t(5, 2))
        ageing = np.diff(np.power([0, age, age + 30], 0.6))
        seen, rest = random.poisson(appeal * ageing * rates[month : month + 2])
        title = "Fever" if is_hot else "Ice"
        new.append(Case(id=str(number), title=title, date=day * DAY, downloads=seen + rest))
        sharpened.append(replace(new[-1], seen=seen, days_seen=age, days_left=30))
    return judged(new, sharpened, days // 30)[days // 30 >= SHIFT]


if __name__ == "__main__":
    print(f"{'':26}  first month: held, width    no counts: held, width")
    if sys.argv[1:]:
        real(sys.argv[1])
    else:
        for name, use in SIMULATED.items():
            show(name, np.concatenate([simulated(seed, *map(np.array, use)) for seed in range(10)]))
