"""What moderators do to published papers and to people. `gateway moderate` runs the same ones."""

import re
from typing import Any

from gateway import notices
from gateway.addresses import is_address
from gateway.archive import moderation, papers, people, removal
from gateway.archive.papers import Paper
from gateway.archive.publishing import Content
from gateway.commands import owning
from gateway.commands.arguments import (
    CATEGORY,
    EMAIL,
    EVEN_HIDDEN,
    LATEST,
    WHOLE_PAPER,
    Argument,
    Misfit,
    Words,
    rest,
    several,
)
from gateway.commands.registry import Confirm, Who, command
from gateway.commands.request import Reply, Request, Task
from gateway.config import Settings
from gateway.errors import Problem
from gateway.identifiers import PaperId
from gateway.senders import standing
from gateway.senders.standing import Standing
from gateway.submission import screening
from gateway.submission.preparer import Preparer


@command(
    "reclassify", LATEST, several(CATEGORY), example="2701.00001 gr-qc hep-th", who=Who.MODERATOR
)
def reclassify(request: Request, paper: Paper, categories: list[str]) -> Reply:
    """Set a paper's categories, primary first. The classifier learns from it."""
    return owning.refile(request, paper, tuple(categories), corrected=True)


async def _parse_left(work: Preparer, task: Task, id: PaperId, reason: str) -> Content | None:
    """The text that the removal of one version brings back into the indexes."""
    if id.version is None:
        return None
    version = await work.database.read(lambda db: papers.find(db, id, task.now))
    if not await work.database.read(lambda db: removal.other_texts(db, version)):
        return None
    left = await work.search(lambda db: removal.left_without(db, version))
    return await work.run(left.parsed, version.imported)


@command(
    "remove",
    EVEN_HIDDEN,
    rest("REASON"),
    example="2701.00001 It copies another paper",
    who=Who.MODERATOR,
    confirm=Confirm.ALWAYS,
    prepare=_parse_left,
)
def remove(request: Request, paper: Paper, reason: str) -> Reply:
    """Delete a paper for good, or with IDv2 only that version, and leave a public notice."""
    db, site, now = request.db, request.site, request.now
    if not reason:
        raise Problem("requests.no_reason", example=f"remove {paper.id} It copies another paper")
    assert request.arguments
    if request.arguments[0].version is not None and removal.other_texts(db, paper):
        notices.recall(db, site, [paper], now)
        removal.remove_version(db, site.files, paper, reason, now, request.prepared)
        values = {"event": "version_removed", "version": paper.versioned, "reason": reason}
        return _tell(request, papers.by_key(db, paper.key), values)
    history = papers.history(db, paper.key)
    notices.recall(db, site, history, now)
    screening.drop_versions(db, site, paper, now, by=request.sender)
    return owning.changed(
        request, removal.remove(db, site.files, history[-1], reason, now), "removed"
    )


@command(
    "hide",
    WHOLE_PAPER,
    rest("REASON"),
    example="2701.00001 A complaint is looked into",
    who=Who.MODERATOR,
)
def hide(request: Request, paper: Paper, reason: str) -> Reply:
    """Show a notice in a paper's place, as "remove" does, but keep it for "unhide"."""
    if not reason:
        raise Problem("requests.no_reason", example=f"hide {paper.id} A complaint is looked into")
    notices.recall(request.db, request.site, papers.history(request.db, paper.key), request.now)
    paper = removal.hide(request.db, paper, reason, request.now)
    return _tell(request, paper, {"event": "hidden", "reason": reason})


async def _parse_hidden(work: Preparer, task: Task, id: PaperId) -> Content | None:
    paper = await work.database.read(lambda db: papers.by_id(db, id.id))
    if paper is None:
        return None
    hidden = await work.search(lambda db: removal.hidden_content(db, paper.key))
    return await work.run(hidden.parsed, paper.imported) if hidden else None


@command("unhide", EVEN_HIDDEN, example="2701.00001", who=Who.MODERATOR, prepare=_parse_hidden)
def unhide(request: Request, paper: Paper) -> Reply:
    """Bring a hidden paper back, with all its versions."""
    if not removal.is_hidden(request.db, paper.key):
        raise Problem("moderation.not_hidden", paper=paper)
    paper = removal.unhide(request.db, request.site.files, paper, request.now, request.prepared)
    return _tell(request, paper, {"event": "unhidden"})


def _tell(request: Request, paper: Paper, values: dict[str, Any]) -> Reply:
    notices.tell_owners(
        request.db, request.site, paper, "moderated", request.now, but=request.sender, **values
    )
    return Reply("moderated", paper=paper, **values)


def _take_party(words: Words, settings: Settings) -> str:
    if any(re.search(r"[^*]@", word) for word in words):
        return str(EMAIL.take(words, settings))
    domain = words.pop(0).lower().lstrip("*@.").rstrip(".") if words else ""
    if not (is_address(f"x@{domain}") and ("." in domain or domain == settings.archive.domain)):
        raise Misfit
    return domain


_PARTY = Argument("ADDRESS|DOMAIN", _take_party)


def _set_standing(request: Request, who: str, to: Standing) -> Reply:
    standing.set_to(request.db, request.site, who, to)
    return Reply("standing", who=who, asked=to, standing=standing.of(request.db, request.site, who))


@command("block", _PARTY, example="crank@example.org", who=Who.MODERATOR)
def block(request: Request, who: str) -> Reply:
    """Refuse an address's or a domain's submissions, changes and comments. It can still read."""
    return _set_standing(request, who, Standing.BLOCKED)


@command("unblock", _PARTY, example="crank@example.org", who=Who.MODERATOR)
def unblock(request: Request, who: str) -> Reply:
    """Take back a block or an endorsement."""
    return _set_standing(request, who, Standing.ORDINARY)


@command("endorse", _PARTY, example="example.edu", who=Who.MODERATOR)
def endorse(request: Request, who: str) -> Reply:
    """Publish an address's or a domain's first papers without holding them."""
    return _set_standing(request, who, Standing.ENDORSED)


@command(
    "assign",
    LATEST,
    EMAIL,
    example="2701.00001 author@example.org",
    who=Who.MODERATOR,
    confirm=Confirm.ALWAYS,
)
def assign(request: Request, paper: Paper, address: str) -> Reply:
    """Make someone an owner of a paper, without an invitation."""
    people.add_owner(request.db, paper.key, address)
    return owning.changed(request, paper, "owner_added")


@command(
    "move",
    EMAIL,
    EMAIL,
    example="old@example.org new@example.org",
    who=Who.MODERATOR,
    confirm=Confirm.ALWAYS,
)
def move(request: Request, old: str, new: str) -> Reply:
    """Move a person's papers, subscriptions and any block or endorsement to a new address."""
    db = request.db
    if not request.moderates(()):  # the papers may be in any category
        raise Problem("moderation.not_moderator")
    if old == new or not (standing.move(db, request.site, old, new) or people.known(db, old)):
        raise Problem("moderation.nobody")
    people.move(db, old, new)
    moderation.move(db, old, new)
    owned = papers.by_keys(db, people.owned(db, new))
    notices.tell(db, request.site, [old, new], "moved", request.now, old=old, new=new)
    return Reply("moved", papers=owned, new=new)
