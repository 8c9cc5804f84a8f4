"""Puts a submission together from a mail's fields, its files, and what the files say."""

import secrets
from dataclasses import dataclass, replace

from gateway.archive import overlap, referee
from gateway.archive.metadata import amended
from gateway.archive.papers import Metadata, Paper
from gateway.archive.publishing import Content
from gateway.documents import reading
from gateway.documents.reading import Reading
from gateway.errors import Problem
from gateway.message import fields
from gateway.message.command import ParsedCommand
from gateway.models.referee import Manuscript, Verdict
from gateway.senders.confirmations import Upload
from gateway.store.files import File, FileStore
from gateway.submission import licensing, uploads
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
    pdf: File | None = None  # the paper itself, which may have been taken out of a bundle
    default_license: str = ""  # if it has that one, which its author has yet to be shown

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
            prefix=prefix,
            pdf=self.pdf,
            pdf_chosen=bool(self.reading.has_paper),
        )


async def gather(
    work: Preparer, parsed: ParsedCommand, upload: Upload, earlier: Paper | None = None
) -> Draft:
    """What a new version does not give, it keeps from the `earlier` one."""
    written, files = await work.run(fields.parse, parsed.text), upload.files
    if written.tex.strip():
        files += await work.save(uploads.save_tex, written.tex, files)
    if len(files) > MAX_FILES:
        raise Problem("submissions.many_files", most=MAX_FILES)
    if empty := [file.name for file in files if not file.size]:
        raise Problem("submissions.empty_file", name=empty[0])
    given, site = written.values | dict(upload.corrections), work.site
    if parsed.category and not earlier:
        given.setdefault("categories", parsed.category)
    given, default_license = licensing.settle(given, site.settings.archive, earlier)
    upload = replace(upload, files=files)
    draft = await work.run(_draft, site.files, site.settings.taxonomy, given, upload, earlier)
    pdfs = tuple(file for file in files if file.name == draft.reading.pdf)
    if draft.reading.pdf and not pdfs:
        pdfs = await work.save(uploads.save_bundled_pdf, files)
    return replace(draft, pdf=next(iter(pdfs), None), default_license=default_license)


def _draft(
    store: FileStore,
    taxonomy: Taxonomy,
    given: dict[str, str],
    upload: Upload,
    earlier: Paper | None,
) -> Draft:
    metadata = amended(earlier.metadata if earlier else Metadata(), given, taxonomy)
    found = upload.reading or reading.read(uploads.load(store, upload.files))
    read = {n: value for n in REQUIRED if not getattr(metadata, n) and (value := getattr(found, n))}
    metadata = replace(metadata, **read)
    sketch = overlap.sketch(metadata.title, metadata.abstract, found.text)
    return Draft(metadata, upload.files, found, tuple(read), tuple(given), sketch, earlier)


async def review(work: Preparer, draft: Draft) -> Verdict:
    """The keyword referee's verdict."""
    m, found, seed = draft.metadata, draft.reading, secrets.randbits(32)
    text = found.text or f"{m.title}\n{m.abstract}"
    manuscript = Manuscript(text, m.authors, found.bibliography, found.preamble)
    return await work.search(lambda db: referee.review(db, work.site.settings, manuscript, seed))
