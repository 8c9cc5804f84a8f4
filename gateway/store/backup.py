"""Copies a data directory while it is in use."""

import os
import shutil
from collections.abc import Callable, Iterable
from contextlib import closing
from pathlib import Path

from gateway.config import Settings
from gateway.errors import OperatorError
from gateway.store.database import Db, column, connect
from gateway.store.files import FileStore

Progress = Callable[[list[str], str], Iterable[str]]


def back_up(
    db: Db, settings: Settings, files: FileStore, target: Path, progress: Progress
) -> tuple[int, list[str]]:
    """Make `target` a data directory of one moment. Returns its files' count, and any unsound."""
    data_dir = settings.archive.data_dir
    if target.exists() and any(target.iterdir()):
        raise OperatorError(f"{target} is not empty; back up into a new folder")
    target.mkdir(parents=True, exist_ok=True)
    target.chmod(0o700)
    unfinished, copies, missing = target / "unfinished.db", FileStore(target / "files"), []
    with files.unswept():
        db.execute("VACUUM INTO ?", (str(unfinished),))
        unfinished.chmod(0o600)
        with closing(connect(unfinished)) as snapshot:
            snapshot.execute("PRAGMA journal_mode = WAL")
            digests = column(snapshot, "SELECT DISTINCT digest FROM file_uses")
        for digest in progress(digests, "Files"):
            copies.path(digest).parent.mkdir(parents=True, exist_ok=True)
            if files.path(digest).exists():
                shutil.copy(files.path(digest), copies.path(digest))
            if copies.fault(digest):
                missing.append(digest)
    shutil.copy(data_dir / "secret", target)
    if settings.models_dir.is_dir():
        shutil.copytree(
            settings.models_dir, target / "models", ignore=shutil.ignore_patterns("*.tmp")
        )
    os.sync()
    unfinished.rename(
        target / settings.database.name
    )  # last, so that half a backup looks like none
    os.sync()
    return len(digests) - len(missing), missing
