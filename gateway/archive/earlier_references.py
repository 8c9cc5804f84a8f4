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


def of(db: Db, paper: Paper, versions: list[Paper]) -> list[Reference] | None:
    """One version's references. None if they were not kept, as with imported earlier versions."""
    later = [v for v in versions if v.version > paper.version and not v.withdrawal]
    if all(paper.files and version.files == paper.files for version in later):
        return references.of(db, paper.key)
    query = "SELECT entries FROM earlier_references WHERE paper = ? AND version = ?"
    if (entries := scalar(db, query, paper.key, paper.version)) is None:
        return None
    found = references.resolve(db, json.loads(entries), references.prefix_of(db, paper.key))
    return [Reference(one.text, None) if one.cited == paper.key else one for one in found]
