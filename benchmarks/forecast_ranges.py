"""How many counts the 80% ranges hold as time goes by, with and without adapting to their misses.

    python benchmarks/forecast_ranges.py [DATA]

Each month's papers are forecast from the counts and the misses that were known by then. With DATA
they are medRxiv's; without, they are simulated.
"""

import sys
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from forecast_early_counts import medrxiv

from gateway.jobs.refit_predictor import FEWEST
from gateway.models.predictor.blocks import Features, Rows, Values
from gateway.models.predictor.cases import Case, Outcome
from gateway.models.predictor.model import Prediction, by_date, outcomes, predict

SIMULATED = {  # the level of use, by month
    "steady": lambda month: 1,
    "growing by 15% a month": lambda month: 1.15**month,
    "tripling once": lambda month: 3 if month >= 12 else 1,
}


def judged(features: Features, rows: Rows, prediction: Prediction) -> Values:
    """For each row, whether its range held, and the ratio of the range's ends."""
    low, high, actual = prediction.low[rows], prediction.high[rows], features.downloads[rows]
    return np.column_stack([(low <= actual) & (actual <= high), (high + 1) / (low + 1)])


def replay(cases: Sequence[Case], first_month: Sequence[Case], adaptive: bool) -> Values:
    """A count is final after its second month. Before that, only the first month's is known."""
    months = months_of(cases)
    wait = 1 if cases[0].days_seen else 2  # months until the forecasts that know a final count
    results = np.full((len(cases), 2), np.nan)
    issued: dict[int, Outcome] = {}
    for month in np.unique(months):
        past, new = np.flatnonzero(months <= month - wait), np.flatnonzero(months == month)
        if len(past) < FEWEST:
            continue
        features = Features([cases[row] for row in (*past, *new)])
        train, wanted = np.split(np.arange(len(features.cases)), [len(past)])
        recent = [
            outcome
            if months[row] <= month - wait
            else replace(outcome, closed=None, actual=first_month[row].seen)
            for row, outcome in issued.items()
        ]
        prediction = predict(features, train, wanted, recent if adaptive else ())
        made = outcomes(features, wanted, (prediction.downloads - features.seen)[wanted])
        issued |= {row: replace(each, closed=month) for row, each in zip(new, made, strict=True)}
        results[new] = judged(features, wanted, prediction)
    return results


def months_of(cases: Sequence[Case]) -> Rows:
    """Since January 1970."""
    return (
        np.array([case.date for case in cases], "datetime64[s]").astype("datetime64[M]").view(int)
    )


def show(name: str, fixed: Values, adapted: Values) -> None:
    made = ~np.isnan(fixed[:, 0])
    if made.any():
        cells = (f"{r[made, 0].mean():10.1%}{np.median(r[made, 1]):7.1f}" for r in (fixed, adapted))
        print(f"{name:44}{made.sum():6}", *cells, flush=True)


def real(data: str) -> None:
    new, sharpened = medrxiv(data)
    months = months_of(new)
    for known, cases in (("no counts", new), ("first month", sharpened)):
        both = [replay(cases, sharpened, adaptive) for adaptive in (False, True)]
        for month in np.unique(months):
            name = f"{known}, {np.datetime64(int(month), 'M')}"
            show(name, *(results[months == month] for results in both))
        for year in (2019, 2020):
            rows = np.flatnonzero(1970 + months // 12 == year)
            show(f"{known}, all of {year}", *(results[rows] for results in both))
            features = Features([cases[row] for row in rows])
            [(_, test)] = by_date(features, features.counted)
            show("  its latest fifth", *(results[rows[test]] for results in both))


def simulated() -> None:
    """Two years of 60 papers a month, whose appeal varies by paper and from month to month."""
    months = np.repeat(np.arange(24), 60)
    dates = months.astype("datetime64[M]").astype("datetime64[s]").view(int).tolist()
    for name, level in SIMULATED.items():
        random = np.random.default_rng(0)
        new, sharpened = [], []
        for number, month in enumerate(months):
            appeal = 25 * random.lognormal(0, 0.5) * random.lognormal(0, 0.3, 2)
            seen, rest = random.poisson(appeal * [level(month), level(month + 1)])
            new.append(Case(id=str(number), title="A", date=dates[number], downloads=seen + rest))
            sharpened.append(replace(new[-1], seen=seen, days_seen=30, days_left=30))
        for known, cases in (("no counts", new), ("first month", sharpened)):
            both = (replay(cases, sharpened, adaptive) for adaptive in (False, True))
            show(f"{known}, {name}", *both)


if __name__ == "__main__":
    print(f"{'':44}papers      fixed  width    adapted  width")
    real(sys.argv[1]) if sys.argv[1:] else simulated()
