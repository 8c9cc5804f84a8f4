"""The keyword referee's evolved ranges and its verdicts."""

import json
from collections.abc import Mapping
from dataclasses import replace

from gateway.config import Settings
from gateway.documents.markup import uncommented
from gateway.documents.tex_accents import untex
from gateway.models import referee
from gateway.models.referee import Manuscript as Manuscript
from gateway.models.referee import Verdict as Verdict
from gateway.models.referee.keywords import SCALE, Keyword, load_keywords
from gateway.store.database import Db, scalar


def review(db: Db | None, settings: Settings, manuscript: Manuscript, seed: int) -> Verdict:
    """Judge by today's ranges or, with no archive, by the file's. Nothing is written."""
    shifts = _shifts(db) if db else {}
    keywords = [
        keyword if keyword.place == "preamble" else keyword.shifted(shifts.get(keyword.key, 0))
        for keyword in load_keywords(settings.referee.keywords)
    ]
    authors = [untex(author) for author in manuscript.authors]
    manuscript = replace(manuscript, authors=authors, preamble=uncommented(manuscript.preamble))
    return referee.judge(referee.count(manuscript, keywords), seed)


def record(db: Db, verdict: Verdict, address: str, now: int) -> int:
    """Keep what `replay` needs, and give the verdict's number."""
    counts = [(row.place, row.label, row.low, row.high, row.amount) for row in verdict.rows]
    query = "INSERT INTO verdicts VALUES (NULL, ?, ?, ?, ?) RETURNING number"
    return int(scalar(db, query, address, now, str(verdict.seed), json.dumps(counts)))


def replay(db: Db, number: int) -> Verdict | None:
    """Draw a stored verdict again, whatever has become of the ranges since."""
    row = db.execute("SELECT seed, counts FROM verdicts WHERE number = ?", (number,)).fetchone()
    if row is None:
        return None
    counts = [(Keyword(*keyword), occurrences) for *keyword, occurrences in json.loads(row[1])]
    return referee.judge(counts, int(row[0]))


def history(db: Db) -> list[tuple[int, int, str]]:
    """Each stored verdict's number, time and address, oldest first."""
    return db.execute("SELECT number, at, address FROM verdicts ORDER BY number").fetchall()


def drift(db: Db, standings: Mapping[str, float]) -> int:
    """Move each range one step towards where its standing (-1 to 1) puts it. Count the moves."""
    shifts = _shifts(db)
    moved = [
        (key, shift + (1 if goal > shift else -1))
        for key, standing in standings.items()
        if (goal := round(standing * SCALE)) != (shift := shifts.get(key, 0))
    ]
    db.executemany("INSERT OR REPLACE INTO referee_shifts VALUES (?, ?)", moved)
    return len(moved)


def _shifts(db: Db) -> dict[str, int]:
    return dict(db.execute("SELECT keyword, shift FROM referee_shifts"))
