"""The ways in and out, on real sockets and on the daemon's own event loop."""

import asyncio
import ssl
import time
from contextlib import AsyncExitStack, closing
from functools import partial

import pytest
import trustme
import uvloop
from aiosmtpd.smtp import SMTP, AuthResult

from gateway.jobs import deliveries
from gateway.message.compose import OutgoingMessage
from gateway.pipeline import bounces
from gateway.pipeline.receive import Receiver
from gateway.pipeline.worker import Worker
from gateway.queue import delivery, pacing
from gateway.queue.inbox import Inbox
from gateway.site import Site
from gateway.store.database import Database, connect, scalar, transaction
from gateway.transport.listener import Listener, bind
from tests.process import free_port


def pytest_asyncio_loop_factories(config, item):
    return {"uvloop": uvloop.new_event_loop}


@pytest.fixture
async def stack():
    async with AsyncExitStack() as stack:
        yield stack


@pytest.fixture
def until():
    async def until(condition, seconds=20):
        async with asyncio.timeout(seconds):
            while not (result := condition()):
                await asyncio.sleep(0.005)
        return result

    return until


@pytest.fixture
def authority(tmp_path):
    """Writes ca.pem, and chain.pem for loopback. Returns a server's context."""
    ca = trustme.CA()
    certificate = ca.issue_cert("localhost", "127.0.0.1")
    ca.cert_pem.write_to_path(tmp_path / "ca.pem")
    certificate.private_key_and_cert_chain_pem.write_to_path(tmp_path / "chain.pem")
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    certificate.configure_cert(context)
    return context


class Client:
    """Speaks SMTP byte by byte, as no library would let us."""

    def __init__(self, reader, writer):
        self.reader, self.writer = reader, writer

    async def reply(self):
        text = ""
        async with asyncio.timeout(20):
            while (line := (await self.reader.readline()).decode())[3:4] == "-":
                text += line
        return text + line

    async def say(self, line):
        self.writer.write(line.encode(errors="surrogateescape") + b"\r\n")
        return await self.reply()

    async def begin(self, sender="a@example.org", to=("archive@localhost",)):
        assert (await self.say(f"MAIL FROM:<{sender}>")).startswith("250")
        for recipient in to:
            assert (await self.say(f"RCPT TO:<{recipient}>")).startswith("250")
        assert (await self.say("DATA")).startswith("354")

    async def send(self, message=b"Subject: help\r\n\r\n", **envelope):
        await self.begin(**envelope)
        self.writer.write(message + b".\r\n")
        return await self.reply()


class Office:
    """One archive's listener, inbox and agent, with a clock that a test can move."""

    def __init__(self, settings, stack):
        self.settings, self.stack, self.ahead = settings, stack, 0
        self.refusals = []
        self.site = Site.open(settings)
        self.files, self.outbox = self.site.files, self.site.outbox
        self.db = stack.enter_context(closing(connect(settings.database)))

    def refused(self, site, db, sent, kind, now):
        self.refusals.append((sent, kind))

    def clock(self):
        return time.time() + self.ahead

    def count(self, table):
        return scalar(self.db, f"SELECT count(*) FROM {table}")

    async def listen(self, sockets=()):
        self.inbox = await self.stack.enter_async_context(Inbox(self.database, self.files))
        worker = Worker(self.site, self.database, self.inbox, self.clock, lambda: None)
        self.receiver = Receiver(self.settings, self.site.addresses, worker.accept, self.clock)
        self.listener = Listener(self.settings, self.receiver, self.clock)
        sockets = sockets or bind(self.settings.smtp)
        self.addresses = [each.getsockname() for each in sockets]
        await self.listener.start(sockets)
        self.stack.push_async_callback(self.listener.close, 0)
        return self

    async def connect(self, hello="EHLO"):
        place = self.addresses[0]
        if isinstance(place, str):
            client = Client(*await asyncio.open_unix_connection(place))
        else:
            client = Client(*await asyncio.open_connection(*place))
        self.stack.callback(client.writer.close)
        client.greeting = await client.reply()
        if client.greeting.startswith("220"):
            client.offers = await client.say(f"{hello} client.example.org")
        return client

    def deliver(self):
        record = partial(deliveries.record, self.site, self.database)
        self.agent = delivery.DeliveryAgent(self.settings, self.site.addresses, record, self.clock)
        self.delivering = asyncio.create_task(self.agent.run())
        self.stack.push_async_callback(asyncio.wait_for, self.delivering, 20)
        self.stack.callback(self.agent.stop, 0)
        return self

    def post(self, *recipients, **parts):
        """Posts as another process would: on its own connection, and waking nobody."""
        letters = [OutgoingMessage(to, "Hello", "Some text.", **parts) for to in recipients]
        with transaction(self.db):
            return [self.outbox.post(self.db, letter, int(self.clock())) for letter in letters]


@pytest.fixture
def office(configure, stack, monkeypatch):
    monkeypatch.setattr(delivery, "POLL_SECONDS", 0.01)
    monkeypatch.setattr(pacing, "FIRST_PAUSE_SECONDS", 0.01)
    monkeypatch.setattr(pacing, "LONGEST_PAUSE_SECONDS", 0.01)
    monkeypatch.setattr(delivery, "_RECORDING_SECONDS", 0.005)

    async def office(**sections):
        sections["smtp"] = {"port": 0} | sections.get("smtp", {})
        made = Office(configure(**sections), stack)
        monkeypatch.setattr(bounces, "came_back", made.refused)
        made.database = await stack.enter_async_context(Database(made.settings.database))
        return made

    return office


class Sink:
    """A relay. `answers` maps MAIL, RCPT or DATA to a refusal; `gates` holds up a recipient."""

    def __init__(self, pipelining):
        self.pipelining = pipelining
        self.mail, self.logins, self.sessions, self.tried = [], [], [], []
        self.answers, self.gates = {}, {}

    @property
    def recipients(self):
        return [envelope.rcpt_tos[0] for envelope in self.mail]

    def authenticate(self, server, session, envelope, mechanism, login):
        self.logins.append(login.password)
        return AuthResult(success=login.password == "sésame".encode(), handled=False)

    async def handle_EHLO(self, server, session, envelope, hostname, responses):
        session.host_name = hostname
        return [responses[0], *["250-PIPELINING"] * self.pipelining, *responses[1:]]

    async def handle_MAIL(self, server, session, envelope, address, options):
        envelope.mail_from = None if "MAIL" in self.answers else address
        return self.answers.get("MAIL", "250 OK")

    async def handle_RCPT(self, server, session, envelope, address, options):
        self.tried.append(address)
        envelope.rcpt_tos = [] if "RCPT" in self.answers else [address]
        return self.answers.get("RCPT", "250 OK")

    async def handle_DATA(self, server, session, envelope):
        if gate := self.gates.get(envelope.rcpt_tos[0]):
            await gate.wait()
        if "DATA" not in self.answers:
            self.mail.append(envelope)
        return self.answers.get("DATA", "250 OK")

    async def start(self, port=0, implicit=None, **options):
        def session():
            self.sessions.append(
                SMTP(self, hostname="sink", authenticator=self.authenticate, **options)
            )
            return self.sessions[-1]

        loop = asyncio.get_running_loop()
        self.port = port or free_port()  # a test may stop it, and start it there again
        self.server = await loop.create_server(session, "127.0.0.1", self.port, ssl=implicit)

    def hang_up(self):
        for session in self.sessions:
            if session.transport:
                session.transport.close()

    def stop(self):
        self.server.close()
        self.hang_up()


@pytest.fixture
def sink(stack):
    async def sink(pipelining=True, **options):
        made = Sink(pipelining)
        await made.start(**options)
        stack.callback(made.stop)
        return made

    return sink
