"""Find the earlier papers that a text duplicates or heavily overlaps."""

from collections import defaultdict
from dataclasses import dataclass
from heapq import nlargest

from gateway.models.shingles import HEAVY, Sketch
from gateway.store.database import Db, column, scalar

# These two bound a look-up's work, whatever the size of the archive.
_PER_MARK = 50
_COMPARED = 20


@dataclass(frozen=True)
class Match:
    key: int
    share: float  # of the abstract or the full text, from 0 to 1


def sketch(title: str, abstract: str, text: str) -> bytes:
    """Reduce a paper to a few kilobytes at most. `text` is its full text, or ""."""
    return Sketch.of(title, abstract, text).encode()


def remember(db: Db, paper_key: int, sketch: bytes) -> None:
    """Make a text findable, in place of any that had this key."""
    if _stored(db, paper_key) != sketch:
        forget(db, paper_key)
        db.execute("REPLACE INTO overlap_sketches VALUES (?, ?)", (paper_key, sketch))
    db.executemany("INSERT OR IGNORE INTO overlap_marks VALUES (?, ?)", _rows(paper_key, sketch))


def forget(db: Db, paper_key: int) -> None:
    if stored := _stored(db, paper_key):
        rows = _rows(paper_key, stored)
        db.executemany("DELETE FROM overlap_marks WHERE mark = ? AND paper = ?", rows)
        db.execute("DELETE FROM overlap_sketches WHERE paper = ?", (paper_key,))


def matches(db: Db, sketch: bytes) -> list[Match]:
    """List the remembered texts that share much with this one, the closest first."""
    wanted = Sketch.decode(sketch)
    votes: defaultdict[int, float] = defaultdict(float)
    for mark in {mark for part in wanted for mark in part.tolist()}:
        keys = column(db, "SELECT paper FROM overlap_marks WHERE mark = ? LIMIT ?", mark, _PER_MARK)
        for key in keys:
            votes[key] += 1 / len(keys)  # a stock phrase says little
    found = [
        Match(key, wanted.share(Sketch.decode(_stored(db, key))))
        for key in nlargest(_COMPARED, votes, key=votes.__getitem__)
    ]
    return sorted((m for m in found if m.share >= HEAVY), key=lambda m: (-m.share, m.key))


def _stored(db: Db, key: int) -> bytes:
    return scalar(db, "SELECT sketch FROM overlap_sketches WHERE paper = ?", key) or b""


def _rows(key: int, sketch: bytes) -> list[tuple[int, int]]:
    return [(mark, key) for mark in Sketch.decode(sketch).marks()]
