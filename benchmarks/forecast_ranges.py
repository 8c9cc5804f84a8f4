"""How many counts the 80% ranges hold as time goes by, how wide they are, and how they score.

    python benchmarks/forecast_ranges.py [DATA]

With DATA, each month of medRxiv's papers is forecast from what was known by then. Without, the
daily job itself runs on simulated archives.
"""

import sys
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from forecast_early_counts import medrxiv

from gateway.archive import publishing
from gateway.archive.papers import Metadata
from gateway.config import DAY, Settings
from gateway.jobs import refit_predictor
from gateway.jobs.run import Run
from gateway.models.predictor.blocks import Features, Rows, Values
from gateway.models.predictor.cases import Case
from gateway.models.predictor.model import predict
from gateway.site import Site
from gateway.store.database import connect, transaction
from gateway.store.directory import prepare
from gateway.usage import log

START, SHIFT, END = 20_000, 240, 330  # the archive's first day, and days from then
RUNS = range(SHIFT - 30, END, 3)  # the days on which the job runs
SEEDS = range(3)


@dataclass(frozen=True)
class Use:
    """Five months from the shift, the last two of which only complete the counts."""

    level: float | tuple[float, ...] = 1  # of all papers
    hot_level: float | tuple[float, ...] = 1  # of the further papers, which have one topic
    further: float | tuple[float, ...] = 0  # their number, as a share of the usual 80
    noise: float = 0.1  # of each month's level, in logarithms


SIMULATED = {
    "steady": Use(),
    "restless": Use(noise=0.25),
    "three times the papers": Use(further=2),
    "growing by 15% a month": Use(tuple(1.15 ** np.arange(1, 6))),
    "tripling": Use(3),
    "falling to a third": Use(1 / 3),
    "a surge of one month": Use((4, 1, 1, 1, 1)),
    "a surge of two months": Use((3, 6, 1.5, 1, 1)),
    "a hot topic that grows": Use(1, (5, 12, 30, 75, 75), 0.7),
    "a hot topic that fades": Use(1, (60, 20, 8, 3, 2), 0.7),
    "a burst of hot papers": Use((1.3, 2, 3, 2, 1.5), (4, 15, 30, 10, 4), (0.2, 1, 2, 2, 2)),
}


def show(name: str, *kinds: Values) -> None:
    """Each kind has rows of forecast, low, high and count. The score is the interval score."""
    cells = []
    for rows in kinds:
        point, low, high, count = np.log1p(rows[~np.isnan(rows[:, 0])]).T
        outside = np.maximum(0, np.maximum(low - count, count - high))
        cells.append(
            f"{len(count):8}{np.mean(outside == 0):7.1%}{np.exp(np.median(high - low)):7.1f}"
            f"{np.mean(high - low + 10 * outside):7.2f}{np.abs(point - count).mean():7.2f}"
            if len(count)
            else " " * 36
        )
    print(f"{name:24}", *cells, flush=True)


def replay(cases: Sequence[Case], months: Rows, projected: Values | None = None) -> Values:
    """Give each case's forecast, low, high and count. A count is final after its second month.

    Forecasts with no counts are made before a month, when last month's are only `projected`.
    """
    wait = 1 if projected is None else 2  # months until the forecasts that know a final count
    results = np.full((len(cases), 4), np.nan)
    for month in np.unique(months):
        past, new = np.flatnonzero(months <= month - wait), np.flatnonzero(months == month)
        if len(past) < refit_predictor.FEWEST:
            continue
        known = [cases[row] for row in (*past, *new)]
        if projected is not None:
            rows = sorted(np.flatnonzero(months == month - 1), key=lambda row: cases[row].date)
            rows = rows[-refit_predictor.newest(len(rows)) :]
            known += [replace(cases[row], downloads=None, projected=projected[row]) for row in rows]
        features = Features(known)
        train, wanted = np.split(features.counted, [len(past)])
        made = predict(features, train, wanted)
        results[new] = np.array([made.downloads, made.low, made.high, features.downloads]).T[wanted]
    return results


def real(data: str) -> None:
    new, sharpened = medrxiv(data)
    dates = np.array([case.date for case in new], "datetime64[s]")
    months = dates.astype("datetime64[M]")
    later = replay(sharpened, months.view(int))
    first = replay(new, months.view(int), later[:, 0])
    for periods in (dates.astype("datetime64[Y]"), months):
        for period in np.unique(periods):
            show(str(period), later[periods == period], first[periods == period])


def papers(use: Use, random: np.random.Generator) -> list[tuple[int, str, Values]]:
    """Each paper's first day, title and 60 daily counts, from its appeal and its monthly luck."""
    calm = SHIFT // 30
    level, hot_level, further = (
        np.concatenate([np.full(calm, before), np.broadcast_to(after, 5)])
        for before, after in ((1, use.level), (1, use.hot_level), (0, use.further))
    )
    level = level * random.lognormal(0, use.noise, len(level))
    made = []
    for month in range(END // 30):
        for number in range(int(80 * (1 + further[month]))):
            days = 30 * month + random.integers(30) + np.arange(60)
            luck = 0.5 * random.standard_t(6) + 0.25 * random.standard_t(5, len(level))
            monthly = level * np.exp(luck) * (hot_level if number >= 80 else 1)
            daily = np.diff(np.arange(61) ** 0.6) * np.where(days % 7 < 2, 0.6, 1)  # weekends
            counts = random.poisson(4 * monthly[days // 30] * daily)
            made.append((int(days[0]), "Fever" if number >= 80 else "Ice", counts))
    return sorted(made, key=lambda paper: paper[0])


def simulated(use: Use, seed: list[int], folder: str) -> Values:
    """The forecasts made from the shift on: days seen, forecast, low, high and count."""
    settings = Settings.model_validate({"auth": {"verify_dkim": False}}, context=Path(folder))
    prepare(settings)
    site = Site.open(settings)
    with closing(connect(settings.database)) as db:
        # The job reads no paper or count dated after its own day, so all can be stored at once.
        with transaction(db):
            log.cover(db, "web", 0, START * DAY, START * DAY)
            for number, (day, title, counts) in enumerate(papers(use, np.random.default_rng(seed))):
                content = publishing.Content(Metadata(title, ("A. Writer",), "", ("hep-th",)))
                day += START
                key = publishing.add(db, site.files, f"2410.{number:05}", content, day * DAY).key
                db.executemany(
                    "INSERT INTO usage_days (paper, day, requests) VALUES (?, ?, ?)",
                    [(key, day + age, int(count)) for age, count in enumerate(counts)],
                )
        for day in RUNS:
            refit_predictor.run(Run(site, db, (START + day) * DAY + 1))
        query = """SELECT days_seen, downloads, low, high, (
                       SELECT sum(requests) FROM usage_days WHERE paper = forecasts.paper)
                   FROM forecasts WHERE made >= ?"""
        return np.array(db.execute(query, ((START + SHIFT) * DAY,)).fetchall(), float)


def simulations() -> None:
    for kind, (name, use) in enumerate(SIMULATED.items()):
        made = []
        for seed in SEEDS:
            with TemporaryDirectory() as folder:
                made.extend(simulated(use, [seed, kind], folder))
        rows = np.array(made)
        show(name, rows[rows[:, 0] > 0, 1:], rows[rows[:, 0] == 0, 1:])


if __name__ == "__main__":
    print(f"{'':24}", *(f"{kind:>8}   held  width  score  error" for kind in ("later", "first")))
    if sys.argv[1:]:
        real(sys.argv[1])
    else:
        simulations()
