"""What has happened to papers since the last mailing, and the editions that announce it."""

from dataclasses import dataclass

from gateway.archive import papers
from gateway.archive.papers import Paper
from gateway.config import DAY
from gateway.store.database import Db, scalar


@dataclass(frozen=True)
class Edition:
    id: int
    since: int
    until: int
    reached: str  # the last subscriber who has been served
    covers: int = 1  # editions up to this one, in a week's mailing


@dataclass(frozen=True)
class Item:
    """All of one paper's news in one edition."""

    paper: Paper
    new: bool
    replaced: bool
    crossed: frozenset[str]


def note(db: Db, key: int, kind: str, now: int, category: str = "") -> None:
    """`kind` is "new", "replace", or "cross" with the category."""
    db.execute("INSERT INTO news VALUES (?, ?, ?, ?, NULL)", (key, kind, category, now))


def unannounced(db: Db, key: int) -> bool:
    query = "SELECT 1 FROM news WHERE paper = ? AND kind = 'new' AND edition IS NULL"
    return bool(scalar(db, query, key))


def new_since(db: Db, now: int) -> int:
    """When "new" begins: with the last mailing's first new paper, or a day ago if earlier."""
    first: int | None = scalar(
        db,
        """SELECT min(at) FROM news WHERE kind = 'new'
           AND (edition IS NULL OR edition = (SELECT max(id) FROM editions))""",
    )
    return min(first or now, now - DAY)


def unfinished(db: Db) -> Edition | None:
    row = db.execute("SELECT id, since, until, reached FROM editions WHERE NOT finished").fetchone()
    return Edition(*row) if row else None


def close_edition(db: Db, now: int) -> Edition | None:
    """Put all waiting news into a new edition, if there is any."""
    first = scalar(db, "SELECT min(at) FROM news WHERE edition IS NULL")
    if first is None:
        return None
    since = scalar(db, "SELECT max(until) FROM editions") or first
    id = db.execute("INSERT INTO editions (since, until) VALUES (?, ?)", (since, now)).lastrowid
    db.execute("UPDATE news SET edition = ? WHERE edition IS NULL", (id,))
    return unfinished(db)


def reach(db: Db, edition: Edition, address: str | None) -> None:
    """Record the last subscriber who was served, or with None that all were."""
    query = "UPDATE editions SET reached = ?, finished = ? WHERE id = ?"
    db.execute(query, (address or "", address is None, edition.id))


def editions_after(db: Db, served: int) -> Edition | None:
    """All the finished editions after one, as a single edition."""
    query = "SELECT max(id), min(since), max(until) FROM editions WHERE id > ? AND finished"
    id, since, until = db.execute(query, (served,)).fetchone()
    return Edition(id, since, until, "", id - served) if id else None


def count(db: Db, edition: Edition) -> int:
    query = "SELECT count(DISTINCT paper) FROM news WHERE edition = ?"
    papers: int = scalar(db, query, edition.id)
    return papers


def items(db: Db, edition: Edition) -> list[Item]:
    rows = db.execute(
        """SELECT paper, max(kind = 'new'), max(kind = 'replace'), group_concat(category, ' ')
           FROM news JOIN papers ON paper = key WHERE edition > ? AND edition <= ?
           AND state != 'removed' GROUP BY paper ORDER BY paper""",
        (edition.id - edition.covers, edition.id),
    ).fetchall()
    return [
        Item(papers.by_key(db, key), bool(new), bool(replaced), frozenset(crossed.split()))
        for key, new, replaced, crossed in rows
    ]
