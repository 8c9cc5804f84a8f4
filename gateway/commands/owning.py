"""What owners do to a published paper, short of a new text."""

import re
from dataclasses import replace

from gateway import notices
from gateway.archive import announcements, moderation, papers, people, publishing
from gateway.archive.metadata import LONGEST, MAX_CATEGORIES
from gateway.archive.papers import Paper
from gateway.commands.arguments import CATEGORY, EMAIL, ID, LATEST, rest, several
from gateway.commands.registry import Confirm, Who, command
from gateway.commands.request import Reply, Request
from gateway.errors import Problem
from gateway.identifiers import PaperId
from gateway.message.command import ParsedCommand
from gateway.message.topics import ConfirmationRequest
from gateway.senders import confirmations
from gateway.senders.confirmations import Confirmation, Question
from gateway.senders.rate_limits import RateLimit

_DOI = re.compile(r"(?:https?://(?:dx\.)?doi\.org/|doi:? ?)?(10\.\d{4,9}/\S*[^\s.,;])", re.I)


@command(
    "withdraw",
    LATEST,
    rest("REASON"),
    example="2701.00001 Lemma 3 is false",
    who=Who.OWNER,
    confirm=Confirm.ALWAYS,
    reads_body=True,
)
def withdraw(request: Request, paper: Paper, reason: str) -> Reply:
    """Mark a paper as withdrawn. Its earlier versions stay available."""
    db, store, now = request.db, request.site.files, request.now
    moderation.drop_versions(db, store, paper.key)
    if re.match(r"(?:entire|complete)ly\s*(?:$|[,.;:!(–-])", reason, re.I):
        if not announcements.unannounced(db, paper.key):
            raise Problem("requests.already_announced", paper=paper)
        paper = publishing.remove(db, store, paper, "", now)
    elif not reason:
        raise Problem("requests.no_reason", example=f"withdraw {paper.id} Lemma 3 is false")
    elif paper.state == "withdrawn":
        raise Problem("requests.already_withdrawn", paper=paper)
    else:
        paper = publishing.withdraw(db, store, paper, reason, now)
        announcements.note(db, paper.key, "replace", now)
    return changed(request, paper, paper.state)


@command("cross", LATEST, several(CATEGORY), example="2701.00001 math.AG", who=Who.STEWARD)
def cross(request: Request, paper: Paper, categories: list[str]) -> Reply:
    """List a paper in another category too."""
    added = [code for code in dict.fromkeys(categories) if code not in paper.categories]
    if not added:
        return Reply("changed", paper=paper, event="refiled")
    if len(paper.categories) + len(added) > MAX_CATEGORIES:
        raise Problem("submissions.many_categories", most=MAX_CATEGORIES)
    return refile(request, paper, (*paper.categories, *added))


def refile(
    request: Request, paper: Paper, categories: tuple[str, ...], *, corrected: bool = False
) -> Reply:
    """Set a paper's categories. Readers of those that are new to it hear of it as a cross-list."""
    for code in set(categories) - set(paper.categories):
        announcements.note(request.db, paper.key, "cross", request.now, code)
    paper = replace(paper, categories=categories)
    paper = publishing.amend(request.db, paper, request.now, corrected=corrected)
    return changed(request, paper, "refiled")


@command(
    "published",
    LATEST,
    rest("REFERENCE"),
    example="2701.00001 Phys. Rev. D 115 (2027) 044001",
    who=Who.STEWARD,
    reads_body=True,
)
def published(request: Request, paper: Paper, reference: str) -> Reply:
    """Add a journal reference, a DOI or both. This makes no new version."""
    if not reference or len(reference) > LONGEST["journal_ref"]:
        raise Problem("requests.no_reference", paper=paper, most=LONGEST["journal_ref"])
    doi = _DOI.search(reference)
    journal = re.sub(r"^(?:in |journal-ref: ?)", "", _DOI.sub("", reference), flags=re.I)
    journal = " ".join(journal.split()).strip(" ,;")
    paper = replace(
        paper,
        journal_ref=journal if journal.strip(".") else paper.journal_ref,
        doi=doi[1] if doi else paper.doi,
    )
    return changed(request, publishing.amend(request.db, paper, request.now), "published")


@command("share", LATEST, EMAIL, example="2701.00001 coauthor@example.org", who=Who.STEWARD)
def share(request: Request, paper: Paper, address: str) -> Reply:
    """Invite someone to own a paper too."""
    db, site, now = request.db, request.site, request.now
    if address in people.owners(db, paper.key):
        raise Problem("requests.already_owner", paper=paper)
    if not RateLimit.load(db, site, "invited", address, now).take():
        raise Problem("requests.invited_enough")
    inviter = "" if request.moderates(paper.categories) else request.sender
    asked = Confirmation(address, Question.INVITATION, ParsedCommand("accept", paper.id, inviter))
    token = confirmations.issue(db, site, asked, now)
    about = ConfirmationRequest(token)
    notices.tell(
        db,
        site,
        [address],
        "invitation",
        now,
        about=about,
        paper=paper,
        token=token,
        days=asked.days,
    )
    return Reply("invited", paper=paper, address=address, days=asked.days)


@command("accept", ID, who=Who.PROVEN, hidden=True)
def accept(request: Request, wanted: PaperId) -> Reply:
    """What "yes" to an invitation does. Its text is the owner who sent it, if no moderator did."""
    db, inviter = request.db, request.parsed.text
    paper = papers.by_id(db, wanted.id)
    assert paper
    if paper.state == "removed" or (inviter and inviter not in people.owners(db, paper.key)):
        raise Problem("requests.invitation_lapsed", paper=paper)
    people.add_owner(db, paper.key, request.sender)
    return changed(request, paper, "owner_added")


@command("unshare", LATEST, EMAIL, example="2701.00001 coauthor@example.org", who=Who.STEWARD)
def unshare(request: Request, paper: Paper, address: str) -> Reply:
    """Drop one of a paper's owners, but never the last."""
    owners = people.owners(request.db, paper.key)
    if address not in owners:
        if confirmations.drop_invitations(request.db, request.site.files, address, paper.id):
            return Reply("changed", paper=paper, event="uninvited")
        raise Problem("requests.not_an_owner", paper=paper)
    if owners == [address]:
        raise Problem("requests.last_owner", paper=paper)
    reply = changed(request, paper, "owner_dropped")  # first, so that they are told too
    people.drop_owner(request.db, paper.key, address)
    return reply


def changed(request: Request, paper: Paper, event: str) -> Reply:
    """Report a change to whoever made it, and to the paper's other owners."""
    notices.tell_owners(request.db, request.site, paper, event, request.now, but=request.sender)
    return Reply("changed", paper=paper, event=event, reason=paper.withdrawal or paper.notice)
