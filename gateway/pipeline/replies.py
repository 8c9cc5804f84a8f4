"""Turns a command's reply into an outgoing mail."""

from gateway.commands.registry import COMMANDS, Body
from gateway.commands.request import Reply, Request
from gateway.message.compose import OutgoingMessage
from gateway.message.topics import RefusedCorrection
from gateway.site import Site
from gateway.usage import log


def render(site: Site, reply: Reply, *, echo: bool) -> tuple[str, str]:
    """A reply's Subject and text. Without `echo`, nothing that its sender wrote is repeated."""
    values = {"paper": reply.paper, "files": reply.files, "echo": echo} | reply.values
    values |= {"problem": reply.problem, "unused": reply.unused}
    return site.templates.mail(f"replies/{reply.template}.txt", **values)


def command_name(request: Request) -> str:
    """As X-Gateway-Command and the log give it."""
    name = "confirm" if request.confirmation else request.parsed.command.partition(" ")[0]
    return "none" if COMMANDS[name].hidden else name


def send_reply(request: Request, reply: Reply, postscript: str = "") -> None:
    subject, text = render(request.site, reply, echo=request.proven)
    mail = as_mail(
        reply,
        command_name(request),
        request.sender,
        subject,
        text + postscript,
        request.message.message_id,
    )
    request.site.outbox.post(request.db, mail, request.now)


def as_mail(
    reply: Reply, command: str, to: str, subject: str, text: str, in_reply_to: str = ""
) -> OutgoingMessage:
    headers = {"X-Gateway-Command": reply.command or command, "X-Gateway-Status": str(reply.status)}
    if reply.paper:
        headers["X-Gateway-Paper"] = reply.paper.versioned
    return OutgoingMessage(
        to,
        subject,
        text,
        headers=headers,
        in_reply_to=in_reply_to,
        files=reply.files,
        about=reply.about,
    )


def postscript(
    request: Request, reply: Reply, *, passed_on: bool, skipped: int, last_today: bool
) -> str:
    """What became of the rest of the mail, and how it was understood."""
    parsed, name, text = request.parsed, command_name(request), ""
    unread = parsed.unread or (reply.problem and parsed.unused and not parsed.text)
    is_accounted_for = request.confirmation or (passed_on and not request.message.attachments)
    rest = {
        "unused": tuple(reply.unused),
        "unread": bool(unread and not is_accounted_for),
        "skipped": skipped,
        "passed_on": passed_on,
    }
    footer = {
        "understood": parsed if parsed.guessed and name not in ("none", "confirm") else None,
        "unkept": bool(reply.problem)
        and COMMANDS[name].changes
        and COMMANDS[name].body is Body.SUBMISSION,
        "draft_waits": isinstance(reply.about, RefusedCorrection),
        "last_today": last_today,
    }
    templates = request.site.templates
    mail = templates.mail if reply.unused or parsed.guessed else templates.fixed_mail
    for template, values in ("replies/_unused.txt", rest), ("replies/_footer.txt", footer):
        if any(values.values()):
            text += "\n" + mail(template, echo=request.proven, **values)[1]
    return text


def log_uses(request: Request, reply: Reply, left_out: str = "") -> None:
    for use in reply.uses:
        reader = log.reader_hash(request.site.secret, request.sender)
        link, is_download = f"{use.form} v{use.paper.version}", use.form == "files"
        event = log.Event(use.paper.key, reader, request.now, is_download, "mail", link, left_out)
        log.note(request.db, event)
