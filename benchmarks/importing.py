"""Import at full size: python benchmarks/importing.py DATA PAPERS SECONDS

Another process writes every SECONDS, as the daemon does when mail comes.
The texts are arXiv's, used over again. Each paper cites 20 ids: 15 earlier papers, mostly recent
ones, 1 later paper and 4 that never arrive.
"""

import gzip
import json
import random
import resource
import subprocess
import sys
import time
from contextlib import closing, suppress
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

from gateway import config
from gateway.archive import references
from gateway.store.database import connect, scalar, transaction
from gateway.store.directory import prepare


def name(number, archive="hep-th"):
    month, serial = divmod(number, 999)
    return f"{archive}/{(91 + month // 12) % 100:02}{month % 12 + 1:02}{serial + 1:03}"


def texts(data):
    while True:
        for path in sorted(data.glob("arxiv/train-*")):
            with gzip.open(path) as lines:
                yield from map(json.loads, lines)


def write_records(data, path, count):
    pick = random.Random(0)
    with path.open("w") as file:
        for n, record in enumerate(islice(texts(data), count)):
            cited = [name(int(n * pick.random() ** 0.3)) for _ in range(15)]
            cited += [name(n + pick.randrange(5000))]
            cited += [name(pick.randrange(count), "astro-ph") for _ in range(4)]
            journal = f"Phys. Rev. D{pick.randrange(1, 600)} (2001) {pick.randrange(1, 1000)}"
            made = {"id": name(n), "date": None, "references": cited, "journal_ref": journal}
            print(json.dumps(record | made), file=file)


def gateway(folder, db, seconds, *arguments):
    """Run a command. Meanwhile, time the commits of another writer, such as the daemon."""
    started, cpu, waits = time.monotonic(), resource.getrusage(resource.RUSAGE_CHILDREN), []
    command = [sys.executable, "-m", "gateway", *arguments]
    with subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            asked = time.monotonic()
            with transaction(db):
                db.execute("INSERT INTO beats VALUES (1)")
            waits.append(time.monotonic() - asked)
            with suppress(subprocess.TimeoutExpired):
                process.wait(seconds)
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    waits = sorted(round(wait * 1000) for wait in waits)
    print(
        f"{arguments[0]}: status {process.returncode}, {time.monotonic() - started:.0f} s,"
        f" CPU {sum(used[:2]) - sum(cpu[:2]):.0f} s, {used.ru_maxrss // 1000} MB; a write took"
        f" {waits[len(waits) // 2]} ms (median), {waits[len(waits) * 99 // 100]} ms (99th"
        f" percentile), {waits[-1]} ms (longest)",
        flush=True,
    )


def main(data, count, seconds):
    with TemporaryDirectory() as temporary:
        folder = Path(temporary)
        (folder / "config.toml").touch()
        settings = config.load(folder / "config.toml")
        prepare(settings)
        write_records(data, folder / "papers.jsonl", count)
        with closing(connect(settings.database)) as db:
            db.execute("CREATE TABLE beats (beat)")
            gateway(folder, db, seconds, "import", "papers.jsonl")
            gateway(folder, db, seconds, "import", "papers.jsonl")
            gateway(folder, db, seconds, "export", "exported")
            query = "SELECT sum(pgsize) FROM dbstat WHERE name GLOB 'ref*' OR name GLOB 'wanted*'"
            size = scalar(db, f"{query} OR name GLOB 'marks*'")
            print(f"{references.total(db):,} references in {size / 1e6:.0f} MB")
            for look_up in (references.of, references.cited_by):
                keys, started = range(1, count, 100), time.monotonic()
                for key in keys:
                    look_up(db, key)
                print(
                    f"{look_up.__name__}: {(time.monotonic() - started) / len(keys) * 1e3:.2f} ms"
                )


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]), float(sys.argv[3]))
