"""How much mail an address may be sent in a day. Everything scales with `replies_per_day`.

Each kind of mail has a limit of its own, so a forger cannot use up, or set off the loop guard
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
class RateLimit:
    db: Db
    site: Site
    kind: Kind
    key: int
    now: int
    sent: int = 0
    idle_rounds: int = 0
    last_request: int = 0

    @classmethod
    def load(cls, db: Db, site: Site, kind: Kind, address: str, now: int) -> Self:
        key = _key(site, kind, address)
        query = "SELECT sent, idle_rounds, last_request FROM rate_limits WHERE key = ? AND day = ?"
        return cls(db, site, kind, key, now, *db.execute(query, (key, now // DAY)).fetchone() or ())

    def save(self) -> None:
        row = (self.key, self.now // DAY, self.sent, self.idle_rounds, self.last_request)
        self.db.execute("REPLACE INTO rate_limits VALUES (?, ?, ?, ?, ?)", row)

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
        self.save()
        if self.kind == "unproven":
            self._strangers().spend(mails)

    def take(self, mails: int = 1) -> bool:
        """Spend, if there is room."""
        if room := self.has_room():
            self.spend(mails)
        return room

    def is_looping(self, request: int, *, exact: bool, failed: bool) -> bool:
        """Count an exchange. A machine that answers our answers fails, or repeats itself."""
        idle = not exact and (failed or request == self.last_request)
        self.idle_rounds = self.idle_rounds + 1 if idle else 0
        self.last_request = request
        return self.idle_rounds > max(3, self._per_day // 64)


def reset_unproven(db: Db, site: Site, address: str) -> None:
    """Someone has confirmed a request, so they want our mail."""
    db.execute("DELETE FROM rate_limits WHERE key = ?", (_key(site, "unproven", address),))


def papers_per_day(site: Site) -> int:
    return max(1, site.settings.limits.replies_per_day // 20)


def grant_downloads(db: Db, site: Site, address: str, now: int) -> None:
    """For a while, send this address a few papers a day on unproven requests."""
    query = "INSERT INTO download_grants VALUES (?1, ?2, 0, 0) ON CONFLICT DO UPDATE SET until = ?2"
    db.execute(query, (_key(site, "unproven", address), now + GRANT_DAYS * DAY))


def take_downloads(db: Db, site: Site, address: str, papers: int, now: int) -> bool:
    """Count papers against the grant, if it covers them."""
    query = """UPDATE download_grants SET papers = papers * (day = ?3) + ?4, day = ?3
               WHERE key = ?1 AND until > ?2 AND papers * (day = ?3) + ?4 <= ?5"""
    values = (_key(site, "unproven", address), now, now // DAY, papers, papers_per_day(site))
    return db.execute(query, values).rowcount > 0


def expire(db: Db, now: int) -> None:
    db.execute("DELETE FROM rate_limits WHERE day < ?", (now // DAY,))
    db.execute("DELETE FROM download_grants WHERE until < ?", (now,))


def forget(db: Db, site: Site, address: str) -> None:
    """Today's counts stay until midnight, under their hash, or `forget` would reset them."""
    db.execute("DELETE FROM download_grants WHERE key = ?", (_key(site, "unproven", address),))


def _key(site: Site, kind: Kind, address: str) -> int:
    return reader_hash(site.secret, f"{kind} {address}")
