"""The feature blocks. To add one, give it a line in BLOCKS and a weight in a representation."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from math import log1p, sqrt
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.cluster import BisectingKMeans
from sklearn.preprocessing import normalize

from gateway.config import DAY
from gateway.models.predictor.cases import Case
from gateway.models.text import Terms, Vocabulary, tags, terms, words

Rows = NDArray[np.intp]
Values = NDArray[np.float64]
Matrix = Any  # scipy's CSR, a row a case
Block = Callable[[Sequence[Case]], Matrix]
Fitted = Callable[["Features", Rows, Values], Values]

CLUSTERS = 26
STEPS = 30


class Features:
    """The blocks of some cases, each built once. No block in BLOCKS may read a count."""

    def __init__(self, cases: Sequence[Case]) -> None:
        self.cases = cases
        self.dates = _dates(cases)
        self.seen = np.array([case.seen for case in cases], float)
        self.days_seen = np.array([case.days_seen for case in cases], float)
        self.downloads = np.array([case.downloads for case in cases], float)  # NaN if unknown
        self.projected = np.array([case.projected for case in cases], float)
        self.counted = np.flatnonzero(~np.isnan(self.downloads))
        self.growing = np.flatnonzero(~np.isnan(self.projected))
        self.uncounted = np.flatnonzero(np.isnan(self.downloads) & np.isnan(self.projected))
        self._built: dict[str, Matrix] = {}

    def block(self, name: str) -> Matrix:
        if name not in self._built:
            self._built[name] = sparse.csr_matrix(BLOCKS[name](self.cases), dtype=float)
        return self._built[name]

    def matrix(self, weights: Mapping[str, float], train: Rows, target: Values) -> Matrix:
        """The weighted blocks side by side, for all cases. `target` is that of the train rows."""
        parts = [
            weight * sparse.csr_matrix(FITTED[name](self, train, target)[:, None])
            if name in FITTED
            else weight * self.block(name)
            for name, weight in weights.items()
        ]
        return sparse.hstack(parts, format="csr")

    @cached_property
    def clusters(self) -> Any:
        count = min(CLUSTERS, len(self.cases))
        means = BisectingKMeans(count, bisecting_strategy="largest_cluster", random_state=0)
        return means.fit_predict(self.block("abstract"))


def _tf_idf(documents: Sequence[Terms], min_documents: int) -> Matrix:
    matrix = Vocabulary.fit(documents, min_documents).matrix(documents)
    matrix.resize(len(documents), max(1, matrix.shape[1]))  # scikit-learn refuses no columns
    return matrix


def weighed(read: Callable[[Case], Terms], min_documents: int = 2) -> Block:
    """TF-IDF, at length 1."""
    return lambda cases: _tf_idf([read(case) for case in cases], min_documents)


def indicators(read: Callable[[Case], Iterable[str]]) -> Block:
    """1 for each name, scaled to length 1."""
    return lambda cases: normalize(_tf_idf([tags(read(case)) for case in cases], 1).sign())


def number(read: Callable[[Case], float]) -> Block:
    return lambda cases: _centred(np.array([read(case) for case in cases], float))


def _centred(values: Values) -> Values:
    """liblinear penalises the intercept, so no column may lean on it."""
    return np.reshape(values - values.mean(), (-1, 1))


def _dates(cases: Sequence[Case]) -> Values:
    """In days. A paper with no date is taken to be as new as the newest."""
    newest = max((case.date for case in cases if case.date is not None), default=0)
    return np.array([(newest if case.date is None else case.date) / DAY for case in cases])


def _steps(cases: Sequence[Case]) -> Matrix:
    """Whether the date is past each of some marks, coded outward from the middle.

    The level of use can then drift in any way, and stays at its last value for newer papers,
    where a trend would run on and an indicator of the period would be unknown.
    """
    dates = _dates(cases)
    marks = np.unique(np.quantile(dates, np.linspace(0, 1, STEPS + 1), method="lower"))
    return (dates[:, None] >= marks) ^ (marks <= np.median(dates))


def _out_links(cases: Sequence[Case]) -> Matrix:
    ids = {case.id for case in cases}
    return indicators(lambda case: ids.intersection(case.references))(cases)


def _names(names: Iterable[str]) -> list[str]:
    """In one spelling, whatever their case, accents and punctuation."""
    return [" ".join(words(name)) for name in names]


def _journal(case: Case) -> str:
    """Its letters: Phys.Lett. B346 (1995) 262 gives physlettb. Having none is a journal too."""
    return re.sub(r"\d", "", "".join(words(case.journal_ref)))


def _issue(case: Case) -> list[str]:
    """Papers that came out together share their luck, such as a holiday or a conference."""
    return [f"{(case.date or 0) // DAY} {_journal(case)} {_names(case.categories[:1])}"]


def _letter_runs(case: Case) -> Terms:
    title = f" {' '.join(case.title.lower().split())} "
    return tags(title[start : start + 4] for start in range(len(title) - 3))


BLOCKS: dict[str, Block] = {
    # Brank and Leskovec's
    "abstract": weighed(lambda c: terms(f"{c.title} {c.abstract}", bigrams=False), 1),
    "author": indicators(lambda c: _names(c.authors)),
    "in-degree": number(lambda c: len(c.cited_by)),
    "in-links": indicators(lambda c: c.cited_by),
    "out-links": _out_links,
    "journal": indicators(lambda c: [_journal(c)]),
    "title length": number(lambda c: len(c.title)),
    "title word length": number(lambda c: len(c.title) / max(1, len(c.title.split()))),
    "year": lambda cases: _centred(_dates(cases) / 365.25),
    # Ours
    "phrases": weighed(lambda c: terms(f"{c.title} {c.abstract}")),
    "title": weighed(lambda c: terms(c.title, keep_stop_words=True)),
    "title letters": weighed(_letter_runs),
    "references": weighed(lambda c: tags(c.references)),
    "category": indicators(lambda c: _names(c.categories)),
    "issue": indicators(_issue),
    "date steps": _steps,
    "log in-degree": number(lambda c: log1p(len(c.cited_by))),
    "root in-degree": number(lambda c: sqrt(len(c.cited_by))),
    "log references": number(lambda c: log1p(len(c.references))),
    "log authors": number(lambda c: log1p(len(c.authors))),
    "log title length": number(lambda c: log1p(len(c.title))),
    "log abstract length": number(lambda c: log1p(len(c.abstract))),
    "log days seen": number(lambda c: log1p(c.days_seen)),
    "log days left": number(lambda c: log1p(c.days_left)),
}


def _by_cluster(average: Callable[[Values], Any]) -> Fitted:
    """The average target of the training papers in a paper's cluster."""

    def block(features: Features, train: Rows, target: Values) -> Values:
        values, clusters = np.full(CLUSTERS, average(target)), features.clusters[train]
        for cluster in np.unique(clusters):
            values[cluster] = average(target[clusters == cluster])
        return np.asarray(values[features.clusters])

    return block


def _log_seen(features: Features, train: Rows, _: Values) -> Values:
    return np.asarray(np.log1p(features.seen) - np.log1p(features.seen[train]).mean())


def _burst(features: Features, train: Rows, _: Values) -> Values:
    """Near 0 for ordinary papers, whose early counts are largely chance; a hit's carry on."""
    rates = features.seen / np.maximum(1, features.days_seen)
    return np.asarray(np.log1p(rates / (16 * np.maximum(np.median(rates[train]), 0.5))))


# Columns that depend on counts, and so are made anew from each set of training rows.
FITTED: dict[str, Fitted] = {
    "ClusDlMed": _by_cluster(np.median),
    "ClusDlAvg": _by_cluster(np.mean),
    "log seen": _log_seen,
    "burst": _burst,
}
