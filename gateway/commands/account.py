"""`forget`."""

from gateway import notices
from gateway.archive import moderation, papers, people
from gateway.commands.registry import Confirm, Who, command
from gateway.commands.request import Reply, Request
from gateway.message.topics import Farewell
from gateway.queue import inbox, outbox
from gateway.senders import confirmations, rate_limits
from gateway.usage import log


@command("forget", who=Who.PROVEN, confirm=Confirm.ALWAYS)
def forget(request: Request) -> Reply:
    """Erase what the archive holds about your address. Published papers stay."""
    db, site, address = request.db, request.site, request.sender
    owned = papers.by_keys(db, people.owned(db, address))
    orphans = papers.by_keys(db, people.sole_owned(db, address))
    people.erase(db, address)
    for part in (moderation, confirmations, inbox, outbox):
        part.forget(db, site.files, address)
    log.forget(db, log.reader_hash(site.secret, address))
    rate_limits.forget(db, site, address)
    if orphans:
        operators = request.settings.archive.operators
        notices.tell(db, site, operators, "orphans", request.now, papers=orphans, cause="forgotten")
    return Reply("forgotten", about=Farewell(), papers=owned)
