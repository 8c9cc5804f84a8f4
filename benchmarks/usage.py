"""Times the log, the statistics and the reports on a made-up archive.

    python benchmarks/usage.py FOLDER [PAPERS [EVENTS [AUTHORS]]]

The first run only makes the archive in FOLDER. Each later run times it, and adds 5% to its log.
"""

import gzip
import random
import statistics as averages
import sys
import threading
import time
from contextlib import closing, contextmanager
from pathlib import Path
from types import SimpleNamespace

from gateway.archive import people, shelves
from gateway.config import DAY, Settings
from gateway.jobs import reports
from gateway.jobs.run import Run
from gateway.site import Site
from gateway.store.database import connect, scalar, transaction
from gateway.usage import forecasts, log, statistics
from gateway.usage.access_logs import LogFile
from gateway.usage.importing import import_logs

NOW = 1_798_783_200  # 1 January 2027, 06:00 UTC
OPENINGS = ("A simple bound on", "Symmetries of", "Measuring", "Notes on", "Exact results for")
TOPICS = ("entanglement", "slow relaxation", "rare events", "spectral gaps", "phase transitions")
PLACES = (
    "random networks",
    "driven spin chains",
    "the early universe",
    "two dimensions",
    "glasses",
)
BROWSER = "Mozilla/5.0 (X11; Linux x86_64; rv:{0}.0) Gecko/20100101 Firefox/{0}.0"


@contextmanager
def timed(what, count=0):
    wall, cpu = time.perf_counter(), time.process_time()
    yield
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    each = f", {cpu / count * 1e6:,.0f} µs of CPU each" if count else ""
    print(f"{what}: {wall:.1f} s, CPU {cpu:.1f} s{each}", flush=True)


@contextmanager
def rival(path):
    """Another writer, as the daemon would be. Prints how long it had to wait for the lock."""
    waits, stop = [], threading.Event()

    def write():
        with closing(connect(path)) as db:
            while not stop.wait(0.3):
                start = time.perf_counter()
                with transaction(db):
                    waits.append(time.perf_counter() - start)

    thread = threading.Thread(target=write)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
    if waits:
        print(f"  a writer waited {averages.median(waits):.3f} s, at most {max(waits):.3f} s")


def fill(site, db, count, authors, chance):
    """Papers over twelve years at a growing rate, without the indexes that are not timed here."""
    codes = list(site.settings.taxonomy.categories)
    weights = [chance.paretovariate(1.5) for _ in codes]
    with transaction(db):
        for key in range(1, count + 1):
            at = NOW - int(12 * 365 * DAY * (1 - (key / (count + 1)) ** 0.6))
            id = f"{time.strftime('%y%m', time.gmtime(at))}.{key % 100_000:05}"
            categories = list(dict.fromkeys(chance.choices(codes, weights, k=chance.randint(1, 2))))
            title = f"{chance.choice(OPENINGS)} {chance.choice(TOPICS)} in {chance.choice(PLACES)}"
            db.execute(
                "INSERT INTO papers VALUES (?, ?, 0, 'public', 1, ?, ?, ?, '', '', '', ?)",
                (key, id, at, at, " ".join(categories), chance.random() < 0.03),
            )
            row = (key, at, title)
            db.execute(
                "INSERT INTO versions VALUES (?, 1, ?, ?, '', '', '', '', '', '', '[]')", row
            )
            shelves.add(db, SimpleNamespace(key=key, submitted=at, categories=categories))
            people.add_owner(db, key, f"author{chance.randrange(authors)}@example.org")
            cited = [(key, n, chance.randint(1, key)) for n in range(3)]
            db.executemany("INSERT INTO refs VALUES (?, ?, 0, '', ?)", cited)
            if at > NOW - 90 * DAY:
                guess = int(chance.lognormvariate(3, 0.5))
                forecast = forecasts.Forecast(key, at, 0, guess, guess // 2, guess * 2, "made up")
                forecasts.store(db, forecast, 20)
        db.execute("UPDATE ref_total SET total = ?", (3 * count,))


def write_log(path, db, events, length, chance):
    """Half of the use goes to the latest papers, the rest to all. Weekends are quieter."""
    made = db.execute("SELECT id, submitted FROM papers ORDER BY key").fetchall()
    agents = [BROWSER.format(n) for n in range(100, 140)] + ["Googlebot/2.1"] * 4
    days = range(NOW // DAY - length, NOW // DAY)
    shares = [(1 + n / 1200) * (0.6 if day % 7 in (2, 3) else 1) for n, day in enumerate(days)]
    known, scale, random = 1, events / sum(shares), chance.random
    with gzip.open(path, "wt", compresslevel=1) as file:
        for day, share in zip(days, shares, strict=True):
            while known < len(made) and made[known][1] < day * DAY:
                known += 1
            date = time.strftime("%d/%b/%Y", time.gmtime(day * DAY))
            count = int(share * scale * chance.uniform(0.9, 1.1) + random())
            for n in range(count):
                back = random() * known if n % 2 else (random() * 0.25 * known**0.5) ** 2
                ip, second = int(random() * 2**20), int((n + random()) * DAY / count)
                target = ("pdf/" if random() < 0.7 else "abs/") + made[known - 1 - int(back)][0]
                file.write(
                    f"10.{ip >> 16}.{ip >> 8 & 255}.{ip & 255} - - [{date}:{second // 3600:02}:"
                    f'{second // 60 % 60:02}:{second % 60:02} +0000] "GET /'
                    f'{target} HTTP/1.1"'
                    f' 200 5120 "-" "{agents[ip % len(agents)]}"\n'
                )


def import_log(site, db, path):
    import_logs(db, site.secret, site.settings.usage, [LogFile(path)], lambda items, *_: items)


def main(folder, papers=233_000, events=20_000_000, authors=30_000):
    new, path = not folder.exists(), folder / "log.gz"
    site, chance = Site.open(Settings.model_validate({}, context=folder)), random.Random(1)
    db = connect(site.settings.database)
    if new:
        fill(site, db, papers, authors, chance)
        write_log(path, db, events, 730, chance)
        import_log(site, db, path)
        return
    papers, events = (scalar(db, f"SELECT count(*) FROM {t}") for t in ("papers", "usage_events"))
    size = site.settings.database.stat().st_size
    print(f"{papers:,} papers, {events:,} events, {size / 1e6:,.0f} MB")
    write_log(path, db, events // 20, 36, chance := random.Random(events))
    with rival(site.settings.database), timed(f"import-log, {events // 20:,} lines", events // 20):
        import_log(site, db, path)
    with timed("record, 64 to a commit", 6400):
        for batch in range(100):
            with transaction(db):
                for reader in range(64):
                    key = chance.randint(1, papers)
                    log.record(db, log.Event(key, reader, NOW + batch, True, "mail"))
    for name, ask in {
        "archive": lambda: statistics.for_archive(db, NOW),
        "archive in 2026": lambda: statistics.for_archive(db, NOW, statistics.period("2026")),
        "cs": lambda: statistics.for_category(db, "cs", NOW),
        "math.AG": lambda: statistics.for_category(db, "math.AG", NOW),
        "a paper": lambda: statistics.for_paper(db, papers * 9 // 10, NOW),
    }.items():
        ask()
        start = time.process_time()
        for _ in range(20):
            ask()
        print(f"stats of {name}: {(time.process_time() - start) * 50:.1f} ms of CPU")
    db.execute("DELETE FROM reports_sent")
    db.execute(
        """UPDATE forecasts SET scored = made + days * ?1, actual = low * (9 + paper % 38) / 10
           WHERE made + days * ?1 < ?2""",
        (DAY, NOW),
    )
    with rival(site.settings.database), timed("recount", events):
        assert log.rebuild(db) == 0
    with timed("report by hand"):
        reports.run(Run(site, db, NOW, by_hand=True))
    with rival(site.settings.database), timed("weekly, yearly and authors' reports"):
        print(reports.run(Run(site, db, NOW)))


if __name__ == "__main__":
    main(Path(sys.argv[1]), *map(int, sys.argv[2:]))
