"""Opens tar, zip and compressed files in memory, under limits. Nothing is written to disk."""

import bz2
import gzip
import io
import lzma
import posixpath
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from typing import IO, Any

from gateway.errors import Problem

MOST_BYTES = 200_000_000  # unpacked, over all of a submission's bundles
MOST_FILES = 5_000
MOST_DEPTH = 2  # a bundle in a bundle is opened; one deeper is kept as it is

_OPENERS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    rb"\x1f\x8b\x08": gzip.open,
    rb"BZh\d1AY&SY": bz2.open,
    rb"\xfd7zXZ\0": lzma.open,
}
_NAME = re.compile(r"(?i)\.(?:zip|tgz|tar(?:\.\w+)?)$")
_READABLE = re.compile(rb"%PDF|\\doc|PK\x05\x06")  # a PDF, TeX, or an empty zip
_DAMAGE = (
    OSError, EOFError, ValueError, RuntimeError, IndexError, OverflowError,
    tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError,
)  # fmt: skip


def unpacked(files: Sequence[tuple[str, bytes]]) -> Iterator[tuple[str, bytes]]:
    """Each file that is no bundle, and each file inside those that are."""
    room = _Room()
    for name, data in files:
        room.bundle = name
        try:
            yield from _opened(name, data, room, MOST_DEPTH)
        except _DAMAGE:
            raise Problem("documents.broken_bundle", name=name) from None


class _Room:
    """What is left of the limits."""

    def __init__(self) -> None:
        self.bundle, self.bytes, self.files = "", MOST_BYTES, MOST_FILES

    def take(self, *, size: int = 0, files: int = 0) -> None:
        self.bytes -= size
        self.files -= files
        if self.bytes < 0:
            raise Problem("documents.bundle_too_large", name=self.bundle, most=MOST_BYTES)
        if self.files < 0:
            raise Problem("documents.too_many_files", name=self.bundle, most=MOST_FILES)

    def read(self, stream: IO[bytes]) -> bytes:
        whole = io.BytesIO()
        while piece := stream.read(1 << 20):
            self.take(size=whole.write(piece))
        return whole.getvalue()


def _opened(name: str, data: bytes, room: _Room, depth: int) -> Iterator[tuple[str, bytes]]:
    for magic, opener in _OPENERS.items():
        if depth and re.match(magic, data):
            name, data = posixpath.splitext(name)[0], room.read(opener(io.BytesIO(data)))
    if depth and _is_tar(data):
        members = _tar(data, room)
    elif depth and data.startswith(b"PK\3\4"):
        members = _zip(data, room)
    elif depth == MOST_DEPTH and _NAME.search(name) and not _READABLE.search(data):
        raise ValueError("named as a bundle, but nothing that can be read")
    else:
        yield name, data
        return
    for path, content in members:
        if not posixpath.basename(path).startswith("._"):  # macOS's resource forks
            yield from _opened(posixpath.normpath(path), content, room, depth - 1)


def _is_tar(data: bytes) -> bool:
    try:
        tarfile.TarInfo.frombuf(data[: tarfile.BLOCKSIZE], "utf-8", "replace")
    except tarfile.HeaderError:
        return False
    return True


def _tar(data: bytes, room: _Room) -> Iterator[tuple[str, bytes]]:
    with tarfile.open(fileobj=io.BytesIO(data), mode="r:", errors="replace") as bundle:
        for member in bundle:
            room.take(files=1, size=member.size if member.issparse() else 0)
            if member.isfile() and (stream := bundle.extractfile(member)):
                yield member.name, stream.read()
        if any(data[bundle.offset : bundle.offset + tarfile.BLOCKSIZE]):
            raise ValueError("a damaged header, which tarfile takes for the end")


def _zip(data: bytes, room: _Room) -> Iterator[tuple[str, bytes]]:
    room.take(files=data.count(b"PK\1\2"))  # counted before zipfile makes an object of each
    with zipfile.ZipFile(io.BytesIO(data)) as bundle:
        members = bundle.infolist()
        if {"[Content_Types].xml", "mimetype"} & set(bundle.namelist()):
            return  # an office document
        room.take(size=sum(member.file_size for member in members))
        for member in members:
            if member.flag_bits & 1:
                raise Problem("documents.encrypted_bundle", name=room.bundle)
            if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise ValueError("zipfile unpacks other methods without a bound on their size")
            with bundle.open(member) as stream:
                yield member.filename.replace("\\", "/"), stream.read(member.file_size + 1)
