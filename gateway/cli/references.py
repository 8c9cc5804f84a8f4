"""`gateway references`, and reading papers' files under limits from the shell."""

import asyncio
import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import click

from gateway.archive import marks, papers
from gateway.archive.references import resolve
from gateway.cli import context
from gateway.documents.reading import Reading, read
from gateway.errors import OperatorError
from gateway.sandbox import READING_SECONDS, Died, OverLimit, Sandbox


@contextmanager
def confined_reader() -> Iterator[Callable[[Sequence[tuple[str, bytes]]], Reading]]:
    """`read`, in another process: these files too were written by strangers."""
    sandbox = Sandbox(size=1)
    with asyncio.Runner() as runner:

        def confined(files: Sequence[tuple[str, bytes]]) -> Reading:
            try:
                return runner.run(sandbox.run(READING_SECONDS, read, files))
            except (OverLimit, Died) as error:
                raise OperatorError(f"cannot read {files[0][0]}: {error}") from None

        try:
            yield confined
        finally:
            runner.run(sandbox.close())


@click.command()
@click.argument("file", type=context.INPUT)
def references(file: Path) -> None:
    """Print the references in a TeX, .bbl, PDF or tar file, with the ids of papers we have."""
    with confined_reader() as reader:
        entries = reader([(file.name, file.read_bytes())]).bibliography
    found: list[tuple[str, str | None]]
    if context.has_archive():
        with context.archive() as (site, db):
            resolved = resolve(db, entries, site.settings.archive.prefix)
            found = [(r.text, papers.by_key(db, r.cited).id if r.cited else None) for r in resolved]
    else:
        click.echo("There is no config.toml here, so no archive to find cited papers in.", err=True)
        found = [(work, None) for work in marks.works(entries)]
    for text, id in found:
        click.echo(json.dumps({"text": text, "id": id}))
    if not found:
        click.echo(f"{file}: found no bibliography.", err=True)
