"""Find the earlier papers that a text duplicates or heavily overlaps."""

from collections import defaultdict
from dataclasses import dataclass
from heapq import nlargest
from typing import Literal

from gateway.models.shingles import HEAVY, Sketch
from gateway.store.database import Db, column, scalar

# These two bound a look-up's work, whatever the size of the archive.
_PER_MARK = 50
_COMPARED = 20


Source = Literal["paper", "submission"]


@dataclass(frozen=True)
class Match:
    paper: int | None  # its key,
    submission: int | None  # or the number of a held one
    share: float  # of the abstract or the full text, from 0 to 1


def sketch(title: str, abstract: str, text: str) -> bytes:
    """Reduce a paper to a few kilobytes at most. `text` is its full text, or ""."""
    return Sketch.of(title, abstract, text).encode()


def remember(db: Db, key: int, sketch: bytes, source: Source = "paper") -> None:
    """Make a text findable, in place of any that had this key."""
    query = f"SELECT id FROM overlap_sketches WHERE {source} = ? AND sketch = ?"
    if (id := scalar(db, query, key, sketch)) is None:
        forget(db, key, source)
        query = f"INSERT INTO overlap_sketches ({source}, sketch) VALUES (?, ?)"
        id = db.execute(query, (key, sketch)).lastrowid
    db.executemany("INSERT OR IGNORE INTO overlap_marks VALUES (?, ?)", _rows(id, sketch))


def forget(db: Db, key: int, source: Source = "paper") -> None:
    query = f"DELETE FROM overlap_sketches WHERE {source} = ? RETURNING id, sketch"
    for id, stored in db.execute(query, (key,)).fetchall():
        db.executemany("DELETE FROM overlap_marks WHERE mark = ? AND sketch = ?", _rows(id, stored))


def sketch_of(db: Db, key: int) -> bytes:
    stored = scalar(db, "SELECT sketch FROM overlap_sketches WHERE paper = ?", key)
    return stored or sketch("", "", "")


def with_same_text(db: Db, key: int, title: str, abstract: str) -> bytes:
    """The sketch of a paper's new version that keeps its full text."""
    summary = Sketch.of(title, abstract, "").abstract
    return Sketch.decode(sketch_of(db, key))._replace(abstract=summary).encode()


def matches(db: Db, sketch: bytes) -> list[Match]:
    """List the remembered texts that share much with this one, the closest first."""
    wanted = Sketch.decode(sketch)
    votes: defaultdict[int, float] = defaultdict(float)
    for mark in {mark for part in wanted for mark in part.tolist()}:
        ids = column(db, "SELECT sketch FROM overlap_marks WHERE mark = ? LIMIT ?", mark, _PER_MARK)
        for id in ids:
            votes[id] += 1 / len(ids)  # a phrase that many texts share counts less
    query = "SELECT paper, submission, sketch FROM overlap_sketches WHERE id = ?"
    found = [
        Match(paper, submission, wanted.share(Sketch.decode(stored)))
        for id in sorted(nlargest(_COMPARED, votes, key=votes.__getitem__))
        for paper, submission, stored in db.execute(query, (id,))
    ]
    return sorted((m for m in found if m.share >= HEAVY), key=lambda m: -m.share)


def _rows(id: int, sketch: bytes) -> list[tuple[int, int]]:
    return [(mark, id) for mark in Sketch.decode(sketch).marks()]
