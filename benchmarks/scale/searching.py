"""python -m benchmarks.scale.searching DATA FOLDER: what search costs in disk and CPU time."""

import argparse
import random
import shutil
import subprocess
import time
from contextlib import closing
from pathlib import Path
from statistics import median

from benchmarks.scale import building
from benchmarks.scale.asking import SEARCHES
from gateway.archive import search, search_index
from gateway.documents.markup import plain
from gateway.store.database import column, connect, scalar, write_in_batches
from tests.process import Installation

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
        return cpu(search_index.set_text, db, key, "\n".join(parts))

    keys = sorted(chance.sample(column(db, "SELECT key FROM papers"), count))
    return sum(write_in_batches(db, keys, add))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("folder", type=Path, help="keeps the archive, for the next run")
    parser.add_argument("--texts", type=int, default=23_300, help="papers that get a full text")
    given = parser.parse_args()
    built, copy = given.folder / "var" / "archive.db", given.folder / "copy.db"
    if not built.exists():
        given.folder.mkdir(parents=True, exist_ok=True)
        records = given.folder / "papers.jsonl"
        building.write_records(given.data, records, 1, int(time.time()))
        subprocess.run([*Installation(given.folder).command, "import", records], check=True)
    shutil.copy(built, copy)
    with closing(connect(copy)) as db:
        schema = scalar(db, "SELECT sql FROM sqlite_master WHERE name = 'search'")
        db.executescript(
            f"DROP TABLE search; {schema}; REPLACE INTO search_due SELECT key FROM papers"
        )
        seconds = cpu(search_index.catch_up, db)
        print(f"Without full texts: {megabytes(db, 'search_*'):.0f} MB, made in {seconds:.0f} s")
        time_searches(db, {label: s for label, s in SEARCHES.items() if "page" not in label})
        seconds = add_texts(db, given.data, given.texts)
        sizes = [megabytes(db, name) for name in ("text_search_*", "text_terms", "full_texts")]
        print(
            "{:,} texts: index {:.0f} MB, terms {:.0f} MB, texts {:.0f} MB".format(
                given.texts, *sizes
            )
        )
        print(f"indexed in {seconds:.0f} s, and merged in {cpu(search_index.purge, db):.0f} s")
        time_searches(db, IN_TEXTS)
    copy.unlink()


if __name__ == "__main__":
    main()
