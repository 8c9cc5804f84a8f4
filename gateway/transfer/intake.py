"""Checks a record and does the slow work for it, before the database is locked."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from gateway import identifiers
from gateway.addresses import is_address
from gateway.archive import overlap, references
from gateway.archive.publishing import Content
from gateway.config import Settings
from gateway.store.files import File, FileStore
from gateway.transfer.record import FileReference, Record, Version

LARGEST_FILE = 1_000_000_000
_PAPER_FILE = re.compile(r"\.(pdf|ps|eps|tex|bbl|png|jpe?g|tar|tgz|(tar|ps|tex)\.gz|zip)$", re.I)

#: From a paper's files, as (name, content), to their text and bibliography.
Reader = Callable[[Sequence[tuple[str, bytes]]], tuple[str, tuple[str, ...]]]


@dataclass(frozen=True)
class Ready:
    record: Record
    fingerprint: int
    versions: list[tuple[Content, int | None]]  # with their dates


def checked(record: Record) -> Record:
    """The record with its id and owners as they are stored, or a ValueError."""
    parsed = identifiers.parse(record.id)  # arXiv:0704.0003v2 is 0704.0003, as it is for a reader
    id = parsed.id if parsed and re.fullmatch(identifiers.ID_PATTERN, parsed.id) else record.id
    if not re.fullmatch(r"[A-Za-z0-9][!-?A-~]{0,199}", id):
        raise ValueError("an id is up to 200 ASCII letters, digits and signs, with no space or @")
    if record.submitted_here and not re.fullmatch(r"\d{4}\.\d{5}", id):
        raise ValueError("a paper that was submitted here has an id like 2701.00001")
    if not (record.metadata.title or record.removed):
        raise ValueError("it has no title")
    owners = tuple(owner.rpartition("<")[2].removesuffix(">") for owner in record.owners)
    for address in owners:
        if not is_address(address):
            raise ValueError(f"the owner {address[:80]!r} is not an address")
    return replace(record, id=id, owners=owners)


@dataclass(frozen=True)
class Intake:
    store: FileStore
    settings: Settings
    reader: Reader

    def prepare(self, record: Record, folder: Path, last: int | None) -> Ready | None:
        """None if the record and its files have the fingerprint `last`. Paths start at `folder`."""
        listed = record.versions or (Version(record.metadata, record.date, record.files),)
        files = [tuple(self._save(file, folder) for file in version.files) for version in listed]
        fingerprint = references.fingerprint(json.dumps([record.raw, repr(files)], sort_keys=True))
        if fingerprint == last:
            return None
        if files[-1] and not listed[-1].files[0].sha256:  # an export brings what was read
            text, entries = self.reader(
                [(file.name, self.store.path(file.digest).read_bytes()) for file in files[-1]]
            )
            entries = record.bibliography or record.references or entries
            record = replace(record, text=record.text or text, bibliography=entries)
        m = record.metadata
        sketch = overlap.sketch(m.title, m.abstract, record.text)
        codes = tuple(dict.fromkeys(filter(None, map(self._code, m.categories))))
        versions = []
        for version, own in zip(listed, files, strict=True):
            said = replace(version.metadata, categories=codes, journal_ref=m.journal_ref, doi=m.doi)
            content = Content(said, own, version.withdrawal, record.text, sketch=sketch)
            versions.append((content, version.date))
        return Ready(record, fingerprint, versions)

    def _code(self, category: str) -> str:
        """Ours where we have it. Papers may bring other categories, but a code holds no space."""
        ours = self.settings.taxonomy.lookup(category)
        return ours or re.sub(r"[^\w.]+", "-", category).strip("-")

    def _save(self, file: FileReference, folder: Path) -> File:
        """Records may come from strangers, and must not publish this machine's private files."""
        try:
            path = (folder / file.path).resolve()
            if not path.is_file():
                raise ValueError(f"there is no file {path}")
            # The folder of the records may be a home directory, or hold the archive itself.
            beside = path.is_relative_to(folder.resolve()) and "/." not in f"/{file.path}"
            private = path.is_relative_to(self.settings.archive.data_dir.resolve())
            if not file.sha256 and private:
                raise ValueError(f"{file.path} is inside the archive's data directory")
            if not (file.sha256 or beside or _PAPER_FILE.search(path.name)):
                raise ValueError(f"{file.path} is no paper or figure, and not beside the records")
            if path.stat().st_size > LARGEST_FILE:
                raise ValueError(f"{file.path} is larger than {LARGEST_FILE:,} bytes")
            data = path.read_bytes()
        except (OSError, RuntimeError) as error:  # the second is a loop of links
            raise ValueError(f"cannot read {file.path}: {error}") from None
        saved = self.store.save(" ".join(re.split(r"[/\\]", file.name)[-1].splitlines()), data)
        if file.sha256 not in ("", saved.digest):
            raise ValueError(f"{file.path} does not have the checksum that its record gives")
        return saved
