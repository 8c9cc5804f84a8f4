"""Finds a paper by its journal, volume and first page, however either side abbreviates them."""

import re

from gateway.archive import search_terms as terms
from gateway.archive.search_query import COMMON
from gateway.store.database import Db

_YEAR = re.compile(r"(19|20)\d\d")
_LAST_PAGE = re.compile(r"(?<=\d)[-–]+\d+")
_FILLERS = (COMMON - {"a"}) | {"vol", "volume", "no", "p", "pp", "page", "pages"}


def find(db: Db, reference: str) -> list[int]:
    name, numbers = _parts(reference)
    if len("".join(name)) < 4 or not 2 <= len(numbers) <= 3:
        return []
    query = """SELECT key, journal_ref FROM papers
               WHERE key IN (SELECT rowid FROM search WHERE search MATCH ?) ORDER BY key DESC"""
    rows = db.execute(query, (" AND ".join(f'journal: "{number}"' for number in numbers),))
    return [key for key, journal_ref in rows if _fits(name, numbers, *_parts(journal_ref))]


def _parts(reference: str) -> tuple[list[str], list[str]]:
    """The words of the journal's name, and the numbers other than the year."""
    words = terms.words(_LAST_PAGE.sub("", reference))
    numbers = [word for word in words if word.isdigit()]
    if years := list(filter(_YEAR.fullmatch, numbers)):
        bracketed = [year for year in years if f"({year})" in reference]
        numbers.remove((bracketed or years)[-1])
    return [word for word in words if not word.isdigit() and word not in _FILLERS], numbers


def _fits(name: list[str], numbers: list[str], journal: list[str], printed: list[str]) -> bool:
    later = iter(printed)
    return (
        len(name) <= len(journal)
        and all(a.startswith(b) or b.startswith(a) for a, b in zip(name, journal, strict=False))
        and len("".join(journal[: len(name)])) >= 3  # "junction" is not "J."
        and all(number in later for number in numbers)
    )
