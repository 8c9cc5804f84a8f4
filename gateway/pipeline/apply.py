"""Step 4, a message's one transaction: its effects and its replies."""

import zlib
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path

from gateway import notices
from gateway.commands.registry import COMMANDS
from gateway.commands.request import NoReply, Reply, Request, Status, Task
from gateway.config import DAY
from gateway.config.section import MB
from gateway.errors import Problem
from gateway.message.authentication import Trust
from gateway.message.dkim_signatures import MAX_HEAD
from gateway.message.parsing import Message
from gateway.pipeline import bounces
from gateway.pipeline.bounces import Bounce
from gateway.pipeline.replies import log_uses, send_reply
from gateway.queue.inbox import IncomingMail
from gateway.queue.return_addresses import Purpose
from gateway.senders import confirmations, duplicates, rate_limits
from gateway.senders.confirmations import Question
from gateway.senders.duplicates import Handled
from gateway.senders.rate_limits import RateLimit
from gateway.site import Site
from gateway.store.database import Db, transaction
from gateway.store.files import File


@dataclass(frozen=True)
class Outcome:
    """What came of one command. It holds nothing of the sender's, and goes into the log."""

    command: str
    result: Status | NoReply

    @property
    def label(self) -> str:
        return "no answer" if isinstance(self.result, NoReply) else f"{self.command} {self.result}"

    def __str__(self) -> str:
        return f"no answer: {self.result.value}" if isinstance(self.result, NoReply) else self.label


def apply(
    db: Db,
    site: Site,
    mail: IncomingMail,
    message: Message,
    tasks: list[Task],
    bounce: Bounce | None,
    now: int,
) -> list[Outcome]:
    ours = filter(None, map(site.addresses.look_up, mail.recipients))
    if roles := [own.address for own in ours if own.purpose is Purpose.OPERATORS]:
        _pass_to_operators(db, site, mail, message, roles, now)
    if not tasks:
        bounces.consider_automatic(db, site, message, bounce, now)
        return [Outcome("postmaster", Status.OK) if roles else Outcome("none", NoReply.AUTOMATIC)]

    requests = [Request(**vars(task), db=db) for task in tasks]
    keys = duplicates.keys_of(site.secret, message, mail.start(MAX_HEAD))
    proven = mail.trust is Trust.PROVEN
    content = zlib.crc32(repr((message.subject, message.text, message.attachments)).encode())
    earlier = duplicates.lookup(db, *keys)
    # A forger who guessed a Message-ID must not be able to silence the real message.
    if earlier and (earlier.proven or not proven):
        if earlier.content == content:
            return [_redelivered(request, earlier) for request in requests]
        return [_answer(_unproven(request)) for request in requests]
    outcomes = [_answer(request) for request in requests]
    for key in keys:
        fetched = Outcome("get", Status.OK) in outcomes
        duplicates.note(
            db, key, Handled(content, proven, fetched, ", ".join(map(str, outcomes))), now
        )
    return outcomes


def _unproven(request: Request) -> Request:
    """A Message-ID or signature that was seen before proves nothing. A token still does."""
    return (
        request if request.answers else replace(request, trust=min(request.trust, Trust.UNPROVEN))
    )


def _redelivered(request: Request, earlier: Handled) -> Outcome:
    """A `get` that comes twice is answered once, and shown in the statistics as left out."""
    if earlier.fetched and request.parsed.command == "get":
        result = carry_out(replace(request, trust=Trust.PROVEN))
        for reply in result if isinstance(result, list) else ():
            log_uses(request, reply, "redelivered")
    return Outcome(request.parsed.command, NoReply.DUPLICATE)


def _answer(request: Request) -> Outcome:
    db, site, now, message = request.db, request.site, request.now, request.message
    name = "confirm" if request.answers else request.parsed.command
    kind: rate_limits.Kind = "proven" if request.proven else "unproven"
    limit = RateLimit.load(db, site, kind, request.sender, now)
    exempt = request.proven and request.moderates()
    has_room = exempt or limit.has_room()
    if not has_room and not (request.proven and COMMANDS[request.parsed.command].past_limit):
        return Outcome(name, NoReply.OVER_LIMIT)
    if isinstance(replies := carry_out(request), NoReply):
        return Outcome(name, replies)
    first = replies[0]
    looping = limit.is_looping(
        zlib.crc32(f"{request.parsed.line} {first.template} {message.attachments}".encode()),
        exact=not request.parsed.guessed and not message.is_reply,
        failed=first.status is Status.ERROR,
    )
    limit.spend(len(replies))  # sent or not, or silence would let commands be stored without limit
    if looping or not has_room:
        return Outcome(name, NoReply.LOOP if looping else NoReply.OVER_LIMIT)
    for reply in replies:
        send_reply(
            request, reply, last_today=reply is replies[-1] and not (exempt or limit.has_room())
        )
        log_uses(request, reply)
    if request.sender != message.sender and not message.spam:
        # A token proved another address. Its sender learns only where the answer went.
        writer = replace(request, sender=message.sender, trust=Trust.UNPROVEN)
        if RateLimit.load(db, site, "unproven", writer.sender, now).take():
            note = Reply("elsewhere", status=first.status, paper=first.paper, command=first.command)
            send_reply(writer, note)
    return Outcome(first.command or name, first.status)


def carry_out(request: Request) -> list[Reply] | NoReply:
    """Run a command. A Problem undoes all of it, so that its token still works."""
    db, command, result = request.db, COMMANDS[request.parsed.command], request.result
    try:
        with transaction(db) if command.changes or request.answers else nullcontext():
            if isinstance(result, Problem):
                raise result
            if asked := request.answers:
                if not confirmations.address_of(db, asked.token, request.now):  # used meanwhile
                    raise Problem("requests.unknown_token", days=confirmations.DAYS)
                if (
                    asked.question is not Question.DECISION
                ):  # that tells a second answer of the first
                    confirmations.drop(db, request.site.files, asked.token)
                rate_limits.reset_unproven(db, request.site, request.sender)
            result = result or command.run(request)
    except Problem as problem:
        result = Reply("problem", status=Status.ERROR, problem=problem)
    return [result] if isinstance(result, Reply) else result


def _pass_to_operators(
    db: Db, site: Site, mail: IncomingMail, message: Message, roles: list[str], now: int
) -> None:
    if site.outbox.identify(db, [message.message_id]):
        return  # our own mail: an operator's address leads back here
    if not RateLimit.load(db, site, "postmaster", "", now).take(1 + mail.size // MB):
        notices.alarm(db, site, f"postmaster {now // DAY}", "postmaster_flood", now)
        return
    if isinstance(mail.raw, Path):
        file = File("message.eml", mail.raw.name, mail.size)
    else:
        file = site.files.save("message.eml", mail.raw)
    operators = site.settings.archive.operators
    notices.tell(db, site, operators, "postmaster", now, files=[file], message=message, roles=roles)
