"""`gateway evaluate`: each model's table of accuracy."""

import gzip
import json
import math
import resource
import sqlite3
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

import click

from gateway.archive import overlap
from gateway.cli import classify, context, predict
from gateway.errors import OperatorError
from gateway.models.classifier import Article
from gateway.models.patterns import sections
from gateway.models.predictor.cases import Case
from gateway.models.router import Router
from gateway.store.schema import migrate
from gateway.taxonomy import arxiv_names
from gateway.usage import history

T = TypeVar("T")

ABSTRACT_LENGTH = 1920  # arXiv's limit
ARCHIVE_PAPERS = 5000  # the predictor's table takes over a thousand fits


@click.group()
def evaluate() -> None:
    """Print a model's accuracy table."""


@evaluate.command("classifier")
@click.argument("file", type=context.INPUT, required=False)
@classify.training_files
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
def score_classifier(
    file: Path | None,
    train: Sequence[Path],
    peer: bool,
    posts: Path | None,
    benchmark: Sequence[Path],
) -> None:
    """Score the classifier on the records of FILE, whose categories are taken to be right."""
    from gateway.models.classifier import evaluation

    if not (file or posts or benchmark) or (peer and not (file and train)):
        raise click.UsageError("Give FILE, --posts or --benchmark; --peer needs FILE and --train.")
    wanted = classify.labelled(file) if file else []
    taught, citable = classify.lessons(*train)
    if train:
        classifier, our_time = _timed("the classifier", lambda: classify.fitted(taught))
    else:
        classifier = classify.in_use()
    tests = classify.as_submitted(wanted, citable, classifier)
    if file:
        if foreign := sum(article.categories[0] not in classifier.names for article in tests):
            click.echo(f"The classifier lacks the category of {foreign:,} of the papers.", err=True)
        submitted = [replace(article, categories=article.categories[:1]) for article in tests]
        judgements = list(map(classifier.judge, context.progress(submitted, "Judging", len(tests))))
        figures = evaluation.conduct(judgements, tests, _overlapping(tests, taught))
        _shares(f"{file.name}, {len(tests):,} papers", figures)
    if peer:
        guess, peer_time = _timed("the peer", lambda: evaluation.fit_peer(taught))
        figures = evaluation.accuracy(guess(tests), tests)
        figures["our CPU time over the peer's"] = our_time / peer_time
        _shares("TfidfVectorizer + LinearSVC, defaults", figures)
    if posts:
        held = [classifier.judge(_as_paper(text)).screened for text, _ in _texts(posts, "test")]
        _shares(f"{posts.name}, {len(held):,} posts", {"held by screening": evaluation.share(held)})
    for path in benchmark:
        _shares(path.name, evaluation.benchmark(_texts(path, "train"), _texts(path, "test")))


@evaluate.command("predictor")
@click.argument("file", type=context.INPUT, required=False)
@click.option("--seed", type=click.IntRange(0, 2**32 - 1), default=0, help="Shuffles the folds.")
def score_predictor(file: Path | None, seed: int) -> None:
    """Compare download models on the records of FILE, or on the archive's latest papers."""
    from gateway.models.predictor.evaluation import FEWEST, METHODS, protocols, score

    cases = predict.as_cases(predict.read_records(file)) if file else _archive_cases()
    counted = sum(case.downloads is not None for case in cases)
    what = f"records of {file} have `downloads`" if file else "papers have their first days logged"
    predict.require(counted, FEWEST, what)
    tests = protocols(cases, seed)
    table = {
        name: {protocol: score(method, *test) for protocol, test in tests.items()}
        for name, method in context.progress(METHODS.items(), "Fitting", len(METHODS))
    }
    click.echo(f"Mean absolute error on {counted:,} papers; * without the most downloaded one.")
    click.echo(f"\n{'':17}{' all papers ':-^36}{' top 20% ':-^36}")
    _row("", *["train", "10-fold", "train*", "10-fold*"] * 2, "by date", "uncited")
    for name, scores in table.items():
        errors = [*scores["all"].errors, *scores["top"].errors]
        errors += [scores["by date"].test, scores["uncited"].test]
        _row(name, *(f"{error:.1f}" for error in errors))
    click.echo("\nThe refit job's model:")
    for protocol, ours in table["refit job"].items():
        theirs = table["R5"][protocol].test
        ratio = f"{ours.test / theirs:.3f} of R5's error; " if theirs else ""
        click.echo(f"{protocol:17}{ratio}its 80% ranges hold {ours.inside:.1%}")


@evaluate.command("router")
@click.argument("file", type=context.INPUT, required=False)
@click.option("--mistakes", is_flag=True, help="Also print each mail that is misread.")
def score_router(file: Path | None, mistakes: bool) -> None:
    """Score the request router on its test mails, or on those in FILE."""
    from gateway.models.router import training

    try:
        mails = list(training.examples(sections(file or training.TEST)))
    except UnicodeDecodeError:
        raise OperatorError(f"{file} is not UTF-8; save it as UTF-8") from None
    if not mails:
        raise OperatorError(f"{file} has no mails; write `Subject | text` lines under `[get]`")
    router, names = Router.load(), arxiv_names()
    routed = [
        (m, router.route(m.subject, m.text, has_document=m.has_document, categories=names))
        for m in mails
    ]
    _row("command", "mails", "right", "sure", "misled")  # misled: sure and wrong
    for command in (*dict.fromkeys(mail.command for mail in mails), "all"):
        rows = [
            (r.command == m.command, r.sure) for m, r in routed if command in (m.command, "all")
        ]
        right, sure = (sum(column) / len(rows) for column in zip(*rows, strict=True))
        misled = rows.count((False, True))
        _row(command, len(rows), f"{right:.1%}", f"{sure:.1%}", misled)
    exact = [r.arguments == m.arguments for m, r in routed if m.arguments is not None]
    click.echo(f"Arguments exactly right: {sum(exact)} of {len(exact)}")
    for mail, route in routed if mistakes else ():
        if route.command != mail.command or mail.arguments not in (None, route.arguments):
            click.echo(f"[{mail.command}] {mail.subject} | {mail.text!r}: {route}")


def _row(name: str, *cells: object, width: int = 17) -> None:
    click.echo(name.ljust(width) + "".join(f"{cell:>9}" for cell in cells))


def _shares(heading: str, figures: Mapping[str, float]) -> None:
    click.echo(f"\n{heading}")
    for name, share in figures.items():
        _row(f"  {name}", "-" if math.isnan(share) else f"{share:.2%}", width=41)


def _timed(what: str, fit: Callable[[], T]) -> tuple[T, float]:
    """Report the cost of a fit, and give its result and CPU time."""
    wall, cpu = time.monotonic(), time.process_time()
    model = fit()
    wall, cpu = time.monotonic() - wall, time.process_time() - cpu
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    click.echo(
        f"Made {what} in {wall:.1f} s ({cpu:.1f} s of CPU); peak memory so far {peak:.2f} GB."
    )
    return model, cpu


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


def _archive_cases() -> list[Case]:
    now = context.now()
    with context.archive() as (site, db):
        windows = history.closed_windows(db, site.settings.usage.forecast_days, now, ARCHIVE_PAPERS)
        cases = (history.as_it_stood(db, window, 0, now) for window in windows)
        return [history.with_hindsight(db, case, now) for case in cases if case]
