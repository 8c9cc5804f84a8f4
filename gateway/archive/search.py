"""Ranked search over what describes a paper and over its full text, with SQLite's FTS5."""

import json
import sqlite3
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cache, partial
from heapq import nsmallest

from gateway.archive import (
    authors,
    citation_keys,
    journal_refs,
    papers,
    references,
    search_index,
    search_query,
)
from gateway.archive import search_terms as terms
from gateway.archive.listings import PAGE, Page
from gateway.archive.papers import Paper
from gateway.archive.search_query import COMMON, MAX_WORDS, Condition, Query
from gateway.archive.snippets import Snippet, snippet
from gateway.errors import Problem
from gateway.store.database import Db, column, scalar, snapshot

MANY = 10_000  # of more matches, the latest this many come first, so that only those are ranked
SIMILAR_TERMS = 12
SIMILAR_PAPERS = 100
SIMILAR_POSTINGS = 20_000  # the most papers that have each word, summed over the words

_RANKS = {  # the weights of title, authors, abstract, keywords, funding, journal and tags
    "text_search": "bm25(text_search), rowid DESC",
    "search": "bm25(search, 5, 3, 1, 3, 0.5, 0.5, 0), rowid DESC",
}
_KEYS = "SELECT value AS rowid FROM json_each(?)"
_CITATIONS = "SELECT count(DISTINCT citing) FROM refs WHERE cited = {}"
_BY_DATE = "SELECT key FROM papers WHERE {1}key IN ({0}) ORDER BY submitted"
_SORTED = {
    "date": f"{_BY_DATE} DESC, key DESC",
    "oldest": f"{_BY_DATE}, key",
    "citations": "SELECT rowid FROM ({0}) AS hit"
    f" ORDER BY ({_CITATIONS.format('hit.rowid')}) DESC, rowid DESC",
}

PapersBy = Callable[[str], set[int]]


@dataclass(frozen=True)
class Results(Page):
    order: str = "relevance"
    ranked: bool = False  # whether relevance means anything: not for an author or a category alone
    snippets: dict[int, Snippet] = field(default_factory=dict)  # by key, in a search of full texts
    citations: dict[int, int] = field(default_factory=dict)  # by key, if that is the order


@dataclass(frozen=True)
class _Selection:
    """SQL that selects the `rowid` of papers, and the order by rank if it has one."""

    sql: str
    values: tuple[str, ...]
    rank: str = ""

    def where(self, operator: str, other: "_Selection") -> "_Selection":
        # The + keeps SQLite from running the search once for each key.
        sql = f"{self.sql} AND +rowid {operator} ({other.sql})"
        return _Selection(sql, self.values + other.values, self.rank)


def _listed(keys: Iterable[int]) -> _Selection:
    return _Selection(_KEYS, (json.dumps(list(keys)),))


def _matched(table: str, expression: str) -> _Selection:
    return _Selection(
        f"SELECT rowid FROM {table} WHERE {table} MATCH ?", (expression,), _RANKS[table]
    )


def _union(parts: list[_Selection]) -> _Selection:
    values = tuple(value for part in parts for value in part.values)
    return _Selection(" UNION ".join(part.sql for part in parts), values)


def _either(clauses: Iterable[Condition], source: str) -> str:
    return " OR ".join(sorted(clause.value for clause in clauses if clause.source == source))


def _any_of(clauses: Iterable[Condition], papers_by: PapersBy) -> _Selection:
    parts = [_matched(table, words) for table in _RANKS if (words := _either(clauses, table))]
    parts += [_listed(papers_by(name)) for source, name in clauses if source == "author"]
    return _union(parts)


def _select(query: Query, papers_by: PapersBy) -> _Selection:
    """All that one index can answer alone goes to it in one expression. The first one ranks."""
    parts, rest = [], list(query.wanted)
    for table in _RANKS:
        if own := [group for group in rest if all(clause.source == table for clause in group)]:
            parts.append(_matched(table, " AND ".join(f"({_either(g, table)})" for g in own)))
            rest = [group for group in rest if group not in own]
    selection, *others = *parts, *(_any_of(group, papers_by) for group in rest)
    if not parts:
        selection = _Selection(f"SELECT rowid FROM ({selection.sql}) WHERE 1", selection.values)
    for other in others:
        selection = selection.where("IN", other)
    if query.unwanted:
        selection = selection.where("NOT IN", _any_of(query.unwanted, papers_by))
    return selection


def check(query: str) -> None:
    """Raise a Problem if a search cannot be run."""
    search_query.parse(search_query.split_order(query)[0])


def find(db: Db, query: str, page: int = 1, size: int = PAGE) -> Results:
    words, order = search_query.split_order(query)
    papers_by = cache(partial(authors.papers_by, db))
    with snapshot(db):
        first = _named(db, words)
        try:
            parsed = search_query.parse(words, papers_by)
            selection = _select(parsed, papers_by)
        except Problem:
            if not first:
                raise
            parsed, selection = Query(), _Selection("SELECT 0 AS rowid WHERE 0", ())
        if titled := set(_tagged(db, [terms.title_tag(" ".join(parsed.words))])) - set(first):
            exact = selection.where("IN", _listed(titled))
            first += column(db, exact.sql, *exact.values)
        ranked = bool(first or (parsed.ranked and selection.rank))
        if order in ("", "relevance"):
            order = "relevance" if ranked else "date"
        keys, total = _page_of(db, parsed, selection, first, order, (page - 1) * size, size)
        found = Results(papers.by_keys(db, keys), total, page, size, order, ranked)
        for key in keys:
            if parsed.in_text:
                found.snippets[key] = snippet(papers.full_text(db, key), parsed.in_text)
            if order == "citations":
                found.citations[key] = scalar(db, _CITATIONS.format("?"), key)
        return found


def _tagged(db: Db, tags: list[str]) -> list[int]:
    query = "SELECT rowid FROM search WHERE search MATCH ? ORDER BY rowid DESC"
    return [key for tag in tags for key in column(db, query, tag)]


def _named(db: Db, words: str) -> list[int]:
    """The papers that the whole query names: by number, DOI or title, or as a reference would."""
    keys = _tagged(db, search_query.id_tags(words))
    if terms.words(words):
        keys += _tagged(db, [terms.title_tag(words)])
    if not keys and search_query.is_plain(words):
        cited = (one.cited for one in references.resolve(db, citation_keys.works([words], "")))
        keys = [
            key for key in cited if key and scalar(db, "SELECT 1 FROM search WHERE rowid = ?", key)
        ]
        keys = keys or journal_refs.find(db, words)
    return list(dict.fromkeys(keys))


def _page_of(
    db: Db, query: Query, found: _Selection, first: list[int], order: str, skipped: int, size: int
) -> tuple[list[int], int]:
    """One page of keys, and the number of all. By relevance, those of `first` lead."""
    if first and order == "relevance":
        found = found.where("NOT IN", _listed(first))
    elif first:
        found, first = _union([found, _listed(first)]), []
    count = scalar(db, f"SELECT count(*) FROM ({found.sql})", *found.values)
    keys = first[skipped : skipped + size]
    size, skipped = size - len(keys), max(0, skipped - len(first))
    if skipped >= count:
        return keys, len(first) + count
    if order != "relevance":  # with the +, SQLite walks the index of dates and does not sort
        sql = _SORTED[order].format(found.sql, "+" * (count > MANY // 2))
    elif found.rank and count > MANY and not query.has_or:
        edge = f"{found.sql} ORDER BY rowid DESC LIMIT 1 OFFSET {MANY - 1}"
        latest = f"rowid >= {scalar(db, edge, *found.values)}"
        only = f"AND {latest}" if skipped + size <= MANY else ""
        sql = f"{found.sql} {only} ORDER BY {latest} DESC, {found.rank}"
    else:
        sql = f"{found.sql} ORDER BY {found.rank or 'rowid DESC'}"
    keys += column(db, f"{sql} LIMIT ? OFFSET ?", *found.values, size, skipped)
    return keys, len(first) + count


class SmallIndex:
    """An index of a few papers, in memory. A search of it costs the same in any archive."""

    def __init__(self, db: Db, some: Iterable[Paper]) -> None:
        self._db, self._small = db, sqlite3.connect(":memory:")
        for table in search_index.TABLES:
            self._small.execute(scalar(db, "SELECT sql FROM sqlite_master WHERE name = ?", table))
        for paper in some:
            search_index.index(self._small, paper)
            text = search_index.stored_terms(db, paper.key)
            search_index.index_text(self._small, paper.key, text)
        self._small.commit()

    def matching(self, query: str) -> set[int]:
        words, _ = search_query.split_order(query)
        parsed = search_query.parse(words, partial(authors.papers_by, self._db))
        selection = _select(parsed, self._papers_by)
        return set(column(self._small, selection.sql, *selection.values))

    def _papers_by(self, name: str) -> set[int]:
        """Who is meant depends on the namesakes in the whole archive."""
        return authors.papers_by(self._small, name) and authors.papers_by(self._db, name)


def similar(db: Db, paper: Paper, page: int = 1, size: int = PAGE) -> Page:
    """The papers that share most of this one's rarest words."""
    written = terms.words(f"{paper.title} {paper.title} {paper.title} {paper.abstract}")
    counts = Counter(
        terms.stem(word)
        for word in written
        if (len(word) > 3 or not word.isascii()) and word not in COMMON
    )
    count = "SELECT count(*) FROM (SELECT 1 FROM search WHERE search MATCH ? LIMIT ?)"
    spread: dict[str, int] = {}
    telling: list[str] = []
    for word, times in counts.most_common(MAX_WORDS):
        most = SIMILAR_POSTINGS
        if len(telling) == SIMILAR_TERMS:  # count no further than to see that it is no better
            most = min(most, spread[telling[-1]] * times**2 // counts[telling[-1]] ** 2 + 2)
        spread[word] = scalar(db, count, f'"{word}"', most)
        if spread[word] > 1:
            telling = nsmallest(
                SIMILAR_TERMS, [*telling, word], key=lambda w: spread[w] / counts[w] ** 2
            )
    while len(telling) > 3 and sum(spread[word] for word in telling) > SIMILAR_POSTINGS:
        telling.remove(max(telling, key=spread.__getitem__))
    if not telling:
        return Page([], 0, page, size)
    alike = _matched("search", "{title abstract}: (" + " OR ".join(f'"{w}"' for w in telling) + ")")
    ranked = f"{alike.sql} AND rowid != ? ORDER BY {alike.rank} LIMIT ?"
    with snapshot(db):
        return Page.of(db, column(db, ranked, *alike.values, paper.key, SIMILAR_PAPERS), page, size)
