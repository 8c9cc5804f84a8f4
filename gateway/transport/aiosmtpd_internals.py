"""Every use of aiosmtpd's private parts. Read it again when the pinned version changes."""

import asyncio
import logging
import re
from collections import defaultdict
from collections.abc import Sequence

from aiosmtpd.smtp import SMTP

logging.getLogger("mail.log").setLevel(logging.ERROR)  # it logs each command, with its address

_PLAIN_PATH = re.compile(r"<([\w+=-]+(?:\.[\w+=-]+)*@[\w-]+(?:\.[\w-]+)*)>\s*(.*)", re.ASCII)
_HARMLESS_PARAMETERS = ("AUTH=", "RET=", "ENVID=", "NOTIFY=", "ORCPT=")


class PatchedSMTP(SMTP):
    line_length_limit = 256_000  # only the read-ahead: the lines of a message have no limit
    command_size_limits: dict[str, int] = defaultdict(lambda: 1000)  # noqa: RUF012
    heard = 0.0  # when the client last said anything, by the loop's clock

    @property
    def is_encrypted(self) -> bool:
        return self._tls_protocol is not None

    def new_envelope(self) -> None:
        self._set_rset_state()  # type: ignore[no-untyped-call]

    async def read_bulk(self) -> bytes:
        return await self._reader.read(self.line_length_limit)

    def unread(self, data: bytes) -> None:
        self._reader._buffer[:0] = data  # type: ignore[attr-defined]

    async def write(self, reply: bytes) -> None:
        if self._writer.is_closing():
            raise asyncio.CancelledError  # as aiosmtpd will in a moment
        self._writer.write(reply + b"\r\n")
        await self._writer.drain()

    def hang_up(self, reply: str) -> None:
        if self._handler_coroutine and not self._writer.is_closing():
            self._handler_coroutine.cancel()
            self._writer.write(reply.encode() + b"\r\n")
            if self._writer.transport.get_write_buffer_size():  # it has stopped reading
                self._writer.transport.abort()
            self._writer.close()

    def _reset_timeout(self, duration: float | None = None) -> None:
        """aiosmtpd would make a new timer for each command, and none during DATA."""
        self.heard = self.loop.time()
        self._timeout_handle = self._timeout_handle or self._watch()

    def time_left(self) -> float:
        raise NotImplementedError

    def _watch(self) -> asyncio.TimerHandle:
        if (left := self.time_left()) <= 0:
            self.hang_up("421 4.4.2 Timed out")
        self._timeout_handle = self.loop.call_later(left if left > 0 else 1, self._watch)
        return self._timeout_handle

    def _getaddr(self, arg: str) -> tuple[str | None, str | None]:
        if plain := _PLAIN_PATH.fullmatch(arg):  # the full parser is slow
            return plain[1], plain[2]
        try:
            return super()._getaddr(arg)
        except (IndexError, AttributeError, RecursionError):  # its way with some malformed ones
            return None, None

    def _getparams(self, params: Sequence[str]) -> dict[str, str | bool] | None:
        return super()._getparams([p for p in params if not p.startswith(_HARMLESS_PARAMETERS)])
