"""`gateway import` and `gateway export`."""

import json
import sys
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import IO

import click

from gateway.cli import context
from gateway.cli.inputs import confined_reader
from gateway.errors import OperatorError, Problem
from gateway.store.database import Db, scalar
from gateway.store.files import File
from gateway.transfer import export as exporting
from gateway.transfer.importer import Importer
from gateway.transfer.intake import Intake
from gateway.transfer.records import expected

KINDS = ("added", "updated", "unchanged", "kept", "refused")
RECORDS = "papers.jsonl"


@click.command("import")
@click.argument("files", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
def import_(files: tuple[Path, ...]) -> None:
    """Add papers from JSON Lines, arXiv's snapshot, .abs records, or a folder from `export`.

    It is safe to repeat. A bad record is reported, the rest go in, and the exit status is 1.
    """
    counts: Counter[str] = Counter()
    with context.archive() as (site, db), confined_reader() as confined:

        def reader(files: Sequence[tuple[str, bytes]]) -> tuple[str, tuple[str, ...]]:
            try:
                reading = confined(files)
            except (Problem, OperatorError):  # readers can still fetch what we cannot read
                return "", ()
            return reading.text, reading.bibliography

        # An import can be repeated, so only its end need be synced, and no writer waits for that.
        for pragma in (
            "synchronous = NORMAL",
            "cache_size = -300000",
            "wal_autocheckpoint = 50000",
        ):
            db.execute(f"PRAGMA {pragma}")
        importer = Importer(db, Intake(site.files, site.settings, reader), context.now)
        sources = [source for path in files for source in _sources(path)]
        total = sum(map(expected, sources)) or None
        for outcome in context.progress(importer.run(sources), "Importing", total):
            counts[outcome.kind] += 1
            if outcome.note:
                click.echo(f"{outcome.note} ({outcome.kind})", file=sys.stderr)
        db.execute("PRAGMA synchronous = FULL")
        db.execute(f"PRAGMA user_version = {scalar(db, 'PRAGMA user_version')}")  # a synced commit
    click.echo(", ".join(f"{counts[kind]:,} {kind}" for kind in KINDS))
    if counts["refused"]:
        raise SystemExit(1)


def _sources(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    if found := list(path.glob(RECORDS)) or sorted(path.rglob("[!.]*.abs")):
        return found
    raise OperatorError(f"{path} holds neither {RECORDS} nor any .abs record")


@click.command()
@click.argument("folder", required=False, type=click.Path(file_okay=False, path_type=Path))
def export(folder: Path | None) -> None:
    """Write every paper's record, with its versions, owners and references.

    With FOLDER, the records and the papers' files go there. Without, the records go to standard
    output, and name the files where they lie on this machine.
    """
    with context.archive() as (site, db):
        if folder is None:
            _write(db, lambda file: site.files.path(file.digest), sys.stdout)
            return
        if folder.exists() and any(folder.iterdir()):
            raise OperatorError(f"{folder} is not empty; name a new folder")
        folder.mkdir(parents=True, exist_ok=True)
        folder.chmod(0o700)  # the records hold owners' addresses
        unfinished = folder / f"{RECORDS}.partial"
        with unfinished.open("w") as output:
            _write(db, partial(exporting.copy, site.files, folder), output)
        unfinished.rename(folder / RECORDS)


def _write(db: Db, locate: Callable[[File], Path], output: IO[str]) -> None:
    db.execute("BEGIN")  # one moment's view, which holds up no writer
    keys = exporting.keys(db)
    for key in keys if output.isatty() else context.progress(keys, "Exporting"):
        output.write(json.dumps(exporting.record(db, key, locate)) + "\n")
    output.flush()
