"""The data directory: making it, its secret key, and its locks."""

import fcntl
import os
import secrets
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from gateway.config import Settings
from gateway.durable import write_durably
from gateway.errors import OperatorError
from gateway.store.database import connect, is_transient, scalar
from gateway.store.schema import migrate

SECRET_BYTES = 32
OLDEST_SQLITE = (3, 35)  # RETURNING and DROP COLUMN
UNFINISHED = "unfinished.db"  # the database of a backup, until all else is copied


@contextmanager
def lock(data_dir: Path, name: str, *, wait: bool = True) -> Iterator[None]:
    """Hold a lock that ends with the process. Without `wait`, raises BlockingIOError if taken."""
    (data_dir / "locks").mkdir(exist_ok=True)
    with (data_dir / "locks" / name).open("w") as file:
        fcntl.flock(file, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        yield


def is_serving(settings: Settings) -> bool:
    """Whether a daemon runs on this data directory."""
    try:
        with lock(settings.archive.data_dir, "daemon", wait=False):
            return False
    except OSError as error:
        return isinstance(error, BlockingIOError)


def _check_sqlite() -> None:
    needed, found = ".".join(map(str, OLDEST_SQLITE)), sqlite3.sqlite_version
    if sqlite3.sqlite_version_info < OLDEST_SQLITE:
        raise OperatorError(f"SQLite {needed} or later is needed, and this Python has {found}")
    with closing(sqlite3.connect(":memory:")) as db:
        try:
            db.execute("CREATE VIRTUAL TABLE words USING fts5 (text)")
            db.execute("SELECT json('1')")
        except sqlite3.OperationalError as error:
            raise OperatorError(f"SQLite needs FTS5 and JSON, and {found} says: {error}") from None


def prepare(settings: Settings) -> bytes:
    """Make or upgrade the data directory. Returns the key that signs mail and hides readers."""
    _check_sqlite()
    data_dir = settings.archive.data_dir
    if (data_dir / UNFINISHED).exists():
        raise OperatorError(f"{data_dir} is a backup that was not finished; use another backup")
    data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    if os.geteuid() == 0 != data_dir.stat().st_uid:  # root's files would lock the daemon out
        owner = data_dir.owner()
        raise OperatorError(f"{data_dir} belongs to {owner}; run this as `sudo -u {owner} gateway`")
    with lock(data_dir, "prepare"):
        key, path = data_dir / "secret", settings.database
        # Starting afresh would give numbers out again, and take every paper's file for a stray.
        used = key.exists() or any(data_dir.glob("files/*/*"))
        if used and not (path.exists() and path.stat().st_size):
            raise OperatorError(f"{path} is missing or empty; restore it from a backup")
        try:
            with closing(connect(path)) as db:
                path.chmod(0o600)
                migrate(db)
                is_new = not scalar(
                    db, "SELECT 1 FROM sent_mail UNION ALL SELECT 1 FROM usage_events"
                )
        except sqlite3.DatabaseError as error:
            advice = "" if is_transient(error) else "; restore it from a backup"
            raise OperatorError(f"{path}: {error}{advice}") from None
        if is_new and not key.exists():
            write_durably(key, [secrets.token_bytes(SECRET_BYTES)])
        if not key.exists() or key.stat().st_size != SECRET_BYTES:
            raise OperatorError(
                f"{key} is missing or damaged; restore it from a backup. If there is none, write"
                f" {SECRET_BYTES} random bytes to it; `forget` then cannot unlink earlier use"
            )
        return key.read_bytes()
