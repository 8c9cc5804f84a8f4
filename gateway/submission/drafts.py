"""Puts a submission together from a mail's fields, its files, and what the files say."""

import secrets
from dataclasses import dataclass, replace

from gateway.archive import citation_keys, overlap, papers, referee, search_index
from gateway.archive.citation_keys import Work
from gateway.archive.metadata import LONGEST, amended
from gateway.archive.papers import Metadata, Paper
from gateway.archive.publishing import Content
from gateway.config import Settings
from gateway.documents import reading
from gateway.documents.reading import Reading
from gateway.errors import Problem
from gateway.message import fields
from gateway.message.command import ParsedCommand
from gateway.models.referee import Manuscript, Verdict
from gateway.senders.confirmations import Mended, Upload
from gateway.store.files import File, FileStore
from gateway.submission import embargo, files_check, licensing, uploads
from gateway.submission.preparer import Preparer
from gateway.taxonomy import Taxonomy

REQUIRED = ("title", "authors", "abstract")
MAX_FILES = 200


@dataclass(frozen=True)
class Draft:
    metadata: Metadata
    files: tuple[File, ...]
    reading: Reading
    read: tuple[str, ...]  # the fields that were read from the files, not given
    given: tuple[str, ...]  # those that the author typed
    sketch: bytes
    earlier: Paper | None  # the version that it follows
    terms: bytes  # of its full text, for the search index
    works: tuple[Work, ...]  # that it cites
    pdf: File | None = None  # the paper itself, which may have been taken out of a bundle
    default_license: str = ""  # if it has that one, which its author has yet to be shown
    embargo: int = 0
    note: str = ""  # for the moderators
    unused: tuple[str, ...] = ()  # lines of the mail that are in no field
    doubtful: tuple[str, ...] = ()  # lines that are in a field, and may not belong there
    odd_files: tuple[str, ...] = ()  # those that may have come by mistake
    quoted: bool = False  # its fields are from quoted or forwarded mail
    loses_paper: bool = False  # it has data or the like in place of the earlier version's paper

    @property
    def needs_review(self) -> bool:
        """Whether anything in it is a guess, which its author must see before it is published."""
        doubts = (self.unused, self.doubtful, self.odd_files, self.quoted, self.loses_paper)
        return bool(self.read or any(doubts))

    @property
    def missing(self) -> list[str]:
        return [name for name in REQUIRED if not getattr(self.metadata, name)]

    def content(self, prefix: str) -> Content:
        return Content(
            self.metadata,
            self.files,
            text=self.reading.text,
            bibliography=self.reading.bibliography,
            sketch=self.sketch,
            terms=self.terms,
            works=self.works,
            prefix=prefix,
            pdf=self.pdf,
            pdf_chosen=self.earlier.pdf_chosen
            if self.earlier and self.files == self.earlier.files
            else True,
        )


async def gather(
    work: Preparer, parsed: ParsedCommand, upload: Upload, now: int, earlier: Paper | None = None
) -> Draft:
    """What a new version does not give, it keeps from the `earlier` one."""
    written, files = await work.run(fields.parse, parsed.text), upload.files
    if written.tex.strip():
        files += await work.save(uploads.save_tex, written.tex, files)
    if len(files) > MAX_FILES:
        raise Problem("submissions.many_files", most=MAX_FILES)
    if empty := [file.name for file in files if not file.size]:
        raise Problem("submissions.empty_file", name=empty[0])
    given, site, base = written.values | dict(upload.corrections), work.site, _base(upload, earlier)
    if parsed.category and not base:
        given.setdefault("categories", parsed.category)
    given, default_license = licensing.settle(given, site.settings.archive, base)
    until, note = _terms(given, upload.mends, site.settings, now)
    text = await work.database.read(lambda db: papers.full_text(db, earlier.key)) if earlier else ""
    upload = replace(upload, files=files)
    taxonomy, prefix = site.settings.taxonomy, site.settings.archive.prefix
    draft = await work.run(
        _draft, site.files, taxonomy, prefix, given, upload, earlier, "" if files else text
    )
    had_paper = earlier and (text or earlier.pdf or files_check.has_document(earlier.files))
    has_paper = draft.reading.has_paper or (not text and files_check.has_document(files))
    known = {file.name for file in files if earlier and file in earlier.files}
    typed = " ".join(" ".join(given.values()).split())
    draft = replace(
        draft,
        embargo=until,
        note=note,
        unused=parsed.unused + written.unused,
        doubtful=tuple(line for line in written.doubtful if line in typed),  # not corrected since
        odd_files=tuple(n for n in files_check.unexplained(files, draft.reading) if n not in known),
        quoted=written.quoted,
        loses_paper=bool(files and had_paper and not has_paper),
    )
    pdfs = tuple(file for file in files if file.name == draft.reading.pdf)
    if draft.reading.pdf and not pdfs:
        pdfs = await work.save(uploads.save_bundled_pdf, files)
    return replace(draft, pdf=next(iter(pdfs), None), default_license=default_license)


def _base(upload: Upload, earlier: Paper | None) -> Metadata | None:
    """What the typed fields amend."""
    base = upload.mends or earlier
    return base.metadata if base else None


def _terms(
    given: dict[str, str], mends: Mended | None, settings: Settings, now: int
) -> tuple[int, str]:
    """The embargo's end and the note. A submission that is mended keeps its own."""
    until, note = (mends.embargo, mends.note) if mends else (0, "")
    if len(note := given.get("note", note)) > LONGEST["comments"]:
        raise Problem("submissions.long_field", field="note", most=LONGEST["comments"])
    if "embargo" in given:
        until = embargo.ends(given["embargo"], settings, now)
    return until if until > now else 0, note


def _draft(
    store: FileStore,
    taxonomy: Taxonomy,
    prefix: str,
    given: dict[str, str],
    upload: Upload,
    earlier: Paper | None,
    earlier_text: str,
) -> Draft:
    metadata = amended(_base(upload, earlier) or Metadata(), given, taxonomy)
    found = upload.reading or reading.read(uploads.load(store, upload.files))
    read = {n: value for n in REQUIRED if not getattr(metadata, n) and (value := getattr(found, n))}
    metadata = replace(metadata, **read)
    sketch = overlap.sketch(metadata.title, metadata.abstract, found.text or earlier_text)
    terms = search_index.terms_of(found.text)
    imported = bool(earlier and earlier.imported)
    works = citation_keys.works(found.bibliography, prefix, imported=imported)
    return Draft(
        metadata, upload.files, found, tuple(read), tuple(given), sketch, earlier, terms, works
    )


async def review(work: Preparer, draft: Draft) -> Verdict:
    """The keyword referee's verdict."""
    m, found, seed = draft.metadata, draft.reading, secrets.randbits(32)
    text = found.text or f"{m.title}\n{m.abstract}"
    manuscript = Manuscript(text, m.authors, found.bibliography, found.preamble)
    return await work.search(lambda db: referee.review(db, work.site.settings, manuscript, seed))
