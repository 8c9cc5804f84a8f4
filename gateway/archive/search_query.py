"""Reads a search. Only letters and digits reach FTS5, and always in quotes."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import groupby
from typing import Literal, NamedTuple
from urllib.parse import unquote

from gateway import identifiers
from gateway.archive import search_terms as terms
from gateway.documents.tex_accents import untex
from gateway.errors import Problem

MAX_TERMS = 20
MAX_WORDS = 60
MAX_YEARS = 200
NAME_WORDS = 4  # that may follow author: without quotes
COMMON = frozenset(
    "a about an and are as at be by for from in is it of on or that the this to we with".split()  # noqa: SIM905
)
_ORDERS = {
    "relevance": "relevance best",
    "date": "date new newest recent",
    "oldest": "oldest old",
    "citations": "citations citation cited cites",
}
_FIELDS = {
    name: names.split()[0]
    for names in (
        "author authors au",
        "title ti",
        "abstract abs",
        "keywords keyword",
        "funding",
        "journal",
        "text fulltext",
        "cat category",
        "year",
        "id doi",
        "arxiv",
    )
    for name in names.split()
}
_OPERATORS = ("AND", "OR", "NOT")
_COLUMNS = ("title", "abstract", "keywords", "funding", "journal")
_QUOTED = r'"(?P<phrase>(?:\\.|[^"\\])*)"?'
_SORT = re.compile(rf"{_QUOTED}|(?<!\S)sort:\s*(?P<order>\S*)", re.I)
_TERM = re.compile(
    rf"(?P<minus>(?<!\S)-)?(?P<open>\(*)(?:(?P<field>{'|'.join(_FIELDS)}):\s*)?"
    rf'(?:{_QUOTED}|(?P<word>(?:\\.|[^\s"])+))',
    re.I,
)
_YEARS = re.compile(r"([0-9]{4})(?:[-–.]+([0-9]{4}))?")
_DOI = re.compile(r"10\.\d{4,9}/\S+")
_ET_AL = re.compile(r"(?<=\S )et\.? al\b\.?")
_INITIALS = re.compile(r"(?:[^\W\d_a-z][.-]{0,2}){1,3},?")
_QUOTES = str.maketrans("“”„«»「」", '"""""""')


class Condition(NamedTuple):
    """An FTS5 expression for one of the two indexes, or an author's name as it was typed."""

    source: Literal["search", "text_search", "author"]
    value: str


class Phrase(NamedTuple):
    words: tuple[str, ...]
    is_prefix: bool  # its last word is


@dataclass
class Query:
    wanted: list[frozenset[Condition]] = field(default_factory=list)  # one of each must match
    unwanted: set[Condition] = field(default_factory=set)
    words: list[str] = field(default_factory=list)  # all that may be part of a title
    in_text: set[Phrase] = field(default_factory=set)  # what a snippet shows
    ranked: bool = False  # not if it has only authors, categories and years
    has_or: bool = False  # so that many matches do not show all its words to be common


class _Term(NamedTuple):
    field: str
    text: str
    quoted: bool


def by_author(name: str) -> str:
    """The search for one person. A nickname's quotes become brackets, as they would end it."""
    name = untex(name).translate(_QUOTES).strip('" ')
    return 'author:"{}"'.format(re.sub('"(.*?)"', r"(\1)", name).replace('"', "").rstrip("\\"))


def split_order(query: str) -> tuple[str, str]:
    """The query without its sort:, and the order that it asks for, or ""."""
    query, order = query[:2000].encode(errors="replace").decode().translate(_QUOTES), ""
    for found in _SORT.finditer(query):
        if found["order"] is not None:
            word = found["order"].lower().strip(".,;")
            order = next((name for name, words in _ORDERS.items() if word in words.split()), "")
            if not order:
                raise Problem("search.bad_order")
    rest = _SORT.sub(lambda found: found[0] if found["order"] is None else "", query)
    return " ".join(rest.split()), order


def is_plain(query: str) -> bool:
    """Whether it has no operator, and so may be a reference that was pasted in."""
    return not any(
        term["minus"] or term[0] in ("OR", "NOT") or _field(term) not in ("", "id", "arxiv")
        for term in _TERM.finditer(query)
    )


def in_texts(query: str) -> str:
    """The same search in full texts; or "" if it is one already, or has no plain word."""
    found = [term for term in _TERM.finditer(query) if term[0] not in _OPERATORS]
    plain = [term for term in found if not (term["field"] or term["minus"])]
    if not plain or any(_field(term) == "text" for term in found):
        return ""
    at = plain[0].end("open")
    return f"{query[:at]}text:{query[at:]}"


def parse(query: str, is_author: Callable[[str], object] = bool) -> Query:
    """`is_author` tells how far a name goes that has no quotes."""
    groups, unwanted = _groups(_ET_AL.sub("", query), is_author)
    _add_authors(groups, is_author)
    telling = [g for g in groups if g[1:] or g[0].field or g[0].quoted or _is_telling(g[0])]
    if not groups:
        raise Problem("papers.empty_query")
    parsed = Query(has_or=any(group[1:] for group in groups))
    # In "text:spin foam", foam too may stand in the full text.
    in_text = any(term.field == "text" for group in groups for term in group)
    years: set[int] | None = None
    for group in telling or groups:
        if all(term.field == "year" for term in group):
            span = {year for term in group for year in _years(term)}
            years = span if years is None else years & span
            continue
        parsed.wanted.append(frozenset(c for term in group for c in _clauses(term, in_text)))
        for term in group:
            parsed.ranked |= term.field not in ("author", "cat", "year")
            if in_text and term.field in ("", "text"):
                parsed.in_text.update(_phrases(term))
    parsed.wanted = list(dict.fromkeys(parsed.wanted))
    parsed.words = [term.text for group in groups for term in group if term.field in ("", "title")]
    if years is not None:
        parsed.wanted.append(frozenset([_year_clause(years)]))
    if barred := {year for term in unwanted if term.field == "year" for year in _years(term)}:
        parsed.unwanted.add(_year_clause(barred))
    parsed.unwanted.update(c for t in unwanted if t.field != "year" for c in _clauses(t, in_text))
    return parsed


def _is_telling(term: _Term) -> bool:
    return term.text.lower() not in COMMON


def _field(term: re.Match[str]) -> str:
    return _FIELDS.get((term["field"] or "").lower(), "")


def _groups(
    query: str, is_author: Callable[[str], object]
) -> tuple[list[list[_Term]], list[_Term]]:
    """The terms that are wanted, with those joined by OR in one list; and those that are not."""
    found = list(_TERM.finditer(query))
    if len(found) > MAX_TERMS or len(terms.words(query)) > MAX_WORDS:
        raise Problem("papers.long_query", most=MAX_TERMS)
    groups: list[list[_Term]] = []
    unwanted: list[_Term] = []
    operator, in_negated_brackets = "", False
    while found:
        written = found.pop(0)
        if written[0] in _OPERATORS and found and (groups or written[0] == "NOT"):
            operator = written[0]
            continue
        term = _Term(
            _field(written), written["phrase"] or written["word"] or "", not written["word"]
        )
        if term.field == "author" and not term.quoted:
            term = term._replace(text=_take_name(term.text, found, is_author))
        negated = bool(written["minus"]) or operator == "NOT" or in_negated_brackets
        in_negated_brackets = negated and bool(in_negated_brackets or written["open"])
        in_negated_brackets &= not written[0].endswith(")")
        if not terms.words(term.text) and term.field not in ("cat", "year"):
            continue
        if negated:
            unwanted.append(term)
        elif operator == "OR":
            groups[-1].append(term)
        else:
            groups.append([term])
        operator = ""
    return groups, unwanted


def _add_authors(groups: list[list[_Term]], is_author: Callable[[str], object]) -> None:
    """In a plain "E. Witten" or "Witten E.", the initial is also met by Edward."""
    plain = ["" if g[1:] or g[0].field or g[0].quoted else g[0].text for g in groups]
    for are_initials, run in groupby(range(len(plain)), lambda n: _is_initial(plain[n])):
        if are_initials and (places := list(run)):
            given = " ".join(plain[n].strip(",") for n in places)
            beside = plain[: places[0]][-1:] + plain[places[-1] + 1 :][:1]
            names = (f"{given} {family.strip(',')}" for family in beside if family)
            people = [_Term("author", name, True) for name in names if is_author(name)]
            for n in places:
                groups[n] += people


def _is_initial(word: str) -> bool:
    return bool(_INITIALS.fullmatch(word)) and word.lower() not in COMMON


def _take_name(first: str, rest: list[re.Match[str]], is_author: Callable[[str], object]) -> str:
    """The most words that name someone: `author:E. Witten strings` has two."""
    words = [first]
    for term in rest[:NAME_WORDS]:
        if term[0] != term["word"] or term[0] in _OPERATORS or re.search(r"\d", term[0]):
            break
        words.append(term[0])
    while words[1:] and not is_author(" ".join(words)):
        words.pop()
    del rest[: len(words) - 1]
    return " ".join(words).strip("(),;")


def _years(term: _Term) -> range:
    span = _YEARS.fullmatch(term.text.strip(".,;()"))
    years = range(int(span[1]), int(span[2] or span[1]) + 1) if span else range(0)
    if not 0 < len(years) <= MAX_YEARS:
        raise Problem("papers.bad_year")
    return years


def _year_clause(years: set[int]) -> Condition:
    whole = {
        year for year in years if years.issuperset(range(year // 10 * 10, year // 10 * 10 + 10))
    }
    return _tagged(*{terms.year_tags(year)[year in whole] for year in years} or {"y0"})


def _tagged(*tags: str) -> Condition:
    return Condition("search", " OR ".join(sorted(tags)))


def _clauses(term: _Term, in_text: bool) -> Iterator[Condition]:
    """Each way in which a paper can match a term."""
    if term.field == "author":
        yield Condition("author", term.text)
    elif term.field == "year":
        yield _year_clause(set(_years(term)))
    elif term.field == "cat":
        yield _tagged(terms.tag("cat", term.text.strip(".,;()")))
    else:
        words = " OR ".join(map(_expression, _phrases(term)))
        if term.field == "text" or (in_text and not term.field):
            yield Condition("text_search", f"({words})")
        if term.field != "text":
            column = f"{term.field}: " if term.field in _COLUMNS else ""
            yield Condition("search", f"{column}({words})")
        if term.field in ("", "id", "arxiv") and (tags := _tags(term)):
            yield _tagged(*tags)


def _tags(term: _Term) -> list[str]:
    """What a word may be besides a word: a year, a category, a DOI or a paper's number."""
    text = term.text.strip(".,;()[]")
    tags = id_tags(f"arXiv:{text}" if term.field == "arxiv" else text)
    if re.fullmatch(r"(19|20)[0-9][0-9]", text):
        tags.append(terms.year_tags(int(text))[0])
    if re.fullmatch(r"[a-z]+[-.][A-Za-z.-]+", text):
        tags.append(terms.tag("cat", text))
    return tags


def id_tags(text: str) -> list[str]:
    """Any archive's prefix may stand before a number, but arXiv's only before an imported one."""
    text = re.sub(r"(?<=:) ", "", text)
    tags = [terms.doi_tag(found[0])] if (found := _DOI.search(unquote(text))) else []
    prefix = text.partition(":")[0]
    if wanted := identifiers.parse(text, prefix):
        tags.append(terms.tag("arxiv" if wanted.imported_only else "id", wanted.id))
    return tags


def _phrases(term: _Term) -> list[Phrase]:
    star = term.text.rstrip(".,;)").endswith("*")
    spellings = terms.spellings(term.text) + terms.other_spellings(term.text)
    return [Phrase(tuple(w), star and len(w[-1]) >= 3) for w in spellings if w]


def _expression(phrase: Phrase) -> str:
    *head, last = phrase.words
    before = "".join(f"{terms.stem(word)} " for word in head)
    if not phrase.is_prefix:
        return f'"{before}{terms.stem(last)}"'
    begins = f'"{last}"* OR "{terms.WHOLE}{last}"*'
    if not head:
        return begins
    # Only stems have their places in the index, and the word's stem may be shorter than the prefix.
    shorter = "".join(f' OR "{before}{last[:-cut]}"' for cut in range(1, min(len(last) - 2, 9)))
    return f'(({begins}) AND ("{before}{last}"*{shorter}))'
