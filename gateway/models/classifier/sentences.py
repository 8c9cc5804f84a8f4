"""Sentence vectors from a pretrained encoder, which the `vectors` extra runs. Not in the daemon."""

import os
import tempfile
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from gateway.errors import OperatorError
from gateway.models.classifier.model import Article, Embedding, Floats, unit

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
_REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
_NETWORK, _TOKENIZER = "onnx/model_quantized.onnx", "tokenizer.json"
_FULL_NETWORK = "onnx/model.onnx"  # as sentence-transformers publishes its encoders
_TOKENS = 256  # read of a text, as in the encoder's training
_CHARACTERS = 20 * _TOKENS
# A category's name is read as that of a field of research when it stands in these phrases.
_PHRASES = ("Journal of {}", "Advances in {}", "Professor of {}")


def embed(folder: Path, own: Mapping[str, str], articles: Sequence[Article]) -> list[Article]:
    """Give each article its vector, beside those of the descriptions of the `own` categories."""
    try:
        changed = tuple(path.stat().st_mtime_ns for path in _files(folder))
    except OSError as error:
        raise OperatorError(
            f"the sentence model is incomplete: {error.filename}: {error.strerror}."
            " `gateway fetch-model` downloads it"
        ) from None
    encoder, anchors = _load(folder, changed, tuple(own.items()))
    vectors = (encoder.vector(f"{article.title}. {article.abstract}") for article in articles)
    return [
        replace(article, embedding=Embedding(encoder.name, vector, anchors))
        for article, vector in zip(articles, vectors, strict=True)
    ]


def fetch(folder: Path) -> None:
    """Download the encoder. A download that fails leaves `folder` as it was."""
    hub = _library("huggingface_hub")
    if (folder / _FULL_NETWORK).exists():
        raise OperatorError(
            f"{folder} holds another encoder, {_FULL_NETWORK}. Move that away first"
        )
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        for name in (_NETWORK, _TOKENIZER):
            try:
                hub.hf_hub_download(
                    REPOSITORY, name, revision=_REVISION, local_dir=scratch, cache_dir=scratch
                )
            except Exception as error:  # those of its HTTP library come through as they are
                raise OperatorError(f"cannot download {name} of {REPOSITORY}: {error}") from None
        _Encoder(Path(scratch))
        for name in (_NETWORK, _TOKENIZER):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            Path(scratch, name).replace(folder / name)


def _files(folder: Path) -> tuple[Path, Path]:
    """The network and its tokenizer. Larger encoders lose much by being quantised."""
    full = folder / _FULL_NETWORK
    return full if full.exists() else folder / _NETWORK, folder / _TOKENIZER


class _Encoder:
    def __init__(self, folder: Path) -> None:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read when onnxruntime is imported
        onnx, tokenizers = _library("onnxruntime"), _library("tokenizers")
        options = onnx.SessionOptions()
        options.intra_op_num_threads = 1
        network, vocabulary = _files(folder)
        try:
            self.name = f"{zlib.crc32(network.read_bytes()):08x}"
            self._session = onnx.InferenceSession(network, options, ["CPUExecutionProvider"])
            tokenizer = tokenizers.Tokenizer.from_file(str(vocabulary))
        except Exception as error:  # neither library has a base class of its own
            raise OperatorError(f"the sentence model in {folder} cannot be read: {error}") from None
        tokenizer.padding, tokenizer.truncation = None, tokenizers.Truncation(_TOKENS)
        self._tokenizer = tokenizer.compile()

    def vector(self, text: str) -> Floats:
        """Average the tokens' vectors. One text at a time, as a batch changes the quantisation."""
        readable = text[:_CHARACTERS].encode(errors="replace").decode()
        ids = np.array([self._tokenizer.encode(readable).ids], np.int64)
        inputs = {"input_ids": ids, "attention_mask": 0 * ids + 1, "token_type_ids": 0 * ids}
        wanted = {each.name: inputs[each.name] for each in self._session.get_inputs()}
        return unit(self._session.run(None, wanted)[0][0].mean(axis=0, dtype=float))


@lru_cache(maxsize=1)
def _load(
    folder: Path, changed: object, own: tuple[tuple[str, str], ...]
) -> tuple[_Encoder, dict[str, Floats]]:
    """A category's anchor is what sets its description apart from the average one."""
    encoder = _Encoder(folder)
    phrased = [[encoder.vector(phrase.format(about)) for phrase in _PHRASES] for _, about in own]
    vectors = unit(np.sum(phrased, axis=1))
    return encoder, dict(zip(dict(own), unit(vectors - vectors.mean(axis=0)), strict=True))


def _library(name: str) -> Any:
    try:
        return import_module(name)
    except ImportError:
        raise OperatorError(
            f"sentence vectors need {name}: pip install 'preprint-gateway[vectors]'"
        ) from None
