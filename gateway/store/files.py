"""Files on disk under the hash of their content.

A file is synced before any row names it. Each table that names files says so in `file_uses`, and
a file is deleted only under the database's write lock, so no row ever names a missing file.
"""

import fcntl
import hashlib
import os
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from gateway.durable import write_durably
from gateway.store.database import Db, column, scalar


@dataclass(frozen=True)
class File:
    name: str
    digest: str
    size: int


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
        """What is wrong with a file, if anything."""
        try:
            with self.path(digest).open("rb") as file:
                sound = hashlib.file_digest(file, "sha256").hexdigest() == digest
        except OSError as error:
            return error.strerror or str(error)
        return "" if sound else "its content has changed"

    def keep(self, db: Db, user: str, digests: Iterable[str]) -> None:
        """Record that `user`, such as "paper:12", needs these files."""
        for digest in digests:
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
