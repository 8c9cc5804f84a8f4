"""The outbox as the delivery agent reads and writes it: what is due, and what came of a try."""

import json
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from gateway.config import DAY
from gateway.durable import write_durably
from gateway.message import compose, escaping
from gateway.message.bounces import BounceKind
from gateway.queue import outages, outbox
from gateway.store.database import Db, column, scalar
from gateway.store.files import FileStore

GIVE_UP_SECONDS = 5 * DAY
FIRST_RETRY_SECONDS, LONGEST_RETRY_SECONDS = 2, 3600
# Five days may have passed while the daemon was down, so age alone is no reason to give up.
FEWEST_ATTEMPTS = 10


@dataclass(frozen=True)
class DueMail:
    id: int
    lane: int
    recipient: str
    at: int
    since: int
    attempts: int
    content: compose.Composed

    def next_try(self, now: int) -> int | None:
        """None if it is time to give up."""
        if now - self.since >= GIVE_UP_SECONDS and self.attempts >= FEWEST_ATTEMPTS:
            return None
        return now + min(FIRST_RETRY_SECONDS << min(self.attempts, 20), LONGEST_RETRY_SECONDS)


@dataclass(frozen=True)
class Failure:
    id: int
    at: int
    error: str
    due: int | None  # None: for good
    refusal: BounceKind | None = None
    damaged: dict[str, str] = field(default_factory=dict)  # the faults of its files, by digest


@dataclass(frozen=True)
class DeliveryReport:
    """What came of the tries since the last that were recorded."""

    at: int
    delivered: dict[int, int]  # which, and when
    failures: list[Failure]
    outage: str  # the words in which the relay refuses us
    recovered: bool  # from an outage
    #: While the relay cannot be reached, old mail is given up, but for these: they may be sent yet.
    spared: set[int] | None


def due(wanted: list[tuple[int, int]], held: list[int], now: int, db: Db) -> list[DueMail]:
    """So many of the next mails of each lane, in one query."""
    of_lane = """SELECT * FROM (SELECT id FROM outbox WHERE lane = ? AND due <= ?1
                                AND id NOT IN held ORDER BY due, id LIMIT ?)"""
    rows = db.execute(
        f"""WITH held AS MATERIALIZED (SELECT value FROM json_each(?2))
            SELECT id, lane, recipient, at, since, attempts, content, splices, size
            FROM outbox JOIN sent_mail USING (id)
            WHERE id IN ({" UNION ALL ".join([of_lane] * len(wanted))}) ORDER BY due, id""",
        (now, json.dumps(held), *(number for pair in wanted for number in pair)),
    )
    return [DueMail(*row[:6], outbox.composed(*row[6:])) for row in rows]  # type: ignore[call-arg]


def record(db: Db, files: FileStore, results: DeliveryReport) -> None:
    outbox.drop(db, files, list(results.delivered))
    for failure in results.failures:
        _note(db, failure)
    if results.outage:
        outages.begin(db, "relay", results.outage, results.at)
    elif results.recovered:  # tries that failed because of us do not count against a mail
        outages.end(db, "relay")
        db.execute("UPDATE outbox SET attempts = 0, due = 0 WHERE due NOT NULL AND attempts")
    elif results.spared is not None and results.failures:
        last = results.failures[-1]
        query = "SELECT id FROM outbox WHERE due NOT NULL AND since <= ?"
        for number in set(column(db, query, last.at - GIVE_UP_SECONDS)) - results.spared:
            _note(db, Failure(number, last.at, last.error, None))


def _note(db: Db, failure: Failure) -> None:
    query = "UPDATE outbox SET due = ?, error = ?, attempts = attempts + 1 WHERE id = ?"
    db.execute(query, (failure.due, escaping.flat(failure.error)[:1000], failure.id))
    if failure.due is None:
        db.execute("UPDATE sent_mail SET failed = ? WHERE id = ?", (failure.at, failure.id))


def save_unrecorded(path: Path, delivered: list[tuple[int, int]]) -> None:
    """Keep deliveries that the database cannot take yet, so that a restart repeats none."""
    with suppress(OSError):  # on a full disk, they may be sent again
        write_durably(path, [json.dumps(delivered).encode()])


def unrecorded(path: Path, db: Db) -> list[tuple[int, int]]:
    """What was saved. After a restore, a later mail may have the number of one of them."""
    try:
        saved = json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError):  # a damaged file only lets them be sent again
        return []
    query = "SELECT 1 FROM sent_mail WHERE id = ? AND at <= ?"
    return [(number, at) for number, at in saved if scalar(db, query, number, at)]
