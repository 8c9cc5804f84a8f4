"""Papers as readers see them."""

import json
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields
from itertools import count
from typing import Any

from gateway.documents.names import Author, parse_name
from gateway.errors import Problem
from gateway.identifiers import PaperId
from gateway.store.database import Db, scalar
from gateway.store.files import File


@dataclass(frozen=True)
class Metadata:
    """What an author says about a paper."""

    title: str = ""
    authors: tuple[str, ...] = ()
    abstract: str = ""
    categories: tuple[str, ...] = ()  # primary first
    comments: str = ""
    report_no: str = ""
    journal_ref: str = ""
    doi: str = ""  # the journal's
    license: str = ""
    keywords: tuple[str, ...] = ()
    funding: str = ""
    msc_class: str = ""
    acm_class: str = ""
    preprint_doi: str = ""  # the paper's own
    authors_typed: str = ""  # the list as it was typed, if that is more than the names and commas
    author_details: tuple[Author, ...] = ()  # empty if the names tell all; read it as `people`
    et_al: bool = False  # the list of authors ended in "et al."

    @property
    def people(self) -> tuple[Author, ...]:
        """Each of `authors`, with family and given names, ORCID iD and affiliation."""
        if tuple(author.name for author in self.author_details) == self.authors:
            return self.author_details
        return tuple(map(parse_name, self.authors))

    @property
    def annotated_authors(self) -> tuple[str, ...]:
        """Each name with any ORCID iD and affiliation, as it can be typed."""
        return tuple(a.annotated for a in self.people) if self.author_details else self.authors


@dataclass(frozen=True, kw_only=True)
class Paper(Metadata):
    """A paper at one of its versions. A removed paper keeps only its id, dates and notice."""

    key: int
    id: str
    imported: bool
    state: str  # "public", "withdrawn" or "removed"
    notice: str
    latest: int
    submitted: int
    changed: int
    version: int
    dated: int
    withdrawal: str
    files: tuple[File, ...]
    pdf: File | None = None  # the paper itself; one from inside a bundle is not among `files`
    pdf_chosen: bool = False  # if not, `pdf` is None because nobody has looked for it yet

    @property
    def versioned(self) -> str:
        return f"{self.id}v{self.version}"

    @property
    def size(self) -> int:
        return sum(file.size for file in self.files)

    @property
    def metadata(self) -> Metadata:
        return Metadata(**{field.name: getattr(self, field.name) for field in fields(Metadata)})

    def cited_as(self, prefix: str) -> str:
        """The archive's prefix belongs to the numbers that the archive gave out."""
        return self.id if self.imported else f"{prefix}:{self.id}"


_SELECT = """
    SELECT key, id, imported, state, notice, latest, submitted, changed, categories, journal_ref,
        doi, preprint_doi, version, dated, title, authors, abstract, comments, report_no, license,
        keywords, funding, msc_class, acm_class, authors_typed, author_details, et_al, withdrawal,
        files, pdf
    FROM papers LEFT JOIN versions ON paper = key
"""
_LATEST = f"{_SELECT} AND version = latest"
_NO_VERSION: tuple[Any, ...] = (*[""] * 14, "[]", "")


def _paper(row: Any) -> Paper:
    key, id, imported, state, notice, latest, submitted, changed = row[:8]
    categories, journal_ref, doi, preprint_doi = row[8:12]
    version, dated, *texts = row[12:] if row[12] else (latest, changed, *_NO_VERSION)
    title, authors, abstract, comments, report_no, license, keywords, funding = texts[:8]
    msc_class, acm_class, typed, details, et_al, withdrawal, files, pdf = texts[8:]
    return Paper(
        title,
        tuple(authors.split("\n")) if authors else (),
        abstract,
        tuple(categories.split()),
        comments,
        report_no,
        journal_ref,
        doi,
        license,
        tuple(keywords.split("\n")) if keywords else (),
        funding,
        msc_class,
        acm_class,
        preprint_doi,
        typed,
        tuple(Author(*author) for author in json.loads(details)) if details else (),
        bool(et_al),
        key=key,
        id=id,
        imported=bool(imported),
        state=state,
        notice=notice,
        latest=latest,
        submitted=submitted,
        changed=changed,
        version=version,
        dated=dated,
        withdrawal=withdrawal,
        files=() if files == "[]" else tuple(File(*file) for file in json.loads(files)),
        pdf=File(*json.loads(pdf)) if pdf else None,
        pdf_chosen=pdf is not None,
    )


@dataclass(frozen=True)
class RemovedVersion:
    """What stands for a version that was removed alone."""

    version: int
    at: int
    notice: str


def by_id(db: Db, id: str) -> Paper | None:
    row = db.execute(f"{_LATEST} WHERE id = ?", (id,)).fetchone()
    return _paper(row) if row else None


def by_key(db: Db, key: int) -> Paper:
    return _paper(db.execute(f"{_LATEST} WHERE key = ?", (key,)).fetchone())


def by_keys(db: Db, keys: Iterable[int]) -> list[Paper]:
    return [by_key(db, key) for key in keys]


def every(db: Db) -> Iterator[Paper]:
    """The latest version of each paper that is not removed, oldest paper first."""
    return map(_paper, db.execute(f"{_LATEST} WHERE state != 'removed' ORDER BY submitted, key"))


def history(db: Db, key: int) -> list[Paper]:
    """Each version of a paper, first to last."""
    return [_paper(row) for row in db.execute(f"{_SELECT} WHERE key = ? ORDER BY version", (key,))]


def find(db: Db, wanted: PaperId, now: int) -> Paper:
    """The paper and version that someone means, or a Problem that says why there is none."""
    paper = next(filter(None, (by_id(db, id) for id in wanted.meanings(now))), None)
    if paper is None or (wanted.imported_only and not paper.imported):
        raise Problem("papers.not_found", wanted=wanted)
    if paper.state == "removed":
        raise Problem("papers.removed", paper=paper)
    if wanted.version is None or wanted.version == paper.latest:
        return paper
    for version in history(db, paper.key):
        if version.version == wanted.version:
            return version
    if gone := removed_versions(db, paper.key).get(wanted.version):
        raise Problem("papers.version_removed", paper=paper, gone=gone)
    raise Problem("papers.no_such_version", paper=paper)


def removed_versions(db: Db, key: int) -> dict[int, RemovedVersion]:
    query = "SELECT version, at, notice FROM removed_versions WHERE paper = ? ORDER BY version"
    return {row[0]: RemovedVersion(*row) for row in db.execute(query, (key,))}


def next_version(db: Db, key: int, latest: int) -> int:
    """A removed version's number is not given again."""
    removed = removed_versions(db, key)
    return next(number for number in count(latest + 1) if number not in removed)


def full_text(db: Db, key: int) -> str:
    """The text read from a paper's files, or "" if there is none."""
    compressed = scalar(db, "SELECT compressed FROM full_texts WHERE paper = ?", key)
    return zlib.decompress(compressed).decode() if compressed else ""
