"""`help`, `more`, and the answer to mail with no command."""

import re
from dataclasses import replace

from gateway.commands.arguments import Argument, Misfit, Words, optional
from gateway.commands.dry_run import unless_objection
from gateway.commands.registry import COMMANDS, command, in_order
from gateway.commands.request import NoReply, Reply, Request, Task
from gateway.config import Settings
from gateway.errors import Problem
from gateway.message.command import ParsedCommand
from gateway.message.signatures import unsigned
from gateway.message.topics import PagedList
from gateway.store.database import Db

_THANKS = re.compile(
    r"(?:\W*\b(?:thanks?|you|a lot|many|great|ok(?:ay)?|got it|perfect|cheers))*\W*", re.I
)


def _take_topic(words: Words, _: Settings) -> str:
    topic = words.pop(0).lower() if words else ""
    if topic != "categories" and (topic not in COMMANDS or COMMANDS[topic].hidden):
        raise Misfit
    return topic


@command("help", optional(Argument("COMMAND|categories", _take_topic)), example="put")
def help(request: Request, topic: str | None) -> Reply:
    """List the commands, explain one, or list the categories."""
    if topic == "categories":
        return Reply("help_categories", categories=request.settings.taxonomy.categories)
    if topic:
        return Reply("help_command", asked=COMMANDS[topic])
    return Reply("help", commands=in_order(), moderator=request.moderates())


def _next_page(db: Db, task: Task) -> Task:
    if task.parent and isinstance(task.parent.about, PagedList):
        name, _, arguments = task.parent.about.line.partition(" ")
        return replace(task, parsed=ParsedCommand(name, arguments))
    return task


@command("more", in_context=_next_page)
def more(request: Request) -> Reply:
    """In a reply to a long answer: get its next page."""
    raise Problem("requests.nothing_more")


@command("none", hidden=True, reads_body=True, in_context=unless_objection)
def none(request: Request) -> NoReply:
    """What a mail asks for if no command is found in it."""
    if (
        not request.proven
        or request.message.spam
        or (
            request.message.is_reply
            and _THANKS.fullmatch(unsigned(request.parsed.text[:500])[:100])
        )
    ):
        return NoReply.NO_REQUEST
    raise Problem("requests.not_understood")
