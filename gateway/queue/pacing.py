"""How fast the relay is given mail: as the settings allow, and as it turns out to take it."""

import math
import time
from collections import Counter, deque

from gateway.config import DAY
from gateway.store.database import Db
from gateway.transport.refusals import Cause, Refused

FIRST_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS = 0.5, 30.0
LASTING = 10  # pauses in a row, after which the trouble is an outage
IN_A_ROW = 3  # recipients who are refused for no clear cause, after which the cause is us
_REFUSED_PAUSES = 10  # times as long at most, since a provider counts failed attempts against us
_SLOWEST = 0.1  # mails a second
_FORGET_SECONDS = 600
_MARGIN = 1.04  # mails do not arrive as evenly as they leave
_TIMER_SLACK = 0.003


class Pace:
    """Pauses after trouble, and the gap between one mail and the next."""

    def __init__(self, per_second: float | None) -> None:
        self.troubles = 0  # pauses since the relay last took a mail
        self._allowed = per_second / _MARGIN if per_second else math.inf
        self._learnt = math.inf
        self._taken: deque[float] = deque()  # when, within the last second
        self._next = self._connect_at = self._slowed = 0.0
        self._refused: set[str] = set()  # recipients, since the relay last took a mail
        self._suspects: set[int] = set()  # mails that were refused while others went

    @property
    def rate(self) -> float:
        return min(self._allowed, self._learnt)

    def wait(self) -> float:
        """Seconds until the next mail may start."""
        return max(0.0, self._next - time.monotonic())

    def may_connect(self) -> bool:
        return time.monotonic() >= self._connect_at

    def start(self) -> None:
        self._next = max(self._next, time.monotonic() - _TIMER_SLACK) + 1 / self.rate

    def taken(self, mail: int) -> None:
        now = time.monotonic()
        self.troubles = 0
        self._refused.clear()
        self._suspects.discard(mail)
        self._taken.append(now)
        while self._taken[0] < now - 1:
            self._taken.popleft()
        # A hundredth faster each second, until the relay objects again.
        self._learnt += 0.01 if now - self._slowed < _FORGET_SECONDS else math.inf

    def blame(self, mail: int, recipient: str, refusal: Refused) -> Cause:
        """A refusal's cause, in the light of how other mail has fared."""
        if refusal.cause in (Cause.MAIL, Cause.RATE):
            return refusal.cause
        if mail in self._suspects and not self._refused:  # again, and just after another went
            return Cause.UNCLEAR if refusal.cause is Cause.US else Cause.MAIL
        if not self.troubles:
            self._suspects.add(mail)
        self._refused.add(recipient)
        if refusal.cause is Cause.UNCLEAR and len(self._refused) >= IN_A_ROW:
            return Cause.US if refusal.final else Cause.RATE
        return refusal.cause

    def pause(self, cause: Cause | None) -> bool:
        """Without a cause, only new connections wait. False if a pause was running already."""
        now, began = time.monotonic(), self.may_connect()
        if began:
            if cause is Cause.RATE and not self.troubles and self._taken:
                self._learnt = max(_SLOWEST, 0.9 * min(len(self._taken), 0.9 * self.rate))
                self._slowed = now
            longest = LONGEST_PAUSE_SECONDS * (_REFUSED_PAUSES if cause is Cause.US else 1)
            self._connect_at = now + min(FIRST_PAUSE_SECONDS * 2 ** min(self.troubles, 20), longest)
            self.troubles += 1
        if cause:
            self._next = max(self._next, self._connect_at)
        return began

    def resume(self) -> None:
        self._next = self._connect_at = 0.0


class DailyQuota:
    """`relay.per_day`, in any 24 hours. Mailings leave the last fifth of it to replies."""

    def __init__(self, per_day: int | None) -> None:
        self._per_day = per_day
        self._taken: deque[int] = deque()  # when

    def load(self, db: Db) -> None:
        rows = db.execute("SELECT at, mails FROM relayed ORDER BY at")
        self._taken = deque(at for at, mails in rows for _ in range(mails))

    def has_room(self, now: int, under_way: int, *, bulk: bool) -> bool:
        if self._per_day is None:
            return True
        while self._taken and self._taken[0] <= now - DAY:
            self._taken.popleft()
        while self._taken and self._taken[-1] > now + DAY:  # the clock was wrong
            self._taken.pop()
        return len(self._taken) + under_way < share(self._per_day, bulk=bulk)

    def taken(self, now: int) -> None:
        if self._per_day:
            self._taken.append(now)


def record(db: Db, times: list[int]) -> None:
    """Keep when the relay took mail, so that the daily quota outlasts a restart."""
    if times:
        query = "INSERT INTO relayed VALUES (?1, ?2) ON CONFLICT DO UPDATE SET mails = mails + ?2"
        db.executemany(query, Counter(times).items())
        db.execute("DELETE FROM relayed WHERE at <= ?1 - ?2 OR at > ?1 + ?2", (times[-1], DAY))


def share(per_day: int, *, bulk: bool) -> int:
    """How many mails may have gone in 24 hours before one more of this kind has to wait."""
    return max(1, per_day * 4 // 5) if bulk else per_day


def relayed_today(db: Db, now: int) -> int:
    query = "SELECT total(mails) FROM relayed WHERE at > ?1 - ?2 AND at <= ?1 + ?2"
    return int(db.execute(query, (now, DAY)).fetchone()[0])
