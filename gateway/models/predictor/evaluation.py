"""Brank and Leskovec's table of errors, with our models in it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from math import ceil

import numpy as np

from gateway.models.predictor.blocks import Features, Rows, Values
from gateway.models.predictor.cases import Case
from gateway.models.predictor.model import Split, by_date, folds, predict
from gateway.models.predictor.regression import estimate
from gateway.models.predictor.representations import FIRST, PUBLISHED, Representation

# Given training and test rows, each case's forecast, low and high, as three rows.
Method = Callable[[Features, Rows, Rows], Values]

FEWEST = 50  # counted papers: the top 30% of a training fold must still be enough to fit on


@dataclass(frozen=True)
class Score:
    """Mean absolute errors, and the share of held-out counts within their ranges."""

    training: float
    test: float
    training_without_outlier: float
    test_without_outlier: float
    inside: float

    @property
    def errors(self) -> tuple[float, ...]:
        return self.training, self.test, self.training_without_outlier, self.test_without_outlier


def fixed(representation: Representation) -> Method:
    """One representation as it is. Its range is the point itself."""
    return lambda features, train, _: np.tile(
        features.seen + estimate(features, representation, train), (3, 1)
    )


def refit_job(features: Features, train: Rows, test: Rows) -> Values:
    """The whole procedure, so that neither its choice nor its ranges see the test rows."""
    prediction = predict(features, train, test)
    return np.array([prediction.downloads, prediction.low, prediction.high])


METHODS = {each.name: fixed(each) for each in (*PUBLISHED, *FIRST[1:])} | {"refit job": refit_job}


def protocols(cases: Sequence[Case], seed: int) -> dict[str, tuple[Features, list[Split]]]:
    """The ways in which each method is tested. All but one use the same ten folds."""
    features = Features(cases)
    ten = folds(features.counted, 10, seed)

    def top(rows: Rows, share: float) -> Rows:
        return rows[np.argsort(-features.downloads[rows], kind="stable")[: ceil(share * len(rows))]]

    return {
        "all": (features, ten),
        "top": (features, [(top(train, 0.3), top(test, 0.2)) for train, test in ten]),
        "by date": (features, by_date(features, features.counted)),
        "uncited": (Features([replace(case, cited_by=()) for case in cases]), ten),
    }


def score(method: Method, features: Features, splits: list[Split]) -> Score:
    """The outlier is the most downloaded paper. It is trained on, but left out of two errors."""
    trained, tested, inside = [], [], []
    for train, test in splits:
        downloads, low, high = method(features, train, test)
        errors = np.abs(downloads - features.downloads)
        trained.append(errors[train])
        tested.append(errors[test])
        inside.append(((low <= features.downloads) & (features.downloads <= high))[test])
    training, testing = np.concatenate(trained), np.concatenate(tested)
    outlier = np.nanargmax(features.downloads)
    train_rows, test_rows = (np.concatenate(rows) for rows in zip(*splits, strict=True))
    return Score(
        training.mean(),
        testing.mean(),
        training[train_rows != outlier].mean(),
        testing[test_rows != outlier].mean(),
        np.concatenate(inside).mean(),
    )
