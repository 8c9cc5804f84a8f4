"""Scores title, authors and abstract, and the reader's doubts, on folders of labelled papers.

    python benchmarks/layouts.py FOLDER... [--only FAMILY,...] [--without FAMILY,...] [--verbose]

Each folder has a truth.jsonl with "file", "layout", "title", "authors" and "abstract".
"""

import argparse
import json
import re
import time
from collections import Counter
from pathlib import Path

from gateway.documents import markup, reading
from gateway.documents.tex_accents import fold

FIELDS = ("title", "authors", "abstract")


def words(text: str) -> list[str]:
    if "\\" in text or "$" in text:
        text = markup.plain(text.replace("%", r"\%").replace("\\\\%", r"\%"))
    return re.findall(r"[^\W_]+", fold(text).lower())


def token_f1(one: str, other: str) -> float:
    ours, theirs = Counter(words(one)), Counter(words(other))
    return 2 * (ours & theirs).total() / (ours.total() + theirs.total() or 1)


def is_right(field: str, found, true) -> bool:
    """Case, accents and punctuation aside. A person is a first initial and a last name."""
    if field == "abstract":
        return token_f1(found, true) >= 0.95
    if field == "title":
        return "".join(words(found)) == "".join(words(true))
    return [*map(person, found)] == [*map(person, true)]


def person(name: str) -> tuple[str, list[str]]:
    parts = [word for word in words(name) if word != "the"]
    return "".join(parts)[:1], parts[-1:]


def files_of(path: Path) -> list[tuple[str, bytes]]:
    if path.is_file():
        return [(path.name, path.read_bytes())]
    return [(str(p.relative_to(path)), p.read_bytes()) for p in path.rglob("*") if p.is_file()]


def score(folder: Path, options: argparse.Namespace) -> None:
    truths = map(json.loads, (folder / "truth.jsonl").read_text().splitlines())
    papers, whole, fields = Counter(), Counter(), Counter()
    started = time.process_time()
    for truth in truths:
        family = truth.get("layout", "all")
        if family in options.without or (options.only and family not in options.only):
            continue
        found = reading.read(files_of(folder / truth["file"]))
        scored = [field for field in FIELDS if truth[field]]
        wrong = [f for f in scored if not is_right(f, getattr(found, f), truth[f])]
        papers[family] += 1
        whole[family] += not wrong
        fields.update((field in wrong, field in found.doubts) for field in scored)
        for field in wrong if options.verbose else ():
            print(truth["file"], field, "(doubted)" * (field in found.doubts))
            for label, value in (("read", getattr(found, field)), ("true", truth[field])):
                text = value if isinstance(value, str) else "; ".join(value)
                print(f"    {label}:", text if len(text) < 330 else f"{text[:160]} … {text[-160:]}")
    if not (total := papers.total()):
        return
    print(f"{folder}: all right in {whole.total()} of {total} ({whole.total() / total:.0%})")
    print("   ", ", ".join(f"{name} {whole[name]}/{papers[name]}" for name in sorted(papers)))
    for name, wrong in (("wrong", True), ("right", False)):
        doubted = fields[wrong, True]
        print(f"    doubted: {doubted} of {doubted + fields[wrong, False]} {name} fields")
    print(f"    CPU seconds for each: {(time.process_time() - started) / total:.2f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    for option in ("--only", "--without"):
        parser.add_argument(option, type=lambda text: text.split(","), default=[])
    parser.add_argument("--verbose", action="store_true")
    arguments = parser.parse_args()
    for given in arguments.folders:
        score(given, arguments)
