"""What each paper cites, and which papers of the archive those are."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from hashlib import blake2b

from gateway.archive import citation_keys, papers
from gateway.archive.papers import Paper
from gateway.store.database import Db, column, scalar, write_in_batches

MOST_RECONSIDERED = 100  # references to one paper that a mail has resolved afresh
_ONE = "citing = ? AND position = ?"
_CITING = "SELECT citing, position FROM refs WHERE cited = ?"
_WANT = "INSERT OR IGNORE INTO wanted_marks VALUES (?, ?, ?)"
_UNWANT = f"DELETE FROM wanted_marks WHERE mark = ? AND {_ONE}"
_Rows = list[tuple[object, ...]]


@dataclass(frozen=True)
class Reference:
    text: str
    cited: int | None  # the key of a paper of the archive


def of(db: Db, key: int) -> list[Reference]:
    """A paper's references, in the order of its bibliography."""
    query = """SELECT text, key FROM refs LEFT JOIN papers ON cited = key AND state != 'removed'
               WHERE citing = ? ORDER BY position, id"""
    return [Reference(*row) for row in db.execute(query, (key,))]


def texts(db: Db, key: int) -> list[str]:
    """A paper's bibliography, as `set_bibliography` takes it."""
    return column(db, "SELECT text FROM refs WHERE citing = ? AND NOT extra ORDER BY position", key)


def cited_by(db: Db, key: int) -> list[int]:
    """The keys of the papers that cite one, newest first."""
    query = "SELECT key FROM papers WHERE key IN (SELECT citing FROM refs WHERE cited = ?)"
    return column(db, f"{query} ORDER BY submitted DESC, key DESC", key)


def total(db: Db) -> int:
    """How many references all papers have, resolved or not."""
    count: int = scalar(db, "SELECT total FROM ref_total")
    return count


def prefix_of(db: Db, key: int) -> str:
    return scalar(db, "SELECT prefix FROM bibliographies WHERE paper = ?", key) or ""


def resolve(db: Db, entries: Iterable[str], prefix: str) -> list[Reference]:
    """What a bibliography would cite. Nothing is stored."""
    works = citation_keys.works(entries)
    clues = citation_keys.of_bibliography(works, prefix, imported=False)
    return [
        Reference(text, key)
        for text, own in zip(works, clues, strict=True)
        for key in _cited(_look_up(db, text, own)[0])
    ]


def set_bibliography(db: Db, paper: Paper, entries: Iterable[str], prefix: str = "") -> None:
    """Replace a paper's references. `prefix` is the one that the archive is cited with."""
    _clear(db, paper)
    db.execute("INSERT INTO bibliographies VALUES (?, ?)", (paper.key, prefix))
    works = dict(enumerate(citation_keys.works(entries)))
    _store(db, *_resolved(db, paper.key, paper.imported, works, prefix))


def index_paper(db: Db, paper: Paper) -> None:
    """Make a paper citable as it is described now, and resolve the references that wait for it."""
    current = {fingerprint(mark): mark for mark in citation_keys.of_paper(paper)}
    surname = citation_keys.first_surname(paper)
    rows = {
        (n, surname if mark[0] in citation_keys.PROPOSING else "") for n, mark in current.items()
    }
    known = set(db.execute("SELECT mark, surname FROM marks WHERE paper = ?", (paper.key,)))
    for number, _ in known - rows:
        db.execute("DELETE FROM marks WHERE mark = ? AND paper = ?", (number, paper.key))
    db.executemany(
        "INSERT INTO marks VALUES (?, ?, ?)", [(n, paper.key, s) for n, s in rows - known]
    )
    if known - rows:  # a wrong journal reference or DOI takes its citations with it
        _reconsider(db, paper.key, unless=paper.id)
    waiting = f"""SELECT mark, citing, position, text, cited FROM wanted_marks
        JOIN refs USING (citing, position)
        WHERE mark IN ({",".join("?" * len(current))}) AND NOT extra AND citing != ?"""
    for number, *place, text, cited in db.execute(waiting, (*current, paper.key)).fetchall():
        mark = current[number]
        if mark[0] in citation_keys.PROPOSING and surname not in citation_keys.searchable(text):
            continue
        if not (cited and mark[0] == citation_keys.TITLE) and citation_keys.fits(paper, text, mark):
            db.execute(_UNWANT, (number, *place))
            _link(db, place, text, paper.key)


def rebuild(db: Db) -> None:
    """Resolve every reference afresh, in turns. Only what differs is written."""
    query = "SELECT citing, json_group_array(json_array(mark, citing, position)) FROM wanted_marks"
    wanted = dict(db.execute(f"{query} GROUP BY citing"))

    def mend(key: int) -> None:
        paper, entries, prefix = papers.by_key(db, key), texts(db, key), prefix_of(db, key)
        works = dict(enumerate(citation_keys.works(entries)))
        rows, waiting = _resolved(db, key, paper.imported, works, prefix)
        stale = set(map(tuple, json.loads(wanted.get(key, "[]")))).difference(waiting)
        db.executemany(_UNWANT, stale)
        db.executemany(_WANT, waiting)
        if set(rows) != set(db.execute("SELECT * FROM refs WHERE citing = ?", (key,))):
            set_bibliography(db, paper, entries, prefix)

    list(write_in_batches(db, column(db, "SELECT paper FROM bibliographies"), mend))


def forget(db: Db, key: int) -> None:
    """A removed paper cites nothing, and references to it are plain text again."""
    _clear(db, papers.by_key(db, key))
    db.execute("DELETE FROM marks WHERE paper = ?", (key,))
    _reconsider(db, key)


def fingerprint(text: str) -> int:
    """A hash that SQLite holds as an integer."""
    return int.from_bytes(blake2b(text.encode(), digest_size=8).digest(), signed=True)


def _cited(keys: list[int]) -> Sequence[int | None]:
    """A reference that names no paper still has a row."""
    return keys or (None,)


def _look_up(db: Db, text: str, clues: list[str]) -> tuple[list[int], list[int]]:
    """The papers that a reference names, and those of its marks that found none."""
    found: list[int] = []
    wanted = []
    for mark in clues:
        if found and mark[0] == citation_keys.TITLE:
            break
        number = fingerprint(mark)
        if mark[0] in citation_keys.PROPOSING:
            query = "SELECT paper FROM marks WHERE mark = ? AND instr(?, surname) LIMIT 20"
            proposed = column(db, query, number, citation_keys.searchable(text))
            keys = [
                key for key in proposed if citation_keys.fits(papers.by_key(db, key), text, mark)
            ]
        else:
            keys = column(db, "SELECT paper FROM marks WHERE mark = ?", number)
        if not keys:
            wanted.append(number)
        elif not set(keys).intersection(found):
            found.append(keys[0])  # of two that claim one DOI or page, the first to arrive
    return found, wanted


def _resolved(
    db: Db, citing: int, imported: bool, works: dict[int, str], prefix: str
) -> tuple[_Rows, _Rows]:
    """The rows of `refs` and of `wanted_marks` for some of a paper's references."""
    rows: _Rows = []
    waiting: _Rows = []
    clues = citation_keys.of_bibliography(works.values(), prefix, imported=imported)
    for (position, text), own in zip(works.items(), clues, strict=True):
        found, wanted = _look_up(db, text, own)
        cited = _cited([key for key in found if key != citing])
        rows += [(citing, position, n, text, key) for n, key in enumerate(cited)]
        waiting += [(number, citing, position) for number in wanted]
    return rows, waiting


def _store(db: Db, rows: _Rows, waiting: _Rows) -> None:
    db.executemany("INSERT INTO refs VALUES (?, ?, ?, ?, ?)", rows)
    db.executemany(_WANT, waiting)
    _count(db, len(rows))


def _link(db: Db, place: list[int], text: str, key: int) -> None:
    cited = column(db, f"SELECT cited FROM refs WHERE {_ONE}", *place)
    if cited == [None]:
        db.execute(f"UPDATE refs SET cited = ? WHERE {_ONE}", (key, *place))
    elif key not in cited:
        db.execute("INSERT INTO refs VALUES (?, ?, ?, ?, ?)", (*place, len(cited), text, key))
        _count(db, 1)


def _reconsider(db: Db, key: int, unless: str = "\n") -> None:
    """Resolve afresh the references to a paper, except those that hold the text `unless`."""
    query = f"{_CITING} AND NOT instr(text, ?) LIMIT {MOST_RECONSIDERED + 1}"
    places = db.execute(query, (key, unless)).fetchall()
    if len(places) > MOST_RECONSIDERED:
        db.execute("INSERT OR IGNORE INTO citations_due VALUES (?)", (key,))
    else:
        for place in places:
            _resolve_again(db, place)


def catch_up(db: Db) -> None:
    """Do what was too much for `_reconsider`. A hidden paper's citations wait for its return."""
    query = "SELECT paper FROM citations_due EXCEPT SELECT paper FROM hidden_papers"
    for key in column(db, query):
        places = db.execute(_CITING, (key,)).fetchall()
        list(write_in_batches(db, places, partial(_resolve_again, db)))
        db.execute("DELETE FROM citations_due WHERE paper = ?", (key,))


def _resolve_again(db: Db, place: tuple[int, int]) -> None:
    query = f"""SELECT text, imported, prefix FROM refs JOIN papers ON key = citing
        JOIN bibliographies ON paper = citing WHERE {_ONE} AND NOT extra"""
    for text, imported, prefix in db.execute(query, place).fetchall():
        _count(db, -db.execute(f"DELETE FROM refs WHERE {_ONE}", place).rowcount)
        _store(db, *_resolved(db, place[0], bool(imported), {place[1]: text}, prefix))


def _clear(db: Db, paper: Paper) -> None:
    query = "DELETE FROM bibliographies WHERE paper = ? RETURNING prefix"
    for prefix in column(db, query, paper.key):
        # Working the marks out again spares an index as large as the table.
        clues = citation_keys.of_bibliography(texts(db, paper.key), prefix, imported=paper.imported)
        rows = [(fingerprint(m), paper.key, at) for at, own in enumerate(clues) for m in own]
        db.executemany(_UNWANT, rows)
        _count(db, -db.execute("DELETE FROM refs WHERE citing = ?", (paper.key,)).rowcount)


def _count(db: Db, step: int) -> None:
    # Without the WHERE, SQLite opens a savepoint, and that makes FTS5 write out its buffer.
    db.execute("UPDATE ref_total SET total = total + ? WHERE rowid = 1", (step,))
