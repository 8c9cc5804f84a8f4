"""Precision and recall of resolved references: python benchmarks/references.py DATA [--errors]

The rules are developed on the even-numbered bibliographies, so only their errors are shown.
"""

import gzip
import json
import sys
from collections import Counter
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from gateway.archive import citation_keys, papers, references
from gateway.config import Settings
from gateway.documents.reading import read
from gateway.site import Site
from gateway.store.database import connect
from gateway.transfer import records
from gateway.transfer.importer import Importer
from gateway.transfer.intake import Intake
from gateway.transfer.subjects import Subjects


def measure(db, data, show_errors):
    halves = {"development": Counter(), "held out": Counter()}
    with gzip.open(data / "hep-th" / "bibliographies.jsonl.gz") as lines:
        for number, sample in enumerate(map(json.loads, lines)):
            entries = read([("paper.bbl", sample["bibliography"].encode())]).bibliography
            resolved = references.resolve(db, citation_keys.works(entries, "preprint"))
            found = {papers.by_key(db, r.cited).id: r.text for r in resolved if r.cited}
            true = set(sample["references"])
            halves["held out" if number % 2 else "development"].update(
                papers=1, found=len(found), true=len(true), right=len(true & found.keys())
            )
            if show_errors and not number % 2:
                for id in sorted(true ^ found.keys()):
                    cited = papers.by_id(db, id)
                    about = (id, cited.authors, cited.title, cited.journal_ref)
                    print("missed" if id in true else "extra", sample["id"], *about, sep=" | ")
                    print("   ", found.get(id, ""))
    for name, n in (halves | {"all": sum(halves.values(), Counter())}).items():
        print(
            f"{name:12} {n['papers']} bibliographies, {n['true']} citations:"
            f" precision {n['right'] / n['found']:.4f}, recall {n['right'] / n['true']:.4f}"
        )


def main(data):
    with TemporaryDirectory() as folder:
        site = Site.open(Settings.model_validate({}, context=Path(folder)))
        with closing(connect(site.settings.database)) as db:
            intake = Intake(site.files, site.settings, lambda _: None)
            importer = Importer(db, intake, int, Subjects(site.settings))
            found = records.read(data / "hep-th" / "papers.jsonl.gz")
            print(Counter(result.kind for result in importer.run([(found, data)])))
            measure(db, data, "--errors" in sys.argv)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
