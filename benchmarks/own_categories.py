"""Scores an operator's own categories, on medRxiv: python benchmarks/own_categories.py DATA"""

import random
import sys
from pathlib import Path

from gateway.cli.classify import labelled
from gateway.models.classifier import Article, Classifier
from gateway.models.classifier.evaluation import conduct
from gateway.models.classifier.training import train

DESCRIBED = {
    "Neurology": "Neurology. Brain, stroke, epilepsy, dementia, Parkinson disease, multiple"
    " sclerosis.",
    "Oncology": "Oncology. Cancer, tumours, chemotherapy, metastasis.",
    "Cardiovascular Medicine": "Cardiology. Heart failure, coronary arteries, blood pressure,"
    " arrhythmia.",
    "Infectious Diseases (except HIV/AIDS)": "Infectious diseases. Viruses, bacteria, outbreaks,"
    " vaccines, transmission.",
}
SHOWN = ("primary right", "calibration error", "filed unasked", "  of those, primary right")


def score(name: str, classifier: Classifier, papers: list[Article]) -> None:
    papers = [paper for paper in papers if paper.categories[0] in classifier.names]
    figures = conduct(list(map(classifier.judge, papers)), papers, [False] * len(papers))
    shown = "; ".join(f"{figure.strip()} {figures[figure]:.1%}" for figure in SHOWN)
    print(f"{name} ({len(classifier.names)} categories, {len(papers):,} papers): {shown}")


def main(data: Path) -> None:
    papers = labelled(data / "downloads" / "medrxiv.jsonl.gz")
    random.Random(0).shuffle(papers)
    names = {name: name for name in sorted({paper.categories[0] for paper in papers})}
    score("distinct, described", Classifier(DESCRIBED), papers)
    score("names alone", Classifier(names), papers)
    for count in (150, 900):
        model, _ = train(papers[:count], names)
        score(f"refitted on {count}", Classifier(names, model), papers[900:])


if __name__ == "__main__":
    main(Path(sys.argv[1]))
