"""Who is believed: Authentication-Results and DKIM."""

import asyncio
import base64
import os
import socket
from email.utils import formatdate
from random import Random

import dkim
import dns.message
import dns.rrset
import nacl.signing
import pytest
from cryptography.hazmat.primitives import serialization as keys
from cryptography.hazmat.primitives.asymmetric import rsa

from gateway.message import dkim_check, mime
from gateway.message.authentication import MAX_AGE, MAX_LEAD, Trust, prove
from gateway.message.dkim_signatures import MAX_HEAD
from gateway.message.parsing import read
from gateway.senders import duplicates

NOW = 1_800_000_000
PASS = "mx.test; dmarc=pass header.from=example.org"
COVERED = ["from", "to", "subject", "date", "message-id"]
KEY = rsa.generate_private_key(65537, 1024)
PEM = KEY.private_bytes(
    keys.Encoding.PEM, keys.PrivateFormat.TraditionalOpenSSL, keys.NoEncryption()
)
RECORD = b"v=DKIM1; p=" + base64.b64encode(
    KEY.public_key().public_bytes(keys.Encoding.DER, keys.PublicFormat.SubjectPublicKeyInfo)
)


def mail(body="a  b \t\r\n\r\n", **changes):
    fields = {
        "From": "Ada <ada@example.org>",
        "To": "archive@localhost",
        "Subject": "subscribe",
        "Date": formatdate(NOW),
        "Message_ID": "<1@example.org>",
    } | changes
    head = "".join(f"{name.replace('_', '-')}: {v}\r\n" for name, v in fields.items() if v)
    return f"{head}\r\n{body}".encode()


def reported(results, raw=None):
    return f"Authentication-Results: {results}\r\n".encode() + (raw or mail())


def signed(raw, domain="example.org", selector=b"s", key=PEM, **options):
    options.setdefault("include_headers", COVERED)
    return dkim.sign(raw, selector, domain.encode(), key, **options) + raw


async def published(name):
    return RECORD if name.startswith("s._domainkey.") else None


@pytest.fixture
def check(configure):
    async def check(raw, *, path=None, seen=None, trusted=True, resolve=published, **auth):
        settings = configure(auth={"verify_dkim": True, "trusted_authserv_id": "mx.test"} | auth)
        return await prove(
            read(raw[:seen]),
            mime.parse(raw[:MAX_HEAD]),
            path or raw,
            trusted_peer=trusted,
            settings=settings,
            now=NOW,
            resolve=resolve,
        )

    return check


@pytest.mark.parametrize(
    ("results", "proof"),
    [
        (PASS, Trust.PROVEN),
        ("MX.test 1;\r\n\tspf=fail; DMARC=pass(p=REJECT) header.from=Example.org;", Trust.PROVEN),
        ('mx.test; dmarc=pass (a; b) header.from="example.org"', Trust.PROVEN),
        ("mx.test; dmarc=pass header.from=ada@example.org", Trust.PROVEN),
        ("mx.test; dmarc=fail (p=none dis=none) header.from=example.org", Trust.UNPROVEN),
        ("mx.test; dmarc=fail (p=reject dis=none) header.from=example.org", Trust.SUSPECT),
        ('mx.test; dmarc=fail reason="a; b" header.from=example.org (policy=none)', Trust.UNPROVEN),
        ("mx.test; dmarc=fail header.from=example.org (policy=quarantine)", Trust.SUSPECT),
        ("mx.test; dmarc=fail (p=NONE sp=QUARANTINE dis=NONE)", Trust.UNPROVEN),
        ("mx.test; dmarc=fail (p=NONE sp=QUARANTINE dis=QUARANTINE)", Trust.SUSPECT),
        ("mx.test; dmarc=fail action=oreject header.from=example.org", Trust.SUSPECT),
        ("mx.test; dmarc=fail policy.dmarc=reject", Trust.SUSPECT),
        ("mx.test; spf=fail (p=reject); dmarc=fail header.from=example.org", Trust.UNPROVEN),
        ("mx.test; dmarc=none header.from=example.org", Trust.UNPROVEN),
        ("mx.test; dmarc=pass", Trust.UNPROVEN),
        ("mx.test; dmarc=pass header.from=example.org.example.com", Trust.UNPROVEN),
        ("mx.test; spf=pass (; dmarc=pass header.from=example.org )", Trust.UNPROVEN),
        (
            'mx.test; spf=pass smtp.mailfrom="; dmarc=pass header.from=example.org "@x',
            Trust.UNPROVEN,
        ),
        (f"{PASS}; dmarc=none", Trust.UNPROVEN),
        ("mx.test.example.com; dmarc=pass header.from=example.org", Trust.UNPROVEN),
        ("other.test; dmarc=fail (p=reject)", Trust.UNPROVEN),
        (f"mx.test; none\r\nAuthentication-Results: {PASS}", Trust.UNPROVEN),
    ],
)
async def test_the_topmost_header_of_the_trusted_server_decides(check, results, proof):
    assert await check(reported(results)) is proof


async def test_the_header_needs_a_trusted_peer_and_a_configured_name(check):
    assert await check(reported(PASS), trusted=False) is Trust.UNPROVEN
    assert await check(reported(PASS), trusted_authserv_id=None) is Trust.UNPROVEN
    assert await check(reported("mx.test; dmarc=fail (p=reject)"), trusted=False) is Trust.UNPROVEN


@pytest.mark.parametrize(
    "changes",
    [
        {"To": "other@localhost"},
        {"To": "archives@localhost"},
        {"To": '"archive@localhost" <other@localhost>'},
        {"From": "ada@example.org, bob@example.org"},
        {"Date": formatdate(NOW - MAX_AGE - 1)},
        {"Date": formatdate(NOW + MAX_LEAD + 1)},
        {"Date": None},
        {"subject": "cancel"},
    ],
)
async def test_mail_that_is_stale_ambiguous_or_for_another_proves_nothing(check, changes):
    assert await check(reported(PASS, mail(**changes))) is Trust.UNPROVEN
    assert await check(signed(mail(**changes))) is Trust.UNPROVEN


async def test_a_category_address_in_cc_names_the_archive(check):
    raw = mail(To="bob@example.org", Cc="Archive+hep-th@localhost")
    assert await check(reported(PASS, raw)) is Trust.PROVEN
    assert await check(signed(raw, include_headers=[*COVERED, "cc"])) is Trust.PROVEN
    assert await check(signed(raw)) is Trust.UNPROVEN


@pytest.mark.parametrize("form", [b"simple", b"relaxed"])
@pytest.mark.parametrize("body", ["", "\r\n\r\n", "a", " \r\n", "a  b \t\r\n\r\n\r\n c\r\n" * 9])
async def test_a_signed_body_is_hashed_as_dkimpy_does(check, monkeypatch, form, body):
    monkeypatch.setattr(dkim_check, "_CHUNK", 11)
    raw = signed(mail(body), canonicalize=(form, form))
    assert await check(raw) is Trust.PROVEN
    assert await check(raw + b"cancel\r\n") is Trust.UNPROVEN
    assert await check(raw.replace(b"subscribe", b"cancel")) is Trust.UNPROVEN


async def test_a_large_mail_is_checked_from_its_file(check, tmp_path):
    raw = signed(mail("QUJD\r\n" * 100_000))
    (tmp_path / "mail").write_bytes(raw)
    assert await check(raw, path=tmp_path / "mail") is Trust.PROVEN


async def test_ed25519_is_understood(check):
    key = nacl.signing.SigningKey(bytes(32))

    async def resolve(name):
        return b"k=ed25519; p=" + base64.b64encode(bytes(key.verify_key))

    raw = signed(mail(), key=base64.b64encode(bytes(key)), signature_algorithm=b"ed25519-sha256")
    assert await check(raw, resolve=resolve) is Trust.PROVEN


async def test_any_signature_will_do_up_to_the_limit(check):
    raw = signed(mail())
    for _ in range(dkim_check.MAX_LOOKUPS - 1):
        raw = signed(signed(raw, selector=b"gone"), "relay.example")
    assert await check(b"DKIM-Signature: junk\r\n" + raw) is Trust.PROVEN
    assert await check(signed(raw, selector=b"gone")) is Trust.UNPROVEN


@pytest.mark.parametrize(
    ("author", "signer", "proof"),
    [
        ("phys.example.ac.uk", "Example.ac.uk", Trust.PROVEN),
        ("bücher.example", "xn--bcher-kva.example", Trust.PROVEN),
        ("example.ac.uk", "ac.uk", Trust.UNPROVEN),
        ("example.ac.uk", "other.ac.uk", Trust.UNPROVEN),
        ("ada.github.io", "github.io", Trust.UNPROVEN),
        ("example.org", "club.example.org", Trust.UNPROVEN),
        ("example.org", "ample.org", Trust.UNPROVEN),
    ],
)
async def test_the_signer_is_the_domain_or_its_own_parent(check, author, signer, proof):
    assert await check(signed(mail(From=f"ada@{author}"), signer)) is proof


@pytest.mark.parametrize(
    "options",
    [{"signature_algorithm": b"rsa-sha1"}]
    + [{"include_headers": [h for h in COVERED if h != left_out]} for left_out in COVERED[1:4]],
)
async def test_a_weak_or_partial_signature_proves_nothing(check, options):
    assert await check(signed(mail(), **options)) is Trust.UNPROVEN


YAHOO = ["date", "from", "to", "subject", "references", "from", "subject", "reply-to"]
MICROSOFT = ["from", "date", "subject", "message-id", "content-type", "mime-version"]
CC = b"Cc: archive@localhost\r\n"


async def test_message_id_and_an_idle_cc_need_not_be_signed(check):
    for raw in (mail(), mail(Message_ID=None), mail(Cc="bob@example.org")):
        assert await check(signed(raw, include_headers=YAHOO)) is Trust.PROVEN
    assert await check(reported(PASS, mail(Message_ID=None))) is Trust.UNPROVEN


async def test_without_a_signed_to_only_the_trusted_server_proves(check):
    raw = signed(mail(), include_headers=MICROSOFT)
    assert await check(raw) is Trust.UNPROVEN
    assert await check(reported(PASS, raw)) is Trust.PROVEN


@pytest.mark.parametrize("verify", [True, False])
async def test_a_pass_is_worth_what_the_weakest_aligned_signature_covers(check, verify):
    async def passed(raw):
        return await check(reported(PASS, raw), verify_dkim=verify)

    limited, elsewhere = signed(mail(), length=True), mail(To="bob@example.org")
    assert await passed(limited) is await check(limited) is Trust.PROVEN
    assert await passed(signed(mail(), "relay.example", include_headers=["from"])) is Trust.PROVEN
    decoy = b"DKIM-Signature: d=example.org; h=from:to:cc:subject:date\r\n"
    for raw in (
        limited + b"cancel\r\n",
        CC + signed(elsewhere),
        CC + decoy + signed(elsewhere),
        CC + decoy * 10 + signed(elsewhere),
        CC + signed(elsewhere, "mail.example.org"),
        signed(mail(), include_headers=["from", "to", "date"]),
    ):
        assert await passed(raw) is await check(raw) is Trust.UNPROVEN


@pytest.mark.parametrize("gap", [b"From here\r\n", b"X: " + b"x" * MAX_HEAD + b"\r\n"])
async def test_signed_headers_cannot_be_hidden_behind_false_ones(check, gap):
    signature, _, rest = signed(mail()).partition(b"From: Ada <ada@example.org>\r\n")
    raw = signature + mail("", Subject="cancel").removesuffix(b"\r\n") + gap + rest
    assert await check(raw, seen=MAX_HEAD) is Trust.UNPROVEN


def test_a_signed_mail_is_known_again_whatever_is_done_to_its_unsigned_parts():
    def keys(raw):
        return set(duplicates.keys_of(b"secret", read(raw)))

    options = {"include_headers": YAHOO, "canonicalize": (b"relaxed", b"relaxed")}
    once = signed(mail(), **options)
    twice = signed(once, selector=b"other", **options)
    again = once.replace(b"<1@", b"<2@").replace(b" b=", b" b=\r\n AAAA")
    assert keys(twice) & keys(CC + again.replace(b"Subject: ", b"SUBJECT:\r\n\t "))
    assert not keys(once) & keys(signed(mail("More.", Message_ID="<2@example.org>"), **options))
    assert not keys(signed(mail())) & keys(signed(mail(Message_ID="<2@example.org>")))


@pytest.mark.parametrize(
    "record", [b"", b"p=", b"p=AAAA", b"\xff", b"k=ed25519; p=A", RECORD[:-20], RECORD + b"; t=y"]
)
async def test_a_revoked_broken_or_trial_key_proves_nothing(check, record):
    async def resolve(name):
        return record

    assert await check(signed(mail()), resolve=resolve) is Trust.UNPROVEN


async def test_garbled_signatures_and_keys_never_raise(check):
    random, good = Random(1), signed(mail())

    def garble(data, within):
        at = random.randrange(within)
        junk = random.choice([b"", b";", b"=", b"\r\n ", b"\xff", b"A", b"; x=", b"; k=ed25519;"])
        return data[:at] + junk + data[at + random.randrange(9) :]

    async def resolve(name):
        return garble(RECORD, 70) if random.random() < 0.5 else RECORD

    for _ in range(int(os.environ.get("FUZZ_EXAMPLES", 200))):
        raw = garble(good, good.index(b"From")) if random.random() < 0.5 else good
        assert await check(raw + b"more", resolve=resolve) is Trust.UNPROVEN


async def test_silent_dns_is_given_up_on(check, monkeypatch):
    monkeypatch.setattr(dkim_check, "DNS_SECONDS", 0.01)
    with socket.socket(type=socket.SOCK_DGRAM) as silent:
        silent.bind(("127.0.0.1", 0))
        resolve = dkim_check.dns(f"127.0.0.1:{silent.getsockname()[1]}")
        assert await check(signed(mail()), resolve=resolve) is Trust.UNPROVEN


async def test_dns_is_asked_only_when_it_could_help(check):
    def resolve(name):
        pytest.fail(name)

    assert await check(signed(mail()), resolve=resolve, verify_dkim=False) is Trust.UNPROVEN
    assert await check(signed(mail(), "relay.example"), resolve=resolve) is Trust.UNPROVEN
    assert await check(reported(PASS, signed(mail())), resolve=resolve) is Trust.PROVEN


@pytest.mark.parametrize("server", ["localhost:53", "127.0.0.1", "127.0.0:53", "[::1]:70000"])
def test_a_dns_server_that_cannot_be_used_is_refused_in_the_settings(configure, server):
    with pytest.raises(ValueError, match="resolver"):
        configure(auth={"resolver": server})


@pytest.fixture
async def server():
    """A DNS server that has the key under each selector "tN", with a TTL of N."""

    class Server(asyncio.DatagramProtocol):
        def datagram_received(self, data, peer):
            answer = dns.message.make_response(dns.message.from_wire(data))
            name, text = answer.question[0].name, RECORD.decode()
            asked.append(selector := name[0].decode())
            if str(name) == f"t{selector[1:]}._domainkey.example.org.":
                strings = f'"{text[:99]}" "{text[99:]}"'
                record = dns.rrset.from_text(name, int(selector[1:]), "IN", "TXT", strings)
                answer.answer.append(record)
            transport.sendto(answer.to_wire(), peer)

    loop, asked = asyncio.get_running_loop(), []
    transport, _ = await loop.create_datagram_endpoint(Server, local_addr=("127.0.0.1", 0))
    dkim_check.dns.cache_clear()
    yield f"127.0.0.1:{transport.get_extra_info('sockname')[1]}", asked
    transport.close()


@pytest.mark.parametrize(
    ("limits", "selectors", "looked_up"),
    [
        ({}, "t60 t60 t0 t0 gone gone t60", "t60 t0 t0 gone gone"),
        ({"LONGEST_TTL": 0}, "t60 t60", "t60 t60"),
        ({"CACHED_KEYS": 2}, "t61 t62 t63 t62 t61", "t61 t62 t63 t61"),
    ],
)
async def test_keys_come_from_the_configured_server_and_are_kept_for_their_ttl(
    check, server, monkeypatch, limits, selectors, looked_up
):
    address, asked = server
    for name, value in limits.items():
        monkeypatch.setattr(dkim_check, name, value)
    for selector in selectors.split():
        raw = signed(mail(), selector=selector.encode())
        trust = await check(raw, resolve=None, resolver=address)
        assert trust is (Trust.UNPROVEN if selector == "gone" else Trust.PROVEN)
    assert asked == looked_up.split()


@pytest.mark.parametrize("form", [b"simple", b"relaxed"])
async def test_folded_repeated_and_absent_fields_are_hashed_as_dkimpy_does(check, form):
    raw = b"X-Note: one\r\nx-note:  two \r\n\tmore; b=c \r\n" + mail()
    names = [*COVERED, "x-note", "from", "x-note", "x-note", "reply-to"]
    raw = signed(raw, canonicalize=(form, form), include_headers=names)
    assert await check(raw) is Trust.PROVEN
    for added in (b"X-Note: three\r\n", b"Reply-To: eve@example.org\r\n"):
        assert await check(added + raw) is Trust.UNPROVEN
    assert await check(raw.replace(b": one", b": eno")) is Trust.UNPROVEN


@pytest.mark.parametrize("tag", [b"s=tlsrpt", b"s=other", b"k=dsa"])
async def test_a_key_for_another_purpose_proves_nothing(check, tag):
    async def resolve(name):
        return RECORD + b"; " + tag

    assert await check(signed(mail()), resolve=resolve) is Trust.UNPROVEN
