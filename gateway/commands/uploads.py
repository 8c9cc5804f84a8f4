"""Slow work on a message and its files. The underscored functions run in another process."""

import re
import zlib
from dataclasses import replace
from pathlib import Path

from gateway.commands.workbench import Workbench
from gateway.documents import reading
from gateway.documents.reading import Reading
from gateway.errors import Problem
from gateway.message import parsing
from gateway.message.parsing import Message
from gateway.queue.inbox import IncomingMail
from gateway.store.files import File, FileStore
from gateway.transport.spool import SMALL_BYTES

_PIECE = re.compile(r"(.+)\.(\d{3})")


def _bytes(raw: bytes | Path) -> bytes:
    return raw.read_bytes() if isinstance(raw, Path) else raw


def sender(received: IncomingMail) -> str:
    """Whom a large message is from, at the cost of a small one."""
    return parsing.read(received.start(SMALL_BYTES).partition(b"\r\n\r\n")[0]).sender


def outline(raw: bytes | Path) -> Message:
    """A message with a checksum in place of each attachment, so that it is small to pass on."""
    mail = parsing.read(_bytes(raw))
    if not mail.attachments:
        return mail
    sums = tuple(replace(a, data=zlib.crc32(a.data).to_bytes(4)) for a in mail.attachments)
    return replace(mail, attachments=sums)


def attached(bench: Workbench, store: FileStore) -> tuple[File, ...]:
    """The message's attachments, saved."""
    return () if bench.raw is None else bench.run(_save_attachments, store, bench.raw)


def _save_attachments(store: FileStore, raw: bytes | Path) -> tuple[File, ...]:
    return tuple(store.save(a.name, a.data) for a in parsing.read(_bytes(raw)).attachments)


def typed(bench: Workbench, store: FileStore, name: str, text: str) -> tuple[File, ...]:
    """Text from the body, saved as a file."""
    return bench.run(_save_text, store, name, text)


def _save_text(store: FileStore, name: str, text: str) -> tuple[File, ...]:
    return (store.save(name, text.encode()),)


def joined(bench: Workbench, store: FileStore, files: tuple[File, ...]) -> tuple[File, ...]:
    """The files, with the pieces NAME.001, NAME.002 and so on made into one."""
    return bench.run(_join, store, files) if any(_PIECE.fullmatch(f.name) for f in files) else files


def _join(store: FileStore, files: tuple[File, ...]) -> tuple[File, ...]:
    whole: list[File] = []
    pieces: dict[str, dict[int, File]] = {}
    for file in files:
        if piece := _PIECE.fullmatch(file.name):
            pieces.setdefault(piece[1], {})[int(piece[2])] = file
        else:
            whole.append(file)
    for name, found in pieces.items():
        numbers = sorted(found)
        if len(numbers) < 2 or numbers[0] > 1 or numbers[-1] - numbers[0] >= len(numbers):
            raise Problem("submissions.missing_piece", name=name)
        data = b"".join(store.path(found[number].digest).read_bytes() for number in numbers)
        whole.append(store.save(name, data))
    return tuple(whole)


def read(bench: Workbench, store: FileStore, files: tuple[File, ...]) -> Reading:
    return bench.run(_read, store, files)


def _read(store: FileStore, files: tuple[File, ...]) -> Reading:
    return reading.read([(file.name, store.path(file.digest).read_bytes()) for file in files])


def saved(bench: Workbench) -> list[File]:
    """Every file that was saved for a message, whether or not a use was found for it."""
    results = (result for result in bench.results.values() if isinstance(result, tuple))
    return [file for result in results for file in result]
