"""Turn the bytes of a mail into a clean Message."""

import calendar
import zlib
from dataclasses import dataclass, replace
from email.utils import parsedate_tz
from functools import cached_property
from pathlib import Path

from gateway.addresses import is_address
from gateway.errors import Problem
from gateway.message import automatic, content, dkim_signatures, mime
from gateway.message.characters import clean
from gateway.message.content import Attachment
from gateway.message.header_values import MESSAGE_ID, addresses, one_line
from gateway.message.own_text import OwnText, own_text
from gateway.message.quoting import Ours
from gateway.message.subject import strip

MAX_SUBJECT = 2000
MAX_REFERENCES = 50
_UNKNOWN = Ours()
# With two of one of these, a signature may vouch for one while the other is obeyed.
_SINGLE = (
    "from", "to", "cc", "subject", "date", "message-id", "content-type",
    "content-transfer-encoding",
)  # fmt: skip


@dataclass(frozen=True)
class Message:
    """A mail as its sender meant it."""

    sender: str = ""
    sender_name: str = ""  # all of From but its domain
    one_from: bool = False
    recipients: tuple[str, ...] = ()
    subject: str = ""
    raw_subject: str = ""
    is_reply: bool = False
    prefixed: bool = False  # the Subject begins "Re:" or "Fwd:"
    message_id: str = ""
    references: tuple[str, ...] = ()
    date: int | None = None
    text: str = ""
    outer_text: str = ""  # without a forwarded message
    attachments: tuple[Attachment, ...] = ()
    automatic: bool = False
    bulk: bool = False  # it has a header of list mail, which some people's programs add too
    spam: bool = False
    problem: Problem | None = None  # why the body was not read; the headers still are
    doubled_headers: bool = False
    authentication_results: str = ""  # the topmost
    dkim_signed: bool = False
    signed_as: tuple[str, ...] = ()  # the fingerprint of each signature that covers its request
    checksum: int = 0  # of its Subject, text and attachments
    has_body: bool = False  # else only its headers have been read
    ours: Ours = _UNKNOWN  # what it may be quoting

    @cached_property
    def own(self) -> OwnText:
        """Most requests are all in the Subject, and never ask for this."""
        return own_text(self.outer_text, self.ours, self.sender_name)

    @property
    def with_subject(self) -> str:
        """All of it, for a person to read."""
        return f"{self.subject}\n\n{self.text}"

    @property
    def fresh(self) -> str:
        return self.own.said


def read(raw: bytes, *, with_body: bool = True) -> Message:
    """Read any bytes. What cannot be read is reported in `problem`."""
    headers = headers_of(root := mime.parse(raw))
    return _with_body(headers, root, _UNKNOWN, keep_files=True) if with_body else headers


def _with_body(headers: Message, root: mime.Part, ours: Ours, *, keep_files: bool) -> Message:
    try:
        (text, outer_text, files), problem = content.read(root), None
    except Problem as error:
        text, outer_text, files, problem = "", "", (), error.with_traceback(None)
    sums = tuple(replace(a, data=zlib.crc32(a.data).to_bytes(4)) for a in files)
    is_notice = not problem and automatic.is_postmasters_notice(root, text[:1000])
    return replace(
        headers,
        has_body=True,
        ours=ours,
        text=text,
        outer_text=outer_text,
        attachments=files if keep_files else sums,
        automatic=headers.automatic or is_notice,
        problem=problem,
        checksum=zlib.crc32(repr((headers.subject, text, sums)).encode()),
    )


def headers_of(root: mime.Part) -> Message:
    senders = addresses(root.get("from"))
    sender = senders[0] if senders and is_address(senders[0]) else ""
    recipients = addresses(root.get("to")) + addresses(root.get("cc"))
    raw_subject = one_line(root.get("subject"))[:MAX_SUBJECT]
    subject = strip(raw_subject)
    parents = MESSAGE_ID.findall(root.get("in-reply-to"))
    references = parents + MESSAGE_ID.findall(root.get("references"))[::-1]
    return Message(
        sender=sender,
        sender_name=one_line(root.get("from")[:300]).rpartition("@")[0],
        one_from=bool(sender) and len(senders) == len(root.headers["from"]) == 1,
        recipients=tuple(filter(is_address, dict.fromkeys(recipients))),
        subject=subject.text,
        raw_subject=raw_subject,
        is_reply=subject.first_prefix == "reply" or bool(parents and not subject.first_prefix),
        prefixed=bool(subject.first_prefix),
        message_id=_message_id(root.get("message-id")),
        references=tuple(dict.fromkeys(references))[:MAX_REFERENCES],
        date=_date(root.get("date")),
        automatic=automatic.is_automatic(root, subject),
        bulk=automatic.is_bulk(root),
        spam=subject.spam or automatic.is_spam(root),
        doubled_headers=any(len(root.headers.get(name, ())) > 1 for name in _SINGLE),
        authentication_results=clean(root.get("authentication-results")),
        dkim_signed="dkim-signature" in root.headers,
        signed_as=tuple(s.fingerprint() for s in dkim_signatures.read(root) if s.covers_request()),
    )


def outline(raw: bytes | Path | mime.Part, ours: Ours, headers: Message | None = None) -> Message:
    """A message with a checksum in place of each attachment, so that it is small to pass on."""
    raw = raw.read_bytes() if isinstance(raw, Path) else raw
    root = mime.parse(raw) if isinstance(raw, bytes) else raw
    return _with_body(headers or headers_of(root), root, ours, keep_files=False)


def _message_id(value: str) -> str:
    found = MESSAGE_ID.search(value) or MESSAGE_ID.fullmatch(f"<{value}>")
    return found[0] if found else ""


def _date(value: str) -> int | None:
    try:
        parsed = parsedate_tz(value[:100])
        return calendar.timegm(parsed[:6]) - (parsed[9] or 0) if parsed else None
    except (ValueError, OverflowError, IndexError):
        return None
