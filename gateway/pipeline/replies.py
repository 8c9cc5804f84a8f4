"""Turns a command's reply into an outgoing mail."""

from gateway.commands.registry import COMMANDS
from gateway.commands.request import Reply, Request
from gateway.message.compose import OutgoingMessage
from gateway.site import Site
from gateway.usage import log


def render(site: Site, reply: Reply, *, echo: bool) -> tuple[str, str]:
    """A reply's Subject and text. Without `echo`, nothing that its sender wrote is repeated."""
    values = {"paper": reply.paper, "files": reply.files, "echo": echo} | reply.values
    return site.templates.mail(f"replies/{reply.template}.txt", **values)


def command_name(request: Request) -> str:
    """As X-Gateway-Command and the log give it."""
    name = "confirm" if request.confirmation else request.parsed.command.partition(" ")[0]
    return "none" if COMMANDS[name].hidden else name


def send_reply(
    request: Request, reply: Reply, *, last_today: bool = False, skipped: int = 0
) -> None:
    site, parsed = request.site, request.parsed
    name = command_name(request)
    subject, text = render(site, reply, echo=request.proven)
    unused, unread = reply.values.get("unused", ()), reply.values.get("unread")
    if (passed_on := reply.values.get("also_passed_on")) or unused or unread or skipped:
        account = {"unused": unused, "unread": unread, "skipped": skipped, "passed_on": passed_on}
        account["echo"] = request.proven
        text += "\n" + site.templates.mail("replies/_unused.txt", **account)[1]
    footer = {
        "understood": parsed if parsed.guessed and name not in ("none", "confirm") else None,
        "unkept": reply.template == "problem" and name in ("put", "replace"),
        "last_today": last_today,
    }
    if any(footer.values()):
        text += "\n" + site.templates.mail("replies/_footer.txt", echo=request.proven, **footer)[1]
    headers = {"X-Gateway-Command": reply.command or name, "X-Gateway-Status": str(reply.status)}
    if reply.paper:
        headers["X-Gateway-Paper"] = reply.paper.versioned
    message = OutgoingMessage(
        request.sender,
        subject,
        text,
        headers=headers,
        in_reply_to=request.message.message_id,
        files=reply.files,
        about=reply.about,
    )
    site.outbox.post(request.db, message, request.now)


def log_uses(request: Request, reply: Reply, left_out: str = "") -> None:
    for use in reply.uses:
        reader = log.reader_hash(request.site.secret, request.sender)
        link, is_download = f"{use.form} v{use.paper.version}", use.form == "files"
        event = log.Event(use.paper.key, reader, request.now, is_download, "mail", link, left_out)
        log.note(request.db, event)
