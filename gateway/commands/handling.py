"""The one transaction of a message: its effects, its replies, and its leaving the inbox."""

import zlib
from pathlib import Path

from gateway.archive import subscriptions
from gateway.commands import notices, returns, seen, uploads
from gateway.commands.allowances import Allowance
from gateway.commands.arrival import Arrival
from gateway.commands.conversation import Conversation
from gateway.commands.models import Models
from gateway.config import DAY
from gateway.config.section import MB
from gateway.message import bounces
from gateway.message.authentication import Proof
from gateway.queue.outbox import QUOTED_BYTES
from gateway.site import Site
from gateway.store.database import Db
from gateway.store.files import File
from gateway.tokens import token_in
from gateway.transport.listener import ROLES


def handle(db: Db, site: Site, models: Models, arrival: Arrival, now: int) -> str:
    """Returns what came of the message, for the log."""
    outcomes = []
    if roles := [a for a in arrival.received.recipients if a.partition("@")[0] in ROLES]:
        outcomes.append(_pass_to_operators(db, site, arrival, roles, now))
    if arrival.is_request:
        outcomes.append(_answer_once(db, site, models, arrival, now))
    else:
        outcomes.append(_consider_automatic(db, site, arrival, now))
    if saved := uploads.saved(arrival.bench):
        site.files.offer(db, (file.digest for file in saved))
    return "; ".join(outcomes)


def _answer_once(db: Db, site: Site, models: Models, arrival: Arrival, now: int) -> str:
    message, proven = arrival.message, arrival.proof is Proof.PROVEN
    key = seen.key_of(site.secret, message.sender, message.message_id)
    earlier = seen.lookup(db, key) if message.message_id else None
    content = zlib.crc32(repr((message.subject, message.text, message.attachments)).encode())
    # A forger who guessed a Message-ID must not be able to silence the real message.
    used = earlier is not None and (earlier.proven or not proven)
    suspect = message.spam or arrival.proof is Proof.FAILED
    proven = proven and not used
    conversation = Conversation(db, site, models, arrival.bench, message, proven, suspect, now)
    if earlier and used and earlier.content == content:
        if "get ok" in earlier.outcome:
            conversation.note_redelivery(arrival.orders)
        return "no answer: delivered before"
    outcome = conversation.answer(arrival.orders)
    if message.message_id and not used:
        seen.note(db, key, seen.Seen(content, proven, outcome), now)
    return outcome


def _consider_automatic(db: Db, site: Site, arrival: Arrival, now: int) -> str:
    """Automatic mail is never answered. It can report on mail of ours, and it can stop a list."""
    message, received = arrival.message, arrival.received
    # Mail programs' unsubscribe buttons mark what they send as automatic.
    token = token_in(message.subject) if message.subject.lower().startswith("cancel ") else None
    if token and (stopped := subscriptions.stopped_by(db, token)):
        subscriptions.stop(db, *stopped)
        return "cancel ok, with no answer"
    raw = received.start(QUOTED_BYTES)
    sent = site.outbox.identify(
        db, recipients=received.recipients, references=message.references, raw=raw
    )
    if sent is None:
        return "no answer: automatic, or not for the archive"
    outcome = bounces.judge(raw)
    returns.came_back(db, site, sent, outcome, now)
    return f"no answer: out-{sent.id} came back ({outcome.value})"


def _pass_to_operators(db: Db, site: Site, arrival: Arrival, roles: list[str], now: int) -> str:
    message, raw = arrival.message, arrival.received.raw
    if site.outbox.identify(db, recipients=(), references=[message.message_id]):
        return "our own mail, not passed on"  # an operator's address leads back here
    size = raw.stat().st_size if isinstance(raw, Path) else len(raw)
    if not Allowance.load(db, site, "postmaster", "", now).take(1 + size // MB):
        notices.alarm(db, site, f"postmaster {now // DAY}", "postmaster_flood", now)
        return "not passed on: too much has come for postmaster today"
    if isinstance(raw, Path):
        file = File("message.eml", raw.name, size)
    else:
        file = site.files.save("message.eml", raw)
    operators = site.settings.archive.operators
    notices.tell(db, site, operators, "postmaster", now, files=[file], message=message, roles=roles)
    return "passed to the operators"
