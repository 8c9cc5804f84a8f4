"""Files of records: what format one has, told by its content; and JSON Lines or a JSON array."""

import gzip
import io
import json
import re
import tarfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import chain, islice
from pathlib import Path
from typing import IO

from gateway.transfer import abs_records, bibtex_entries, spreadsheets, tables
from gateway.transfer.options import ImportOptions
from gateway.transfer.record import Fault, Record, parsed

__all__ = ["Fault", "Record", "expected", "read"]

_DECODER = json.JSONDecoder(strict=False)  # allows a raw tab or line break inside a string
_BETWEEN = re.compile(r"[\s\[\],\ufeff]*")
_UNDECODED = re.compile(r"[\udc80-\udcff]")
_JSON = re.compile(r'\s*(?:\{|\[\s*(?:[{\]]|$))|(?:.*\n){1,6}?\s*\{ ?"')
_DAMAGE = (EOFError, zlib.error, gzip.BadGzipFile, tarfile.TarError)
_NOT_UTF8 = "it is not UTF-8; save it so, or give its encoding, such as --encoding cp1252 or utf-16"


def read(path: Path, options: ImportOptions | None = None) -> Iterator[Record | Fault]:
    """Each record of a file, gzipped or not. A bad one does not stop the rest."""
    options = options or ImportOptions()
    try:
        with _opened(path) as stream:
            head = stream.peek(512)
            if head[257:262] == b"ustar":
                yield from _bundle(stream, str(path), options)
            elif head.startswith(tables.WORKBOOKS):
                yield from spreadsheets.read_workbook(stream.read(), str(path), options)
            else:
                yield from _text(stream, str(path), options)
    except _DAMAGE as error:
        yield Fault(str(path), f"the file is damaged or cut short ({error})")


def expected(path: Path) -> int:
    """About how many records a file holds, for a progress bar. A pipe cannot be read twice."""
    count = 0
    if path.is_file():
        with suppress(*_DAMAGE), _opened(path) as stream:
            for line in stream:
                count += line.startswith((b"{", b"Paper:", b"arXiv:", b"  {"))
    return count


@contextmanager
def _opened(path: Path) -> Iterator[io.BufferedReader]:
    with path.open("rb") as file:
        zipped = file.peek(2)[:2] == b"\x1f\x8b"
        yield io.BufferedReader(gzip.GzipFile(fileobj=file)) if zipped else file


def _bundle(stream: IO[bytes], name: str, options: ImportOptions) -> Iterator[Record | Fault]:
    with tarfile.open(fileobj=stream, mode="r|") as bundle:
        found = False
        for member in bundle:
            hidden = Path(member.name).name.startswith(".")  # macOS adds a ._ file for each
            if member.isfile() and member.name.lower().endswith(".abs") and not hidden:
                found = True
                data = bundle.extractfile(member).read()  # type: ignore[union-attr]
                yield from _text(io.BytesIO(data), f"{name}, {member.name}", options)
        if not found:
            yield Fault(name, "this tar file holds no .abs record; unpack any other records first")


def _text(stream: IO[bytes], name: str, options: ImportOptions) -> Iterator[Record | Fault]:
    file = io.TextIOWrapper(stream, options.encoding, "surrogateescape")
    try:
        opening = list(islice(file, 50))
        start = "".join(opening).lstrip()
        first = start.partition("\n")[0].strip()
        if "\0" in first[:4]:
            yield Fault(name, _NOT_UTF8)
        elif re.match(r"-{5,}\s*\n\s*\\\\|\\\\", start):
            yield from _abstracts("".join(opening) + file.read(), name)
        elif (first.startswith("[") and _JSON.match(start)) or first == "{":
            yield from _json("".join(opening) + file.read(), name, 1, options)
        elif _JSON.match(start):
            for number, line in enumerate(chain(opening, file), 1):
                yield from _json(line, name, number, options)
        elif first:
            yield from _catalogue("".join(opening) + file.read(), name, options)
        else:
            options.tell(f"{name} is empty")
    except UnicodeError:
        yield Fault(name, f"it is not in the encoding {options.encoding}")


def _catalogue(text: str, name: str, options: ImportOptions) -> Iterator[Record | Fault]:
    if found := _UNDECODED.search(text):
        line = text.count("\n", 0, found.start()) + 1
        yield Fault(f"{name}, line {line}", _NOT_UTF8)
    elif bibtex_entries.ENTRY.search(text):
        yield from bibtex_entries.read(text, name, options)
    else:
        yield from spreadsheets.read_csv(text, name, options)


def _json(text: str, name: str, line: int, options: ImportOptions) -> Iterator[Record | Fault]:
    """The objects in a text, whether or not they stand in an array."""
    start = end = 0
    while (at := _BETWEEN.match(text, end).end()) < len(text):  # type: ignore[union-attr]
        line += text.count("\n", start, at)
        start, place = at, f"{name}, line {line}"
        try:
            if text[start] != "{":
                raise json.JSONDecodeError('expecting a JSON object, {"id": ...}', text, start)
            value, end = _DECODER.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            yield Fault(place, f"it is not valid JSON ({getattr(error, 'msg', 'too large')})")
            indent = text[text.rfind("\n", 0, start) + 1 : start].replace("[", "")
            end = text.find(f"\n{indent}{{", start)
            if end < 0:
                return
            continue
        undecoded = not text.isascii() and _UNDECODED.search(text, start, end)
        if options.columns:
            chosen, others = options.mapped(value)
            value = others | chosen
        yield Fault(place, _NOT_UTF8) if undecoded else parsed(value, place)


def _abstracts(text: str, name: str) -> Iterator[Record | Fault]:
    """Records in arXiv's layout, each under a rule of dashes."""
    line = 1
    for part in abs_records.NEXT_RECORD.split(text):
        place = f"{name}, line {line}"
        line += part.count("\n")
        if _UNDECODED.search(part):
            yield Fault(place, _NOT_UTF8)
        elif part.strip("-\\ \n"):
            try:
                yield parsed(abs_records.mapping(part), place)
            except ValueError as error:
                yield Fault(place, str(error))
