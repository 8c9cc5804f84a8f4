"""Guesses the command that a mail in plain words asks for, with a TF-IDF linear SVM."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import Self

import numpy as np
from numpy.typing import NDArray

from gateway.identifiers import ID_PATTERN
from gateway.models import DATA
from gateway.models.linear import Linear, load_arrays, save_arrays
from gateway.models.router.arguments import pick_arguments
from gateway.models.router.reading import MaskedMail, read
from gateway.models.text import Terms, Vocabulary, side_by_side, tags, terms, words

MODEL = DATA / "router.npz"
BLOCKS = ("words", "letters", "facts")
STAND_INS = ("xid", "xcategory", "xstop")
CLAUSES = 12  # scored one by one
CLAUSE_SHARE = 0.6
CHANCE = 0.15  # among more clauses, one is likelier to look like a request by accident
SURE_LEAD = 0.5  # of the best command over the second best
PLAIN_GET = 0.65  # a whole mail that scores less says more than "send me this"


@dataclass(frozen=True)
class Route:
    command: str
    arguments: str
    sure: bool
    says_more: bool = field(default=False, compare=False)  # which a person should read


def features(mail: MaskedMail, known: frozenset[str]) -> tuple[Terms, ...]:
    """Stems and their pairs, runs of letters (for typos), and a few facts about the mail.

    Stop words stay, for "remove me" is not "remove my paper". Words that no request is made of
    all count as one, so that "papers on X" holds for any X, and talk of other things shows.
    """
    found = words(" xstop ".join(["", *(clause.masked for clause in mail.clauses), ""]))
    meant = _meant(known)
    wording = " ".join(meant.get(word, "xword") for word in found)
    padded = [f" {word} " for word in found if word != "xstop"]
    letters = (word[n : n + 4] for word in padded for n in range(len(word) - 3))
    facts = [f"id {bool(mail.ids)}", f"reply {mail.is_reply}", f"size {len(padded).bit_length()}"]
    return terms(wording, keep_stop_words=True), tags(letters), tags(facts)


@cache
def _meant(known: frozenset[str]) -> dict[str, str]:
    """Each known word under its own spelling, with two letters swapped and, if long, one lost."""
    meant = {}
    for word in sorted(known):
        for n in range(1, len(word) - 1) if len(word) > 3 else ():
            meant[word[:n] + word[n + 1] + word[n] + word[n + 2 :]] = word
            if len(word) > 5:
                meant[word[:n] + word[n + 1 :]] = word
    return meant | {word: word for word in (*known, *STAND_INS)}


@dataclass(frozen=True, eq=False)
class Router:
    commands: Sequence[str]
    vocabularies: Sequence[Vocabulary]  # one for each block
    svm: Linear  # a score for each command, and again for a mail with a document
    known: frozenset[str]  # the words that requests are made of
    asking: frozenset[str]  # those that searches are asked in
    id_pattern: str = ID_PATTERN  # the archive's ids, in running text

    @classmethod
    def load(cls, id_pattern: str = ID_PATTERN) -> Self:
        arrays = load_arrays(MODEL)
        return cls(
            arrays["commands"].tolist(),
            [Vocabulary.from_arrays(arrays, block) for block in BLOCKS],
            Linear.from_arrays(arrays, "svm"),
            frozenset(arrays["known"].tolist()),
            frozenset(arrays["asking"].tolist()),
            id_pattern,
        )

    def save(self) -> None:
        arrays = self.svm.arrays("svm")
        for block, vocabulary in zip(BLOCKS, self.vocabularies, strict=True):
            arrays |= vocabulary.arrays(block)
        lists = {"known": sorted(self.known), "asking": sorted(self.asking)}
        save_arrays(MODEL, {"commands": self.commands, **lists, **arrays})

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
        mail = read(subject, text, has_document, categories, self.id_pattern)
        if not mail.clauses:
            return Route("put" if has_document else "none", "", True)
        # A request is often one clause amid chat, so each command's best clause has a say.
        clauses = mail.clauses[:CLAUSES]
        alone = np.array([self._scores(replace(mail, clauses=(clause,))) for clause in clauses])
        none = self.commands.index("none")
        keenest = alone.max(axis=0)
        keenest[none] = alone[:, none].min()
        whole = self._scores(mail)
        scores = CLAUSE_SHARE * keenest + (1 - CLAUSE_SHARE) * whole
        scores[none] += CHANCE * np.log2(len(clauses))
        second, best = np.argsort(scores)[-2:]
        command = self.commands[best]
        if has_document and command == "put":
            return Route("put", "", True)  # however odd the title: its author confirms it anyway
        telling = [clauses[n] for n in np.argsort(-alone[:, best], kind="stable")]
        pick = partial(pick_arguments, clauses=telling, ids=mail.ids, asking=self.asking, now=now)
        found, asks = pick(command), scores[best] > scores[none] + SURE_LEAD
        query = asks and {command, self.commands[second]} == {"find", "list"} and pick("find")
        if query and re.fullmatch(r"year:\d+", query):  # both commands give that year's papers
            return Route("list", pick("list") or query, True)
        ahead = scores[best] > 0 and scores[best] - scores[second] > SURE_LEAD
        is_prose = any(len(c.masked.split()) > (5 if c.ids else 3) for c in clauses)
        says_more = command == "get" and is_prose and bool(whole[best] < PLAIN_GET)
        return Route(command, found or "", bool(ahead) and found is not None, says_more)

    def _scores(self, mail: MaskedMail) -> NDArray[np.float64]:
        vectors = list(map(Vocabulary.vector, self.vocabularies, features(mail, self.known)))
        plain, attached = np.split(self.svm.scores(side_by_side(self.vocabularies, vectors)), 2)
        return attached if mail.has_document else plain
