"""Every change to a paper, with the upkeep of what is derived from it."""

import json
from dataclasses import astuple, dataclass, field, replace
from functools import partial

from gateway.archive import (
    citation_keys,
    earlier_references,
    listings,
    overlap,
    papers,
    references,
    search_index,
)
from gateway.archive.citation_keys import Work
from gateway.archive.papers import Metadata, Paper
from gateway.store.database import Db, column, write_in_batches
from gateway.store.files import File, FileStore

_PLAIN_COLUMNS = (
    *("title", "abstract", "comments", "report_no", "license", "funding"),
    *("msc_class", "acm_class", "authors_typed", "et_al"),
)


@dataclass(frozen=True)
class Content:
    """One version of a paper, and what was read from its files."""

    metadata: Metadata
    files: tuple[File, ...] = ()
    withdrawal: str = ""
    text: str = ""
    bibliography: tuple[str, ...] = ()
    prefix: str = ""  # the archive's, by which the bibliography names papers submitted here
    pdf: File | None = None  # the paper itself, which need not be among `files`
    pdf_chosen: bool = False  # with no `pdf`: the files were looked through, and hold none
    # What `parsed` derives from the above, for the overlap check, the search index and citations.
    sketch: bytes = field(default=b"", compare=False)
    terms: bytes = field(default=b"", compare=False)
    works: tuple[Work, ...] = field(default=(), compare=False)

    @classmethod
    def of(cls, version: Paper) -> "Content":
        """What is stored of a version itself."""
        pdf, chosen = version.pdf, version.pdf_chosen
        return cls(version.metadata, version.files, version.withdrawal, pdf=pdf, pdf_chosen=chosen)

    def parsed(self, imported: bool) -> "Content":
        """Derive whatever is still missing. That is slow, so do it before taking the write lock."""
        m, entries = self.metadata, self.bibliography
        return replace(
            self,
            sketch=self.sketch or overlap.sketch(m.title, m.abstract, self.text),
            terms=self.terms or search_index.terms_of(self.text),
            works=self.works or citation_keys.works(entries, self.prefix, imported=imported),
        )

    @property
    def digests(self) -> list[str]:
        """Of every file that the store must keep for this version."""
        return [file.digest for file in (*self.files, self.pdf) if file]


def add(
    db: Db, store: FileStore, id: str, content: Content, now: int, *, imported_at: int | None = None
) -> Paper:
    """A new paper. An imported one keeps the date that it had elsewhere."""
    dated = now if imported_at is None else imported_at
    key = reserve(db, id, dated, imported=imported_at is not None)
    return put_version(db, store, key, 1, content, now, dated)


def reserve(db: Db, id: str, submitted: int, *, imported: bool) -> int:
    """Take an id, and return its key. It counts as removed until `put_version`."""
    key = db.execute(
        """INSERT INTO papers
           (id, imported, state, latest, submitted, changed, categories, journal_ref, doi)
           VALUES (?, ?, 'removed', 0, ?, ?, '', '', '')""",
        (id, imported, submitted, submitted),
    ).lastrowid
    assert key is not None
    return key


def add_version(
    db: Db, store: FileStore, paper: Paper, content: Content, now: int, *, dated: int | None = None
) -> Paper:
    current = papers.by_key(db, paper.key)
    earlier_references.keep(db, current)
    if content.text and content.files != current.files:  # a new text may cite nothing
        references.set_bibliography(db, paper.key, ())
    filed = [version.files for version in papers.history(db, paper.key) if version.files]
    if content.files and not content.text and [content.files] != filed[-1:]:
        search_index.set_text(db, paper.key, "", b"")
    dated = now if dated is None else dated
    version = papers.next_version(db, paper.key, current.latest)
    return put_version(db, store, paper.key, version, content, now, dated)


def withdraw(db: Db, store: FileStore, paper: Paper, reason: str, now: int) -> Paper:
    return add_version(db, store, paper, Content(paper.metadata, withdrawal=reason), now)


def put_version(
    db: Db, store: FileStore, key: int, version: int, content: Content, now: int, dated: int
) -> Paper:
    insert_version(db, store, key, version, dated, content)
    paper = revised(db, key, now, **unversioned(content.metadata))
    if not content.withdrawal:
        _remember_text(db, paper, content)
    return paper


def _remember_text(db: Db, paper: Paper, content: Content) -> None:
    content = content.parsed(paper.imported)
    if content.text:
        search_index.set_text(db, paper.key, content.text, content.terms)
    if content.works:
        references.set_bibliography(db, paper.key, content.works, content.prefix)
    overlap.remember(db, paper.key, content.sketch)


def restate(db: Db, store: FileStore, version: Paper, content: Content, now: int) -> Paper:
    """Mend what one version says, under its number and date. Returns the latest version."""
    key = version.key
    db.execute("DELETE FROM versions WHERE paper = ? AND version = ?", (key, version.version))
    insert_version(db, store, key, version.version, version.dated, content)
    paper = revised(db, key, now)
    if content.text and version.version == paper.latest:
        _remember_text(db, paper, content)
    return paper


def revised(db: Db, key: int, now: int, **columns: object) -> Paper:
    """Bring a paper into line with its versions, which have changed."""
    query = "SELECT version, withdrawal FROM versions WHERE paper = ? ORDER BY version DESC LIMIT 1"
    latest, withdrawal = db.execute(query, (key,)).fetchone()
    state = "withdrawn" if withdrawal else "public"
    return _update(db, key, changed=now, state=state, latest=latest, notice="", **columns)


def insert_version(
    db: Db, store: FileStore, key: int, version: int, dated: int, content: Content
) -> None:
    store.keep(db, f"paper:{key}", content.digests)
    m = content.metadata
    details = [list(vars(author).values()) for author in m.author_details]
    chosen = content.pdf or content.pdf_chosen or not content.files
    row = {
        "paper": key,
        "version": version,
        "dated": dated,
        **{name: getattr(m, name) for name in _PLAIN_COLUMNS},
        "authors": "\n".join(m.authors),
        "keywords": "\n".join(m.keywords),
        "author_details": json.dumps(details, ensure_ascii=False) if details else "",
        "withdrawal": content.withdrawal,
        "files": json.dumps([astuple(file) for file in content.files]),
        "pdf": _pdf_column(content.pdf) if chosen else None,
    }
    marks = ", ".join("?" * len(row))
    db.execute(f"INSERT INTO versions ({', '.join(row)}) VALUES ({marks})", tuple(row.values()))


def _pdf_column(pdf: File | None) -> str:
    return json.dumps(astuple(pdf)) if pdf else ""


def unversioned(m: Metadata) -> dict[str, object]:
    """An empty `preprint_doi` keeps the stored one, which may have been registered meanwhile."""
    own = {"preprint_doi": m.preprint_doi} if m.preprint_doi else {}
    categories = " ".join(dict.fromkeys(m.categories))
    return {"categories": categories, "journal_ref": m.journal_ref, "doi": m.doi, **own}


def set_pdf(db: Db, store: FileStore, paper: Paper, pdf: File | None) -> None:
    """Record the PDF, or that there is none, of a version for which none was chosen yet."""
    query = "UPDATE versions SET pdf = ? WHERE paper = ? AND version = ? AND pdf IS NULL"
    if db.execute(query, (_pdf_column(pdf), paper.key, paper.version)).rowcount and pdf:
        store.keep(db, f"paper:{paper.key}", [pdf.digest])


def amend(db: Db, paper: Paper, now: int, *, corrected: bool = False) -> Paper:
    """Store a paper's categories, journal reference and DOIs, which make no version."""
    marked = {"corrected": True} if corrected else {}
    return _update(db, paper.key, changed=now, **unversioned(paper), **marked)


def put_notice(db: Db, key: int, notice: str, latest: int, left: Metadata, now: int) -> Paper:
    """Store all that is left of a removed paper: of `left`, its categories and its own DOI."""
    columns = unversioned(left) | {"journal_ref": "", "doi": "", "state": "removed"}
    return _update(db, key, changed=now, notice=notice, latest=latest, **columns)


def _update(db: Db, key: int, **columns: object) -> Paper:
    """Change a paper's row, and with it the counts and the indexes."""
    before = listings.counts(papers.by_key(db, key), -1)
    # Without OR FAIL, SQLite opens a savepoint, and that makes FTS5 write out its buffer.
    query = f"UPDATE OR FAIL papers SET {' = ?, '.join(columns)} = ? WHERE key = ?"
    db.execute(query, (*columns.values(), key))
    paper = papers.by_key(db, key)
    listings.count(db, before + listings.counts(paper))
    _index(db, paper)
    return paper


def _index(db: Db, paper: Paper) -> None:
    listings.place(db, paper)
    search_index.index(db, paper)
    if paper.state != "removed":
        references.index_paper(db, paper)


def reindex(db: Db) -> None:
    """Rebuild the indexes in place, in short transactions. Two must not run at once."""

    def mend(key: int) -> None:
        paper, text = papers.by_key(db, key), papers.full_text(db, key)
        _index(db, paper)
        search_index.index_text(db, key, search_index.terms_of(text))
        if paper.state != "removed":
            overlap.remember(db, key, overlap.sketch(paper.title, paper.abstract, text))
        elif paper.notice:  # its sketch is all that is left of it
            overlap.remember(db, key, overlap.sketch_of(db, key))

    for table, key in (("shelves", "paper"), ("authorships", "paper"), ("search", "rowid")):
        strays = db.execute(f"SELECT {key} FROM {table} EXCEPT SELECT key FROM papers").fetchall()
        delete = f"DELETE FROM {table} WHERE {key} = ?1 AND ?1 NOT IN (SELECT key FROM papers)"
        list(write_in_batches(db, strays, partial(db.execute, delete)))
    list(write_in_batches(db, column(db, "SELECT key FROM papers ORDER BY key"), mend))
    list(write_in_batches(db, listings.miscounts(db), lambda step: listings.count(db, [step])))
    references.rebuild(db)
