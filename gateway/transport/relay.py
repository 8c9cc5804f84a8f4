"""Hands a mail over: to the relay by SMTP or, without one, to a Maildir.

aiosmtplib connects, secures and logs in. It can neither pipeline nor stream, so the three
commands that carry a mail are spoken here.
"""

import asyncio
import math
import os
import re
import ssl
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from ipaddress import ip_address
from itertools import chain
from pathlib import Path

import aiosmtplib

from gateway.config import Settings
from gateway.config.mail import Relay
from gateway.durable import write_durably
from gateway.errors import OperatorError

CONNECT_SECONDS = 30.0
STALL_SECONDS = 600.0  # RFC 5321, 4.5.3.2.6: giving up sooner makes duplicates
_WRITE_BYTES = 64_000
_LONGEST_REPLY = 100  # lines

# Postfix and Exim keep back what they think of us until RCPT.
_ABOUT_US = re.compile(
    r"^530|\b5\.1\.[78]\b|relay(ing)? (access )?(is )?(denied|not (permitted|allowed))"
    r"|(unable|not permitted) to relay|(sender address|client host|helo command) rejected"
    r"|sender verify failed|authentication (is )?required|not authenticated",
    re.I,
)


class RelayUnavailable(Exception):
    """No mail can go this way at present. It is no fault of the mail or its recipient."""


class Refused(Exception):
    """The relay's answer to this one mail, which may be `final`."""

    def __init__(self, reply: str, *, about_us: bool = False) -> None:
        super().__init__(reply)
        self.code, self.text = int(reply[:3]), reply[4:]
        self.final = self.code >= 500 and not about_us


@dataclass(frozen=True)
class Envelope:
    name: str  # the same at each attempt
    sender: str
    recipient: str
    size: int
    pieces: Iterable[bytes]  # as `compose` makes them, which need no dot-stuffing


class Connection:
    """A connection to the relay, opened when it is needed and kept for the next mail."""

    def __init__(self, settings: Settings, relay: Relay) -> None:
        self._relay = relay
        self._hostname = settings.hostname
        self._offers: dict[str, str] = {}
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
        relay = self._relay
        implicit = relay.tls == "implicit" or (relay.tls == "auto" and relay.port == 465)
        secure = implicit or relay.tls == "starttls" or not is_loopback(relay.host)
        try:
            client = aiosmtplib.SMTP(
                hostname=relay.host,
                port=relay.port,
                local_hostname=self._hostname,
                timeout=CONNECT_SECONDS,
                use_tls=implicit,
                start_tls=secure and not implicit,  # True insists on it
                tls_context=await asyncio.to_thread(_trust, relay.ca_file) if secure else None,
                username=relay.username,
                password=_password(relay) if relay.username else None,
            )
            await client.connect()
            try:
                if client.is_ehlo_or_helo_needed:
                    await client.ehlo()
            except BaseException:
                client.close()
                raise
        except (aiosmtplib.SMTPException, OSError, ValueError, OperatorError) as error:
            raise RelayUnavailable(f"relay {relay.host}:{relay.port}: {error}") from error
        if client.transport is None:
            raise RelayUnavailable(f"relay {relay.host}:{relay.port} hung up")
        self._offers = client.esmtp_extensions
        self._reader, self._writer = _take_over(client)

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
            with suppress(RelayUnavailable):  # relays hang up on the idle, or after so many mails
                return await self._send(envelope)
        await self.open()
        return await self._send(envelope)

    async def _send(self, envelope: Envelope) -> None:
        commands = self._commands(envelope)
        try:
            async with asyncio.timeout(STALL_SECONDS) as stall:
                await self._announce(commands)
                batch = b""
                for piece in envelope.pieces:
                    batch += piece
                    if len(batch) >= _WRITE_BYTES:
                        await self._write(batch)
                        await asyncio.sleep(0)  # a relay that keeps up would never make us yield
                        stall.reschedule(asyncio.get_running_loop().time() + STALL_SECONDS)
                        batch = b""
                await self._write(batch + b".\r\n")
                if not (reply := await self._reply()).startswith("2"):
                    raise Refused(reply)
        except BaseException as error:
            # Inside DATA, hanging up is the only way to take a mail back.
            self.close(politely=isinstance(error, Refused | RelayUnavailable))
            raise

    def _commands(self, envelope: Envelope) -> list[bytes]:
        if envelope.size > self.size_limit:
            raise Refused(f"552 5.3.4 Message too large: the relay takes {self.size_limit} bytes")
        utf8 = "" if (envelope.sender + envelope.recipient).isascii() else " SMTPUTF8"
        if utf8 and "smtputf8" not in self._offers:
            raise Refused("553 5.6.7 The relay lacks SMTPUTF8, which this address needs")
        lines = (f"MAIL FROM:<{envelope.sender}>{utf8}", f"RCPT TO:<{envelope.recipient}>", "DATA")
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
                if reply.startswith("421") or (step == 0 and b" SMTPUTF8" not in command):
                    raise RelayUnavailable(f"the relay said: {reply}")
                raise Refused(reply, about_us=step == 0 or bool(_ABOUT_US.search(reply)))

    async def _write(self, data: bytes) -> None:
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


async def check(settings: Settings) -> str:
    """Connect, secure and log in, but send nothing. Says what it found, or raises OperatorError."""
    if (relay := settings.relay) is None:
        return f"no relay: mail goes to the Maildir {settings.archive.data_dir / 'sent'}"
    connection = Connection(settings, relay)
    try:
        await connection.open()
    except RelayUnavailable as error:
        raise OperatorError(str(error)) from None
    connection.close()
    if connection.size_limit < settings.limits.reply_bytes:
        raise OperatorError(
            f"relay {relay.host}:{relay.port} takes mail of {connection.size_limit} bytes at most;"
            " set limits.reply_bytes no higher"
        )
    return f"relay {relay.host}:{relay.port} answers" + (
        f" and accepts the login {relay.username}" if relay.username else ""
    )


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


@cache
def _trust(ca_file: Path | None) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=ca_file)
    except OSError as error:
        raise OperatorError(f"relay.ca_file: {ca_file}: {error}") from None


def _password(relay: Relay) -> str:
    """Read afresh for each connection, so that a corrected file needs no restart."""
    credentials = os.environ.get("CREDENTIALS_DIRECTORY")
    path = relay.password_file or (Path(credentials, "relay-password") if credentials else None)
    if path is None:
        raise OperatorError("set relay.password_file, or the systemd credential relay-password")
    try:
        password = path.read_text(encoding="utf-8-sig").strip()
    except UnicodeDecodeError:
        raise OperatorError(f"{path} is not UTF-8; save the file as UTF-8") from None
    if not password or not password.isprintable():
        raise OperatorError(f"{path} should hold the password alone, on one line")
    return password
