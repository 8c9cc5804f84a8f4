"""`gateway import` and `gateway export`."""

import codecs
import gc
import json
import os
import re
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import IO

import click

from gateway.cli import context
from gateway.cli.inputs import confined_reader
from gateway.documents.reading import Reading
from gateway.durable import move_durably
from gateway.errors import OperatorError, Problem
from gateway.store.database import Db, column, scalar
from gateway.store.files import File
from gateway.transfer import export as exporting
from gateway.transfer import headings, oai, records, values
from gateway.transfer.downloads import Client
from gateway.transfer.importer import Importer, ImportResult
from gateway.transfer.intake import Intake
from gateway.transfer.options import ImportOptions
from gateway.transfer.record import Record
from gateway.transfer.subjects import Subjects

KINDS = ("added", "updated", "unchanged", "kept", "refused")
RECORDS = "papers.jsonl"
SHOWN = 5  # records, in a dry run


def _columns(_: object, __: object, given: tuple[str, ...]) -> dict[str, str]:
    columns = {}
    for one in given:
        theirs, equals, ours = one.rpartition("=")
        key = ours.strip().lower().replace("-", "_")
        if not equals or key not in (*headings.KEYS, ""):
            keys = ", ".join(headings.KEYS)
            raise click.BadParameter(f'write "THEIRS=ours", where ours is nothing or one of {keys}')
        columns[theirs] = key
    return columns


def _encoding(_: object, __: object, name: str) -> str:
    try:
        return "utf-8-sig" if codecs.lookup(name).name == "utf-8" else name
    except LookupError:
        raise click.BadParameter("it is not known; Excel on Windows writes cp1252") from None


@click.command("import")
@click.argument("sources", nargs=-1, required=True, metavar="FILE_OR_URL...")
@click.option(
    "--column",
    "columns",
    multiple=True,
    callback=_columns,
    metavar="THEIRS=ours",
    help='The key that a column or field holds. "THEIRS=" leaves it out.',
)
@click.option("--category", default="", help="The category of papers that have none.")
@click.option(
    "--dates",
    "order",
    type=click.Choice(["day-first", "month-first"]),
    help="How a spreadsheet means 03/04/2020.",
)
@click.option("--encoding", default="utf-8", callback=_encoding, help="Of text that is not UTF-8.")
@click.option("--pdfs", is_flag=True, help="With a URL, also fetch each paper's PDF.")
@click.option("--dry-run", is_flag=True, help="Check all, show the first records, store nothing.")
def import_(
    sources: tuple[str, ...],
    columns: dict[str, str],
    category: str,
    order: str | None,
    encoding: str,
    pdfs: bool,
    dry_run: bool,
) -> None:
    """Add papers from CSV, xlsx, BibTeX, JSON, .abs records, an export, or an OAI-PMH endpoint.

    It is safe to repeat. A bad record is reported, the rest go in, and the exit status is 1.
    """
    urls = [source for source in sources if re.match(r"(?i)https?://", source)]
    paths = [path for source in sources if source not in urls for path in _sources(Path(source))]
    if pdfs and not urls:
        raise click.UsageError("--pdfs goes with a URL; a file names its PDFs under `files`")
    with context.archive() as (site, db), confined_reader() as confined:

        def reader(files: Sequence[tuple[str, bytes]]) -> Reading | None:
            try:
                return confined(files)
            except (Problem, OperatorError):  # readers can still fetch what we cannot read
                return None

        taxonomy = site.settings.taxonomy
        options = ImportOptions(
            columns, encoding, order == "day-first" if order else None, taxonomy, _tell
        )
        subjects = Subjects(site.settings, category and taxonomy.category(category))
        importer = Importer(db, Intake(site.files, site.settings, reader), context.now, subjects)
        # An import can be repeated, so only its end need be synced, and no writer waits for that.
        for pragma in (
            "synchronous = NORMAL",
            "cache_size = -300000",
            "wal_autocheckpoint = 50000",
        ):
            db.execute(f"PRAGMA {pragma}")
        gc.set_threshold(100_000)  # thousands of records are held at a time, and make no cycles
        read = ((records.read(path, options), path.parent) for path in paths)
        results = chain(
            (importer.dry_run if dry_run else importer.run)(read),
            *(_harvest(importer, url, options, pdfs=pdfs, dry_run=dry_run) for url in urls),
        )
        total = None if urls else sum(map(records.expected, paths)) or None
        counts = _report(context.progress(results, "Checking" if dry_run else "Importing", total))
        db.execute("PRAGMA synchronous = FULL")
        db.execute(f"PRAGMA user_version = {scalar(db, 'PRAGMA user_version')}")  # a synced commit
    if advice := subjects.advice():
        _tell(f"\n{advice}\n")
    if dry_run:
        refused, new = counts["refused"], counts["added"]
        known = counts.total() - new - refused
        click.echo(f"Nothing was stored: {new:,} new, {known:,} here already, {refused:,} refused")
    else:
        click.echo(", ".join(f"{counts[kind]:,} {kind}" for kind in KINDS))
    if counts["refused"]:
        raise SystemExit(1)


def _tell(text: str) -> None:
    click.echo(values.clean(text), file=sys.stderr)


def _report(results: Iterable[ImportResult]) -> Counter[str]:
    counts: Counter[str] = Counter()
    shown: list[Record] = []
    for result in results:
        counts[result.kind] += 1
        if result.note:
            _tell(f"{result.note} ({result.kind})")
        if result.record and len(shown) < SHOWN:
            shown.append(result.record)
    for record in shown:
        click.echo(json.dumps(exporting.preview(record), ensure_ascii=False))
    return counts


def _harvest(
    importer: Importer, url: str, options: ImportOptions, *, pdfs: bool, dry_run: bool
) -> Iterator[ImportResult]:
    """Each page is stored before the place after it is noted. A dry run reads the first only."""
    client, request = Client(url), json.dumps([url, pdfs, options.columns])
    if dry_run:
        page = next(oai.pages(client, url, options))
        if page.token:
            _tell(f"{url}: only the first page is checked")
        yield from importer.dry_run([(page.records, Path())])
        return
    if pdfs:
        importer = replace(importer, intake=replace(importer.intake, download=client.pdf))
    if token := oai.stopped_at(importer.db, request):
        _tell(f"{url}: going on where the last harvest stopped")
    for page in oai.pages(client, url, options, token):
        yield from importer.run([(page.records, Path())])
        oai.note_progress(importer.db, request, page.token)


def _sources(path: Path) -> list[Path]:
    if not path.exists():
        raise click.UsageError(f"{path} does not exist")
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
        # A paper that is removed meanwhile keeps its files until they are copied.
        with unfinished.open("w") as output, site.files.unswept():
            _write(db, partial(exporting.copy, site.files, folder), output)
        os.sync()  # the records appear only when they and all their files are on disk
        move_durably(unfinished, folder / RECORDS)


def _write(db: Db, locate: Callable[[File], Path], output: IO[str]) -> None:
    db.execute("BEGIN")  # one moment's view, which holds up no writer
    keys = column(db, "SELECT key FROM papers ORDER BY key")
    for key in keys if output.isatty() else context.progress(keys, "Exporting"):
        output.write(json.dumps(exporting.record(db, key, locate)) + "\n")
    output.flush()
