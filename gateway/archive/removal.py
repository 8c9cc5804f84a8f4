"""Removing a paper or one of its versions for good, and hiding a paper until it is unhidden."""

from dataclasses import astuple, dataclass, replace

from pydantic import ConfigDict, TypeAdapter, with_config

from gateway.archive import (
    announcements,
    earlier_references,
    listings,
    overlap,
    papers,
    publishing,
    references,
    search,
)
from gateway.archive.papers import Paper, RemovedVersion
from gateway.archive.publishing import Content
from gateway.store.database import Db, column, scalar
from gateway.store.files import FileStore


@with_config(ConfigDict(ser_json_bytes="hex", val_json_bytes="hex", defer_build=True))
@dataclass(frozen=True)
class _Hidden:
    versions: list[tuple[int, int, Content]]  # each with its number and date
    news: list[tuple[str, int, str]]  # not yet announced: kind, time and category


_JSON = TypeAdapter(_Hidden)


def remove(db: Db, store: FileStore, paper: Paper, notice: str, now: int) -> Paper:
    """Delete a paper's text and files. Its number stays taken, and answers with the notice.

    With a moderator's notice its sketch stays too, so that a copy is held.
    """
    if not notice:
        overlap.forget(db, paper.key)
    store.release(db, f"paper:{paper.key}")
    for table in ("hidden_papers", "corrections", "news"):
        db.execute(f"DELETE FROM {table} WHERE paper = ?", (paper.key,))
    return _unpublish(db, paper, notice, now)


def _unpublish(db: Db, paper: Paper, notice: str, now: int) -> Paper:
    listings.uncount(db, paper.key)
    references.forget(db, paper.key)
    for table in ("versions", "full_texts"):
        db.execute(f"DELETE FROM {table} WHERE paper = ?", (paper.key,))
    note_deleted_words(db, paper.key)
    return publishing.put_notice(db, paper.key, notice, paper.latest, paper.categories, now)


def remove_version(db: Db, store: FileStore, version: Paper, notice: str, now: int) -> Paper:
    """Delete one version of several. Its number is not given again. Returns the latest."""
    key, history = version.key, papers.history(db, version.key)
    others = [other for other in history if other.version != version.version]
    latest, with_text = others[-1], [other for other in others if not other.withdrawal]
    cited = _references_of(db, with_text[-1], history) if with_text else ()
    listings.uncount(db, key)
    for table in ("versions", "corrections"):
        db.execute(f"DELETE FROM {table} WHERE paper = ? AND version = ?", (key, version.version))
    note_removed(db, key, RemovedVersion(version.version, now, notice))
    store.release(db, f"paper:{key}")
    store.keep(db, f"paper:{key}", (d for other in others for d in Content.of(other).digests))
    query = "UPDATE papers SET state = ?, latest = ?, changed = ? WHERE key = ?"
    db.execute(query, ("withdrawn" if latest.withdrawal else "public", latest.version, now, key))
    # The full text and the references are those of the last version that has files.
    was, left = ([v.files for v in some if v.files][-1:] for some in (history, others))
    if was != left:
        db.execute("DELETE FROM full_texts WHERE paper = ?", (key,))
        references.set_bibliography(db, latest, cited, references.prefix_of(db, key))
    query = "SELECT max(rowid) FROM news WHERE paper = ? AND kind = 'replace' AND at = ?"
    if version.version > 1:
        db.execute(f"DELETE FROM news WHERE rowid = ({query})", (key, version.dated))
    note_deleted_words(db, key)
    return publishing.reindexed(db, key)


def note_removed(db: Db, key: int, gone: RemovedVersion) -> None:
    db.execute("INSERT INTO removed_versions VALUES (?, ?, ?, ?)", (key, *astuple(gone)))


def _references_of(db: Db, version: Paper, history: list[Paper]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(r.text for r in earlier_references.of(db, version, history) or ()))


def hide(db: Db, paper: Paper, notice: str, now: int) -> Paper:
    """To readers it is removed, but its versions are kept, and so are its files."""
    history, prefix = papers.history(db, paper.key), references.prefix_of(db, paper.key)
    versions, text = [], papers.full_text(db, paper.key)
    for version in history:
        cited = _references_of(db, version, history)
        content = replace(Content.of(version), bibliography=cited, prefix=prefix, text=text)
        versions.append((version.version, version.dated, content))
    # Announced news stays for weekly readers; mailings skip it while the paper is hidden.
    query = "DELETE FROM news WHERE paper = ? AND edition IS NULL RETURNING kind, at, category"
    kept = _JSON.dump_json(_Hidden(versions, db.execute(query, (paper.key,)).fetchall())).decode()
    db.execute("INSERT INTO hidden_papers VALUES (?, ?)", (paper.key, kept))
    return _unpublish(db, paper, notice, now)


def is_hidden(db: Db, key: int) -> bool:
    return bool(scalar(db, "SELECT 1 FROM hidden_papers WHERE paper = ?", key))


def unhide(db: Db, store: FileStore, paper: Paper, now: int) -> Paper:
    [kept] = column(db, "DELETE FROM hidden_papers WHERE paper = ? RETURNING kept", paper.key)
    hidden = _JSON.validate_json(kept)
    db.execute("UPDATE papers SET notice = '' WHERE key = ?", (paper.key,))
    for number, dated, content in hidden.versions:
        if paper.state != "removed":
            listings.uncount(db, paper.key)
            earlier_references.keep(db, paper)
            if not content.withdrawal:
                references.set_bibliography(db, paper, ())
        paper = publishing.put_version(db, store, paper.key, number, content, now, dated)
    for kind, at, category in hidden.news:
        announcements.note(db, paper.key, kind, now if kind == "new" else at, category)
    return paper


def note_deleted_words(db: Db, key: int) -> None:
    db.execute("INSERT OR IGNORE INTO unpurged VALUES (?)", (key,))


def purge(db: Db) -> None:
    """Clear the search index of deleted words, however long ago they were deleted."""
    if keys := column(db, "SELECT paper FROM unpurged"):
        search.purge(db)
        db.executemany("DELETE FROM unpurged WHERE paper = ?", zip(keys))
