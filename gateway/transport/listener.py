"""Where mail comes in: the sockets, the addresses that exist, and the limits."""

import asyncio
import os
import socket
import ssl
import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from ipaddress import IPv6Address, ip_address, ip_network
from typing import Any

from gateway.addresses import for_wire
from gateway.config import Settings
from gateway.config.mail import Smtp
from gateway.errors import OperatorError
from gateway.queue.inbox import Inbox
from gateway.queue.outbox import Outbox
from gateway.transport.session import NO_SPACE, SHUTTING_DOWN, Session
from gateway.transport.spool import Spool

ROLES = ("postmaster", "abuse")  # RFC 2142
_BACKLOG = 1024
_DISK_SECONDS = 0.05  # for which a look at a disk with plenty of room holds good


@dataclass(frozen=True)
class Peer:
    name: str  # its address; with IPv6 its /64, all of which one host can use
    trusted: bool


def tls_context(smtp: Smtp) -> ssl.SSLContext | None:
    if smtp.certificate is None:
        return None
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        context.load_cert_chain(smtp.certificate, smtp.private_key, password=lambda: b"")
    except OSError as error:
        named = " and ".join(str(path) for path in (smtp.certificate, smtp.private_key) if path)
        raise OperatorError(
            f"smtp.certificate: no usable chain and key in {named}: {error}"
        ) from None
    return context


class Listener:
    def __init__(
        self,
        settings: Settings,
        inbox: Inbox,
        outbox: Outbox,
        clock: Callable[[], float] = time.time,
    ) -> None:
        self.inbox = inbox
        self.limits = settings.limits
        self.lmtp = settings.smtp.protocol == "lmtp"
        self.tls = tls_context(settings.smtp)
        self.closing = False
        self._domain = for_wire(settings.archive.address).rpartition("@")[2]
        self.hostname = settings.smtp.hostname or self._domain
        self._settings, self._outbox, self._clock = settings, outbox, clock
        self._servers: list[asyncio.Server] = []
        self._sessions: set[Session] = set()
        self._storing: set[asyncio.Task[int]] = set()
        self._connections: Counter[Peer] = Counter()
        self._messages: Counter[Peer] = Counter()
        self._minute = self._free = 0
        self._look_at_disk = 0.0
        self._peer = lru_cache(maxsize=1024)(self._peer_of)

    async def start(self, sockets: Sequence[socket.socket] = ()) -> None:
        """Listen on systemd's sockets or, without any, where the settings say."""
        loop, smtp = asyncio.get_running_loop(), self._settings.smtp

        def session() -> Session:
            return Session(self)

        try:
            for given in sockets:
                unix = given.family == socket.AF_UNIX
                serve = loop.create_unix_server if unix else loop.create_server
                self._servers.append(await serve(session, sock=given, backlog=_BACKLOG))
            if not sockets and smtp.socket:
                server = await loop.create_unix_server(session, str(smtp.socket), backlog=_BACKLOG)
                self._servers.append(server)
                smtp.socket.chmod(0o666)  # open like a loopback port; its folder can narrow that
            elif not sockets:
                server = await loop.create_server(session, smtp.host, smtp.port, backlog=_BACKLOG)
                self._servers.append(server)
        except OSError as error:
            place = smtp.socket or f"{smtp.host}:{smtp.port}"
            raise OperatorError(f"cannot listen on {place}: {error.strerror or error}") from None

    @property
    def addresses(self) -> list[Any]:
        """Each socket's (host, port, ...) or path."""
        return [bound.getsockname() for server in self._servers for bound in server.sockets]

    async def close(self, timeout: float = 10) -> None:
        """Stop listening. Messages on their way in get `timeout` seconds to arrive."""
        self.closing = True
        for server in self._servers:
            server.close()
        for session in list(self._sessions):
            session.wind_down()
        deadline = time.monotonic() + timeout
        while self._sessions and time.monotonic() < deadline:
            await asyncio.sleep(0.01)
        await asyncio.gather(*self._storing, return_exceptions=True)
        for session in list(self._sessions):
            session.hang_up(SHUTTING_DOWN)

    def peer_at(self, peername: object) -> Peer:
        """A Unix socket counts as loopback. A peer that has hung up already has no name."""
        if peername is None:
            return Peer("", trusted=False)
        return self._peer(peername[0] if isinstance(peername, tuple) else "127.0.0.1")

    def _peer_of(self, host: str) -> Peer:
        address = ip_address(host.partition("%")[0])
        if isinstance(address, IPv6Address) and address.ipv4_mapped:
            address = address.ipv4_mapped
        trusted = any(address in network for network in self._settings.auth.trusted_peers)
        name = ip_network((address, 64), strict=False) if address.version == 6 else address
        return Peer(str(name), trusted)

    def admit(self, session: Session) -> str | None:
        """Count a new connection in, or say why not."""
        peer = session.peer
        if self.closing or len(self._sessions) >= self.limits.connections:
            return "421 4.3.2 Busy; try again shortly"
        if not peer.trusted and self._connections[peer] >= self.limits.connections_per_peer:
            return "421 4.7.0 Too many connections from your address"
        self._sessions.add(session)
        self._connections[peer] += 1
        return None

    def leave(self, session: Session) -> None:
        if session in self._sessions:
            self._sessions.remove(session)
            self._connections[session.peer] -= 1
            if not self._connections[session.peer]:
                del self._connections[session.peer]

    def refuse_mail(self, peer: Peer, declared_size: int) -> str | None:
        if not peer.trusted:
            if (minute := int(self._clock() // 60)) != self._minute:
                self._minute, self._messages = minute, Counter()
            if self._messages[peer] >= self.limits.messages_per_minute:
                return "450 4.7.1 Too many messages from your address; try again in a minute"
            self._messages[peer] += 1
        return self.refuse_size(declared_size, declared_size)

    def refuse_size(self, size: int, unwritten: int) -> str | None:
        if size > self.limits.message_bytes:
            return f"552 5.3.4 The largest mail taken here is {self.limits.message_bytes} bytes"
        self._free -= unwritten
        if self._free < 2 * self.limits.free_bytes or time.monotonic() > self._look_at_disk:
            disk = os.statvfs(self._settings.archive.data_dir)
            self._free = disk.f_bavail * disk.f_frsize - unwritten
            self._look_at_disk = time.monotonic() + _DISK_SECONDS
        return NO_SPACE if self._free < self.limits.free_bytes else None

    def recipient(self, given: str) -> str | None:
        """The address, with its domain as the settings spell it, if it is one of ours."""
        archive = self._settings.archive
        if given.lower() == "postmaster":  # RFC 5321, 4.5.1
            return f"postmaster@{archive.domain}"
        local, _, domain = given.rpartition("@")
        if domain.lower() not in (archive.domain, self._domain) or not local.isprintable():
            return None
        own, name = archive.address.rpartition("@")[0], local.lower()
        if name == own or name in ROLES:
            return f"{name}@{archive.domain}"
        if name.startswith(own + "+"):
            return f"{own}{local[len(own) :]}@{archive.domain}"
        return f"{local}@{archive.domain}" if self._outbox.is_return_address(given) else None

    def store(
        self, spool: Spool, peer: Peer, sender: str, recipients: list[str]
    ) -> asyncio.Task[int]:
        unique = list(dict.fromkeys(recipients))
        adding = self.inbox.add(spool, int(self._clock()), peer.trusted, sender, unique)
        task = asyncio.create_task(adding)
        self._storing.add(task)
        task.add_done_callback(self._storing.remove)
        task.add_done_callback(lambda _: spool.discard())
        return task
