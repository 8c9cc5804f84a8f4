"""Classifying a file of records, measuring the classifier, and rebuilding the starter model."""

import gzip
import json
import resource
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from gateway.archive import overlap, records
from gateway.archive.records import Record
from gateway.cli import context
from gateway.errors import OperatorError
from gateway.jobs.refit_classifier import as_article
from gateway.learning.classifier import Article, Classifier
from gateway.learning.classifier.starter import STARTER_FILE
from gateway.store.schema import migrate

if TYPE_CHECKING:
    from gateway.learning.classifier.evaluation import Figures

GUESSES = 10
ABSTRACT_LENGTH = 1920  # arXiv's limit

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
    wanted = _read([file])
    classifier = _fit(_labelled(train)) if train else _in_use()
    for record in wanted:
        guesses = classifier.rank(as_article(record.metadata))[:GUESSES]
        categories = [{"name": g.name, "probability": g.probability} for g in guesses]
        click.echo(json.dumps({"id": record.id, "categories": categories}))


@click.command()
@click.argument("file", type=context.INPUT, required=False)
@training_files
@click.option(
    "--peer", is_flag=True, help="Also fit TfidfVectorizer + LinearSVC at their defaults."
)
@click.option("--posts", type=context.INPUT, help="Screen this benchmark's test texts as papers.")
@click.option(
    "--benchmark",
    type=context.INPUT,
    multiple=True,
    help="Fit and score the SVMs on JSON Lines of text, labels and split. Repeatable.",
)
def evaluate(
    file: Path | None,
    train: Sequence[Path],
    peer: bool,
    posts: Path | None,
    benchmark: Sequence[Path],
) -> None:
    """Score the classifier on the records of FILE, whose categories are taken to be right."""
    from gateway.learning.classifier import evaluation

    if not (file or posts or benchmark) or (peer and not (file and train)):
        raise click.UsageError("Give FILE, --posts or --benchmark; --peer needs FILE and --train.")
    tests, taught = _labelled([file] if file else []), _labelled(train)
    with _timed("the classifier") as ours:
        classifier = _fit(taught) if train else _in_use()
    if file:
        submitted = [replace(article, categories=article.categories[:1]) for article in tests]
        judgements = list(map(classifier.judge, context.progress(submitted, "Judging", len(tests))))
        figures = evaluation.conduct(judgements, tests, _overlapping(tests, taught))
        _print(f"{file.name}, {len(tests):,} papers", figures)
    if peer:
        with _timed("the peer") as theirs:
            predict = evaluation.fit_peer(taught)
        figures = evaluation.accuracy(predict(tests), tests)
        figures["our CPU time over the peer's"] = ours[0] / theirs[0]
        _print("TfidfVectorizer + LinearSVC, defaults", figures)
    if posts:
        held = [classifier.judge(_as_paper(text)).screened for text, _ in _texts(posts, "test")]
        _print(f"{posts.name}, {len(held):,} posts", {"held by screening": evaluation.share(held)})
    for path in benchmark:
        _print(path.name, evaluation.benchmark(_texts(path, "train"), _texts(path, "test")))


@click.command()
@click.argument("files", type=context.INPUT, nargs=-1, required=True)
@click.option("--output", type=click.Path(dir_okay=False, path_type=Path), default=STARTER_FILE)
def rebuild(files: Sequence[Path], output: Path) -> None:
    """Fit the starter classifier on FILES of arXiv records."""
    from gateway.learning.classifier.training import train_starter

    model = train_starter(_labelled(files))
    model.save(output)
    size = output.stat().st_size
    click.echo(f"Wrote {output}: {len(model.categories)} categories, {size:,} bytes.")


def _read(files: Sequence[Path]) -> list[Record]:
    found = [record for file in files for record in records.read(file)]
    if files and not found:
        raise OperatorError(f"{', '.join(map(str, files))}: there are no records")
    if faults := [str(fault) for fault in found if isinstance(fault, records.Fault)]:
        more = [f"and {len(faults) - 10:,} more"] if len(faults) > 10 else []
        raise OperatorError("\n".join(faults[:10] + more))
    return [record for record in found if isinstance(record, Record)]


def _labelled(files: Sequence[Path]) -> list[Article]:
    """Give the records that have categories, oldest first."""
    found = sorted(_read(files), key=lambda record: record.date or 0)
    articles = [as_article(r.metadata, corrected=r.reclassified) for r in found]
    articles = [article for article in articles if article.categories]
    if files and not articles:
        raise OperatorError(f"no record of {', '.join(map(str, files))} has `categories`")
    return articles


def _in_use() -> Classifier:
    settings = context.settings_or_defaults()
    if not context.has_archive():
        return Classifier(settings.descriptions)
    classifier = Classifier.load(settings.models_dir, settings.descriptions)
    if classifier.damaged:
        click.echo("The archive's model is damaged, so the starter model answers.", err=True)
    return classifier


def _fit(articles: Sequence[Article]) -> Classifier:
    from gateway.learning.classifier.training import train

    click.echo(f"Fitting on {len(articles):,} papers.", err=True)
    described = context.settings_or_defaults().descriptions
    codes = sorted({article.categories[0] for article in articles})
    categories = {code: described.get(code, code) for code in codes}
    return Classifier(categories, train(articles, categories)[0])


def _overlapping(tests: Sequence[Article], earlier: Sequence[Article]) -> list[bool]:
    """Submit the tests one by one to an archive of the earlier papers."""
    found = []
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as db:
        migrate(db)
        for key, article in enumerate([*earlier, *tests]):
            sketch = overlap.sketch(article.title, article.abstract, "")
            if key >= len(earlier):
                found.append(bool(overlap.matches(db, sketch)))
            overlap.remember(db, key, sketch)
    return found


def _texts(path: Path, split: str) -> list[tuple[str, Sequence[str]]]:
    try:
        with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
            lines = [json.loads(line) for line in file if line.strip()]
        return [(line["text"], line["labels"]) for line in lines if line["split"] == split]
    except (ValueError, KeyError, TypeError, EOFError):
        raise OperatorError(f"{path}: expected JSON Lines of text, labels and split") from None


def _as_paper(post: str) -> Article:
    headers, _, body = post.partition("\n\n")
    title = headers.partition("Subject:")[2].partition("\n")[0]
    return Article(title, body[:ABSTRACT_LENGTH])


@contextmanager
def _timed(what: str) -> Iterator[list[float]]:
    """Report the cost of a fit, and leave its CPU time in the list."""
    wall, cpu, spent = time.monotonic(), time.process_time(), list[float]()
    yield spent
    spent.append(time.process_time() - cpu)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    click.echo(
        f"Made {what} in {time.monotonic() - wall:.1f} s ({spent[0]:.1f} s of CPU);"
        f" peak memory so far {peak:.2f} GB."
    )


def _print(heading: str, figures: "Figures") -> None:
    click.echo(f"\n{heading}")
    for name, value in figures.items():
        click.echo(f"  {name:40}{value:8.2%}")
