"""`gateway references`."""

import json
from pathlib import Path

import click

from gateway.archive import citation_keys, papers
from gateway.archive.references import resolve
from gateway.cli import context
from gateway.cli.inputs import confined_reader


@click.command()
@click.argument("file", type=context.INPUT)
def references(file: Path) -> None:
    """Print the references in a TeX, .bbl, PDF or tar file, with the ids of papers we have."""
    with confined_reader() as reader:
        entries = reader([(file.name, file.read_bytes())]).bibliography
    found: list[tuple[str, str | None]]
    if context.has_archive():
        with context.archive() as (site, db):
            resolved = resolve(db, citation_keys.works(entries, site.settings.archive.prefix))
            found = [(r.text, papers.by_key(db, r.cited).id if r.cited else None) for r in resolved]
    else:
        click.echo("There is no config.toml here, so no archive to find cited papers in.", err=True)
        found = [(work.text, None) for work in citation_keys.works(entries, "")]
    for text, id in found:
        click.echo(json.dumps({"text": text, "id": id}))
    if not found:
        click.echo(f"{file}: found no bibliography.", err=True)
