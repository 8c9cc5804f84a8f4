"""One SMTP or LMTP connection."""

import asyncio
import errno
import logging
import sqlite3
import ssl
from collections.abc import AsyncIterator, Sequence
from typing import Any, Protocol

from aiosmtpd.smtp import TLSSetupException

from gateway.config import Settings
from gateway.errors import Deferred
from gateway.transport.aiosmtpd_internals import PatchedSMTP
from gateway.transport.limits import NO_SPACE, PeerLimits
from gateway.transport.spool import Spool

log = logging.getLogger(__name__)

IDLE_SECONDS = 300.0  # RFC 5321, 4.5.3.2.7
SLOWEST_BYTES_A_SECOND = 1000
MAX_RECIPIENTS = 100  # RFC 5321, 4.5.3.1.8
MAX_ERRORS = 20
_OVERRUN_BYTES = 100_000_000  # read on past the limit, so that the client gets to hear the 552

SHUTTING_DOWN = "421 4.3.2 Shutting down; try again shortly"

_END = b"\r\n.\r\n"
_VERBS = ("MAIL", "RCPT", "DATA", "RSET", "NOOP", "QUIT", "VRFY", "HELP", "STARTTLS")
_SMTP_METHODS = [f"smtp_{verb}" for verb in (*_VERBS, "HELO", "EHLO")]
_LMTP_METHODS = [f"smtp_{verb}" for verb in (*_VERBS, "LHLO")]


class MailHandler(Protocol):
    """Where a transport hands mail in."""

    def recipient(self, given: str) -> str | None:
        """The address as it is stored, if it is one of ours."""

    def receive(
        self, spool: Spool, peer_trusted: bool, mail_from: str, recipients: Sequence[str]
    ) -> asyncio.Future[int]:
        """The message's number, once it or its effect is on disk. May raise Deferred."""


class _Hooks:
    def __dir__(self) -> list[str]:
        return ["handle_MAIL", "handle_RCPT"]

    async def handle_MAIL(
        self, server: "Session", _: Any, envelope: Any, address: str, options: list[str]
    ) -> str:
        size = next((int(o[5:]) for o in options if o[:5] == "SIZE=" and o[5:].isdecimal()), 0)
        if not address.isprintable():  # such as bytes that are not UTF-8
            return "553 5.1.7 The sender's address is malformed"
        if refusal := server.limits.refuse_mail(server.peer, size):
            return refusal
        envelope.mail_from = address
        return "250 2.1.0 OK"

    async def handle_RCPT(
        self, server: "Session", _: Any, envelope: Any, address: str, options: list[str]
    ) -> str:
        if not (recipient := server.receiver.recipient(address)):
            return "550 5.1.1 No such address here"
        if len(envelope.rcpt_tos) >= MAX_RECIPIENTS:
            return "452 4.5.3 Too many recipients"
        envelope.rcpt_tos.append(recipient)
        return "250 2.1.5 OK"


class Session(PatchedSMTP):
    def __init__(
        self,
        settings: Settings,
        receiver: MailHandler,
        limits: PeerLimits,
        tls: ssl.SSLContext | None,
    ) -> None:
        self.receiver, self.limits = receiver, limits
        self._lmtp, self._most_bytes = (
            settings.smtp.protocol == "lmtp",
            settings.limits.message_bytes,
        )
        self._spool_dir, self._errors = settings.spool_dir, 0
        self._receiving = False
        super().__init__(
            _Hooks(),
            data_size_limit=None,
            enable_SMTPUTF8=True,
            hostname=settings.hostname,
            ident="LMTP" if self._lmtp else "ESMTP",
            tls_context=tls,
            loop=asyncio.get_running_loop(),
        )
        self._deadline = self.loop.time() + 2 * IDLE_SECONDS

    def __dir__(self) -> list[str]:
        """aiosmtpd finds its commands by inspecting every attribute, on every connection."""
        return _LMTP_METHODS if self._lmtp else _SMTP_METHODS

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        first = self.transport is None  # it is called again after STARTTLS
        super().connection_made(transport)
        if first:
            self.peer = self.limits.peer_at(transport.get_extra_info("peername"))
            if refusal := self.limits.refuse_connection(self.peer):
                self.hang_up(refusal)

    def connection_lost(self, error: Exception | None) -> None:
        if self.transport:  # it is called twice if STARTTLS fails
            self.limits.leave(self.peer)
            super().connection_lost(error)

    def wind_down(self) -> None:
        """Hang up, unless a message is on its way in."""
        if not self._receiving:
            self.hang_up(SHUTTING_DOWN)

    def time_left(self) -> float:
        """Silence ends a connection, and so does a trickle that only keeps it alive."""
        return min(self.heard + IDLE_SECONDS, self._deadline) - self.loop.time()

    async def push(self, status: str | bytes) -> None:
        reply = status if isinstance(status, bytes) else status.encode(errors="replace")
        await self.write(reply)
        if reply[0] in b"45" and not self.peer.trusted and not self._receiving:
            self._errors += 1
            if self._errors >= MAX_ERRORS:
                self.hang_up("421 4.7.0 Too many errors")

    async def handle_exception(self, error: Exception) -> str:
        """aiosmtpd would refuse the mail for good, and tell the peer our exception."""
        self.new_envelope()
        return "454 4.7.0 No TLS" if isinstance(error, TLSSetupException) else _deferral(error)

    async def smtp_EHLO(self, hostname: str) -> None:
        if not hostname:
            return await self.push("501 5.5.4 Give your host name")
        assert self.session
        self.new_envelope()
        self.session.host_name, self.session.extended_smtp = hostname, True
        offers = [self.hostname, f"SIZE {self._most_bytes}", "8BITMIME"]
        offers += ["SMTPUTF8", *["STARTTLS"] * bool(self.tls_context and not self.is_encrypted)]
        return await self.push("".join(f"250-{offer}\r\n" for offer in offers) + "250 PIPELINING")

    smtp_LHLO = smtp_EHLO

    async def smtp_STARTTLS(self, arg: str) -> None:
        if self.is_encrypted:
            return await self.push("503 5.5.1 TLS is on already")
        return await super().smtp_STARTTLS(arg)  # type: ignore[no-any-return]

    async def smtp_DATA(self, arg: str) -> None:
        envelope = self.envelope
        if not (envelope and envelope.mail_from and envelope.rcpt_tos):
            return await self.push("503 5.5.1 No valid recipients")
        self.new_envelope()
        await self.push("354 End with <CR><LF>.<CR><LF>")
        self._receiving = True
        spool = Spool(self._spool_dir)
        try:
            refusal = await self._receive(spool)
        except BaseException:
            spool.discard()
            raise
        if not (reply := refusal):
            sender = "" if envelope.mail_from == "<>" else envelope.mail_from
            try:
                number = await self.receiver.receive(
                    spool, self.peer.trusted, sender, envelope.rcpt_tos
                )
                reply = f"250 2.0.0 Queued as in-{number}"
                self._deadline = self.loop.time() + 2 * IDLE_SECONDS
            except Exception as error:
                reply = _deferral(error)
        copies = len(envelope.rcpt_tos) if self._lmtp else 1  # RFC 2033, 4.2
        await self.push("\r\n".join([reply] * copies))
        self._receiving = False
        return self.wind_down() if self.limits.closing else None

    async def _receive(self, spool: Spool) -> str | None:
        """Read the message to its end, whatever goes wrong. Returns the refusal, if any."""
        refusal, size = None, 0
        async for piece in self._pieces():
            size += len(piece)
            self.heard = self.loop.time()
            self._deadline += len(piece) / SLOWEST_BYTES_A_SECOND
            if not refusal:
                try:
                    if not (refusal := self.limits.refuse_size(size, len(piece))):
                        await spool.add(piece)
                except OSError as error:
                    refusal = _deferral(error)
            if refusal:
                spool.discard()
                if size > self._most_bytes + _OVERRUN_BYTES:
                    self.hang_up(refusal)
                    break
        return refusal

    async def _pieces(self) -> AsyncIterator[bytes]:
        """The message in bulk, unstuffed. Only CRLF.CRLF ends it (RFC 5321, 4.1.1.4)."""
        held, skip = b"\r\n", 2  # the line end of DATA stands before the first line
        while more := await self.read_bulk():
            data = held + more
            dotted = b"." in data  # base64 has none, and this search is far the quickest
            if dotted and (end := data.find(_END)) >= 0:
                self.unread(data[end + len(_END) :])
                yield data[: end + 2].replace(b"\r\n.", b"\r\n")[skip:]
                return
            cut = len(data) - next(n for n in range(4, -1, -1) if data.endswith(_END[:n]))
            data, held = data[:cut], data[cut:]
            if data:
                yield (data.replace(b"\r\n.", b"\r\n") if dotted else data)[skip:]
                skip = 0
        raise ConnectionResetError


def _deferral(error: Exception) -> str:
    """Our own failure is always temporary, so that the sender keeps the mail."""
    if isinstance(error, Deferred):
        return f"451 4.7.1 {error}"
    if isinstance(error, OSError | sqlite3.OperationalError):
        log.warning("mail deferred: %s", error)
    else:
        log.error("mail deferred", exc_info=error)
    no_space = getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
    if no_space or getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL:
        return NO_SPACE
    return "451 4.3.0 Local trouble; try again later"
