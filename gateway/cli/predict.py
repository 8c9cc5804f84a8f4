"""`gateway predict`, and reading records as the predictor's cases."""

import json
from functools import cache
from pathlib import Path

import click

from gateway import identifiers
from gateway.cli import context
from gateway.cli.inputs import valid_records
from gateway.errors import OperatorError
from gateway.models.predictor.cases import Case, with_citations
from gateway.transfer.records import Record


@click.command()
@click.argument("file", type=context.INPUT)
def predict(file: Path) -> None:
    """Forecast downloads for the records of FILE that have none, from those that do."""
    from gateway.models.predictor import blocks, model

    records = read_records(file)
    features = blocks.Features(as_cases(records))
    require(len(features.counted), model.FEWEST, f"records of {file} have `downloads`")
    if not len(features.uncounted):
        click.echo("Every record has `downloads`, so there is nothing to forecast.", err=True)
        return
    prediction = model.predict(features, features.counted, features.uncounted)
    click.echo(f"Fitted on {len(features.counted):,} records: {prediction}.", err=True)
    for row in features.uncounted.tolist():
        downloads, low, high = prediction.of(row)
        line = {"id": records[row].id, "downloads": downloads, "low": low, "high": high}
        click.echo(json.dumps(line))


def require(count: int, fewest: int, what: str) -> None:
    if count < fewest:
        raise OperatorError(f"{count} {what}; at least {fewest} are needed")


def read_records(file: Path) -> list[Record]:
    """Give each paper once, and none that was removed."""
    found: dict[str, Record] = {}
    for record in valid_records(file):
        first = found.setdefault(record.id, record)
        if (first.metadata, first.downloads) != (record.metadata, record.downloads):
            raise OperatorError(f"{record.place}: {record.id} is also at {first.place}; keep one")
    return [record for record in found.values() if record.removed is None]


def as_cases(records: list[Record]) -> list[Case]:
    @cache
    def bare(id: str) -> str:
        parsed = identifiers.parse(id)
        return (parsed.id if parsed else id).casefold()

    return with_citations(
        [
            Case(
                id=bare(record.id),
                title=record.metadata.title,
                abstract=record.metadata.abstract,
                authors=record.metadata.authors,
                categories=record.metadata.categories,
                journal_ref=record.metadata.journal_ref,
                date=record.date,
                references=tuple(map(bare, record.references)),
                downloads=record.downloads,
            )
            for record in records
        ]
    )
