"""python -m benchmarks.scale.searching DATA FOLDER: search, on the full archive in FOLDER."""

import argparse
import random
import shutil
import time
from contextlib import closing
from pathlib import Path
from statistics import mean, median

from benchmarks.scale import building
from gateway.archive import papers, references, search, search_index, search_terms
from gateway.archive.search_query import COMMON
from gateway.documents.markup import plain
from gateway.store.database import column, connect, scalar, write_in_batches

TEXT_BYTES = 40_000
IN_TEXTS = {
    "`text:`, a rare word": "text:glacier|text:zeolite|text:tokamak|text:matroid",
    "`text:`, a phrase or two words": 'text:"black hole"|text:spin foam|text:"dark matter" halo',
    "`text:`, a common word": "text:model|text:theory|text:results",
    '`text:"of the"`': 'text:"of the"',
}


def cpu(work, *arguments):
    start = time.process_time()
    work(*arguments)
    return time.process_time() - start


def megabytes(db, *patterns):
    query = "SELECT total(pgsize) FROM dbstat('main', 1) WHERE name GLOB ?"
    return sum(scalar(db, query, pattern) for pattern in patterns) / 1e6


def time_searches(db, searches):
    for label, queries in searches.items():
        taken = [cpu(search.find, db, query, 1, 25) for query in queries.split("|") * 3]
        print(f"| {label} | {median(taken) * 1000:.0f} | {max(taken) * 1000:.0f} |", flush=True)


def judge_many(db):
    """Searches for a word of a title, with only the latest matches ranked and with all."""
    chance, many = random.Random(0), search.MANY
    titles = chance.sample(column(db, "SELECT title FROM versions"), 300)
    words = [chance.choice(search_terms.words(title)) for title in titles]
    words = [w for w in words if w not in COMMON and search.find(db, w, size=1).total > many]
    for search.MANY in (building.PAPERS, many):
        fitting = mean(
            search_terms.stem(word) in search_terms.of_text(paper.title).split()
            for word in words
            for paper in search.find(db, word, size=20).papers
        )
        print(f"{len(words)} words, {search.MANY:,} ranked: {fitting:.1%} of titles have the word")


def judge_similar(db):
    keys = random.Random(0).sample(
        column(db, "SELECT key FROM papers WHERE id LIKE 'hep-th/%'"), 250
    )
    hits = 0
    for paper in papers.by_keys(db, keys):
        linked = {
            *references.cited_by(db, paper.key),
            *(r.cited for r in references.of(db, paper.key)),
        }
        hits += sum(other.key in linked for other in search.similar(db, paper, size=10).papers)
    print(f"Of ten similar papers, {hits / len(keys):.2f} cite the paper or are cited by it")


def add_texts(db, data, count):
    """Each is half paragraphs of real hep-th papers and half real abstracts, drawn at random."""
    chance = random.Random(0)
    bodies = (record["tex"] for record in building.real_records(data, "hep-th/tex-bodies*"))
    paragraphs = [text for tex in bodies for part in tex.split("\n\n") if (text := plain(part))]
    abstracts = column(db, "SELECT abstract FROM versions")

    def add(key):
        parts = []
        for source in (paragraphs, abstracts):
            left = TEXT_BYTES // 2
            while left > 0:
                parts.append(chance.choice(source)[:left])
                left -= len(parts[-1])
        text = "\n".join(parts)
        return cpu(search_index.set_text, db, key, text, search_index.terms_of(text))

    keys = sorted(chance.sample(column(db, "SELECT key FROM papers"), count))
    return sum(write_in_batches(db, keys, add))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("folder", type=Path, help="where benchmarks.scale has built its archives")
    parser.add_argument("--texts", type=int, default=23_300, help="papers that get a full text")
    given = parser.parse_args()
    copy = shutil.copy(given.folder / "full" / "var" / "archive.db", given.folder / "copy.db")
    with closing(connect(copy)) as db:
        judge_many(db)
        judge_similar(db)
        seconds = add_texts(db, given.data, given.texts)
        sizes = [megabytes(db, name) for name in ("text_search_*", "text_terms", "full_texts")]
        print(
            "{:,} texts: index {:.0f} MB, terms {:.0f} MB, texts {:.0f} MB".format(
                given.texts, *sizes
            )
        )
        print(f"{seconds:.0f} s under the lock, and merged in {cpu(search_index.purge, db):.0f} s")
        time_searches(db, IN_TEXTS)
    copy.unlink()


if __name__ == "__main__":
    main()
