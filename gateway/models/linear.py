"""Linear models as plain arrays: scored with numpy alone, and saved without pickle."""

import io
import mmap
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gateway.durable import write_durably
from gateway.models.text import Vector

Arrays = Mapping[str, NDArray[Any]]

# What loading a missing, cut, garbled or outdated model file raises.
UNREADABLE = (OSError, ValueError, KeyError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error)


@dataclass(frozen=True, eq=False)
class Linear:
    """One weight vector for each output, without the zeros, stored feature by feature."""

    starts: NDArray[np.int32]  # where each feature's weights begin
    outputs: NDArray[np.uint16]  # the output that each weight belongs to
    weights: NDArray[np.floating[Any]]
    bias: NDArray[np.float32]

    @classmethod
    def from_dense(cls, weights: ArrayLike, bias: ArrayLike) -> Self:
        """Take scikit-learn's `coef_` and `intercept_`."""
        by_feature = np.atleast_2d(np.asarray(weights, np.float32)).T
        features, outputs = np.nonzero(by_feature)
        starts = np.searchsorted(features, np.arange(len(by_feature) + 1))
        return cls(
            starts.astype(np.int32),
            outputs.astype(np.uint16),
            by_feature[features, outputs],
            np.atleast_1d(np.asarray(bias, np.float32)),
        )

    def scores(self, vector: Vector) -> NDArray[np.float64]:
        """Give w·x + b for each output."""
        owners, places = self._find(vector)
        products = self.weights[places] * vector.values[owners]
        sums = np.bincount(self.outputs[places], products, len(self.bias))
        return np.add(sums, self.bias, dtype=np.float64)

    def weights_for(self, vector: Vector, output: int) -> NDArray[np.float64]:
        """Give one output's weight for each of the vector's columns."""
        owners, places = self._find(vector)
        wanted = self.outputs[places] == output
        weights = np.zeros(len(vector.columns))
        weights[owners[wanted]] = self.weights[places[wanted]]
        return weights

    def arrays(self, name: str) -> dict[str, NDArray[Any]]:
        return {
            f"{name}.counts": np.diff(self.starts),  # these compress far better than the starts
            f"{name}.outputs": self.outputs,
            f"{name}.weights": self.weights,
            f"{name}.bias": self.bias,
        }

    @classmethod
    def from_arrays(cls, arrays: Arrays, name: str) -> Self:
        starts = _off_heap(np.insert(np.cumsum(arrays[f"{name}.counts"], dtype=np.int32), 0, 0))
        return cls(starts, *(arrays[f"{name}.{part}"] for part in ("outputs", "weights", "bias")))

    def _find(self, vector: Vector) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """List the weights of the vector's columns: whose each one is, and where it is stored."""
        first = self.starts[vector.columns]
        counts = self.starts[vector.columns + 1] - first
        owners = np.repeat(np.arange(len(counts)), counts)
        return owners, np.arange(len(owners)) + (first - np.cumsum(counts) + counts)[owners]


def save_arrays(path: Path, arrays: Mapping[str, Any]) -> None:
    """Replace a model file in one step, so that a reader finds the old model or the new."""
    content = io.BytesIO()
    np.savez_compressed(content, allow_pickle=False, **arrays)
    write_durably(path, [content.getvalue()])


def load_arrays(path: Path) -> dict[str, NDArray[Any]]:
    """Read a model file whole, checksums included. Raises one of `UNREADABLE`."""
    with path.open("rb") as file, np.lib.npyio.NpzFile(file) as arrays:
        return {name: _off_heap(array) for name, array in arrays.items()}


def _off_heap(array: NDArray[Any]) -> NDArray[Any]:
    """Copy to pages of its own. The heap would keep a replaced model's memory from the system."""
    pages = mmap.mmap(-1, array.nbytes + 1, flags=mmap.MAP_PRIVATE)
    copy = np.frombuffer(pages, array.dtype, array.size).reshape(array.shape)
    copy[...] = array
    return copy
