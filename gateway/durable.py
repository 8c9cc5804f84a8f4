"""Writes files so that a crash leaves either the old content or the new."""

import os
import tempfile
from collections.abc import Iterable
from pathlib import Path


def _sync_directory(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _make_folder(path: Path) -> None:
    if not path.is_dir():
        _make_folder(path.parent)
        path.mkdir(exist_ok=True)
        _sync_directory(path.parent)


def move_durably(source: Path, target: Path) -> None:
    """Give a file that is synced its lasting name."""
    _make_folder(target.parent)
    source.replace(target)
    _sync_directory(target.parent)


def write_durably(path: Path, pieces: Iterable[bytes], *, scratch: Path | None = None) -> None:
    """Create or replace a file. Until it is whole it is NAME.tmp, beside it or in `scratch`."""
    _make_folder(scratch or path.parent)
    descriptor, temporary = tempfile.mkstemp(dir=scratch or path.parent, suffix=".tmp")
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.writelines(pieces)
            file.flush()
            os.fsync(descriptor)
        move_durably(Path(temporary), path)
    finally:
        Path(temporary).unlink(missing_ok=True)
