"""All papers in the order of their keys, for harvesters and crawlers."""

from gateway.archive import papers
from gateway.archive.papers import Paper
from gateway.store.database import Db, column, scalar


def changed(db: Db, after: int, since: int, until: int, shelf: str, limit: int) -> list[Paper]:
    """The next papers, removed ones too, that last changed from `since` to just before `until`.

    A shelf includes the papers that have left it.
    """
    query = """SELECT key FROM papers NOT INDEXED WHERE key > ?1 AND changed >= ?2 AND changed < ?3
               AND (?4 = '' OR instr(categories, ?4) AND (instr(' ' || categories, ' ' || ?4 || '.')
                    OR instr(' ' || categories || ' ', ' ' || ?4 || ' '))
                    OR key IN (SELECT paper FROM former_shelves WHERE shelf = ?4))
               ORDER BY key LIMIT ?5"""
    return papers.by_keys(db, column(db, query, after, since, until, shelf, limit))


def former(db: Db) -> list[str]:
    """The shelves that any paper has left."""
    return column(db, "SELECT DISTINCT shelf FROM former_shelves")


def first_change(db: Db) -> int:
    return scalar(db, "SELECT min(changed) FROM papers") or 0


def last_key(db: Db) -> int:
    return scalar(db, "SELECT max(key) FROM papers") or 0


def days(db: Db, after: int, last: int) -> list[tuple[str, str]]:
    """For a run of keys, each id and the day of its last change, without removed papers."""
    query = """SELECT id, date(changed, 'unixepoch') FROM papers
               WHERE key > ? AND key <= ? AND state != 'removed'"""
    return db.execute(query, (after, last)).fetchall()
