"""The keyword referee in the shell."""

import secrets
from pathlib import Path

import click

from gateway.archive import referee as verdicts
from gateway.cli import context
from gateway.cli.inputs import confined_reader
from gateway.errors import OperatorError
from gateway.models.referee.keywords import DEFAULT_FILE
from gateway.templating import Templates, date


@click.command()
@click.argument("files", nargs=-1, type=context.INPUT)
@click.option("--seed", type=int, help="Draw with this seed, not a new one.")
@click.option("--replay", type=click.IntRange(1, 2**62), metavar="N", help="Show verdict N again.")
@click.option("--history", is_flag=True, help="List the stored verdicts.")
@click.option("--keywords", is_flag=True, help="Print the default keyword file, to edit a copy.")
def referee(
    files: tuple[Path, ...], seed: int | None, replay: int | None, history: bool, keywords: bool
) -> None:
    """Try a draft (TeX, PDF or bundle) on the keyword referee, a parody of peer review."""
    if sum(map(bool, (files, replay, history, keywords))) != 1 or (seed is not None and not files):
        raise click.UsageError("give FILES [--seed N], or --replay N, --history or --keywords")
    if keywords:
        click.echo(DEFAULT_FILE.read_bytes(), nl=False)
    elif files:
        _show(_try(files, secrets.randbits(32) if seed is None else seed))
    elif replay:
        with context.archive() as (_, db):
            verdict = verdicts.replay(db, replay)
        if verdict is None:
            raise OperatorError(f"there is no verdict {replay}; --history lists them")
        _show(verdict)
    else:
        with context.archive() as (_, db):
            for number, at, address in verdicts.history(db):
                click.echo(f"{number}\t{date(at, '%Y-%m-%d %H:%M')}\t{address}")


def _try(files: tuple[Path, ...], seed: int) -> verdicts.Verdict:
    with confined_reader() as read:
        paper = read([(path.name, path.read_bytes()) for path in files])
    if not paper.text.strip():
        raise OperatorError(f"{files[0]}: no text was found; give TeX, a PDF or a bundle of them")
    manuscript = verdicts.Manuscript(paper.text, paper.authors, paper.bibliography, paper.preamble)
    if not context.has_archive():
        return verdicts.review(None, context.settings_or_defaults(), manuscript, seed)
    with context.archive() as (site, db):
        return verdicts.review(db, site.settings, manuscript, seed)


def _show(verdict: verdicts.Verdict) -> None:
    templates = Templates(context.settings_or_defaults())
    click.echo(templates.render("replies/_referee_account.txt", verdict=verdict), nl=False)
