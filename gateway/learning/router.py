"""Guesses the command that a mail in plain words asks for, with a TF-IDF linear SVM."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from gateway.learning.linear import Linear, load_arrays, save_arrays
from gateway.learning.router_arguments import arguments
from gateway.learning.router_reading import Reading, read
from gateway.learning.text import Terms, Vector, Vocabulary, tags, terms, words

MODEL = Path(__file__).parent / "data" / "router.npz"
BLOCKS = ("words", "letters", "facts")
SURE_SCORE = -0.2  # the best command's score, and its lead over the second best
SURE_LEAD = 0.3
CLAUSES = 12  # that arguments are sought in


@dataclass(frozen=True)
class Route:
    command: str
    arguments: str
    sure: bool


def features(mail: Reading) -> tuple[Terms, ...]:
    """Stems and pairs with the little words ("remove me"), letter runs for typos, and facts."""
    text = " xstop ".join(clause.masked for clause in mail.clauses)
    padded = [f" {word} " for word in words(text)]
    letters = (word[n : n + 4] for word in padded for n in range(len(word) - 3))
    facts = [f"document {mail.has_document}", f"id {bool(mail.ids)}", f"reply {mail.is_reply}"]
    facts.append(f"length {len(padded).bit_length()}")
    return terms(f"xstop {text} xstop", keep_stop_words=True), tags(letters), tags(facts)


@dataclass(frozen=True, eq=False)
class Router:
    commands: Sequence[str]
    vocabularies: Sequence[Vocabulary]  # one for each block
    svm: Linear
    asking: frozenset[str]  # the words that searches are asked in

    @classmethod
    def load(cls) -> Self:
        arrays = load_arrays(MODEL)
        return cls(
            arrays["commands"].tolist(),
            [Vocabulary.from_arrays(arrays, block) for block in BLOCKS],
            Linear.from_arrays(arrays, "svm"),
            frozenset(arrays["asking"].tolist()),
        )

    def save(self) -> None:
        arrays = self.svm.arrays("svm")
        for block, vocabulary in zip(BLOCKS, self.vocabularies, strict=True):
            arrays |= vocabulary.arrays(block)
        save_arrays(MODEL, {"commands": self.commands, "asking": sorted(self.asking), **arrays})

    def route(
        self,
        subject: str,
        text: str,
        *,
        has_document: bool,
        categories: Mapping[str, str],
        now: int | None = None,
    ) -> Route:
        """Read a mail's Subject and unquoted text. `now` gives "last month" its meaning."""
        mail = read(subject, text, has_document, categories)
        if not mail.clauses:
            return Route("put" if has_document else "none", "", True)
        scores = self._scores(mail)
        second, best = np.argsort(scores)[-2:]
        command = self.commands[best]
        sure = scores[best] > SURE_SCORE and scores[best] - scores[second] > SURE_LEAD
        clauses = sorted(
            mail.clauses[:CLAUSES], key=lambda c: -self._scores(replace(mail, clauses=(c,)))[best]
        )
        found = arguments(command, clauses, mail.ids, self.asking, now)
        return Route(command, found or "", bool(sure) and found is not None)

    def _scores(self, mail: Reading) -> NDArray[np.float64]:
        columns, values, start = [], [], 0
        for vocabulary, block in zip(self.vocabularies, features(mail), strict=True):
            vector = vocabulary.vector(block)
            columns.append(vector.columns + start)
            values.append(vector.values)
            start += len(vocabulary)
        return self.svm.scores(Vector(np.concatenate(columns), np.concatenate(values)))
