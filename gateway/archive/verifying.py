"""Looks for damage in the database, the files, and what is derived from the papers."""

from collections.abc import Iterator

from gateway.archive import listings, papers
from gateway.store.backup import Progress
from gateway.store.database import Db, column, scalar, snapshot
from gateway.store.files import FileStore


def database_faults(db: Db) -> Iterator[str]:
    yield from (line for line in column(db, "PRAGMA integrity_check") if line != "ok")
    for table, row, parent, _ in db.execute("PRAGMA foreign_key_check"):
        yield f"row {row} of {table} names a row of {parent} that is not there"
    unkept = """
        SELECT DISTINCT papers.id FROM versions JOIN papers ON papers.key = paper, json_each(files)
        WHERE ('paper:' || paper, json_extract(value, '$[1]')) NOT IN file_uses
        UNION SELECT papers.id FROM versions JOIN papers ON papers.key = paper
        WHERE ('paper:' || paper, json_extract(nullif(pdf, ''), '$[1]')) NOT IN file_uses
        AND pdf != '' """
    for id in column(db, unkept):
        yield f"a file of {id} is not recorded as in use"


def file_faults(db: Db, store: FileStore, progress: Progress) -> Iterator[str]:
    with store.unswept():
        for digest in progress(column(db, "SELECT DISTINCT digest FROM file_uses"), "Files"):
            if fault := store.fault(digest):
                yield describe(db, store, digest, fault)


def describe(db: Db, store: FileStore, digest: str, fault: str) -> str:
    users = column(db, "SELECT user FROM file_uses WHERE digest = ?", digest)
    names = ", ".join(dict.fromkeys(_named(db, user) for user in users))
    return f"{store.path(digest)}, of {names}: {fault}"


def _named(db: Db, user: str) -> str:
    kind, _, number = user.partition(":")
    if kind == "held":
        return f"submission {number}"
    return papers.by_key(db, int(number)).id if kind == "paper" else f"mail ({kind})"


def index_faults(db: Db) -> Iterator[str]:
    """These can be put right from the papers."""
    with snapshot(db):
        rows, keys, signed = set(), set(), set()
        for paper in papers.every(db):
            rows.update(listings.rows(paper))
            keys.add(paper.key)
            if paper.authors:
                signed.add(paper.key)
        if rows != set(db.execute("SELECT * FROM shelves")) or listings.miscounts(db):
            yield "the lists by category do not match the papers"
        if keys != set(column(db, "SELECT rowid FROM search")):
            yield "the search index does not match the papers"
        if signed != set(column(db, "SELECT DISTINCT paper FROM authorships")):
            yield "the index of authors does not match the papers"
        if scalar(db, "SELECT total(requests) FROM usage_days") != scalar(
            db, "SELECT total(requests) FROM usage_papers"
        ):
            yield "the download totals do not match each other"
