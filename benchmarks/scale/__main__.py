"""python -m benchmarks.scale DATA FOLDER [PART...]: prints the tables of docs/scale.md."""

import argparse
import os
import shutil
import subprocess
import time
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from statistics import median

import uvloop

from benchmarks.scale import asking, building, running
from benchmarks.scale.rig import Rig, Sink
from benchmarks.speed.systems import memory
from tests.process import Installation

SHARES = {"tenth": 10, "full": 1}
#: In this order, so that mail meets a refitted model, and nothing meets a removed paper.
PARTS = {
    "refits": running.refits,
    "jobs": running.jobs,
    "reading": asking.reading,
    "pages": asking.browsing,
    "shell": running.shell,
    "upkeep": running.upkeep,
    "changing": asking.changing,
}


def build(data, folder, share, downloads):
    shutil.rmtree(folder / "var", ignore_errors=True)
    installation, records, now = Installation(folder), folder / "papers.jsonl", int(time.time())
    building.write_records(data, records, share, now)
    before = os.times()
    subprocess.run([*installation.command, "import", records], check=True)
    after = os.times()
    building.furnish(installation.config, share, downloads, now)
    seconds, cpu = after.elapsed - before.elapsed, sum(after[2:4]) - sum(before[2:4])
    (folder / "built").write_text(f"imported in {seconds:.0f} s ({cpu:.0f} s of CPU)")


def row(*cells):
    print("|", " | ".join(cells), "|", flush=True)


async def in_step(part, rigs):
    """The two sizes take turns, so that both meet the same machine."""
    tenth, full = map(part, rigs)
    async for label, small in tenth:
        yield label, small, (await anext(full))[1]


async def requests(part, rigs):
    found, look_ups = defaultdict(list), []
    async for label, *pair in in_step(part, rigs):
        found[label].append(pair)
        look_ups.append(await rigs[1].look_up())
    row(
        "",
        "Tenth, ms",
        "Full, ms",
        "Ratio",
        "Slowest, ms",
        f"In `get`s of {median(look_ups):.1f} ms",
    )
    row(*["---"] * 6)
    for label, pairs in found.items():
        small, large = zip(*pairs, strict=True)
        figures = median(small), median(large), median(large) / median(small), max(large)
        row(label, *(f"{n:.1f}" for n in figures), f"{max(large) / median(look_ups):.0f}")


async def processes(part, rigs):
    row("", "Tenth, s", "Tenth, MB", "Full, s", "CPU, s", "Full, MB", "Mail meanwhile, ms")
    row(*["---"] * 7)
    async for label, small, large in in_step(part, rigs):
        waits = f"{median(large.waits):.0f}, at most {max(large.waits):.0f}" if large.waits else ""
        times = f"{large.seconds:.1f}", f"{large.cpu:.1f}"
        row(
            label,
            f"{small.seconds:.1f}",
            f"{small.megabytes:.0f}",
            *times,
            f"{large.megabytes:.0f}",
            waits,
        )


async def measure(folder, parts):
    await (sink := Sink()).start()
    rigs = [Rig(folder / name, sink) for name in SHARES]
    for name in (name for name in PARTS if name in parts):
        with ExitStack() as stack:
            daemons, starts = [], []
            for rig in rigs:
                start = time.perf_counter()
                daemons.append(stack.enter_context(rig.installation.serving()))
                starts.append(f"{time.perf_counter() - start:.1f}")
                await rig.look_up()
            idle = " and ".join(f"{memory(daemon.pid):.0f}" for daemon in daemons)
            print(f"\n{name}: the daemons start in {' and '.join(starts)} s, and take {idle} MiB\n")
            table = processes if PARTS[name].__module__ == running.__name__ else requests
            await table(PARTS[name], rigs)
    for rig in rigs:
        shutil.rmtree(rig.folder)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("folder", type=Path, help="keeps the archives, for the next run")
    parser.add_argument("parts", nargs="*", default=PARTS, help=", ".join(PARTS))
    parser.add_argument("--downloads", type=int, default=4_000_000, help="in a new full archive")
    given = parser.parse_args()
    if unknown := set(given.parts) - set(PARTS):
        parser.error(f"no such part: {', '.join(unknown)}")
    given.folder.mkdir(parents=True, exist_ok=True)
    for name, share in SHARES.items():
        folder = given.folder.absolute() / name
        if not (folder / "built").exists():
            with ProcessPoolExecutor(1) as builder:  # which gives its memory back
                builder.submit(build, given.data, folder, share, given.downloads).result()
        size = (folder / "var" / "archive.db").stat().st_size
        print(f"{name}: {size / 1e6:,.0f} MB, {(folder / 'built').read_text()}")
    uvloop.run(measure(given.folder.absolute(), given.parts))


if __name__ == "__main__":
    main()
