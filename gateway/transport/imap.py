"""A connection to a mailbox. IMAPClient blocks, so each call is made on a thread of its own."""

import asyncio
import socket
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Self, TypeVar

from imapclient import ANSWERED, FLAGGED, SEEN, IMAPClient
from imapclient.exceptions import IMAPClientAbortError, IMAPClientError, LoginError

from gateway.config import DAY, Settings
from gateway.errors import OperatorError
from gateway.message import escaping
from gateway.transport import oauth
from gateway.transport.login import password_of, tls_of

TIMEOUT = 30
POLL_SECONDS = 10.0  # where the server has no IDLE
_TAKEN = [SEEN, ANSWERED]  # Exchange keeps no flags of our own

T = TypeVar("T")


class MailboxUnavailable(OperatorError):
    """No mail can be fetched at present."""


class CommandRefused(MailboxUnavailable):
    """The server said no, or the settings are at fault. The connection is not lost."""


@dataclass(frozen=True)
class Summary:
    arrived: int
    size: int  # which some servers only estimate
    start: bytes
    marked: bool  # as `mark` leaves a message that is taken


class MailboxConnection:
    """Enter it with `async with`. It never deletes, moves or expunges."""

    def __init__(self, settings: Settings) -> None:
        assert settings.mailbox
        self._settings, self._mailbox = settings, settings.mailbox
        self._username = self._mailbox.username or settings.archive.address
        self._thread = ThreadPoolExecutor(1, "imap")
        self._client: IMAPClient = None
        self.name = f"{self._username} {self._mailbox.folder}"  # the same if the host is renamed
        self.place = f"{self._mailbox.host}:{self._mailbox.port}"
        self.validity = self.next_uid = self.count = 0

    async def __aenter__(self) -> Self:
        try:
            await self._call(self._open)
        except BaseException:
            await self.__aexit__()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        if self._client:
            with suppress(OSError):  # this wakes the thread if it waits
                self._client.socket().shutdown(socket.SHUT_RDWR)
        self._thread.submit(lambda: self._client and self._client.shutdown())
        self._thread.shutdown(wait=False)

    async def _call(self, work: Callable[[], T]) -> T:
        try:
            return await asyncio.get_running_loop().run_in_executor(self._thread, work)
        except (IMAPClientAbortError, OSError, ValueError) as error:
            raise MailboxUnavailable(f"{self.place}: {escaping.flat(str(error))}") from error
        except (IMAPClientError, OperatorError) as error:
            raise CommandRefused(f"{self.place}: {escaping.flat(str(error))}") from error

    def _open(self) -> None:
        mailbox = self._mailbox
        tls, implicit = tls_of(mailbox)
        self._client = client = IMAPClient(
            mailbox.host, mailbox.port, ssl=implicit, ssl_context=tls, timeout=TIMEOUT
        )
        client.normalise_times = False
        if tls and not implicit:
            client.starttls(tls)
        try:
            if mailbox.login == "xoauth2":
                client.oauth2_login(self._username, oauth.access_token(self._settings))
            elif (self._username + (password := password_of(mailbox))).isascii():
                client.login(self._username, password)
            else:
                client.plain_login(self._username, password)
        except LoginError as error:
            oauth.discard(self._settings)
            said = str(error).removeprefix("b'").removesuffix("'")
            raise OperatorError(f"the login {self._username} is refused: {said}") from error
        folder = client.select_folder(mailbox.folder)
        self.validity, self.count = folder[b"UIDVALIDITY"], folder[b"EXISTS"]
        self.next_uid = folder.get(b"UIDNEXT", 0)

    async def uids(self, after: int, since: int) -> list[int]:
        """In order. A few from before `since` are among them, as IMAP compares only dates."""
        criteria = ["UID", f"{after + 1}:*", "SINCE", datetime.fromtimestamp(since - DAY, UTC)]
        found = await self._call(lambda: self._client.search(criteria))
        return sorted(uid for uid in found if uid > after)  # N:* always holds the last message

    async def summary(self, uid: int, length: int) -> Summary:
        items = await self._fetch(uid, 0, length, "INTERNALDATE", "RFC822.SIZE", "FLAGS")
        arrived = items.get(b"INTERNALDATE") or datetime.now(UTC)
        marked = {*_TAKEN} <= {*items.get(b"FLAGS", ())}
        return Summary(int(arrived.timestamp()), items[b"RFC822.SIZE"], items[b"BODY[]<0>"], marked)

    async def read(self, uid: int, offset: int, length: int) -> bytes:
        """Less than `length` only at the message's end."""
        piece: bytes = (await self._fetch(uid, offset, length))[b"BODY[]<%d>" % offset]
        return piece

    async def _fetch(self, uid: int, offset: int, length: int, *more: str) -> dict[bytes, Any]:
        wanted = [*more, f"BODY.PEEK[]<{offset}.{length}>"]
        items: dict[bytes, Any] = await self._call(
            lambda: self._client.fetch([uid], wanted).get(uid, {})
        )
        if items.get(b"BODY[]<%d>" % offset) is None:
            raise CommandRefused(f"{self.place} does not hand it over")
        return items

    async def mark(self, uid: int, *, taken: bool) -> None:
        """As read and answered if it is taken, else as flagged."""
        with suppress(CommandRefused):
            flags = _TAKEN if taken else [FLAGGED]
            await self._call(lambda: self._client.add_flags([uid], flags, silent=True))

    async def wait(self, seconds: float) -> None:
        """Until there may be new mail, and no longer than this."""

        def idle() -> None:
            self._client.idle()
            self._client.idle_check(seconds)
            self._client.idle_done()

        if await self._call(lambda: self._client.has_capability("IDLE")):
            await self._call(idle)
        else:
            await asyncio.sleep(min(seconds, POLL_SECONDS))
            await self._call(self._client.noop)


async def check(settings: Settings) -> str:
    """Log in and open the folder, but fetch nothing. Raises OperatorError."""
    async with MailboxConnection(settings) as mailbox:
        return f"{mailbox.place} accepts the login; messages in the folder: {mailbox.count}"
