"""Times refit-predictor on an archive the size of arXiv in 2003.

    python benchmarks/forecast_scale.py DATA SCRATCH_DIR

Texts and authors are real. Dates, references and counts are simulated, so the errors printed
show only that the job works. The job reads daily totals, so no single events are written.
"""

import gzip
import json
import resource
import sys
import time
import zlib
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from itertools import cycle, repeat
from pathlib import Path

import numpy as np

from gateway.config import DAY, Settings
from gateway.jobs import refit_predictor
from gateway.jobs.run import Run
from gateway.site import Site
from gateway.store.database import connect, transaction
from gateway.usage import forecasts, log

PAPERS, A_YEAR, REFERENCES, DOWNLOADS = 233_000, 40_000, 4_500_000, 20_000_000
NOW = 20_000 * DAY + 3 * 3600


def fill(data: Path, settings: Settings) -> None:
    Site.open(settings)
    random = np.random.default_rng(0)
    lines = (line for path in sorted(data.glob("arxiv/train-*")) for line in gzip.open(path))  # noqa: SIM115
    ages = np.arange(120)
    decay = 1 / (2 + ages) / (1 / (2 + ages)).sum()
    with closing(connect(settings.database)) as db, transaction(db):
        for key, line in zip(range(1, PAPERS + 1), cycle(lines)):
            record, at = json.loads(line), NOW - (PAPERS - key) * 365 * DAY // A_YEAR
            category, authors = record["categories"][0], "\n".join(record["authors"])
            db.execute(
                "INSERT INTO papers VALUES (?1, ?1, 0, 'public', 1, ?2, ?2, ?3, '', '', '', 0)",
                (key, at, category),
            )
            db.execute(
                "INSERT INTO versions VALUES (?, 1, ?, ?, ?, ?, '', '', '', '', '[]')",
                (key, at, record["title"], authors, record["abstract"]),
            )
            cited = np.ceil(key * random.power(3, random.poisson(REFERENCES / PAPERS)))
            db.executemany(
                "INSERT INTO refs VALUES (?, ?, 0, 'A. Author, Some Journal 12 (1999) 345', ?)",
                ((key, *each) for each in enumerate(cited.astype(int).tolist())),
            )
            field = 0.5 + zlib.crc32(category.encode()) / 2**32
            counts = random.poisson(
                decay * field * DOWNLOADS / PAPERS * random.lognormal(-0.12, 0.5)
            )
            days = np.flatnonzero(counts)
            db.executemany(
                "INSERT INTO usage_days (paper, day, requests) VALUES (?, ?, ?)",
                zip(repeat(key), (at // DAY + days).tolist(), counts[days].tolist()),
            )
        log.cover(db, "web", 0, 0, NOW)


def refit(settings: Settings, now: int) -> None:
    start = time.perf_counter()
    with closing(connect(settings.database)) as db:
        print(refit_predictor.run(Run(Site.open(settings), db, now)))
        used = resource.getrusage(resource.RUSAGE_SELF)
        print(
            f"{time.perf_counter() - start:.0f} s, {used.ru_utime + used.ru_stime:.0f} s of CPU,"
            f" {used.ru_maxrss / 1024:.0f} MB. {forecasts.track_record(db, 0, now + 1) or ''}"
        )


def main(data: str, scratch: str) -> None:
    settings = Settings.model_validate({}, context=Path(scratch))
    if settings.database.exists():
        sys.exit(f"{scratch} holds an archive already; name an empty folder")
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as processes:
        processes.submit(fill, Path(data), settings).result()
        for now in (NOW, NOW + 60 * DAY):
            processes.submit(refit, settings, now).result()


if __name__ == "__main__":
    main(*sys.argv[1:])
