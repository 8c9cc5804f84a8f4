"""Behind, and in front of, a private instance of a real Postfix on loopback."""

import asyncio
import os
import shutil
import socket
import subprocess
import tempfile
from email import message_from_bytes
from pathlib import Path

import aiosmtplib
import pytest

from gateway.mail.outbox import Enclosure

POSTFIX = shutil.which("postfix", path="/usr/sbin:/usr/bin")
pytestmark = pytest.mark.skipif(not POSTFIX or os.geteuid() != 0, reason="needs Postfix and root")

MAIN = """
compatibility_level = 3.6
queue_directory = {root}/spool
data_directory = {root}/data
maillog_file_prefixes = {root}
maillog_file = {root}/log
myhostname = mx.example.org
inet_interfaces = 127.0.0.1
inet_protocols = ipv4
mynetworks = 127.0.0.1/32
mydestination =
alias_maps =
alias_database =
in_flow_delay = 0
smtpd_peername_lookup = no
smtp_dns_support_level = disabled
lmtp_dns_support_level = disabled
smtp_line_length_limit = 0
lmtp_line_length_limit = 0
default_transport = smtp:[127.0.0.1]:{sink}
transport_maps = inline:{{ {routes} }}
"""
MASTER = """
127.0.0.1:{port} inet n - n - - smtpd
cleanup unix n - n - 0 cleanup
qmgr unix n - n 300 1 qmgr
rewrite unix - - n - - trivial-rewrite
bounce unix - - n - 0 bounce
defer unix - - n - 0 bounce
trace unix - - n - 0 bounce
tlsmgr unix - - n 1000? 1 tlsmgr
scache unix - - n - 1 scache
proxymap unix - - n - - proxymap
smtp unix - - n - - smtp
secure unix - - n - - smtp -o smtp_tls_security_level=encrypt
lmtp unix - - n - - lmtp
postlog unix-dgram n - n - 1 postlogd
"""


@pytest.fixture
def root():
    """Not under tmp_path, which Postfix's own user cannot enter."""
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        root.chmod(0o755)
        for folder in ("etc", "spool", "data"):
            (root / folder).mkdir()
        shutil.chown(root / "data", "postfix")
        yield root
        subprocess.run([POSTFIX, "-c", root / "etc", "abort"], capture_output=True)


async def test_mail_passes_through_postfix_both_ways(office, sink, authority, root, until):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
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
        routes.append(f"{name}.example=" + transport.format(offices[name].listener.addresses[0]))
    (root / "etc/main.cf").write_text(
        MAIN.format(root=root, sink=there.port, routes=", ".join(routes))
    )
    (root / "etc/master.cf").write_text(MASTER.format(port=port))
    await asyncio.to_thread(subprocess.run, [POSTFIX, "-c", root / "etc", "start"], check=True)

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
        received = await asyncio.wait_for(made.inbox.take(), 30)
        assert received.raw.read_bytes().endswith(body) and received.mail_from == "jörg@example.org"
        assert sorted(received.recipients) == [f"abuse@{name}.example", f"archive@{name}.example"]
    await until(lambda: (root / "log").read_text().count("status=sent (250 2.0.0 Queued") == 6)

    made = offices["unix"].deliver()
    file = made.files.save("a.tex", body)
    made.post("ann@example.org", files=[Enclosure(file.name, file.digest, file.size)])
    await until(lambda: "ann@example.org" in there.recipients)
    reply = message_from_bytes(there.mail[there.recipients.index("ann@example.org")].content)
    assert reply.get_payload(1).get_payload(decode=True) == body

    [number] = made.post("nobody@tcp.example")
    bounce = await asyncio.wait_for(made.inbox.take(), 30)
    assert bounce.mail_from == ""
    for recipients, raw in ((bounce.recipients, b""), ([], bounce.raw)):
        found = made.postbox.identify(made.db, recipients=recipients, references=[], raw=raw)
        assert found.id == number
