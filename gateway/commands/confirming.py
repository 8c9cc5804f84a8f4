"""`confirm`, and reading the answer to a request for confirmation."""

import re
from dataclasses import replace

from gateway.commands import allowances, dispatch, pending
from gateway.commands.arguments import SECRET, rest
from gateway.commands.request import Replies, Reply, Request
from gateway.commands.table import STAGES, command, stage
from gateway.errors import Problem
from gateway.message.signatures import unsigned


def first_word(answer: str) -> str:
    found = re.search(r"[^\W_]+", answer)
    return found[0].lower() if found else ""


@command(
    "confirm",
    SECRET,
    replace(rest("[yes]"), resolve=lambda request, said: said or request.order.text),
    example="4kq8w2hx9mzt5c7d yes",
    changes=True,
    reads_body=True,
)
def confirm(request: Request, token: str, answer: str) -> Replies:
    """Answer a request for confirmation; replying "yes" to it does this."""
    db, store = request.db, request.site.files
    waiting = pending.lookup(db, token, request.now)
    if waiting is None or waiting.address != request.sender:
        raise Problem("requests.unknown_token", days=pending.DAYS)
    order = waiting.order
    if order.stage != "decision":  # that token stays, to tell a second answer what the first was
        pending.drop(db, store, token)
        if _declines(answer):
            return Reply("dropped", asked=order.command)
    allowances.welcome(
        db, request.site, request.sender, request.now, grant_files=order.stage == "bare"
    )
    replies = STAGES[order.stage](replace(request, order=order, confirmed=True), answer)
    if replies is None:
        raise Unanswered(
            Reply(
                "unanswered",
                status="confirm",
                about=f"confirm {token}",
                token=token,
                stage=order.stage,
            )
        )
    return replies


def _declines(answer: str) -> bool:
    """Not "no problem", and not a "no" that goes on to say what should be different."""
    amends = re.search(r"^\W*no (?:problem|worr)|:|\b(?:should|instead)\b", unsigned(answer), re.I)
    return first_word(answer) == "no" and not amends


class Unanswered(Exception):
    """The reply was no answer. Like a Problem it undoes everything, so the token still works."""

    def __init__(self, reminder: Reply) -> None:
        self.reminder = reminder


@stage("yes")
def _on_yes(request: Request, answer: str) -> Replies | None:
    return dispatch.perform(request) if first_word(answer) == "yes" else None
