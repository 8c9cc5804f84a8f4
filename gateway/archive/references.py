"""What each paper cites, and which papers of the archive those are."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from hashlib import blake2b

from gateway.archive import citation_keys, papers
from gateway.archive.citation_keys import Work
from gateway.archive.papers import Paper
from gateway.store.database import Db, column, scalar, write_in_batches

MOST_RECONSIDERED = 100  # references to one paper that a mail has resolved afresh
_ONE = "citing = ? AND position = ?"
_CITING = "SELECT citing, position FROM refs WHERE cited = ?"
_WANT = "INSERT OR IGNORE INTO wanted_marks VALUES (?, ?, ?)"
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
    """A paper's bibliography, as `citation_keys.works` takes it."""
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


def resolve(db: Db, works: Iterable[Work]) -> list[Reference]:
    """What a bibliography would cite. Nothing is stored."""
    return [Reference(work.text, key) for work in works for key in _cited(_look_up(db, work)[0])]


def set_bibliography(db: Db, key: int, works: Iterable[Work], prefix: str = "") -> None:
    """Replace a paper's references. `prefix` is the one that they were parsed with."""
    _clear(db, key)
    db.execute("INSERT INTO bibliographies VALUES (?, ?)", (key, prefix))
    _store(db, *_resolved(db, key, enumerate(works)))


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
            db.execute(f"DELETE FROM wanted_marks WHERE mark = ? AND {_ONE}", (number, *place))
            _link(db, place, text, paper.key)


def rebuild(db: Db) -> None:
    """Resolve every reference afresh, in turns. Only what differs is written."""

    def mend(key: int) -> None:
        works, prefix = parsed(db, key, texts(db, key)), prefix_of(db, key)
        stored = [
            set(db.execute(f"SELECT * FROM {table} WHERE citing = ?", (key,)))
            for table in ("refs", "wanted_marks")
        ]
        if stored != list(map(set, _resolved(db, key, enumerate(works)))):
            set_bibliography(db, key, works, prefix)

    list(write_in_batches(db, column(db, "SELECT paper FROM bibliographies"), mend))


def parsed(db: Db, key: int, entries: Iterable[str]) -> tuple[Work, ...]:
    """Entries as they read in this paper's bibliography."""
    imported = bool(scalar(db, "SELECT imported FROM papers WHERE key = ?", key))
    return citation_keys.works(entries, prefix_of(db, key), imported=imported)


def forget(db: Db, key: int) -> None:
    """A removed paper cites nothing, and references to it are plain text again."""
    _clear(db, key)
    db.execute("DELETE FROM marks WHERE paper = ?", (key,))
    _reconsider(db, key)


def fingerprint(text: str) -> int:
    """A hash that SQLite holds as an integer."""
    return int.from_bytes(blake2b(text.encode(), digest_size=8).digest(), signed=True)


def _cited(keys: list[int]) -> Sequence[int | None]:
    """A reference that names no paper still has a row."""
    return keys or (None,)


def _look_up(db: Db, work: Work) -> tuple[list[int], list[int]]:
    """The papers that a reference names, and those of its marks that found none."""
    found: list[int] = []
    wanted, text = [], work.text
    for mark in work.marks:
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


def _resolved(db: Db, citing: int, works: Iterable[tuple[int, Work]]) -> tuple[_Rows, _Rows]:
    """The rows of `refs` and of `wanted_marks` for some of a paper's references."""
    rows: _Rows = []
    waiting: _Rows = []
    for position, work in works:
        found, wanted = _look_up(db, work)
        cited = _cited([key for key in found if key != citing])
        rows += [(citing, position, n, work.text, key) for n, key in enumerate(cited)]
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
    citing, position = place
    for text in column(db, f"SELECT text FROM refs WHERE {_ONE} AND NOT extra", *place):
        _delete(db, _ONE, *place)
        _store(db, *_resolved(db, citing, enumerate(parsed(db, citing, [text])[:1], position)))


def _clear(db: Db, key: int) -> None:
    db.execute("DELETE FROM bibliographies WHERE paper = ?", (key,))
    _delete(db, "citing = ?", key)


def _delete(db: Db, where: str, *values: int) -> None:
    db.execute(f"DELETE FROM wanted_marks WHERE {where}", values)
    _count(db, -db.execute(f"DELETE FROM refs WHERE {where}", values).rowcount)


def _count(db: Db, step: int) -> None:
    # Without the WHERE, SQLite opens a savepoint, and that makes FTS5 write out its buffer.
    db.execute("UPDATE ref_total SET total = total + ? WHERE rowid = 1", (step,))
