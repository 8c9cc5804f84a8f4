"""Turns an outgoing message into MIME, without the cost of `email`'s object model.

What is made is ready for the wire: it has CRLF line ends, and no line starts with a dot. Stored
files are only pointed at, and `stream` reads them as the mail goes out.
"""

import binascii
import mimetypes
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from operator import attrgetter
from pathlib import Path, PurePosixPath
from typing import Any, Literal, NamedTuple

import pybase64

from gateway.addresses import for_wire
from gateway.message import escaping
from gateway.message.topics import Topic

Kind = Literal["reply", "notice", "daily", "reports"]

_LINE = 57  # bytes in a line of base64, which takes 78
_BLOCK = _LINE * 4096
_SEVEN_BIT = bytes([9, 10, *range(32, 127)])
_FIELD_NAME = re.compile(r"[A-Za-z][A-Za-z0-9-]*")
_LEADING_DOTS = re.compile(rb"\n(\.+)")
_BOUNDARY = "=_"  # occurs in neither base64 nor quoted-printable
_LIKE_FRAMING = re.compile(rf"^(?=\.|--{_BOUNDARY})", re.M)
_ENCODING = b"\r\nContent-Transfer-Encoding: "
_EIGHT_BIT = _ENCODING + b"8bit\r\n\r\n"

ERASED = b"\0"  # in a file of excerpts, a byte that is not sent


@dataclass(frozen=True)
class FileSlice:
    """Bytes `offset` to `offset + size` of a stored file."""

    name: str
    digest: str
    size: int
    offset: int = 0


@dataclass(frozen=True)
class GeneratedFile:
    """A small generated attachment; with a `cid`, an image that the HTML shows."""

    name: str
    content_type: str
    data: bytes
    cid: str = ""


class Excerpt(NamedTuple):
    """Stored bytes that many mails share: `unencoded` for the text, `quoted_printable` for HTML."""

    digest: str
    offset: int
    length: int
    is_ascii: bool = True
    caption: str = ""  # encoded likewise, it goes before them unless they have been erased


@dataclass(frozen=True)
class OutgoingMessage:
    to: str
    subject: str
    text: str
    kind: Kind = "reply"
    html: str | Sequence[str | Excerpt] = ""
    headers: Mapping[str, str] = field(default_factory=dict)
    in_reply_to: str = ""
    files: Sequence[FileSlice] = ()
    extras: Sequence[GeneratedFile] = ()
    excerpts: Sequence[Excerpt] = ()  # text that follows `text`
    about: Topic | None = None


class Splice(NamedTuple):
    """Ranges (offset, length) of a stored file, which go at `position` in the content."""

    position: int
    digest: str
    base64: bool
    ranges: Sequence[Sequence[int]]
    caption: str = ""


@dataclass(frozen=True)
class Composed:
    content: bytes
    splices: Sequence[Splice]
    size: int  # with the splices in place

    @property
    def is_eight_bit(self) -> bool:
        """Only the text can be, and that is the first part."""
        return self.content.startswith(_EIGHT_BIT, self.content.find(_ENCODING))


_Part = list[bytes | Splice]


def room(reply_bytes: int) -> int:
    """How many bytes of files fit one mail. Headers and text are left 2%, and at least 8 kB."""
    return (reply_bytes - max(8000, reply_bytes // 50)) // 78 * _LINE


def quoted_printable(text: str) -> bytes:
    """Whole lines of text as quoted-printable. Such pieces can be joined in any order."""
    lines = b"\n" + binascii.b2a_qp(_lines(text))
    lines = _LEADING_DOTS.sub(lambda dots: b"\n" + b"=2E=\n" * len(dots[1]), lines)
    return lines[1:].replace(b"\n", b"\r\n")


def unencoded(text: str) -> bytes:
    """Whole lines of text as they are, but for what no mail can carry so.

    A line is broken if it is too long, and indented if it would pass for SMTP's or MIME's own.
    """
    lines = _lines(text).replace(ERASED, b"").decode()
    if any(len(line.encode()) > 997 for line in lines.split("\n")):
        lines = re.sub(r".{240}(?=.)", "\\g<0>\n", lines)  # 998 bytes hold so many characters
    return _LIKE_FRAMING.sub(" ", lines).replace("\n", "\r\n").encode()


def as_seven_bit(pieces: Iterable[bytes]) -> Iterator[bytes]:
    """A mail that `is_eight_bit`, for a relay without 8BITMIME (RFC 6152, 3)."""
    head, _, rest = b"".join(pieces).partition(_EIGHT_BIT)
    text, *more = rest.partition(f"\r\n--{_BOUNDARY}".encode())
    yield head + _ENCODING + b"quoted-printable\r\n\r\n" + quoted_printable(text.decode())
    yield b"".join(more)


def compose(message: OutgoingMessage, sender: str, date: str) -> Composed:
    """The whole mail but for its Message-ID."""
    content = bytearray(_header(message, sender, date))
    splices, spliced = [], 0
    for piece in _body(message):
        if isinstance(piece, Splice):
            splices.append(piece._replace(position=len(content)))
            length = sum(length for _, length in piece.ranges)
            spliced += -(-length // 3) * 4 + -(-length // _LINE) * 2 if piece.base64 else length
            spliced += len(piece.caption.encode())
        else:
            content += piece
    return Composed(bytes(content), splices, len(content) + spliced)


def stream(mail: Composed, path_of: Callable[[str], Path]) -> Iterator[bytes]:
    """The mail in pieces of a few hundred kilobytes at most."""
    done = 0
    for digest, splices in groupby(mail.splices, attrgetter("digest")):
        with path_of(digest).open("rb", buffering=0) as file:
            for splice in splices:
                yield mail.content[done : splice.position]
                yield from _spliced(splice, file.fileno())
                done = splice.position
    yield mail.content[done:]


def _spliced(splice: Splice, descriptor: int) -> Iterator[bytes]:
    caption = splice.caption.encode()
    for offset, length in splice.ranges:
        for start in range(offset, offset + length, _BLOCK):
            wanted = min(_BLOCK, offset + length - start)
            block = os.pread(descriptor, wanted, start)
            if len(block) < wanted:
                raise OSError(f"the file {splice.digest} is shorter than it should be")
            if splice.base64:
                yield _base64(block)
            elif block := block.replace(ERASED, b""):
                yield caption + block
                caption = b""


def _header(message: OutgoingMessage, sender: str, date: str) -> bytes:
    header = {
        "Date": date,
        "From": sender,
        "To": for_wire(message.to),
        "Subject": escaping.subject(message.subject),
        "Auto-Submitted": "auto-replied" if message.kind == "reply" else "auto-generated",
        "X-Auto-Response-Suppress": "OOF, AutoReply",  # Exchange heeds only this
        "MIME-Version": "1.0",
    }
    if parent := escaping.message_id(message.in_reply_to):
        header["In-Reply-To"] = header["References"] = parent
    for name, text in message.headers.items():
        if not _FIELD_NAME.fullmatch(name):
            raise ValueError(f"{name!r} is not the name of a header field")
        header[name] = escaping.value(text)
    return "".join([f"{name}: {text}\r\n" for name, text in header.items()]).encode()


def _body(message: OutgoingMessage) -> _Part:
    body = _plain(message.text, message.excerpts)
    inline = [extra for extra in message.extras if extra.cid and message.html]
    if message.html:
        page = _multipart("related", [_html(message.html), *map(_extra, inline)])
        body = _multipart("alternative", [body, page])
    attached = [_extra(extra) for extra in message.extras if extra not in inline]
    return _multipart("mixed", [body, *map(_file, message.files), *attached])


def _multipart(subtype: str, parts: list[_Part]) -> _Part:
    if len(parts) == 1:
        return parts[0]
    boundary = _BOUNDARY + subtype
    root = '; type="text/html"' if subtype == "related" else ""  # RFC 2387, 3.1
    whole: _Part = [f'Content-Type: multipart/{subtype}; boundary="{boundary}"{root}\r\n'.encode()]
    for part in parts:
        whole += [f"\r\n--{boundary}\r\n".encode(), *part]
    return [*whole, f"\r\n--{boundary}--\r\n".encode()]


def _plain(text: str, excerpts: Sequence[Excerpt]) -> _Part:
    """Text with excerpts is a mailing, which readers' scripts parse, so it is not encoded."""
    if not excerpts:
        return _text("plain", text)
    is_ascii = text.isascii() and all(e.is_ascii and e.caption.isascii() for e in excerpts)
    label = _text_label("plain", "7bit" if is_ascii else "8bit")
    return [label + unencoded(text), *_splices(excerpts)]


def _html(html: str | Sequence[str | Excerpt]) -> _Part:
    if isinstance(html, str):
        return _text("html", html)
    part: _Part = [_text_label("html", "quoted-printable")]
    for kind, group in groupby(html, type):
        run: list[Any] = list(group)
        part += [quoted_printable("".join(run))] if kind is str else _splices(run)
    return part


def _text(subtype: str, text: str) -> _Part:
    if _needs_no_encoding(lines := _lines(text)):
        return [_text_label(subtype, "7bit") + lines.replace(b"\n", b"\r\n")]
    return [_text_label(subtype, "quoted-printable") + quoted_printable(text)]


def _text_label(subtype: str, encoding: str) -> bytes:
    return b"Content-Type: text/%b; charset=utf-8%b%b\r\n\r\n" % (
        subtype.encode(),
        _ENCODING,
        encoding.encode(),
    )


def _lines(text: str) -> bytes:
    lines = text.encode(errors="replace").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return lines if not lines or lines.endswith(b"\n") else lines + b"\n"


def _needs_no_encoding(lines: bytes) -> bool:
    return not (
        lines.translate(None, _SEVEN_BIT)
        or b"\n." in b"\n" + lines
        or _BOUNDARY.encode() in lines
        or max(map(len, lines.split(b"\n"))) > 998
    )


def _splices(excerpts: Sequence[Excerpt]) -> list[Splice]:
    """An excerpt with a caption has a splice of its own. Others share one, and ranges that meet."""
    ranges: list[list[int]] = []
    shared, end = "", -1
    splices = []
    for digest, offset, length, _, caption in excerpts:
        if caption or digest != shared:
            ranges, end = [], -1
            shared = "" if caption else digest
            splices.append(Splice(0, digest, False, ranges, caption))
        if offset == end:
            ranges[-1][1] += length
        else:
            ranges.append([offset, length])
        end = offset + length
    return splices


def _file(file: FileSlice) -> _Part:
    label = _label(file.name, _type_of(file.name))
    return [label, Splice(0, file.digest, True, [(file.offset, file.size)])]


def _extra(extra: GeneratedFile) -> _Part:
    return [_label(extra.name, extra.content_type, extra.cid), _base64(extra.data)]


def _type_of(name: str) -> str:
    """Mail programs change the line ends of text/*, and message/* may not be base64."""
    known = mimetypes.types_map.get(PurePosixPath(name).suffix.lower(), "")
    return known if known.startswith(("application/", "image/")) else "application/octet-stream"


def _label(name: str, content_type: str, cid: str = "") -> bytes:
    disposition = "inline" if cid else "attachment"
    return (
        f"Content-Type: {escaping.value(content_type)}{escaping.file_name('name', name)}\r\n"
        f"Content-Disposition: {disposition}{escaping.file_name('filename', name)}\r\n"
        + (f"Content-ID: {escaping.message_id(cid)}\r\n" if cid else "")
        + "Content-Transfer-Encoding: base64\r\n\r\n"
    ).encode()


def _base64(data: bytes) -> bytes:
    return pybase64.encodebytes(data).replace(b"\n", b"\r\n")
