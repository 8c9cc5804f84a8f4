"""Metadata that is mended with no new version. Readers see which fields were, and when."""

from dataclasses import dataclass, replace

from gateway.archive import overlap, publishing, removal
from gateway.archive.metadata import LONGEST
from gateway.archive.papers import Metadata, Paper
from gateway.archive.publishing import Content
from gateway.store.database import Db
from gateway.store.files import FileStore


@dataclass(frozen=True)
class Correction:
    version: int
    at: int
    by_moderator: bool
    fields: tuple[str, ...]


def differences(old: Metadata, new: Metadata) -> tuple[str, ...]:
    names = {name: "people" if name == "authors" else name for name in LONGEST}
    return tuple(name for name, key in names.items() if getattr(old, key) != getattr(new, key))


def correct(
    db: Db, store: FileStore, paper: Paper, mended: Metadata, sketch: bytes, correction: Correction
) -> Paper:
    note(db, paper.key, correction)
    publishing.restate(db, store, paper, replace(Content.of(paper), metadata=mended), correction.at)
    overlap.remember(db, paper.key, sketch)
    removal.note_deleted_words(db, paper.key)
    unversioned = {name: getattr(mended, name) for name in ("categories", "journal_ref", "doi")}
    return publishing.amend(db, replace(paper, **unversioned), correction.at)


def note(db: Db, key: int, correction: Correction) -> None:
    row = (correction.version, correction.at, correction.by_moderator, " ".join(correction.fields))
    db.execute("INSERT INTO corrections VALUES (?, ?, ?, ?, ?)", (key, *row))


def of(db: Db, key: int) -> list[Correction]:
    query = (
        "SELECT version, at, by_moderator, fields FROM corrections WHERE paper = ? ORDER BY rowid"
    )
    return [
        Correction(v, at, bool(by), tuple(names.split()))
        for v, at, by, names in db.execute(query, (key,))
    ]
