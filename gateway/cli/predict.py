"""Forecasting downloads for a file of records, and the predictor's table of errors."""

import json
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import click

from gateway import identifiers
from gateway.cli import context
from gateway.errors import OperatorError
from gateway.learning.predictor.cases import Case, with_citations

if TYPE_CHECKING:
    from gateway.archive.records import Record
    from gateway.learning.predictor.evaluation import Score

ARCHIVE_PAPERS = 5000  # the table takes over a thousand fits


@click.command()
@click.argument("file", type=context.INPUT)
def predict(file: Path) -> None:
    """Forecast downloads for the records of FILE that have none, from those that do."""
    from gateway.learning.predictor import blocks, model

    records = read_records(file)
    features = blocks.Features(as_cases(records))
    _require(len(features.counted), model.FEWEST, f"records of {file} have `downloads`")
    if not len(features.uncounted):
        click.echo("Every record has `downloads`, so there is nothing to forecast.", err=True)
        return
    prediction = model.predict(features, features.counted, features.uncounted)
    click.echo(f"Fitted on {len(features.counted):,} records: {prediction}.", err=True)
    for row in features.uncounted.tolist():
        downloads, low, high = prediction.of(row)
        line = {"id": records[row].id, "downloads": downloads, "low": low, "high": high}
        click.echo(json.dumps(line))


@click.command()
@click.argument("file", type=context.INPUT, required=False)
@click.option("--seed", type=click.IntRange(0, 2**32 - 1), default=0, help="Shuffles the folds.")
def evaluate(file: Path | None, seed: int) -> None:
    """Compare download models on the records of FILE, or on the archive's latest papers."""
    from gateway.learning.predictor.evaluation import FEWEST, METHODS, protocols, score

    cases = as_cases(read_records(file)) if file else _archive_cases()
    counted = sum(case.downloads is not None for case in cases)
    what = f"records of {file} have `downloads`" if file else "papers have their first days logged"
    _require(counted, FEWEST, what)
    tests = protocols(cases, seed)
    table = {
        name: {protocol: score(method, *test) for protocol, test in tests.items()}
        for name, method in context.progress(METHODS.items(), "Fitting", len(METHODS))
    }
    click.echo(f"Mean absolute error on {counted:,} papers; * without the most downloaded one.")
    _print(table)


def _print(table: dict[str, dict[str, "Score"]]) -> None:
    def line(name: str, cells: list[str]) -> None:
        click.echo(f"{name:17}" + "".join(f"{cell:>9}" for cell in cells))

    click.echo(f"\n{'':17}{' all papers ':-^36}{' top 20% ':-^36}")
    line("", ["train", "10-fold", "train*", "10-fold*"] * 2 + ["by date", "uncited"])
    for name, scores in table.items():
        errors = [*scores["all"].errors, *scores["top"].errors]
        errors += [scores["by date"].test, scores["uncited"].test]
        line(name, [f"{error:.1f}" for error in errors])
    click.echo("\nThe refit job's model:")
    for protocol, ours in table["refit job"].items():
        theirs = table["R5"][protocol].test
        ratio = f"{ours.test / theirs:.3f} of R5's error; " if theirs else ""
        click.echo(f"{protocol:17}{ratio}its 80% ranges hold {ours.inside:.1%}")


def _require(count: int, fewest: int, what: str) -> None:
    if count < fewest:
        raise OperatorError(f"{count} {what}; at least {fewest} are needed")


def read_records(file: Path) -> list["Record"]:
    """Each record bears on every forecast, so a bad one stops the command."""
    from gateway.archive import records

    found: dict[str, Record] = {}
    for record in records.read(file):
        if isinstance(record, records.Fault):
            raise OperatorError(str(record))
        first = found.setdefault(record.id, record)
        if (first.metadata, first.downloads) != (record.metadata, record.downloads):
            raise OperatorError(f"{record.place}: {record.id} is also at {first.place}; keep one")
    return [record for record in found.values() if record.removed is None]


def as_cases(records: list["Record"]) -> list[Case]:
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


def _archive_cases() -> list[Case]:
    from gateway.usage import history

    now = context.now()
    with context.archive() as (site, db):
        windows = history.closed_windows(db, site.settings.usage.forecast_days, now, ARCHIVE_PAPERS)
        cases = (history.as_it_stood(db, window, 0, now) for window in windows)
        return [history.with_hindsight(db, case, now) for case in cases if case]
