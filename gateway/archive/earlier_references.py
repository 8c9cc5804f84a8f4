"""The references of versions that later ones have replaced. They count as no citations."""

import json

from gateway.archive import references
from gateway.archive.papers import Paper
from gateway.archive.references import Reference
from gateway.store.database import Db, scalar


def keep(db: Db, paper: Paper) -> None:
    """Call this with the latest version, before another is added."""
    row = (paper.key, paper.version, json.dumps(references.texts(db, paper.key)))
    db.execute("REPLACE INTO earlier_references VALUES (?, ?, ?)", row)


def texts(db: Db, version: Paper) -> list[str] | None:
    query = "SELECT entries FROM earlier_references WHERE paper = ? AND version = ?"
    entries = scalar(db, query, version.key, version.version)
    return None if entries is None else json.loads(entries)


def of(db: Db, paper: Paper, versions: list[Paper]) -> list[Reference] | None:
    """One version's references. None if they were not kept, as with imported earlier versions."""
    later = [v for v in versions if v.version > paper.version and not v.withdrawal]
    if all(paper.files and version.files == paper.files for version in later):
        return references.of(db, paper.key)
    if (entries := texts(db, paper)) is None:
        return None
    found = references.resolve(db, entries, references.prefix_of(db, paper.key))
    return [Reference(one.text, None) if one.cited == paper.key else one for one in found]
