"""Copies a data directory while it is in use."""

import os
import shutil
from collections.abc import Callable, Iterable
from contextlib import closing, suppress
from pathlib import Path

from gateway.config import Settings
from gateway.errors import OperatorError
from gateway.store.database import Db, column, connect
from gateway.store.directory import UNFINISHED
from gateway.store.files import FileStore

Progress = Callable[[list[str], str], Iterable[str]]


def back_up(
    db: Db, settings: Settings, files: FileStore, target: Path, now: int, progress: Progress
) -> tuple[int, list[str]]:
    """Make `target` a data directory of one moment. Returns its files' count, and any unsound."""
    data_dir, unfinished = settings.archive.data_dir, target / UNFINISHED
    if unfinished.exists():
        raise OperatorError(f"{target} holds a backup that was not finished; delete it first")
    if target.exists() and any(target.iterdir()):
        raise OperatorError(f"{target} is not empty; back up into a new folder")
    target.mkdir(parents=True, exist_ok=True)
    unfinished.touch(0o600, exist_ok=False)  # first, and renamed last: `prepare` refuses it
    target.chmod(0o700)
    copies, missing = FileStore(target / "files"), []
    with files.unswept():
        db.execute("VACUUM INTO ?", (str(unfinished),))
        with closing(connect(unfinished)) as snapshot:
            snapshot.execute("INSERT INTO backup_marks (made) VALUES (?)", (now,))
            snapshot.execute("PRAGMA journal_mode = WAL")
            digests = column(snapshot, "SELECT DISTINCT digest FROM file_uses")
        for digest in progress(digests, "Files"):
            copies.path(digest).parent.mkdir(parents=True, exist_ok=True)
            try:
                shutil.copy(files.path(digest), copies.path(digest))
            except OSError:
                if not files.fault(digest):  # one unreadable file must not cost the whole backup
                    raise
            if copies.fault(digest):
                missing.append(digest)
    shutil.copy(data_dir / "secret", target)
    with suppress(FileNotFoundError):
        left_out = shutil.ignore_patterns("*.tmp", "sentences")  # the encoder can be fetched again
        shutil.copytree(settings.models_dir, target / "models", ignore=left_out)
    os.sync()
    unfinished.rename(target / settings.database.name)
    os.sync()
    return len(digests) - len(missing), missing
