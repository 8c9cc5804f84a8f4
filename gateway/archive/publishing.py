"""Every change to a paper, with the upkeep of what is derived from it."""

import json
import zlib
from dataclasses import astuple, dataclass

from gateway.archive import overlap, papers, references, search, shelves
from gateway.archive.papers import Metadata, Paper
from gateway.store.database import Db
from gateway.store.files import File, FileStore


@dataclass(frozen=True)
class Content:
    """One version of a paper, and what was read from its files."""

    metadata: Metadata
    files: tuple[File, ...] = ()
    withdrawal: str = ""
    text: str = ""
    bibliography: tuple[str, ...] = ()
    sketch: bytes = b""  # for the overlap check; made here if it was not made beforehand
    prefix: str = ""  # the archive's, by which the bibliography names papers submitted here


def add(
    db: Db, store: FileStore, id: str, content: Content, now: int, *, imported_at: int | None = None
) -> Paper:
    """A new paper. An imported one keeps the date that it had elsewhere."""
    dated = now if imported_at is None else imported_at
    key = reserve(db, id, dated, imported=imported_at is not None)
    return put_version(db, store, key, 1, content, now, dated)


def reserve(db: Db, id: str, submitted: int, *, imported: bool) -> int:
    """Take an id, and return its key. `put_version` or `put_notice` must follow at once."""
    key = db.execute(
        """INSERT INTO papers
           (id, imported, state, latest, submitted, changed, categories, journal_ref, doi)
           VALUES (?, ?, 'public', 0, ?, ?, '', '', '')""",
        (id, imported, submitted, submitted),
    ).lastrowid
    assert key is not None
    return key


def add_version(
    db: Db, store: FileStore, paper: Paper, content: Content, now: int, *, dated: int | None = None
) -> Paper:
    current = papers.by_key(db, paper.key)
    _unindex(db, current)
    if content.text and content.files != current.files:  # a new text may cite nothing
        references.set_bibliography(db, current, ())
    dated = now if dated is None else dated
    return put_version(db, store, paper.key, paper.latest + 1, content, now, dated)


def withdraw(db: Db, store: FileStore, paper: Paper, reason: str, now: int) -> Paper:
    return add_version(db, store, paper, Content(paper.metadata, withdrawal=reason), now)


def put_version(
    db: Db, store: FileStore, key: int, version: int, content: Content, now: int, dated: int
) -> Paper:
    """Store and index a version of a paper that is in no index."""
    m = content.metadata
    texts = (m.title, "\n".join(m.authors), m.abstract, m.comments, m.report_no, m.license)
    files = json.dumps([astuple(file) for file in content.files])
    db.execute(
        "INSERT INTO versions VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        (key, version, dated, *texts, content.withdrawal, files),
    )
    store.keep(db, f"paper:{key}", (file.digest for file in content.files))
    state = "withdrawn" if content.withdrawal else "public"
    db.execute(
        """UPDATE papers SET state = ?, latest = ?, changed = ?, categories = ?, journal_ref = ?,
           doi = ? WHERE key = ?""",
        (state, version, now, " ".join(dict.fromkeys(m.categories)), m.journal_ref, m.doi, key),
    )
    paper = papers.by_key(db, key)
    _index(db, paper)
    if not content.withdrawal:
        if content.text:
            compressed = zlib.compress(content.text.encode(), 1)
            db.execute("REPLACE INTO full_texts VALUES (?, ?)", (key, compressed))
        if content.bibliography:
            references.set_bibliography(db, paper, content.bibliography, content.prefix)
        overlap.remember(
            db, key, content.sketch or overlap.sketch(m.title, m.abstract, content.text)
        )
    return paper


def amend(db: Db, paper: Paper, now: int, *, corrected: bool = False) -> Paper:
    """Store a paper's categories, journal reference and DOI, which make no version."""
    _unindex(db, papers.by_key(db, paper.key))
    categories = " ".join(dict.fromkeys(paper.categories))
    db.execute(
        """UPDATE papers SET categories = ?, journal_ref = ?, doi = ?, changed = ?,
           corrected = max(corrected, ?) WHERE key = ?""",
        (categories, paper.journal_ref, paper.doi, now, corrected, paper.key),
    )
    paper = papers.by_key(db, paper.key)
    _index(db, paper)
    return paper


def remove(db: Db, store: FileStore, paper: Paper, notice: str, now: int) -> Paper:
    """Delete a paper's text and files. Its number stays taken, and answers with the notice."""
    _unindex(db, papers.by_key(db, paper.key))
    references.forget(db, paper.key)
    overlap.forget(db, paper.key)
    store.release(db, f"paper:{paper.key}")
    for table in ("versions", "full_texts", "news"):
        db.execute(f"DELETE FROM {table} WHERE paper = ?", (paper.key,))
    return put_notice(db, paper.key, notice, paper.latest, paper.categories, now)


def put_notice(
    db: Db, key: int, notice: str, latest: int, categories: tuple[str, ...], now: int
) -> Paper:
    """Store all that is left of a removed paper."""
    db.execute(
        """UPDATE papers SET state = 'removed', notice = ?, latest = ?, categories = ?, changed = ?,
           journal_ref = '', doi = '' WHERE key = ?""",
        (notice, latest, " ".join(categories), now, key),
    )
    return papers.by_key(db, key)


def _index(db: Db, paper: Paper) -> None:
    shelves.add(db, paper)
    search.add(db, paper)
    references.index_paper(db, paper)


def _unindex(db: Db, paper: Paper) -> None:
    shelves.drop(db, paper)
    search.drop(db, paper.key)


def reindex(db: Db) -> None:
    """Rebuild all that is derived from the papers."""
    for table in ("shelves", "shelf_counts", "search"):
        db.execute(f"DELETE FROM {table}")
    for paper in papers.every(db):
        _index(db, paper)
        text = papers.full_text(db, paper.key)
        overlap.remember(db, paper.key, overlap.sketch(paper.title, paper.abstract, text))
    references.rebuild(db)
