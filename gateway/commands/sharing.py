"""Who owns a paper: `share` and `unshare`."""

from gateway import notices
from gateway.archive import papers, people
from gateway.archive.papers import Paper
from gateway.commands.arguments import EMAIL, ID, LATEST, several
from gateway.commands.owning import changed
from gateway.commands.registry import Confirm, Who, command
from gateway.commands.request import Reply, Request
from gateway.errors import Problem
from gateway.identifiers import PaperId
from gateway.message.command import ParsedCommand
from gateway.message.topics import ConfirmationRequest
from gateway.senders import confirmations
from gateway.senders.confirmations import Confirmation, Question
from gateway.senders.rate_limits import RateLimit
from gateway.submission import screening

MAX_INVITED = 20


@command(
    "share",
    LATEST,
    several(EMAIL),
    example="2701.00001 coauthor@example.org",
    who=Who.STEWARD,
    confirm=Confirm.ALWAYS,
)
def share(request: Request, paper: Paper, addresses: list[str]) -> Reply:
    """Invite others to own a paper too."""
    owners = people.owners(request.db, paper.key)
    if not (invited := [address for address in addresses if address not in owners]):
        raise Problem("requests.already_owner", paper=paper)
    if len(invited) > MAX_INVITED:
        raise Problem("requests.many_invited", most=MAX_INVITED)
    days = [_invite(request, paper, address) for address in invited]
    return Reply("invited", paper=paper, address=", ".join(invited), days=days[0])


def _invite(request: Request, paper: Paper, address: str) -> int:
    db, site, now = request.db, request.site, request.now
    if not RateLimit.load(db, site, "invited", address, now).take():
        raise Problem("requests.invited_enough")
    inviter = "" if request.moderates(paper.categories) else request.sender
    asked = Confirmation(address, Question.INVITATION, ParsedCommand("accept", paper.id, inviter))
    token = confirmations.issue(db, site, asked, now)
    about, days = ConfirmationRequest(token), asked.days
    notices.tell(
        db, site, [address], "invitation", now, about=about, paper=paper, token=token, days=days
    )
    return days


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


@command(
    "unshare",
    LATEST,
    EMAIL,
    example="2701.00001 coauthor@example.org",
    who=Who.STEWARD,
    confirm=Confirm.ALWAYS,
)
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
    screening.drop_versions(
        request.db, request.site, paper, request.now, by=request.sender, only=address
    )
    people.drop_owner(request.db, paper.key, address)
    return reply
