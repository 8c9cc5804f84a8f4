"""Acts on mail that came back: bounces, complaints, and refusals by the relay."""

from contextlib import suppress

from gateway import identifiers
from gateway.archive import papers, people, subscriptions
from gateway.commands import fetching, notices, seen
from gateway.commands.replying import Addressee, post
from gateway.commands.request import Order, Use
from gateway.errors import Problem
from gateway.message.bounces import BounceKind
from gateway.queue import outbox
from gateway.queue.outbox import SentMail
from gateway.site import Site
from gateway.store.database import Db

SMALLEST_MAIL = 20_000


def came_back(db: Db, site: Site, sent: SentMail, outcome: BounceKind, now: int) -> None:
    if not outbox.note_bounce(db, sent, outcome, now):
        return
    if outcome is BounceKind.COMPLAINT:
        subscriptions.suspend(db, sent.to, now)
    elif outcome is BounceKind.DEAD:
        suspended = subscriptions.note_dead(db, sent.to, sent.at, now)
        if suspended and (orphans := papers.by_keys(db, people.sole_owned(db, sent.to))):
            operators = site.settings.archive.operators
            notices.tell(db, site, operators, "orphans", now, papers=orphans, cause="dead")
    elif outcome is BounceKind.TOO_LARGE and sent.about.startswith("files "):
        with suppress(Problem):  # removed since, or too many parts
            _send_smaller(db, site, sent, now)


def _send_smaller(db: Db, site: Site, sent: SentMail, now: int) -> None:
    """Send the same papers as links or in smaller mails: once, however many parts bounce."""
    key = seen.key_of(site.secret, sent.to, f"{sent.at} {sent.about}")
    _, size, *ids = sent.about.split()
    most = int(size) * 3 // 4  # a mail is a third larger than its files
    if seen.lookup(db, key) or most < SMALLEST_MAIL:
        return
    seen.note(db, key, seen.Seen(0, False, "sent again"), now)
    wanted = filter(None, map(identifiers.parse, ids))
    uses = [Use(papers.find(db, id, now), "files") for id in wanted]
    for reply in fetching.deliver(db, site.settings, uses, most, [], again=True):
        post(db, site, Addressee(sent.to, proven=False), Order("get"), reply, now)


def collect(site: Site, now: int, db: Db) -> bool:
    """Act on what the courier has finished with. True if an address is now wholly forgotten."""
    for sent, outcome in outbox.refusals(db):
        came_back(db, site, sent, outcome, now)
    # What we said to a forgotten address is the last trace of it.
    query = "DELETE FROM letters WHERE about = 'farewell' AND id NOT IN (SELECT id FROM outbox)"
    return db.execute(query).rowcount > 0
