"""Which addresses are ours, and the signed VERP tag by which a sent mail is known again."""

import hmac
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import Enum, auto
from functools import lru_cache
from hashlib import blake2b

from gateway.addresses import domain_of, for_wire, plus_tag
from gateway.config.mail import Relay

ROLES = ("postmaster", "abuse")  # RFC 2142
_TAG = re.compile(rb"gw-([0-9a-f]{1,12})-([0-9a-f]{1,10})-[0-9a-f]{20}", re.I)


class Purpose(Enum):
    REQUESTS = auto()
    BOUNCES = auto()
    OPERATORS = auto()


@dataclass(frozen=True)
class OwnAddress:
    purpose: Purpose
    address: str  # with its domain as the settings spell it
    category: str = ""


class OwnAddresses:
    def __init__(self, address: str, secret: bytes) -> None:
        self._address, self._key = address, hmac.digest(secret, b"stamps", "sha256")
        self._local, _, self._domain = for_wire(address).rpartition("@")
        self.look_up = lru_cache(256)(self._look_up)  # each step asks about the same recipients

    def _look_up(self, given: str) -> OwnAddress | None:
        """What one of our addresses is for; None for anyone else's."""
        own, _, domain = self._address.rpartition("@")
        if given.lower() == "postmaster":  # RFC 5321, 4.5.1
            given = f"postmaster@{domain}"
        local = given.rpartition("@")[0]
        if domain_of(given).lower() not in (domain, self._domain) or not local.isprintable():
            return None
        if local.lower() in ROLES:
            return OwnAddress(Purpose.OPERATORS, f"{local.lower()}@{domain}")
        for number, at in self.tags_in(local.encode()):
            if self.return_address(number, at) == f"{local.lower()}@{self._domain}":
                return OwnAddress(Purpose.BOUNCES, f"{local}@{domain}")
        if (tag := plus_tag(given, self._address)) is None:
            return None
        return OwnAddress(Purpose.REQUESTS, f"{own}{local[len(own) :]}@{domain}", tag)

    def among(self, recipients: Iterable[str], purpose: Purpose) -> list[OwnAddress]:
        return [own for own in map(self.look_up, recipients) if own and own.purpose is purpose]

    def tag(self, number: int, at: int) -> str:
        # With the time in it, a restored backup's numbers make no Message-ID a second time.
        text = f"gw-{number:x}-{at:x}"
        return f"{text}-{blake2b(text.encode(), key=self._key, digest_size=10).hexdigest()}"

    def message_id(self, number: int, at: int) -> str:
        return f"<{self.tag(number, at)}@{self._domain}>"

    def return_address(self, number: int, at: int) -> str:
        tag = self.tag(number, at)
        local = self._local.encode()[: 63 - len(tag)].decode(errors="ignore")
        return f"{local.rstrip('.')}+{tag}@{self._domain}"  # RFC 5321, 4.5.3.1.1: 64 at most

    def envelope_sender(self, relay: Relay | None, number: int, at: int) -> str:
        fixed = relay and relay.sender == "fixed"
        return f"{self._local}@{self._domain}" if fixed else self.return_address(number, at)

    def tags_in(self, text: bytes) -> Iterator[tuple[int, int]]:
        """The number and time of each sent mail whose true tag stands in a text."""
        for found in _TAG.finditer(text):
            number, at = int(found[1], 16), int(found[2], 16)
            if hmac.compare_digest(found[0].lower(), self.tag(number, at).encode()):
                yield number, at
