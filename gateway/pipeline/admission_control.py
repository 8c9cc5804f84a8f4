"""Whether there is room to answer a mail. Past a limit it is deferred, so none goes unanswered."""

from gateway import notices
from gateway.addresses import mailbox_of
from gateway.archive import subscriptions
from gateway.commands.registry import COMMANDS
from gateway.config import DAY
from gateway.config.section import MB
from gateway.errors import Deferred
from gateway.message.authentication import Trust
from gateway.message.parsing import Message
from gateway.pipeline.fair_queue import FairQueue
from gateway.pipeline.parse_commands import may_be_request, subject_command
from gateway.queue.inbox import STRANGERS, IncomingMail
from gateway.queue.return_addresses import Purpose
from gateway.senders import confirmations
from gateway.senders.rate_limits import RateLimit
from gateway.site import Site
from gateway.store.database import Db
from gateway.tokens import token_in

OVER_LIMIT = "Today's limit for this sender is reached; try again tomorrow"


def charge(
    db: Db, site: Site, queue: FairQueue, mail: IncomingMail, headers: Message
) -> str | Deferred:
    """Charge a mail, and return its account. Deferred is returned, so that an alarm is kept."""
    proven = headers.sender if mail.trust is Trust.PROVEN else STRANGERS
    if token := token_in(headers.subject):
        stop = subscriptions.stopped_by(db, token)
        proven = confirmations.address_of(db, token, mail.at) or (stop and stop[0]) or proven
    if queue.is_full(account := mailbox_of(proven), mail.size):
        return Deferred("Too much mail waits already; try again later")
    return account if _is_within_limits(db, site, mail, headers, proven) else Deferred(OVER_LIMIT)


def is_prepaid(site: Site, mail: IncomingMail, message: Message, account: str) -> bool:
    """A stranger's reply is charged on arrival, or a burst of forged mail would all be answered."""
    is_stranger = account == STRANGERS and mail.trust is Trust.UNPROVEN
    return is_stranger and may_be_request(site, mail, message)


def _is_within_limits(
    db: Db, site: Site, mail: IncomingMail, headers: Message, proven: str
) -> bool:
    """False if a limit is reached. `proven` is the address that the mail is proven to speak for."""
    now = mail.at
    if site.addresses.among(mail.recipients, Purpose.OPERATORS):
        limit = RateLimit.load(db, site, "proven" if proven else "postmaster", proven, now)
        if not limit.take(1 + mail.size // MB):
            notices.alarm(db, site, f"postmaster {now // DAY}", "postmaster_flood", now)
            return False
    if is_prepaid(site, mail, headers, proven):
        if not (room := RateLimit.load(db, site, "unproven", headers.sender, now).take()):
            notices.alarm(db, site, f"unproven {now // DAY}", "unproven_flood", now)
        return room
    return not proven or headers.automatic or has_room(db, site, headers, proven, now)


def has_room(db: Db, site: Site, headers: Message, address: str, now: int) -> bool:
    """Whether a mail that is proven to speak for an address can be taken today."""
    if RateLimit.load(db, site, "proven", address, now).room():
        return True
    asked = subject_command(headers, site.settings)
    return site.settings.moderates(address) or bool(asked and COMMANDS[asked.command].past_limit)
