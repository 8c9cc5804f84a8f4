"""Files of records: JSON Lines or a JSON array, and arXiv's .abs, singly or in a tar file."""

import gzip
import io
import json
import re
import tarfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from itertools import chain, islice
from pathlib import Path
from typing import IO

from gateway.addresses import ADDRESS
from gateway.documents.authors import split_authors
from gateway.errors import Problem
from gateway.message import fields
from gateway.taxonomy import arxiv_categories, arxiv_names, group_of
from gateway.transfer import dates
from gateway.transfer.record import Record, from_mapping

__all__ = ["Fault", "Record", "expected", "read"]

_DECODER = json.JSONDecoder(strict=False)  # allows a raw tab or line break inside a string
_BETWEEN = re.compile(r"[\s\[\],\ufeff]*")
_UNDECODED = re.compile(r"[\udc80-\udcff]")
_NEXT_ABS = re.compile(r"^(?=-{20,} *\n\s*\\\\ *$)|(?<!-\n)^(?=\\\\ *\n(?:Paper|arXiv):)", re.M)
_DAMAGE = (EOFError, zlib.error, gzip.BadGzipFile, tarfile.TarError)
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
    try:
        with _opened(path) as stream:
            tar = stream.peek(512)[257:262] == b"ustar"
            yield from (_bundle if tar else _text)(stream, str(path))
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


def _bundle(stream: IO[bytes], name: str) -> Iterator[Record | Fault]:
    with tarfile.open(fileobj=stream, mode="r|") as bundle:
        found = False
        for member in bundle:
            hidden = Path(member.name).name.startswith(".")  # macOS adds a ._ file for each
            if member.isfile() and member.name.lower().endswith(".abs") and not hidden:
                found = True
                data = bundle.extractfile(member).read()  # type: ignore[union-attr]
                yield from _text(io.BytesIO(data), f"{name}, {member.name}")
        if not found:
            yield Fault(name, "this tar file holds no .abs record; unpack any other records first")


def _text(stream: IO[bytes], name: str) -> Iterator[Record | Fault]:
    file = io.TextIOWrapper(stream, "utf-8-sig", "surrogateescape")
    lines = ((number, line) for number, line in enumerate(file, 1) if line.strip())
    number, first = next(lines, (0, ""))
    if "\0" in first[:4]:
        yield Fault(name, _NOT_UTF8)
    elif first.startswith(("-----", "\\\\")):
        yield from _abstracts(first + file.read(), name, number)
    elif first.lstrip().startswith("[") or first.strip() == "{":
        yield from _json(first + file.read(), name, number)
    else:
        opening = [(number, first), *islice(lines, 5)]
        if first and not any("{" in line for _, line in opening):
            yield Fault(name, "it holds neither JSON nor .abs records")
            return
        for at, line in chain(opening, lines):
            yield from _json(line, name, at)


def _json(text: str, name: str, line: int) -> Iterator[Record | Fault]:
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
        yield Fault(place, _NOT_UTF8) if undecoded else _record(value, place)


def _abstracts(text: str, name: str, line: int) -> Iterator[Record | Fault]:
    """Records in arXiv's layout, each under a rule of dashes."""
    for part in _NEXT_ABS.split(text):
        place = f"{name}, line {line}"
        line += part.count("\n")
        if _UNDECODED.search(part):
            yield Fault(place, _NOT_UTF8)
        elif part.strip("-\\ \n"):
            try:
                yield _record(_from_abs(fields.parse(part).values), place)
            except Problem:
                yield Fault(place, "it gives one field twice")


def _from_abs(values: dict[str, str]) -> dict[str, object]:
    id = values.get("id", "").partition(" ")[0]
    archive = group_of(id.partition("/")[0]) if "/" in id else ""
    named = (part.strip() for part in re.split("[;,]", values.get("categories", "")))
    codes = [code for name in named for code in _codes(name, archive)]
    if archive and archive not in map(group_of, codes):
        codes.insert(0, archive)
    return values | {
        "id": id,
        "authors": list(split_authors(" ".join(values.get("authors", "").split()))),
        "categories": codes,
        "owners": ADDRESS.findall(values.get("from", ""))[-1:],
        "versions": [{"date": _abs_date(line)} for line in values.get("dates", "").splitlines()],
    }


def _codes(name: str, archive: str) -> list[str]:
    """Old records name their subjects, and two archives may have a subject of one name."""
    codes = _subjects().get(name) or [w for w in name.split() if re.match(r"[a-z-]+[.-]\w", w)]
    return [max(codes, key=lambda c: group_of(c) == archive)] if name in _subjects() else codes


@cache
def _subjects() -> dict[str, list[str]]:
    codes: dict[str, list[str]] = {}
    for code in arxiv_categories():
        codes.setdefault(arxiv_names()[code], []).append(code)
    return codes


def _abs_date(line: str) -> str | None:
    """Early records quote whatever Date the author's mailer wrote. The id still gives the month."""
    try:
        return dates.written(dates.seconds(line.partition("(")[0]))
    except ValueError:
        return None


def _record(value: object, place: str) -> Record | Fault:
    try:
        return from_mapping(value, place)
    except (ValueError, OverflowError) as error:
        return Fault(place, str(error))
