"""`comment` and `forget`."""

from gateway.archive import moderation, papers, people, referee
from gateway.commands import allowances, notices, pending
from gateway.commands.request import Reply, Request
from gateway.commands.table import Who, command
from gateway.errors import Problem
from gateway.queue import inbox, outbox
from gateway.usage import log

#: The record of a letter with this note is erased as soon as the letter has left.
FAREWELL = "farewell"


@command("comment", who=Who.PROVEN, takes_files=True)
def comment(request: Request) -> Reply:
    """Write to the people who run the archive."""
    order = request.order
    text = order.text.strip()
    if not order.files and set(text.lower().split()) <= {"comment"}:
        raise Problem("requests.empty_comment")
    notices.tell(
        request.db,
        request.site,
        request.settings.archive.operators,
        "comment",
        request.now,
        files=order.files or (),
        headers={"Reply-To": request.sender},
        sender=request.sender,
        text=text,
    )
    return Reply("commented")


@command("forget", who=Who.PROVEN, always_confirmed=True)
def forget(request: Request) -> Reply:
    """Erase what the archive holds about your address. Published papers stay."""
    db, site, address = request.db, request.site, request.sender
    owned = papers.by_keys(db, people.owned(db, address))
    orphans = papers.by_keys(db, people.sole_owned(db, address))
    people.erase(db, address)
    referee.forget(db, address)
    for part in (moderation, pending, inbox, outbox):
        part.forget(db, site.files, address)
    log.forget(db, log.reader_hash(site.secret, address))
    allowances.forget(db, site, address)
    if orphans:
        operators = request.settings.archive.operators
        notices.tell(db, site, operators, "orphans", request.now, papers=orphans, cause="forgotten")
    return Reply("forgotten", about=FAREWELL, papers=owned)
