"""Where mail comes in: the sockets, each connection to which is a Session."""

import asyncio
import errno
import socket
import ssl
import time
from collections.abc import Callable, Sequence
from weakref import WeakSet

from gateway.config import Settings
from gateway.config.mail import Smtp
from gateway.errors import OperatorError
from gateway.transport.limits import PeerLimits
from gateway.transport.session import SHUTTING_DOWN, MailHandler, Session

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


def bind(smtp: Smtp) -> list[socket.socket]:
    """Listening sockets, where the settings say."""
    try:
        if smtp.socket:
            with socket.socket(socket.AF_UNIX) as probe:  # is it left by a process that has ended?
                refused = probe.connect_ex(str(smtp.socket)) == errno.ECONNREFUSED
            if refused and smtp.socket.is_socket():
                smtp.socket.unlink()
            unix = socket.create_server(str(smtp.socket), family=socket.AF_UNIX)
            smtp.socket.chmod(0o666)  # open like a loopback port; its folder can narrow that
            return [unix]
        found = socket.getaddrinfo(
            smtp.host or None, smtp.port, 0, socket.SOCK_STREAM, 0, socket.AI_PASSIVE
        )
        places = dict.fromkeys((family, address) for family, *_, address in found)
        return [
            socket.create_server(address, family=family)
            for family, address in places
            if family == socket.AF_INET or len(places) == 1 or socket.has_dualstack_ipv6()
        ]
    except OSError as error:
        place = smtp.socket or f"{smtp.host}:{smtp.port}"
        raise OperatorError(f"cannot listen on {place}: {error.strerror or error}") from None


class Listener:
    def __init__(
        self, settings: Settings, receiver: MailHandler, clock: Callable[[], float] = time.time
    ) -> None:
        self._settings, self._receiver = settings, receiver
        self._limits, self._tls = PeerLimits(settings, clock), tls_context(settings.smtp)
        self._servers: list[asyncio.Server] = []
        self._sessions: WeakSet[Session] = WeakSet()

    async def start(self, sockets: Sequence[socket.socket]) -> None:
        loop = asyncio.get_running_loop()

        def session() -> Session:
            self._sessions.add(
                new := Session(self._settings, self._receiver, self._limits, self._tls)
            )
            return new

        for given in sockets:
            serve = (
                loop.create_unix_server if given.family == socket.AF_UNIX else loop.create_server
            )
            self._servers.append(await serve(session, sock=given, backlog=_BACKLOG))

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
