"""The main job through the real command, real sockets and real files."""

import json
import os
import shutil
import signal
import smtplib
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.process import Installation, wait_for
from tests.world import HOLES, READER, compose

PAPER = Path(__file__).parents[1] / "examples" / "paper.pdf"


def test_a_paper_goes_in_comes_back_and_shows_in_the_report(tmp_path):
    gateway = Installation(tmp_path)
    old = {"id": "hep-th/9901001", "title": HOLES["Title"], "abstract": HOLES["Abstract"]}
    old |= {"authors": ["A. Writer"], "categories": ["hep-th"], "date": "1999-01-04"}
    (tmp_path / "old.jsonl").write_text(json.dumps(old))
    with gateway.serving():
        gateway.run("import", tmp_path / "old.jsonl")
        assert ", in gr-qc" in gateway.run("mail", "put", "--attach", PAPER, "--yes")
        found = gateway.run("mail", "find black hole")
        assert "hep-th/9901001" in found and "photon sphere" in found
        gateway.run("mail", "get 1", "--from", READER, "--yes", "--save", tmp_path / "got")
        assert (tmp_path / "got" / "paper.pdf").read_bytes() == PAPER.read_bytes()
        totals = json.loads(gateway.run("stats", "--json"))
        assert (totals["papers"], totals["downloads"]) == (2, 1)
        gateway.run("run", "refit-predictor")
        gateway.run("run", "reports")
        [report] = wait_for(lambda: [m for m in gateway.sent() if m.to == "operator@localhost"])
        assert "1 download" in report.words and "photon sphere" in report.words
        assert "    help" in gateway.run("mail", "Lunch on Thursday")
        assert "already serves" in gateway.run("serve", status=1)
    log = gateway.log.read_text()
    assert READER not in log and "photon" not in log
    assert not any(m.subject[8:] in log for m in gateway.sent() if m.status == "confirm")


def test_sigterm_drains_what_was_accepted(tmp_path):
    gateway = Installation(tmp_path)
    with gateway.serving(), smtplib.SMTP("127.0.0.1", gateway.port, "client") as client:
        for _ in range(30):
            client.send_message(compose("listing", now=time.time()))
    assert len(gateway.sent()) == 30


@pytest.mark.skipif(not shutil.which("swaks"), reason="needs swaks")
def test_another_mail_program_can_submit(tmp_path):
    gateway = Installation(tmp_path)

    def swaks(subject, body, *more):
        count = len(gateway.sent())
        command = ["swaks", "--server", f"127.0.0.1:{gateway.port}", "--helo", "client"]
        command += ["--from", "ada@localhost", "--to", "archive@localhost"]
        command += ["--header", f"Subject: {subject}", "--body", body, *more]
        subprocess.run(command, check=True, capture_output=True)
        return wait_for(lambda: gateway.sent()[count:])[0]

    with gateway.serving():
        reply = swaks("put", "See the attachment.", "--attach", f"@{PAPER}")
        while reply.status == "confirm":
            reply = swaks(f"Re: {reply.subject}", "yes")
        assert reply.status == "ok" and "gr-qc" in reply.text


@pytest.mark.skipif(not shutil.which("systemd-socket-activate"), reason="needs systemd")
def test_systemd_hands_over_the_socket_and_hears_the_heartbeat(tmp_path):
    gateway = Installation(tmp_path)
    gateway.config.write_text(gateway.config.read_text().replace(str(gateway.port), "1"))
    name = f"@gateway-test-{os.getpid()}"
    activate = ["systemd-socket-activate", "-l", f"127.0.0.1:{gateway.port}"]
    activate += ["-E", f"NOTIFY_SOCKET={name}", "-E", "WATCHDOG_USEC=300000"]
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind("\0" + name[1:])
        systemd.settimeout(60)
        process = gateway.start(activate)
        try:
            wait_for(lambda: "Listening" in gateway.log.read_text())
            with smtplib.SMTP("127.0.0.1", gateway.port, "client") as client:
                client.send_message(compose("help", now=time.time()))
            assert [systemd.recv(100) for _ in "12"] == [b"READY=1", b"WATCHDOG=1"]
            process.send_signal(signal.SIGTERM)
            assert process.wait(60) == 0
        finally:
            process.kill()
    assert [mail.command for mail in gateway.sent()] == ["help"]


def test_only_fitting_needs_the_heavy_libraries(tmp_path):
    program = (
        "import sys, gateway.daemon, gateway.commands, gateway.cli as c; gateway.commands.load()\n"
        "[c.main.get_command(None, name) for name in c.COMMANDS]\n"
        "print(*{'sklearn', 'scipy', 'matplotlib', 'aiohttp', 'pypdfium2'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == ""
