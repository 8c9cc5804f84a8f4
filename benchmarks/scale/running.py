"""The jobs and shell commands that are timed. Each function yields (label, Cost)."""

import json
import random
import sys
import time
from itertools import islice

from benchmarks.scale.building import LIKES
from gateway.config import DAY
from gateway.jobs.schedule import JOBS
from tests.world import HOLES, pdf_of

A_DAY = 55_000  # downloads
_REFITS = ("refit-predictor", "evolve-referee", "refit-classifier")
# `gateway run reports` sends the operators one report. The schedule sends all that are due.
_SCHEDULED = """
import pathlib, sys, time
from gateway import config
from gateway.jobs import schedule
schedule.perform(config.load(pathlib.Path(sys.argv[1])), sys.argv[2], int(time.time()))
"""


def jobs(rig):
    """No job has run before, so the weekly, yearly and monthly reports are all due."""
    return _scheduled(rig, [job for job in JOBS if job not in _REFITS])


def refits(rig):
    return _scheduled(rig, _REFITS)


async def _scheduled(rig, names):
    for job in names:
        yield job, await rig.process(sys.executable, "-c", _SCHEDULED, rig.installation.config, job)


def _inputs(rig):
    folder, chance = rig.folder, random.Random(3)
    (folder / "paper.pdf").write_bytes(pdf_of(HOLES))
    with rig.records.open() as lines:
        records = [json.loads(line) for line in islice(lines, 20_000, 21_000)]
    with (folder / "new.jsonl").open("w") as file:
        for n, record in enumerate(records):
            known = {"downloads": chance.randrange(100)} if n < 900 else {}
            print(json.dumps(record | known | {"id": f"more/{n:07}"}), file=file)
    with (folder / "readers.jsonl").open("w") as file:
        for n in range(1000):
            print(json.dumps({"reader": n, "liked": chance.sample(rig.ids, LIKES)}), file=file)
    with (folder / "access.log").open("w") as file:
        for _ in range(A_DAY):
            at = time.strftime("%d/%b/%Y:%T", time.gmtime(time.time() - chance.randrange(86400)))
            file.write(
                f'10.0.{chance.randrange(256)}.{chance.randrange(256)} - - [{at} +0000] "GET'
                f' /pdf/{chance.choice(rig.ids)} HTTP/1.1" 200 5120 "-" "Mozilla/5.0 Firefox/128"\n'
            )


async def _each(rig, commands):
    for label, arguments in commands.items():
        given = (word.replace("@/", f"{rig.folder}/") for word in arguments.split())
        yield label, await rig.process(*rig.installation.command, *given)


async def shell(rig):
    _inputs(rig)
    month_ago = time.strftime("%F", time.gmtime(time.time() - 30 * DAY))
    last_year = time.gmtime().tm_year - 1
    commands = {
        "`init`": "init @/other",
        "`queue`": "queue",
        "`moderate queue`": "moderate queue",
        "`forget`": "forget subscriber1@example.org",
        "`references`": "references @/paper.pdf",
        "`referee`": "referee @/paper.pdf",
        "`stats`": "stats",
        "`stats --by category`": "stats --by category",
        "`stats --by paper --csv`": "stats --by paper --csv",
        "`stats math --by day`": "stats math --by day",
        "`run reports`": "run reports",
        "`report`, a year": f"report --period {last_year} --output @/report.html",
        "`recommend`, 1,000 readers": f"recommend @/readers.jsonl --since {month_ago}",
        "`classify`, 1,000 records": "classify @/new.jsonl",
        "`predict`, 1,000 records": "predict @/new.jsonl",
        "`import`, 1,000 new records": "import @/new.jsonl",
        "`import-log`, 55,000 lines": "import-log @/access.log",
    }
    async for timing in _each(rig, commands):
        yield timing


async def upkeep(rig):
    """The commands that go through everything."""
    commands = {
        "`import`, all again": f"import {rig.records}",
        "`export`": "export @/exported",
        "`backup`": "backup @/backup",
        "`verify`": "verify",
        "`verify --rebuild`": "verify --rebuild",
    }
    async for timing in _each(rig, commands):
        yield timing
