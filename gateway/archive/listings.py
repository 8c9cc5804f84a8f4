"""Papers by category and date. Shelf "" holds them all; a group's shelf, its categories'."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import chain

from gateway.archive import papers
from gateway.archive.papers import Paper
from gateway.store.database import Db, column, scalar, snapshot
from gateway.taxonomy import group_of, within

PAGE = 50
FOREVER = 1 << 40

Count = tuple[str, str, int, int]  # shelf, month, papers, and those with their primary there


@dataclass(frozen=True)
class Page:
    """One page of a long answer."""

    papers: list[Paper]
    total: int
    number: int = 1
    size: int = PAGE

    @property
    def first(self) -> int:
        return (self.number - 1) * self.size + 1

    @property
    def pages(self) -> int:
        return max(1, -(-self.total // self.size))

    @classmethod
    def of(cls, db: Db, keys: list[int], number: int = 1, size: int = PAGE) -> "Page":
        shown = keys[(number - 1) * size : number * size]
        return cls(papers.by_keys(db, shown), len(keys), number, size)


def _shelves(paper: Paper) -> set[str]:
    shelves = {"", *paper.categories, *map(group_of, paper.categories)}
    return set() if paper.state == "removed" else shelves


def rows(paper: Paper) -> set[tuple[str, int, int]]:
    return {(shelf, paper.submitted, paper.key) for shelf in _shelves(paper)}


def place(db: Db, paper: Paper) -> None:
    """List a paper on its shelves. It takes its download totals along from shelf to shelf."""
    stored = set(db.execute("SELECT * FROM shelves WHERE paper = ?", (paper.key,)))
    left, joined = stored - rows(paper), rows(paper) - stored
    for row in left:
        db.execute("DELETE FROM shelves WHERE shelf = ? AND submitted = ? AND paper = ?", row)
        db.execute("INSERT OR IGNORE INTO former_shelves VALUES (?, ?)", (row[0], paper.key))
    db.executemany("INSERT INTO shelves VALUES (?, ?, ?)", joined)
    if scalar(db, "SELECT 1 FROM usage_days WHERE paper = ?", paper.key):
        moves = [(row[0], paper.key, -1 if row in left else 1) for row in left | joined if row[0]]
        db.executemany("INSERT INTO usage_moves VALUES (?, ?, ?)", moves)


def counts(paper: Paper, step: int = 1) -> list[Count]:
    """What a paper adds to the monthly counts."""
    month = f"{datetime.fromtimestamp(paper.submitted, UTC):%Y-%m}"
    primary = paper.categories[0] if paper.categories else ""
    return [(s, month, step, step if not s or within(primary, s) else 0) for s in _shelves(paper)]


def count(db: Db, steps: Iterable[Count]) -> None:
    db.executemany(
        """INSERT INTO shelf_counts VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE
           SET papers = papers + excluded.papers, primaries = primaries + excluded.primaries""",
        steps,
    )


def miscounts(db: Db) -> list[Count]:
    """The steps that put the monthly counts right. They hold whatever is published meanwhile."""
    lacking: dict[tuple[str, str], tuple[int, int]] = {}
    with snapshot(db):
        stored = db.execute("SELECT shelf, month, -papers, -primaries FROM shelf_counts")
        for shelf, month, held, primaries in chain(stored, *map(counts, papers.every(db))):
            so_far = lacking.get((shelf, month), (0, 0))
            lacking[shelf, month] = (so_far[0] + held, so_far[1] + primaries)
    return [(*where, *steps) for where, steps in lacking.items() if any(steps)]


def named(db: Db, text: str) -> str | None:
    """The shelf with this code in any case. Imported papers may bring categories of their own."""
    shelf: str | None = scalar(
        db, "SELECT shelf FROM shelf_counts WHERE shelf = ? COLLATE NOCASE AND papers", text
    )
    return shelf


def browse(
    db: Db, shelf: str, since: int = -FOREVER, until: int = FOREVER, page: int = 1, size: int = PAGE
) -> Page:
    """Papers submitted from `since` to just before `until`, newest first."""
    span = "FROM shelves WHERE shelf = ? AND submitted >= ? AND submitted < ?"
    query = f"SELECT paper {span} ORDER BY submitted DESC, paper DESC LIMIT ? OFFSET ?"
    keys = column(db, query, shelf, since, until, size, (page - 1) * size)
    if (since, until) == (-FOREVER, FOREVER):
        total = sum(months(db, shelf).values())
    else:
        total = scalar(db, f"SELECT count(*) {span}", shelf, since, until)
    return Page(papers.by_keys(db, keys), total, page, size)


def latest(db: Db, shelf: str) -> list[Paper]:
    """The papers with the newest versions, be these their first or not."""
    new = browse(db, shelf).papers
    query = """SELECT versions.paper FROM versions INDEXED BY replacements_by_date
               CROSS JOIN papers ON key = versions.paper AND version = latest
               WHERE version > 1 AND dated >= ? AND EXISTS (SELECT 1 FROM shelves
                   WHERE shelf = ? AND shelves.submitted = papers.submitted AND paper = key)
               ORDER BY dated DESC LIMIT ?"""
    since = new[-1].submitted if len(new) == PAGE else -FOREVER
    found = {*new, *papers.by_keys(db, column(db, query, since, shelf, PAGE))}
    return sorted(found, key=lambda paper: (paper.dated, paper.key), reverse=True)[:PAGE]


def months(db: Db, shelf: str = "") -> dict[str, int]:
    """How many papers each month (YYYY-MM) has, latest month first."""
    query = "SELECT month, papers FROM shelf_counts WHERE shelf = ? AND papers ORDER BY month DESC"
    return dict(db.execute(query, (shelf,)))


def month_span(yymm: str) -> tuple[int, int]:
    """When month YYMM starts and ends. As in arXiv's numbers, 91 to 99 are the 1990s."""
    year, month = int(yymm[:2]), int(yymm[2:])
    year += 1900 if year > 90 else 2000
    start = datetime(year, month, 1, tzinfo=UTC)
    end = datetime(year + month // 12, month % 12 + 1, 1, tzinfo=UTC)
    return int(start.timestamp()), int(end.timestamp())
