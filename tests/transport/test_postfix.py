"""Behind, and in front of, a private instance of a real Postfix on loopback."""

import asyncio
from email import message_from_bytes

import aiosmtplib
import pytest

from gateway.message.compose import FileSlice
from tests import postfix
from tests.process import free_port

pytestmark = pytest.mark.skipif(not postfix.AVAILABLE, reason="needs Postfix and root")


@pytest.fixture
def root():
    with postfix.folder() as root:
        yield root


async def test_mail_passes_through_postfix_both_ways(office, sink, authority, root, stack, until):
    port = free_port()
    there = await sink(enable_SMTPUTF8=True)
    offices, routes = {}, []
    for name, smtp, transport in (
        ("tls", {"certificate": "chain.pem"}, "secure:[127.0.0.1]:{0[1]}"),
        ("tcp", {"protocol": "lmtp"}, "lmtp:inet:[127.0.0.1]:{0[1]}"),
        ("unix", {"protocol": "lmtp", "socket": root / "lmtp"}, "lmtp:unix:{0}"),
    ):
        archive = {"address": f"archive@{name}.example", "data_dir": name}
        offices[name] = await (
            await office(archive=archive, smtp=smtp, relay={"port": port})
        ).listen()
        routes.append(f"{name}.example=" + transport.format(offices[name].addresses[0]))
    settings = {
        "smtp_line_length_limit": 0,
        "lmtp_line_length_limit": 0,
        "default_transport": f"smtp:[127.0.0.1]:{there.port}",
        "transport_maps": f"inline:{{ {', '.join(routes)} }}",
    }
    stack.enter_context(postfix.running_postfix(root, port, **settings))

    body = "größer\r\n.dot\r\n".encode() + b"x" * 5000 + b"\r\n" + b"line\r\n" * 50_000
    await aiosmtplib.send(
        b"Subject: help\r\n\r\n" + body,
        sender="jörg@example.org",
        recipients=[f"{to}@{name}.example" for name in offices for to in ("archive", "x", "abuse")],
        hostname="127.0.0.1",
        port=port,
        local_hostname="client.example.org",
        start_tls=False,
        mail_options=["SMTPUTF8", "BODY=8BITMIME"],
    )
    for name, made in offices.items():
        received = await asyncio.wait_for(made.inbox.ready.get(), 30)
        assert received.raw.read_bytes().endswith(body) and received.mail_from == "jörg@example.org"
        assert sorted(received.recipients) == [f"abuse@{name}.example", f"archive@{name}.example"]
    await until(lambda: (root / "log").read_text().count("status=sent (250 2.0.0 Queued") == 6)

    made = offices["unix"].deliver()
    file = made.files.save("a.tex", body)
    made.post("ann@example.org", files=[FileSlice(file.name, file.digest, file.size)])
    await until(lambda: "ann@example.org" in there.recipients)
    reply = message_from_bytes(there.mail[there.recipients.index("ann@example.org")].content)
    assert reply.get_payload(1).get_payload(decode=True) == body

    [number] = made.post("nobody@tcp.example")
    bounce = await asyncio.wait_for(made.inbox.ready.get(), 30)
    assert bounce.mail_from == ""
    for recipients, raw in ((bounce.recipients, b""), ([], bounce.raw)):
        found = made.outbox.identify(made.db, recipients, raw)
        assert found.id == number
