"""Saves a mail's attachments, and joins files that came in pieces. Call these in the pool."""

import re
from collections import Counter
from pathlib import Path

from gateway.documents import contents
from gateway.errors import Problem
from gateway.message import parsing
from gateway.store.files import File, FileStore

_PIECE = re.compile(r"(.+)\.(\d{3})")


def save_attachments(store: FileStore, raw: bytes | Path) -> tuple[File, ...]:
    message = parsing.read(raw.read_bytes() if isinstance(raw, Path) else raw)
    return tuple(store.save(a.name, a.data) for a in message.attachments)


def save_tex(store: FileStore, tex: str, others: tuple[File, ...]) -> tuple[File, ...]:
    """TeX that was typed into the body."""
    taken = any(file.name == "paper.tex" for file in others)
    return (store.save("body.tex" if taken else "paper.tex", tex.encode()),)


def merged(files: tuple[File, ...], more: tuple[File, ...]) -> tuple[File, ...]:
    """A later file takes the place of one with its name."""
    return tuple({file.name: file for file in (*files, *more)}.values())


def load(store: FileStore, files: tuple[File, ...]) -> list[tuple[str, bytes]]:
    return [(file.name, store.path(file.digest).read_bytes()) for file in files]


def save_bundled_pdf(store: FileStore, files: tuple[File, ...]) -> tuple[File, ...]:
    """The paper's PDF, taken out of its tar or zip file."""
    found = contents.examine(load(store, files)).pdf
    return (store.save(found[0].rpartition("/")[2], found[1]),) if found else ()


def join_pieces(store: FileStore, files: tuple[File, ...]) -> tuple[File, ...]:
    """The files of several mails, with the pieces NAME.001, NAME.002 and so on made into one."""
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
    for name, count in Counter(file.name for file in whole).items():
        if count > 1:
            raise Problem("submissions.same_name", name=name)
    return tuple(whole)
