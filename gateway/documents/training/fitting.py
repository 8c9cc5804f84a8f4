"""Fits the lexicon and the line model. No real PDF is used."""

import gzip
import json
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.neural_network import MLPClassifier

from gateway.documents import line_model, markup, pdf_front, wording
from gateway.documents.line_features import context, features
from gateway.documents.line_model import Layers, Role
from gateway.documents.pdf import Line
from gateway.documents.training.fronts import Composer
from gateway.documents.training.house_style import KINDS
from gateway.documents.training.phrases import Sample, Writer
from gateway.documents.training.typesetting import Typesetter

PAPERS = 7500
NETWORKS = 2  # in the second stage
HIDDEN_UNITS = (96, 32)
EPOCHS = 8
DROPOUT = 0.07  # the share of inputs that are hidden at each step, so that none is relied on alone

_CIPHER = str.maketrans("aeioubcdfglmnprst", "eiouacdfgbmnprstl")


def samples(records: Iterable[tuple[str, Sequence[str], str]]) -> list[Sample]:
    """Titles, authors and abstracts as they would be printed."""

    def printed(text: str) -> str:
        if re.search(r"[\\$]", text):
            text = markup.plain(re.sub(r"(?<!\\)%", r"\\%", text))
        return " ".join(text.split())

    found = (Sample(printed(t), tuple(map(printed, names)), printed(a)) for t, names, a in records)
    return [s for s in found if s.title and s.abstract and s.authors and all(s.authors)]


def fit_lexicon(papers: Sequence[Sample]) -> None:
    """Words that are mostly names, and words that are mostly written in lower case in prose."""
    people = {name for paper in papers for name in paper.authors}
    names = Counter(word for name in people for word in wording.words(name))
    prose = Counter(
        word for paper in papers for word in set(re.findall(r"\b[a-z]{2,}\b", paper.abstract))
    )
    lists = {
        "names": sorted(w for w, count in names.items() if count > max(1, prose[w] / 3)),
        "prose": sorted(w for w, count in prose.items() if count > max(3, names[w] * 25)),
    }
    wording.LEXICON.write_bytes(gzip.compress(json.dumps(lists).encode(), mtime=0))


def example(papers: Sequence[Sample], seed: int) -> tuple[list[Line], NDArray[Any]]:
    """One made-up paper's lines, and their roles."""
    writer = Writer(papers, seed)
    # The lexicon knows these records better than it will know real papers: disguise some words.
    strange = writer.pick(0, 0, 0.1, 0.1, 0.3, 0.9)

    def disguised(text: str) -> str:
        words = text.split(" ")
        return " ".join(w.translate(_CIPHER) if writer.maybe(strange) else w for w in words)

    writer.detail = writer.pick(0, 0, 0.03, 0.08, 0.2)
    title, abstract = map(writer.sprinkled, (writer.paper.title, writer.paper.abstract))
    authors = writer.paper.authors
    writer.paper = Sample(
        disguised(title), tuple(map(disguised, authors[:40])), disguised(abstract)
    )
    document = Composer(writer, KINDS[seed % len(KINDS)]).document
    pages = writer.pick(2, 2, 3, pdf_front.MOST_PAGES)
    labelled = Typesetter(document, writer).run(pages)
    lines = pdf_front.opening([line for line, _ in labelled])
    if writer.maybe(0.2):  # fonts whose names say nothing of their weight
        lines = [replace(line, font=f"F{len(line.font)}{ord(line.font[0])}") for line in lines]
    elif writer.maybe(0.12):  # or one name for all of them
        lines = [replace(line, font="Regular") for line in lines]
    return lines, np.array([role for _, role in labelled[: len(lines)]])


def fit_line_model(papers: Sequence[Sample]) -> int:
    """Write the weights, and return the number of lines that they were fitted on."""
    pages, labels = zip(*(example(papers, seed) for seed in range(PAPERS)), strict=True)
    roles = np.concatenate(labels)
    kept = np.concatenate([_worth_fitting(own) for own in labels])
    tables = [features(lines).astype(np.float16) for lines in pages]
    first = _fitted(np.vstack(tables)[kept], roles[kept], seed=0, epochs=EPOCHS // 2)
    for at, (lines, table) in enumerate(zip(pages, tables, strict=True)):
        around = context(lines, line_model.run(first, table.astype(np.float32)))
        tables[at] = np.hstack([table, around.astype(np.float16)])
    inputs = np.vstack(tables)[kept]
    second = [_fitted(inputs, roles[kept], seed + 1, EPOCHS) for seed in range(NETWORKS)]
    layers = (layer.astype(np.float16) for network in (first, *second) for layer in network)
    np.savez_compressed(line_model.WEIGHTS, *layers)
    return len(inputs)


def _worth_fitting(roles: NDArray[Any]) -> NDArray[np.bool_]:
    """The front matter, and a quarter of the running text."""
    places = np.arange(len(roles))
    last = places[roles < Role.MARGIN].max(initial=0)
    kept: NDArray[np.bool_] = (places < last + 15) | (places % 4 == 0)
    return kept


def _fitted(inputs: NDArray[Any], roles: NDArray[Any], seed: int, epochs: int) -> Layers:
    """Adam, with the weights averaged over the last epoch."""
    model = MLPClassifier(HIDDEN_UNITS, alpha=0.01, batch_size=256, random_state=seed)
    random = np.random.default_rng(seed)
    states: list[Layers] = []
    for _ in range(epochs):
        states.clear()
        for part in np.array_split(random.permutation(len(roles)), 20):
            shown = random.random((len(part), inputs.shape[1]), np.float32) > DROPOUT
            given = inputs[part].astype(np.float32) * shown / np.float32(1 - DROPOUT)
            model.partial_fit(given, roles[part], classes=list(Role))
            states.append([*map(np.vstack, zip(model.coefs_, model.intercepts_, strict=True))])
    return [np.mean(layer, 0) for layer in zip(*states, strict=True)]
