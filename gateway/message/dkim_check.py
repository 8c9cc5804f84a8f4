"""Check DKIM signatures (RFC 6376), in bounded time and memory whatever the mail's size."""

import asyncio
import base64
import hashlib
import re
from collections.abc import Awaitable, Callable
from io import BytesIO
from pathlib import Path
from typing import BinaryIO

import dkim
from dkim.util import InvalidTagValueList, parse_tag_value
from dns.asyncresolver import Resolver
from dns.exception import DNSException

from gateway.message.dkim_signatures import Signature
from gateway.message.mime import Part

MAX_LOOKUPS = 5
DNS_SECONDS = 5.0
_MAX_FIELDS = 500
_MAX_SIGNATURE = 4000
_MAX_KEY = 1600  # bytes of TXT record: room for RSA with 8192 bits
_CHUNK = 1 << 18
_BLANKS = re.compile(rb"[ \t]{2,}|\t")
_LONG_GAP = re.compile(rb"\s{40}")  # dkimpy's patterns are slow on these
_SELECTOR = re.compile(r"[\w.-]{1,100}", re.A)
# dkimpy lets these out on malformed signatures and keys.
_MALFORMED = (dkim.DKIMException, InvalidTagValueList, ValueError, LookupError, AssertionError)

Resolve = Callable[[str], Awaitable[bytes | None]]  # a name's TXT record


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


async def any_valid(
    raw: bytes | Path, root: Part, signatures: list[Signature], resolve: Resolve
) -> bool:
    """Whether one of these signatures is valid, and covers the whole body."""
    usable = [
        signature
        for signature in signatures
        if signature.tags.get("a", "").endswith("-sha256")  # RFC 8301
        and _SELECTOR.fullmatch(signature.tags.get("s", ""))
    ][:MAX_LOOKUPS]
    keys = await asyncio.gather(*(_key(signature, resolve) for signature in usable))
    for signature, key in zip(usable, keys, strict=True):
        if (
            key is not None
            and await asyncio.to_thread(_signs_headers, root, signature, key)
            and await covers_body(raw, root, signature)
        ):
            return True
    return False


async def covers_body(raw: bytes | Path, root: Part, signature: Signature) -> bool:
    """Whether its hash is that of the whole body. With text past an `l=`, it is not."""

    def compare() -> bool:
        with raw.open("rb") if isinstance(raw, Path) else BytesIO(raw) as file:
            file.seek(root.start)
            digest = _body_hash(file, relaxed=signature.tags.get("c", "").endswith("/relaxed"))
        return digest is not None and base64.b64encode(digest).decode() == signature.tags.get("bh")

    return await asyncio.to_thread(compare)


async def _key(signature: Signature, resolve: Resolve) -> bytes | None:
    try:
        async with asyncio.timeout(DNS_SECONDS):
            return await resolve(f"{signature.tags['s']}._domainkey.{signature.signer}.")
    except (DNSException, OSError):
        return None


def _signs_headers(root: Part, signature: Signature, key: bytes) -> bool:
    """dkimpy is shown only the header that we obey, wherever it would think that one ends."""
    verifier = dkim.DKIM()
    try:
        verifier.headers = dkim.rfc822_parse(root.source[: root.start])[0]
        fields = [field for field in verifier.headers if field[0].lower() == b"dkim-signature"]
        field = fields[signature.position]
        if len(verifier.headers) > _MAX_FIELDS or len(field[1]) > _MAX_SIGNATURE:
            return False
        if _LONG_GAP.search(field[1]) or not _sound(key):
            return False
        tags = parse_tag_value(field[1])
        dkim.validate_signature_fields(tags)
        if {n.decode(): "".join(v.decode().split()) for n, v in tags.items()} != signature.tags:
            return False
        # Without bh, dkimpy checks the headers alone; it would hold several copies of the body.
        del tags[b"bh"]
        names = [name.strip() for name in tags[b"h"].lower().split(b":")]
        return names == [name.encode() for name in signature.names] and bool(
            verifier.verify_sig(tags, names, field, lambda *_, **__: key)
        )
    except _MALFORMED:
        return False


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
