"""Brings records into the archive, in turns short enough for the daemon to write between them."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

from gateway.archive import (
    corrections,
    listings,
    overlap,
    papers,
    people,
    publishing,
    references,
    removal,
)
from gateway.archive.papers import Metadata, Paper
from gateway.archive.publishing import Content
from gateway.store.database import Db, scalar, write_in_batches
from gateway.transfer.intake import UNVERSIONED, Intake, Ready, checked
from gateway.transfer.record import Fault, Record
from gateway.transfer.subjects import Subjects

_WORDING = ("title", "authors", "abstract", "comments", "report_no", "license")
_OF_AUTHORS = ("authors", "authors_typed", "author_details", "et_al")
_DATED_ID = re.compile(r"(?:[a-z-]+/)?(\d\d(?:0[1-9]|1[0-2]))(?:\.\d{4,5}|(?<=/....)\d{3})")
_CHANGED_HERE = "it has been changed here since it was imported"

T = TypeVar("T")
#: Records, and the folder at which the paths of their files start.
Source = tuple[Iterable[Record | Fault], Path]


@dataclass(frozen=True)
class ImportResult:
    """`kind` is "added", "updated", "unchanged", "kept" (as it is here) or "refused"."""

    kind: str
    note: Fault | None = None
    record: Record | None = None  # in a dry run, as it would be stored


@dataclass(frozen=True)
class Importer:
    db: Db
    intake: Intake
    clock: Callable[[], int]
    subjects: Subjects

    def run(self, sources: Iterable[Source]) -> Iterator[ImportResult]:
        prepared = (one for source in sources for one in self._read(source, self._prepare))
        return write_in_batches(self.db, prepared, self._write)

    def dry_run(self, sources: Iterable[Source]) -> Iterator[ImportResult]:
        """Check records and store nothing. One whose paper is here already is "known"."""

        def check(record: Record, folder: Path) -> ImportResult:
            self.intake.check_files(record, folder)
            kind = "known" if papers.by_id(self.db, record.id) else "added"
            dated = replace(record, date=_date(record, self.clock()))
            return replace(_remarked(ImportResult(kind), record), record=dated)

        return (one for source in sources for one in self._read(source, check))

    def _read(
        self, source: Source, step: Callable[[Record, Path], T]
    ) -> Iterator[T | ImportResult]:
        seen: dict[int, int] = {}  # hashes, as there may be millions
        found, folder = source
        for record in found:
            if isinstance(record, Fault):
                yield ImportResult("refused", record)
                continue
            try:
                record = checked(record, self.subjects)
                said = hash(record.metadata)
                if seen.setdefault(hash((record.id.lower(), len(record.versions))), said) != said:
                    raise ValueError("an earlier record of this file has the same id")
                yield _obstacle(record, papers.by_id(self.db, record.id)) or step(record, folder)
            except ValueError as error:
                yield _noted("refused", record, str(error))

    def _prepare(self, record: Record, folder: Path) -> Ready | ImportResult:
        query = "SELECT record FROM imports JOIN papers ON paper = key WHERE id = ?"
        ready = self.intake.prepare(record, folder, scalar(self.db, query, record.id))
        return ready or _remarked(ImportResult("unchanged"), record)

    def _write(self, one: Ready | ImportResult) -> ImportResult:
        if isinstance(one, ImportResult):
            return one
        paper = papers.by_id(self.db, one.record.id)  # the daemon has written meanwhile
        if paper is None:
            return _remarked(self._add(one, self.clock()), one.record)
        result = _obstacle(one.record, paper) or self._update(one, paper, self.clock())
        return _remarked(result, one.record)

    def _add(self, ready: Ready, now: int) -> ImportResult:
        db, record, (first, first_date) = self.db, ready.record, ready.versions[0]
        date = _date(record, now)
        key = publishing.reserve(db, record.id, date, imported=not record.submitted_here)
        if gone := record.removed:
            at = gone.date or now
            paper = publishing.put_notice(db, key, gone.notice, gone.latest, first.metadata, at)
        else:
            for correction in record.corrections:
                corrections.note(db, key, correction)
            for version in record.removed_versions:
                removal.note_removed(db, key, version)
            number = papers.next_version(db, key, 0)
            dated = date if number == 1 or first_date is None else first_date
            paper = publishing.put_version(db, self.intake.store, key, number, first, now, dated)
            if record.reclassified:
                publishing.amend(db, paper, now, corrected=True)
            paper = self._extend(paper, ready.versions[1:], now)
            self._cite(paper, ready)
        self._own(paper, record)
        row = (key, ready.fingerprint, _states(paper)[0], self._owners(paper))
        db.execute("INSERT INTO imports VALUES (?, ?, ?, ?)", row)
        return ImportResult("added")

    def _update(self, ready: Ready, paper: Paper, now: int) -> ImportResult:
        """What a record leaves out stays, and so does what owners and moderators have changed."""
        db, record, (content, _) = self.db, ready.record, ready.versions[-1]
        if record.removed_versions or papers.removed_versions(db, paper.key):
            return _noted("kept", record, "a version of it was removed")
        query = "SELECT state, owners FROM imports WHERE paper = ?"
        state, owners = db.execute(query, (paper.key,)).fetchone() or (None, None)
        untouched = state in _states(paper)
        history = papers.history(db, paper.key)
        if 0 < len(record.versions) < paper.latest:
            if not untouched:
                return _noted("kept", record, _CHANGED_HERE)
            return self._fill_in(ready, history, now)
        merged = _merged(paper.metadata, content.metadata)
        fresh = not any(_repeats(content, version) for version in history)
        later, mended = ready.versions[paper.latest :], None
        if not later and _adds_to(content, paper):
            mended = _completed(paper, content, merged)
        elif fresh and not record.versions and paper.state == "public":
            if not (content.files or content.withdrawal):
                sketch = overlap.with_same_text(db, paper.key, merged.title, merged.abstract)
                content = replace(_with_files_of(paper, content), text="", terms=b"", sketch=sketch)
            later = [(content, now)]
        amended = replace(paper, **{name: getattr(merged, name) for name in UNVERSIONED})
        if not untouched and (later or mended or amended != paper):
            return _noted("kept", record, _CHANGED_HERE)
        before = db.total_changes
        if later:
            later[-1] = (replace(later[-1][0], metadata=merged), later[-1][1])
            paper = self._extend(paper, later, now)
        elif amended != paper:
            paper = publishing.amend(db, amended, now)
        if mended:
            paper = publishing.restate(db, self.intake.store, paper, mended, now)
        if untouched:
            self._cite(paper, ready)
            state = _states(paper)[0]
        if owners == self._owners(paper):  # else one who has been dropped would come back
            self._own(paper, record)
            owners = self._owners(paper)
        changed = db.total_changes != before
        query = "UPDATE imports SET record = ?, state = ?, owners = ? WHERE paper = ?"
        db.execute(query, (ready.fingerprint, state, owners, paper.key))
        if fresh and not (later or mended):
            return _noted("kept", record, f"its text or files differ, but v{paper.latest} is final")
        return ImportResult("updated" if changed else "unchanged")

    def _fill_in(self, ready: Ready, history: list[Paper], now: int) -> ImportResult:
        """A record of an earlier version replaces the text that a later one's record lent it."""
        content, date = ready.versions[-1]
        version, *following = history[len(ready.versions) - 1 :]
        if _repeats(content, version):
            return ImportResult("unchanged")
        lent = not version.files and any(_wording(version) == _wording(v) for v in following)
        if not lent or date not in (None, version.dated):
            return _noted("kept", ready.record, "the archive has later versions of it")
        content = replace(content, withdrawal=content.withdrawal or version.withdrawal)
        publishing.restate(self.db, self.intake.store, version, content, now)
        return ImportResult("updated")

    def _extend(self, paper: Paper, versions: list[tuple[Content, int | None]], now: int) -> Paper:
        for content, date in versions:
            dated = paper.dated if date is None else date
            paper = publishing.add_version(
                self.db, self.intake.store, paper, content, now, dated=dated
            )
        return paper

    def _cite(self, paper: Paper, ready: Ready) -> None:
        entries = [work.text for work in ready.works]
        if entries and entries != references.texts(self.db, paper.key):
            references.set_bibliography(
                self.db, paper.key, ready.works, ready.versions[-1][0].prefix
            )

    def _own(self, paper: Paper, record: Record) -> None:
        for address in set(record.owners).difference(people.owners(self.db, paper.key)):
            people.add_owner(self.db, paper.key, address, quiet=True)

    def _owners(self, paper: Paper) -> int:
        # Short, so that it cannot tell an address that has been forgotten.
        return references.fingerprint(repr(people.owners(self.db, paper.key))) % 4096


def _obstacle(record: Record, paper: Paper | None) -> ImportResult | None:
    """Why a record must leave the paper that has its id alone."""
    if paper is None:
        return None
    own = record.submitted_here and not paper.imported and record.date == paper.submitted
    if not own and (record.submitted_here or not paper.imported):
        origin = "an imported paper" if paper.imported else "a paper submitted here"
        return _noted("refused", record, f"this id belongs to {origin}")
    if paper.state == "removed":
        return (
            ImportResult("unchanged")
            if record.removed
            else _noted("kept", record, "it was removed")
        )
    if record.removed:
        return _noted("refused", record, "it is public here, and only a moderator removes a paper")
    skipped = sum(gone.version < paper.latest for gone in record.removed_versions)
    if own and (len(record.versions) + skipped, record.metadata) != (paper.latest, paper.metadata):
        return _noted("kept", record, "an import never changes a paper that was submitted here")
    return ImportResult("unchanged") if own else None


def _noted(kind: str, record: Record, message: str) -> ImportResult:
    return ImportResult(kind, Fault(record.place, f"{record.id[:200]}: {message}"))


def _remarked(result: ImportResult, record: Record) -> ImportResult:
    if result.note or not record.remarks:
        return result
    return _noted(result.kind, record, "; ".join(record.remarks))


def _date(record: Record, now: int) -> int:
    """A record that gives no date has the month in its id, or else today's."""
    if record.date is not None:
        return record.date
    found = _DATED_ID.fullmatch(record.id)
    return listings.month_span(found[1])[0] if found else now


def _merged(old: Metadata, new: Metadata) -> Metadata:
    """`old` with all that `new` gives. Other names bring their own details, or none."""
    given = {name: value for name, value in vars(new).items() if value}
    if new.authors and new.authors != old.authors:
        given |= {name: getattr(new, name) for name in _OF_AUTHORS}
    if new.preprint_doi and new.preprint_doi == old.doi:  # it had been taken for the journal's
        given.setdefault("doi", "")
    return replace(old, **given)


def _wording(m: Metadata) -> list[str]:
    """The texts that make a version, without their spaces and breaks."""
    texts = ("".join(m.authors) if name == "authors" else getattr(m, name) for name in _WORDING)
    return ["".join(text.split()) for text in texts]


def _same_wording(content: Content, version: Paper) -> bool:
    pairs = zip(_wording(content.metadata), _wording(version), strict=True)
    return all(new in ("", old) for new, old in pairs)


def _repeats(content: Content, version: Paper) -> bool:
    """Whether a version has the wording, the files and the withdrawal that a record gives."""
    withdrawn = bool(version.withdrawal or not content.withdrawal)
    return _same_wording(content, version) and withdrawn and content.files in ((), version.files)


def _adds_to(content: Content, version: Paper) -> bool:
    """Whether a record at most supplies what a version lacks, and so makes no new one."""
    has_nothing = not version.files and not version.withdrawal
    return _repeats(content, version) or (has_nothing and _same_wording(content, version))


def _completed(version: Paper, content: Content, merged: Metadata) -> Content | None:
    """The version with what a record adds to it; None if that is nothing."""
    said = replace(merged, **{name: getattr(version, name) for name in (*_WORDING, *UNVERSIONED)})
    content = _with_files_of(version, content) if version.files or not content.files else content
    content = replace(content, metadata=said, withdrawal=version.withdrawal or content.withdrawal)
    stored = (version.metadata, version.files, version.withdrawal)
    return None if (said, content.files, content.withdrawal) == stored else content


def _with_files_of(version: Paper, content: Content) -> Content:
    return replace(content, files=version.files, pdf=version.pdf, pdf_chosen=version.pdf_chosen)


def _states(paper: Paper) -> tuple[int, int]:
    """What an import leaves a paper as. The second is what format 9 recorded."""
    state = (paper.latest, paper.categories, paper.journal_ref, paper.doi)
    whole = (state, *_wording(paper), paper.keywords, paper.funding, paper.author_details)
    return references.fingerprint(repr(whole)), references.fingerprint(repr(state))
