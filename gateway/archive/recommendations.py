"""What readers like, and the archive's papers as the recommender takes them."""

import json
from collections.abc import Iterable, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

from gateway.archive import people, subscriptions
from gateway.config import DAY, Settings
from gateway.models.recommender import Document, Reason, Taste
from gateway.store.database import Db, column, connect, scalar, snapshot

if TYPE_CHECKING:
    from gateway.models.recommender.library import Library
    from gateway.models.recommender.ranking import Ranker

LIBRARY = 15_000  # the latest papers, from which a ranking learns who cites what
LIBRARY_FILE = "library.npz"
STALE = 0.01  # the share of its papers that may arrive or change before it is made anew
MOST_LIKES = 200  # a reader's latest likes count, as many dislikes,
MOST_OWN = 50  # and this many of their own papers
RECENT = 30 * DAY
FEWEST_RECENT, MOST_RECENT = 50, 1000  # papers that `best_recent` chooses from
BEST = 10


@dataclass(frozen=True)
class Recommendation:
    key: int
    reason: Reason | None
    related: str  # the id of the reader's paper that the reason is about


def rate(db: Db, address: str, key: int, liked: bool | None, now: int) -> None:
    """Record a like or a dislike, or with None take either back."""
    if liked is None:
        db.execute("DELETE FROM likes WHERE address = ? AND paper = ?", (address, key))
    else:
        db.execute("REPLACE INTO likes VALUES (?, ?, ?, ?)", (address, key, liked, now))


def rated(db: Db, address: str, liked: bool) -> list[int]:
    """The keys of the papers that someone likes, or dislikes, the latest first."""
    query = """SELECT paper FROM likes JOIN papers ON paper = key
               WHERE address = ? AND liked = ? AND state != 'removed'
               ORDER BY at DESC, paper DESC"""
    return column(db, query, address, liked)


def public_since(db: Db, since: int) -> list[int]:
    query = "SELECT key FROM papers WHERE submitted >= ? AND state = 'public' ORDER BY key"
    return column(db, query, since)


class Documents:
    """Reads each paper once. Nothing here looks at the download log."""

    def __init__(self, db: Db) -> None:
        self._db = db
        self._read: dict[int, Document] = {}

    def of(self, keys: Sequence[int]) -> tuple[Document, ...]:
        """In the same order, but without papers that are removed."""
        if missing := [key for key in keys if key not in self._read]:
            self._read |= {document.key: document for document in self._fetch(missing)}
        return tuple(self._read[key] for key in keys if key in self._read)

    def _fetch(self, keys: list[int]) -> Iterable[Document]:
        rows = self._db.execute(
            """SELECT key, submitted, title, abstract, authors, comments, categories,
                   (SELECT json_group_array(cited) FROM refs WHERE citing = key AND cited NOT NULL)
               FROM papers JOIN versions ON paper = key AND version = latest
               WHERE key IN (SELECT value FROM json_each(?))""",
            (json.dumps(keys),),
        )
        for key, date, title, abstract, authors, comments, categories, cited in rows:
            names, references = tuple(authors.splitlines()), tuple(json.loads(cited))
            primary = categories.partition(" ")[0]
            yield Document(key, date, title, abstract, names, references, comments, primary)

    def taste(self, address: str) -> Taste:
        """An author's dislike of their own paper stops it from counting as theirs."""
        liked, disliked = (rated(self._db, address, how)[:MOST_LIKES] for how in (True, False))
        own = [key for key in people.owned(self._db, address)[:MOST_OWN] if key not in disliked]
        return Taste(self.of([k for k in liked if k not in own]), self.of(disliked), self.of(own))

    def ranker(self, candidates: Sequence[Document], library: "Library | None" = None) -> "Ranker":
        from gateway.models.recommender.ranking import Ranker  # the daemon does without scipy

        return Ranker(library or self._library(candidates), candidates)

    def _library(self, candidates: Sequence[Document] = ()) -> "Library":
        from gateway.models.recommender.library import Library

        keys = json.dumps([paper.key for paper in candidates])
        query = """SELECT key FROM papers WHERE state != 'removed'
                   AND key NOT IN (SELECT value FROM json_each(?))
                   ORDER BY submitted DESC, key DESC LIMIT ?"""
        return Library.of([*self.of(column(self._db, query, keys, LIBRARY)[::-1]), *candidates])

    def saved_library(self, settings: Settings, now: int) -> "Library":
        """One request leaves it for the next."""
        from gateway.models.linear import UNREADABLE, load_arrays
        from gateway.models.recommender.library import Library

        path, query = (
            settings.models_dir / LIBRARY_FILE,
            "SELECT count(*) FROM papers WHERE changed >= ?",
        )
        with suppress(*UNREADABLE):
            arrays = load_arrays(path)
            made = int(arrays["made"])
            if made <= now and scalar(self._db, query, made) < STALE * len(arrays["dates"]):
                return Library.from_arrays(arrays)
        library = self._library()
        with suppress(OSError):  # such as a full disk
            library.save(path, now)
        return library


def id_of(db: Db, key: int) -> str:
    id: str = scalar(db, "SELECT id FROM papers WHERE key = ?", key)
    return id


def best_recent(
    settings: Settings, address: str, shelf: str | None, now: int
) -> list[Recommendation]:
    """The best for a reader on a shelf, or else on those that they subscribe to, or else on any."""
    with closing(connect(settings.database)) as db, snapshot(db):
        documents = Documents(db)
        taste = documents.taste(address)
        chosen = [shelf] if shelf else subscriptions.choices(db, address)
        shelves = [choice for choice in chosen if ":" not in choice]
        everything = not shelves or subscriptions.EVERYTHING in shelves
        candidates = documents.of(_recent(db, [""] if everything else shelves, now))
        if not candidates:
            return []
        library = documents.saved_library(settings, now)
        [ranking] = documents.ranker(candidates, library).rank([taste])
        told = taste.keys
        best = [n for n in ranking.order if candidates[n].key not in told][:BEST]
        return [
            Recommendation(candidates[n].key, reason, id_of(db, reason.key) if reason else "")
            for n, reason in zip(best, map(ranking.reason, best), strict=True)
        ]


def _recent(db: Db, shelves: list[str], now: int) -> list[int]:
    """Newest first. In a quiet archive, that goes further back."""
    query = """SELECT shelves.submitted, paper FROM shelves JOIN papers ON key = paper
               WHERE shelf = ? AND state = 'public' ORDER BY shelves.submitted DESC LIMIT ?"""
    found = {row for shelf in shelves for row in db.execute(query, (shelf, MOST_RECENT))}
    latest = enumerate(sorted(found, reverse=True)[:MOST_RECENT])
    return [key for n, (date, key) in latest if n < FEWEST_RECENT or date > now - RECENT]
