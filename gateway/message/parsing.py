"""Turn the bytes of a mail into a clean Message."""

import calendar
import zlib
from dataclasses import dataclass, replace
from email.utils import parsedate_tz
from functools import cached_property
from pathlib import Path

from gateway.addresses import is_address
from gateway.errors import Problem
from gateway.message import automatic, body, content, mime
from gateway.message.characters import clean
from gateway.message.content import Attachment
from gateway.message.header_values import MESSAGE_ID, addresses, one_line
from gateway.message.subject import strip

MAX_SUBJECT = 2000
MAX_REFERENCES = 50
# With two of one of these, a signature may vouch for one while the other is obeyed.
_SINGLE = (
    "from", "to", "cc", "subject", "date", "message-id", "content-type",
    "content-transfer-encoding",
)  # fmt: skip


@dataclass(frozen=True)
class Message:
    """A mail as its sender meant it. docs/reading-mail.md describes each field."""

    sender: str = ""
    one_from: bool = False
    recipients: tuple[str, ...] = ()
    subject: str = ""
    raw_subject: str = ""
    is_reply: bool = False
    message_id: str = ""
    references: tuple[str, ...] = ()
    date: int | None = None
    text: str = ""
    own_text: str = ""  # without a forwarded message
    attachments: tuple[Attachment, ...] = ()
    automatic: bool = False
    spam: bool = False
    problem: Problem | None = None  # why the body was not read; the headers still are
    doubled_headers: bool = False
    authentication_results: str = ""  # the topmost
    dkim_signed: bool = False

    @cached_property
    def fresh(self) -> str:
        """What the sender wrote just now. Most requests are all in the Subject, and never ask."""
        return body.fresh(self.own_text)


def read(raw: bytes, *, with_body: bool = True) -> Message:
    """Read any bytes. What cannot be read is reported in `problem`."""
    root = mime.parse(raw)
    text, own_text, problem = "", "", None
    attachments: tuple[Attachment, ...] = ()
    try:
        if with_body:
            text, own_text, attachments = content.read(root)
    except Problem as error:
        problem = error.with_traceback(None)
    senders = addresses(root.get("from"))
    sender = senders[0] if senders and is_address(senders[0]) else ""
    recipients = addresses(root.get("to")) + addresses(root.get("cc"))
    raw_subject = one_line(root.get("subject"))[:MAX_SUBJECT]
    subject = strip(raw_subject)
    parents = MESSAGE_ID.findall(root.get("in-reply-to"))
    references = parents + MESSAGE_ID.findall(root.get("references"))[::-1]
    return Message(
        sender=sender,
        one_from=bool(sender) and len(senders) == len(root.headers["from"]) == 1,
        recipients=tuple(filter(is_address, dict.fromkeys(recipients))),
        subject=subject.text,
        raw_subject=raw_subject,
        is_reply=subject.first_prefix == "reply" or bool(parents and not subject.first_prefix),
        message_id=_message_id(root.get("message-id")),
        references=tuple(dict.fromkeys(references))[:MAX_REFERENCES],
        date=_date(root.get("date")),
        text=text,
        own_text=own_text,
        attachments=attachments,
        automatic=automatic.is_automatic(root, subject, text),
        spam=subject.spam or automatic.is_spam(root),
        problem=problem,
        doubled_headers=any(len(root.headers.get(name, ())) > 1 for name in _SINGLE),
        authentication_results=clean(root.get("authentication-results")),
        dkim_signed="dkim-signature" in root.headers,
    )


def outline(raw: bytes | Path) -> Message:
    """A message with a checksum in place of each attachment, so that it is small to pass on."""
    message = read(raw.read_bytes() if isinstance(raw, Path) else raw)
    if message.attachments:
        sums = (replace(a, data=zlib.crc32(a.data).to_bytes(4)) for a in message.attachments)
        message = replace(message, attachments=tuple(sums))
    if isinstance(raw, Path):
        _ = message.fresh  # cached now, in the process that reads large mail
    return message


def _message_id(value: str) -> str:
    found = MESSAGE_ID.search(value) or MESSAGE_ID.fullmatch(f"<{value}>")
    return found[0] if found else ""


def _date(value: str) -> int | None:
    try:
        parsed = parsedate_tz(value[:100])
        return calendar.timegm(parsed[:6]) - (parsed[9] or 0) if parsed else None
    except (ValueError, OverflowError, IndexError):
        return None
