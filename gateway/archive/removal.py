"""Removing a paper or one of its versions for good, and hiding a paper until it is unhidden."""

from dataclasses import astuple, dataclass, replace
from itertools import takewhile

from pydantic import ConfigDict, TypeAdapter, with_config

from gateway.archive import (
    announcements,
    earlier_references,
    overlap,
    papers,
    publishing,
    references,
    search_index,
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

    @property
    def last_text(self) -> Content:
        contents = [content for _, _, content in self.versions]
        return ([content for content in contents if not content.withdrawal] or contents)[-1]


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
    references.forget(db, paper.key)
    db.execute("DELETE FROM versions WHERE paper = ?", (paper.key,))
    search_index.set_text(db, paper.key, "", b"")
    note_deleted_words(db, paper.key)
    return publishing.put_notice(db, paper.key, notice, paper.latest, paper, now)


def remove_version(
    db: Db, store: FileStore, version: Paper, notice: str, now: int, parsed: Content | None = None
) -> Paper:
    """Delete one version of several. Its number is not given again. Returns the latest.

    The paper's sketch stays as it is, so that a copy of a removed last version is held.
    """
    key, history = version.key, papers.history(db, version.key)
    others = [other for other in history if other.version != version.version]
    with_text, last = other_texts(db, version), left_without(db, version)
    # A withdrawal repeats what the version before it said.
    following = [other for other in others if other.version > version.version]
    stand_in = ([v for v in with_text if v.version < version.version] or with_text[:1])[-1]
    for repeating in takewhile(lambda v: v.withdrawal and not version.withdrawal, following):
        content = Content(stand_in.metadata, withdrawal=repeating.withdrawal)
        publishing.restate(db, store, repeating, content, now)
    for table in ("versions", "corrections"):
        db.execute(f"DELETE FROM {table} WHERE paper = ? AND version = ?", (key, version.version))
    note_removed(db, key, RemovedVersion(version.version, now, notice))
    store.release(db, f"paper:{key}")
    store.keep(db, f"paper:{key}", (d for other in others for d in Content.of(other).digests))
    _restore_text(db, version, last, parsed)
    query = "SELECT max(rowid) FROM news WHERE paper = ? AND kind = 'replace' AND at = ?"
    if version.version > 1:
        db.execute(f"DELETE FROM news WHERE rowid = ({query})", (key, version.dated))
    note_deleted_words(db, key)
    return publishing.revised(db, key, now)


def other_texts(db: Db, version: Paper) -> list[Paper]:
    """The paper's other versions, but for withdrawals. With none, it cannot be removed alone."""
    history = papers.history(db, version.key)
    return [v for v in history if v.version != version.version and not v.withdrawal]


def left_without(db: Db, version: Paper) -> Content:
    """What is searched and counted once this version, which is not the only text, is removed."""
    history, left = papers.history(db, version.key), other_texts(db, version)
    content = _content(db, left[-1], history)
    # The references are those of the last version that has files.
    was, now = ([v.files for v in some if v.files][-1:] for some in (history, left))
    cited = references.texts(db, version.key) if was == now else content.bibliography
    return replace(content, bibliography=tuple(cited))


def _restore_text(db: Db, paper: Paper, content: Content, parsed: Content | None) -> None:
    """`parsed` was made before the lock was taken, and serves if the paper is still the same."""
    content = parsed if parsed and parsed == content else content.parsed(paper.imported)
    search_index.set_text(db, paper.key, content.text, content.terms)
    references.set_bibliography(db, paper.key, content.works, content.prefix)


def note_removed(db: Db, key: int, gone: RemovedVersion) -> None:
    db.execute("INSERT INTO removed_versions VALUES (?, ?, ?, ?)", (key, *astuple(gone)))


def _content(db: Db, version: Paper, history: list[Paper]) -> Content:
    """A version with what was read from its files."""
    return replace(
        Content.of(version),
        text=earlier_references.full_text(db, version, history),
        bibliography=tuple(earlier_references.bibliography(db, version, history)),
        prefix=references.prefix_of(db, version.key),
    )


def hide(db: Db, paper: Paper, notice: str, now: int) -> Paper:
    """To readers it is removed, but its versions are kept, and so are its files."""
    history = papers.history(db, paper.key)
    versions = [(v.version, v.dated, _content(db, v, history)) for v in history]
    # Announced news stays for weekly readers; mailings skip it while the paper is hidden.
    query = "DELETE FROM news WHERE paper = ? AND edition IS NULL RETURNING kind, at, category"
    kept = _JSON.dump_json(_Hidden(versions, db.execute(query, (paper.key,)).fetchall())).decode()
    db.execute("INSERT INTO hidden_papers VALUES (?, ?)", (paper.key, kept))
    return _unpublish(db, paper, notice, now)


def is_hidden(db: Db, key: int) -> bool:
    return bool(scalar(db, "SELECT 1 FROM hidden_papers WHERE paper = ?", key))


def hidden_content(db: Db, key: int) -> Content | None:
    """What is searched and counted once a paper is unhidden."""
    kept = scalar(db, "SELECT kept FROM hidden_papers WHERE paper = ?", key)
    return _JSON.validate_json(kept).last_text if kept else None


def unhide(
    db: Db, store: FileStore, paper: Paper, now: int, parsed: Content | None = None
) -> Paper:
    [kept] = column(db, "DELETE FROM hidden_papers WHERE paper = ? RETURNING kept", paper.key)
    hidden = _JSON.validate_json(kept)
    for number, dated, content in hidden.versions:
        publishing.insert_version(db, store, paper.key, number, dated, content)
    for number, _, earlier in hidden.versions[:-1]:
        earlier_references.put(db, paper.key, number, earlier.bibliography, earlier.text)
    _, _, latest = hidden.versions[-1]
    paper = publishing.revised(db, paper.key, now, **publishing.unversioned(latest.metadata))
    _restore_text(db, paper, hidden.last_text, parsed)
    for kind, at, category in hidden.news:
        announcements.note(db, paper.key, kind, now if kind == "new" else at, category)
    return paper


def note_deleted_words(db: Db, key: int) -> None:
    db.execute("INSERT OR IGNORE INTO unpurged VALUES (?)", (key,))


def purge(db: Db) -> None:
    """Finish what deletions left for later: their citations, and their words in the index."""
    references.catch_up(db)
    if keys := column(db, "SELECT paper FROM unpurged"):
        search_index.purge(db)
        db.executemany("DELETE FROM unpurged WHERE paper = ?", zip(keys))
