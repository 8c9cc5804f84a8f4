"""The whole daemon, in a process of its own, when the machine or the mail is against it."""

import os
import re
import signal
import smtplib
import socketserver
import subprocess
import threading
import time
from contextlib import suppress
from email.policy import SMTP
from pathlib import Path
from random import Random

import dns.message
import dns.rrset
import pytest

from gateway.store.database import column, scalar, transaction
from tests.message.test_authentication import RECORD, signed
from tests.watching import Watched, children
from tests.world import AUTHOR, GRAPHS, HOLES, READER, body_of, compose

PUT = body_of(HOLES, Categories="hep-th")
DATA = {"data.bin": Random(0).randbytes(3_000_000)}


@pytest.fixture
def small_disk(tmp_path):
    """The data directory, on a file system of 10 MB."""
    (disk := tmp_path / "var").mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=10m,mode=700", "tmpfs", disk]
    if subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("needs the right to mount a tmpfs")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


def fill(disk):
    with suppress(OSError), (disk / "ballast").open("ab", buffering=0) as ballast:
        while True:
            ballast.write(bytes(4096))


def refusal(send, *arguments, **options):
    with pytest.raises(smtplib.SMTPResponseException) as refused:
        send(*arguments, **options)
    return refused.value.smtp_code


def stopped_reader(gateway, daemon):
    """Have the daemon start a process that reads papers, and freeze it for the next paper."""
    assert gateway.ask("classify", body_of(HOLES), files={"a.txt": b"a"}).status == "ok"
    [reader] = children(daemon.pid)
    os.kill(reader, signal.SIGSTOP)
    return reader


def test_a_disk_that_fills_in_the_middle_of_a_put_only_delays_it(tmp_path, small_disk):
    gateway = Watched(tmp_path, "[limits]\nfree_bytes = 1\n")
    with gateway.serving() as daemon:
        reader = stopped_reader(gateway, daemon)
        put = gateway.send("put", PUT, files=DATA)
        fill(small_disk)
        os.kill(reader, signal.SIGCONT)
        gateway.wait_for_log("in-2 waits")
        assert refusal(gateway.send, "help") == 452
        assert not gateway.answers(put)
        (small_disk / "ballast").unlink()
        paper = gateway.answer(put).paper
        assert gateway.ask(f"get {paper}", sender=READER).files == DATA
    assert len(gateway.answers(put)) == 1 and not list(small_disk.rglob("*.tmp"))
    gateway.run("verify")


def test_a_database_that_stays_locked_only_delays_mail(tmp_path):
    gateway = Watched(tmp_path)
    with gateway.serving() as daemon, gateway.database() as db:
        reader = stopped_reader(gateway, daemon)
        put = gateway.send("put", PUT, files={"a.txt": b"b"})
        with transaction(db):
            os.kill(reader, signal.SIGCONT)
            assert refusal(gateway.send, "help") == 451
            gateway.wait_for_log("in-2 waits: database is locked")
        assert gateway.answer(put).status == "ok" and gateway.ask("help").status == "ok"
        assert scalar(db, "SELECT count(*) FROM versions") == 1
    assert len(gateway.answers(put)) == 1


def test_a_stuck_reader_holds_up_nobody_and_its_death_loses_nothing(tmp_path):
    gateway = Watched(tmp_path)
    with gateway.serving() as daemon:
        reader = stopped_reader(gateway, daemon)
        stuck = gateway.send("put", PUT, files={"a.txt": b"b"})
        after = gateway.send("subscribe")
        assert gateway.ask("help").status == "ok"
        graphs = body_of(GRAPHS, Categories="math.CO")
        assert gateway.ask("put", graphs, sender="paul@example.org", files=DATA).status == "ok"
        assert not gateway.answers(stuck) and not gateway.answers(after)  # one sender's, in order
        os.kill(reader, signal.SIGKILL)
        assert gateway.answer(stuck).status == gateway.answer(after).status == "ok"
    assert "in-2 waits: the process ended" in gateway.log.read_text()
    gateway.run("verify")


def test_large_mail_holds_up_only_its_own_senders_later_changes(tmp_path):
    gateway = Watched(tmp_path)
    with gateway.serving() as daemon, gateway.database() as db:
        gateway.ask("help", files=DATA)
        [reader] = children(daemon.pid)
        os.kill(reader, signal.SIGSTOP)
        large, later = gateway.send("subscribe hep-th", files=DATA), gateway.send("cancel")
        assert gateway.ask("listing").status == "ok"
        assert gateway.ask("subscribe", sender=READER).status == "ok"
        assert not gateway.answers(large)
        os.kill(reader, signal.SIGCONT)
        assert gateway.answer(large).status == gateway.answer(later).status == "ok"
        assert column(db, "SELECT address FROM subscriptions") == [READER]


def memory(pid, kind):
    return int(re.search(rf"{kind}:\s*(\d+) kB", Path(f"/proc/{pid}/status").read_text())[1]) * 1024


def test_mail_past_the_limits_is_refused_by_name_under_a_cap_on_memory(tmp_path):
    def parts(*bodies, boundary="b"):
        inner = "".join(f"--{boundary}\r\n{body}\r\n" for body in bodies)
        return f"Content-Type: multipart/mixed; boundary={boundary}\r\n\r\n{inner}--{boundary}--"

    nested = "\r\nhello"
    for level in range(500):
        nested = parts(nested, boundary=f"b{level}x")
    line = "word " * 199 + "\r\n"
    cases = [
        ("1,000", parts(*["\r\nx"] * 500_000)),
        ("30", nested),
        ("500", "Content-Type: text/html\r\n\r\n" + "<div>\r\n" * 100_000 + "hello"),
        ("header", parts("X-Filler: x\r\n" * 500_000 + "\r\nhello")),
        ("2,000,000", "\r\n" + line * 60_000),
    ]
    gateway = Watched(tmp_path)
    daemon = gateway.start(["prlimit", "--as=1500000000"])
    try:
        gateway.wait_until_ready(daemon)
        before = memory(daemon.pid, "VmHWM")
        for limit, content in cases:
            message = compose("put", now=time.time())
            message.clear_content()
            gateway.hand_in(message.as_bytes(policy=SMTP)[:-2] + content.encode())
            reply = gateway.answer(message["Message-ID"])
            assert reply.status == "error" and limit in reply.words, reply
        assert "10" in gateway.ask("", "help\n" * 5000).words
        with smtplib.SMTP("127.0.0.1", gateway.port, "client") as client:
            client.ehlo(), client.mail(AUTHOR), client.rcpt("archive@localhost")
            assert client.docmd("DATA")[0] == 354
            for _ in range(80):  # no size was declared
                client.send(line * 1000)
            assert client.docmd(".")[0] == 552
        assert gateway.ask("put", PUT, files=DATA).status == "ok"
        assert memory(daemon.pid, "VmHWM") - before < 50_000_000
    finally:
        daemon.kill()
        daemon.wait()


class Keys(socketserver.BaseRequestHandler):
    """A DNS server that knows the selector "s" alone."""

    def handle(self):
        question, server = self.request
        answer = dns.message.make_response(dns.message.from_wire(question))
        name = str(answer.question[0].name)
        if name == "s._domainkey.example.org.":
            answer.answer.append(dns.rrset.from_text(name, 60, "IN", "TXT", f'"{RECORD.decode()}"'))
        server.sendto(answer.to_wire(), self.client_address)


def test_a_dkim_signature_proves_a_sender_through_dns(tmp_path, request):
    keys = socketserver.UDPServer(("127.0.0.1", 0), Keys)
    threading.Thread(target=keys.serve_forever, args=[0.01]).start()
    request.addfinalizer(keys.server_close)
    request.addfinalizer(keys.shutdown)
    gateway = Watched(tmp_path, f'resolver = "127.0.0.1:{keys.server_address[1]}"\n')
    gateway.config.write_text(gateway.config.read_text().replace("verify_dkim = false\n", ""))

    def subscribe(name, selector=b"s", change=b"hep-th"):
        message = compose(
            "subscribe hep-th", sender=f"{name}@example.org", proven=False, now=time.time()
        )
        raw = signed(message.as_bytes(policy=SMTP), selector=selector)
        gateway.hand_in(raw.replace(b"hep-th", change))
        return message["Message-ID"]

    with gateway.serving(), gateway.database() as db:
        assert gateway.answer(subscribe("ada")).status == "ok"
        assert gateway.answer(subscribe("changed", change=b"gr-qc")).status == "confirm"
        assert gateway.answer(subscribe("keyless", selector=b"gone")).status == "confirm"
        assert column(db, "SELECT address FROM subscriptions") == [AUTHOR]


def test_two_gateways_that_write_to_each_other_fall_silent(tmp_path):
    one, two = (Watched(tmp_path / n, archive=f'address = "archive@{n}.example"') for n in "ab")
    for gateway, other in ((one, two), (two, one)):
        gateway.config.write_text(f"{gateway.config.read_text()}[relay]\nport = {other.port}\n")
    requests = ["help", "subscribe", "put", "What is this?", "forget"]
    with one.serving(), two.serving(), one.database() as first, two.database() as second:
        for subject in requests:
            one.send(subject, sender="archive@b.example", To="archive@a.example")
            two.send(subject, sender="archive@a.example", To="archive@b.example")
        for gateway in (one, two, one, two):
            gateway.wait_until_idle()
        for gateway, db in ((one, first), (two, second)):
            assert scalar(db, "SELECT count(*) FROM sent_mail") == len(requests)
            assert gateway.log.read_text().count("no answer: automatic") == len(requests)
