"""`gateway classify`, and making a classifier from the shell's arguments."""

import json
from collections.abc import Sequence
from pathlib import Path

import click

from gateway.cli import context
from gateway.cli.inputs import sound_records
from gateway.errors import OperatorError
from gateway.jobs.refit_classifier import as_article
from gateway.models.classifier import Article, Classifier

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
    wanted = sound_records(file)
    if not wanted:
        raise OperatorError(f"{file}: there are no records")
    classifier = fitted(labelled(*train)) if train else in_use()
    for record in wanted:
        guesses = classifier.rank(as_article(record.metadata))[:GUESSES]
        categories = [{"name": g.name, "probability": g.probability} for g in guesses]
        click.echo(json.dumps({"id": record.id, "categories": categories}))


def labelled(*files: Path) -> list[Article]:
    """Give the records that have categories, oldest first."""
    found = sorted(sound_records(*files), key=lambda record: record.date or 0)
    articles = [as_article(r.metadata, corrected=r.reclassified) for r in found]
    articles = [article for article in articles if article.categories]
    if files and not articles:
        raise OperatorError(f"no record of {', '.join(map(str, files))} has `categories`")
    return articles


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
    described = context.settings_or_defaults().descriptions
    codes = sorted({article.categories[0] for article in articles})
    categories = {code: described.get(code, code) for code in codes}
    return Classifier(categories, train(articles, categories)[0])
