"""Moderators' commands. `gateway moderate` runs the same ones."""

from dataclasses import replace
from typing import Any

from gateway import notices
from gateway.archive import moderation, papers, people, publishing
from gateway.archive.moderation import Held
from gateway.archive.papers import Paper
from gateway.commands import owning
from gateway.commands.arguments import CATEGORY, EMAIL, HELD, LATEST, optional, rest, several
from gateway.commands.registry import Confirm, Who, command
from gateway.commands.request import Reply, Request, Result
from gateway.errors import Problem
from gateway.message import attachments
from gateway.submission import screening


def _held(request: Request, number: int) -> Held:
    held = moderation.get(request.db, number)
    if not request.moderates((held.category,)):
        raise Problem("moderation.not_moderator")
    return held


@command("queue", optional(HELD), example="7", who=Who.MODERATOR, changes=False)
def queue(request: Request, number: int | None) -> Result:
    """List the papers that wait for you, or fetch one with its files."""
    if number is not None:
        return _fetch(request, _held(request, number))
    waiting, refused = (
        [
            held
            for held in moderation.waiting(request.db, refused=r)
            if request.moderates((held.category,))
        ]
        for r in (False, True)
    )
    return Reply("queue", waiting=waiting, refused=refused)


def _fetch(request: Request, held: Held) -> list[Reply]:
    shipment = attachments.pack(held.content.files, request.settings.limits.reply_bytes)
    return [
        Reply("queue_item", held=held, files=parcel, part=number, shipment=shipment)
        for number, parcel in enumerate(shipment.parcels, 1)
    ]


@command("approve", HELD, optional(several(CATEGORY), ()), example="7", who=Who.MODERATOR)
def approve(request: Request, number: int, categories: list[str]) -> Reply:
    """Publish a held paper, under other categories if you name them."""
    db, site, now = request.db, request.site, request.now
    held = _held(request, number)
    if any(map(site.files.looks_damaged, held.content.files)):
        raise Problem("files.held_damaged", number=number)
    if categories:
        metadata = replace(held.content.metadata, categories=tuple(categories))
        held = replace(held, content=replace(held.content, metadata=metadata))
    paper = screening.publish(db, site, held, now)
    if categories or "category" in held.reasons:
        paper = publishing.amend(db, paper, now, corrected=True)
    moderation.decide(db, site.files, number, "approved")
    headers = {"X-Gateway-Status": "ok", "X-Gateway-Paper": paper.versioned}
    _tell_author(request, held, "approved", headers, paper=paper)
    return Reply("decided", command="approve", paper=paper, held=held)


@command(
    "reject",
    HELD,
    rest("REASON"),
    example="7 Not a research paper",
    who=Who.MODERATOR,
    reads_body=True,
)
def reject(request: Request, number: int, reason: str) -> Reply:
    """Turn a held paper down. Its author is told the reason."""
    held = _held(request, number)
    moderation.decide(request.db, request.site.files, number, "rejected")
    _tell_author(request, held, "rejected", {"X-Gateway-Status": "error"}, reason=reason)
    return Reply("decided", command="reject", held=held)


def _tell_author(
    request: Request, held: Held, template: str, headers: dict[str, str], **values: Any
) -> None:
    notices.tell(
        request.db,
        request.site,
        [held.address],
        template,
        request.now,
        headers=headers | {"X-Gateway-Command": "replace" if held.replaces else "put"},
        in_reply_to=held.message_id,
        held=held,
        **values,
    )


@command(
    "reclassify", LATEST, several(CATEGORY), example="2701.00001 gr-qc hep-th", who=Who.MODERATOR
)
def reclassify(request: Request, paper: Paper, categories: list[str]) -> Reply:
    """Set a paper's categories, primary first. The classifier learns from it."""
    return owning.refile(request, paper, tuple(categories), corrected=True)


@command(
    "remove",
    LATEST,
    rest("REASON"),
    example="2701.00001 It copies another paper",
    who=Who.MODERATOR,
    confirm=Confirm.ALWAYS,
    reads_body=True,
)
def remove(request: Request, paper: Paper, reason: str) -> Reply:
    """Delete a paper's text and files for good, and leave a public notice."""
    if not reason:
        raise Problem("requests.no_reason", example=f"remove {paper.id} It copies another paper")
    moderation.drop_versions(request.db, request.site.files, paper.key)
    paper = publishing.remove(request.db, request.site.files, paper, reason, request.now)
    return owning.changed(request, paper, "removed")


@command("assign", LATEST, EMAIL, example="2701.00001 author@example.org", who=Who.MODERATOR)
def assign(request: Request, paper: Paper, address: str) -> Reply:
    """Make someone an owner of a paper, without an invitation."""
    people.add_owner(request.db, paper.key, address)
    return owning.changed(request, paper, "owner_added")


@command("move", EMAIL, EMAIL, example="old@example.org new@example.org", who=Who.MODERATOR)
def move(request: Request, old: str, new: str) -> Reply:
    """Move a person's papers and subscriptions to a new address."""
    db = request.db
    if not request.moderates(()):  # the papers may be in any category
        raise Problem("moderation.not_moderator")
    if old == new or not people.known(db, old):
        raise Problem("moderation.nobody")
    people.move(db, old, new)
    moderation.move(db, old, new)
    owned = papers.by_keys(db, people.owned(db, new))
    notices.tell(db, request.site, [old, new], "moved", request.now, old=old, new=new)
    return Reply("moved", papers=owned, new=new)
