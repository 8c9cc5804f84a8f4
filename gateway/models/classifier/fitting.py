"""Fit the parts of a subject model: an SVM, a centroid and the authors' record per category."""

import threading
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from numpy.typing import NDArray
from scipy import sparse
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC

from gateway.models.classifier.model import (
    BLOCK_WEIGHTS,
    Article,
    Blocks,
    Floats,
    SubjectModel,
    fingerprints,
)
from gateway.models.linear import Linear
from gateway.models.text import Vocabulary

Matrix = Any  # scipy's sparse matrices have no type stubs
Mask = NDArray[np.bool_]

_COST = 0.5
_NEAREST = 8  # a category's SVM sees the papers that rank it among this many centroids,
_OTHERS = 4000  # and this many of the rest
_CROSS_LISTED = 0.4  # how much a paper counts against a category that it is cross-listed in
_SVM_WEIGHTS = 9_000  # kept for each category
_CENTROID_WEIGHTS = 8_000
_DIGEST = 60
_ANCHOR_PAPERS = 4  # a description counts as this many papers towards a category's mean vector,
_ANCHOR_LENGTH = 0.4  # at about the distance of such a mean from that of all papers
_SHRINKAGE = 0.01  # added to the variance of sentence vectors in every direction

# liblinear has one random generator a process: two fits at once would not be repeatable.
_LIBLINEAR = threading.Lock()


def fit_parts(
    articles: Sequence[Article],
    blocks: Sequence[Blocks],
    importance: Floats,
    blend: Floats,
    *,
    starter: bool = False,
) -> SubjectModel:
    """Learn the articles' primary categories. A starter is kept small: its SVMs read only the
    text, and it knows only the authors of several papers."""
    categories = sorted({article.categories[0] for article in articles})
    primary = membership([article.categories[:1] for article in articles], categories)
    listed = membership([article.categories for article in articles], categories)

    rarest = min(5, 1 + len(articles) // 20_000)
    columns = list(zip(*blocks, strict=True))
    vocabularies = tuple(map(Vocabulary.fit, columns, (rarest, 2 if starter else 1, rarest)))
    matrices = list(map(Vocabulary.matrix, vocabularies, columns))
    prose, authors, _ = matrices

    sums = sparse.csr_matrix(primary.T * importance.astype(np.float32)) @ prose
    directions = normalize(sums.sqrt()) if sums.nnz else sums
    centroids = _stack(_largest(row, _CENTROID_WEIGHTS) for row in directions)
    scaled = [matrix * weight for matrix, weight in zip(matrices, BLOCK_WEIGHTS, strict=True)]
    if starter:
        scaled[1:] = [sparse.csr_matrix(matrix.shape, dtype=np.float32) for matrix in scaled[1:]]
    return SubjectModel(
        categories=tuple(categories),
        vocabularies=vocabularies,
        svm=fit_svms(_stack(scaled, 1), primary, listed, _near(prose, centroids), importance),
        centroids=_linear(centroids),
        history=_linear(_history(authors, primary, listed)),
        sizes=primary.sum(axis=0),
        digests=np.array([_digest(row, vocabularies[0]) for row in sums]),
        seen=np.sort(fingerprints(articles)),
        blend=blend,
        discriminants=_discriminants(articles, categories),
        sure_from=np.full(len(categories), np.inf),
        encoder=max(article.encoder for article in articles),
    )


def membership(labels: Sequence[Sequence[str]], categories: Sequence[str]) -> Mask:
    places = {name: place for place, name in enumerate(categories)}
    member = np.zeros((len(labels), len(categories)), bool, order="F")
    for row, names in enumerate(labels):
        for name in places.keys() & names:
            member[row, places[name]] = True
    return member


def _near(prose: Matrix, centroids: Matrix) -> Mask:
    """Mark each paper's nearest centroids: those are the categories that could mistake it."""
    used = np.unique(centroids.indices)
    likeness = prose[:, used] @ centroids[:, used].T.toarray(order="C")
    rank = min(_NEAREST, likeness.shape[1])
    return np.asfortranarray(likeness >= np.partition(likeness, -rank)[:, [-rank]])


def fit_svms(
    features: Matrix, primary: Mask, listed: Mask, near: Mask, importance: Floats
) -> Linear:
    """Set each category against the rest. The masks have a row a paper, a column a category."""
    papers, width = features.shape
    if primary.shape[1] == 1 or not width:
        return _linear(sparse.csr_matrix((primary.shape[1], width)))
    everywhere = np.bincount(features.indices, minlength=width)

    def task(category: int) -> Any:
        inside = listed[:, category]
        others = np.random.default_rng(category).random(papers) < _OTHERS / papers
        rows = inside | near[:, category] | others
        # Stress the terms that are much commoner, or rarer, in this category than elsewhere.
        found = np.bincount(features[inside].indices, minlength=width)
        stress = (1 + 2 * np.abs(np.log((found + 0.5) / (everywhere * inside.mean() + 0.5)))) / 3
        weights = importance * np.where(inside & ~primary[:, category], _CROSS_LISTED, 1)
        # Data given as arguments would be kept on one Dask worker, and be lost if that dies.
        fit = partial(_fit_svm, features[rows], primary[rows, category], weights[rows], stress)
        return delayed(fit)()

    fitted, biases = zip(*Parallel(batch_size=1)(map(task, range(primary.shape[1]))), strict=True)
    return _linear(_stack(fitted), biases)


def _fit_svm(
    features: Matrix, targets: Mask, weights: Floats, stress: Floats
) -> tuple[Matrix, float]:
    stressed = features.astype(np.float64)
    stressed.data *= stress[stressed.indices]
    with _LIBLINEAR:
        svm = LinearSVC(C=_COST, tol=0.1, dual=True, random_state=0).fit(stressed, targets, weights)
    return _largest(sparse.csr_matrix(svm.coef_ * stress), _SVM_WEIGHTS), svm.intercept_[0]


def _history(authors: Matrix, primary: Mask, listed: Mask) -> Matrix:
    """Share each author's papers out by category. A short record counts for less."""
    wrote = authors.sign()
    shares = sparse.csr_matrix(listed, dtype=np.float32).multiply(1 / listed.sum(axis=1)[:, None])
    papers = _stack([sparse.csr_matrix(primary, dtype=np.float32), shares], 1).T @ wrote
    return papers.multiply(1 / (1 + wrote.getnnz(axis=0)))


def _discriminants(articles: Sequence[Article], categories: Sequence[str]) -> Floats:
    """Linear discriminant analysis of the sentence vectors, for the archive's own categories."""
    known = [(a.categories[:1], a.embedding) for a in articles if a.embedding]
    if not known:
        return np.zeros((len(categories), 0))
    member = membership([primary for primary, _ in known], categories)
    vectors, anchors = np.array([embedding.vector for _, embedding in known]), known[0][1].anchors
    centre = vectors.mean(axis=0)
    vectors -= centre
    described = _ANCHOR_LENGTH * np.array([anchors.get(code, 0 * centre) for code in categories])
    means = member.T @ vectors + _ANCHOR_PAPERS * described
    means /= member.sum(axis=0)[:, None] + _ANCHOR_PAPERS
    covariance = vectors.T @ vectors / len(vectors) + _SHRINKAGE * np.eye(len(centre))
    weights = np.linalg.solve(covariance, means.T).T
    biases = -(weights * (centre + means / 2)).sum(axis=1)
    rows: Floats = np.column_stack([weights, biases]) * np.isin(categories, list(anchors))[:, None]
    return rows


def _digest(sums: Matrix, vocabulary: Vocabulary) -> NDArray[np.uint32]:
    return np.resize(vocabulary.keys[_largest(sums, _DIGEST).indices], _DIGEST)


def _largest(row: Matrix, count: int) -> Matrix:
    if row.nnz <= count:
        return row
    kept = np.argpartition(np.abs(row.data), -count)[-count:]
    return sparse.csr_matrix((row.data[kept], row.indices[kept], [0, count]), row.shape)


def _stack(parts: Iterable[Matrix], axis: int = 0) -> Matrix:
    return (sparse.hstack if axis else sparse.vstack)(list(parts), format="csr")


def _linear(weights: Matrix, bias: Any = 0) -> Linear:
    """Keep 7 bits of each weight, which costs no accuracy and makes the file much smaller."""
    weights = weights.tocsc()
    coarse = ((weights.data.astype(np.float16).view(np.uint16) + 8) & 0xFFF0).view(np.float16)
    biases = np.zeros(weights.shape[0], np.float32) + np.float32(bias)
    return Linear(weights.indptr, weights.indices.astype(np.uint16), coarse, biases)
