"""Hands a mail over: to the relay by SMTP or, without one, to a Maildir.

aiosmtplib connects, secures and logs in. It can neither pipeline nor stream, so the three
commands that carry a mail are spoken here.
"""

import asyncio
import math
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain

import aiosmtplib

from gateway.addresses import for_wire
from gateway.config import Settings
from gateway.config.mail import Relay
from gateway.durable import write_durably
from gateway.errors import OperatorError
from gateway.message.compose import as_seven_bit
from gateway.transport import oauth
from gateway.transport.login import password_of, tls_of
from gateway.transport.refusals import Cause, Refused, RelayUnavailable, Step

CONNECT_SECONDS = 30.0
STALL_SECONDS = 600.0  # RFC 5321, 4.5.3.2.6: giving up sooner makes duplicates
_WRITE_BYTES = 64_000
_LONGEST_REPLY = 100  # lines

_STEPS: tuple[Step, ...] = ("MAIL", "RCPT", "DATA")


@dataclass(frozen=True)
class Envelope:
    name: str  # the same at each attempt
    sender: str
    recipient: str
    size: int
    pieces: Iterable[bytes]  # as `compose` makes them, which need no dot-stuffing
    eight_bit: bool = False


class Connection:
    """A connection to the relay, opened when it is needed and kept for the next mail."""

    def __init__(self, settings: Settings, relay: Relay) -> None:
        self._settings, self._relay = settings, relay
        self._offers: dict[str, str] = {}
        self._used = False  # for an earlier mail
        self._reader = asyncio.StreamReader()
        self._writer: asyncio.StreamWriter | None = None

    @property
    def is_open(self) -> bool:
        return self._writer is not None

    @property
    def size_limit(self) -> float:
        limit = self._offers.get("size", "").strip()
        return (int(limit) if limit.isdecimal() else 0) or math.inf

    async def open(self) -> None:
        relay, settings = self._relay, self._settings
        by_token = relay.login == "xoauth2"
        token = partial(asyncio.to_thread, oauth.access_token, settings)
        try:
            tls, implicit = await asyncio.to_thread(tls_of, relay)
            client = aiosmtplib.SMTP(
                hostname=relay.host,
                port=relay.port,
                local_hostname=settings.hostname,
                timeout=CONNECT_SECONDS,
                use_tls=implicit,
                start_tls=bool(tls) and not implicit,  # True insists on it
                tls_context=tls,
                username=relay.username or (settings.archive.address if by_token else None),
                password=password_of(relay) if relay.username and not by_token else None,
                oauth_token_generator=token if by_token else None,
            )
            await client.connect()
            try:
                if client.is_ehlo_or_helo_needed:
                    await client.ehlo()
            except BaseException:
                client.close()
                raise
        except (aiosmtplib.SMTPException, OSError, ValueError, OperatorError) as error:
            if by_token and isinstance(error, aiosmtplib.SMTPAuthenticationError):
                oauth.discard(settings)
            passing = isinstance(error, OSError) or 400 <= getattr(error, "code", 0) < 500
            reason = f"relay {relay.host}:{relay.port}: {error}"
            raise RelayUnavailable(reason, refuses_us=not passing) from error
        if client.transport is None:
            raise RelayUnavailable(f"relay {relay.host}:{relay.port} hung up")
        self._offers = client.esmtp_extensions
        self._reader, self._writer = _take_over(client)
        self._used = False

    def close(self, *, politely: bool = True) -> None:
        if writer := self._writer:
            self._writer = None
            if politely and not writer.is_closing():
                writer.write(b"QUIT\r\n")
                writer.close()
            else:
                writer.transport.abort()

    async def deliver(self, envelope: Envelope) -> None:
        if self.is_open:
            self._used = True
            with suppress(RelayUnavailable):  # relays hang up on the idle, or after so many mails
                return await self._send(envelope)
        await self.open()
        return await self._send(envelope)

    async def try_sender(self, sender: str, recipient: str) -> None:
        """Many relays say only at RCPT what they think of the sender."""
        async with asyncio.timeout(CONNECT_SECONDS):
            await self._announce(self._commands(Envelope("", sender, recipient, 0, ()))[:2])

    async def _send(self, envelope: Envelope) -> None:
        if envelope.eight_bit and "8bitmime" not in self._offers:
            envelope = replace(envelope, pieces=as_seven_bit(envelope.pieces), eight_bit=False)
        commands = self._commands(envelope)
        try:
            async with asyncio.timeout(STALL_SECONDS) as stall:
                await self._announce(commands)
                batch = bytearray()
                for piece in envelope.pieces:
                    batch += piece
                    if len(batch) >= _WRITE_BYTES:
                        await self._write(batch)
                        await asyncio.sleep(0)  # a relay that keeps up would never make us yield
                        stall.reschedule(asyncio.get_running_loop().time() + STALL_SECONDS)
                        batch = bytearray()
                await self._write(batch + b".\r\n")
                reply = await self._reply()
        except BaseException as error:
            # Inside DATA, hanging up is the only way to take a mail back.
            self.close(politely=isinstance(error, Refused | RelayUnavailable))
            raise
        if not reply.startswith("2"):
            raise Refused(reply, "DATA")  # and the connection serves the next mail

    def _commands(self, envelope: Envelope) -> list[bytes]:
        if envelope.size > self.size_limit:
            raise Refused(
                f"552 5.3.4 Message too large: the relay takes {self.size_limit} bytes", "DATA"
            )
        utf8 = "" if (envelope.sender + envelope.recipient).isascii() else " SMTPUTF8"
        if utf8 and "smtputf8" not in self._offers:
            raise Refused("553 5.6.7 The relay lacks SMTPUTF8, which this address needs", "RCPT")
        options = " BODY=8BITMIME" * envelope.eight_bit + utf8
        lines = (
            f"MAIL FROM:<{envelope.sender}>{options}",
            f"RCPT TO:<{envelope.recipient}>",
            "DATA",
        )
        return [f"{line}\r\n".encode() for line in lines]

    async def _announce(self, commands: list[bytes]) -> None:
        pipelined = "pipelining" in self._offers
        for step, command in enumerate(commands):
            try:
                if not pipelined or step == 0:
                    await self._write(b"".join(commands) if pipelined else command)
                reply = await self._reply()
            except OSError as error:
                raise RelayUnavailable(f"the relay broke off: {error}") from error
            if not reply.startswith("223"[step]):
                if reply.startswith("421") and self._used:
                    raise RelayUnavailable(f"the relay said: {reply}")
                # With SMTPUTF8, a refusal of MAIL may be about the recipient.
                raise Refused(reply, "DATA" if b" SMTPUTF8" in command else _STEPS[step])

    async def _write(self, data: bytes | bytearray) -> None:
        if self._writer is None or self._writer.is_closing():
            raise ConnectionResetError("connection lost")
        self._writer.write(data)
        await self._writer.drain()

    async def _reply(self) -> str:
        texts: list[bytes] = []
        with suppress(ValueError):  # an endless line
            while (
                len(texts) < _LONGEST_REPLY
                and (line := await self._reader.readline())[:3].isdigit()
            ):
                texts.append(line[4:].strip())
                if line[3:4] != b"-":
                    return b" ".join([line[:3], *texts]).decode(errors="replace")
        raise ConnectionResetError("no SMTP reply came")


def _take_over(client: aiosmtplib.SMTP) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
    """The only use of aiosmtplib's internals: its protocol is taken off its transport."""
    transport, reader = client.transport, asyncio.StreamReader()
    assert transport is not None
    protocol = asyncio.StreamReaderProtocol(reader)
    transport.set_protocol(protocol)
    protocol.connection_made(transport)
    return reader, asyncio.StreamWriter(transport, protocol, reader, asyncio.get_running_loop())  # type: ignore[arg-type]


class Maildir:
    """DATA_DIR/sent, in place of a relay."""

    is_open = True

    def __init__(self, settings: Settings) -> None:
        self._root = settings.archive.data_dir / "sent"

    def close(self) -> None:
        pass

    async def deliver(self, envelope: Envelope) -> None:
        (self._root / "cur").mkdir(parents=True, exist_ok=True)
        pieces = chain([f"Return-Path: <{envelope.sender}>\r\n".encode()], envelope.pieces)
        lines = (piece.replace(b"\r\n", b"\n") for piece in pieces)
        path = self._root / "new" / envelope.name
        await asyncio.to_thread(write_durably, path, lines, scratch=self._root / "tmp")


async def check(settings: Settings, sender: str) -> str:
    """Log in and name a sender, but send nothing. Says what it found, or raises OperatorError."""
    if (relay := settings.relay) is None:
        return f"no relay: mail goes to the Maildir {settings.archive.data_dir / 'sent'}"
    connection, name = Connection(settings, relay), f"relay {relay.host}:{relay.port}"
    try:
        await connection.open()
        await connection.try_sender(sender, for_wire(settings.archive.operators[0]))
    except RelayUnavailable as error:
        raise OperatorError(str(error)) from None
    except TimeoutError:
        raise OperatorError(f"{name} does not answer MAIL FROM") from None
    except Refused as refusal:
        if refusal.cause is not Cause.MAIL:
            hint = '. If it takes only the archive\'s own address, set relay.sender = "fixed"'
            raise OperatorError(
                f"{name} refuses mail from {sender}: {refusal}{hint * (relay.sender != 'fixed')}"
            ) from None
    finally:
        connection.close()
    if connection.size_limit < settings.limits.reply_bytes:
        raise OperatorError(
            f"{name} takes mail of {connection.size_limit} bytes at most;"
            " set limits.reply_bytes no higher"
        )
    login = f"the login {relay.username} and " if relay.username else ""
    return f"{name} answers and accepts {login}our sender"
