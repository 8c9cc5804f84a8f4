"""A small neural net that tells whether a paper praises or disparages a keyword."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from random import Random

import numpy as np
from sklearn.neural_network import MLPClassifier

from gateway.models import DATA, patterns
from gateway.models.text import Terms, Vocabulary, tags, terms, words

TONES = {"negative": -1, "neutral": 0, "positive": 1}
REACH = 8  # words on each side
SURE = 0.8  # a context that the net is less sure of counts as neutral
SENTENCES_PER_PATTERN = 60

_NEGATION = re.compile(r"not|no|never|neither|nor|cannot|t|hardly|without|nothing|none")
_CONTRAST = re.compile(r"but|whereas|while|although|though|yet")


def contexts(text: str, keys: Collection[str]) -> Iterator[tuple[str, Terms]]:
    """Each keyword that a sentence mentions, with the syntax around it."""
    for sentence in re.split(r"[.!?;]\s", text):
        spaced = f" {' '.join(words(sentence.replace(', ', ' xcomma ')))} "
        for key in keys:
            if f" {key}" in spaced:
                before, *after = re.split(f" {key}s? ", spaced, maxsplit=1)
                if after:
                    yield key, _syntax(before.split()[::-1], after[0].split())


def _syntax(before: Sequence[str], after: Sequence[str]) -> Terms:
    """The keyword's own clause: which words, on which side, how near, and whether negated."""
    found = []
    for side, outwards in (("before", before), ("after", after)):
        near = outwards[:REACH]
        end = next((n for n, word in enumerate(near) if _CONTRAST.fullmatch(word)), len(near))
        if end < len(near):
            found.append(f"{side} contrast")
        negations = [n for n, word in enumerate(near[:end]) if _NEGATION.fullmatch(word)]
        if negations:
            found.append(f"{side} negation")
        stems = terms(" ".join(near[:end]), bigrams=False, keep_stop_words=True)
        for n, stem in enumerate(stems):
            negated = any(m > n if side == "before" else m < n for m in negations)
            found += [f"{stem} {negated}", f"{side} {stem} {negated}"]
            if n == 0:
                found.append(f"{side} next {stem}")
    return tags(found)


class Net:
    """Fitted when it is made, in a few seconds, on model-labelled sentences."""

    def __init__(self) -> None:
        written, random = patterns.sections(DATA / "referee-contexts.txt"), Random(0)
        made = [
            (syntax, tone)
            for name, tone in TONES.items()
            for pattern in list(written[name]) * SENTENCES_PER_PATTERN
            for _, syntax in contexts(patterns.worded(pattern, written, random), ["xkey"])
        ]
        syntaxes, tones = zip(*made, strict=True)
        self._vocabulary = Vocabulary.fit(syntaxes)
        self._net = MLPClassifier(
            (16,), alpha=0.01, learning_rate_init=0.01, tol=0.01, random_state=0
        )
        self._net.fit(self._vocabulary.matrix(syntaxes), tones)

    def opinions(self, text: str, keys: Collection[str]) -> dict[str, int]:
        """1, 0 or -1 for each keyword in a paper: however often it says so, it has one vote."""
        found = list(contexts(text, keys))
        sums: Counter[str] = Counter()
        if found:
            chances = self._net.predict_proba(self._vocabulary.matrix([s for _, s in found]))
            for (key, _), tone in zip(found, (chances > SURE) @ self._net.classes_, strict=True):
                sums[key] += tone
        return {key: int(np.sign(total)) for key, total in sums.items()}

    def standings(self, texts: Iterable[str], keys: Collection[str]) -> dict[str, float]:
        """From -1, if all papers disparage a keyword, to 1. A few votes count for little."""
        votes = Counter(vote for text in texts for vote in self.opinions(text, keys).items())
        return {
            key: (votes[key, 1] - votes[key, -1])
            / (votes[key, 1] + votes[key, -1] + votes[key, 0] / 10 + 10)
            for key in keys
        }
