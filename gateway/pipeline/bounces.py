"""Acts on mail that came back: bounces, complaints, and refusals by the relay."""

from contextlib import suppress

from gateway import identifiers, notices
from gateway.archive import moderation, papers, people, subscriptions
from gateway.commands import deciding, fetching
from gateway.commands.request import Use
from gateway.errors import Problem
from gateway.message.bounces import BounceKind, judge
from gateway.message.parsing import Message
from gateway.message.topics import ConfirmationRequest, HeldFiles, PaperFiles
from gateway.pipeline.replies import as_mail, render
from gateway.queue import outbox
from gateway.queue.inbox import IncomingMail
from gateway.queue.outbox import QUOTED_BYTES, SentMail
from gateway.senders import confirmations, duplicates
from gateway.senders.confirmations import Question
from gateway.senders.duplicates import Handled
from gateway.site import Site
from gateway.store.database import Db
from gateway.submission import screening
from gateway.usage.log import reader_hash

SMALLEST_MAIL = 20_000


Bounce = tuple[SentMail, BounceKind]


def trace(site: Site, mail: IncomingMail, message: Message, db: Db) -> Bounce | None:
    """The mail of ours that an automatic mail reports on, and what it says of it."""
    raw = mail.start(QUOTED_BYTES)
    sent = site.outbox.identify(db, mail.recipients + message.references, raw)
    return (sent, judge(raw)) if sent else None


def came_back(site: Site, db: Db, sent: SentMail, kind: BounceKind, now: int) -> None:
    """Act on a bounce or complaint; or, from jobs/deliveries.py, on a refusal by the relay."""
    if not outbox.note_bounce(db, sent, kind, now):
        return
    if kind is BounceKind.COMPLAINT:
        subscriptions.suspend(db, sent.to, now)
    elif kind is BounceKind.DEAD:
        suspended = subscriptions.note_dead(db, sent.to, sent.at, now)
        if suspended and (orphans := papers.by_keys(db, people.sole_owned(db, sent.to))):
            operators = site.settings.archive.operators
            notices.tell(db, site, operators, "orphans", now, papers=orphans, cause="dead")
    elif kind is BounceKind.TOO_LARGE:
        with suppress(Problem):  # removed or decided since, or too many parts
            if _send_smaller(db, site, sent, now):
                return
    staff = site.settings.moderates(sent.to) or sent.to in site.settings.archive.operators
    if staff and kind in (BounceKind.DEAD, BounceKind.TOO_LARGE):
        trouble = f"undelivered {reader_hash(site.secret, sent.to)} {kind.value}"
        notices.alarm(db, site, trouble, "undelivered", now, sent=sent, cause=kind.value)


def _send_smaller(db: Db, site: Site, sent: SentMail, now: int) -> bool:
    """Send the same again with links, in smaller mails or without files, if that can be done."""
    about = sent.about
    asked = (
        confirmations.lookup(db, about.token, now)
        if isinstance(about, ConfirmationRequest)
        else None
    )
    if asked and asked.question is Question.DECISION:
        held = moderation.get(db, int(asked.parsed.arguments))
        if _is_first(db, site, sent.to, f"notice {held.number}", now):
            screening.call_moderators(db, site, held, now, only=sent.to)
            return True
    if not isinstance(about, PaperFiles | HeldFiles):
        return False
    most = about.size * 3 // 4  # a mail is a third larger than its files
    if most >= SMALLEST_MAIL and _is_first(db, site, sent.to, f"{sent.at} {about}", now):
        if isinstance(about, PaperFiles):
            wanted = filter(None, map(identifiers.parse, about.ids.split()))
            uses = [Use(papers.find(db, id, now), "files") for id in wanted]
            name, replies = "get", fetching.deliver(db, site.settings, uses, most, [], again=True)
        else:
            name, replies = "queue", deciding.deliver(moderation.get(db, about.number), most)
        for reply in replies:
            site.outbox.post(
                db, as_mail(reply, name, sent.to, *render(site, reply, echo=False)), now
            )
    return most >= SMALLEST_MAIL


def _is_first(db: Db, site: Site, address: str, what: str, now: int) -> bool:
    """However many parts of an answer bounce, it is sent again once."""
    key = duplicates.key_of(site.secret, address, what)
    if first := duplicates.lookup(db, key) is None:
        duplicates.note(db, key, Handled(0, False, False, "sent again"), now)
    return first
