"""`gateway recommend`: the mailing's ranking, for readers given in a file."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from gateway import identifiers
from gateway.archive import papers, recommendations
from gateway.archive.recommendations import MOST_LIKES, Documents
from gateway.cli import context
from gateway.config import Settings
from gateway.errors import OperatorError, Problem
from gateway.models.recommender import Taste
from gateway.store.database import Db, snapshot
from gateway.transfer import dates

_LISTS = ("liked", "disliked", "own")
_EXAMPLE = '{"reader": "ada", "liked": ["2701.00012"]}'


@click.command()
@click.argument("file", type=context.INPUT)
@click.option("--since", required=True, metavar="DATE", help="The first day, as YYYY-MM-DD.")
def recommend(file: Path, since: str) -> None:
    """Rank the papers since DATE for each line {"reader", "liked": [ids]} of FILE.

    A line may also have "disliked" and "own", each the latest first. Nothing is stored.
    """
    try:
        start = dates.seconds(since)
    except ValueError as error:
        raise click.BadParameter(str(error), param_hint="--since") from None
    readers = list(_lines(file))
    with context.archive() as (site, db), snapshot(db):
        documents, tastes = Documents(db), []
        for place, line in readers:
            keys = (_keys(db, site.settings, line.get(name, []), place) for name in _LISTS)
            tastes.append(Taste(*(documents.of(some[:MOST_LIKES]) for some in keys)))
        candidates = documents.of(recommendations.public_since(db, start))
        ids = [recommendations.id_of(db, paper.key) for paper in candidates]
        if not ids:
            click.echo(f"The archive has no paper since {since}.", err=True)
        rankings = documents.ranker(candidates).rank(tastes) if ids else None
        for _, line in readers:
            order = next(rankings).order if rankings else []
            click.echo(json.dumps({"reader": line["reader"], "ids": [ids[n] for n in order]}))


def _lines(file: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    try:
        text = file.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise OperatorError(f"{file} is not UTF-8; save the file as UTF-8") from None
    for number, written in enumerate(text.split("\n"), 1):
        if not written.strip():
            continue
        place = f"{file}, line {number}"
        try:
            line = json.loads(written)
        except (ValueError, RecursionError):
            line = None
        if not (isinstance(line, dict) and "reader" in line and line.keys() & _LISTS):
            raise OperatorError(f"{place}: each line should be like {_EXAMPLE}")
        for name in _LISTS:
            ids = line.get(name, [])
            if not (isinstance(ids, list) and all(isinstance(id, str) for id in ids)):
                raise OperatorError(f'{place}: "{name}" should be a list of ids, each in quotes')
        yield place, line


def _keys(db: Db, settings: Settings, ids: list[str], place: str) -> list[int]:
    keys = []
    for id in ids:
        wanted = identifiers.parse(id.strip(), settings.archive.prefix, settings.archive.numbering)
        try:
            paper = papers.by_id(db, id) or (wanted and papers.find(db, wanted, context.now()))
        except Problem:
            paper = None
        if paper and paper.state != "removed":
            keys.append(paper.key)
        else:
            click.echo(f"{place}: {id[:80]!r} is no paper here, and is left out", err=True)
    return list(dict.fromkeys(keys))
