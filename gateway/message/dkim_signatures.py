"""What a mail's DKIM signatures claim (RFC 6376 section 3.5), whether or not they are valid."""

import hashlib
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from typing import TYPE_CHECKING

from gateway.addresses import plus_tag
from gateway.message import mime
from gateway.message.header_values import addresses

if TYPE_CHECKING:
    from publicsuffixlist import PublicSuffixList

MAX_HEAD = 64_000  # bytes, which is all that is read of a mail before it is accepted
MAX_SIGNATURES = 10


@dataclass(frozen=True)
class Signature:
    position: int  # among the mail's signatures
    tags: dict[str, str]  # without white space; empty if they cannot be read
    headers: mime.Headers  # of the mail

    @property
    def signer(self) -> str:
        return self.tags.get("d", "").lower().rstrip(".")

    @cached_property
    def names(self) -> list[str]:
        return self.tags.get("h", "").lower().split(":")

    def covers_request(self) -> bool:
        """Whether it says who asked what, and when. The body is another matter."""
        return {"from", "date", *({"subject"} & self.headers.keys())} <= set(self.names)

    def covers_recipient(self, address: str) -> bool:
        """Whether a signed To or Cc names the address. Anyone can add an unsigned one."""
        signed = [self.headers.get(name, [""])[-1] for name in ("to", "cc") if name in self.names]
        return any(plus_tag(to, address) is not None for value in signed for to in addresses(value))

    def is_by(self, domain: str) -> bool:
        """By the domain or its own parent: a student's host does not speak for the university."""
        domain = _ascii(domain)
        return self.signer == domain or (
            domain.endswith(f".{self.signer}")
            and _organisation(self.signer) == _organisation(domain) is not None
        )

    def may_pass_dmarc(self, domain: str) -> bool:
        """Whether any server could take it for aligned. In doubt, it could."""
        signer, domain = self.signer, _ascii(domain)
        return (
            not signer.replace("-", "").replace(".", "").isalnum()
            or not signer.isascii()
            or f".{signer}".endswith(f".{domain}")
            or domain.endswith(f".{signer}")
            or _organisation(signer) == _organisation(domain)
        )

    def fingerprint(self) -> str:
        """A digest of what is signed. The signature's own value can be written in many ways."""
        left = {name: list(self.headers.get(name, ())) for name in self.names}
        values = ["".join(left[name].pop().split()) for name in self.names if left[name]]
        tags = [item for item in self.tags.items() if item[0] != "b"]
        return hashlib.sha256(ascii((tags, values)).encode()).hexdigest()


def read(root: mime.Part) -> list[Signature]:
    values = root.headers.get("dkim-signature", [])
    return [Signature(n, _tags(v), root.headers) for n, v in enumerate(values[:MAX_SIGNATURES])]


def is_read_whole(root: mime.Part) -> bool:
    """If not, a signature or a second Subject could stand where we do not look."""
    return root.start < MAX_HEAD and len(root.headers.get("dkim-signature", ())) <= MAX_SIGNATURES


@lru_cache(MAX_SIGNATURES)  # a mail's signatures are read for its header, then for its proof
def _tags(value: str) -> dict[str, str]:
    pairs = [tag.partition("=")[::2] for tag in "".join(value.split()).split(";") if tag]
    tags = dict(pairs)
    return tags if len(tags) == len(pairs) else {}


def _ascii(domain: str) -> str:
    with suppress(UnicodeError):
        return domain.encode("idna").decode()
    return domain


def _organisation(domain: str) -> str | None:
    name: str | None = _suffixes().privatesuffix(domain)
    return name


@cache
def _suffixes() -> "PublicSuffixList":
    from publicsuffixlist import PublicSuffixList

    return PublicSuffixList()
