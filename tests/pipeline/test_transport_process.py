"""The daemon's second process, which holds the connections in and out."""

import asyncio
import os
import signal
import smtplib
import time
from contextlib import closing
from email.policy import SMTP

import pytest

from gateway import daemon
from gateway.pipeline import transports
from gateway.store.database import connect
from tests.process import listens, wait_for
from tests.watching import Watched, children
from tests.world import AUTHOR, World, compose


def test_it_is_replaced_when_it_dies_and_no_connection_is_refused_meanwhile(tmp_path):
    gateway = Watched(tmp_path)
    with gateway.serving() as process:
        os.kill(*children(process.pid, "transports"), signal.SIGKILL)
        gateway.wait_for_log("the transport process ended with status -9")
        assert gateway.ask("help").status == "ok"


async def test_it_is_replaced_when_it_hangs(configure, monkeypatch):
    monkeypatch.setattr(transports, "PING_SECONDS", 0.01)
    settings = configure(smtp={"port": 0})
    async with daemon.running(settings, two_processes=True) as running:
        [hung] = children(os.getpid(), "transports")
        with monkeypatch.context() as patch:
            patch.setattr(transports, "STUCK_SECONDS", 0.05)
            await asyncio.sleep(0.05)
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
