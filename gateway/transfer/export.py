"""The archive's papers as records that `import` makes the same papers from."""

import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

from gateway.archive import corrections, earlier_references, papers, people, references
from gateway.archive.corrections import Correction
from gateway.archive.papers import Metadata, Paper, RemovedVersion
from gateway.errors import OperatorError
from gateway.store.database import Db, scalar
from gateway.store.files import File, FileStore
from gateway.transfer import dates
from gateway.transfer.record import Record
from gateway.transfer.record_authors import as_object


def record(db: Db, key: int, locate: Callable[[File], Path]) -> dict[str, Any]:
    """`locate` gives the path to write for a file."""
    history = papers.history(db, key)
    paper = history[-1]
    shown = {"id": paper.id, **described(paper.metadata), "date": dates.written(paper.submitted)}
    extras: dict[str, Any] = {
        "submitted_here": not paper.imported,
        "owners": people.owners(db, key),
    }
    if paper.state == "removed":
        when = dates.written(paper.changed)
        extras["removed"] = {"notice": paper.notice, "date": when, "latest": paper.latest}
    else:
        extras |= _references(db, paper) | {
            "files": [str(locate(file)) for file in paper.files],
            "versions": [_version(db, version, history, locate) for version in history],
            "removed_versions": [_dated(one) for one in papers.removed_versions(db, key).values()],
            "corrections": [_dated(one) for one in corrections.of(db, key)],
            "reclassified": bool(scalar(db, "SELECT corrected FROM papers WHERE key = ?", key)),
            "full_text": papers.full_text(db, key),
        }
    return shown | {name: value for name, value in extras.items() if value}


def preview(record: Record) -> dict[str, Any]:
    """What an import would store of a record, under the keys of an export."""
    last = record.versions[-1] if record.versions else record
    shown = {"id": record.id, **described(record.metadata), "withdrawal": last.withdrawal} | {
        "date": dates.written(record.date or 0),
        "versions": [{"date": v.date and dates.written(v.date)} for v in record.versions],
        "files": [str(file.path) for file in last.files],
        "owners": record.owners,
    }
    return {name: value for name, value in shown.items() if value}


def described(metadata: Metadata) -> dict[str, Any]:
    return vars(metadata) | {"author_details": [as_object(author) for author in metadata.people]}


def copy(store: FileStore, folder: Path, file: File) -> Path:
    """Put a file into an export's folder, and return its path from there."""
    suffix = "".join(c for c in Path(file.name).suffix[:10] if c.isascii() and c.isalnum())
    path = Path("files", file.digest[:2], f"{file.digest}.{suffix}".rstrip("."))
    if not (folder / path).exists():
        if fault := store.fault(file.digest):
            raise OperatorError(f"{file.name}: {fault}; `gateway verify` names its paper")
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(store.path(file.digest), folder / path)
    return path


def _dated(event: RemovedVersion | Correction) -> dict[str, Any]:
    return vars(event) | {"at": dates.written(event.at)}


def _references(db: Db, paper: Paper) -> dict[str, Any]:
    texts = references.texts(db, paper.key)
    if not texts or (paper.imported and not any(" " in text or ":" in text for text in texts)):
        return {"references": texts}
    cited = dict.fromkeys(r.cited for r in references.of(db, paper.key) if r.cited)
    ids = [paper.id for paper in papers.by_keys(db, cited)]
    return {"references": ids, "bibliography": texts, "prefix": references.prefix_of(db, paper.key)}


def _version(
    db: Db, version: Paper, history: list[Paper], locate: Callable[[File], Path]
) -> dict[str, Any]:
    def named(file: File) -> dict[str, str]:
        return {"name": file.name, "path": str(locate(file)), "sha256": file.digest}

    shown: dict[str, Any] = {"date": dates.written(version.dated)}
    if version.metadata != history[-1].metadata:
        shown |= described(version.metadata)
    if version.withdrawal:
        shown["withdrawal"] = version.withdrawal
    if version.files and version.pdf_chosen:
        shown["pdf"] = named(version.pdf) if version.pdf else False
    if entries := earlier_references.texts(db, version):
        shown["bibliography"] = entries
    if any(later.version > version.version and not later.withdrawal for later in history):
        text = earlier_references.full_text(db, version, history)
        shown |= {"full_text": text} if text else {}
    return shown | {"files": [named(file) for file in version.files]}
