"""Files of records: JSON Lines or a JSON array, and arXiv's .abs, singly or in a tar file."""

import gzip
import io
import json
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from gateway.archive.record import Record, from_mapping

__all__ = ["Fault", "Record", "read"]

_DECODER = json.JSONDecoder(strict=False)  # allows a raw tab or line break inside a string
_BETWEEN = re.compile(r"[\s\[\],\ufeff]*")
_UNDECODED = re.compile(r"[\udc80-\udcff]")
_NOT_UTF8 = "it is not UTF-8; save the file with that encoding"


@dataclass(frozen=True)
class Fault:
    """A record that cannot be used, and why."""

    place: str
    message: str

    def __str__(self) -> str:
        return f"{self.place}: {self.message}"


def read(path: Path) -> Iterator[Record | Fault]:
    """Each record of a file, gzipped or not. A bad one does not stop the rest."""
    with path.open("rb") as file:
        stream = gzip.GzipFile(fileobj=file) if file.peek(2)[:2] == b"\x1f\x8b" else file
        try:
            yield from _text(io.TextIOWrapper(stream, "utf-8-sig", "surrogateescape"), str(path))
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            yield Fault(str(path), f"the file is damaged or cut short ({error})")


def _text(file: io.TextIOBase, name: str) -> Iterator[Record | Fault]:
    lines = ((number, line) for number, line in enumerate(file, 1) if line.strip())
    number, first = next(lines, (0, ""))
    if "\0" in first[:4]:
        yield Fault(name, _NOT_UTF8)
    elif first.lstrip().startswith("[") or first.strip() == "{":
        yield from _json(first + file.read(), name, number)
    else:
        for at, line in chain([(number, first)], lines):
            yield from _json(line, name, at)


def _json(text: str, name: str, line: int) -> Iterator[Record | Fault]:
    """The objects in a text, whether or not they stand in an array."""
    start = end = 0
    while (at := _BETWEEN.match(text, end).end()) < len(text):  # type: ignore[union-attr]
        line += text.count("\n", start, at)
        start, place = at, f"{name}, line {line}"
        try:
            value, end = _DECODER.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            yield Fault(place, f"it is not valid JSON ({getattr(error, 'msg', 'too large')})")
            indent = text[text.rfind("\n", 0, start) + 1 : start].replace("[", "")
            end = text.find(f"\n{indent}{{", start)
            if end < 0:
                return
            continue
        undecoded = not text.isascii() and _UNDECODED.search(text, start, end)
        yield Fault(place, _NOT_UTF8) if undecoded else _record(value, place)


def _record(value: object, place: str) -> Record | Fault:
    try:
        return from_mapping(value, place)
    except (ValueError, OverflowError) as error:
        return Fault(place, str(error))
