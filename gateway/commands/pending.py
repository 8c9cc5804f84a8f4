"""Orders that wait for an answer, each under a token that works once and expires."""

from dataclasses import dataclass, replace
from typing import Any

from pydantic import TypeAdapter

from gateway.commands.request import Order, Reply, Request
from gateway.config import DAY
from gateway.errors import Problem
from gateway.store.database import Db, column
from gateway.store.files import FileStore
from gateway.tokens import new_token

DAYS = 3
OWN_SHARE = 0.5  # of the room for stored orders, past which one address gets no more
_JSON = TypeAdapter(Order)


@dataclass(frozen=True)
class Pending:
    address: str
    order: Order


def issue(db: Db, address: str, order: Order, expires: int, *, proven: bool = True) -> str:
    token, stored = new_token(), _JSON.dump_json(order)
    row = (token, address, expires, proven, _bytes(order), stored.decode())
    db.execute("INSERT INTO pending VALUES (?, ?, ?, ?, ?, ?)", row)
    return token


def _bytes(order: Order) -> int:
    return len(order.text.encode()) + sum(file.size for file in order.files or ())


def keep(request: Request, order: Order) -> str:
    """Store a sender's order with its files. Unproven orders cannot crowd out proven ones."""
    db, proven = request.db, request.proven
    if size := _bytes(order):
        query = "SELECT total(bytes), total(bytes * (address = ?)) FROM pending WHERE proven = ?"
        taken, own = db.execute(query, (request.sender, proven)).fetchone()
        room = request.settings.limits.unconfirmed_bytes
        if taken + size > room or own > room * OWN_SHARE:
            raise Problem("requests.no_room", days=DAYS)
    token = issue(db, request.sender, order, request.now + DAYS * DAY, proven=proven)
    request.site.files.keep(db, f"pending:{token}", (file.digest for file in order.files or ()))
    return token


def ask(request: Request, template: str, stage: str = "yes", /, **values: Any) -> Reply:
    """Store the request's order, and ask its sender to confirm it."""
    token = keep(request, replace(request.order, stage=stage))
    return Reply(
        template, status="confirm", about=f"confirm {token}", token=token, days=DAYS, **values
    )


def lookup(db: Db, token: str, now: int) -> Pending | None:
    query = "SELECT address, request FROM pending WHERE token = ? AND expires > ?"
    row = db.execute(query, (token, now)).fetchone()
    return Pending(row[0], _JSON.validate_json(row[1])) if row else None


def drop(db: Db, store: FileStore, token: str) -> None:
    db.execute("DELETE FROM pending WHERE token = ?", (token,))
    store.release(db, f"pending:{token}")


def expire(db: Db, store: FileStore, now: int) -> int:
    tokens = column(db, "SELECT token FROM pending WHERE expires <= ?", now)
    for token in tokens:
        drop(db, store, token)
    return len(tokens)


def forget(db: Db, store: FileStore, address: str) -> None:
    """Drop an address's orders, and others' that name it, such as its invitations."""
    query = "SELECT token FROM pending WHERE address = ?1 OR json_extract(request, '$.text') = ?1"
    for token in column(db, query, address):
        drop(db, store, token)


def drop_invitations(db: Db, store: FileStore, address: str, id: str) -> bool:
    query = "SELECT token, request FROM pending WHERE address = ?"
    orders = {token: _JSON.validate_json(stored) for token, stored in db.execute(query, (address,))}
    tokens = [
        t for t, order in orders.items() if (order.stage, order.arguments) == ("invitation", id)
    ]
    for token in tokens:
        drop(db, store, token)
    return bool(tokens)


def collect(request: Request, name: str, number: int, total: int) -> dict[int, Order]:
    """Add one mail to a submission that comes in several. Once all are here, they are let go."""
    db, order, series = request.db, request.order, (request.sender, name)
    query = "SELECT number, token FROM instalments WHERE address = ? AND series = ?"
    tokens: dict[int, str] = dict(db.execute(query, series))
    if number in tokens:  # sent again: the later mail counts
        drop(db, request.site.files, tokens.pop(number))
    found = {n: lookup(db, token, request.now) for n, token in tokens.items()}
    orders = {n: waiting.order for n, waiting in found.items() if waiting} | {number: order}
    if len(orders) < total:
        db.execute(
            "INSERT INTO instalments VALUES (?, ?, ?, ?)", (*series, number, keep(request, order))
        )
    else:
        for token in tokens.values():
            drop(db, request.site.files, token)
    return dict(sorted(orders.items()))
