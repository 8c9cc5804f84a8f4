"""`gateway rebuild`: refitting the models that the package carries."""

from pathlib import Path

import click

from gateway.cli import context
from gateway.cli.classify import lessons
from gateway.cli.inputs import valid_records
from gateway.models.classifier.starter import STARTER_FILE
from gateway.models.patterns import sections
from gateway.models.router import MODEL


@click.group()
def rebuild() -> None:
    """Refit a model that the package carries."""


@rebuild.command()
@click.argument("files", type=context.INPUT, nargs=-1, required=True)
@click.option("--output", type=click.Path(dir_okay=False, path_type=Path), default=STARTER_FILE)
def starter(files: tuple[Path, ...], output: Path) -> None:
    """Fit the starter classifier on FILES of arXiv records."""
    from gateway.models.classifier.training import train_starter

    model = train_starter(lessons(*files)[0])
    model.save(output)
    size = output.stat().st_size
    click.echo(f"Wrote {output}: {len(model.categories)} categories, {size:,} bytes.")


@rebuild.command()
def router() -> None:
    """Refit the request router on the examples that the package carries."""
    from gateway.models.router import training

    written = sections(training.TRAINING)
    training.fit(written).save()
    patterns = len(list(training.examples(written)))
    mails = patterns * training.MAILS_PER_PATTERN
    click.echo(f"Fitted on {mails:,} mails made from {patterns} patterns: {MODEL}")


@rebuild.command()
@click.argument("files", type=context.INPUT, nargs=-1, required=True)
def reader(files: tuple[Path, ...]) -> None:
    """Refit the reader of PDFs, on front pages that are made up from FILES of arXiv records."""
    from gateway.documents.line_model import WEIGHTS
    from gateway.documents.training import fitting

    described = (record.metadata for record in valid_records(*files))
    if not (papers := fitting.samples((m.title, m.authors, m.abstract) for m in described)):
        raise click.ClickException("No record has a title, authors and an abstract.")
    fitting.fit_lexicon(papers)
    lines = fitting.fit_line_model(papers)
    click.echo(f"Fitted on {lines:,} lines of {fitting.PAPERS:,} made-up papers: {WEIGHTS}")
