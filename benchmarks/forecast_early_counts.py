"""How far early counts sharpen a forecast, on medRxiv's preprints.

    python benchmarks/forecast_early_counts.py DATA [YEAR]

The count is that of a paper's first two calendar months, and the forecast knows the first.
"""

import calendar
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from gateway.cli.predict import as_cases, read_records
from gateway.models.predictor.blocks import Features
from gateway.models.predictor.cases import Case
from gateway.models.predictor.evaluation import METHODS, fixed, score
from gateway.models.predictor.model import by_date, folds
from gateway.models.predictor.representations import LATER

SHUFFLES = 10  # one paper decides a quarter of the error, so one shuffle says little


def medrxiv(data: str) -> tuple[list[Case], list[Case]]:
    """Each paper when it was new, and at the end of its first calendar month."""
    records = read_records(Path(data) / "downloads/medrxiv.jsonl.gz")
    new, sharpened = as_cases(records), []
    for record, case in zip(records, new, strict=True):
        date = time.gmtime(case.date)
        days = calendar.monthrange(date.tm_year, date.tm_mon)[1] - date.tm_mday + 1
        seen = record.raw["downloads_by_month"].get(time.strftime("%Y-%m", date), 0)
        left = record.raw["window_days"] - days
        sharpened.append(replace(case, seen=seen, days_seen=days, days_left=left))
    return new, sharpened


def main(data: str, year: str = "2019") -> None:
    new, sharpened = (
        [case for case in cases if time.gmtime(case.date).tm_year == int(year)]
        for cases in medrxiv(data)
    )
    print(f"{len(new)} papers; 10-fold errors are the mean of {SHUFFLES} shuffles")
    print(f"{'':34}10-fold    least     most  no outlier  in range  by date  in range")
    for name, method, cases in (
        ("no counts: median", METHODS["trivial"], new),
        ("no counts: refit job", METHODS["refit job"], new),
        ("first month: median of the rest", fixed(LATER[0]), sharpened),
        ("first month: refit job", METHODS["refit job"], sharpened),
    ):
        features = Features(cases)
        rows = features.counted
        scores = [score(method, features, folds(rows, 10, seed)) for seed in range(SHUFFLES)]
        errors = [each.test for each in scores]
        dated = score(method, features, by_date(features, rows))
        shares = np.mean([each.inside for each in scores]), dated.inside
        inside = [f"{share:.1%}" if "job" in name else "" for share in shares]
        print(
            f"{name:32}{np.mean(errors):9.1f}{min(errors):9.1f}{max(errors):9.1f}"
            f"{np.mean([each.test_without_outlier for each in scores]):12.1f}"
            f"{inside[0]:>10}{dated.test:9.1f}{inside[1]:>10}"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
