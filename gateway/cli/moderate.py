"""`moderate` and `forget`: mail commands, given by the operator in the shell."""

from dataclasses import replace

import click

from gateway import commands
from gateway.cli import context

_COMMANDS = (
    *("queue", "approve", "reject", "ask", "reclassify", "remove", "hide", "unhide"),
    *("block", "unblock", "endorse"),
    *("cross", "published", "assign", "unshare", "move"),
)


def _perform(name: str, arguments: str, sender: str = "") -> None:
    from gateway.commands.registry import COMMANDS
    from gateway.commands.request import Reply, Request
    from gateway.message.authentication import Trust
    from gateway.message.command import ParsedCommand
    from gateway.message.parsing import Message
    from gateway.pipeline.replies import render
    from gateway.store.database import empty_log, transaction

    commands.load()
    with context.archive() as (site, db):
        parsed, command = ParsedCommand(name, arguments), COMMANDS[name]
        request = Request(site, context.now(), Message(), sender, Trust.OPERATOR, parsed, db=db)
        with transaction(db):
            result = command.run(replace(request, arguments=command.read_arguments(request)))
        with transaction(db):
            site.files.sweep(db)
        empty_log(db)
        replies = [result] if isinstance(result, Reply) else result
        assert isinstance(replies, list)
        click.echo(render(site, replies[0], echo=True)[1], nl=False)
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
@click.argument("address", type=context.address)
def forget(address: str) -> None:
    """Erase what is held about an address. Published papers stay."""
    _perform("forget", "", address)
