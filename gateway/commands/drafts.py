"""Puts a submission together from a mail's fields, its files, and what the files say."""

from dataclasses import dataclass, replace

from gateway.archive import overlap
from gateway.archive.metadata import amended
from gateway.archive.papers import Metadata, Paper
from gateway.archive.publishing import Content
from gateway.commands import uploads
from gateway.commands.request import Request
from gateway.documents.reading import Reading
from gateway.errors import Problem
from gateway.message import fields
from gateway.models.classifier import Article, Judgement
from gateway.models.referee import Manuscript
from gateway.store.files import File

REQUIRED = ("title", "authors", "abstract")
MAX_FILES = 200


@dataclass(frozen=True)
class Draft:
    metadata: Metadata
    files: tuple[File, ...]
    reading: Reading
    read: tuple[str, ...]  # the fields that were read from the files, not given

    @property
    def missing(self) -> list[str]:
        return [name for name in REQUIRED if not getattr(self.metadata, name)]

    @property
    def manuscript(self) -> Manuscript:
        m, reading = self.metadata, self.reading
        text = reading.text or f"{m.title}\n{m.abstract}"
        return Manuscript(text, m.authors, reading.bibliography, reading.preamble)


def gather(request: Request, earlier: Paper | None = None) -> Draft:
    """The request's draft. What a new version does not give, it keeps from the `earlier` one."""
    order, bench, store = request.order, request.bench, request.site.files
    taxonomy = request.settings.taxonomy
    written = fields.parse(order.text)
    files = order.files or ()
    if written.tex.strip():
        taken = any(file.name == "paper.tex" for file in files)
        files += uploads.typed(bench, store, "body.tex" if taken else "paper.tex", written.tex)
    if len(files) > MAX_FILES:
        raise Problem("submissions.many_files", most=MAX_FILES)
    if empty := [file.name for file in files if not file.size]:
        raise Problem("submissions.empty_file", name=empty[0])
    given = written.values | dict(order.corrections)
    if not files and not given and order.command in ("put", "replace"):
        raise Problem("submissions.no_files", earlier=earlier, pictures=False)
    metadata = amended(earlier.metadata if earlier else Metadata(), given, taxonomy)
    if order.category and not metadata.categories:
        metadata = replace(metadata, categories=(taxonomy.category(order.category),))
    reading = uploads.read(bench, store, files) if files else Reading()
    read = {
        name: value
        for name in REQUIRED
        if not getattr(metadata, name) and (value := getattr(reading, name))
    }
    return Draft(replace(metadata, **read), files, reading, tuple(read))


def judge(request: Request, m: Metadata) -> Judgement:
    article = Article(m.title, m.abstract, m.authors, m.comments, m.journal_ref, m.categories)
    return request.models.classifier.judge(article)


def content(request: Request, draft: Draft) -> Content:
    m, text = draft.metadata, draft.reading.text
    if text:
        sketch = request.bench.run(overlap.sketch, m.title, m.abstract, text)
    else:
        sketch = overlap.sketch(m.title, m.abstract, "")
    return Content(
        m,
        draft.files,
        text=text,
        bibliography=draft.reading.bibliography,
        sketch=sketch,
        prefix=request.settings.archive.prefix,
    )
