"""Scores the reading of papers: python benchmarks/documents.py DATA [--verbose]"""

import gzip
import json
import re
import sys
import tarfile
import time
from contextlib import suppress
from difflib import SequenceMatcher
from pathlib import Path

from gateway.documents import bibliography, markup, reading
from gateway.documents.authors import read_authors
from gateway.documents.tex_accents import fold
from gateway.errors import Problem
from gateway.message import fields

ID = re.compile(r"hep-th/\d{7}")


def letters(text: str) -> str:
    return re.sub(r"[\W_]", "", fold(text)).lower()


def alike(one: str, other: str) -> bool:
    words = ([letters(word) for word in text.split()] for text in (one, other))
    return SequenceMatcher(None, *words, autojunk=False).ratio() >= 0.9


def records(path: Path) -> list[dict]:
    with gzip.open(path, "rt") as lines:
        return [json.loads(line) for line in lines]


def report(what: str, outcomes: list[tuple[bool, object]]) -> None:
    print(f"{what}: {sum(right for right, _ in outcomes)} of {len(outcomes)}")
    for right, detail in outcomes:
        if not right and "--verbose" in sys.argv:
            print("   ", str(detail)[:700])


def pdfs(folder: Path) -> None:
    truths = [json.loads(line) for line in (folder / "truth.jsonl").read_text().splitlines()]
    started = time.process_time()
    read = [(t, reading.read([(t["file"], (folder / t["file"]).read_bytes())])) for t in truths]
    print(f"CPU seconds for each PDF: {(time.process_time() - started) / len(read):.2f}")
    report("PDF titles", [(letters(r.title) == letters(t["title"]), r.title) for t, r in read])
    report(
        "PDF author lists",
        [
            ([*map(letters, r.authors)] == [*map(letters, t["authors"])], (r.authors, t["authors"]))
            for t, r in read
        ],
    )
    report(
        "PDF abstracts",
        [(alike(r.abstract, t["abstract"]), r.abstract) for t, r in read if t["abstract"]],
    )
    report("PDFs with references", [(bool(r.bibliography), t["file"]) for t, r in read])


def bodies(folder: Path, papers: dict[str, dict]) -> None:
    """The bodies lack their preambles, so a title or author list is scored where one is found."""
    titles, authors, abstracts = [], [], []
    print("TeX bodies:", len(sources := records(folder / "tex-bodies.jsonl.gz")))
    for body in sources:
        true, tex = papers[body["id"]], markup.uncommented(body["tex"])
        found = reading.read([("paper.tex", body["tex"].encode())])
        if found.title:
            same = letters(markup.plain(found.title)) == letters(markup.plain(true["title"]))
            titles.append((same, (found.title, true["title"])))
        if found.authors:
            ours, theirs = (
                [letters(name)[-4:] for name in names] for names in (found.authors, true["authors"])
            )
            authors.append((ours == theirs, (body["id"], found.authors, true["authors"])))
        if re.search(r"(?i)abstract", tex):
            same = alike(markup.plain(found.abstract), markup.plain(true["abstract"]))
            abstracts.append(
                (
                    same,
                    (
                        body["id"],
                        len(found.abstract),
                        len(true["abstract"]),
                        found.abstract[:60],
                        found.abstract[-60:],
                    ),
                )
            )
    report("TeX titles", titles)
    report("TeX author lists, by the ends of the surnames", authors)
    report("TeX abstracts", abstracts)


def bibliographies(folder: Path) -> None:
    whole, ids = [], []
    for record in records(folder / "bibliographies.jsonl.gz"):
        tex = markup.uncommented(record["bibliography"])
        entries = bibliography.from_tex(record["bibliography"])
        items = len(re.findall(r"\\bibitem\b", tex))
        whole.append((len(entries) >= items, (record["id"], len(entries), items)))
        kept = set(ID.findall(" ".join(entries)))
        ids += [(cited in kept, (record["id"], cited)) for cited in set(ID.findall(tex))]
    report("Bibliographies with an entry for each \\bibitem", whole)
    report("hep-th ids kept", ids)


def abs_records(folder: Path, papers: dict[str, dict]) -> None:
    whole, authors = [], []
    with tarfile.open(folder / "abs-sample.tar.gz") as bundle:
        for member in filter(tarfile.TarInfo.isfile, bundle):
            values = fields.parse(bundle.extractfile(member).read().decode()).values
            true = papers[values["id"]]
            same = all(
                letters(values.get(key, "")) == letters(true.get(key) or "")
                for key in ("title", "abstract", "journal_ref")
            )
            whole.append((same, values))
            names = [author.name for author in read_authors(values["authors"], guess=True).people]
            authors.append(
                (
                    [*map(letters, names)] == [*map(letters, true["authors"])],
                    (values["authors"], names, true["authors"]),
                )
            )
    report(".abs records' titles, abstracts and journals", whole)
    report(".abs records' author lists", authors)


def hostile() -> None:
    """The parsers that run in the daemon, each on a megabyte of one repeated piece."""
    pieces = [*" \n,()[{$\\@*>-aA1é", "A. ", "Aa, ", "a@", "van ", "Jr, ", "\u0301\u0323", "\\'e"]
    pieces += ["a,b\n", "> \n", "\nAnn\n", "Authors: a\n", "title: a\n", "\\\\\n", "thanks "]
    parsers = {
        "fields.parse": lambda text: fields.parse("Title: a\nAbstract: b.\n\n" + text),
        "read_authors": lambda text: read_authors(text, guess=True),
        "fold": fold,
    }
    for name, parser in parsers.items():
        seconds = {}
        for piece in pieces:
            text, started = piece * (1_000_000 // len(piece)), time.process_time()
            with suppress(Problem):
                parser(text)
            seconds[piece] = time.process_time() - started
        worst = max(seconds, key=seconds.get)
        print(f"CPU seconds for {name} on a hostile megabyte: {seconds[worst]:.2f} ({worst!r})")


if __name__ == "__main__":
    data = Path(sys.argv[1])
    hep_th = {paper["id"]: paper for paper in records(data / "hep-th/papers.jsonl.gz")}
    pdfs(data / "pdf")
    bodies(data / "hep-th", hep_th)
    bibliographies(data / "hep-th")
    abs_records(data / "hep-th", hep_th)
    hostile()
