"""The three systems, each private to one folder and delivering to the sink."""

import json
import os
import random
import subprocess
import sys
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path

import psutil

from benchmarks.speed import wire
from gateway.transfer import records
from tests.postfix import running_postfix
from tests.process import Installation, free_port, wait_for

PAPERS = 5000
SIZES = {"1 MB": 1_000_000, "10 MB": 10_000_000}


def memory(pid):
    """MiB of a process and its descendants, with shared pages counted once (PSS)."""
    total, parent = 0, psutil.Process(pid)
    for process in (parent, *parent.children(recursive=True)):
        with suppress(psutil.Error):
            total += process.memory_full_info().pss
    return total / 2**20


class Gateway:
    greeting, address = "EHLO", "archive@localhost"

    def __init__(self, folder, sink, resolver, data, checkout):
        limits = (
            "replies_per_day = 1000000\nreply_bytes = 20000000\nunconfirmed_bytes = 20000000000"
        )
        self.installation = Installation(folder, f"[relay]\nport = {sink.port}\n[limits]\n{limits}")
        self.port, config = self.installation.port, self.installation.config
        dkim = f'resolver = "127.0.0.1:{resolver.port}"'
        config.write_text(config.read_text().replace("verify_dkim = false", dkim))
        python = ["env", f"PYTHONPATH={checkout.absolute()}", sys.executable, "-P"]
        self.installation.command = [*python, "-m", "gateway", "--config", str(config)]
        found = records.read(data / "arxiv" / "train-2016a.jsonl.gz")
        rows = [dict(record.raw) for record in islice(found, PAPERS)]
        self.ids = [row["id"] for row in rows]
        self.large = dict(zip(SIZES, self.ids, strict=False))
        for row, size in zip(rows, SIZES.values(), strict=False):
            (folder / f"{size}.bin").write_bytes(os.urandom(size))
            row["files"] = [f"{size}.bin"]
        (folder / "papers.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
        self.installation.run("import", folder / "papers.jsonl")

    @contextmanager
    def running(self):
        with self.installation.serving() as process:
            self.pid = process.pid
            yield self

    def small(self, request=wire.request):
        return request(self.address, f"get {random.choice(self.ids)}.abs")

    def cpu_seconds(self):
        daemon = psutil.Process(self.pid)
        return sum(sum(process.cpu_times()[:2]) for process in (daemon, *daemon.children()))

    def check_log(self):
        """An unproven request for an abstract is answered too, so a reply alone shows little."""
        lines = self.installation.log.read_text().splitlines()
        wrong = [line for line in lines if " in-" in line and not line.endswith(" proven: get ok")]
        assert not wrong, wrong[0]


class Postfix:
    greeting, address = "EHLO", "someone@example.net"

    def __init__(self, folder, sink):
        self.folder, self.sink, self.port = folder, sink, free_port()

    @contextmanager
    def running(self):
        settings = {"relayhost": f"[127.0.0.1]:{self.sink.port}"}
        with running_postfix(
            self.folder, self.port, message_size_limit=60_000_000, **settings
        ) as pid:
            self.pid = pid
            yield self

    def small(self, request=wire.request):
        return request(self.address, "get 1601.00001.abs")


_MAILMAN = """
[mailman]
layout: here
[paths.here]
var_dir: {folder}/var
[mta]
incoming: mailman.mta.null.NullMTA
smtp_host: 127.0.0.1
smtp_port: {sink}
lmtp_host: 127.0.0.1
lmtp_port: {port}
[webservice]
hostname: 127.0.0.1
port: {rest}
[dmarc]
org_domain_data_url: file:///dev/null
"""
_PERSONALISE = """
from mailman.interfaces.mailinglist import Personalization
from mailman.interfaces.action import Action
def setup(mlist):
    mlist.personalize = Personalization.full
    mlist.send_welcome_message = mlist.admin_notify_mchanges = False
    mlist.default_nonmember_action = Action.accept
    mlist.digest_size_threshold = 1000000
"""


class Mailman:
    greeting, address, members = "LHLO", "daily@example.net", 2000

    def __init__(self, folder, sink, venv):
        folder.mkdir()
        self.folder, self.port = folder, free_port()
        settings = _MAILMAN.format(folder=folder, sink=sink.port, port=self.port, rest=free_port())
        (folder / "mailman.cfg").write_text(settings)
        (folder / "personalise.py").write_text(_PERSONALISE)
        (folder / "members").write_text("".join(f"m{n}@example.org\n" for n in range(self.members)))
        self.command = [
            Path(venv).absolute() / "bin/mailman",
            "-C",
            folder / "mailman.cfg",
            "--run-as-root",
        ]
        self.run("create", self.address)
        self.run("withlist", "--run", "personalise.setup", "-l", self.address)
        self.run("addmembers", "--delivery", "plain", folder / "members", self.address)

    def run(self, *arguments):
        environment = os.environ | {"PYTHONPATH": str(self.folder)}
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        subprocess.run([*self.command, *arguments], check=True, env=environment, **quiet)

    @contextmanager
    def running(self):
        self.run("start")
        try:
            wait_for(
                lambda: any(
                    c.laddr.port == self.port and c.status == "LISTEN"
                    for c in psutil.net_connections("tcp")
                )
            )
            self.pid = int((self.folder / "var" / "master.pid").read_text())
            yield self
        finally:
            self.run("stop")
            wait_for(lambda: not (self.folder / "var" / "master.pid").exists())

    def small(self, request=wire.request):
        return request("daily-request@example.net", "echo hello", b"\r\n")
