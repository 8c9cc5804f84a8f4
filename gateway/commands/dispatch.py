"""Carries out one order: its arguments, who may give it, and whether to ask first."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

from gateway.archive import people
from gateway.archive.papers import Paper
from gateway.commands import pending, uploads
from gateway.commands.arguments import Misfit
from gateway.commands.request import Replies, Reply, Request
from gateway.commands.table import COMMANDS, Command, Who
from gateway.errors import Problem
from gateway.store.database import transaction


class _Rehearsed(Exception):
    """Rolls back a trial run."""


def perform(request: Request) -> Replies:
    command = COMMANDS[request.order.command]
    try:
        written = command.fit(request.order.arguments, request.settings)
    except Misfit:
        raise Problem("requests.usage", command=command) from None
    values = [a.resolve(request, v) for a, v in zip(command.arguments, written, strict=True)]
    paper = values[0] if values and isinstance(values[0], Paper) else None
    _authorise(request, command, paper)
    if command.takes_files and request.order.files is None:
        files = uploads.attached(request.bench, request.site.files)
        request = replace(request, order=replace(request.order, files=files))
    if _must_ask(request, command):
        return _ask(request, command, values, paper)
    return command.run(request, *values)


def _must_ask(request: Request, command: Command) -> bool:
    if request.confirmed or command.who is Who.ANYONE or command.asks_itself:
        return False
    if command.name == "cancel" and request.proven:
        return False  # a wish to get no more mail is met at once, however it was worded
    return command.always_confirmed or not request.certain


def _ask(request: Request, command: Command, values: list[Any], paper: Paper | None) -> Replies:
    # A trial run finds what is wrong with the order now, not after its sender has confirmed it.
    with suppress(_Rehearsed), transaction(request.db):
        trial = command.run(request, *values)
        raise _Rehearsed
    if paper and request.order.arguments.split()[0].isdigit():
        # "12" may mean another paper by the time that the answer comes.
        arguments = " ".join([paper.id, *request.order.arguments.split()[1:]])
        request = replace(request, order=replace(request.order, arguments=arguments))
    outcome = trial.values if isinstance(trial, Reply) else {}
    return pending.ask(
        request, "confirm", paper=paper, asked=command, order=request.order, trial=outcome
    )


def moderates(request: Request, categories: tuple[str, ...] | None = None) -> bool:
    """Whether the sender moderates one of these categories; with None, any category at all."""
    settings = request.settings
    codes = settings.categories if categories is None else categories
    own = any(request.sender in settings.moderators_of(code) for code in codes)
    return request.from_shell or request.sender in settings.general_moderators or own


def _authorise(request: Request, command: Command, paper: Paper | None) -> None:
    if command.who is Who.MODERATOR:
        if not moderates(request, paper.categories if paper else None):
            raise Problem("moderation.not_moderator")
    elif command.who in (Who.OWNER, Who.STEWARD):
        assert paper
        owns = request.sender in people.owners(request.db, paper.key)
        if not owns and not (command.who is Who.STEWARD and moderates(request, paper.categories)):
            raise Problem("requests.not_owner", paper=paper)
