"""Representations: which blocks a model sees, and at what weights."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Representation:
    name: str
    weights: Mapping[str, float]  # with none, the model is the training median
    cost: float = 1
    logarithmic: bool = False  # fit log(1 + count), not the count centred and scaled
    boosted: tuple[str, ...] = ()  # one-column blocks from which trees correct the linear model


# Brank and Leskovec, "The Download Estimation Task on KDD Cup 2003".
_AA = {"author": 1.0, "abstract": 1.0}
_R1 = _AA | {"in-degree": 0.005, "in-links": 0.5, "out-links": 0.8}
_R2 = _R1 | {"journal": 0.25}
_R3 = _R2 | {"title length": 0.004}
_R4 = _R3 | {"title word length": 0.9, "year": 0.1}
_ENTRY = _AA | {
    "in-degree": 0.006,
    "in-links": 0.7,
    "out-links": 0.85,
    "journal": 0.35,
    "title length": 0.006,
    "ClusDlAvg": 0.3,
}
PUBLISHED = (
    Representation("trivial", {}),
    Representation("AA", _AA),
    Representation("AA + in-degree", _AA | {"in-degree": 0.004}),
    Representation("R1", _R1),
    Representation("R2", _R2),
    Representation("R3", _R3),
    Representation("R3 + word length", _R3 | {"title word length": 1.3}),
    Representation("R4", _R4),
    Representation("R5", _R4 | {"ClusDlMed": 0.4}),
    Representation("entry", _ENTRY, cost=0.7),
)

_SIZES = {
    "log in-degree": 0.3,
    "root in-degree": 0.2,
    "log references": 0.2,
    "log authors": 0.2,
    "log title length": 0.3,
    "log abstract length": 0.1,
}
_PAPER = _SIZES | {
    "phrases": 1,
    "title": 0.4,
    "title letters": 0.4,
    "author": 0.45,
    "in-links": 0.4,
    "references": 0.6,
    "journal": 0.5,
    "category": 0.5,
    "issue": 0.4,
}
# The level of use. A paper's own count shows it, and there the date would only make a surge
# that has just been seen seem to go on.
_DATED = _PAPER | {"date steps": 0.3}
_COUNTS = {"log seen": 2.0, "log days seen": 2.0, "log days left": 2.0, "burst": 4.0}
_MEDIAN = Representation("median", {}, logarithmic=True)

# The refit job's candidates, simplest first: for a paper with no counts yet, and for one with some.
FIRST = (
    _MEDIAN,
    Representation("linear", _DATED, 0.6, logarithmic=True),
    Representation("boosted", _DATED, 0.6, logarithmic=True, boosted=("year", *_SIZES)),
)
LATER = (
    _MEDIAN,
    Representation("counts", _COUNTS, 0.1, logarithmic=True),
    Representation("counts + linear", _COUNTS | _PAPER, 0.1, logarithmic=True),
    Representation(
        "counts + boosted", _COUNTS | _PAPER, 0.1, logarithmic=True, boosted=tuple(_COUNTS)
    ),
)
