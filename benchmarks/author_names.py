"""Lists of authors read back, and people's papers found: python benchmarks/author_names.py DATA

With --write, it makes the list of given names anew from the training papers.
"""

import gzip
import json
import sys
import time
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

from gateway.archive import authors
from gateway.documents import names
from gateway.documents.authors import read_authors
from gateway.documents.tex_accents import fold, untex
from gateway.errors import Problem
from gateway.store.database import connect, scalar, transaction
from gateway.store.schema import migrate

ASKED = ("Li Li", "E. Witten", "Das", "Juan M. Maldacena", "Wei Wang", "Y. Zhang", "Wang")
FEWEST_BEARERS = 4


def lists(folder: Path, *patterns: str) -> list[list[str]]:
    paths = [path for pattern in patterns for path in sorted(folder.glob(pattern))]
    return [json.loads(line)["authors"] for path in paths for line in gzip.open(path)]


def write_given_names(folder: Path) -> None:
    """The words that more people bear as their first name than as their last."""
    first, last = defaultdict(set), defaultdict(set)
    for name in {name for some in lists(folder, "arxiv/*train*.gz") for name in some}:
        words = fold(name).lower().split()
        if len(words) > 1 and all(word.isalpha() and word[1:] for word in (words[0], words[-1])):
            first[words[0]].add(words[-1])
            last[words[-1]].add(words[0])
    given = [w for w in first if len(first[w]) >= max(FEWEST_BEARERS, len(last[w]) + 1)]
    given = sorted(word for word in given if word not in ("the", "and", "for", "dr", "on"))
    names.GIVEN_NAMES.write_text(" ".join(given) + "\n", encoding="utf-8")


def split_authors(text: str) -> list[str]:
    return [author.name for author in read_authors(text, guess=True).people]


def is_refused(text: str) -> bool:
    try:
        read_authors(text)
    except Problem:
        return True
    return False


def read_back(folder: Path) -> None:
    papers = [[*map(untex, some)] for some in lists(folder, "arxiv/test-2017*")]
    right = sum(split_authors(", ".join(some)) == some for some in papers)
    print(f"Lists with commas that come back unchanged: {right:,} of {len(papers):,}")
    refused = sum(is_refused(", ".join(some)) for some in papers)
    print(f"Lists whose writer would be asked to mark people and places: {refused:,}")
    people = [names.parse_name(name) for name in {name for some in papers for name in some}]
    people = [one for one in people if one.name == f"{one.given} {one.family}"]
    right = sum(split_authors(one.inverted) == [one.name] for one in people)
    print(f'Sole authors as "Family, Given" that come back: {right:,} of {len(people):,}')


def find(papers: list[list[str]]) -> None:
    with TemporaryDirectory() as folder:
        db = connect(Path(folder, "authors.db"))
        migrate(db)
        started = time.process_time()
        with transaction(db):
            for key, some in enumerate(papers):
                authors._index(db, key, set(some))
        size = scalar(db, "PRAGMA page_count") * scalar(db, "PRAGMA page_size") / 1e6
        print(f"{len(papers):,} papers: {time.process_time() - started:.0f} s, {size:.0f} MB")
        for typed in ASKED:
            authors._spellings.cache_clear()
            names.parse_name.cache_clear()
            started = time.process_time()
            found = len(authors.papers_by(db, typed))
            print(f"  {typed}: {found:,} papers, {1000 * (time.process_time() - started):.0f} ms")


if __name__ == "__main__":
    data = Path(sys.argv[1])
    if "--write" in sys.argv:
        write_given_names(data)
    else:
        read_back(data)
        find(lists(data, "arxiv/test-2017*", "hep-th/papers*"))
        find(lists(data, "arxiv/t*.gz", "arxiv/extra*", "arxiv/recent-test*", "hep-th/papers*"))
