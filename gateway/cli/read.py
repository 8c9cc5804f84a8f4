"""`gateway read`."""

import json
from pathlib import Path

import click

from gateway.cli import context
from gateway.cli.inputs import confined_reader
from gateway.errors import OperatorError


@click.command()
@click.argument("files", type=context.INPUT, nargs=-1, required=True)
def read(files: tuple[Path, ...]) -> None:
    """Print the title, authors and abstract of one paper's FILES (TeX, PDF or bundle) as JSON.

    "doubts" lists the fields that may be wrong, and "pdf" names the paper's PDF.
    """
    with confined_reader() as reader:
        found = reader([(file.as_posix(), file.read_bytes()) for file in files])
    if not found.has_paper:
        raise OperatorError(f"{files[0]}: no paper was found; give TeX, a PDF or a bundle of them")
    keys = ("title", "authors", "abstract", "doubts", "pdf")
    click.echo(json.dumps({key: getattr(found, key) for key in keys}))
