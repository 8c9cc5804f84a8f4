"""Reads the router's example files, and fits it on many varied mails made from them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from random import Random

import numpy as np
from scipy import sparse
from sklearn.svm import LinearSVC

from gateway.models import DATA
from gateway.models.linear import Linear
from gateway.models.patterns import Sections, worded
from gateway.models.router import Router, features
from gateway.models.router.reading import read
from gateway.models.text import STOP_WORDS, Vocabulary, words
from gateway.taxonomy import arxiv_names

TRAINING = DATA / "requests.txt"
TEST = DATA / "requests-test.txt"
MAILS_PER_PATTERN = 80
COST = 0.1
NEVER = -9.0  # the score of a command that has no examples
SMALLEST_WEIGHT = 0.005  # smaller ones only fill the file


@dataclass(frozen=True)
class Example:
    command: str
    subject: str
    text: str
    has_document: bool
    arguments: str | None = None  # where they are to be checked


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

    def maybe(chance: float, text: str) -> str:
        return worded(text, written, random) if random.random() < chance else ""

    def mistype(found: re.Match[str]) -> str:
        word, n = found[0], random.randrange(1, len(found[0]) - 1)
        slips = (word[n + 1], word[n + 1] + word[n], word[n] + word[n : n + 2])
        return word[:n] + random.choice(slips) + word[n + 2 :] if random.random() < 0.2 else word

    for pattern in examples(written):
        for _ in range(MAILS_PER_PATTERN):
            subject, text = (worded(t, written, random) for t in (pattern.subject, pattern.text))
            if random.random() < 0.15:
                text = re.sub(r"[a-z]{4,}", mistype, text)
            if not subject and "\n" not in text and random.random() < 0.25:
                subject, text = text, ""
            if random.random() < 0.6:
                before = maybe(0.3, "<aside> ") + maybe(0.15, "<prose> ") + maybe(0.05, "<prose> ")
                after = maybe(0.2, " <aside>") + maybe(0.1, " <prose>")
                greeting, signature = maybe(0.5, "<greeting>\n"), maybe(0.6, "\n\n<signature>")
                text = greeting + before + text + after + signature
                subject = subject or maybe(0.7, "<subject>")
            yield Example(pattern.command, subject, text, pattern.has_document)


def fit(written: Sections) -> Router:
    made = list(mails(written))
    requests = [f"{e.subject} {e.text}" for e in examples(written) if e.command != "none"]
    known = frozenset(words(" ".join([*requests, *written["<period>"], *written["<mailing>"]])))
    rows = [features(read(m.subject, m.text, m.has_document, arxiv_names()), known) for m in made]
    blocks = list(zip(*rows, strict=True))
    vocabularies = [Vocabulary.fit(block, min_documents=3) for block in blocks]
    matrix = sparse.hstack([v.matrix(b) for v, b in zip(vocabularies, blocks, strict=True)], "csr")
    commands, labels = np.unique([mail.command for mail in made], return_inverse=True)
    # With a paper attached, the same words are most likely its title: such mail has its own SVM.
    weights = np.zeros((2, len(commands), matrix.shape[1]))
    bias = np.full((2, len(commands)), NEVER)
    for attached in (0, 1):
        chosen = np.array([mail.has_document == attached for mail in made])
        svm = LinearSVC(C=COST, dual=True, random_state=0).fit(matrix[chosen], labels[chosen])
        weights[attached, svm.classes_], bias[attached, svm.classes_] = svm.coef_, svm.intercept_
    weights[abs(weights) < SMALLEST_WEIGHT] = 0
    linear = Linear.from_dense(np.concatenate(weights), bias.ravel())
    courtesies = [*written["<greeting>"], *written["<subject>"], "pls plz thx thanks"]
    searches = [line for line in written["find"] if "<" in line]  # others spell their topics out
    asking = set(words(" ".join([*searches, *courtesies])))
    asking -= set(words(" ".join(written["<topic>"]))) - STOP_WORDS
    return Router(commands.tolist(), vocabularies, linear, known, frozenset(asking))
