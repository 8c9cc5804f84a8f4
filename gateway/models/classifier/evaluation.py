"""Measure the classifier, its off-the-shelf peer, and its SVMs on published benchmarks."""

from collections.abc import Callable, Sequence

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from gateway.errors import OperatorError
from gateway.models import text
from gateway.models.classifier import Article, Judgement
from gateway.models.classifier.fitting import fit_svms, membership

Figures = dict[str, float]  # each from 0 to 1
Labelled = tuple[str, Sequence[str]]  # a text and its labels
_BINS = 15


def share(outcomes: Sequence[object]) -> float:
    return sum(map(bool, outcomes)) / len(outcomes) if outcomes else float("nan")


def accuracy(guesses: Sequence[str], articles: Sequence[Article]) -> Figures:
    pairs = list(zip(guesses, articles, strict=True))
    return {
        "primary right": share([guess == a.categories[0] for guess, a in pairs]),
        "one of its categories": share([guess in a.categories for guess, a in pairs]),
    }


def conduct(
    judgements: Sequence[Judgement], articles: Sequence[Article], overlapping: Sequence[bool]
) -> Figures:
    """Say how the archive would treat papers whose true categories are known."""
    pairs = [(j, a.categories) for j, a in zip(judgements, articles, strict=True)]
    claimed = np.array([j.ranked[0].probability for j in judgements])
    right = np.array([j.ranked[0].name == truth[0] for j, truth in pairs])
    gaps = np.bincount((claimed * _BINS).astype(int).clip(max=_BINS - 1), claimed - right)
    filed = [(j.ranked[0].name, truth) for j, truth in pairs if j.sure]
    offered = [truth[0] in [g.name for g in j.ranked[:3]] for j, truth in pairs if not j.sure]
    suggested = [name in truth for j, truth in pairs for name in j.cross_lists]
    holds = [(j.screened, j.disagrees, o) for j, o in zip(judgements, overlapping, strict=True)]
    screened, doubted, copied = zip(*holds, strict=True)
    return accuracy([j.ranked[0].name for j in judgements], articles) | {
        "primary in the best three": share(
            [truth[0] in [g.name for g in j.ranked[:3]] for j, truth in pairs]
        ),
        "calibration error": np.abs(gaps).sum() / len(pairs),
        "filed unasked": len(filed) / len(pairs),
        "  of those, primary right": share([guess == truth[0] for guess, truth in filed]),
        "  of those, one of its categories": share([guess in truth for guess, truth in filed]),
        "of the rest, primary in the best three": share(offered),
        "cross-lists suggested, per paper": len(suggested) / len(pairs),
        "  of those, the paper's own": share(suggested),
        "held for a moderator": share([any(reasons) for reasons in holds]),
        "  by screening": share(screened),
        "  for the author's category": share(doubted),
        "  for overlap": share(copied),
    }


def fit_peer(articles: Sequence[Article]) -> Callable[[Sequence[Article]], list[str]]:
    """Fit scikit-learn's TF-IDF and linear SVM with every setting at its default."""

    def texts(some: Sequence[Article]) -> list[str]:
        return [f"{article.title} {article.abstract}" for article in some]

    peer = make_pipeline(TfidfVectorizer(), LinearSVC())
    peer.fit(texts(articles), [article.categories[0] for article in articles])
    return lambda others: list(peer.predict(texts(others)))


def benchmark(train: Sequence[Labelled], test: Sequence[Labelled]) -> Figures:
    """Score the classes that occur in both parts, as Joachims (1998) does for Reuters."""
    in_train, in_test = ({name for _, names in part for name in names} for part in (train, test))
    classes = sorted(in_train & in_test)
    if len(classes) < 2:
        raise OperatorError("a benchmark needs two labels that occur in both of its splits")
    train, test = ([d for d in part if set(d[1]) & set(classes)] for part in (train, test))
    known, unknown = ([text.terms(prose) for prose, _ in part] for part in (train, test))
    taught, truth = (membership([names for _, names in part], classes) for part in (train, test))
    vocabulary = text.Vocabulary.fit(known, min_documents=2)
    svms = fit_svms(
        vocabulary.matrix(known), taught, taught, np.ones_like(taught), np.ones(len(train))
    )
    scores = np.array([svms.scores(vocabulary.vector(document)) for document in unknown])
    # Precision equals recall where as many labels are given out as are true.
    given = np.argsort(-scores, axis=None)[: truth.sum()]
    return {
        "best class right": truth[np.arange(len(test)), scores.argmax(axis=1)].mean(),
        "micro-averaged break-even": truth.ravel()[given].mean(),
    }
