"""The ranking of the mailing against arxiv-sanity's method, on hep-th.

    python benchmarks/recommender.py DATA fit     # the weights, from 1998 to 2000
    python benchmarks/recommender.py DATA score   # recall in the first ten, in 2001

A reader is an author who likes 20 papers that they cited in the two years before a month. A hit is
a paper of that month, by others, that they cited after it. No ranking sees a later paper.
"""

import argparse
import gzip
import json
import random
import time
from collections import defaultdict
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.svm import LinearSVC

from gateway.archive.recommendations import LIBRARY
from gateway.models.recommender import Document, Taste
from gateway.models.recommender.evidence import Evidence, Told
from gateway.models.recommender.library import Library
from gateway.models.recommender.ranking import DISLIKE, Ranker
from gateway.models.text import words
from gateway.transfer.dates import seconds

LIKES, FIRST = 20, 10


@dataclass
class Reader:
    name: str
    taste: Taste
    hits: np.ndarray  # for each paper of the month
    own: np.ndarray


def person(name):
    parts = words(name) or [name]
    return f"{parts[0][:1]} {parts[-1]}"


def load(data):
    """The papers in order of date, which is that of their keys, and the month of each."""
    with gzip.open(data / "hep-th" / "papers.jsonl.gz") as lines:
        records = sorted(map(json.loads, lines), key=lambda record: record["date"])
    keys = {record["id"]: key for key, record in enumerate(records)}
    dates = [datetime.fromtimestamp(seconds(record["date"]), UTC) for record in records]
    papers = [
        Document(
            key,
            int(dates[key].timestamp()),
            record["title"],
            record["abstract"],
            tuple(record["authors"]),
            tuple(keys[id] for id in record.get("references", ()) if id in keys),
            record.get("comments", ""),
            record["categories"][0],
        )
        for key, record in enumerate(records)
    ]
    return papers, np.array([12 * date.year + date.month - 1 for date in dates])


def month_of(papers, months, month, most):
    """The papers before a month, its own, and a sample of its readers."""
    start, end = np.searchsorted(months, [month, month + 1]).tolist()
    known = [replace(p, references=tuple(r for r in p.references if r < end)) for p in papers[:end]]
    written = defaultdict(list)
    for paper in papers[np.searchsorted(months, month - 24) :]:
        for name in dict.fromkeys(map(person, paper.authors)):
            written[name].append(paper)
    chance, readers, keys = random.Random(month), [], np.arange(start, end)
    for name, theirs in written.items():
        cited = sorted({r for p in theirs if p.key < start for r in p.references if r < start})
        if len(cited) >= LIKES:
            own = np.isin(keys, [p.key for p in theirs])
            hits = np.isin(keys, [r for p in theirs if p.key >= end for r in p.references]) & ~own
            if hits.any():
                liked = tuple(known[key] for key in chance.sample(cited, LIKES))
                readers.append(Reader(name, Taste(liked), hits, own))
    return known[:start], known[start:], chance.sample(readers, min(most, len(readers)))


def recall(order, reader):
    """The reader's own papers, which are no hits, take no place among the first."""
    first = [position for position in order if not reader.own[position]][:FIRST]
    return reader.hits[first].sum() / reader.hits.sum()


def fit(papers, months, most):
    """Softmax regression over each month's papers. Only "talk" may count against a paper."""
    cases = []
    for month in range(12 * 1998 + 1, 12 * 2001, 2):
        earlier, new, readers = month_of(papers, months, month, most)
        library = Library.of(earlier[-LIBRARY:] + new)
        evidence = Evidence(library, new)
        found = evidence.general() | evidence.personal(Told(library, [r.taste for r in readers]))
        names = [name for name in found if name not in DISLIKE]
        features = np.stack(np.broadcast_arrays(*map(found.get, names)), -1).astype(np.float32)
        hits, own = np.array([r.hits for r in readers]), np.array([r.own for r in readers])
        cases.append((features, hits / hits.sum(1, keepdims=True), own, readers))

    def loss(weights):
        total, slope = weights @ weights, 2 * weights
        for features, target, own, _ in cases:
            logs = log_softmax(features @ weights.astype(np.float32) - 50.0 * own, axis=1)
            total -= (logs * target).sum()
            slope += np.tensordot((np.exp(logs) - target).astype(np.float32), features, 2)
        return total, slope

    bounds = [(None if name == "talk" else 0, None) for name in names]
    best = minimize(loss, np.zeros(len(names)), jac=True, bounds=bounds)
    print(json.dumps(dict(zip(names, best.x.round(2).tolist(), strict=True)), indent=4))
    recalls = [
        recall(np.argsort(-scores), reader)
        for features, _, _, readers in cases
        for scores, reader in zip(features @ best.x, readers, strict=True)
    ]
    print(f"loss {best.fun / len(recalls):.4f}, recall {np.mean(recalls):.4f} on these months")


def peer(earlier, new, readers):
    texts = [f"{p.title} {p.abstract} {' '.join(p.authors)}" for p in earlier + new]
    matrix = TfidfVectorizer(
        strip_accents="unicode",
        stop_words="english",
        sublinear_tf=True,
        ngram_range=(1, 2),
        max_features=20_000,
        min_df=5,
        max_df=0.1,
    ).fit_transform(texts)
    for reader in readers:
        liked = np.isin(np.arange(len(texts)), list(reader.taste.keys))
        svm = LinearSVC(C=0.01, class_weight="balanced", random_state=0).fit(matrix, liked)
        yield np.argsort(-svm.decision_function(matrix[len(earlier) :]))


def ours(earlier, new, readers, likes=LIKES, saved=False):
    tastes = [Taste(reader.taste.liked[:likes]) for reader in readers]
    library = Library.of(earlier[-LIBRARY:] + ([] if saved else new))
    return [ranking.order for ranking in Ranker(library, new).rank(tastes)]


def without_references(earlier, new, readers):
    return ours(*([replace(p, references=()) for p in some] for some in (earlier, new)), readers)


def as_outsiders(earlier, new, readers):
    """With the readers' earlier papers left out, so that none is found among their own peers."""
    for at in range(0, len(readers), 20):
        some = readers[at : at + 20]
        names = {reader.name for reader in some}
        others = [p for p in earlier[-LIBRARY:] if names.isdisjoint(map(person, p.authors))]
        yield from ours(others, new, some)


METHODS = {
    "arxiv-sanity": peer,
    "ours": ours,
    "ours, a saved library": lambda *month: ours(*month, saved=True),
    "ours, 3 likes": lambda *month: ours(*month, likes=3),
    "ours, no likes": lambda *month: ours(*month, likes=0),
    "ours, no references": without_references,
    "ours, reader is no author": as_outsiders,
}


def score(papers, months, most, year, methods):
    recalls, spent = defaultdict(list), defaultdict(float)
    for month in range(12 * year, 12 * year + 12):
        earlier, new, readers = month_of(papers, months, month, most)
        for name in methods:
            began = time.process_time()
            orders = METHODS[name](earlier, new, readers)
            recalls[name] += map(recall, orders, readers)
            spent[name] += time.process_time() - began
    base = np.array(recalls[methods[0]])
    samples = np.random.default_rng(0).integers(len(base), size=(2000, len(base)))
    print(f"{len(base)} readers in {year}; the ratio to {methods[0]} has its 95% interval")
    for name, found in recalls.items():
        ratios = np.array(found)[samples].mean(1) / base[samples].mean(1)
        low, high = np.quantile(ratios, [0.025, 0.975])
        print(
            f"{name:26} recall {np.mean(found):.3f}, ratio {np.mean(found) / base.mean():.2f}"
            f" ({low:.2f} to {high:.2f}), {spent[name]:.0f} s of CPU"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("task", choices=["fit", "score"])
    parser.add_argument("--readers", type=int, help="a month; 400 to fit and 80 to score")
    parser.add_argument("--year", type=int, default=2001)
    parser.add_argument("--method", action="append", choices=METHODS)
    given = parser.parse_args()
    if given.task == "fit":
        fit(*load(given.data), given.readers or 400)
    else:
        score(*load(given.data), given.readers or 80, given.year, given.method or list(METHODS))
