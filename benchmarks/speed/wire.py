"""An SMTP source and an SMTP sink, the same for every system and as cheap as Python allows."""

import asyncio
import itertools
import time
from email.utils import formatdate

from tests.world import AUTHSERV

_serial = itertools.count(int(time.time() * 1000))
FILLER = b"Thank you in advance for sending this; it is for a seminar next week.\r\n" * 24


def request(to, subject, body=FILLER, *, proven=True, mime=b"", domain="example.org"):
    """(sender, recipient, pieces): a mail of about 2 KB from an address that is used once."""
    number = next(_serial)
    sender = f"reader{number}@{domain}"
    head = f"Authentication-Results: {AUTHSERV}; dmarc=pass header.from={domain}\r\n" * proven
    head += f"From: {sender}\r\nTo: {to}\r\nSubject: {subject}\r\nDate: {formatdate()}\r\n"
    head += f"Message-ID: <{number}@example.org>\r\nMIME-Version: 1.0\r\n"
    return (
        sender,
        to,
        [head.encode() + mime + b"\r\n", *([body] if isinstance(body, bytes) else body)],
    )


def _steps(greeting, mails):
    yield [f"{greeting} source\r\n".encode()]
    for sender, to, pieces in mails:
        for line in (f"MAIL FROM:<{sender}>", f"RCPT TO:<{to}>", "DATA"):
            yield [f"{line}\r\n".encode()]
        yield [*pieces, b".\r\n"]
    yield [b"QUIT\r\n"]


class _Client(asyncio.Protocol):
    """One connection, each command waiting for its answer, as `smtp-source` does."""

    def __init__(self, mails, greeting, done):
        self.steps, self.done, self.heard = _steps(greeting, mails), done, b""

    def connection_made(self, transport):
        self.transport = transport

    def data_received(self, data):
        self.heard += data
        last = self.heard[:-2].rpartition(b"\r\n")[2]
        if not self.heard.endswith(b"\r\n") or last[3:4] == b"-":
            return
        self.heard = b""
        if last[:1] in b"45":
            self.done.set_exception(RuntimeError(last.decode()))
        elif step := next(self.steps, None):
            self.transport.writelines(step)
        else:
            self.transport.close()

    def connection_lost(self, error):
        if not self.done.done():
            self.done.set_result(None)


async def send(system, mails):
    loop = asyncio.get_running_loop()
    done = loop.create_future()
    await loop.create_connection(
        lambda: _Client(mails, system.greeting, done), "127.0.0.1", system.port
    )
    await done


class Sink:
    """Takes any mail and counts it. Mail to `watched` is counted apart, with its time."""

    def __init__(self):
        self.count = self.bytes = 0
        self.last = 0.0
        self._goal = None
        self._watched = {}

    async def start(self):
        loop = asyncio.get_running_loop()
        self.server = await loop.create_server(lambda: _Session(self), "127.0.0.1", 0, backlog=1024)
        self.port = self.server.sockets[0].getsockname()[1]

    def arrived(self, envelope, size):
        now = time.perf_counter()
        for address in self._watched:
            if address in envelope:
                self._watched.pop(address).set_result(now)
                return
        self.count, self.bytes, self.last = self.count + 1, self.bytes + size, now
        if self._goal and self.count >= self._goal[0]:
            self._goal[1].set()

    def watch(self, address):
        future = self._watched[f"<{address}>".encode()] = asyncio.get_running_loop().create_future()
        return future

    async def reach(self, count):
        self._goal = count, asyncio.Event()
        if self.count < count:
            await asyncio.wait_for(self._goal[1].wait(), 600)
        return self.last


class _Session(asyncio.Protocol):
    def __init__(self, sink):
        self.sink, self.buffer, self.envelope, self.size = sink, b"", b"", None

    def connection_made(self, transport):
        self.transport = transport
        transport.write(b"220 sink\r\n")

    def data_received(self, data):
        self.buffer += data
        replies = []
        while self.buffer:
            if self.size is not None:
                end = self.buffer.find(b"\r\n.\r\n") if b"." in self.buffer else -1
                if end < 0:
                    self.size += max(len(self.buffer) - 4, 0)
                    self.buffer = self.buffer[-4:]
                    break
                self.sink.arrived(self.envelope, self.size + end)
                self.buffer, self.envelope, self.size = self.buffer[end + 5 :], b"", None
                replies.append(b"250 taken\r\n")
                continue
            line, found, rest = self.buffer.partition(b"\r\n")
            if not found:
                break
            self.buffer, verb = rest, line[:4].upper()
            self.envelope += line
            self.size = 0 if verb == b"DATA" else None
            replies.append(_REPLIES.get(verb, b"250 ok\r\n"))
        self.transport.write(b"".join(replies))


_REPLIES = {
    b"EHLO": b"250-sink\r\n250-8BITMIME\r\n250 PIPELINING\r\n",
    b"DATA": b"354 go on\r\n",
    b"QUIT": b"221 bye\r\n",
}


async def rate(system, sink, make, count, connections=20, *, kept=False):
    """Mails a second, from the first connection until the last one's outcome is at the sink."""
    mails, goal = iter([make() for _ in range(count)]), sink.count + count

    async def source():
        for mail in mails:
            await send(system, itertools.chain([mail], mails if kept else ()))

    start = time.perf_counter()
    await asyncio.gather(*(source() for _ in range(connections)))
    return count / (await sink.reach(goal) - start)


async def latency(system, sink, mail):
    """Milliseconds from connecting until what follows from one mail is at the sink."""
    arrival, start = sink.watch(mail[0]), time.perf_counter()
    await send(system, [mail])
    return (await asyncio.wait_for(arrival, 120) - start) * 1000
