"""Reads the router's example files, and fits it on many varied mails made from them."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random

import numpy as np
from scipy import sparse
from sklearn.svm import LinearSVC

from gateway.learning.linear import Linear
from gateway.learning.router import MODEL, Router, features
from gateway.learning.router_reading import read
from gateway.learning.text import Vocabulary, words
from gateway.taxonomy import arxiv_names

TRAINING = MODEL.with_name("requests.txt")
TEST = MODEL.with_name("requests-test.txt")
MAILS_PER_PATTERN = 50
COST = 0.3
SMALLEST_WEIGHT = 0.005  # smaller ones only fill the file

Sections = Mapping[str, Sequence[str]]


@dataclass(frozen=True)
class Example:
    command: str
    subject: str
    text: str
    has_document: bool
    arguments: str | None = None  # where they are to be checked


def sections(path: Path) -> dict[str, list[str]]:
    """The lines under each [heading] of an example file."""
    found: dict[str, list[str]] = {}
    lines: list[str] = []
    for line in map(str.strip, path.read_text(encoding="utf-8-sig").splitlines()):
        if heading := re.fullmatch(r"\[(.+)\]", line):
            lines = found.setdefault(heading[1], [])
        elif line and not line.startswith("#"):
            lines.append(line.replace(r"\n", "\n"))
    return found


def examples(written: Sections) -> Iterator[Example]:
    """Each example as it is written."""
    for heading, lines in written.items():
        command, _, document = heading.partition(" ")
        for line in lines if not heading.startswith("<") else ():
            mail, arrow, arguments = line.partition("=>")
            subject, _, text = mail.rpartition("|")
            expected = arguments.strip() if arrow else None
            yield Example(command, subject.strip(), text.strip(), bool(document), expected)


def mails(written: Sections) -> Iterator[Example]:
    """Word each pattern in many ways, and dress it as people do."""
    random = Random(0)

    def fill(text: str) -> str:
        text = re.sub(r"\{(.*?)\}", lambda found: random.choice(found[1].split("/")), text)
        return re.sub(r"<\w+>", lambda found: fill(random.choice(written[found[0]])), text)

    def maybe(chance: float, text: str) -> str:
        return fill(text) if random.random() < chance else ""

    def mistype(found: re.Match[str]) -> str:
        word, n = found[0], random.randrange(1, len(found[0]) - 1)
        slips = (word[n + 1], word[n + 1] + word[n], word[n] + word[n : n + 2])
        return word[:n] + random.choice(slips) + word[n + 2 :] if random.random() < 0.2 else word

    for pattern in examples(written):
        for _ in range(MAILS_PER_PATTERN):
            subject, text = fill(pattern.subject), fill(pattern.text)
            if random.random() < 0.15:
                text = re.sub(r"[a-z]{4,}", mistype, text)
            if not subject and "\n" not in text and random.random() < 0.25:
                subject, text = text, ""
            if random.random() < 0.6:
                text = f"{maybe(0.3, '<aside> ')}{maybe(0.1, '<aside> ')}{text} {maybe(0.2, '<aside>')}"
                text = f"{maybe(0.5, '<greeting>')}\n{text}\n\n{maybe(0.6, '<signature>')}"
                subject = subject or maybe(0.7, "<subject>")
            yield Example(pattern.command, subject, text, pattern.has_document)


def fit(written: Sections) -> Router:
    made = list(mails(written))
    rows = [features(read(m.subject, m.text, m.has_document, arxiv_names())) for m in made]
    blocks = list(zip(*rows, strict=True))
    vocabularies = [Vocabulary.fit(block, min_documents=3) for block in blocks]
    matrix = sparse.hstack([v.matrix(b) for v, b in zip(vocabularies, blocks, strict=True)], "csr")
    svm = LinearSVC(C=COST, random_state=0).fit(matrix, [mail.command for mail in made])
    weights = np.where(abs(svm.coef_) < SMALLEST_WEIGHT, 0, svm.coef_)
    asking = words(" ".join([*written["find"], *written["<greeting>"], *written["<subject>"]]))
    linear = Linear.from_dense(weights, svm.intercept_)
    return Router(svm.classes_.tolist(), vocabularies, linear, frozenset(asking))
