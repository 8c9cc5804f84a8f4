"""Split a message into its parts, by offsets and without recursion.

The standard library's parser makes an object of every line and recurses into every level.
"""

import binascii
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import PurePosixPath

import pybase64

from gateway.errors import Problem
from gateway.message.characters import decode
from gateway.message.header_values import one_line, parameters, without_comments

MAX_PARTS = 1000
MAX_DEPTH = 30
MAX_HEADER_BYTES = 1_000_000  # of all parts together

_HEAD_END = re.compile(rb"\n(?![ \t]|[!-9;-~]+[ \t]*:)")
_HEAD_START = re.compile(rb"[!-9;-~]+[ \t]*:|From ")
_FIELD = re.compile(r"^([!-9;-~]+)[ \t]*:[ \t]*(.*)", re.M)
_BLANK_LINE = re.compile(rb"\r?\n")
_AFTER_BOUNDARY = re.compile(rb"(--)?[ \t\r]*(?:\n|\Z)")
_TOKEN = re.compile(r"[\w.+-]{1,80}(?:/[\w.+-]{1,100})?", re.A)
_SIGNED_DATA = bytes.fromhex("06092a864886f70d010702")  # object identifiers, RFC 5652
_DATA = bytes.fromhex("06092a864886f70d010701")

Headers = dict[str, list[str]]


@dataclass(slots=True)
class Part:
    """One MIME entity: its headers, where its body lies, and what surrounds it."""

    headers: Headers
    source: bytes
    start: int
    end: int
    depth: int = 0
    enclosed: bool = False  # within an attached message
    related: bool = False  # within multipart/related
    alternative: int = 0  # the same for all renderings of one text
    kind: str = field(init=False)

    def __post_init__(self) -> None:
        kind = self.token("content-type")
        self.kind = kind if "/" in kind else "text/plain"  # RFC 2045 section 5.2

    def get(self, name: str) -> str:
        return self.headers.get(name, ("",))[0]

    def token(self, name: str) -> str:
        """A header's first word, lower-cased."""
        found = name in self.headers and _TOKEN.search(without_comments(self.get(name)))
        return found[0].lower() if found else ""

    def parameter(self, name: str, of: str = "content-type", *, literally: bool = False) -> str:
        """Some programs leave off the quotes, so that `literally` parentheses are no comment."""
        if name not in (value := self.get(of)).lower():
            return ""
        return parameters(value if literally else without_comments(value)).get(name, "")

    def name(self) -> str:
        for key, header in (("filename", "content-disposition"), ("name", "content-type")):
            if name := self.parameter(key, header, literally=True):
                # In "paper (1).pdf", the parentheses belong to the name.
                commented = "(" in name and not PurePosixPath(name).suffix[1:].isalnum()
                return one_line((commented and self.parameter(key, header)) or name)
        return ""

    def data(self) -> bytes:
        """The body without its transfer encoding."""
        body = memoryview(self.source)[self.start : self.end]
        encoding = self.token("content-transfer-encoding")
        if encoding == "quoted-printable":
            return binascii.a2b_qp(body)
        if "uue" in encoding:
            raise Problem("mail.damaged")
        if encoding != "base64":
            return bytes(body)
        try:
            return pybase64.b64decode(body, ignorechars=b"\r\n")
        except binascii.Error:
            try:  # some programs leave the padding off, or add a footer
                return binascii.a2b_base64(bytes(body) + b"==")
            except binascii.Error:
                raise Problem("mail.damaged") from None

    def text(self) -> str:
        return decode(self.data(), self.parameter("charset").partition(" ")[0])


def parse(source: bytes, start: int = 0, end: int | None = None) -> Part:
    """Read the headers at `start`. As in Postfix, they end at the first line that is none."""
    end = len(source) if end is None else end
    start += 3 * source.startswith(b"\xef\xbb\xbf", start, end)  # a mail saved by an editor
    found: Headers = {}
    stop = min(end, start + MAX_HEADER_BYTES + 1)
    if _HEAD_START.match(source, start, stop):
        last = _HEAD_END.search(source, start, stop)
        stop = last.end() if last else stop
        head = source[start:stop].decode(errors="replace").replace("\r", "")
        for name, value in _FIELD.findall(head.replace("\n ", " ").replace("\n\t", " ")):
            found.setdefault(name.lower(), []).append(value.rstrip())
        start = stop
    blank = _BLANK_LINE.match(source, start, end)
    return Part(found, source, blank.end() if blank else start, end)


def leaves(root: Part) -> Iterator[Part]:
    """The parts that hold content, in order. Raises Problem past a limit."""
    stack, count, header_bytes = [root], 0, root.start
    while stack:
        part = stack.pop()
        if header_bytes > MAX_HEADER_BYTES:
            raise Problem("mail.headers_too_long", limit=MAX_HEADER_BYTES)
        if part.depth > MAX_DEPTH:
            raise Problem("mail.too_deep", limit=MAX_DEPTH)
        source, depth, enclosed = part.source, part.depth + 1, part.enclosed
        spans: list[tuple[int, int]] = []
        if part.kind.startswith("multipart/"):
            spans = _split(part, part.parameter("boundary"))
            if not spans and "(" in part.get("content-type"):
                spans = _split(part, part.parameter("boundary", literally=True))
            if not spans:
                part.kind = "text/plain"
        elif part.kind in ("message/rfc822", "message/global") or _is_saved_mail(part):
            spans, enclosed = [(part.start, part.end)], True
            if part.token("content-transfer-encoding") in ("base64", "quoted-printable"):
                source = part.data()
        elif part.kind.endswith("pkcs7-mime") or ".p7m" in part.get("content-type"):
            source = _signed_content(part.data())
        if source is not part.source:
            spans, depth = [(0, len(source))], depth + 5  # each such level holds a copy
        if not spans:
            yield part
        children = []
        for start, end in spans:
            child = parse(source, start, end)
            count += 1
            header_bytes += child.start - start
            if count > MAX_PARTS:
                raise Problem("mail.too_many_parts", limit=MAX_PARTS)
            child.depth, child.enclosed = depth, enclosed
            if part.kind == "multipart/digest" and "content-type" not in child.headers:
                child.kind = "message/rfc822"  # RFC 2046 section 5.1.5
            if enclosed == part.enclosed:
                child.related = part.kind == "multipart/related"
                child.alternative = part.alternative
            if part.kind == "multipart/alternative":
                child.alternative = part.alternative or part.start
            children.append(child)
            if header_bytes > MAX_HEADER_BYTES:
                break
        stack.extend(reversed(children))


def _is_saved_mail(part: Part) -> bool:
    return part.kind == "application/octet-stream" and part.name().lower().endswith(".eml")


def _split(part: Part, boundary: str) -> list[tuple[int, int]]:
    """Where the parts of a multipart lie (RFC 2046 section 5.1.1); the last may be unclosed."""
    source, marker = part.source, b"\n--" + boundary.encode()
    spans: list[tuple[int, int]] = []
    opened, position = None, part.start - 1
    for _ in range(10 * MAX_PARTS):  # lines that only begin like the boundary cost time too
        at = source.find(marker, position, part.end)
        if at < 0:
            return spans if opened is None else [*spans, (opened, part.end)]
        position = at + len(marker)
        if line := _AFTER_BOUNDARY.match(source, position, part.end):
            if opened is not None:
                spans.append((opened, max(opened, at - (source[at - 1] == ord("\r")))))
            if line[1]:
                return spans
            opened = line.end()
    raise Problem("mail.too_many_parts", limit=MAX_PARTS)


def _signed_content(data: bytes) -> bytes:
    """The entity inside opaque S/MIME (RFC 8551 section 3.5.2): BER strings after its type."""
    if _SIGNED_DATA not in data[:32]:
        raise Problem("mail.encrypted")
    at, content = data.find(_DATA) + len(_DATA), bytearray()
    for _ in range(100 * MAX_PARTS):
        if data[at : at + 1] not in (b"\xa0", b"\x24", b"\x04") or at + 2 > len(data):
            return bytes(content)
        tag, length = data[at : at + 2]
        at += 2
        if length > 127:
            at, length = at + length - 128, int.from_bytes(data[at : at + length - 128])
        if tag == 4:
            content += data[at : at + length]
            at += length
        elif tag == 0xA0 and content:  # the certificates
            return bytes(content)
    raise Problem("mail.damaged")
