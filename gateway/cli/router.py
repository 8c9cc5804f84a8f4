"""Scoring and refitting the router of requests in plain words."""

from pathlib import Path

import click

from gateway.cli.context import INPUT
from gateway.errors import OperatorError
from gateway.learning.patterns import sections
from gateway.learning.router import MODEL, Router
from gateway.taxonomy import arxiv_names


@click.command()
@click.argument("file", type=INPUT, required=False)
@click.option("--mistakes", is_flag=True, help="Also print each mail that is misread.")
def evaluate(file: Path | None, mistakes: bool) -> None:
    """Score the request router on its test mails, or on those in FILE."""
    from gateway.learning.router import training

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
    click.echo(f"{'command':10}{'mails':>7}{'right':>8}{'sure':>8}{'sure, wrong':>13}")
    for command in (*dict.fromkeys(mail.command for mail in mails), "all"):
        rows = [
            (r.command == m.command, r.sure) for m, r in routed if command in (m.command, "all")
        ]
        right, sure = (sum(column) / len(rows) for column in zip(*rows, strict=True))
        misled = rows.count((False, True))
        click.echo(f"{command:10}{len(rows):7}{right:8.1%}{sure:8.1%}{misled:13}")
    exact = [r.arguments == m.arguments for m, r in routed if m.arguments is not None]
    click.echo(f"Arguments exactly right: {sum(exact)} of {len(exact)}")
    for mail, route in routed if mistakes else ():
        if route.command != mail.command or mail.arguments not in (None, route.arguments):
            click.echo(f"[{mail.command}] {mail.subject} | {mail.text!r}: {route}")


@click.command()
def rebuild() -> None:
    """Refit the request router on the examples that the package carries."""
    from gateway.learning.router import training

    written = sections(training.TRAINING)
    training.fit(written).save()
    patterns = len(list(training.examples(written)))
    mails = patterns * training.MAILS_PER_PATTERN
    click.echo(f"Fitted on {mails:,} mails made from {patterns} patterns: {MODEL}")
