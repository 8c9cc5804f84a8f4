"""Who gets the daily mailing, of what, and the ways that it stops."""

from gateway.archive import mailing_options, people, search_query
from gateway.config import DAY
from gateway.store.database import Db, column, scalar
from gateway.tokens import new_token

EVERYTHING = "all"
CITES, CITES_MINE = "cites:", "cites:mine"  # before an id; and for all of the reader's own papers
DEAD_BOUNCES = 3
BOUNCE_MEMORY = 90 * DAY
SPENT_MEMORY = 30 * DAY


def choices(db: Db, address: str) -> list[str]:
    return column(db, "SELECT choice FROM subscriptions WHERE address = ?", address)


def choose(db: Db, address: str, chosen: list[str]) -> None:
    """Replace a reader's choices."""
    db.execute("DELETE FROM subscriptions WHERE address = ?", (address,))
    db.executemany(
        "INSERT OR IGNORE INTO subscriptions VALUES (?, ?)", [(address, c) for c in chosen]
    )
    if chosen:
        stop_token(db, address, "daily")  # now, so that the mailing has only to read it


def query_of(choice: str) -> str:
    """The search that an author: or find: choice stands for."""
    kind, _, words = choice.partition(":")
    return words if kind == "find" else search_query.by_author(words)


def daily_readers(db: Db, after: str, limit: int) -> list[str]:
    """The next subscribers, in order, for whom editions are not saved up."""
    query = """SELECT DISTINCT address FROM subscriptions LEFT JOIN mailing_options USING (address)
               WHERE address > ? AND served IS NULL ORDER BY address LIMIT ?"""
    return column(db, query, after, limit)


def is_suspended(db: Db, address: str) -> bool:
    return scalar(db, "SELECT suspended FROM people WHERE address = ?", address) is not None


def stop_token(db: Db, address: str, list_name: str) -> str:
    """The token that takes an address off the list "daily" or "reports"."""
    query = "SELECT token FROM stop_tokens WHERE address = ? AND list = ?"
    token: str | None = scalar(db, query, address, list_name)
    if token is None:
        token = new_token()
        db.execute("INSERT INTO stop_tokens VALUES (?, ?, ?)", (token, address, list_name))
    return token


def stopped_by(db: Db, token: str) -> tuple[str, str] | None:
    """The address and the list that a token would stop."""
    query = "SELECT address, list FROM stop_tokens WHERE token = ?"
    row: tuple[str, str] | None = db.execute(query, (token.lower(),)).fetchone()
    return row


def stop(db: Db, address: str, list_name: str) -> None:
    """The token is spent, and remembered without its address, for a second click on its link."""
    had = "\n".join(choices(db, address)) if list_name == "daily" else ""
    query = """INSERT INTO spent_tokens (token, list, choices)
               SELECT token, list, ? FROM stop_tokens WHERE address = ? AND list = ?"""
    db.execute(query, (had, address, list_name))
    if list_name == "reports":
        people.want_reports(db, address, False)
    else:
        choose(db, address, [])
        mailing_options.clear(db, address)
    db.execute("DELETE FROM stop_tokens WHERE address = ? AND list = ?", (address, list_name))


def spent(db: Db, token: str) -> tuple[str, list[str]] | None:
    """The list that a token has stopped, and the choices that its reader had."""
    query = "SELECT list, choices FROM spent_tokens WHERE token = ?"
    row = db.execute(query, (token.lower(),)).fetchone()
    return (row[0], row[1].splitlines()) if row else None


def note_dead(db: Db, address: str, sent: int, now: int) -> bool:
    """Count a dead-address bounce of mail sent at `sent`, once a day. True if that suspends it."""
    if not people.known(db, address):
        return False
    db.execute("INSERT OR IGNORE INTO dead_bounces VALUES (?, ?)", (address, sent // DAY))
    query = "SELECT count(*) FROM dead_bounces WHERE address = ? AND day >= ?"
    days: int = scalar(db, query, address, (now - BOUNCE_MEMORY) // DAY)
    return days >= DEAD_BOUNCES and suspend(db, address, now)


def suspend(db: Db, address: str, now: int) -> bool:
    """Stop mailings and reports until the address subscribes again. False if they were stopped."""
    query = """INSERT INTO people (address, suspended) VALUES (?1, ?2)
               ON CONFLICT DO UPDATE SET suspended = ?2 WHERE suspended IS NULL"""
    return people.known(db, address) and db.execute(query, (address, now)).rowcount > 0


def expire(db: Db, now: int) -> None:
    db.execute("DELETE FROM dead_bounces WHERE day < ?", ((now - BOUNCE_MEMORY) // DAY,))
    db.execute("UPDATE spent_tokens SET expires = ? WHERE expires IS NULL", (now + SPENT_MEMORY,))
    db.execute("DELETE FROM spent_tokens WHERE expires < ?", (now,))


def resume(db: Db, address: str) -> None:
    db.execute("UPDATE people SET suspended = NULL WHERE address = ?", (address,))
    db.execute("DELETE FROM dead_bounces WHERE address = ?", (address,))
