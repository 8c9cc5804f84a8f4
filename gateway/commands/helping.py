"""`help` and `more`."""

from gateway.commands.arguments import Argument, Misfit, Words, optional
from gateway.commands.dispatch import moderates
from gateway.commands.request import Reply, Request
from gateway.commands.table import COMMANDS, command, in_order
from gateway.config import Settings
from gateway.errors import Problem


def _take_topic(words: Words, _: Settings) -> str:
    topic = words.pop(0).lower() if words else ""
    if topic not in (*COMMANDS, "categories"):
        raise Misfit
    return topic


@command("help", optional(Argument("COMMAND|categories", _take_topic)), example="put")
def help(request: Request, topic: str | None) -> Reply:
    """List the commands, explain one, or list the categories."""
    if topic == "categories":
        return Reply("help_categories", categories=request.settings.taxonomy.categories)
    if topic:
        return Reply("help_command", asked=COMMANDS[topic])
    return Reply("help", commands=in_order(), moderator=moderates(request))


@command("more")
def more(request: Request) -> Reply:
    """In a reply to a long answer: get its next page."""
    # Where there is a next page, the conversation has put the order for it in this one's place.
    raise Problem("requests.nothing_more")
