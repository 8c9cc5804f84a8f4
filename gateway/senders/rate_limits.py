"""How much mail an address may be sent in a day. Everything scales with `replies_per_day`.

Each kind of mail has a limit of its own, so a forger cannot use up, or set off the loop guard
of, what the real owner of an address may ask for.
"""

from dataclasses import dataclass
from typing import Literal, Self

from gateway.addresses import mailbox_of
from gateway.config import DAY
from gateway.site import Site
from gateway.store.database import Db
from gateway.usage.log import reader_hash

GRANT_DAYS = 28

#: The last two belong to no address: all unproven addresses together, and unproven mail that is
#: passed to the operators.
Kind = Literal["proven", "unproven", "invited", "comments", "remarks", "strangers", "postmaster"]
_SHARES: dict[Kind, float] = {
    "proven": 1,
    "unproven": 0.1,
    "invited": 0.1,
    "comments": 0.05,
    "remarks": 0.05,  # text beside a command, which must leave room for a real comment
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
        key = _key(site, kind, mailbox_of(address))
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

    def room(self, share: float = 1) -> int:
        """How many more mails may be sent, within this share of the day's."""
        most = max(int(self._per_day * _SHARES[self.kind]), min(self._per_day, 3))
        room = max(0, int(most * share) - self.sent)
        return min(room, self._strangers().room(share)) if self.kind == "unproven" else room

    def spend(self, mails: int = 1) -> None:
        """Fewer than none gives back what was taken beforehand."""
        self.sent = max(0, self.sent + mails)
        self.save()
        if self.kind == "unproven":
            self._strangers().spend(mails)

    def take(self, mails: int = 1) -> bool:
        """Spend, if there is room."""
        if room := self.room() > 0:
            self.spend(mails)
        return room

    def is_looping(self, request: int, *, fresh: bool, understood: bool) -> bool:
        """Count an exchange. A machine that answers us makes no sense, or repeats itself."""
        idle = not fresh and (not understood or request == self.last_request)
        self.idle_rounds = self.idle_rounds + 1 if idle else 0
        self.last_request = request
        return self.idle_rounds > max(3, self._per_day // 64)


def reset_unproven(db: Db, site: Site, address: str) -> None:
    """Someone has confirmed a request, so they want our mail."""
    db.execute(
        "DELETE FROM rate_limits WHERE key = ?", (_key(site, "unproven", mailbox_of(address)),)
    )


def most_held(site: Site) -> int:
    """Papers from one mailbox that may wait for a moderator."""
    return max(3, site.settings.limits.replies_per_day // 20)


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
