"""How much mail an address may be sent in a day. Everything scales with `replies_per_day`.

Replies to proven and to unproven mail are counted apart, so a forger cannot use up what the real
owner of an address may ask for.
"""

from dataclasses import dataclass

from gateway.config import DAY
from gateway.store.database import Db, scalar

GRANT_DAYS = 28
EVERYONE = 0


@dataclass
class Allowance:
    per_day: int
    now: int
    reader: int = EVERYONE
    proven: int = 0
    unproven: int = 0
    granted: int = 0  # papers sent on unproven requests
    granted_until: int = 0
    idle_rounds: int = 0
    last_request: int = 0

    @classmethod
    def load(cls, db: Db, reader: int, per_day: int, now: int) -> "Allowance":
        row = db.execute("SELECT * FROM allowances WHERE reader = ?", (reader,)).fetchone()
        if row is None:
            return cls(per_day, now, reader)
        if row[1] != now // DAY:
            return cls(per_day, now, reader, granted_until=row[5])
        return cls(per_day, now, reader, *row[2:])

    def save(self, db: Db) -> None:
        counts = (self.proven, self.unproven, self.granted, self.granted_until, self.idle_rounds)
        row = (self.reader, self.now // DAY, *counts, self.last_request)
        db.execute("REPLACE INTO allowances VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row)

    def has_room(self, db: Db, proven: bool) -> bool:
        if proven:
            return self.proven < self.per_day
        query = "SELECT unproven FROM allowances WHERE reader = ? AND day = ?"
        in_all = scalar(db, query, EVERYONE, self.now // DAY) or 0
        own = min(self.per_day, max(3, self.per_day // 10))
        return self.unproven < own and in_all < self.per_day * 5

    def spend(self, db: Db, proven: bool) -> None:
        if proven:
            self.proven += 1
            return
        self.unproven += 1
        everyone = Allowance.load(db, EVERYONE, self.per_day, self.now)
        everyone.unproven += 1
        everyone.save(db)

    @property
    def papers_per_day(self) -> int:
        return max(1, self.per_day // 20)

    def grant_files(self) -> None:
        """The address has confirmed a download, so for some weeks it need not again."""
        self.granted_until = self.now + GRANT_DAYS * DAY

    def take_files(self, papers: int) -> bool:
        """Count papers against the grant, if it covers them."""
        if self.now >= self.granted_until or self.granted + papers > self.papers_per_day:
            return False
        self.granted += papers
        return True

    def is_looping(self, request: int, *, exact: bool, failed: bool) -> bool:
        """Count a round. A machine that answers our answers fails, or repeats itself, each time."""
        idle = not exact and (failed or request == self.last_request)
        self.idle_rounds = self.idle_rounds + 1 if idle else 0
        self.last_request = request
        return self.idle_rounds > max(3, self.per_day // 64)


def expire(db: Db, now: int) -> None:
    db.execute("DELETE FROM allowances WHERE day < ? AND granted_until < ?", (now // DAY, now))


def forget(db: Db, reader: int) -> None:
    db.execute("DELETE FROM allowances WHERE reader = ?", (reader,))
