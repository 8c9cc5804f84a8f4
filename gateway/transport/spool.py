"""Holds a message while it arrives: in memory if it is small, else in a file."""

import asyncio
import hashlib
import os
import tempfile
from pathlib import Path

from gateway.message.dkim_signatures import MAX_HEAD

SMALL_BYTES = MAX_HEAD  # so a small message is whole in what is read for its header
_BUFFER_BYTES = 512_000


def discard_all(folder: Path, pid: int) -> None:
    """Delete what a process that has ended was receiving. None of it had been promised."""
    for path in folder.glob(f"{pid}-*"):
        path.unlink(missing_ok=True)


class Spool:
    """Disk and hash work on a thread, a buffer behind the network. Always `discard` it after."""

    def __init__(self, folder: Path) -> None:
        self.size = 0
        self.path: Path | None = None
        self._folder = folder
        self._pieces: list[bytes] = []
        self._written = 0
        self._hash = hashlib.sha256()
        self._writing: asyncio.Future[None] | None = None

    async def add(self, data: bytes) -> None:
        self._pieces.append(data)
        self.size += len(data)
        if self.size - self._written > _BUFFER_BYTES:
            await self._write_behind(sync=False)

    async def finish(self) -> tuple[bytes | Path, str | None]:
        """The message if it is small; else its file, synced, and its digest."""
        if self.size <= SMALL_BYTES:
            return b"".join(self._pieces), None
        await self._write_behind(sync=True)
        await self._written_out()
        assert self.path
        return self.path, self._hash.hexdigest()

    def discard(self) -> None:
        self._pieces = []
        if self._writing:
            self._writing.add_done_callback(self._remove)
            self._writing = None

    def _remove(self, writing: asyncio.Future[None]) -> None:
        writing.exception()  # of no interest any more
        if self.path:
            self.path.unlink(missing_ok=True)

    async def _written_out(self) -> None:
        if self._writing:
            await asyncio.shield(self._writing)

    async def _write_behind(self, *, sync: bool) -> None:
        await self._written_out()
        pieces, self._pieces, self._written = self._pieces, [], self.size
        self._writing = asyncio.get_running_loop().run_in_executor(None, self._write, pieces, sync)

    def _write(self, pieces: list[bytes], sync: bool) -> None:
        if self.path is None:
            descriptor, name = tempfile.mkstemp(prefix=f"{os.getpid()}-", dir=self._folder)
            os.close(descriptor)
            self.path = Path(name)
        data = b"".join(pieces)
        self._hash.update(data)
        with self.path.open("ab") as file:
            file.write(data)
            if sync:
                file.flush()
                os.fsync(file.fileno())
