"""Answers a message's orders: whom each speaks for, whether they may be answered, the replies."""

import re
import zlib
from dataclasses import dataclass, replace
from functools import cached_property

from gateway.archive import moderation, subscriptions
from gateway.commands import dispatch, pending, understanding
from gateway.commands.allowances import Allowance
from gateway.commands.confirming import Unanswered
from gateway.commands.models import Models
from gateway.commands.personal import FAREWELL
from gateway.commands.replying import Addressee, post
from gateway.commands.request import Order, Reply, Request
from gateway.commands.subscribing import REPORTS, edits
from gateway.commands.table import COMMANDS
from gateway.commands.workbench import Workbench
from gateway.errors import Problem
from gateway.message.parsing import Message
from gateway.message.signatures import unsigned
from gateway.queue.outbox import SentMail
from gateway.site import Site
from gateway.store.database import Db, transaction
from gateway.tokens import token_in
from gateway.usage import log

_THANKS = re.compile(
    r"(?:\W*\b(?:thanks?|you|a lot|many|great|ok(?:ay)?|got it|perfect|cheers))*\W*", re.I
)
NO_ORDER = Order("none", guessed=True)


@dataclass(frozen=True)
class Conversation:
    db: Db
    site: Site
    models: Models
    bench: Workbench
    message: Message
    proven: bool
    suspect: bool  # marked as spam, or failed DMARC
    now: int

    @cached_property
    def answered(self) -> SentMail | None:
        """The mail of ours that this one replies to."""
        parents = self.message.references[:1]
        return (
            self.site.outbox.identify(self.db, recipients=(), references=parents)
            if parents
            else None
        )

    def answer(self, orders: list[Order]) -> str:
        """Returns what came of it, in words that hold nothing of the sender's."""
        exact = any(not order.guessed for order in orders)
        about = self.answered.about if self.answered and not exact else ""
        if about == "verdict" or (not exact and self._objects(orders)):
            return "no answer: an objection to the referee, ignored"
        if about.startswith("confirm "):  # its Subject was changed
            orders = [Order("confirm", about.removeprefix("confirm "), self.message.fresh)]
        if (
            not orders
            and self.message.is_reply
            and _THANKS.fullmatch(unsigned(self.message.fresh)[:100])
        ):
            return "no answer: it holds no request"
        if len(orders) > understanding.MAX_COMMANDS:
            return self._turn(orders[0], Problem("requests.many_commands", most=len(orders) - 1))
        if not orders and (self.suspect or not self.proven):
            return "no answer: it holds no request"
        if self.message.problem:
            return self._turn((orders or [NO_ORDER])[0], self.message.problem)
        if not orders:
            return self._turn(NO_ORDER, Problem("requests.not_understood"))
        return ", ".join(self._turn(order) for order in orders)

    def _objects(self, orders: list[Order]) -> bool:
        """Whether a rejected author complains, in a reply that does not say what it answers."""
        if not self.site.settings.referee.enforce or not self.message.is_reply or self.answered:
            return False
        complains = all(order.command == "comment" for order in orders)
        return complains and bool(moderation.waiting(self.db, self.message.sender, refused=True))

    def note_redelivery(self, orders: list[Order]) -> None:
        """A request that comes twice is answered once, and shown in the statistics as left out."""
        for order in orders:
            if order.command == "get":
                request = self._request(self.message.sender, order, proven=True)
                for reply in self._perform(request):
                    _log_uses(request, reply, "redelivered")

    def _turn(self, order: Order, problem: Problem | None = None) -> str:
        request = self._vouched(order)
        allowance, proven = request.allowance, request.proven
        if self.suspect and not proven:
            return "no answer: spam, or failed DMARC"
        has_room = allowance.has_room() or (proven and dispatch.moderates(request))
        if not has_room and not (proven and order.command == "cancel"):
            return "no answer: today's allowance of replies is used up"
        replies = [_explain(problem)] if problem else self._perform(request)
        first = replies[0]
        outcome = f"{first.command or request.order.command} {first.status}"
        looping = allowance.is_looping(
            zlib.crc32(
                f"{request.order.line} {first.template} {self.message.attachments}".encode()
            ),
            exact=not order.guessed and not self.message.is_reply,
            failed=first.status == "error",
        )
        if has_room and not looping:
            self._send(request, replies)
        else:
            allowance.spend()  # or silence would be a way to have orders stored without limit
            outcome = f"no answer: {'a loop' if looping else 'over the allowance'} ({outcome})"
        if first.about != FAREWELL:
            allowance.save()
        return outcome

    def _vouched(self, order: Order) -> Request:
        """A token speaks for the address that it was sent to, whoever sends it back."""
        answered = self.answered
        if answered and order.command in ("put", "replace", "classify", "referee"):
            order = replace(order, text=self.message.fresh)  # not the example that we sent
        elif answered and order.command == "more" and answered.about.startswith("more "):
            command, _, arguments = answered.about.removeprefix("more ").partition(" ")
            order = Order(command, arguments)
        elif order.command == "confirm":
            if waiting := pending.lookup(self.db, token_in(order.arguments) or "", self.now):
                return self._request(waiting.address, order, proven=True)
        elif order.command == "cancel" and (stopped := self._list_to_stop(order)):
            address, list_name = stopped
            order = Order("cancel", REPORTS if list_name == REPORTS else "", guessed=order.guessed)
            return self._request(address, order, proven=True)
        return self._request(self.message.sender, order, self.proven)

    def _list_to_stop(self, order: Order) -> tuple[str, str] | None:
        """The address and list that a stop token, or a reply to a mailing or report, is about."""
        if token := token_in(order.arguments):
            return subscriptions.stopped_by(self.db, token)
        stopped: tuple[str, str] | None = None
        if self.answered and self.answered.kind in ("daily", REPORTS):
            stopped = self.answered.to, self.answered.kind
        elif token := token_in(self.message.text):
            stopped = subscriptions.stopped_by(self.db, token)
        if (
            not stopped
            or edits(order.text, self.site.settings)
            or order.arguments.lower() not in ("", stopped[1])
        ):
            return None
        # A subscriber who answers a mailing that a colleague passed on means their own. If the
        # mail is unproven, heeding that would tell a forger whether its From subscribes.
        passed_on = self.proven and stopped[0] != self.message.sender
        return (
            None if passed_on and subscriptions.choices(self.db, self.message.sender) else stopped
        )

    def _request(self, address: str, order: Order, proven: bool) -> Request:
        site = self.site
        allowance = Allowance.load(
            self.db, site, "proven" if proven else "unproven", address, self.now
        )
        parts = (self.db, site, self.models, self.now, address, order, allowance, self.bench)
        return Request(*parts, message_id=self.message.message_id, proven=proven)

    def _perform(self, request: Request) -> list[Reply]:
        try:
            if COMMANDS[request.order.command].changes:
                with transaction(self.db):
                    replies = dispatch.perform(request)
            else:
                replies = dispatch.perform(request)
        except Problem as problem:
            return [_explain(problem)]
        except Unanswered as unanswered:
            return [unanswered.reminder]
        return replies if isinstance(replies, list) else [replies]

    def _send(self, request: Request, replies: list[Reply]) -> None:
        db, message, allowance = self.db, self.message, request.allowance
        for reply in replies:
            allowance.spend()
            last = reply is replies[-1] and not allowance.has_room()
            to = Addressee(request.sender, request.proven, message.message_id, last_today=last)
            post(db, self.site, to, request.order, reply, self.now)
            _log_uses(request, reply)
        if request.sender != message.sender and not self.suspect:
            self._say_where(request.order, replies[0])

    def _say_where(self, order: Order, reply: Reply) -> None:
        """A token proved another address. Its sender learns only where the answer went."""
        message = self.message
        if self._request(message.sender, order, self.proven).allowance.take():
            note = Reply("elsewhere", status=reply.status, paper=reply.paper, command=reply.command)
            to = Addressee(message.sender, False, message.message_id)
            post(self.db, self.site, to, order, note, self.now)


def _explain(problem: Problem) -> Reply:
    return Reply("problem", status="error", problem=problem)


def _log_uses(request: Request, reply: Reply, left_out: str = "") -> None:
    for use in reply.uses:
        paper, link = use.paper, f"{use.form} v{use.paper.version}"
        event = log.Event(
            paper.key,
            log.reader_hash(request.site.secret, request.sender),
            request.now,
            use.form == "files",
            "mail",
            link,
            left_out,
        )
        log.record(request.db, event)
