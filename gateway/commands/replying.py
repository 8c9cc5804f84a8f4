"""Turns a command's reply into a letter."""

from dataclasses import dataclass

from gateway.commands.request import Order, Reply
from gateway.message.compose import OutgoingMessage
from gateway.site import Site
from gateway.store.database import Db


@dataclass(frozen=True)
class Addressee:
    address: str
    proven: bool  # if not, nothing that they wrote is repeated to them
    in_reply_to: str = ""
    last_today: bool = False


def word(site: Site, reply: Reply, *, echo: bool) -> tuple[str, str]:
    """A reply's Subject and text."""
    values = {"paper": reply.paper, "files": reply.files, "echo": echo} | reply.values
    return site.templates.mail(f"replies/{reply.template}.txt", **values)


def post(db: Db, site: Site, to: Addressee, order: Order, reply: Reply, now: int) -> None:
    subject, text = word(site, reply, echo=to.proven)
    understood = order if order.guessed and order.command != "none" else None
    unkept = reply.template == "problem" and order.command in ("put", "replace")
    if understood or unkept or to.last_today:
        _, footer = site.templates.mail(
            "replies/_footer.txt",
            understood=understood,
            unkept=unkept,
            last_today=to.last_today,
            echo=to.proven,
        )
        text += "\n" + footer
    headers = {
        "X-Gateway-Command": reply.command or order.command,
        "X-Gateway-Status": reply.status,
    }
    if reply.paper:
        headers["X-Gateway-Paper"] = reply.paper.versioned
    letter = OutgoingMessage(
        to.address,
        subject,
        text,
        headers=headers,
        in_reply_to=to.in_reply_to,
        files=reply.files,
        about=reply.about,
    )
    site.outbox.post(db, letter, now)
