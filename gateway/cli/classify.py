"""`gateway classify`, `gateway fetch-model`, and making a classifier from the shell's arguments."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import click

from gateway.archive import citation_keys
from gateway.cli import context
from gateway.cli.inputs import valid_records
from gateway.errors import OperatorError
from gateway.models.classifier import Article, Classifier, sentences
from gateway.submission import classifying
from gateway.transfer.record import Record

GUESSES = 10

training_files = click.option(
    "--train",
    type=context.INPUT,
    multiple=True,
    help="Fit on this file of records, in place of the archive's model. Repeatable.",
)


@click.command()
@click.argument("file", type=context.INPUT)
@training_files
def classify(file: Path, train: Sequence[Path]) -> None:
    """Print the likeliest categories of each record in FILE, a JSON line each."""
    wanted = valid_records(file)
    if not wanted:
        raise OperatorError(f"{file}: there are no records")
    taught, citable = lessons(*train)
    classifier = fitted(taught) if train else in_use()
    for record, article in zip(wanted, as_submitted(wanted, citable, classifier), strict=True):
        guesses = classifier.rank(article)[:GUESSES]
        categories = [{"name": g.name, "probability": g.probability} for g in guesses]
        click.echo(json.dumps({"id": record.id, "categories": categories}))


@click.command()
@click.option(
    "--output",
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder to put it in. Default: where the archive looks for it.",
)
def fetch_model(output: Path | None) -> None:
    """Download the sentence encoder that helps to file papers in your own categories."""
    folder = output
    if folder is None:
        with context.archive() as (site, _):
            folder = site.settings.sentence_model
    sentences.fetch(folder)
    click.echo(f"Saved {sentences.REPOSITORY} in {folder}.")
    first = "Name the folder in learning.sentence_model, then run" if output else "Now run"
    click.echo(f"{first}: gateway run refit-classifier")


def labelled(*files: Path) -> list[Record]:
    """Give the records that have categories, oldest first."""
    found = [record for record in valid_records(*files) if record.metadata.categories]
    if files and not found:
        raise OperatorError(f"no record of {', '.join(map(str, files))} has `categories`")
    return sorted(found, key=lambda record: record.date or 0)


def lessons(*files: Path) -> tuple[list[Article], dict[str, str]]:
    """Give the labelled records as articles that cite each other, and their categories by id."""
    records = labelled(*files)
    citable = {record.id: record.metadata.categories[0] for record in records}
    return as_articles(records, citable), citable


def as_articles(records: Sequence[Record], citable: Mapping[str, str]) -> list[Article]:
    return [
        replace(
            classifying.as_article(record.metadata),
            corrected=record.reclassified,
            cited=[citable[id] for id in record.references if id in citable and id != record.id],
        )
        for record in records
    ]


def as_submitted(
    records: Sequence[Record], citable: Mapping[str, str], classifier: Classifier
) -> list[Article]:
    """Give records the evidence of a submission. They cite the `citable`, or else the archive."""
    settings, articles = context.settings_or_defaults(), as_articles(records, citable)
    entries = [(*record.references, *record.bibliography) for record in records]
    if classifier.learnt and not citable and any(entries):
        with context.archive() as (_, db):
            parsed = (citation_keys.works(own, settings.archive.prefix) for own in entries)
            cited = [classifying.cited_categories(db, works) for works in parsed]
        articles = [replace(a, cited=codes) for a, codes in zip(articles, cited, strict=True)]
    return classifying.with_vectors(settings, classifier.own, articles)


def in_use() -> Classifier:
    settings = context.settings_or_defaults()
    if not context.has_archive():
        return Classifier(settings.descriptions)
    classifier = Classifier.load(settings.models_dir, settings.descriptions)
    if classifier.damaged:
        click.echo("The archive's model is damaged, so the starter model answers.", err=True)
    return classifier


def fitted(articles: Sequence[Article]) -> Classifier:
    from gateway.models.classifier.training import train

    click.echo(f"Fitting on {len(articles):,} papers.", err=True)
    settings = context.settings_or_defaults()
    described = settings.descriptions
    codes = sorted({article.categories[0] for article in articles})
    categories = {code: described.get(code, code) for code in codes}
    model, _ = train(classifying.as_lessons(settings, categories, articles), categories)
    return Classifier(categories, model)
