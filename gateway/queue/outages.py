"""Lasting trouble with the relay or the mailbox, kept where the shell and the pages can see it."""

from dataclasses import dataclass
from typing import Literal

from gateway.message import escaping
from gateway.store.database import Db

Service = Literal["relay", "mailbox"]


@dataclass(frozen=True)
class Outage:
    since: int
    reason: str


def begin(db: Db, service: Service, reason: str, now: int) -> None:
    """If it has begun already, only its reason is brought up to date."""
    query = (
        "INSERT INTO outages VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET reason = excluded.reason"
    )
    db.execute(query, (service, now, escaping.flat(reason)[:1000]))


def end(db: Db, service: Service) -> bool:
    return db.execute("DELETE FROM outages WHERE service = ?", (service,)).rowcount > 0


def current(db: Db) -> dict[Service, Outage]:
    rows = db.execute("SELECT service, since, reason FROM outages")
    return {service: Outage(since, reason) for service, since, reason in rows}
