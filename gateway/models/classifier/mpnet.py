"""The sentence encoder's network: MPNet (Song et al. 2020), a transformer of twelve layers.

Its weights are published for PyTorch, which takes gigabytes to install. Running it takes only this.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gateway.models.classifier.model import Floats, softmax

_LAYERS, _HEADS, _HEAD_WIDTH = 12, 12, 64
_FIRST_POSITION = 2  # those before it are for padding


class Mpnet:
    def __init__(self, weights: Any) -> None:
        """`weights` is an open safetensors file. It is mapped, so all processes share one copy."""
        self._weights = weights

    def encode(self, texts: Sequence[Sequence[int]]) -> Floats:
        """The mean of each text's token vectors. The texts' tokens are rows of one matrix."""
        ends = np.cumsum([len(text) for text in texts])[:-1]
        words = self._weights.get_slice("embeddings.word_embeddings.weight")
        positions = self._weights.get_tensor("embeddings.position_embeddings.weight")
        x = [words[t] + positions[p] for text in texts for p, t in enumerate(text, _FIRST_POSITION)]
        state = self._normalise("embeddings", np.array(x))
        bias = self._distance_bias(max(map(len, texts)))
        for layer in (f"encoder.layer.{number}" for number in range(_LAYERS)):
            qkv = [np.split(self._dense(f"{layer}.attention.attn.{n}", state), ends) for n in "qkv"]
            mixed = np.vstack([_attend(q, k, v, bias) for q, k, v in zip(*qkv, strict=True)])
            state += self._dense(f"{layer}.attention.attn.o", mixed)
            state = self._normalise(f"{layer}.attention", state)
            hidden = _gelu(self._dense(f"{layer}.intermediate.dense", state))
            state += self._dense(f"{layer}.output.dense", hidden)
            state = self._normalise(f"{layer}.output", state)
        return np.array([tokens.mean(axis=0, dtype=float) for tokens in np.split(state, ends)])

    def _pair(self, name: str) -> tuple[Any, Any]:
        return self._weights.get_tensor(f"{name}.weight"), self._weights.get_tensor(f"{name}.bias")

    def _dense(self, name: str, x: Any) -> Any:
        weight, bias = self._pair(name)
        return x @ weight.T + bias

    def _normalise(self, name: str, x: Any) -> Any:
        weight, bias = self._pair(f"{name}.LayerNorm")
        centred = x - x.mean(axis=1, keepdims=True)
        return (
            centred / np.sqrt(np.square(centred).mean(axis=1, keepdims=True) + 1e-5) * weight + bias
        )

    def _distance_bias(self, length: int) -> Any:
        """By head, query and key. Distances from 8 up share weights, two to each doubling."""
        ahead = np.arange(length) - np.arange(length)[:, None]
        far = np.minimum(2 + 2 * np.log2(np.maximum(abs(ahead), 8)), 15).astype(int)
        buckets = np.minimum(abs(ahead), far) + 16 * (ahead > 0)
        return self._weights.get_tensor("encoder.relative_attention_bias.weight").T.take(buckets, 1)


def _attend(query: Any, key: Any, value: Any, bias: Any) -> Any:
    length = len(query)
    q, k, v = (x.reshape(length, _HEADS, _HEAD_WIDTH).swapaxes(0, 1) for x in (query, key, value))
    attention = softmax(q / _HEAD_WIDTH**0.5 @ k.swapaxes(1, 2) + bias[:, :length, :length])
    return (attention @ v).swapaxes(0, 1).reshape(length, -1)


def _gelu(x: Any) -> Any:
    """In the form of Hendrycks and Gimpel (2016) that needs no error function."""
    return x * (0.5 + 0.5 * np.tanh(x * (0.7978845608 + 0.0356774081 * x * x)))
