"""The log of use, by mail and on the web. It knows readers only by a keyed hash."""

import hashlib
import re
import secrets
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.resources import files
from typing import Literal

from gateway.store.database import Db, column
from gateway.usage import totals
from gateway.usage.counting import HOUR, Row, changes, reach
from gateway.usage.totals import ROW

BROWSER = 0xFFFF
_NEWER_ROBOTS = ("googleother", "headlesschrome", "meta-external", "(?:claude|perplexity)-user")


@dataclass(frozen=True)
class Event:
    """One successful use of a paper."""

    paper: int
    reader: int
    at: int
    request: bool  # for the full text
    channel: Literal["mail", "web"]
    link: str = ""  # tells apart the forms and versions of one paper, for double clicks
    left_out: str = ""  # "robot" or "redelivered"


def reader_hash(secret: bytes, identity: str) -> int:
    text = identity.lower().encode(errors="replace")
    digest = hashlib.blake2b(text, key=secret, person=b"reader", digest_size=8).digest()
    return int.from_bytes(digest, signed=True)


def web_reader(secret: bytes, ip: str, user_agent: str) -> int:
    """The bits in BROWSER are the same from any address, and so on both sides of a proxy."""
    whole = reader_hash(secret, f"{ip.removeprefix('::ffff:')} {user_agent}")
    return whole & ~BROWSER | _browser(secret, user_agent)


@lru_cache(4096)
def _browser(secret: bytes, user_agent: str) -> int:
    return reader_hash(secret, f" {user_agent}") & BROWSER


@lru_cache(4096)
def is_robot(user_agent: str) -> bool:
    """For the web only: COUNTER's list takes an empty user agent for a robot."""
    return bool(_robots().search(user_agent[:500]))


@cache
def _robots() -> re.Pattern[str]:
    # COUNTER's list is meant to ignore case. The package's own functions do not, and miss GPTBot.
    lists = [files("counter_robots") / "data" / name for name in ("robot.txt", "machine.txt")]
    patterns = [line for path in lists for line in path.read_text("utf-8").splitlines()]
    return re.compile("|".join([*patterns, *_NEWER_ROBOTS]), re.IGNORECASE)


def record(db: Db, event: Event) -> None:
    """Log an event and bring every total up to date, in the caller's transaction."""
    note(db, event)
    totals.fold(db)


def note(db: Db, event: Event) -> None:
    """Log an event, and leave the totals to a later `totals.fold`."""
    paper, reader, at = event.paper, event.reader, event.at
    row: Row = (reader, at, event.request, event.link, event.channel, event.left_out, 1)
    near: list[Row] = []
    if not event.left_out:
        first, last = reach(at, at)
        near = db.execute(
            f"""SELECT {ROW} FROM usage_events
                WHERE paper = ? AND hour IN (?, ?, ?) AND reader = ? AND at <= ?""",
            (paper, first // HOUR, at // HOUR, last // HOUR, reader, last),
        ).fetchall()
    db.execute(
        """INSERT INTO usage_events VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)
           ON CONFLICT DO UPDATE SET times = times + 1""",
        (paper, at // HOUR, *row),
    )
    before = totals.count(db, paper, near) if near else {}
    totals.add(db, paper, changes(before, totals.count(db, paper, [*near, row])))
    cover(db, event.channel, 0, at, at)


def cover(db: Db, source: str, part: int, first: int, last: int) -> None:
    """Note that the log is whole from `first` to `last`."""
    db.execute(
        """INSERT INTO usage_spans VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO UPDATE
           SET first = min(first, ?3), last = max(last, ?4) WHERE ?3 < first OR ?4 > last""",
        (source, part, first, last),
    )


def forget(db: Db, reader: int) -> None:
    """Unlink a mail reader's events from the address and, paper by paper, from each other.

    The rules compare only events of one paper, so a recount gives the same totals.
    """
    events = "usage_events INDEXED BY usage_events_by_reader"
    theirs = "WHERE source = 'mail' AND reader = ?"
    for paper in column(db, f"SELECT DISTINCT paper FROM {events} {theirs}", reader):
        nobody = secrets.randbits(63)
        db.execute(
            f"UPDATE {events} SET reader = ? {theirs} AND paper = ?", (nobody, reader, paper)
        )
