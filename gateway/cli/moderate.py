"""`moderate` and `forget`: mail commands, given by the operator in the shell."""

import click

from gateway import commands
from gateway.addresses import is_address
from gateway.cli import context

_COMMANDS = (
    *("queue", "approve", "reject", "reclassify", "remove"),
    *("cross", "published", "assign", "unshare", "move"),
)


def _perform(name: str, arguments: str, sender: str = "") -> None:
    from gateway.commands import dispatch, replying
    from gateway.commands.allowances import Allowance
    from gateway.commands.models import Models
    from gateway.commands.request import Order, Request
    from gateway.commands.workbench import Workbench
    from gateway.store.database import empty_log, transaction

    commands.load()
    with context.archive() as (site, db):
        now, order = context.now(), Order(name, arguments)
        allowance = Allowance.load(db, site, "proven", sender, now)
        parts = (db, site, Models(site.settings), now, sender, order, allowance, Workbench())
        with transaction(db):
            replies = dispatch.perform(
                Request(*parts, proven=True, confirmed=True, from_shell=True)
            )
        with transaction(db):
            site.files.sweep(db)
        empty_log(db)
        replies = replies if isinstance(replies, list) else [replies]
        click.echo(replying.word(site, replies[0], echo=True)[1], nl=False)
        for file in dict.fromkeys(file.digest for reply in replies for file in reply.files):
            click.echo(site.files.path(file))


@click.command()
@click.argument("command", type=click.Choice(_COMMANDS))
@click.argument("arguments", nargs=-1)
def moderate(command: str, arguments: tuple[str, ...]) -> None:
    """Give a moderator's mail command, with no confirmation.

    For example: gateway moderate reject 7 Not a research paper
    """
    _perform(command, " ".join(arguments))


@click.command()
@click.argument("address")
def forget(address: str) -> None:
    """Erase what is held about an address. Published papers stay."""
    if not is_address(address):
        raise click.BadParameter("give one plain address, such as name@example.org")
    _perform("forget", "", address.lower())
