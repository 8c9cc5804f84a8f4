"""Files on disk under the hash of their content.

A file is synced before any row names it. Each table that names files says so in `file_uses`, and
a file is deleted only under the database's write lock, so no row ever names a missing file.

Disks and people damage files all the same, so each is checked against its hash before it is sent.
"""

import asyncio
import errno
import fcntl
import hashlib
import os
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from gateway.durable import write_durably
from gateway.store.database import Db, column, scalar

VERDICT_SECONDS = 600  # decay changes no time stamp, so even an untouched file is hashed again
MOST_VERDICTS = 20_000
_CHANGED = "its content has changed"
_NOT_THE_FILES_FAULT = (errno.EMFILE, errno.ENFILE, errno.ENOMEM)
_TICK_NS = 20_000_000  # two writes within this time may leave the same time stamp


@dataclass(frozen=True)
class File:
    name: str
    digest: str
    size: int


class _Checks:
    """What this process has found out about one store's files."""

    def __init__(self) -> None:
        self.verdicts: dict[str, tuple[object, str]] = {}  # the file's stamp then, and its fault
        self.unreported: dict[str, str] = {}
        self.hashing = [threading.Lock() for _ in range(256)]  # many readers, one hashing


@cache
def _checks(root: Path) -> _Checks:
    return _Checks()


@dataclass(frozen=True)
class FileStore:
    root: Path

    def path(self, digest: str) -> Path:
        return self.root / digest[:2] / digest

    def paths(self) -> Iterator[Path]:
        return self.root.glob("*/*")

    def save(self, name: str, data: bytes) -> File:
        """Put content on disk. Unless `keep` follows, `tidy` deletes it a day later."""
        digest = hashlib.sha256(data).hexdigest()
        with suppress(FileNotFoundError):
            if self.path(digest).read_bytes() == data:  # else it is damaged, and this heals it
                os.utime(self.path(digest))
                return File(name, digest, len(data))
        write_durably(self.path(digest), [data])
        return File(name, digest, len(data))

    def fault(self, digest: str) -> str:
        """What is wrong with a file, if anything. This reads all of it."""
        checks, stamp = _checks(self.root), self._stamp(digest)
        try:
            with self.path(digest).open("rb") as file:
                sound = hashlib.file_digest(file, "sha256").hexdigest() == digest
            fault = "" if sound else _CHANGED
        except OSError as error:
            if error.errno in _NOT_THE_FILES_FAULT:
                raise
            fault = error.strerror or str(error)
        if len(checks.verdicts) >= MOST_VERDICTS:
            checks.verdicts.clear()
        checks.verdicts[digest] = stamp, fault
        if fault:
            checks.unreported[digest] = fault
        return fault

    def _stamp(self, digest: str) -> object:
        """Equal to an earlier stamp only if the verdict of that time still holds."""
        try:
            stat = os.stat(f"{self.root}/{digest[:2]}/{digest}")  # noqa: PTH116 (a third of the time)
        except OSError:
            return object()
        if abs(time.time_ns() - stat.st_ctime_ns) < _TICK_NS:
            return object()
        return stat.st_ino, stat.st_size, stat.st_ctime_ns, time.monotonic() // VERDICT_SECONDS

    def _verdict(self, digest: str) -> str | None:
        checks = _checks(self.root)
        stamp, fault = checks.verdicts.get(digest, (None, ""))
        if stamp != self._stamp(digest):
            return None
        if fault:
            checks.unreported[digest] = fault
        return fault

    def is_damaged(self, digest: str) -> bool:
        return bool(self._recent_fault(digest))

    def _recent_fault(self, digest: str) -> str:
        """As `fault`, but a file that was hashed lately and has not changed is not read."""
        with _checks(self.root).hashing[int(digest[:2], 16)]:
            verdict = self._verdict(digest)
            return self.fault(digest) if verdict is None else verdict

    async def damaged(self, digests: Iterable[str]) -> dict[str, str]:
        """The faults of those that are missing or damaged. Any hashing is done in a thread."""
        found = {}
        for digest in digests:
            if (fault := self._verdict(digest)) is None:
                fault = await asyncio.to_thread(self._recent_fault, digest)
            if fault:
                found[digest] = fault
        return found

    def looks_damaged(self, file: File) -> bool:
        """Whether it is missing, of the wrong size, or known to be damaged. Nothing is read."""
        try:
            fault = "" if self.path(file.digest).stat().st_size == file.size else _CHANGED
        except FileNotFoundError as error:
            fault = str(error.strerror)
        if fault:
            _checks(self.root).unreported[file.digest] = fault
        return bool(fault or self._verdict(file.digest))

    async def take_faults(self) -> dict[str, str]:
        """The faults that this process has met since the last call and that last, by digest."""
        unreported = _checks(self.root).unreported
        lasting = await self.damaged(met := list(unreported))
        for digest in met:
            del unreported[digest]
        return lasting

    def keep(self, db: Db, user: str, digests: Iterable[str]) -> None:
        """Record that `user`, such as "paper:12", needs these files."""
        for digest in digests:
            if not in_use(db, digest):
                self.path(digest).stat()  # raises if it was swept since it was saved
            db.execute("INSERT OR IGNORE INTO file_uses VALUES (?, ?)", (user, digest))

    def release(self, db: Db, user: str) -> None:
        """`user` needs its files no longer. The next `sweep` deletes those that nobody needs."""
        db.execute("DELETE FROM file_uses WHERE user = ?", (user,))

    def offer(self, db: Db, digests: Iterable[str]) -> None:
        """Have the next `sweep` delete those of these files that nobody has kept."""
        db.executemany("INSERT OR IGNORE INTO released_files VALUES (?)", zip(digests))

    def sweep(self, db: Db) -> None:
        """Delete released files. Call this first in a transaction: deleting cannot be undone."""
        if scalar(db, "SELECT 1 FROM released_files"):
            with suppress(BlockingIOError), self._locked(fcntl.LOCK_EX | fcntl.LOCK_NB):
                for digest in column(db, "DELETE FROM released_files RETURNING digest"):
                    if not in_use(db, digest):
                        self.path(digest).unlink(missing_ok=True)

    def unswept(self) -> AbstractContextManager[None]:
        """Put off all sweeping, so that the files which a snapshot names can still be read."""
        return self._locked(fcntl.LOCK_SH)

    @contextmanager
    def _locked(self, how: int) -> Iterator[None]:
        self.root.mkdir(exist_ok=True)
        descriptor = os.open(self.root, os.O_RDONLY)
        try:
            fcntl.flock(descriptor, how)
            yield
        finally:
            os.close(descriptor)


def in_use(db: Db, digest: str) -> bool:
    return bool(scalar(db, "SELECT 1 FROM file_uses WHERE digest = ?", digest))
