"""Keeps the indexes: `search`, of what describes a paper, `text_search`, and that of authors."""

import logging
import time
import zlib
from datetime import UTC, datetime

from gateway.archive import authors, papers
from gateway.archive import search_terms as terms
from gateway.archive.papers import Paper
from gateway.documents.typesetting import as_text
from gateway.store.database import Db, column, scalar, write_in_batches
from gateway.taxonomy import group_of

log = logging.getLogger(__name__)

PURGE_PAGES = 200
TABLES = ("search", "text_search", "text_terms", "author_names", "author_words", "authorships")


def index(db: Db, paper: Paper) -> None:
    """Make a paper findable as it is described now; or not at all if it is removed."""
    authors.index(db, paper)
    gone = paper.state == "removed"
    row = None if gone else (paper.key, *map(terms.of_text, _columns(paper)), _tags(paper))
    stored = db.execute("SELECT rowid, * FROM search WHERE rowid = ?", (paper.key,)).fetchone()
    if stored and stored != row:
        db.execute("DELETE FROM search WHERE rowid = ?", (paper.key,))
    if row and stored != row:
        columns = "rowid, title, authors, abstract, keywords, funding, journal, tags"
        db.execute(f"INSERT INTO search ({columns}) VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row)


def _columns(paper: Paper) -> tuple[str, ...]:
    return (
        paper.title,
        " ; ".join(paper.authors),
        paper.abstract,
        " ; ".join((*paper.keywords, paper.msc_class, paper.acm_class)),
        paper.funding,
        f"{paper.journal_ref} ; {paper.report_no}",
    )


def _tags(paper: Paper) -> str:
    ids = {paper.id}
    if len(number := paper.id.rpartition("/")[2]) == 7:  # hep-th/9711200 is known as 9711200
        ids.add(number)
    titles = {paper.title}
    if any(sign in paper.title for sign in "\\_^"):  # a reader may copy it as it is shown
        titles.add(as_text(paper.title))
    tags = {
        *terms.year_tags(datetime.fromtimestamp(paper.submitted, UTC).year),
        *(terms.tag("cat", code) for c in paper.categories for code in (c, group_of(c))),
        *(terms.tag(kind, id) for id in ids for kind in ("id", "arxiv")[: 1 + paper.imported]),
        *map(terms.doi_tag, f"{paper.doi} {paper.preprint_doi}".split()),
        *map(terms.title_tag, titles),
    }
    return " ".join(sorted(tags))


def terms_of(text: str) -> bytes:
    """The slow part of indexing a full text, which needs no lock."""
    return zlib.compress(terms.of_text(text).encode(), 1) if text else b""


def stored_terms(db: Db, key: int) -> bytes:
    return scalar(db, "SELECT compressed FROM text_terms WHERE paper = ?", key) or b""


def set_text(db: Db, key: int, text: str, its_terms: bytes) -> None:
    """Store and index a paper's full text, or with "" delete it."""
    if text != papers.full_text(db, key):
        db.execute("DELETE FROM full_texts WHERE paper = ?", (key,))
        if text:
            row = (key, zlib.compress(text.encode(), 1))
            db.execute("INSERT INTO full_texts VALUES (?, ?)", row)
        index_text(db, key, its_terms)


def index_text(db: Db, key: int, new: bytes) -> None:
    """`text_search` keeps no copy of its rows, and must be given a row's terms to delete it."""
    if (old := stored_terms(db, key)) == new:
        return
    query = "INSERT INTO text_search (text_search, rowid, text) VALUES (?, ?, ?)"
    if old:
        db.execute(query, ("delete", key, zlib.decompress(old).decode()))
        db.execute("DELETE FROM text_terms WHERE paper = ?", (key,))
    if new:
        db.execute(query, (None, key, zlib.decompress(new).decode()))
        db.execute("INSERT INTO text_terms VALUES (?, ?)", (key, new))


def has_texts(db: Db) -> bool:
    return bool(column(db, "SELECT paper FROM text_terms LIMIT 1"))


def catch_up(db: Db) -> None:
    """Index the papers that a migration has listed. If this is cut short, the next call goes on."""

    def one(key: int) -> None:
        index(db, papers.by_key(db, key))
        index_text(db, key, terms_of(papers.full_text(db, key)))
        db.execute("DELETE FROM search_due WHERE paper = ?", (key,))

    if due := column(db, "SELECT paper FROM search_due ORDER BY paper"):
        log.info("indexing %d papers for search, once", len(due))
        list(write_in_batches(db, due, one))


def purge(db: Db) -> None:
    """Merge the indexes, a little at a time. Until then they hold the words of what was dropped."""
    for table in ("search", "text_search"):
        pages = -PURGE_PAGES  # negative begins a merge of all; positive goes on with it
        while True:
            before = db.total_changes
            db.execute(f"INSERT INTO {table} ({table}, rank) VALUES ('merge', ?)", (pages,))
            if db.total_changes - before < 2:
                break
            pages = PURGE_PAGES
            time.sleep(0.005)  # the daemon's turn
