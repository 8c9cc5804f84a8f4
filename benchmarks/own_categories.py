"""Scores an operator's own categories: python benchmarks/own_categories.py DATA SENTENCE_MODEL

Of each set's shuffled papers, the first 900 are for fitting and the rest for scoring. Of IEEE VIS,
those up to 2015 and those after.
"""

import json
import random
import sys
from dataclasses import replace
from pathlib import Path

from gateway.cli.classify import as_articles, labelled, lessons
from gateway.models.classifier import Article, Classifier, sentences
from gateway.models.classifier.evaluation import conduct
from gateway.models.classifier.training import train
from gateway.transfer.record import Record

DESCRIBED = {
    "Neurology": "Neurology. Brain, stroke, epilepsy, dementia, Parkinson disease, multiple"
    " sclerosis.",
    "Oncology": "Oncology. Cancer, tumours, chemotherapy, metastasis.",
    "Cardiovascular Medicine": "Cardiology. Heart failure, coronary arteries, blood pressure,"
    " arrhythmia.",
    "Infectious Diseases (except HIV/AIDS)": "Infectious diseases. Viruses, bacteria, outbreaks,"
    " vaccines, transmission.",
}
TRACKS = {
    "SciVis": "Scientific visualization",
    "InfoVis": "Information visualization",
    "VAST": "Visual analytics",
}
SHOWN = (
    "primary right",
    "primary in the best three",
    "filed unasked",
    "  of those, primary right",
    "calibration error",
)
DRAWS = 20


def score(
    name: str, categories: dict[str, str], draws: list[list[Article]], tests: list[Article]
) -> None:
    """Fit on each draw of papers, and pool the judgements."""
    classifiers = (Classifier(categories, train(taught, categories)[0]) for taught in draws)
    judged = [classifier.judge(test) for classifier in classifiers for test in tests]
    figures = conduct(judged, tests * len(draws), [False] * len(judged))
    shown = "; ".join(f"{figure.strip()} {figures[figure]:.1%}" for figure in SHOWN)
    print(f"{name}, fitted on {len(draws[0]):,}, scored on {len(tests):,}: {shown}", flush=True)


def learning_curve(
    name: str, categories: dict[str, str], papers: list[Article], encoder: Path
) -> None:
    random.Random(0).shuffle(papers := papers.copy())
    parts = [
        [paper for paper in part if paper.categories[0] in categories]
        for part in (papers[:900], papers[900:])
    ]
    embedded = [sentences.embed(encoder, categories, part) for part in parts]
    for way, (taught, tests) in (("words alone", parts), ("with vectors", embedded)):
        few = [random.Random(seed).sample(taught, 150) for seed in range(DRAWS)]
        for draws in ([[]], few, [taught]):
            score(f"{name}, {way}", categories, draws, tests)


def medrxiv(data: Path, encoder: Path) -> None:
    papers, _ = lessons(data / "downloads" / "medrxiv.jsonl.gz")
    names = {name: name for name in sorted({paper.categories[0] for paper in papers})}
    learning_curve("medRxiv by name", names, papers, encoder)
    learning_curve("Four of medRxiv, described", DESCRIBED, papers, encoder)


def computing(data: Path, encoder: Path) -> None:
    """arXiv's categories of computer science, with their names for codes, so as to be own ones."""
    known = json.loads((data / "arxiv" / "category-names.json").read_text())
    names = {code: name.split(" - ")[1] for code, name in known.items() if code.startswith("cs.")}
    papers = [
        Article(paper.title, paper.abstract, paper.authors, categories=[name])
        for paper in lessons(data / "arxiv" / "test-2017.jsonl.gz")[0]
        if (name := names.get(paper.categories[0]))
    ]
    learning_curve("Computing by name", {n: n for n in names.values()}, papers[:1900], encoder)


def ieee_vis(data: Path) -> None:
    """The conference had three tracks until 2020. SciVis was called Vis until 2011."""
    earlier: list[Record] = []
    later: list[Record] = []
    for record in labelled(data / "downloads" / "ieee-vis.jsonl.gz"):
        year, track = int(record.raw["date"][:4]), record.metadata.categories[0]
        track = "SciVis" if track == "Vis" else track
        if track in TRACKS and year <= 2020:
            record = replace(record, metadata=replace(record.metadata, categories=(track,)))
            (earlier if year <= 2015 else later).append(record)
    citable = {record.id: record.metadata.categories[0] for record in earlier + later}
    parts = as_articles(earlier, citable), as_articles(later, citable)
    uncited = [[replace(paper, cited=()) for paper in part] for part in parts]
    for way, (taught, tests) in (("without", uncited), ("with", parts)):
        score(f"IEEE VIS, {way} references", TRACKS, [taught], tests)


if __name__ == "__main__":
    data, encoder = map(Path, sys.argv[1:])
    medrxiv(data, encoder)
    computing(data, encoder)
    ieee_vis(data)
