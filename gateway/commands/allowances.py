"""How much mail an address may be sent in a day. Everything scales with `replies_per_day`.

Each kind of mail has an allowance of its own, so a forger cannot use up, or set off the loop guard
of, what the real owner of an address may ask for.
"""

from dataclasses import dataclass
from typing import Literal, Self

from gateway.config import DAY
from gateway.site import Site
from gateway.store.database import Db
from gateway.usage.log import reader_hash

GRANT_DAYS = 28

#: The last two belong to no address: all unproven addresses together, and mail for postmaster@.
Kind = Literal["proven", "unproven", "invited", "strangers", "postmaster"]
_SHARES: dict[Kind, float] = {
    "proven": 1,
    "unproven": 0.1,
    "invited": 0.1,
    "strangers": 5,
    "postmaster": 2,
}


@dataclass
class Allowance:
    db: Db
    site: Site
    kind: Kind
    key: int
    now: int
    granted_until: int = 0
    sent: int = 0
    papers: int = 0  # sent under the grant
    idle_rounds: int = 0
    last_request: int = 0

    @classmethod
    def load(cls, db: Db, site: Site, kind: Kind, address: str, now: int) -> Self:
        key = _key(site, kind, address)
        row = db.execute("SELECT * FROM allowances WHERE key = ?", (key,)).fetchone()
        _, day, *counts = row or (key, 0)
        return cls(db, site, kind, key, now, *(counts if day == now // DAY else counts[:1]))

    def save(self) -> None:
        counts = (self.granted_until, self.sent, self.papers, self.idle_rounds, self.last_request)
        row = (self.key, self.now // DAY, *counts)
        self.db.execute("REPLACE INTO allowances VALUES (?, ?, ?, ?, ?, ?, ?)", row)

    @property
    def _per_day(self) -> int:
        return self.site.settings.limits.replies_per_day

    def _strangers(self) -> Self:
        return self.load(self.db, self.site, "strangers", "", self.now)

    def has_room(self) -> bool:
        most = max(int(self._per_day * _SHARES[self.kind]), min(self._per_day, 3))
        return self.sent < most and (self.kind != "unproven" or self._strangers().has_room())

    def spend(self, mails: int = 1) -> None:
        self.sent += mails
        if self.kind == "unproven":
            self._strangers().take(mails)

    def take(self, mails: int = 1) -> bool:
        """Spend and save, if there is room."""
        if room := self.has_room():
            self.spend(mails)
            self.save()
        return room

    @property
    def papers_per_day(self) -> int:
        return max(1, self._per_day // 20)

    def take_files(self, papers: int) -> bool:
        """Count papers against the grant, if it covers them."""
        if self.now >= self.granted_until or self.papers + papers > self.papers_per_day:
            return False
        self.papers += papers
        return True

    def is_looping(self, request: int, *, exact: bool, failed: bool) -> bool:
        """Count a round. A machine that answers our answers fails, or repeats itself, each time."""
        idle = not exact and (failed or request == self.last_request)
        self.idle_rounds = self.idle_rounds + 1 if idle else 0
        self.last_request = request
        return self.idle_rounds > max(3, self._per_day // 64)


def welcome(db: Db, site: Site, address: str, now: int, *, grant_files: bool) -> None:
    """Someone has confirmed a request, so they want our mail; after a `get`, our files too."""
    theirs = Allowance.load(db, site, "unproven", address, now)
    theirs.sent = theirs.idle_rounds = theirs.last_request = 0
    if grant_files:
        theirs.granted_until = now + GRANT_DAYS * DAY
    theirs.save()


def expire(db: Db, now: int) -> None:
    db.execute("DELETE FROM allowances WHERE day < ? AND granted_until < ?", (now // DAY, now))


def forget(db: Db, site: Site, address: str) -> None:
    keys = [(_key(site, kind, address),) for kind in _SHARES]
    db.executemany("DELETE FROM allowances WHERE key = ?", keys)


def _key(site: Site, kind: Kind, address: str) -> int:
    return reader_hash(site.secret, f"{kind} {address}")
