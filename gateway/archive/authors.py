"""Which papers are by a person: the index of authors, and the match of one name with another."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import product

from gateway.archive.papers import Paper
from gateway.documents.names import EAST_ASIAN, ORCID, PARTICLE, orcid_of, parse_name
from gateway.documents.tex_accents import TRANSCRIBED, fold, untex
from gateway.store.database import Db, column, scalar

LONGEST_NAME = 200
MOST_NAMESAKES = 4  # "L. Li" counts as Li Li only if it fits no more given names than this

_DROPPED = str.maketrans("", "", "'’ʼ`\"{}")
# \w lacks the vowel signs of Indian scripts and Thai.
_WORD = re.compile(r"(?:[^\W_]|[\u0900-\u0963\u0981-\u0de3\u0e31-\u0e4e])+")

Words = tuple[str, ...]


@dataclass(frozen=True)
class _Spelling:
    """A name in lower case without accents. One with an umlaut has two: Muller and Mueller."""

    given: tuple[Words, ...]  # "Jean-Pierre A." is (("jean", "pierre"), ("a",))
    family: Words  # with its particles; all the words of a group
    group: bool

    @property
    def words(self) -> Words:
        return sum(self.given, ()) + self.family

    @property
    def abbreviated(self) -> bool:
        return bool(self.given) and len(self.given[0][0]) == 1

    @property
    def turned(self) -> "_Spelling":
        """The same words, if the family name was written first."""
        return _Spelling((*self.given[1:], self.family), self.given[0], False)


def papers_by(db: Db, typed: str) -> set[int]:
    """The keys of the papers by a name as a reader types it, a prefix with *, or an ORCID iD."""
    typed = _run_together(typed) or typed
    query = """SELECT key, author_names.name FROM author_words JOIN author_names
               ON key = author_words.name WHERE word BETWEEN ? AND ?"""
    names = {name: key for span in _spans(typed) for key, name in db.execute(query, span)}
    keys = str([names[name] for name in _chosen(typed, names)])
    query = "SELECT paper FROM authorships WHERE name IN (SELECT value FROM json_each(?))"
    return set(column(db, query, keys))


def index(db: Db, paper: Paper) -> None:
    """Make a paper findable by the authors that it has now. A removed paper has none."""
    names = {*paper.authors, *(author.orcid for author in paper.author_details if author.orcid)}
    query = """SELECT author_names.name, key FROM authorships JOIN author_names
               ON key = authorships.name WHERE paper = ?"""
    known = dict(db.execute(query, (paper.key,)).fetchall())
    for name in known.keys() - names:
        key = known[name]
        db.execute("DELETE FROM authorships WHERE name = ? AND paper = ?", (key, paper.key))
        if not scalar(db, "SELECT 1 FROM authorships WHERE name = ?", key):
            rows = [(word, key) for word in _index_words(name)]
            db.executemany("DELETE FROM author_words WHERE word = ? AND name = ?", rows)
            db.execute("DELETE FROM author_names WHERE key = ?", (key,))
    for name in names - known.keys():
        key = scalar(db, "SELECT key FROM author_names WHERE name = ?", name)
        if key is None:
            key = db.execute("INSERT INTO author_names (name) VALUES (?)", (name,)).lastrowid
            rows = [(word, key) for word in _index_words(name)]
            db.executemany("INSERT OR IGNORE INTO author_words VALUES (?, ?)", rows)
        db.execute("INSERT INTO authorships VALUES (?, ?)", (key, paper.key))


def _index_words(name: str) -> set[str]:
    if ORCID.fullmatch(name):
        return {name}
    words = {_run_together(name)} - {""}
    for spelling in _spellings(name):
        words.update(word for word in spelling.words if len(word) > 1)
        words.update(spelling.family, () if spelling.group else ["".join(spelling.family)])
    return words


def _run_together(name: str) -> str:
    """A Chinese, Japanese or Korean name as it is mostly written; "" for any other."""
    joined = "" if name.isascii() else "".join(_words(name))
    return joined if EAST_ASIAN.fullmatch(joined) else ""


def _spans(typed: str) -> set[tuple[str, str]]:
    """The ranges of index words to look up. Every name that can match has a word in one."""
    if found := ORCID.search(typed):
        return {(orcid_of(found),) * 2}
    spans = set()
    for spelling in _spellings(typed):
        last = spelling.family[-1]
        if _is_prefix(typed, spelling) or _run_together(typed):
            spans.add((last, last + "\U0010ffff"))
        else:
            spans |= {(last, last), ("".join(spelling.family),) * 2}
        if spelling.given and not spelling.abbreviated:
            spans.add((spelling.turned.family[-1],) * 2)
    return spans


def _is_prefix(typed: str, spelling: _Spelling) -> bool:
    return typed.rstrip().endswith("*") and len(spelling.family[-1]) >= 3


def _chosen(typed: str, names: Collection[str]) -> list[str]:
    """Those of the names, which all have a word in `_spans`, that the reader means."""
    wanted = _spellings(typed)
    if len(_run_together(typed)) > 1:  # a whole name if anyone has it, and else a family's
        return [name for name in names if _run_together(name) == typed] or list(names)
    if ORCID.search(typed) or all(len(spelling.words) == 1 for spelling in wanted):
        return list(names)
    pairs = [(name, *pair) for name in names for pair in product(wanted, _spellings(name))]
    if _is_prefix(typed, wanted[0]):
        pairs = [(name, _completed(ours, theirs), theirs) for name, ours, theirs in pairs]
    same = [(name, theirs) for name, ours, theirs in pairs if _same_person(ours, theirs)]
    if same and wanted[0].abbreviated:
        return [name for name, _ in same]
    if any(not theirs.abbreviated for _, theirs in same):
        everyone = {theirs for _, _, theirs in pairs if theirs.given and not theirs.abbreviated}
        short = {theirs for _, theirs in same if theirs.abbreviated}
        crowded = {initials for initials in short if _is_crowded(initials, everyone)}
        return [name for name, theirs in same if theirs not in crowded]
    # Nobody has this given name, so it may be no given name.
    otherwise = [name for name, ours, theirs in pairs if _fits_otherwise(ours, theirs)]
    return otherwise or [name for name, _ in same]


def _completed(prefix: _Spelling, name: _Spelling) -> _Spelling:
    last = next((w for w in name.family if w.startswith(prefix.family[-1])), prefix.family[-1])
    return replace(prefix, family=(*prefix.family[:-1], last))


def _is_crowded(initials: _Spelling, everyone: Iterable[_Spelling]) -> bool:
    given_names = set()
    for other in everyone:
        if _same_person(initials, other):
            given_names.add("".join(other.given[0]))
            if len(given_names) > MOST_NAMESAKES:
                return True
    return False


def _fits_otherwise(wanted: _Spelling, name: _Spelling) -> bool:
    """As words of a group's name, as a family name ("García Márquez"), or as "Witten Edward"."""
    if name.group:
        return set(wanted.words) <= set(name.words)
    if wanted.abbreviated:
        return False
    endings = [sum(name.given[at:], ()) + name.family for at in range(len(name.given) + 1)]
    return wanted.words in endings or (bool(wanted.given) and _same_person(wanted.turned, name))


def _same_person(one: _Spelling, other: _Spelling) -> bool:
    if not (one.given and other.given) or one.given[0][0][0] != other.given[0][0][0]:
        return False
    for a, b in ((one, other), (other, one)):
        # A family name may be written with or without particles, hyphens and spaces.
        core = tuple(word for word in a.family[:-1] if not PARTICLE.fullmatch(word)) + a.family[-1:]
        if "".join(a.family) != "".join(b.family) and b.words[-len(core) :] != core:
            return False
    return _given_fit(one.given, other.given) or _given_fit(other.given, one.given)


def _given_fit(one: Sequence[Words], other: Sequence[Words]) -> bool:
    """Whether first names agree, and so do the middle names that both give."""
    first, theirs = one[0], other[0]
    ours_all, theirs_all = sum(one, ()), sum(other, ())
    if len(first[0]) > 1 and len(theirs[0]) > 1:
        if "".join(first) == "".join(theirs_all[:2]):  # Xiaogang, Xiao-Gang and Xiao Gang
            return _in_order(ours_all[len(first) :], theirs_all[2:])
        if first != theirs and not (len(first) == len(theirs) and all(map(_fit, first, theirs))):
            return False
    return _fit(first[0], theirs[0]) and _in_order(ours_all[1:], theirs_all[1:])


def _in_order(some: Words, others: Words) -> bool:
    """Whether the shorter list of names fits the longer, which may have more between them."""
    fewer, more = sorted((some, others), key=len)
    rest = iter(more)
    return all(any(_fit(word, other) for other in rest) for word in fewer)


def _fit(one: str, other: str) -> bool:
    return one == other or (one[0] == other[0] and 1 in (len(one), len(other)))


@lru_cache(maxsize=50_000)
def _spellings(name: str) -> tuple[_Spelling, ...]:
    author = parse_name(name[:LONGEST_NAME].rstrip("* "))
    family = untex(author.family or re.sub(r"(?i)^the ", "", author.name)).lower()
    # "JM" is two initials, and "Yu." or "Th." is one.
    given = re.sub(r"\b[A-Z]{2,3}\b", lambda m: " ".join(m[0]), author.given)
    given = author.given if author.family.isupper() else given
    given = re.sub(r"\b([^\W\d_])[^\W\d_]{1,2}\.", r"\1.", given).lower()
    plain = (given, family)
    spellings = []
    for first, last in dict.fromkeys([plain, tuple(t.translate(TRANSCRIBED) for t in plain)]):
        parts = tuple(filter(None, map(_words, first.split())))
        if words := _words(last):
            spellings.append(_Spelling(parts, words, author.group))
    return tuple(spellings)


def _words(text: str) -> Words:
    return tuple(_WORD.findall(fold(text).translate(_DROPPED)))
