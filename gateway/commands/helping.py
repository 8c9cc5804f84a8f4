"""`help` and `more`."""

from dataclasses import replace

from gateway.commands.arguments import Argument, Misfit, Words, optional, take_rest
from gateway.commands.registry import COMMANDS, command, in_order
from gateway.commands.request import Reply, Request, Task
from gateway.config import Settings
from gateway.errors import Problem
from gateway.message.topics import PagedList
from gateway.store.database import Db


def _take_topic(words: Words, settings: Settings) -> str:
    topic = take_rest(words, settings).lower()
    if topic != "categories" and (topic not in COMMANDS or COMMANDS[topic].hidden):
        raise Misfit
    return topic


@command("help", optional(Argument("COMMAND|categories", _take_topic)), example="put", quick=True)
def help(request: Request, topic: str | None) -> Reply:
    """List the commands, explain one, or list the categories."""
    if topic == "categories":
        return Reply("help_categories", categories=request.settings.taxonomy.categories)
    if topic:
        return Reply("help_command", asked=COMMANDS[topic])
    return Reply("help", commands=in_order(), moderator=request.moderates())


def _next_page(db: Db, task: Task) -> Task:
    """If the relay replaced our Message-ID and the Subject is new, the last list is meant."""
    thread = task.thread
    for sent in [thread.parent] if thread.parent else thread.recent:
        if isinstance(sent.about, PagedList):
            name, _, arguments = sent.about.line.partition(" ")
            parsed = replace(task.parsed, command=name, arguments=arguments, guessed=False)
            return replace(task, parsed=parsed)
    return task


@command("more", bare_aliases=("next", "next page"), in_context=_next_page)
def more(request: Request) -> Reply:
    """In a reply to a long answer: get its next page."""
    raise Problem("requests.nothing_more")
