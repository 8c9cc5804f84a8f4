"""Checks a record and does the slow work for it, before the database is locked."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from gateway import identifiers
from gateway.addresses import is_address
from gateway.archive import citation_keys, overlap, references
from gateway.archive.citation_keys import Work
from gateway.archive.metadata import author_fields, doi_in
from gateway.archive.papers import Metadata
from gateway.archive.publishing import Content
from gateway.config import Settings
from gateway.documents.authors import AuthorList
from gateway.documents.names import is_orcid
from gateway.documents.reading import Reading
from gateway.errors import Problem
from gateway.store.files import File, FileStore
from gateway.transfer.downloads import DownloadError
from gateway.transfer.record import FileReference, Record, Version
from gateway.transfer.subjects import Subjects

UNVERSIONED = ("categories", "journal_ref", "doi", "preprint_doi")
LARGEST_FILE = 1_000_000_000
_PAPER_FILE = re.compile(r"\.(pdf|ps|eps|tex|bbl|png|jpe?g|tar|tgz|(tar|ps|tex)\.gz|zip)$", re.I)

#: Reads a paper's files, given as (name, content); None if they cannot be read.
Reader = Callable[[Sequence[tuple[str, bytes]]], Reading | None]


@dataclass(frozen=True)
class Ready:
    record: Record
    fingerprint: int
    versions: list[tuple[Content, int | None]]  # with their dates
    works: tuple[Work, ...]  # that the last one cites


def checked(record: Record, subjects: Subjects) -> Record:
    """The record with its id, owners, DOIs and categories as they are stored, or a ValueError."""
    parsed = identifiers.parse(record.id)  # arXiv:0704.0003v2 is 0704.0003, as it is for a reader
    id = parsed.id if parsed and re.fullmatch(identifiers.ID_PATTERN, parsed.id) else record.id
    if not re.fullmatch(r"[A-Za-z0-9][!-?A-~]{0,199}", id):
        raise ValueError("an id is up to 200 ASCII letters, digits and signs, with no space or @")
    if record.submitted_here and not re.fullmatch(r"[\w./-]*\d", id):
        raise ValueError("a paper that was submitted here has an id like 2701.00001 or 2027/001")
    if not (record.metadata.title or record.removed):
        raise ValueError("it has no title")
    owners = tuple(owner.rpartition("<")[2].removesuffix(">") for owner in record.owners)
    for address in owners:
        if not is_address(address):
            raise ValueError(f"the owner {address[:80]!r} is not an address")
    remarks = list(record.remarks)
    if not re.search(r"\d", id):
        remarks.append("readers cannot ask by mail for an id that has no digit")
    m = _identifiers_checked(record.metadata, remarks)
    m = replace(m, categories=m.categories if record.removed else subjects.codes(m.categories))
    unversioned = {name: getattr(m, name) for name in UNVERSIONED}
    versions = tuple(
        replace(
            v, metadata=m if v.metadata is record.metadata else replace(v.metadata, **unversioned)
        )
        for v in record.versions
    )
    return replace(
        record, id=id, metadata=m, owners=owners, versions=versions, remarks=tuple(remarks)
    )


def _identifiers_checked(m: Metadata, remarks: list[str]) -> Metadata:
    """A slip in a DOI or an ORCID iD is reported, and does not keep the paper out."""
    dois = {}
    for name in ("doi", "preprint_doi"):
        try:
            dois[name] = getattr(m, name) and doi_in(getattr(m, name))
        except Problem:
            remarks.append(f"{getattr(m, name)[:80]!r} is not a DOI, and is left out")
            dois[name] = ""
    if wrong := [a.orcid for a in m.author_details if a.orcid and not is_orcid(a.orcid)]:
        remarks += [f"{orcid} is not a valid ORCID iD, and is left out" for orcid in wrong]
        people = tuple(replace(a, orcid="") if a.orcid in wrong else a for a in m.people)
        m = replace(m, **author_fields(AuthorList(people, m.et_al, m.authors_typed)))
    own = dois["preprint_doi"]
    return replace(m, doi="" if dois["doi"] == own else dois["doi"], preprint_doi=own)


@dataclass(frozen=True)
class Intake:
    store: FileStore
    settings: Settings
    reader: Reader
    download: Callable[[tuple[str, ...]], bytes] | None = None  # the PDF at one of these links

    def prepare(self, record: Record, folder: Path, last: int | None) -> Ready | None:
        """None if the record and its files have the fingerprint `last`. Paths start at `folder`."""
        listed = _versions(record)
        files = [tuple(self._save(file, folder) for file in version.files) for version in listed]
        said = json.dumps([record.raw, repr(files), record.metadata.categories], sort_keys=True)
        fingerprint, with_pdf = map(references.fingerprint, (said, said[:-1] + ', "pdf"]'))
        fetching = self.download and not any(files) and not listed[-1].withdrawal
        if last == with_pdf or (last == fingerprint and not fetching):
            return None
        if self.download and fetching:
            try:
                name = re.sub(r"[^\w.-]", "_", record.id) + ".pdf"
                files[-1] = (self.store.save(name, self.download(record.links)),)
                fingerprint = with_pdf
            except DownloadError as error:
                record = replace(record, remarks=(*record.remarks, f"no PDF was fetched: {error}"))
        exported = any(file.sha256 for file in listed[-1].files)  # an export brings what was read
        reading = self._read(files[-1]) if files[-1] and not exported else None
        if reading:
            entries = record.bibliography or record.references or reading.bibliography
            record = replace(record, text=record.text or reading.text, bibliography=entries)
        sketch = overlap.sketch(record.metadata.title, record.metadata.abstract, record.text)
        last_text = next((v for v in reversed(listed) if not v.withdrawal), None)
        texts = [record.text if version is last_text else version.text for version in listed]
        prefix, imported = record.prefix or self.settings.archive.prefix, not record.submitted_here
        contents = [
            Content(
                version.metadata,
                own,
                version.withdrawal,
                text,
                version.bibliography,
                prefix,
                self._save(version.pdf, folder) if version.pdf else None,
                version.pdf_chosen,
                sketch,
            ).parsed(imported)
            for version, own, text in zip(listed, files, texts, strict=True)
        ]
        if reading and not listed[-1].pdf_chosen:
            # A PDF inside a bundle is left to be chosen, as in papers from before.
            pdf = next((file for file in files[-1] if file.name == reading.pdf), None)
            contents[-1] = replace(contents[-1], pdf=pdf, pdf_chosen=bool(pdf or not reading.pdf))
        versions = [(c, v.date) for c, v in zip(contents, listed, strict=True)]
        entries = record.bibliography or record.references
        return Ready(
            record, fingerprint, versions, citation_keys.works(entries, prefix, imported=imported)
        )

    def check_files(self, record: Record, folder: Path) -> None:
        """Raise what `prepare` would about a missing or private file, and store nothing."""
        for version in _versions(record):
            for file in version.files:
                self._contents(file, folder)

    def _read(self, files: tuple[File, ...]) -> Reading | None:
        return self.reader(
            [(file.name, self.store.path(file.digest).read_bytes()) for file in files]
        )

    def _save(self, file: FileReference, folder: Path) -> File:
        name = " ".join(re.split(r"[/\\]", file.name)[-1].splitlines())
        saved = self.store.save(name, self._contents(file, folder))
        if file.sha256 not in ("", saved.digest):
            raise ValueError(f"{file.path} does not have the checksum that its record gives")
        return saved

    def _contents(self, file: FileReference, folder: Path) -> bytes:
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
            return path.read_bytes()
        except (OSError, RuntimeError) as error:  # the second is a loop of links
            raise ValueError(f"cannot read {file.path}: {error}") from None


def _versions(record: Record) -> tuple[Version, ...]:
    """A withdrawn paper's files stay with the version before its withdrawal."""
    first = Version(record.metadata, record.date, record.files)
    if record.versions or not record.withdrawal:
        return record.versions or (first,)
    withdrawn = Version(record.metadata, record.date, withdrawal=record.withdrawal)
    return (first, withdrawn) if record.files else (withdrawn,)
