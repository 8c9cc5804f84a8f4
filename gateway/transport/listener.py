"""Where mail comes in: the sockets, each connection to which is a Session."""

import asyncio
import socket
import ssl
import time
from collections.abc import Callable, Sequence
from typing import Any
from weakref import WeakSet

from gateway.config import Settings
from gateway.config.mail import Smtp
from gateway.errors import OperatorError
from gateway.transport.limits import PeerLimits
from gateway.transport.session import SHUTTING_DOWN, Receiver, Session

_BACKLOG = 1024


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
        self, settings: Settings, receiver: Receiver, clock: Callable[[], float] = time.time
    ) -> None:
        self._settings, self._receiver = settings, receiver
        self._limits, self._tls = PeerLimits(settings, clock), tls_context(settings.smtp)
        self._servers: list[asyncio.Server] = []
        self._sessions: WeakSet[Session] = WeakSet()

    async def start(self, sockets: Sequence[socket.socket] = ()) -> None:
        """Listen on systemd's sockets or, without any, where the settings say."""
        loop, smtp = asyncio.get_running_loop(), self._settings.smtp

        def session() -> Session:
            self._sessions.add(
                new := Session(self._settings, self._receiver, self._limits, self._tls)
            )
            return new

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
        self._limits.closing = True
        for server in self._servers:
            server.close()
        for session in list(self._sessions):
            session.wind_down()
        deadline = time.monotonic() + timeout
        while self._limits.connections and time.monotonic() < deadline:
            await asyncio.sleep(0.01)
        for session in list(self._sessions):
            session.hang_up(SHUTTING_DOWN)
