"""Scores the forecasts that have come due, refits the predictor, and forecasts the new papers."""

from collections.abc import Sequence
from dataclasses import replace

from gateway.config import DAY
from gateway.jobs.run import Run
from gateway.store.database import Db, write_in_batches
from gateway.usage import forecasts, history
from gateway.usage.forecasts import Forecast
from gateway.usage.history import Window

Papers = Sequence[tuple[Window, int]]

FEWEST = 40  # papers to learn from: half of these validate
MOST = 20_000  # the latest; older ones say little of today's readers, and cost time


def run(job: Run) -> str:
    days = job.site.settings.usage.forecast_days
    done = [f"Scored the forecasts of {_score(job)} papers."]
    closed = history.closed_windows(job.db, days, job.now, MOST)
    if len(closed) < FEWEST:
        return (
            f"{done[0]} Too little history to forecast: {len(closed)} papers have had their first"
            f" {days} days logged, and {FEWEST} are needed."
        )

    stages = [day for day in (1, 2, 4, *range(7, days, 7)) if day < days]
    first, later, growing = [], [], []
    for window in history.open_windows(job.db, days, job.now):
        last, age = forecasts.latest(job.db, window.key), job.now // DAY - window.first_day
        if last is None or last.days != days:
            first.append((window, 0))
            last = None
        elif last.days_seen:
            growing.append((window, last.downloads))
        if age > 0 and (last is None or _is_stale(job.db, last, window, age, stages)):
            later.append((window, age))

    growing = sorted(growing, key=lambda each: each[0].submitted)[-newest(len(growing)) :]
    past = [(window, 0) for window in closed]
    done.append("First forecasts: " + _forecast(job, past, first, growing))
    if stages:
        # Each past paper is stopped at one stage, so that none is in both training and validation.
        past = [(window, stages[n % len(stages)]) for n, window in enumerate(closed)]
        done.append("From early counts: " + _forecast(job, past, later))
    return " ".join(done)


def newest(growing: int) -> int:
    """How many of the papers whose counts still grow show today's use. Older ones dilute it."""
    return max(30, growing // 4)


def _is_stale(db: Db, last: Forecast, window: Window, age: int, stages: Sequence[int]) -> bool:
    """A forecast is renewed at the next stage, or as soon as the count exceeds it."""
    return any(last.days_seen < stage <= age for stage in stages) or (
        history.count(db, window, age) > last.downloads
    )


def _score(job: Run) -> int:
    def score(window: Window) -> None:
        actual = history.count(job.db, window, window.days)
        forecasts.score(job.db, window.key, window.days, actual, job.now)

    return len(list(write_in_batches(job.db, history.to_score(job.db, job.now), score)))


def _forecast(job: Run, past: Papers, wanted: Papers, growing: Papers = ()) -> str:
    """Fit on `past`, and forecast `wanted`. With each paper comes how many days are known.

    With each of `growing` comes the count that it is heading for.
    """
    if not wanted:
        return "none due."
    from gateway.models.predictor.blocks import Features
    from gateway.models.predictor.model import predict

    stood = (history.as_it_stood(job.db, *each, job.now) for each in (*past, *wanted))
    cases = list(filter(None, stood))
    for window, projected in growing:
        if case := history.as_it_stood(job.db, window, 0, job.now):
            cases.append(replace(case, projected=projected))
    features = Features(cases)
    prediction = predict(features, features.counted, features.uncounted)
    days = job.site.settings.usage.forecast_days

    def store(row: int) -> None:
        case, figures = cases[row], prediction.of(row)
        forecast = Forecast(
            int(case.id), job.now, case.days_seen, *figures, prediction.model, days=days
        )
        forecasts.store(job.db, forecast, int(prediction.median[row]))

    stored = list(write_in_batches(job.db, features.uncounted.tolist(), store))
    return f"{len(stored)} by {prediction}."
