"""The time to rank and queue a day of 400 papers: python benchmarks/mailing.py DATA [READERS]

The archive is hep-th up to 2000, of which the last 400 papers are new. Every reader takes them all,
and likes 20 papers drawn at random from the last two years, so that no two mails are the same.
"""

import gzip
import json
import random
import resource
import sys
import time
from contextlib import closing
from email import message_from_bytes, policy
from pathlib import Path
from tempfile import TemporaryDirectory

from gateway.archive import announcements, papers, recommendations, subscriptions
from gateway.config import Settings
from gateway.jobs import announce
from gateway.jobs.run import Run
from gateway.message import compose
from gateway.queue import mailing_files, outbox
from gateway.site import Site
from gateway.store.database import column, connect, scalar, transaction
from gateway.transfer import records
from gateway.transfer.importer import Importer
from gateway.transfer.intake import Intake
from gateway.transfer.subjects import Subjects

NEW, TWO_YEARS = 400, 6000


def build(site, db, data, folder):
    with gzip.open(data / "hep-th" / "papers.jsonl.gz") as lines:
        early = [line for line in lines if json.loads(line)["date"] < "2001"]
    (folder / "papers.jsonl").write_bytes(b"".join(early))
    intake = Intake(site.files, site.settings, lambda _: None)
    importer = Importer(db, intake, int, Subjects(site.settings))
    list(importer.run([(records.read(folder / "papers.jsonl"), folder)]))


def measure(site, db, readers):
    keys, now = column(db, "SELECT key FROM papers ORDER BY submitted DESC"), int(time.time())
    chance = random.Random(0)
    with transaction(db):
        for key in keys[:NEW]:
            announcements.note(db, key, "new", now)
        for address in (f"reader{n}@example.org" for n in range(readers)):
            subscriptions.choose(db, address, ["hep-th"])
            for key in chance.sample(keys[NEW:TWO_YEARS], 20):
                recommendations.rate(db, address, key, True, now)
    began = time.process_time(), time.monotonic()
    print(announce.run(Run(site, db, now)))
    spent = time.process_time() - began[0], time.monotonic() - began[1]
    memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
    print(f"{spent[0]:.0f} s of CPU, {spent[1]:.0f} s in all, {memory:.0f} MB of memory")
    stored = scalar(db, "SELECT avg(length(content) + length(splices)) FROM outbox")
    raw = b"".join(compose.stream(outbox.show(db, 1), site.files.path))
    page = message_from_bytes(raw, policy=policy.default).get_body(("html",)).get_payload()
    print(f"A mail: {len(raw):,} bytes, {len(page):,} of them HTML; {stored:,.0f} in the queue")
    began = time.process_time()
    with transaction(db):
        mailing_files.recall(db, site.files, [papers.by_key(db, keys[0])])
    print(f"Taking a paper out of them all: {time.process_time() - began:.1f} s of CPU")


if __name__ == "__main__":
    with TemporaryDirectory() as name:
        site = Site.open(Settings.model_validate({}, context=Path(name)))
        with closing(connect(site.settings.database)) as db:
            build(site, db, Path(sys.argv[1]), Path(name))
            measure(site, db, int(sys.argv[2]) if sys.argv[2:] else 20_000)
