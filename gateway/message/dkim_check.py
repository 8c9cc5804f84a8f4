"""Check DKIM signatures (RFC 6376), in bounded time and memory whatever the mail's size."""

import asyncio
import base64
import hashlib
import re
from collections.abc import Awaitable, Callable
from functools import cache
from io import BytesIO
from pathlib import Path
from typing import BinaryIO

import dkim
from dkim.util import InvalidTagValueList, parse_tag_value
from dns.asyncresolver import Resolver
from dns.exception import DNSException
from publicsuffixlist import PublicSuffixList

MAX_SIGNATURES = 5  # that are aligned and cover enough
DNS_SECONDS = 5.0
_MAX_HEAD = 100_000
_MAX_FIELDS = 500
_MAX_SIGNATURE = 4000
_MAX_KEY = 1600  # bytes of TXT record: room for RSA with 8192 bits
_CHUNK = 1 << 18
_COVERED = {b"from", b"to", b"cc", b"subject", b"date", b"message-id"}
_HEAD_END = re.compile(rb"\n\r?\n")
_BLANKS = re.compile(rb"[ \t]{2,}|\t")
_LONG_GAP = re.compile(rb"\s{40}")  # dkimpy's patterns are slow on these
_SELECTOR = re.compile(rb"[\w.-]{1,100}")
# dkimpy lets these out on malformed signatures and keys.
_MALFORMED = (dkim.DKIMException, InvalidTagValueList, ValueError, LookupError, AssertionError)

Resolve = Callable[[str], Awaitable[bytes | None]]  # a name's TXT record
_Tags = dict[bytes, bytes]
_Field = list[bytes]  # name and value
_suffixes = cache(PublicSuffixList)


def dns(server: str | None) -> Resolve:
    """Look TXT records up at "host:port", or where the system does."""

    async def resolve(name: str) -> bytes | None:
        resolver = Resolver(configure=server is None)
        if server:
            host, _, port = server.rpartition(":")
            resolver.port = int(port)
            resolver.nameservers = [host.strip("[]")]
        records = [b"".join(record.strings) for record in await resolver.resolve(name, "TXT")]
        return next((record for record in records if b"p=" in record), None)

    return resolve


async def vouch(raw: bytes | Path, domain: str, resolve: Resolve) -> bool:
    """Whether `domain` signed the headers that matter and the whole body."""
    fields, body_start, signatures = await asyncio.to_thread(_candidates, raw, domain)
    keys = await asyncio.gather(*(_key(tags, resolve) for _, tags in signatures))
    for (field, tags), key in zip(signatures, keys, strict=True):
        if key is not None and await asyncio.to_thread(
            _verify, raw, fields, body_start, field, tags, key
        ):
            return True
    return False


async def _key(tags: _Tags, resolve: Resolve) -> bytes | None:
    try:
        async with asyncio.timeout(DNS_SECONDS):
            return await resolve(f"{tags[b's'].decode()}._domainkey.{tags[b'd'].decode()}.")
    except (DNSException, OSError):
        return None


def _open(raw: bytes | Path) -> BinaryIO:
    return raw.open("rb") if isinstance(raw, Path) else BytesIO(raw)


def _candidates(
    raw: bytes | Path, domain: str
) -> tuple[list[_Field], int, list[tuple[_Field, _Tags]]]:
    """The header fields, where the body starts, and the signatures worth a look-up."""
    with _open(raw) as file:
        head = file.read(_MAX_HEAD)
    end = _HEAD_END.search(head)
    if not end and len(head) == _MAX_HEAD:
        return [], 0, []
    head = head[: end.end()] if end else head
    try:
        fields = dkim.rfc822_parse(head)[0]
    except _MALFORMED:
        return [], 0, []
    if len(fields) > _MAX_FIELDS:
        return [], 0, []
    needed = _COVERED & {name.lower() for name, _ in fields}
    signatures = [
        (field, tags)
        for field in fields
        if field[0].lower() == b"dkim-signature" and (tags := _fit(field[1], domain, needed))
    ]
    return fields, len(head), signatures[:MAX_SIGNATURES]


def _fit(signature: bytes, domain: str, needed: set[bytes]) -> _Tags | None:
    """The tags of a signature that, if valid, would prove the sender."""
    if len(signature) > _MAX_SIGNATURE or _LONG_GAP.search(signature):
        return None
    try:
        tags: _Tags = parse_tag_value(signature)
        dkim.validate_signature_fields(tags)
        signer, domain = tags[b"d"].decode("ascii").lower(), domain.encode("idna").decode()
    except _MALFORMED:
        return None
    # Only the domain or its own parent: a student's host does not speak for the university.
    aligned = signer == domain or (
        domain.endswith(f".{signer}")
        and _suffixes().privatesuffix(signer) == _suffixes().privatesuffix(domain) is not None
    )
    whole = b"l" not in tags and needed <= set(_signed_names(tags))
    strong = tags[b"a"].endswith(b"-sha256")  # RFC 8301
    return tags if aligned and whole and strong and _SELECTOR.fullmatch(tags[b"s"]) else None


def _signed_names(tags: _Tags) -> list[bytes]:
    return [name.strip() for name in tags[b"h"].lower().split(b":")]


def _verify(
    raw: bytes | Path, fields: list[_Field], body_start: int, field: _Field, tags: _Tags, key: bytes
) -> bool:
    verifier = dkim.DKIM()
    verifier.headers = fields
    # Without bh, dkimpy checks the headers alone; it would hold several copies of the body.
    header_tags = {name: value for name, value in tags.items() if name != b"bh"}
    try:
        if not _sound(key):
            return False
        if not verifier.verify_sig(header_tags, _signed_names(tags), field, lambda *_, **__: key):
            return False
        expected = base64.b64decode(tags[b"bh"])
    except _MALFORMED:
        return False
    with _open(raw) as file:
        file.seek(body_start)
        return _body_hash(file, relaxed=tags.get(b"c", b"").endswith(b"/relaxed")) == expected


def _sound(key: bytes) -> bool:
    """Not on trial (RFC 6376 section 3.6.1), and not made to be slow: pow() holds the GIL."""
    if len(key) > _MAX_KEY or b"y" in parse_tag_value(key).get(b"t", b""):
        return False
    numbers, _, kind, _ = dkim.evaluate_pk(b"", key)
    return bool(kind != b"rsa" or numbers["publicExponent"] < 2**32)


def _body_hash(file: BinaryIO, *, relaxed: bool) -> bytes | None:
    """RFC 6376 section 3.4, a chunk of whole lines at a time so that other threads get turns."""
    digest, line_ends, empty = hashlib.sha256(), 0, True
    while chunk := file.read(_CHUNK):
        rest = file.readline(_CHUNK)
        if len(rest) == _CHUNK:
            return None
        chunk = (chunk + rest).replace(b"\r\n", b"\n")
        if relaxed and (b" " in chunk or b"\t" in chunk):
            chunk = _BLANKS.sub(b" ", chunk).replace(b" \n", b"\n")
        if text := chunk.rstrip(b"\n"):
            digest.update(b"\r\n" * line_ends + text.replace(b"\n", b"\r\n"))
            line_ends, empty = 0, False
        line_ends += len(chunk) - len(text)
    if not (empty and relaxed):
        digest.update(b"\r\n")
    return digest.digest()
