"""Brings records into the archive. Each is made ready first, so the write lock is held briefly."""

import json
import re
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from gateway import identifiers
from gateway.archive import overlap, papers, people, publishing, references, shelves
from gateway.archive.papers import Metadata, Paper
from gateway.archive.publishing import Content
from gateway.archive.record import Attachment, Record, Version
from gateway.archive.records import Fault, read
from gateway.config import ADDRESS, Settings
from gateway.store.database import Db, scalar, transaction
from gateway.store.files import File, FileStore

# A writer that waits for SQLite's lock tries at least every 25 ms during its first 128 ms.
HOLD_SECONDS = 0.1
PAUSE_SECONDS = 0.026
READY = 1000
LARGEST_FILE = 1_000_000_000
_PAPER_FILE = re.compile(r"\.(pdf|ps|eps|tex|bbl|png|jpe?g|tar|tgz|(tar|ps|tex)\.gz|zip)$", re.I)

#: From a paper's files, as (name, content), to their text and bibliography.
Reader = Callable[[Sequence[tuple[str, bytes]]], tuple[str, tuple[str, ...]]]


@dataclass(frozen=True)
class Outcome:
    """`kind` is "added", "updated", "unchanged", "kept" (as it is here) or "refused"."""

    kind: str
    note: Fault | None = None


@dataclass(frozen=True)
class _Ready:
    record: Record
    fingerprint: int
    versions: list[tuple[Content, int | None]]


@dataclass(frozen=True)
class Importer:
    db: Db
    store: FileStore
    settings: Settings
    reader: Reader
    clock: Callable[[], int]

    def run(self, paths: Iterable[Path]) -> Iterator[Outcome]:
        """Import files of records. An outcome is given only once it is on disk."""
        ready: deque[_Ready] = deque()
        released = time.monotonic()
        for prepared in (self._attempt(r, path.parent) for path in paths for r in read(path)):
            if isinstance(prepared, Outcome):
                yield prepared
            else:
                ready.append(prepared)
            if len(ready) >= READY or (ready and time.monotonic() > released + 1):
                yield from self._write(ready, released)
                released = time.monotonic()
        while ready:
            yield from self._write(ready, released)
            released = time.monotonic()

    def _write(self, ready: deque[_Ready], released: float) -> list[Outcome]:
        time.sleep(max(0, released + PAUSE_SECONDS - time.monotonic()))
        outcomes = []
        with transaction(self.db):
            until, now = time.monotonic() + HOLD_SECONDS, self.clock()
            while ready and time.monotonic() < until:
                outcomes.append(self._put(ready.popleft(), now))
        return outcomes

    def _attempt(self, record: Record | Fault, folder: Path) -> _Ready | Outcome:
        if isinstance(record, Fault):
            return Outcome("refused", record)
        try:
            return self._prepare(record, folder)
        except ValueError as error:
            return _noted("refused", record, str(error))

    def _prepare(self, record: Record, folder: Path) -> _Ready | Outcome:
        record = replace(record, id=_checked_id(record), owners=_checked_owners(record))
        listed = record.versions or (Version(record.metadata, record.date, record.files),)
        files = [tuple(self._save(file, folder) for file in version.files) for version in listed]
        fingerprint = references.fingerprint(json.dumps([record.raw, repr(files)], sort_keys=True))
        query = "SELECT record FROM imports JOIN papers ON paper = key WHERE id = ?"
        if scalar(self.db, query, record.id) == fingerprint:
            return Outcome("unchanged")
        if files[-1] and not record.text and not listed[-1].files[0].sha256:  # exports were read
            text, entries = self.reader(
                [(file.name, self.store.path(file.digest).read_bytes()) for file in files[-1]]
            )
            unlisted = () if record.references else entries
            record = replace(record, text=text, bibliography=record.bibliography or unlisted)
        m = record.metadata
        shared = Content(
            m, text=record.text, sketch=overlap.sketch(m.title, m.abstract, record.text)
        )
        codes = tuple(dict.fromkeys(filter(None, map(self._code, m.categories))))
        versions = []
        for version, own in zip(listed, files, strict=True):
            text_of = replace(
                version.metadata, categories=codes, journal_ref=m.journal_ref, doi=m.doi
            )
            content = replace(shared, metadata=text_of, files=own, withdrawal=version.withdrawal)
            versions.append((content, version.date))
        return _Ready(record, fingerprint, versions)

    def _code(self, category: str) -> str:
        """Ours where we have it. Papers may bring other categories, but a code holds no space."""
        return self.settings.taxonomy.lookup(category) or re.sub(r"[^\w.]+", "-", category).strip(
            "-"
        )

    def _save(self, file: Attachment, folder: Path) -> File:
        """Records may come from strangers, and must not publish this machine's private files."""
        try:
            path = (folder / file.path).resolve()
            beside = path.is_relative_to(folder.resolve())
            private = path.is_relative_to(self.settings.archive.data_dir.resolve())
            if not file.sha256 and (private or not (beside or _PAPER_FILE.search(path.name))):
                raise ValueError(f"{file.path} is neither a paper's file nor beside the records")
            if not path.is_file():
                raise ValueError(f"there is no file {path}")
            if path.stat().st_size > LARGEST_FILE:
                raise ValueError(f"{file.path} is larger than {LARGEST_FILE:,} bytes")
            data = path.read_bytes()
        except (OSError, RuntimeError) as error:  # the second is a loop of links
            raise ValueError(f"cannot read {file.path}: {error}") from None
        saved = self.store.save(" ".join(re.split(r"[/\\]", file.name)[-1].splitlines()), data)
        if file.sha256 not in ("", saved.digest):
            raise ValueError(f"{file.path} does not have the checksum that its record gives")
        return saved

    def _put(self, ready: _Ready, now: int) -> Outcome:
        record = ready.record
        paper = papers.by_id(self.db, record.id)
        if paper is None:
            self._finish(ready, self._add(ready, now), True)
            return Outcome("added")
        if not paper.imported or record.submitted_here:
            if record.submitted_here != paper.imported and record.date == paper.submitted:
                same = paper.latest >= len(record.versions) and not record.removed
                if same or paper.state == "removed":
                    return Outcome("unchanged")
            origin = "an imported paper" if paper.imported else "a paper submitted here"
            return _noted("refused", record, f"{paper.id} is {origin}, and stays as it is")
        if paper.state == "removed":
            return Outcome("unchanged") if record.removed else _noted("kept", record, _REMOVED)
        if record.removed:
            return _noted("refused", record, "it is public here; only a moderator removes a paper")
        return self._update(ready, paper, now)

    def _add(self, ready: _Ready, now: int) -> Paper:
        record, (first, _) = ready.record, ready.versions[0]
        date = _month_of(record.id, now) if record.date is None else record.date
        key = publishing.reserve(self.db, record.id, date, imported=not record.submitted_here)
        if gone := record.removed:
            codes = first.metadata.categories
            return publishing.put_notice(
                self.db, key, gone.notice, gone.latest, codes, gone.date or now
            )
        paper = publishing.put_version(self.db, self.store, key, 1, first, now, date)
        if record.reclassified:
            publishing.amend(self.db, paper, now, corrected=True)
        return self._extend(paper, ready.versions[1:], now)

    def _extend(self, paper: Paper, versions: list[tuple[Content, int | None]], now: int) -> Paper:
        for content, date in versions:
            dated = paper.dated if date is None else date
            paper = publishing.add_version(self.db, self.store, paper, content, now, dated=dated)
        return paper

    def _update(self, ready: _Ready, paper: Paper, now: int) -> Outcome:
        """What a record leaves out stays, and so does what owners and moderators have changed."""
        record, (content, _) = ready.record, ready.versions[-1]
        given = {name: value for name, value in vars(content.metadata).items() if value}
        merged = replace(paper.metadata, **given)
        content = replace(content, metadata=merged, files=content.files or paper.files)
        known = {_wording(v, v.files) for v in papers.history(self.db, paper.key)}
        known |= {(text, ()) for text, _ in known}
        fresh = _wording(merged, content.files) not in known
        later = [*ready.versions[:-1], (content, ready.versions[-1][1])][paper.latest :]
        if fresh and not record.versions:
            later = [(content, now)]
        details = {name: getattr(merged, name) for name in ("categories", "journal_ref", "doi")}
        amended = replace(paper, **details)
        query = "SELECT result FROM imports WHERE paper = ?"
        if scalar(self.db, query, paper.key) != _state(paper) and (later or amended != paper):
            return _noted("kept", record, "it has been changed here since it was imported")
        if len(ready.versions) < paper.latest and record.versions:
            return _noted("kept", record, "the archive has later versions of it")
        result = self._extend(paper, later, now)
        if not later and amended != paper:
            result = publishing.amend(self.db, amended, now)
        if self._finish(ready, result, scalar(self.db, query, paper.key) == _state(paper)) or (
            result != paper
        ):
            return Outcome("updated")
        if fresh:
            return _noted("kept", record, f"its text differs, but v{paper.latest} cannot change")
        return Outcome("unchanged")

    def _finish(self, ready: _Ready, paper: Paper, untouched: bool) -> bool:
        """Store references and owners. Returns whether they changed."""
        record, before = ready.record, self.db.total_changes
        entries = list(record.bibliography or record.references)
        if untouched and paper.state != "removed" and entries:
            if entries != references.texts(self.db, paper.key):
                prefix = record.prefix or self.settings.archive.prefix
                references.set_bibliography(self.db, paper, entries, prefix)
        # An owner who was dropped or forgotten here must not come back with a later record.
        if record.owners and not people.owners(self.db, paper.key):
            for address in record.owners:
                people.add_owner(self.db, paper.key, address, quiet=True)
        changed = self.db.total_changes != before
        state = _state(paper) if untouched else 0
        self.db.execute(
            "REPLACE INTO imports VALUES (?, ?, ?)", (paper.key, ready.fingerprint, state)
        )
        return changed


_REMOVED = "it has been removed here"


def _noted(kind: str, record: Record, message: str) -> Outcome:
    return Outcome(kind, Fault(record.place, f"{record.id[:200]}: {message}"))


def _checked_id(record: Record) -> str:
    """arXiv:0704.0003v2 is 0704.0003, as it is for a reader. Other ids stay as they are."""
    parsed = identifiers.parse(record.id)
    id = parsed.id if parsed and re.fullmatch(identifiers.ID_PATTERN, parsed.id) else record.id
    if not re.fullmatch(r"[A-Za-z0-9][!-?A-~]{0,199}", id):
        raise ValueError("an id is up to 200 ASCII letters, digits and signs, with no space or @")
    if record.submitted_here and not re.fullmatch(r"\d{4}\.\d{5}", id):
        raise ValueError("a paper that was submitted here has an id like 2701.00001")
    return id


def _checked_owners(record: Record) -> tuple[str, ...]:
    addresses = tuple(re.sub(r".*<|>$", "", owner) for owner in record.owners)
    for address in addresses:
        if not ADDRESS.fullmatch(address):
            raise ValueError(f"the owner {address[:80]!r} is not an address")
    return addresses


def _month_of(id: str, now: int) -> int:
    """The date of a record that gives none: the month in its id, or else today."""
    found = re.fullmatch(r"(?:[a-z-]+/)?(\d\d(?:0[1-9]|1[0-2]))(?:\.\d{4,5}|\d{3})", id)
    return shelves.month_span(found[1])[0] if found else now


def _wording(m: Metadata, files: tuple[File, ...]) -> tuple[str, tuple[File, ...]]:
    """What makes a version, whatever its line breaks."""
    texts = (m.title, *m.authors, m.abstract, m.comments, m.report_no, m.license)
    return "".join("\0".join(texts).split()), files


def _state(paper: Paper) -> int:
    return references.fingerprint(
        repr((paper.latest, paper.categories, paper.journal_ref, paper.doi))
    )
