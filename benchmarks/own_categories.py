"""Scores an operator's own categories: python benchmarks/own_categories.py DATA [SENTENCE_MODEL]

Of medRxiv's shuffled papers, the first 900 are for fitting and for choosing settings, the rest
for scoring. Of IEEE VIS, those up to 2015 and those after.
"""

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


def score(
    name: str, categories: dict[str, str], taught: list[Article], tests: list[Article]
) -> None:
    classifier = Classifier(categories, train(taught, categories)[0])
    figures = conduct(list(map(classifier.judge, tests)), tests, [False] * len(tests))
    shown = "; ".join(f"{figure.strip()} {figures[figure]:.1%}" for figure in SHOWN)
    print(f"{name}, fitted on {len(taught):,}, scored on {len(tests):,}: {shown}", flush=True)


def medrxiv(data: Path, encoder: Path | None) -> None:
    papers, _ = lessons(data / "downloads" / "medrxiv.jsonl.gz")
    random.Random(0).shuffle(papers)
    names = {name: name for name in sorted({paper.categories[0] for paper in papers})}
    for categories, counts in ((names, (0, 150, 900)), (DESCRIBED, (0, 150))):
        parts = [
            [paper for paper in part if paper.categories[0] in categories]
            for part in (papers[:900], papers[900:])
        ]
        ways = {"words alone": parts}
        if encoder:
            ways["with vectors"] = [sentences.embed(encoder, categories, part) for part in parts]
        for way, (taught, tests) in ways.items():
            for count in counts:
                score(f"{len(categories)} of medRxiv, {way}", categories, taught[:count], tests)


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
    uncited = ([replace(paper, cited=()) for paper in part] for part in parts)
    score("IEEE VIS, without references", TRACKS, *uncited)
    score("IEEE VIS, with references", TRACKS, *parts)


if __name__ == "__main__":
    medrxiv(Path(sys.argv[1]), Path(sys.argv[2]) if sys.argv[2:] else None)
    ieee_vis(Path(sys.argv[1]))
