"""Acts on mail that came back: bounces, complaints, and refusals by the relay."""

from contextlib import suppress

from gateway import identifiers, notices
from gateway.archive import papers, people, subscriptions
from gateway.commands import fetching
from gateway.commands.request import Request, Use
from gateway.errors import Problem
from gateway.message.authentication import Trust
from gateway.message.bounces import BounceKind, judge
from gateway.message.command import ParsedCommand
from gateway.message.parsing import Message
from gateway.message.topics import PaperFiles
from gateway.pipeline.replies import send_reply
from gateway.queue import outbox
from gateway.queue.inbox import IncomingMail
from gateway.queue.outbox import QUOTED_BYTES, SentMail
from gateway.senders import duplicates
from gateway.senders.duplicates import Handled
from gateway.site import Site
from gateway.store.database import Db
from gateway.tokens import token_in

SMALLEST_MAIL = 20_000


Bounce = tuple[SentMail, BounceKind]


def trace(site: Site, mail: IncomingMail, message: Message, db: Db) -> Bounce | None:
    """The mail of ours that an automatic mail reports on, and what it says of it."""
    raw = mail.start(QUOTED_BYTES)
    sent = site.outbox.identify(db, mail.recipients + message.references, raw)
    return (sent, judge(raw)) if sent else None


def consider_automatic(
    db: Db, site: Site, message: Message, bounce: Bounce | None, now: int
) -> None:
    """Automatic mail is never answered. It can report on mail of ours, and it can stop a list."""
    # Mail programs' unsubscribe buttons mark what they send as automatic.
    token = token_in(message.subject) if message.subject.lower().startswith("cancel ") else None
    if token and (stopped := subscriptions.stopped_by(db, token)):
        subscriptions.stop(db, *stopped)
    elif bounce:
        came_back(site, db, *bounce, now)


def came_back(site: Site, db: Db, sent: SentMail, kind: BounceKind, now: int) -> None:
    """The delivery agent calls this too, when the relay refuses a mail for good."""
    if not outbox.note_bounce(db, sent, kind, now):
        return
    if kind is BounceKind.COMPLAINT:
        subscriptions.suspend(db, sent.to, now)
    elif kind is BounceKind.DEAD:
        suspended = subscriptions.note_dead(db, sent.to, sent.at, now)
        if suspended and (orphans := papers.by_keys(db, people.sole_owned(db, sent.to))):
            operators = site.settings.archive.operators
            notices.tell(db, site, operators, "orphans", now, papers=orphans, cause="dead")
    elif kind is BounceKind.TOO_LARGE and isinstance(sent.about, PaperFiles):
        with suppress(Problem):  # removed since, or too many parts
            _send_smaller(db, site, sent, sent.about, now)


def _send_smaller(db: Db, site: Site, sent: SentMail, files: PaperFiles, now: int) -> None:
    """Send the same papers as links or in smaller mails: once, however many parts bounce."""
    key = duplicates.key_of(site.secret, sent.to, f"{sent.at} files {files.size} {files.ids}")
    most = files.size * 3 // 4  # a mail is a third larger than its files
    if duplicates.lookup(db, key) or most < SMALLEST_MAIL:
        return
    duplicates.note(db, key, Handled(0, False, False, "sent again"), now)
    wanted = filter(None, map(identifiers.parse, files.ids.split()))
    uses = [Use(papers.find(db, id, now), "files") for id in wanted]
    request = Request(site, now, Message(), sent.to, Trust.UNPROVEN, ParsedCommand("get"), db=db)
    for reply in fetching.deliver(db, site.settings, uses, most, [], again=True):
        send_reply(request, reply)
