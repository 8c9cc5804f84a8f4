"""The references and texts of versions that later ones replaced: neither counted nor searched."""

import json
import zlib
from collections.abc import Sequence

from gateway.archive import papers, references
from gateway.archive.papers import Paper
from gateway.archive.references import Reference
from gateway.store.database import Db, scalar


def keep(db: Db, paper: Paper) -> None:
    """Call this with the latest version, before another is added."""
    row = (paper.key, paper.version, json.dumps(references.texts(db, paper.key)))
    text = "SELECT compressed FROM full_texts WHERE paper = ?1"
    db.execute(f"REPLACE INTO earlier_references VALUES (?1, ?2, ?3, ({text}))", row)


def put(db: Db, key: int, version: int, entries: Sequence[str], text: str) -> None:
    compressed = zlib.compress(text.encode(), 1) if text else None
    row = (key, version, json.dumps(entries), compressed)
    db.execute("INSERT INTO earlier_references VALUES (?, ?, ?, ?)", row)


def texts(db: Db, version: Paper) -> list[str] | None:
    query = "SELECT entries FROM earlier_references WHERE paper = ? AND version = ?"
    entries = scalar(db, query, version.key, version.version)
    return None if entries is None else json.loads(entries)


def full_text(db: Db, version: Paper, versions: list[Paper]) -> str:
    """One version's full text, or "" if it was not kept."""
    if _is_current(version, versions):
        return papers.full_text(db, version.key)
    query = "SELECT compressed FROM earlier_references WHERE paper = ? AND version = ?"
    compressed = scalar(db, query, version.key, version.version)
    return zlib.decompress(compressed).decode() if compressed else ""


def bibliography(db: Db, version: Paper, versions: list[Paper]) -> list[str]:
    is_current = _is_current(version, versions)
    return references.texts(db, version.key) if is_current else texts(db, version) or []


def _is_current(paper: Paper, versions: list[Paper]) -> bool:
    later = [v for v in versions if v.version > paper.version and not v.withdrawal]
    return all(paper.files and version.files == paper.files for version in later)


def of(db: Db, paper: Paper, versions: list[Paper]) -> list[Reference] | None:
    """One version's references. None if they were not kept, as with imported earlier versions."""
    if _is_current(paper, versions):
        return references.of(db, paper.key)
    if (entries := texts(db, paper)) is None:
        return None
    found = references.resolve(db, references.parsed(db, paper.key, entries))
    return [Reference(one.text, None) if one.cited == paper.key else one for one in found]
