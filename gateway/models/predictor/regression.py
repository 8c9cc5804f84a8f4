"""Fitting one representation: linear support vector regression, then any correction by trees."""

import warnings

import numpy as np
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.svm import LinearSVR
from threadpoolctl import threadpool_limits

from gateway.models.predictor.blocks import Features, Rows, Values
from gateway.models.predictor.representations import Representation


def estimate(features: Features, representation: Representation, train: Rows) -> Values:
    """Estimate every case's downloads still to come, from the final counts of `train` alone."""
    to_come = features.downloads[train] - features.seen[train]
    target = np.log1p(to_come) if representation.logarithmic else to_come
    centre = np.median(target)
    scale = 1 if representation.logarithmic else np.abs(target - centre).mean() or 1
    fitted = centre + scale * _fit(features, representation, train, (target - centre) / scale)
    if representation.logarithmic:
        # An error in a logarithm grows without bound, so a forecast may pass the training record
        # only by a paper's keeping up the pace that it has shown.
        pace = [case.seen * case.days_left / max(1, case.days_seen) for case in features.cases]
        fitted = np.expm1(np.minimum(fitted, np.log1p(np.maximum(pace, to_come.max()))))
    return np.asarray(np.maximum(fitted, 0))


def _fit(features: Features, representation: Representation, train: Rows, target: Values) -> Values:
    if not representation.weights:
        return np.zeros(len(features.cases))
    matrix = features.matrix(representation.weights, train, target)
    svr = LinearSVR(C=representation.cost, epsilon=0.02, tol=0.01, max_iter=300, random_state=0)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        fitted: Values = svr.fit(matrix[train], target).predict(matrix)
        if not representation.boosted:
            return fitted
        # The trees must see the errors that the SVR makes on papers that it was not fitted on.
        folds = KFold(5, shuffle=True, random_state=0)
        unseen = cross_val_predict(svr, matrix[train], target, cv=folds)
    columns = features.matrix(dict.fromkeys(representation.boosted, 1), train, target).toarray()
    trees = HistGradientBoostingRegressor(
        loss="absolute_error",
        learning_rate=0.06,
        max_iter=60,
        max_depth=4,
        min_samples_leaf=30,
        early_stopping=False,
    )
    with threadpool_limits(1):  # on a busy machine, threads mostly wait for each other
        trees.fit(np.column_stack([unseen, columns[train]]), target - unseen)
        return np.asarray(fitted + trees.predict(np.column_stack([fitted, columns])))
