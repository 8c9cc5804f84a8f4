"""`mail`: a small mail program for trying the local daemon."""

import mimetypes
import smtplib
import sys
import time
from email import message_from_bytes, policy
from email.message import EmailMessage
from email.utils import formatdate, make_msgid, parseaddr
from pathlib import Path

import click

from gateway.cli import context
from gateway.config import Settings
from gateway.errors import OperatorError
from gateway.senders import duplicates
from gateway.site import Site
from gateway.store.database import Db, scalar

REPLY_TIMEOUT = 150
START_TIMEOUT = 10  # seconds to wait for a daemon that has only just been started
_ANY_HOST = {"0.0.0.0": "127.0.0.1", "::": "::1", "": "127.0.0.1"}


@click.command()
@click.argument("subject")
@click.option("--from", "sender", default="author@localhost", show_default=True)
@click.option("--body", default="", help="The text of the mail; - reads standard input.")
@click.option("--attach", multiple=True, type=context.INPUT, help="A file to attach. Repeatable.")
@click.option("--yes", is_flag=True, help='Answer each request for confirmation with "yes".')
@click.option(
    "--save", type=click.Path(file_okay=False, path_type=Path), help="A folder for files."
)
def mail(
    subject: str, sender: str, body: str, attach: tuple[Path, ...], yes: bool, save: Path | None
) -> None:
    """Mail the local daemon over SMTP, and print its reply from the Maildir."""
    context.address(parseaddr(sender)[1])
    sender = " ".join(sender.split())
    body = sys.stdin.read() if body == "-" else body
    with context.archive() as (site, db):
        replies = _exchange(site, db, _message(site.settings, sender, subject, body, attach))
        while replies:
            reply = replies.pop(0)
            _show(reply, save)
            if yes and reply["X-Gateway-Status"] == "confirm":
                click.echo("> yes\n")
                answer = _message(site.settings, sender, f"Re: {reply['Subject']}", "yes", ())
                replies += _exchange(site, db, answer)


def _message(
    settings: Settings, sender: str, subject: str, body: str, attach: tuple[Path, ...]
) -> EmailMessage:
    message = EmailMessage()
    message["From"], message["To"] = sender, settings.archive.address
    message["Subject"] = " ".join(subject.split())
    message["Date"], message["Message-ID"] = formatdate(), make_msgid(domain="localhost")
    message.set_content(body)
    for path in attach:
        kind, subtype = (mimetypes.guess_type(path)[0] or "application/octet-stream").split("/")
        message.add_attachment(
            path.read_bytes(), maintype=kind, subtype=subtype, filename=path.name
        )
    return message


def _exchange(site: Site, db: Db, message: EmailMessage) -> list[EmailMessage]:
    """Send a message, wait until it has been handled, and collect the replies to it."""
    settings, started = site.settings, time.time()
    last = scalar(db, "SELECT coalesce(max(id), 0) FROM sent_mail")
    _send(settings, message, START_TIMEOUT)
    sender = parseaddr(message["From"])[1].lower()
    key = duplicates.key_of(site.secret, sender, message["Message-ID"])
    answered = "SELECT 1 FROM sent_mail WHERE recipient = ? AND id > ?"
    undelivered = f"{answered} AND id IN (SELECT id FROM outbox)"
    while not (handled := duplicates.lookup(db, key)) or (
        not settings.relay and scalar(db, undelivered, sender, last)
    ):
        if time.time() - started > REPLY_TIMEOUT:
            raise OperatorError("no reply has come; `gateway queue` and the daemon's log say why")
        time.sleep(0.02)
    if not scalar(db, answered, sender, last):
        raise OperatorError(handled.outcome)
    if settings.relay:
        click.echo(f"{handled.outcome}; the reply goes through the relay to {sender}")
        return []
    paths = (settings.archive.data_dir / "sent" / "new").iterdir()
    recent = [path.read_bytes() for path in sorted(paths) if path.stat().st_mtime > started - 2]
    mails = [message_from_bytes(raw, policy=policy.default) for raw in recent]
    return [mail for mail in mails if mail["In-Reply-To"] == message["Message-ID"]]


def _send(settings: Settings, message: EmailMessage, retry_seconds: float) -> None:
    smtp = settings.smtp
    host = str(smtp.socket) if smtp.socket else _ANY_HOST.get(smtp.host, smtp.host)
    client = smtplib.LMTP if smtp.protocol == "lmtp" or smtp.socket else smtplib.SMTP
    try:
        with client(
            host, smtp.port, local_hostname="localhost", timeout=REPLY_TIMEOUT
        ) as connection:
            connection.send_message(message)
    except smtplib.SMTPException as error:
        raise OperatorError(f"the daemon refused the mail: {error}") from None
    except OSError as error:
        if retry_seconds > 0:
            time.sleep(0.25)
            return _send(settings, message, retry_seconds - 0.25)
        place = smtp.socket or f"{host}:{smtp.port}"
        raise OperatorError(
            f"no daemon answers on {place} ({error}); run `gateway serve`"
        ) from None


def _show(reply: EmailMessage, save: Path | None) -> None:
    for name, value in reply.items():
        if name == "Subject" or name.startswith("X-Gateway-"):
            click.echo(f"{name}: {value}")
    text = reply.get_body(("plain",))
    click.echo(f"\n{text.get_content() if text else ''}")
    for part in reply.iter_attachments():
        name, data = Path(part.get_filename() or "file").name, part.get_payload(decode=True)
        assert isinstance(data, bytes)
        if save:
            save.mkdir(parents=True, exist_ok=True)
            (save / name).write_bytes(data)
        click.echo(f"Saved {save / name}" if save else f"Attached: {name} (--save DIR keeps it)")
