"""One archive with its daemon, and the stopwatches for mail, pages and processes."""

import asyncio
import email.policy
import itertools
import os
import random
import re
import shutil
import subprocess
import time
from contextlib import closing, suppress
from dataclasses import dataclass
from typing import NamedTuple

import psutil

from benchmarks.speed import wire
from gateway.store.database import column, connect
from tests.process import Installation, free_port
from tests.world import compose

_serial = itertools.count()


class Sink(wire.Sink):
    """Keeps the last mail that was waited for, so that its status can be checked."""

    async def start(self):
        loop = asyncio.get_running_loop()
        self.server = await loop.create_server(lambda: _Session(self), "127.0.0.1", 0)
        self.port, self.kept = self.server.sockets[0].getsockname()[1], b""


class _Session(wire._Session):
    heard = b""

    def data_received(self, data):
        self.heard += data
        counted, watched = self.sink.count, len(self.sink._watched)
        super().data_received(data)
        if len(self.sink._watched) < watched:
            self.sink.kept, self.heard = self.heard, b""
        elif self.sink.count > counted:
            self.heard = data


class Timing(NamedTuple):
    """One request, in milliseconds."""

    wall: float
    cpu: float  # of the daemon and its children


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu: float
    megabytes: float
    waits: list[float]  # milliseconds that each `get ID.abs` took meanwhile


class Rig:
    """Works on a copy, so that the archive that was built stays as it is."""

    greeting = "EHLO"
    daemon: psutil.Process

    def __init__(self, built, sink):
        self.sink, self.web, self.folder = sink, free_port(), built / "copy"
        shutil.rmtree(self.folder, ignore_errors=True)
        shutil.copytree(built / "var", self.folder / "var")
        os.sync()
        more = f"[relay]\nport = {sink.port}\n[limits]\nreplies_per_day = 1000000\n"
        self.installation = Installation(self.folder, f"{more}[web]\nport = {self.web}\n")
        self.port, self.records = self.installation.port, built / "papers.jsonl"
        self.ids = self.query("SELECT id FROM papers")

    def query(self, sql, *parameters):
        with closing(connect(self.folder / "var" / "archive.db")) as db:
            return column(db, sql, *parameters)

    def cpu(self):
        """Milliseconds so far, from Linux's CPU clock of each process: psutil counts in tens."""
        total = 0
        for process in (self.daemon, *self.daemon.children(recursive=True)):
            with suppress(OSError):  # it has just ended
                total += time.clock_gettime(~process.pid << 3 | 2)
        return total * 1000

    def header(self, name):
        return re.findall(rf"(?im)^{name}:\s+(.*)\r$", self.sink.kept.decode(errors="replace"))[-1]

    async def mail(self, subject, body="", *, sender=None, expect="ok", **options):
        """From connecting until the reply is at the sink. With a confirmation, the slower mail."""
        while sender and self.query("SELECT 1 FROM outbox WHERE due NOT NULL LIMIT 1"):
            await asyncio.sleep(0.005)  # a notice to this sender would be taken for the reply
        sender = sender or f"reader{next(_serial)}@example.org"
        message = compose(subject, body, sender=sender, now=time.time(), **options)
        raw = message.as_bytes(policy=email.policy.SMTP).replace(b"\r\n.", b"\r\n..")
        before = self.cpu()
        wall = await wire.latency(self, self.sink, (sender, "archive@localhost", [raw]))
        taken = Timing(wall, self.cpu() - before)
        if self.header("X-Gateway-Status") == "confirm":
            yes = await self.mail(self.header("Subject"), "yes", sender=sender, expect=expect)
            return max(taken, yes)
        if expect and self.header("X-Gateway-Status") != expect:
            raise RuntimeError(f"{subject}: {self.sink.kept.decode(errors='replace')[-3000:]}")
        return taken

    async def look_up(self):
        return await self.mail(f"get {random.choice(self.ids)}.abs")

    async def page(self, path):
        """From connecting until the whole page has come."""
        before, start = self.cpu(), time.perf_counter()
        reader, writer = await asyncio.open_connection("127.0.0.1", self.web)
        writer.write(
            f"GET {path} HTTP/1.0\r\nUser-Agent: Mozilla/5.0 Firefox/128.0\r\n\r\n".encode()
        )
        self.body = await reader.read()
        taken = time.perf_counter() - start
        writer.close()
        if self.body.split()[1] != b"200":
            raise RuntimeError(f"{path}: {self.body[:300]}")
        return Timing(taken * 1000, self.cpu() - before)

    async def process(self, *command):
        """Run a command to its end, while a mail comes each second. Memory counts its children."""
        errors, peak, waits = self.folder / "errors", 0, []
        start = time.perf_counter()
        with errors.open("w") as file:
            child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=file)

        def end():
            _, status, used = os.wait4(child.pid, 0)
            child.returncode = status
            return time.perf_counter() - start, used.ru_utime + used.ru_stime

        ended, tree = asyncio.ensure_future(asyncio.to_thread(end)), psutil.Process(child.pid)
        for tick in itertools.count(1):
            if (await asyncio.wait([ended], timeout=0.1))[0]:
                break
            with suppress(psutil.Error):
                family = (tree, *tree.children(recursive=True))
                peak = max(peak, sum(one.memory_info().rss for one in family))
            if tick % 10 == 0:
                waits.append((await self.look_up()).wall)
        if child.returncode:
            raise RuntimeError(f"{command}: {errors.read_text()}")
        return Cost(*ended.result(), peak / 1e6, waits)
