"""Read real mail and score the result: python benchmarks/mail_corpus.py DATA."""

import argparse
import csv
import time
import tracemalloc
from base64 import encodebytes
from collections import Counter, defaultdict
from pathlib import Path
from random import Random

from gateway.message.bounces import BounceKind, judge
from gateway.message.parsing import read

SMALL = (
    b"Received: from mx.example.org by archive.example.org; Sat, 2 Jan 2027 10:00:01 +0000\r\n"
    b"Authentication-Results: mx.example.org; dmarc=pass header.from=example.org\r\n"
    b"From: Ada Lovelace <ada@example.org>\r\nTo: archive@example.org\r\n"
    b"Subject: get 2701.00001\r\nDate: Sat, 2 Jan 2027 10:00:00 +0000\r\n"
    b"Message-ID: <1@example.org>\r\nMIME-Version: 1.0\r\n"
    b'Content-Type: text/plain; charset="utf-8"\r\n\r\nThank you.\r\n'
)


def report_reading(folder: Path) -> None:
    messages = {path: read(path.read_bytes()) for path in sorted(folder.rglob("*.eml"))}
    problems = {path.name: m.problem.code for path, m in messages.items() if m.problem}
    print(f"read {len(messages)} mails; with a problem: {problems}")
    for source in sorted(path for path in folder.iterdir() if path.is_dir()):
        found = [m.automatic or m.bulk for path, m in messages.items() if source in path.parents]
        print(f"  {source.name}: {sum(found)} of {len(found)} automatic")


def report_bounces(folder: Path, misses: bool) -> None:
    """A bounce counts as dead if any of its recipients is: the archive mails one at a time."""
    rows = defaultdict(list)
    with (folder / "expected.tsv").open() as table:
        for row in csv.DictReader(table, delimiter="\t"):
            rows[row["file"]].append(row)
    counts: Counter[tuple[str, BounceKind | None]] = Counter()
    for name, expected in rows.items():
        raw = (folder / name).read_bytes()
        outcome = judge(raw)
        if (read(raw).automatic or read(raw).bulk) == (expected[0]["kind"] == "ordinary"):
            print(f"  wrong about being automatic: {name}")
        dead = any(row["hard_or_soft"] == "hard" for row in expected)
        if misses and dead != (outcome is BounceKind.DEAD):
            print(f"  {name}: {expected[0]['reason']} judged {outcome.value}")
        for truth in ("dead" if dead else "other", expected[0]["reason"]):
            counts.update([(truth, outcome), (truth, None)])

    def share(outcome: BounceKind, *truths: str) -> str:
        found, of = (sum(counts[truth, key] for truth in truths) for key in (outcome, None))
        return f"{found}/{of} ({found / of:.1%})"

    print(
        f"dead found {share(BounceKind.DEAD, 'dead')},"
        f" others called dead {share(BounceKind.DEAD, 'other')},"
        f" too large {share(BounceKind.TOO_LARGE, 'mesgtoobig', 'exceedlimit')},"
        f" complaints {share(BounceKind.COMPLAINT, 'feedback')}"
    )


def report_mutations(folder: Path, count: int) -> None:
    """Splice and corrupt real mail; any exception ends the run."""
    random, slowest = Random(0), 0.0
    mails = [path.read_bytes() for path in sorted(folder.rglob("*.eml"))]
    tnef = b"Content-Type: application/ms-tnef\n\n"
    mails += [tnef + path.read_bytes() for path in sorted(folder.rglob("*.tnef"))]
    for _ in range(count):
        raw = bytearray(random.choice(mails))
        for _ in range(random.randint(1, 12)):
            at, other = random.randrange(len(raw) + 1), random.choice(mails)
            start = random.randrange(len(other))
            new = random.choice([other[start : start + 80], random.randbytes(2), b""])
            raw[at : at + random.choice([0, 2, 40])] = new
        began = time.process_time()
        read(bytes(raw))
        judge(bytes(raw))
        slowest = max(slowest, time.process_time() - began)
    print(f"{count} mutated mails read; the slowest took {slowest * 1000:.0f} ms of CPU")


def report_speed() -> None:
    start = time.process_time()
    for _ in range(20_000):
        read(SMALL)
    print(f"small mail: {(time.process_time() - start) / 20_000 * 1e6:.0f} µs of CPU")
    large = (
        b"Content-Type: multipart/mixed; boundary=b\r\n\r\n--b\r\nContent-Type: application/pdf\r\n"
        b"Content-Transfer-Encoding: base64\r\n\r\n%b--b--\r\n"
    ) % encodebytes(bytes(range(256)) * 200_000).replace(b"\n", b"\r\n")
    tracemalloc.start()
    start = time.process_time()
    read(large)
    print(
        f"{len(large) / 1e6:.0f} MB mail: {time.process_time() - start:.2f} s of CPU,"
        f" {tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB beside the mail itself"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--misses", action="store_true", help="list the misjudged bounces")
    parser.add_argument("--mutations", type=int, default=2000)
    arguments = parser.parse_args()
    report_reading(arguments.data / "mail")
    report_bounces(arguments.data / "mail" / "sisimai", arguments.misses)
    report_speed()
    report_mutations(arguments.data / "mail", arguments.mutations)
