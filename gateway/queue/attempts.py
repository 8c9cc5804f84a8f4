"""The outbox as the delivery agent reads and writes it: what is due, and what came of a try."""

import json
from dataclasses import dataclass

from gateway.config import DAY
from gateway.message import compose, escaping
from gateway.message.bounces import BounceKind
from gateway.queue import outbox
from gateway.store.database import Db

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


def note(db: Db, failure: Failure) -> None:
    query = "UPDATE outbox SET due = ?, error = ?, attempts = attempts + 1 WHERE id = ?"
    db.execute(query, (failure.due, escaping.flat(failure.error)[:1000], failure.id))
    if failure.due is None:
        db.execute("UPDATE sent_mail SET failed = ? WHERE id = ?", (failure.at, failure.id))


def give_up_on_old(db: Db, last: Failure, in_hand: set[int]) -> None:
    """Not on those that the agent has in hand, which it may be about to send."""
    query = "SELECT id FROM outbox WHERE due NOT NULL AND since <= ?"
    for (number,) in db.execute(query, (last.at - GIVE_UP_SECONDS,)).fetchall():
        if number not in in_hand:
            note(db, Failure(number, last.at, last.error, None))


def start_afresh(db: Db) -> None:
    """Tries that failed because the relay refused us do not count against a mail."""
    db.execute("UPDATE outbox SET attempts = 0, due = 0 WHERE due NOT NULL AND attempts")


def undo_clock_jump(now: int, db: Db) -> None:
    db.execute("UPDATE outbox SET due = 0 WHERE due > ?", (now + LONGEST_RETRY_SECONDS,))
