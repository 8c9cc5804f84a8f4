"""Builds the archive. Only texts, authors, categories and hep-th's references are real."""

import gzip
import json
import random
import time
import zlib
from contextlib import closing
from itertools import repeat

import numpy as np

from gateway import config
from gateway.archive import announcements, people, recommendations, subscriptions
from gateway.config import DAY
from gateway.site import Site
from gateway.store.database import column, connect, transaction
from gateway.usage import log, totals

PAPERS, A_YEAR, REFERENCES = 233_000, 40_000, 4_500_000
SUBSCRIBERS, REPORT_READERS, MAIL_READERS = 20_000, 30_000, 100_000
LIKES = 10  # of every other subscriber, among the latest 5,000 papers
#: At either size, one author owns this many papers, and one reader has fetched that many.
PROLIFIC, OWNED = "prolific@example.org", 466
AVID, FETCHED = "avid@example.org", 2330


def real_records(data, pattern):
    for path in sorted(data.glob(pattern)):
        with gzip.open(path) as lines:
            yield from map(json.loads, lines)


def spliced(id, one, other):
    """A made-up paper: every other word of two real ones, so that it duplicates neither."""
    title, abstract = (
        " ".join(one[part].split()[::2] + other[part].split()[1::2])
        for part in ("title", "abstract")
    )
    return one | {"id": id, "title": title, "abstract": abstract, "comments": "Made up"}


def write_records(data, path, share, now):
    """Every `share`th paper, with dates at an even rate up to now."""
    chance = random.Random(0)
    patterns = ("hep-th/papers*", "arxiv/extra*", "arxiv/train*", "arxiv/test*")
    real = list({r["id"]: r for pattern in patterns for r in real_records(data, pattern)}.values())
    made_up = [
        spliced(f"made-up/{n:07}", *chance.sample(real, 2)) for n in range(PAPERS - len(real))
    ]
    records = (made_up + real)[::share]
    ids, count = [record["id"] for record in records], len(records)
    left = REFERENCES // share - sum(len(record.get("references", ())) for record in records)
    lacking = sum("references" not in record for record in records)
    with path.open("w") as file:
        for n, record in enumerate(records):
            if "references" not in record:
                wanted = left // lacking
                left, lacking = left - wanted, lacking - 1
                # Most are to recent papers, some to classics, and a fifth to papers held elsewhere.
                cited = {ids[int(n * chance.random() ** power)] for power in [0.3] * 12 + [3] * 2}
                away = chance.sample(range(9_000_000), wanted - len(cited))
                record["references"] = [*sorted(cited), *(f"elsewhere/{k:07}" for k in away)]
            at = now - (count - n) * share * 365 * DAY // A_YEAR
            record["date"] = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(at))
            owner = f"author{zlib.crc32(repr(record['authors'][:1]).encode())}@example.org"
            record["owners"] = [PROLIFIC if n % (count // OWNED) == 0 else owner]
            print(json.dumps(record), file=file)


def add_people(db, share, now):
    chance = random.Random(0)
    owners = column(db, "SELECT address FROM people")
    for address in (PROLIFIC, *chance.sample(owners, REPORT_READERS // share)):
        people.want_reports(db, address, True)
    shelves = column(db, "SELECT shelf FROM shelves WHERE shelf != ''")
    names = column(db, "SELECT authors FROM versions")
    latest = column(db, "SELECT key FROM papers ORDER BY submitted DESC LIMIT 5000")
    for n in range(SUBSCRIBERS // share):
        address = f"subscriber{n}@example.org"
        choices = chance.sample(shelves, chance.randint(1, 3))
        if n % 10 == 0:
            choices.append("author:" + chance.choice(names).partition("\n")[0])
        subscriptions.choose(db, address, choices)
        for key in chance.sample(latest, LIKES) if n % 2 else ():
            recommendations.rate(db, address, key, True, now)
    for key, at in db.execute("SELECT key, submitted FROM papers WHERE submitted > ?", [now - DAY]):
        announcements.note(db, key, "new", at)


def add_events(db, secret, downloads, now):
    """Downloads that fall off with a paper's age, a tenth by mail. `verify --rebuild` recounts."""
    chance = np.random.default_rng(0)
    papers = db.execute("SELECT key, submitted FROM papers ORDER BY key").fetchall()
    spans = np.log1p((now - np.array(papers)[:, 1]) / DAY / 2)
    appeal = spans * chance.lognormal(0, 1.1, len(papers))
    counts = chance.multinomial(downloads, appeal / appeal.sum())
    by_mail = chance.integers(1 << 62, size=MAIL_READERS)
    for (key, submitted), span, count in zip(papers, spans, counts, strict=True):
        at = submitted + (np.expm1(np.sort(chance.random(count)) * span) * 2 * DAY).astype(int)
        readers, mailed = chance.integers(1 << 62, size=count), chance.random(count) < 0.1
        readers[mailed] = by_mail[(key * 31 + np.arange(mailed.sum())) % MAIL_READERS]
        if count and key % (len(papers) // FETCHED) == 0:
            readers[0], mailed[0] = log.reader_hash(secret, AVID), True
        db.executemany(
            "INSERT INTO usage_events VALUES (?1, ?2 / 3600, ?3, ?2, 1, '', iif(?4, 'mail', 'web'),"
            " '', 1)",
            zip(repeat(key), at.tolist(), readers.tolist(), mailed.tolist()),
        )
        days, day_of = np.unique(at // DAY, return_inverse=True)
        sums = (np.bincount(day_of, weights).astype(int).tolist() for weights in (None, mailed))
        db.executemany(
            "INSERT INTO usage_days VALUES (?1, ?2, ?3, ?3, ?3, ?3, ?4, 0, 0, 0)",
            zip(repeat(key), days.tolist(), *sums),
        )
    for table, by in (("usage_papers", "paper"), ("usage_archive", "day")):
        db.execute(f"INSERT INTO {table} SELECT {by}, {totals.SUMS} FROM usage_days GROUP BY 1")
    db.execute("INSERT INTO usage_moves SELECT shelf, paper, 1 FROM shelves WHERE shelf != ''")
    for source in ("mail", "web"):
        log.cover(db, source, 0, papers[0][1], now)


def furnish(config_file, share, downloads, now):
    """Give an archive of imported papers its readers and their downloads."""
    site = Site.open(config.load(config_file))
    with closing(connect(site.settings.database)) as db:
        for pragma in ("journal_mode = OFF", "secure_delete = OFF", "cache_size = -500000"):
            db.execute(f"PRAGMA {pragma}")
        with transaction(db):
            add_people(db, share, now)
            add_events(db, site.secret, downloads // share, now)
        db.execute("PRAGMA journal_mode = WAL")
