"""Check DKIM signatures (RFC 6376), in bounded time and memory whatever the mail's size."""

import asyncio
import base64
import hashlib
import re
import time
from collections.abc import Awaitable, Callable
from functools import cache, lru_cache, partial
from io import BytesIO
from pathlib import Path
from typing import BinaryIO

import dkim
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from cryptography.hazmat.primitives.asymmetric.padding import PKCS1v15
from cryptography.hazmat.primitives.asymmetric.rsa import RSAPublicNumbers
from cryptography.hazmat.primitives.asymmetric.utils import Prehashed
from cryptography.hazmat.primitives.hashes import SHA256
from dkim.canonicalization import CanonicalizationPolicy, InvalidCanonicalizationPolicyError
from dkim.util import InvalidTagValueList, parse_tag_value
from dns.asyncresolver import Resolver
from dns.exception import DNSException

from gateway.message.dkim_signatures import Signature
from gateway.message.mime import Part

MAX_LOOKUPS = 5
DNS_SECONDS = 5.0
CACHED_KEYS = 1000
LONGEST_TTL = 3600  # so that a revoked key is not believed for days
_QUICK_BYTES = 16_000  # a mail up to this size is checked in less time than a thread hop takes
_MAX_FIELDS = 500
_MAX_SIGNATURE = 4000
_MAX_KEY = 1600  # bytes of TXT record: room for RSA with 8192 bits
_CHUNK = 1 << 18
_BLANKS = re.compile(rb"[ \t]{2,}|\t")
_LONG_GAP = re.compile(rb"\s{40}")  # dkimpy's patterns are slow on these
_B_VALUE = re.compile(rb"((?:^|;)\s*b\s*=)[^;]*")
_SELECTOR = re.compile(r"[\w.-]{1,100}", re.A)
# dkimpy lets these out on malformed signatures and keys.
_MALFORMED = (
    dkim.DKIMException, InvalidCanonicalizationPolicyError, InvalidTagValueList, ValueError,
    LookupError, AssertionError,
)  # fmt: skip

Resolve = Callable[[str], Awaitable[bytes | None]]  # a name's TXT record


@cache
def dns(server: str | None) -> Resolve:
    """Look keys up at "host:port", or where the system does, and keep them for their TTL."""
    known: dict[str, tuple[float, bytes]] = {}  # the oldest first, each with its expiry

    async def resolve(name: str) -> bytes | None:
        if name in known and time.monotonic() < known[name][0]:
            return known[name][1]
        known.pop(name, None)
        resolver = Resolver(configure=server is None)
        if server:
            host, _, port = server.rpartition(":")
            resolver.port = int(port)
            resolver.nameservers = [host.strip("[]")]
        async with asyncio.timeout(DNS_SECONDS):
            answer = await resolver.resolve(name, "TXT")
        records = (b"".join(record.strings) for record in answer)
        key = next((record for record in records if b"p=" in record), None)
        if key is None or len(key) > _MAX_KEY:
            return None
        if len(known) >= CACHED_KEYS:
            del known[next(iter(known))]
        ttl = min(answer.chaining_result.minimum_ttl, LONGEST_TTL)
        known[name] = time.monotonic() + ttl, key
        return key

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
    lookups = [_key(signature, resolve) for signature in usable]
    keys = [await lookups[0]] if len(lookups) == 1 else await asyncio.gather(*lookups)
    for signature, key in zip(usable, keys, strict=True):
        if (
            key is not None
            and await _run(raw, partial(_signs_headers, root, signature, key))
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

    return await _run(raw, compare)


async def _run(raw: bytes | Path, check: Callable[[], bool]) -> bool:
    is_small = isinstance(raw, bytes) and len(raw) <= _QUICK_BYTES
    return check() if is_small else await asyncio.to_thread(check)


async def _key(signature: Signature, resolve: Resolve) -> bytes | None:
    try:
        return await resolve(f"{signature.tags['s']}._domainkey.{signature.signer}.")
    except (DNSException, OSError):
        return None


def _signs_headers(root: Part, signature: Signature, key: bytes) -> bool:
    """dkimpy is shown only the header that we obey, wherever it would think that one ends."""
    try:
        headers = dkim.rfc822_parse(root.source[: root.start])[0]
        fields = [field for field in headers if field[0].lower() == b"dkim-signature"]
        name, value = fields[signature.position]
        if len(headers) > _MAX_FIELDS or len(value) > _MAX_SIGNATURE or _LONG_GAP.search(value):
            return False
        tags = parse_tag_value(value)
        dkim.validate_signature_fields(tags)
        if {n.decode(): "".join(v.decode().split()) for n, v in tags.items()} != signature.tags:
            return False
        names = [each.strip() for each in tags[b"h"].lower().split(b":")]
        if names != [each.encode() for each in signature.names]:
            return False
        # One more From than is signed must break the signature (RFC 6376 section 8.15).
        signed = [*_selected(headers, [*names, b"from"]), (name, _B_VALUE.sub(rb"\1", value))]
        form = CanonicalizationPolicy.from_c_value(tags.get(b"c", b"simple/simple"))
        text = b"".join(b":".join(field) for field in form.canonicalize_headers(signed))
        digest = hashlib.sha256(text.removesuffix(b"\r\n")).digest()
        _verifier(key)(base64.b64decode(tags[b"b"]), digest)
    except (InvalidSignature, *_MALFORMED):
        return False
    return True


def _selected(headers: list[list[bytes]], names: list[bytes]) -> list[list[bytes]]:
    """Each name takes the lowest field of that name that is left (RFC 6376 section 5.4.2)."""
    left: dict[bytes, list[list[bytes]]] = {}
    for field in headers:
        left.setdefault(field[0].lower(), []).append(field)
    return [left[name].pop() for name in names if left.get(name)]


@lru_cache(CACHED_KEYS)
def _verifier(record: bytes) -> Callable[[bytes, bytes], None]:
    """A function of a signature and a digest, which raises unless this key made the signature."""
    key, bits, kind, for_reports = dkim.evaluate_pk(b"", record)
    if for_reports or b"y" in parse_tag_value(record).get(b"t", b""):
        raise ValueError("the key is not for mail, or is on trial")  # RFC 6376 section 3.6.1
    if kind == b"ed25519":
        return Ed25519PublicKey.from_public_bytes(bytes(key)).verify
    if kind != b"rsa" or bits < 1024 or key["publicExponent"] >= 2**32:
        raise ValueError("the key is weak (RFC 8301), or made to be slow")
    public = RSAPublicNumbers(key["publicExponent"], key["modulus"]).public_key()
    return partial(public.verify, padding=PKCS1v15(), algorithm=Prehashed(SHA256()))


def _body_hash(file: BinaryIO, *, relaxed: bool) -> bytes | None:
    """RFC 6376 section 3.4, a chunk of whole lines at a time so that other threads get turns."""
    digest, line_ends, empty = hashlib.sha256(), 0, True
    while chunk := file.read(_CHUNK):
        rest = file.readline(_CHUNK)
        if len(rest) == _CHUNK:
            return None
        chunk = (chunk + rest).replace(b"\r\n", b"\n")
        if relaxed and (b" " in chunk or b"\t" in chunk):
            if b"  " in chunk or b"\t" in chunk:  # the pattern is slow to find nothing
                chunk = _BLANKS.sub(b" ", chunk)
            chunk = chunk.replace(b" \n", b"\n")
        if text := chunk.rstrip(b"\n"):
            digest.update(b"\r\n" * line_ends + text.replace(b"\n", b"\r\n"))
            line_ends, empty = 0, False
        line_ends += len(chunk) - len(text)
    if not (empty and relaxed):
        digest.update(b"\r\n")
    return digest.digest()
