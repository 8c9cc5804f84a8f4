"""Says what each line on a paper's first pages is, with small neural networks in two stages.

The first stage judges each line by its features. The second judges it again, knowing what the
first made of the other lines.
"""

from enum import IntEnum
from functools import cache

import numpy as np

from gateway.documents.line_features import Table, context, features
from gateway.documents.pdf import Line
from gateway.documents.wording import DATA

WEIGHTS = DATA / "lines.npz"
LAYERS = 3


class Role(IntEnum):
    TITLE = 0  # its first line
    MORE_TITLE = 1
    AUTHORS = 2
    ABSTRACT = 3  # its first line
    MORE_ABSTRACT = 4
    MARGIN = 5  # running heads, footnotes and side bars, which may interrupt an abstract
    OTHER = 6


Layers = list[Table]  # for each layer its weights, with the biases as a last row


@cache
def _networks() -> list[Layers]:
    """The first stage's network, and then those of the second."""
    with np.load(WEIGHTS) as arrays:
        layers = [arrays[name].astype(np.float32) for name in arrays.files]
    return [layers[at : at + LAYERS] for at in range(0, len(layers), LAYERS)]


def run(network: Layers, values: Table) -> Table:
    for layer in network:
        scores = values @ layer[:-1] + layer[-1]
        values = np.maximum(scores, 0)
    odds: Table = np.exp(scores - scores.max(1, keepdims=True))
    odds /= odds.sum(1, keepdims=True)
    return odds


def probabilities(lines: list[Line]) -> Table:
    """A row for each line and a column for each role: the mean of all the networks."""
    first, *second = _networks()
    known = features(lines)
    rough = run(first, known)
    known = np.hstack([known, context(lines, rough)])
    mean: Table = np.mean([rough, *(run(network, known) for network in second)], 0)
    return mean
