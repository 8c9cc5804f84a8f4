"""Puts a submission together from a mail's fields, its files, and what the files say."""

import re
from dataclasses import dataclass, replace
from typing import Any

from gateway.archive import overlap
from gateway.archive.papers import Metadata, Paper
from gateway.archive.publishing import Content
from gateway.commands import uploads
from gateway.commands.request import Request
from gateway.documents import fields
from gateway.documents.authors import split_authors
from gateway.documents.reading import Reading
from gateway.documents.spelling import untex
from gateway.errors import Problem
from gateway.learning.classifier import Article, Judgement
from gateway.learning.referee import Manuscript
from gateway.store.files import File
from gateway.taxonomy import Taxonomy

REQUIRED = ("title", "authors", "abstract")
MAX_CATEGORIES = 6
MAX_FILES = 200
LONGEST = {
    "title": 500,
    "authors": 100_000,
    "abstract": 10_000,
    "categories": 500,
    "comments": 2000,
    "report_no": 500,
    "journal_ref": 500,
    "doi": 500,
    "license": 500,
}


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


def amended(metadata: Metadata, written: dict[str, str], taxonomy: Taxonomy) -> Metadata:
    """`metadata` with the fields that an author wrote."""
    changes: dict[str, Any] = {}
    for name in LONGEST:
        text = written.get(name, "").strip()
        if len(text) > LONGEST[name]:
            raise Problem("submissions.long_field", field=name, most=LONGEST[name])
        if "\ufffd" in text:
            raise Problem("submissions.garbled", field=name)
        if not text:
            continue
        if name == "authors":
            changes[name] = split_authors(text)
        elif name == "categories":
            changes[name] = categories_in(text, taxonomy)
        elif name == "abstract":
            changes[name] = "\n".join(
                " ".join(p.split()) for p in re.split(r"\n\s*\n", untex(text))
            )
        else:
            changes[name] = " ".join((untex(text) if name == "title" else text).split())
    return replace(metadata, **changes)


def categories_in(text: str, taxonomy: Taxonomy) -> tuple[str, ...]:
    """Categories by code or name. A remark in brackets, such as "(primary)", is passed over."""
    codes: list[str] = []
    phrases = (
        [text] if taxonomy.lookup(text) else re.split(r"[,;\n]", re.sub(r"\([^()]*\)", "", text))
    )
    for phrase in phrases:
        words = [phrase] if taxonomy.lookup(phrase) else phrase.split()
        codes += [taxonomy.category(word) for word in words if word.lower() not in ("and", "&")]
    if len(set(codes)) > MAX_CATEGORIES:
        raise Problem("submissions.many_categories", most=MAX_CATEGORIES)
    return tuple(dict.fromkeys(codes))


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
