"""A message, and all that can be known of it without the database."""

from dataclasses import dataclass
from typing import Self

from gateway.commands import understanding
from gateway.commands.models import Models
from gateway.commands.request import Order
from gateway.commands.workbench import Workbench
from gateway.message.authentication import Proof
from gateway.message.parsing import Message
from gateway.queue.inbox import IncomingMail
from gateway.site import Site


@dataclass(frozen=True)
class Arrival:
    received: IncomingMail
    message: Message
    bench: Workbench
    is_request: bool  # a person wrote it to the archive's address
    orders: list[Order]
    proof: Proof = Proof.UNPROVEN

    @classmethod
    def of(cls, site: Site, models: Models, received: IncomingMail, message: Message) -> Self:
        bench = Workbench(received.raw if message.attachments else None)
        to_us = [a for a in received.recipients if _tag(site, a) is not None]
        to_us = [a for a in to_us if not site.outbox.is_return_address(a)]
        by_a_person = message.sender and received.mail_from and not message.automatic
        if not (to_us and by_a_person) or _tag(site, message.sender) is not None:
            return cls(received, message, bench, False, [])
        category = _tag(site, to_us[0]) or ""
        orders = understanding.orders(message, category, site.settings, models)
        return cls(received, message, bench, True, orders)


def _tag(site: Site, address: str) -> str | None:
    """What follows "archive+" in one of the archive's addresses; None for any other address."""
    own, _, own_domain = site.settings.archive.address.rpartition("@")
    local, _, domain = address.rpartition("@")
    ours = domain == own_domain and f"{local}+".startswith(f"{own}+")
    return local[len(own) + 1 :] if ours else None
