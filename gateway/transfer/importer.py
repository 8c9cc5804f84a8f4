"""Brings records into the archive, in turns short enough for the daemon to write between them."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from gateway.archive import listings, papers, people, publishing, references
from gateway.archive.papers import Paper
from gateway.archive.publishing import Content
from gateway.store.database import Db, scalar, write_in_batches
from gateway.transfer import records
from gateway.transfer.intake import Intake, Ready, checked
from gateway.transfer.records import Fault, Record

_WORDING = ("title", "authors", "abstract", "comments", "report_no", "license")


@dataclass(frozen=True)
class ImportResult:
    """`kind` is "added", "updated", "unchanged", "kept" (as it is here) or "refused"."""

    kind: str
    note: Fault | None = None


@dataclass(frozen=True)
class Importer:
    db: Db
    intake: Intake
    clock: Callable[[], int]

    def run(self, paths: Iterable[Path]) -> Iterator[ImportResult]:
        """Import files of records."""
        return write_in_batches(
            self.db, (one for path in paths for one in self._read(path)), self._write
        )

    def _read(self, path: Path) -> Iterator[Ready | ImportResult]:
        seen: dict[int, int] = {}  # hashes, as there may be millions
        query = "SELECT record FROM imports JOIN papers ON paper = key WHERE id = ?"
        for record in records.read(path):
            if isinstance(record, Fault):
                yield ImportResult("refused", record)
                continue
            try:
                record = checked(record)
                said = hash(record.metadata)
                if seen.setdefault(hash(record.id.lower()), said) != said:
                    raise ValueError("an earlier record of this file has the same id")
                yield (
                    _obstacle(record, papers.by_id(self.db, record.id))
                    or self.intake.prepare(record, path.parent, scalar(self.db, query, record.id))
                    or ImportResult("unchanged")
                )
            except ValueError as error:
                yield _noted("refused", record, str(error))

    def _write(self, one: Ready | ImportResult) -> ImportResult:
        if isinstance(one, ImportResult):
            return one
        paper = papers.by_id(self.db, one.record.id)  # the daemon has written meanwhile
        if paper is None:
            return self._add(one, self.clock())
        return _obstacle(one.record, paper) or self._update(one, paper, self.clock())

    def _add(self, ready: Ready, now: int) -> ImportResult:
        db, record, (first, _) = self.db, ready.record, ready.versions[0]
        date = _month_of(record.id, now) if record.date is None else record.date
        key = publishing.reserve(db, record.id, date, imported=not record.submitted_here)
        if gone := record.removed:
            codes = first.metadata.categories
            paper = publishing.put_notice(
                db, key, gone.notice, gone.latest, codes, gone.date or now
            )
        else:
            paper = publishing.put_version(db, self.intake.store, key, 1, first, now, date)
            if record.reclassified:
                publishing.amend(db, paper, now, corrected=True)
            paper = self._extend(paper, ready.versions[1:], now)
            self._cite(paper, record)
        self._own(paper, record)
        row = (key, ready.fingerprint, _state(paper), self._owners(paper))
        db.execute("INSERT INTO imports VALUES (?, ?, ?, ?)", row)
        return ImportResult("added")

    def _update(self, ready: Ready, paper: Paper, now: int) -> ImportResult:
        """What a record leaves out stays, and so does what owners and moderators have changed."""
        db, record, (content, _) = self.db, ready.record, ready.versions[-1]
        given = {name: value for name, value in vars(content.metadata).items() if value}
        fresh = not any(_repeats(content, version) for version in papers.history(db, paper.key))
        later = ready.versions[paper.latest :]
        if fresh and not record.versions and paper.state == "public":
            if not content.files:
                text = papers.full_text(db, paper.key)
                content = replace(content, files=paper.files, text=text, sketch=b"")
            later = [(content, now)]
        amended = replace(paper, **{name: given[name] for name in given.keys() - {*_WORDING}})
        query = "SELECT state, owners FROM imports WHERE paper = ?"
        state, owners = db.execute(query, (paper.key,)).fetchone() or (None, None)
        untouched = state == _state(paper)
        if not untouched and (later or amended != paper):
            return _noted("kept", record, "it has been changed here since it was imported")
        if 0 < len(record.versions) < paper.latest:
            return _noted("kept", record, "the archive has later versions of it")
        before = db.total_changes
        if later:
            merged = replace(paper.metadata, **given)
            later[-1] = (replace(later[-1][0], metadata=merged), later[-1][1])
            paper = self._extend(paper, later, now)
        elif amended != paper:
            paper = publishing.amend(db, amended, now)
        if untouched:
            self._cite(paper, record)
            state = _state(paper)
        if owners == self._owners(paper):  # else one who has been dropped would come back
            self._own(paper, record)
            owners = self._owners(paper)
        changed = db.total_changes != before
        query = "UPDATE imports SET record = ?, state = ?, owners = ? WHERE paper = ?"
        db.execute(query, (ready.fingerprint, state, owners, paper.key))
        if fresh and not later:
            return _noted("kept", record, f"its text or files differ, but v{paper.latest} is final")
        return ImportResult("updated" if changed else "unchanged")

    def _extend(self, paper: Paper, versions: list[tuple[Content, int | None]], now: int) -> Paper:
        for content, date in versions:
            dated = paper.dated if date is None else date
            paper = publishing.add_version(
                self.db, self.intake.store, paper, content, now, dated=dated
            )
        return paper

    def _cite(self, paper: Paper, record: Record) -> None:
        entries = list(record.bibliography or record.references)
        if entries and entries != references.texts(self.db, paper.key):
            prefix = record.prefix or self.intake.settings.archive.prefix
            references.set_bibliography(self.db, paper, entries, prefix)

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
    if own and (len(record.versions), record.metadata) != (paper.latest, paper.metadata):
        return _noted("kept", record, "an import never changes a paper that was submitted here")
    return ImportResult("unchanged") if own else None


def _noted(kind: str, record: Record, message: str) -> ImportResult:
    return ImportResult(kind, Fault(record.place, f"{record.id[:200]}: {message}"))


def _month_of(id: str, now: int) -> int:
    """The date of a record that gives none: the month in its id, or else today."""
    found = re.fullmatch(r"(?:[a-z-]+/)?(\d\d(?:0[1-9]|1[0-2]))(?:\.\d{4,5}|(?<=/....)\d{3})", id)
    return listings.month_span(found[1])[0] if found else now


def _repeats(content: Content, version: Paper) -> bool:
    """Whether all that a record says is what a version says, whatever its spaces and breaks."""

    def letters(value: Iterable[str]) -> str:
        return "".join("".join(value).split())

    pairs = ((getattr(content.metadata, name), getattr(version, name)) for name in _WORDING)
    same_text = all(not new or letters(new) == letters(old) for new, old in pairs)
    return same_text and content.files in ((), version.files)


def _state(paper: Paper) -> int:
    return references.fingerprint(
        repr((paper.latest, paper.categories, paper.journal_ref, paper.doi))
    )
