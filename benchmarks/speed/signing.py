"""DKIM for the benchmark: signed mail, and a stub resolver that has its key."""

import asyncio
import random
from base64 import b64encode
from functools import cache
from hashlib import sha256

import dns.message
import dns.rrset
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import padding, rsa
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from benchmarks.speed import wire

DOMAINS, TTL = 100, 300
_KEY = rsa.generate_private_key(65537, 2048)


def request(to, subject):
    """Like `wire.request`, but proven by a signature alone. dkimpy signs far too slowly."""
    domain = f"d{random.randrange(DOMAINS)}.example.org"
    sender, to, (head, body) = wire.request(to, subject, proven=False, domain=domain)
    fields = [line.split(b": ", 1) for line in head.strip().split(b"\r\n")]
    tags = b"v=1; a=rsa-sha256; c=relaxed/relaxed; d=%b; s=bench; h=%b; bh=%b; b=" % (
        domain.encode(),
        b":".join(name for name, _ in fields),
        b64encode(sha256(body).digest()),
    )
    lines = [name.lower() + b":" + value for name, value in [*fields, (b"DKIM-Signature", tags)]]
    value = b64encode(_KEY.sign(b"\r\n".join(lines), padding.PKCS1v15(), hashes.SHA256()))
    return sender, to, [b"DKIM-Signature: " + tags + value + b"\r\n" + head, body]


class Resolver(asyncio.DatagramProtocol):
    """Answers every question with the key."""

    async def start(self):
        loop = asyncio.get_running_loop()
        self.transport, _ = await loop.create_datagram_endpoint(
            lambda: self, local_addr=("127.0.0.1", 0)
        )
        self.port = self.transport.get_extra_info("sockname")[1]

    def datagram_received(self, data, peer):
        self.transport.sendto(data[:2] + _answer(data[2:]), peer)


@cache
def _answer(question):
    """Both are without the two bytes of their id."""
    key = _KEY.public_key().public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)
    text = f"v=DKIM1; p={b64encode(key).decode()}"
    answer = dns.message.make_response(dns.message.from_wire(b"\0\0" + question))
    strings = f'"{text[:255]}" "{text[255:]}"'
    answer.answer.append(dns.rrset.from_text(answer.question[0].name, TTL, "IN", "TXT", strings))
    return answer.to_wire()[2:]
