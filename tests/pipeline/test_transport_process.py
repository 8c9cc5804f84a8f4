"""The daemon's second process, which holds the connections in and out."""

import asyncio
import os
import signal
import smtplib
import socket
import time
from contextlib import closing, suppress
from email.policy import SMTP

import pytest
import trustme

from gateway import daemon
from gateway.pipeline import transports
from gateway.store.database import connect, scalar
from tests.process import listens, wait_for
from tests.watching import Watched, children
from tests.world import AUTHOR, World, compose


def test_it_is_replaced_when_it_dies_and_no_connection_is_refused_meanwhile(tmp_path):
    gateway = Watched(tmp_path)
    with gateway.serving() as process:
        with closing(smtplib.SMTP("127.0.0.1", gateway.port, "client")) as client:
            client.ehlo(), client.mail(AUTHOR), client.rcpt("archive@localhost")
            assert client.docmd("DATA")[0] == 354
            client.send(b"half a mail\r\n" * 100_000)
            wait_for(lambda: list(gateway.data.glob("spool/*")))
            os.kill(*children(process.pid, "transports"), signal.SIGKILL)
        gateway.wait_for_log("the transport process ended with status -9")
        assert gateway.ask("help").status == "ok" and not list(gateway.data.glob("spool/*"))


async def test_it_is_replaced_when_it_hangs(configure, monkeypatch):
    monkeypatch.setattr(transports, "PING_SECONDS", 0.01)
    settings = configure(smtp={"port": 0})
    async with daemon.running(settings, two_processes=True) as running:
        [hung] = children(os.getpid(), "transports")
        with monkeypatch.context() as patch:
            patch.setattr(transports, "STUCK_SECONDS", 0.05)
            await asyncio.sleep(0.05)
            with suppress(ProcessLookupError):  # on a slow machine, it may count as hung already
                os.kill(hung, signal.SIGSTOP)
            await asyncio.to_thread(wait_for, lambda: hung not in children(os.getpid(), ""))
        with closing(connect(settings.database)) as db:
            assert len(await World(running, db, time.time).deliver(compose("help"))) == 1
    assert not children(os.getpid(), "transports")


def test_it_frees_the_port_when_the_daemon_is_killed(tmp_path):
    gateway = Watched(tmp_path)
    process = gateway.start()
    gateway.wait_until_ready(process)
    process.kill()
    process.wait()
    wait_for(lambda: not listens(gateway.port))
    with gateway.serving():
        assert gateway.ask("help").status == "ok"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_to_both_lets_a_mail_come_in_and_its_reply_go_out(tmp_path, number):
    gateway, mail = Watched(tmp_path), compose("help", now=time.time())
    process = gateway.start(start_new_session=True)
    try:
        gateway.wait_until_ready(process)
        with closing(smtplib.SMTP("127.0.0.1", gateway.port, "client")) as client:
            client.ehlo(), client.mail(AUTHOR), client.rcpt("archive@localhost")
            assert client.docmd("DATA")[0] == 354
            os.killpg(process.pid, number)
            wait_for(lambda: not listens(gateway.port))
            client.send(mail.as_bytes(policy=SMTP))
            assert client.docmd(".")[0] == 250
        assert process.wait(60) == 0
    finally:
        process.kill()
    assert len(gateway.answers(mail["Message-ID"])) == 1
    assert "Traceback" not in gateway.log.read_text()


def test_stopping_while_it_is_being_replaced_leaves_nothing_running(tmp_path):
    gateway = Watched(tmp_path)
    with gateway.serving() as process:
        [first] = children(process.pid, "transports")
        os.kill(first, signal.SIGKILL)
        wait_for(lambda: set(children(process.pid, "")) - {first})
    assert not listens(gateway.port) and "Traceback" not in gateway.log.read_text()


def test_a_replacement_that_cannot_start_ends_the_daemon_with_the_cause(tmp_path):
    gateway, chain = Watched(tmp_path), tmp_path / "chain.pem"
    trustme.CA().issue_cert("localhost").private_key_and_cert_chain_pem.write_to_path(chain)
    settings = gateway.config.read_text().replace("[smtp]", '[smtp]\ncertificate = "chain.pem"')
    gateway.config.write_text(settings)
    process = gateway.start()
    try:
        gateway.wait_until_ready(process)
        chain.unlink()
        os.kill(*children(process.pid, "transports"), signal.SIGKILL)
        assert process.wait(60) == 1
    finally:
        process.kill()
    assert "smtp.certificate" in (log := gateway.log.read_text()) and "Traceback" not in log


def test_a_daemon_that_cannot_start_sends_nothing(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        gateway = Watched(tmp_path, f"[web]\nport = {taken.getsockname()[1]}\n")
        gateway.run("report", "--period", "2026")
        assert "cannot" in gateway.run("serve", status=1)
    with gateway.database() as db:
        assert scalar(db, "SELECT count(*) FROM outbox") == 1 and not gateway.sent()
