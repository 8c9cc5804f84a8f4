"""python -m benchmarks.scale DATA FOLDER [PART...]: prints the tables of benchmarks/README.md."""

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

import psutil
import uvloop

from benchmarks.scale import asking, building, running
from benchmarks.scale.rig import Rig, Sink
from benchmarks.speed.systems import memory
from tests.process import Installation

SHARES = {"tenth": 10, "full": 1}
#: In this order, so that mail meets a refitted model, and no backlog from the jobs.
PARTS = {
    "refits": running.refits,
    "reading": asking.reading,
    "pages": asking.browsing,
    "upkeep": running.upkeep,
    "changing": asking.changing,
    "jobs": running.jobs,
    "shell": running.shell,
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
    found = defaultdict(list)
    async for label, *pair in in_step(part, rigs):
        found[label].append(pair)
    row("", "Tenth, CPU ms", "Full, CPU ms", "Most, CPU ms", "Full, wall ms")
    row(*["---"] * 5)
    for label, pairs in found.items():
        small, large = ([pair[n].cpu for pair in pairs] for n in (0, 1))
        figures = median(small), median(large), max(large), median(pair[1].wall for pair in pairs)
        row(label, *(f"{n:.1f}" for n in figures))


async def processes(part, rigs):
    """On the full archive only."""
    row("", "CPU, s", "Wall, s", "MB", "Mail meanwhile, wall ms")
    row(*["---"] * 5)
    async for label, cost in part(rigs[1]):
        waits = f"{median(cost.waits):.0f}, at most {max(cost.waits):.0f}" if cost.waits else ""
        row(label, f"{cost.cpu:.1f}", f"{cost.seconds:.1f}", f"{cost.megabytes:.0f}", waits)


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
                rig.daemon = psutil.Process(daemons[-1].pid)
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
