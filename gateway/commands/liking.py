"""`like`, `dislike`, `unlike` and `recommend`, and what words mean in a reply to a mailing."""

import re
from dataclasses import replace
from itertools import dropwhile
from typing import Any

from gateway.archive import papers, recommendations, subscriptions
from gateway.archive.papers import Paper
from gateway.archive.recommendations import Recommendation
from gateway.commands.arguments import LATEST, SHELF, optional, several, shelf_named
from gateway.commands.registry import COMMANDS, Body, Confirm, Who, command, follows
from gateway.commands.request import Reply, Request, Task
from gateway.commands.subscribing import is_edit
from gateway.config import Settings
from gateway.errors import Problem
from gateway.message.authentication import Trust
from gateway.message.command import ParsedCommand
from gateway.message.signatures import is_courtesy
from gateway.message.topics import Recommendations
from gateway.store.database import Db
from gateway.submission.preparer import Preparer

MOST_AT_ONCE = 100
_PAPERS = replace(optional(several(LATEST), ()), usage="ID…")  # they may be in the body
_MORE_OF = r"(?: papers| things| of these)? (?:like|similar to|such as|of)"
_WISH = re.compile(rf"(?:please,? )?(?:(?P<like>more)|less|fewer){_MORE_OF}\b", re.I)
_OPINION = re.compile(
    rf"(?:please,? )?(?:(?P<like>more{_MORE_OF}|(?:i )?(?:really )?(?:liked?|loved?))"
    rf"|(?:less|fewer|no more|nothing){_MORE_OF}|(?:i )?(?:(?:do|did) ?n[o'’]t like|disliked?)"
    r"|(?:i am |i['’]m )?not interested in)(?: (?:this|these)(?: one| papers?)?)?:?"
    r" (?P<ids>.+?)(?:,? (?:please|thanks))?[.!]*",
    re.I,
)
_NEXT_OPINION = re.compile(
    rf"\n|(?:(?<=[0-9])[,;.]?|(?<=[.!?])) (?:and |but )?(?=(?:more|less|fewer){_MORE_OF} )", re.I
)
_Opinion = tuple[bool | None, str]  # whether they are liked, and the ids as written


def _from_its_reader(db: Db, task: Task) -> Task:
    """A reply to a mailing needs no signature: it shows what only its reader was sent."""
    is_theirs = task.thread.is_from_recipient(task.sender)
    return replace(task, trust=Trust.PROVEN) if is_theirs and task.trust is Trust.UNPROVEN else task


def _opinion(line: str, settings: Settings, liked: bool | None) -> _Opinion | None:
    """A line such as "fewer like 2701.00010". One of nothing but ids goes on with `liked`."""
    if found := _OPINION.fullmatch(line.strip()):
        liked, line = bool(found["like"]), found["ids"]
    return (liked, line) if line.strip(" ,;") and COMMANDS["like"].fit(line, settings) else None


def _rate(request: Request, named: list[Paper], liked: bool | None) -> Reply:
    """The lines below the command may name more papers, for or against."""
    db, address, settings = request.db, request.sender, request.settings
    verdicts, unused = dict.fromkeys(named, liked), []
    for line in request.parsed.text.split("\n")[:MOST_AT_ONCE]:
        if opinion := _opinion(line[:2000], settings, liked):
            liked, ids = opinion
            more = _PAPERS.resolve(request, _PAPERS.take(ids.split(), settings))
            verdicts |= dict.fromkeys(more, liked)
        elif not is_courtesy(line):
            unused.append(line)
        if len(verdicts) > MOST_AT_ONCE:
            raise Problem("mailing.many_likes", most=MOST_AT_ONCE)
    if not verdicts:
        raise Problem("requests.usage", command=COMMANDS[request.parsed.command])
    for paper, verdict in verdicts.items():
        recommendations.rate(db, address, paper.key, verdict, request.now)
    return Reply(
        "liked",
        about=Recommendations(),
        verdicts=verdicts,
        unused=unused,
        likes=len(recommendations.rated(db, address, True)),
        dislikes=len(recommendations.rated(db, address, False)),
        subscribed=bool(subscriptions.choices(db, address)),
    )


_TRAITS: dict[str, Any] = {
    "who": Who.PROVEN,
    "confirm": Confirm.IF_UNPROVEN,
    "in_context": _from_its_reader,
}
_RATING: dict[str, Any] = _TRAITS | {"body": Body.OWN_TEXT}


@command("like", _PAPERS, example="2701.00001 2701.00002", **_RATING)
def like(request: Request, named: list[Paper]) -> Reply:
    """Have your mailing put papers like these first."""
    return _rate(request, named, True)


@command("dislike", _PAPERS, example="2701.00003", **_RATING)
def dislike(request: Request, named: list[Paper]) -> Reply:
    """Have your mailing put papers like these further down."""
    return _rate(request, named, False)


@command("unlike", _PAPERS, example="2701.00002", **_RATING)
def unlike(request: Request, named: list[Paper]) -> Reply:
    """Take back a like or a dislike."""
    return _rate(request, named, None)


def _like_or_similar(db: Db, task: Task) -> Task:
    """Out of the blue, "more like" one paper asks for those that the archive has."""
    arguments = task.parsed.arguments
    if not task.message.is_reply and COMMANDS["similar"].fit(arguments, task.settings):
        return replace(task, parsed=ParsedCommand("similar", arguments, guessed=True))
    return _from_its_reader(db, replace(task, parsed=replace(task.parsed, command="like")))


_MORE_LIKE: dict[str, Any] = _RATING | {"in_context": _like_or_similar, "hidden": True}
command("more like", _PAPERS, **_MORE_LIKE)(like)


def _wish(lines: list[str], task: Task) -> ParsedCommand | None:
    """A line such as "less of 2701.00010" below a remark, or nothing but "less of this".

    It overrules the router only where that would send a paper, or has found nothing in one line.
    """
    guess = task.parsed.command
    if guess not in ("get", "similar", "more") and (guess != "none" or lines[1:]):
        return None
    for at, line in enumerate(lines):
        if wish := _WISH.match(line.strip()):
            _, ids = _opinion(line, task.settings, None) or (None, "")
            others = "\n".join(lines[:at] + lines[at + 1 :])
            name = "like" if wish["like"] else "dislike"
            return ParsedCommand(name, ids, others, guessed=True) if ids or not others else None
        if re.search("[0-9]", line):  # it may ask for another paper
            break
    return None


@follows(Recommendations)
def _in_plain_words(db: Db, task: Task, _: Recommendations) -> Task:
    """Lines such as "fewer like 2701.00010" or "top 20", at the head of a reply."""
    written = filter(str.strip, _NEXT_OPINION.split(task.message.fresh[:5000]))
    lines = list(dropwhile(is_courtesy, written))
    first = _opinion(lines[0], task.settings, None) if lines else None
    if first and first[0] is not None:
        name = "like" if first[0] else "dislike"
        meant = ParsedCommand(name, first[1], "\n".join(lines[1:]), guessed=True)
    elif lines and is_edit(lines[0], task.settings) and subscriptions.choices(db, task.sender):
        meant = ParsedCommand("subscribe", text="\n".join(lines))
    elif wish := _wish(lines, task):
        meant = wish
    else:
        return task
    return _from_its_reader(db, replace(task, parsed=meant))


async def _rank(work: Preparer, task: Task, written: str | None) -> list[Recommendation]:
    if not task.proven:  # it is asked to confirm first
        return []
    shelf = written and await work.search(lambda db: shelf_named(db, task.settings, written))
    return await work.run(recommendations.best_recent, task.settings, task.sender, shelf, task.now)


@command("recommend", optional(SHELF), example="hep-th", prepare=_rank, **_TRAITS)
def recommend(request: Request, shelf: str | None) -> Reply:
    """List the recent papers that suit you best, going by your likes and your own papers."""
    db, address = request.db, request.sender
    found = [(papers.by_key(db, each.key), each) for each in request.prepared]
    return Reply(
        "recommend",
        about=Recommendations(),
        found=[(paper, each) for paper, each in found if paper.state != "removed"],
        taught=bool(recommendations.Documents(db).taste(address).keys),
    )
