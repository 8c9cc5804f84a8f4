"""Reads Apache's and nginx's access logs, in the common and the combined format."""

import gzip
import io
import math
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from gateway import identifiers
from gateway.config import DAY
from gateway.config.models import Usage
from gateway.errors import OperatorError

EXAMPLE = '192.0.2.1 - - [14/Mar/2026:09:26:53 +0000] "GET /pdf/2603.00001 HTTP/1.1" 200 5120'
CLOCK_SKEW = 120  # seconds by which a web server's clock may be ahead of ours
_QUOTED = r'[^"\\]*+(?:\\.[^"\\]*+)*+'
# A virtual host may come first, as in Debian's other_vhosts_access.log, and other fields last.
_LINE = re.compile(
    rf"""\s*+(?:[\w.-]+:\d+\ |[\w.-]+\ (?=\S+\ -\ \S+\ \[))?(?P<ip>\S++)\s[^\[]*+
    \[(?P<date>\d\d?/\w{{3}}/\d{{4}}):(?P<time>\d\d:\d\d:\d\d)(?:\.\d+)?\ (?P<zone>[+-]\d\d:?\d\d)\]
    \s+"(?P<request>{_QUOTED})"\s+(?P<status>\d{{3}})\s+[\d-]++
    (?:\s+"{_QUOTED}"\s+"(?P<agent>{_QUOTED})".*|(?:\s+[^"\s].*)?)\s*""",
    re.VERBOSE,
)
_TARGET = re.compile(r"GET (?:https?://[^/ ]+)?(/[^?# ]*)")


class Hit(NamedTuple):
    """A GET that succeeded."""

    at: int
    ip: str
    user_agent: str | None  # None in the common format
    path: str


@dataclass
class LogFile:
    """A log, and what going through its hits has shown about it."""

    path: Path
    now: float = math.inf
    lines: int = 0
    unreadable: int = 0
    first_unreadable: int = 0
    future: int = 0
    first_future: int = 0
    unfinished: bool = False
    days: set[int] = field(default_factory=set)

    def hits(self) -> Iterator[Hit]:
        combined = False
        for line in self._text():
            self.lines += 1
            found = _LINE.fullmatch(line)
            # Cut off before its user agent, a combined line passes for another reader's common one.
            if line[-1] != "\n" and (found["agent"] is None and combined if found else self.days):
                self.unfinished = bool(line.strip())
                break
            if not found or (at := _timestamp(found["date"], found["time"], found["zone"])) is None:
                if line.strip():
                    self.unreadable += 1
                    self.first_unreadable = self.first_unreadable or self.lines
                continue
            combined = found["agent"] is not None
            if at > self.now + CLOCK_SKEW:
                self.future += 1
                self.first_future = self.first_future or self.lines
                continue
            self.days.add(at // DAY)
            # 206 is one of the many pieces in which a PDF viewer goes on to fetch a file.
            if found["status"] in ("200", "304") and (target := _TARGET.match(found["request"])):
                yield Hit(at, found["ip"], found["agent"], target[1])
        if self.unreadable and not (self.days or self.future):
            raise OperatorError(
                f"{self.path}, line {self.first_unreadable}: not an access log in the common or"
                f" the combined format, as plain UTF-8 or gzipped. A line should read\n  {EXAMPLE}"
            )

    def _text(self) -> Iterator[str]:
        try:
            with self.path.open("rb") as file:
                opened = gzip.GzipFile(fileobj=file) if file.peek(2)[:2] == b"\x1f\x8b" else file
                yield from io.TextIOWrapper(opened, "utf-8-sig", errors="replace")
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise OperatorError(f"{self.path}: damaged, or still being packed ({error})") from None


def _timestamp(date: str, time: str, zone: str) -> int | None:
    midnight = _midnight(date, zone)
    seconds = int(time[:2]) * 3600 + int(time[3:5]) * 60 + int(time[6:])
    return None if midnight is None or seconds > DAY else midnight + seconds


@lru_cache(64)
def _midnight(date: str, zone: str) -> int | None:
    try:
        day = datetime.strptime(date + zone, "%d/%b/%Y%z")
    except ValueError:
        return None
    return int(day.timestamp()) if day.year >= 1990 else None  # else the server's clock was wrong


class Link(NamedTuple):
    paper: int | None  # None if the archive has no paper with that id
    request: bool
    link: str


class Links:
    """Tells which paper a path leads to, by the patterns in the settings."""

    def __init__(self, usage: Usage, keys: dict[str, int]) -> None:
        self._keys = keys  # by id in lower case
        self._patterns = [
            (re.compile(_expression(pattern)), request)
            for request, patterns in ((True, usage.full_text_urls), (False, usage.abstract_urls))
            for pattern in patterns
        ]

    def follow(self, path: str) -> Link | None:
        path, unknown = unquote(path).rstrip("/"), None
        for pattern, request in self._patterns:
            if not (found := pattern.fullmatch(path)):
                continue
            key, version = self._keys.get(found[1].lower()), ""
            if key is None and (wanted := identifiers.parse(found[1])):
                key = self._keys.get(wanted.id.lower())
                version = f"v{wanted.version}" if wanted.version else ""
                if key is not None and not request and found[1].lower().endswith(".pdf"):
                    return Link(key, True, f"pdf/{version}".strip("/"))  # as our own pages serve it
            if key is not None:
                link = path[: found.start(1)] + version + path[found.end(1) :]
                return Link(key, request, link.strip("/"))
            unknown = Link(None, request, "")
        return unknown


def _expression(pattern: str) -> str:
    return re.escape(pattern.rstrip("/")).replace(r"\*", "[^/]*").replace(r"\{id\}", "(.{1,200})")
