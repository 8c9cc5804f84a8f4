"""Who is believed behind Debian's Postfix, OpenDKIM and OpenDMARC, with a stub DNS."""

import asyncio
import smtplib
from contextlib import closing
from email.utils import formatdate, make_msgid

import pytest

from gateway import daemon
from gateway.store.database import connect
from tests import milters, postfix
from tests.message.test_authentication import MICROSOFT, PEM, RECORD, YAHOO, signed
from tests.process import free_port
from tests.world import START, Clock, World

pytestmark = pytest.mark.skipif(not milters.AVAILABLE, reason="needs Postfix, milters and root")

HOME = "papers.example.org"
ARCHIVE = f"archive@{HOME}"
THEIR_SERVER, ANY_SERVER = "192.0.2.7", "192.0.2.66"  # only named, by XCLIENT
RECORDS = {
    "s._domainkey.example.org": RECORD.decode(),
    "_dmarc.example.org": "v=DMARC1; p=reject; sp=none",
    "_dmarc.example.net": "v=DMARC1; p=none",
    "example.net": f"v=spf1 ip4:{THEIR_SERVER} -all",
    "example.com": f"v=spf1 ip4:{THEIR_SERVER} -all",
}


@pytest.fixture(scope="module")
def stack():
    with (
        postfix.folder() as root,
        milters.stub_dns(RECORDS) as resolver,
        milters.running(root, resolver, PEM) as settings,
    ):
        port = free_port()
        settings |= {
            "relay_transport": f"lmtp:unix:{root}/lmtp",
            "default_transport": "defer",
            "smtpd_authorized_xclient_hosts": "127.0.0.1",
        }
        with postfix.running_postfix(root, port, **settings):
            yield root, port, resolver


@pytest.fixture
async def send(stack, configure):
    """Sends a mail from outside, and returns the status of each reply."""
    root, port, resolver = stack
    settings = configure(
        archive={"address": ARCHIVE},
        smtp={"protocol": "lmtp", "socket": root / "lmtp"},
        auth={"trusted_authserv_id": HOME, "verify_dkim": True, "resolver": f"{resolver}:53"},
    )

    def hand_in(raw, sender, server):
        with smtplib.SMTP("127.0.0.1", port, "client.example") as client:
            assert client.docmd(f"XCLIENT ADDR={server}")[0] == 220
            client.sendmail(sender, [ARCHIVE], raw)

    async def send(raw, sender="eve@elsewhere.example", server=ANY_SERVER):
        before = running.worker.outcomes.total()
        await asyncio.to_thread(hand_in, raw, sender, server)
        async with asyncio.timeout(30):
            while running.worker.outcomes.total() == before:
                await asyncio.sleep(0.01)
        return [reply.status for reply in await world.mails()]

    async with daemon.running(settings, clock := Clock()) as running:
        with closing(connect(settings.database)) as db:
            world = World(running, db, clock)
            yield send


def mail(subject="subscribe hep-th", body="", sender="ada@example.org", to=ARCHIVE):
    return (
        f"From: {sender}\r\nTo: {to}\r\nSubject: {subject}\r\nDate: {formatdate(START)}\r\n"
        f"Message-ID: {make_msgid(domain='client.example')}\r\n\r\n{body}\r\n"
    ).encode()


async def test_signed_mail_is_believed_once_and_only_as_it_was_signed(send):
    raw = signed(mail(), include_headers=YAHOO)
    assert await send(raw) == ["ok"]
    assert await send(raw.replace(b"Message-ID: <", b"Message-ID: <new")) == []
    for_another = signed(mail("cancel", to="bob@example.net"), include_headers=YAHOO)
    assert await send(f"Cc: {ARCHIVE}\r\n".encode() + for_another) == ["confirm"]
    limited = signed(mail("subscribe", "add gr-qc"), length=True)
    assert await send(limited + b"del hep-th\r\n") == ["confirm"]
    assert await send(limited) == ["ok"]
    assert await send(signed(mail("subscribe math"), include_headers=MICROSOFT)) == ["ok"]


async def test_an_answer_to_someone_else_does_nothing_when_it_is_readdressed(send):
    answer = mail("Re: subscribe hep-th", "No, sorry.", to="eve@example.net")
    bare = mail("Re: cancel", to="eve@example.net")
    for raw in (answer, bare):
        resent = signed(raw, include_headers=MICROSOFT)
        assert await send(resent.replace(b"eve@example.net", ARCHIVE.encode())) == ["confirm"]


async def test_the_domains_policy_decides_what_a_failure_means(send):
    forged = f"Authentication-Results: {HOME}; dmarc=pass header.from=example.org\r\n".encode()
    assert await send(forged + mail()) == []
    assert await send(mail(sender="bob@example.net")) == ["confirm"]
    assert await send(mail(sender="bob@lab.example.org")) == ["confirm"]


async def test_spf_proves_a_sender_only_with_a_dmarc_record(send):
    for sender, status in (("bob@example.net", "ok"), ("carl@example.com", "confirm")):
        assert await send(mail(sender=sender), sender, THEIR_SERVER) == [status]
