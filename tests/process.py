"""The `gateway` command as an operator runs it: in a process of its own."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from itertools import cycle
from random import SystemRandom

from tests.world import AUTHSERV, Mail

GATEWAY = [sys.executable, "-m", "gateway"]


# Below the ports that the kernel hands out, and each pytest worker's own, or another could take
# one between its choice and its use.
_FIRST_PORT = 12_000 + int(os.environ.get("PYTEST_XDIST_WORKER", "gw0")[2:]) % 20 * 1000
_ports = cycle(SystemRandom().sample(range(_FIRST_PORT, _FIRST_PORT + 1000), 1000))


def free_port():
    while True:
        with suppress(OSError), socket.socket() as probe:
            probe.bind(("127.0.0.1", port := next(_ports)))
            return port


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def wait_for(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return result


class Installation:
    def __init__(self, folder, more="", archive=""):
        self.folder, self.port = folder, free_port()
        self.config, self.log = folder / "config.toml", folder / "log"
        folder.mkdir(exist_ok=True)
        self.config.write_text(
            f'[archive]\nendorsed_domains = ["localhost", "example.org"]\n{archive}\n'
            f"[smtp]\nport = {self.port}\n"
            f'[auth]\nverify_dkim = false\ntrusted_authserv_id = "{AUTHSERV}"\n{more}'
        )
        self.command = [*GATEWAY, "--config", str(self.config)]

    def run(self, *arguments, status=0):
        command = [*self.command, *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, timeout=120)
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout + (done.stderr if status else "")

    def start(self, before=(), **options):
        with self.log.open("w") as log:
            return subprocess.Popen([*before, *self.command, "serve"], stderr=log, **options)

    def wait_until_ready(self, process):
        wait_for(lambda: "listening on" in self.log.read_text() or process.poll() is not None)
        assert process.poll() is None, self.log.read_text()

    @contextmanager
    def serving(self):
        process = self.start()
        try:
            self.wait_until_ready(process)
            yield process
            process.send_signal(signal.SIGTERM)
            assert process.wait(60) == 0, self.log.read_text()
        finally:
            process.kill()
            process.wait()

    def sent(self):
        return [Mail(path.read_bytes()) for path in sorted(self.folder.glob("var/sent/new/*"))]
