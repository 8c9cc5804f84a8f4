"""Ranked search over titles, authors and abstracts, with SQLite's FTS5."""

import re
import sqlite3
import time
from collections import Counter
from collections.abc import Iterable
from datetime import UTC, datetime

from gateway.archive import papers
from gateway.archive.listings import PAGE, Page
from gateway.archive.papers import Paper
from gateway.documents.tex_accents import fold
from gateway.errors import Problem
from gateway.store.database import Db, column, scalar, snapshot
from gateway.taxonomy import group_of

PURGE_PAGES = 200
MAX_TERMS = 20
MAX_WORDS = 60
SIMILAR_TERMS = 12
SIMILAR_PAPERS = 100
SIMILAR_POSTINGS = 20_000

_TEXT = "{title authors abstract}"
_RANK = "bm25(search, 5, 3, 1, 0), rowid DESC"
_FIELDS = {
    "author": "authors",
    "authors": "authors",
    "au": "authors",
    "title": "title",
    "ti": "title",
    "abstract": "abstract",
    "abs": "abstract",
    "cat": "cat",
    "category": "cat",
    "year": "year",
}
_TERM = re.compile(
    rf"(?P<minus>(?<!\S)-)?(?:(?P<field>{'|'.join(_FIELDS)}):\s*)?"
    r'(?:"(?P<phrase>(?:\\.|[^"\\])*)"?|(?P<word>(?:\\.|[^\s"])+))',
    re.I,
)
_WORD = re.compile(r"[^\W_]+")
_YEARS = re.compile(r"(\d{4})(?:[-–.]+(\d{4}))?")
_QUOTES = str.maketrans("“”„«»", '"""""')
_COMMON = frozenset(
    "a about an and are as at be by for from in is it of on or that the this to we with".split()  # noqa: SIM905
)


def _words(text: str) -> list[str]:
    return _WORD.findall(fold(text).lower())


def _tag(category: str) -> str:
    """One token for a category. The tokenizer would split and stem its code."""
    return f"c{category.lower().encode().hex()}0"


def index(db: Db, paper: Paper) -> None:
    """Make a paper findable as it is described now, or not at all if it is removed."""
    tags = {_tag(code) for c in paper.categories for code in (c, group_of(c))}
    tags.add(f"y{datetime.fromtimestamp(paper.submitted, UTC).year}")
    texts = map(fold, (paper.title, " ; ".join(paper.authors), paper.abstract))
    row = None if paper.state == "removed" else (paper.key, *texts, " ".join(sorted(tags)))
    stored = db.execute("SELECT rowid, * FROM search WHERE rowid = ?", (paper.key,)).fetchone()
    if stored and stored != row:
        db.execute("DELETE FROM search WHERE rowid = ?", (paper.key,))
    if row and stored != row:
        columns = "rowid, title, authors, abstract, tags"
        db.execute(f"INSERT INTO search ({columns}) VALUES (?, ?, ?, ?, ?)", row)


def purge(db: Db) -> None:
    """Merge the index, a little at a time. Until then it holds the words of what was dropped."""
    pages = -PURGE_PAGES  # negative begins a merge of all; positive goes on with it
    while True:
        before = db.total_changes
        db.execute("INSERT INTO search (search, rank) VALUES ('merge', ?)", (pages,))
        if db.total_changes - before < 2:
            return
        pages = PURGE_PAGES
        time.sleep(0.005)  # the daemon's turn


def expression(query: str) -> str:
    """A reader's query in FTS5's language. Only letters and digits pass, and always in quotes."""
    terms = list(_TERM.finditer(query[:2000].translate(_QUOTES)))
    if len(terms) > MAX_TERMS or len(_words(query)) > MAX_WORDS:
        raise Problem("papers.long_query", most=MAX_TERMS)
    wanted: list[str] = []
    unwanted: list[str] = []
    common: list[str] = []
    either = False
    for term in terms:
        if term[0] == "OR" and wanted:
            either = True
        elif clause := _clause(_FIELDS.get((term["field"] or "").lower()), term):
            if term["minus"]:
                unwanted.append(clause)
            elif term[0].lower() in _COMMON:
                common.append(clause)
            else:
                wanted.append(f"({wanted.pop()} OR {clause})" if either else clause)
                either = False
    if not wanted and not common:
        raise Problem("papers.empty_query")
    return " NOT ".join([f"({' AND '.join(wanted or common)})", *unwanted])


def _clause(field: str | None, term: re.Match[str]) -> str:
    text = term["phrase"] or term["word"] or ""
    if field == "cat":
        return f'tags: "{_tag(text.strip(".,;"))}"'
    if field == "year":
        span = _YEARS.fullmatch(text.strip(".,;"))
        years = range(int(span[1]), int(span[2] or span[1]) + 1) if span else range(0)
        if not 0 < len(years) <= 200:
            raise Problem("papers.bad_year")
        return f"tags: ({' OR '.join(f'y{year}' for year in years)})"
    words = _words(text)
    if not words:
        return ""
    if field == "authors" and len(words) > 1:
        # "Witten, Edward" and "E. Witten" both find Edward Witten, with or without middle names.
        parts = " ".join(f'"{word}"' + "*" * (len(word) == 1) for word in words)
        return f"authors: NEAR({parts}, {len(words) - 1})"
    star = "*" if text.endswith("*") and len(words[-1]) >= 3 else ""
    return f'{field or _TEXT}: "{" ".join(words)}"{star}'


def find(db: Db, query: str, page: int = 1, size: int = PAGE) -> Page:
    found, match = "FROM search WHERE search MATCH ?", expression(query)
    all_tie = match.count(":") == match.count("tags:")  # it asks only for categories and years
    ranked = f"SELECT rowid {found} ORDER BY {'rowid DESC' if all_tie else _RANK} LIMIT ? OFFSET ?"
    with snapshot(db):
        total, skipped = scalar(db, f"SELECT count(*) {found}", match), (page - 1) * size
        keys = column(db, ranked, match, size, skipped) if skipped < total else []
        return Page(papers.by_keys(db, keys), total, page, size)


def excerpt(db: Db, some: Iterable[Paper]) -> Db:
    """An index of a few papers, in memory. A search of it costs the same in any archive."""
    small = sqlite3.connect(":memory:")
    small.execute(scalar(db, "SELECT sql FROM sqlite_master WHERE name = 'search'"))
    for paper in some:
        index(small, paper)
    small.commit()
    return small


def matching(db: Db, query: str) -> set[int]:
    return set(column(db, "SELECT rowid FROM search WHERE search MATCH ?", expression(query)))


def similar(db: Db, paper: Paper, page: int = 1, size: int = PAGE) -> Page:
    """The papers that share most of this one's rarest words."""
    counts = Counter(_words(f"{paper.title} {paper.title} {paper.title} {paper.abstract}"))
    words = [word for word, _ in counts.most_common() if len(word) > 3 and word not in _COMMON]
    count = "SELECT count(*) FROM (SELECT 1 FROM search WHERE search MATCH ? LIMIT 5000)"
    spread = {word: scalar(db, count, f'"{word}"') for word in words[:MAX_WORDS]}
    shared = sorted((w for w in spread if spread[w] > 1), key=lambda w: spread[w] / counts[w] ** 2)
    telling = shared[:SIMILAR_TERMS]
    while len(telling) > 3 and sum(spread[word] for word in telling) > SIMILAR_POSTINGS:
        telling.remove(max(telling, key=spread.__getitem__))
    if not telling:
        return Page([], 0, page, size)
    match = "{title abstract}: (" + " OR ".join(f'"{word}"' for word in telling) + ")"
    ranked = (
        f"SELECT rowid FROM search WHERE search MATCH ? AND rowid != ? ORDER BY {_RANK} LIMIT ?"
    )
    with snapshot(db):
        return Page.of(db, column(db, ranked, match, paper.key, SIMILAR_PAPERS), page, size)
