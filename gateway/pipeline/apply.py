"""Step 4, a message's one transaction: its effects and its replies."""

import zlib
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from gateway import notices
from gateway.commands import commenting, confirming, subscribing
from gateway.commands.registry import COMMANDS
from gateway.commands.request import NoReply, Reply, Request, Status, Task
from gateway.config.section import MB
from gateway.errors import Problem
from gateway.message.authentication import Trust
from gateway.message.parsing import Message
from gateway.pipeline import bounces
from gateway.pipeline.admission_control import is_prepaid
from gateway.pipeline.bounces import Bounce
from gateway.pipeline.replies import command_name, log_uses, postscript, send_reply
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
    logged_use: bool = False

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
    if is_prepaid(site, mail, message, mail.account):  # what is really sent is charged below
        RateLimit.load(db, site, "unproven", message.sender, now).spend(-1)
    if roles := [own.address for own in site.addresses.among(mail.recipients, Purpose.OPERATORS)]:
        _pass_to_operators(db, site, mail, message, "postmaster", now, roles=roles)
    if not tasks:  # automatic mail, which is never answered
        if not subscribing.cancel_by_button(db, message.subject) and bounce:
            bounces.came_back(site, db, *bounce, now)
        return [Outcome("postmaster", Status.OK) if roles else Outcome("none", NoReply.AUTOMATIC)]

    requests = [Request(**vars(task), db=db) for task in tasks]
    keys = duplicates.keys_of(site.secret, message)
    proven = mail.trust is Trust.PROVEN
    earlier = duplicates.lookup(db, *keys)
    # A forger who guessed a Message-ID must not be able to silence the real message.
    if earlier and (earlier.proven or not proven):
        if earlier.content == message.checksum:
            return [_redelivered(request, earlier) for request in requests]
        return _answer_all(mail, list(map(_unproven, requests)))
    outcomes = _answer_all(mail, requests)
    fetched = any(outcome.logged_use for outcome in outcomes)
    handled = Handled(message.checksum, proven, fetched, ", ".join(map(str, outcomes)))
    for key in keys:
        duplicates.note(db, key, handled, now)
    return outcomes


def _unproven(request: Request) -> Request:
    """A Message-ID or signature that was seen before proves nothing. A token still does."""
    return (
        request
        if request.confirmation
        else replace(request, trust=min(request.trust, Trust.UNPROVEN))
    )


def _redelivered(request: Request, earlier: Handled) -> Outcome:
    """A `get` that comes twice is answered once, and shown in the statistics as left out."""
    if earlier.fetched and COMMANDS[request.parsed.command].quick:
        result = carry_out(replace(request, trust=Trust.PROVEN))
        for reply in result if isinstance(result, list) else ():
            log_uses(request, reply, "redelivered")
    return Outcome(request.parsed.command, NoReply.DUPLICATE)


def _answer_all(mail: IncomingMail, requests: list[Request]) -> list[Outcome]:
    """A mail that was accepted gets one reply at least. Its other commands need room."""
    first = requests[0]
    # Forged mails of ten commands must leave room for the real sender's one.
    room = _limit_of(first).room(1 if first.proven else 0.5) if requests[1:] else 1
    count = len(requests) if first.proven and first.moderates() else max(room, 1)
    skipped = [Outcome(request.parsed.command, NoReply.OVER_LIMIT) for request in requests[count:]]
    return [_answer(mail, request, len(skipped)) for request in requests[:count]] + skipped


def _limit_of(request: Request) -> RateLimit:
    kind: rate_limits.Kind = "proven" if request.proven else "unproven"
    return RateLimit.load(request.db, request.site, kind, request.sender, request.now)


def _answer(mail: IncomingMail, request: Request, skipped: int) -> Outcome:
    db, site, now, message = request.db, request.site, request.now, request.message
    parsed, name = request.parsed, command_name(request)
    if isinstance(replies := carry_out(request), NoReply):
        return Outcome(name, replies)
    first, limit = replies[0], _limit_of(request)
    exempt = request.proven and request.moderates()
    if COMMANDS[parsed.command].past_limit and request.proven and not (exempt or limit.room()):
        return Outcome(name, NoReply.OVER_LIMIT)
    took_effect = request.confirmation is not None and first.status in (Status.OK, Status.HELD)
    is_vague = parsed.guessed and (COMMANDS[parsed.command].hidden or first.status is not Status.OK)
    looping = limit.is_looping(
        zlib.crc32(
            repr(
                (parsed.line, first.template, request.upload.corrections, message.attachments)
            ).encode()
        ),
        fresh=took_effect or not (parsed.guessed or message.is_reply),
        understood=bool(message.attachments or request.confirmation) or not is_vague,
    )
    limit.spend(len(replies))  # sent or not, or silence would let commands be stored without limit
    # Silence ends a loop. In case it is a person after all, another person must have the mail.
    if looping and first.passed_on:
        return Outcome(name, NoReply.LOOP)
    if looping and RateLimit.load(db, site, "postmaster", "", now).take(1 + mail.size // MB):
        _pass_to_operators(db, site, mail, message, "loop", now)
        return Outcome(name, NoReply.LOOP)
    passed_on = commenting.pass_on_too(request, first.problem)
    for reply in replies:
        last_today = reply is replies[-1] and not (exempt or limit.room())
        more = postscript(
            request, reply, passed_on=passed_on, skipped=skipped, last_today=last_today
        )
        send_reply(request, reply, more)
        log_uses(request, reply)
    if request.sender != message.sender and not message.spam:
        # A token proved another address. Its sender learns only where the answer went.
        writer = replace(request, sender=message.sender, trust=Trust.UNPROVEN)
        if RateLimit.load(db, site, "unproven", writer.sender, now).take():
            note = Reply("elsewhere", status=first.status, paper=first.paper, command=first.command)
            send_reply(writer, note)
    return Outcome(first.command or name, first.status, bool(first.uses))


def carry_out(request: Request) -> list[Reply] | NoReply:
    """Run a command. A Problem undoes all of it, so that its token still works."""
    db, command, result = request.db, COMMANDS[request.parsed.command], request.result
    try:
        with transaction(db) if command.changes or request.confirmation else nullcontext():
            if isinstance(result, Problem):
                raise result
            if asked := request.confirmation:
                if not confirmations.address_of(db, asked.token, request.now):  # used meanwhile
                    raise Problem("requests.unknown_token", days=confirmations.DAYS)
                # A moderator's token stays, so that a second answer is told what was decided.
                if asked.question is not Question.DECISION:
                    confirmations.drop(db, request.site.files, asked.token)
                rate_limits.reset_unproven(db, request.site, request.sender)
            result = result or command.run(request)
    except Problem as problem:
        about = confirming.topic_of_error(request)
        result = Reply("problem", status=Status.ERROR, problem=problem, about=about)
    return [result] if isinstance(result, Reply) else result


def _pass_to_operators(
    db: Db, site: Site, mail: IncomingMail, message: Message, template: str, now: int, **values: Any
) -> None:
    if site.outbox.identify(db, [message.message_id]):
        return  # our own mail: an operator's address leads back here
    if isinstance(mail.raw, Path):
        file = File("message.eml", mail.raw.name, mail.size)
    else:
        file = site.files.save("message.eml", mail.raw)
    operators = site.settings.archive.operators
    notices.tell(db, site, operators, template, now, files=[file], message=message, **values)
