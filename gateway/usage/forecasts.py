"""Stored forecasts, and how they turned out."""

from dataclasses import astuple, dataclass

from gateway.archive.papers import Paper
from gateway.config import DAY
from gateway.store.database import Db


@dataclass(frozen=True)
class Forecast:
    """Downloads in a paper's first `days` days, with an 80% range."""

    key: int
    made: int
    days_seen: int  # 0 for a first forecast, which knows none of the paper's counts
    downloads: int
    low: int
    high: int
    model: str
    actual: int | None = None
    days: int = 60

    @property
    def typical(self) -> bool:
        """No model beat the median, so this says nothing of the paper itself."""
        return self.model == "median"


@dataclass(frozen=True)
class TrackRecord:
    count: int
    error: float  # mean absolute
    median_error: float  # that of forecasting the median for every paper
    inside: float  # the share of counts within their range, from 0 to 1
    typical: bool  # all of them were the median


_COLUMNS = "paper, made, days_seen, downloads, low, high, model, actual, days"
_NEWEST = "ORDER BY made DESC, days_seen DESC LIMIT 1"


def store(db: Db, forecast: Forecast, median: int) -> None:
    """Keep a forecast, unless the paper has one from the same days of counts."""
    db.execute(
        f"INSERT OR IGNORE INTO forecasts ({_COLUMNS}, median) VALUES ({'?, ' * 9}?)",
        (*astuple(forecast), median),
    )


def score(db: Db, key: int, days: int, actual: int, now: int) -> None:
    """A corrected count keeps the time of the first scoring, so no two periods report it."""
    db.execute(
        """UPDATE forecasts SET actual = ?, scored = coalesce(scored, ?)
           WHERE paper = ? AND days = ?""",
        (actual, now, key, days),
    )


def latest(db: Db, paper_key: int) -> Forecast | None:
    query = f"SELECT {_COLUMNS} FROM forecasts WHERE paper = ? {_NEWEST}"
    row = db.execute(query, (paper_key,)).fetchone()
    return Forecast(*row) if row else None


def current(db: Db, paper: Paper, now: int) -> Forecast | None:
    """The forecast to show: none for a withdrawn paper, or for a closed window with no count."""
    forecast = latest(db, paper.key) if paper.state == "public" else None
    age = now // DAY - paper.submitted // DAY
    return None if forecast and forecast.actual is None and age >= forecast.days else forecast


def likely_hits(db: Db, since: int, limit: int) -> list[Forecast]:
    """The highest of the latest forecasts for papers that are new since then.

    A hit is above the median paper, which is the `median` of its first forecast.
    """
    rows = db.execute(
        f"""SELECT {_COLUMNS} FROM papers CROSS JOIN forecasts ON paper = key AND (days, days_seen)
                = (SELECT days, days_seen FROM forecasts WHERE paper = key {_NEWEST})
            WHERE submitted >= ? AND state = 'public' AND model != 'median' AND downloads > (
                SELECT median FROM forecasts AS first WHERE paper = key AND days = forecasts.days
                ORDER BY days_seen LIMIT 1)
            ORDER BY downloads DESC, key LIMIT ?""",
        (since, limit),
    )
    return [Forecast(*row) for row in rows]


def far_above(db: Db, since: int, until: int, limit: int) -> list[tuple[Forecast, int]]:
    """First forecasts with windows open in that time, and counts of over twice their range's top.

    The count must exceed that by five, so that tiny forecasts are not reported.
    """
    rows = db.execute(
        f"""SELECT {_COLUMNS}, (
                SELECT sum(requests) FROM usage_days AS used WHERE used.paper = key
                AND day BETWEEN submitted / :day AND min(submitted / :day + days - 1, :last / :day)
            ) AS counted
            FROM papers CROSS JOIN forecasts ON paper = key AND days_seen = 0
            WHERE submitted <= :last AND (submitted / :day + days) * :day > :since
                AND state = 'public' AND counted > 2 * high + 5
            GROUP BY key ORDER BY counted / (downloads + 1.0) DESC, key LIMIT :limit""",
        {"day": DAY, "since": since, "last": until - 1, "limit": limit},
    )
    return [(Forecast(*row[:-1]), row[-1]) for row in rows]


def track_record(db: Db, since: int, until: int) -> TrackRecord | None:
    """How the first forecasts scored in that time did. Later ones know part of the count."""
    row = db.execute(
        """SELECT count(*), avg(abs(actual - downloads)), avg(abs(actual - median)),
               avg(actual BETWEEN low AND high), min(model = 'median')
           FROM forecasts WHERE scored >= ? AND scored < ? AND days_seen = 0""",
        (since, until),
    ).fetchone()
    return TrackRecord(*row) if row[0] else None
