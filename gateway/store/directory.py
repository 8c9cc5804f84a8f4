"""The data directory: making it, its secret key, and its locks."""

import fcntl
import os
import secrets
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from gateway.config import Settings
from gateway.errors import OperatorError
from gateway.store.database import connect
from gateway.store.files import write_durably
from gateway.store.schema import migrate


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


def prepare(settings: Settings) -> bytes:
    """Make or upgrade the data directory. Returns the key that signs mail and hides readers."""
    data_dir = settings.archive.data_dir
    data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    if os.geteuid() == 0 != data_dir.stat().st_uid:  # root's files would lock the daemon out
        owner = data_dir.owner()
        raise OperatorError(f"{data_dir} belongs to {owner}; run this as `sudo -u {owner} gateway`")
    with lock(data_dir, "prepare"), closing(connect(settings.database)) as db:
        settings.database.chmod(0o600)
        migrate(db)
        if not (data_dir / "secret").exists():
            write_durably(data_dir / "secret", secrets.token_bytes(32))
    return (data_dir / "secret").read_bytes()
