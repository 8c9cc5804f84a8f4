"""Sentence vectors from a pretrained encoder, which the `vectors` extra runs. Not in the daemon."""

import mmap
import tempfile
import zlib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from hashlib import blake2b
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from gateway.errors import OperatorError
from gateway.models.classifier.model import Article, Embedding, Floats, unit
from gateway.models.classifier.mpnet import Mpnet
from gateway.models.linear import UNREADABLE, load_arrays, save_arrays

REPOSITORY = "sentence-transformers/all-mpnet-base-v2"
_REVISION = "e8c3b32edf5434bc2275fc9bab85f82640a19130"
_FILES = _WEIGHTS, _TOKENIZER = "model.safetensors", "tokenizer.json"
_TOKENS = 256  # read of a text
_CHARACTERS = 20 * _TOKENS
_BATCH_TOKENS = 1000
_SAVED_EVERY = 500  # papers, so that a long first refit that is stopped loses little
# A category's name is read as that of a field of research when it stands in these phrases.
_PHRASES = ("Journal of {}", "Advances in {}", "Professor of {}")


def embed(
    folder: Path, own: Mapping[str, str], articles: Sequence[Article], cache: Path | None = None
) -> list[Article]:
    """Give each article its vector, beside those of the descriptions of the `own` categories."""
    try:
        changed = tuple((folder / name).stat().st_mtime_ns for name in _FILES)
    except OSError as error:
        raise OperatorError(
            f"the sentence model is incomplete: {error.filename}: {error.strerror}."
            " `gateway fetch-model` downloads it"
        ) from None
    encoder, anchors = _load(folder, changed, tuple(own.items()))
    texts = [f"{article.title}. {article.abstract}" for article in articles]
    vectors = _cached(encoder, texts, cache) if cache else encoder.vectors(texts)
    return [
        replace(article, embedding=Embedding(encoder.name, vector, anchors))
        for article, vector in zip(articles, vectors, strict=True)
    ]


def fetch(folder: Path) -> None:
    """Download the encoder. A download that fails leaves `folder` as it was."""
    hub = _library("huggingface_hub")
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        for name in _FILES:
            try:
                hub.hf_hub_download(
                    REPOSITORY, name, revision=_REVISION, local_dir=scratch, cache_dir=scratch
                )
            except Exception as error:  # those of its HTTP library come through as they are
                raise OperatorError(f"cannot download {name} of {REPOSITORY}: {error}") from None
        _Encoder(Path(scratch))
        folder.mkdir(exist_ok=True)
        for name in _FILES:
            Path(scratch, name).replace(folder / name)


class _Encoder:
    def __init__(self, folder: Path) -> None:
        safetensors, tokenizers = _library("safetensors"), _library("tokenizers")
        try:
            self._network = Mpnet(safetensors.safe_open(folder / _WEIGHTS, "numpy"))
            tokenizer = tokenizers.Tokenizer.from_file(str(folder / _TOKENIZER))
            tokenizer.padding, tokenizer.truncation = None, tokenizers.Truncation(_TOKENS)
            self._tokenizer = tokenizer.compile()
            self.vectors([""])  # which fails for another kind of network
        except Exception as error:  # tokenizers has no base class of its own
            raise OperatorError(
                f"the sentence model in {folder} cannot be read as {REPOSITORY}: {error}"
            ) from None
        with (folder / _WEIGHTS).open("rb") as file:
            self.name = f"{zlib.crc32(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)):08x}"

    def vectors(self, texts: Sequence[str]) -> list[Floats]:
        from threadpoolctl import threadpool_limits

        batches: list[list[Sequence[int]]] = []
        for text in texts:
            if not batches or sum(map(len, batches[-1])) >= _BATCH_TOKENS:
                batches.append([])
            readable = text[:_CHARACTERS].encode(errors="replace").decode()
            batches[-1].append(self._tokenizer.encode(readable).ids)
        with threadpool_limits(1):  # the daemon needs a core too
            return [vector for batch in batches for vector in unit(self._network.encode(batch))]


@lru_cache(maxsize=1)
def _load(
    folder: Path, changed: object, own: tuple[tuple[str, str], ...]
) -> tuple[_Encoder, dict[str, Floats]]:
    """A category's anchor is what sets its description apart from the average one."""
    encoder = _Encoder(folder)
    phrased = encoder.vectors([phrase.format(about) for _, about in own for phrase in _PHRASES])
    vectors = unit(np.reshape(phrased, (len(own), len(_PHRASES), -1)).sum(axis=1))
    return encoder, dict(zip(dict(own), unit(vectors - vectors.mean(axis=0)), strict=True))


def _cached(encoder: _Encoder, texts: Sequence[str], cache: Path) -> list[Floats]:
    """Encode the texts that the file lacks. It then holds the vectors of these texts alone."""
    keys = [
        blake2b(ascii((encoder.name, text)).encode(), digest_size=16).hexdigest() for text in texts
    ]
    wanted, known = dict(zip(keys, texts, strict=True)), {}
    with suppress(*UNREADABLE):
        stored = load_arrays(cache)
        pairs = zip(stored["keys"].tolist(), stored["vectors"], strict=True)
        known = {key: vector for key, vector in pairs if key in wanted}
    new = [key for key in wanted if key not in known]
    for start in range(0, len(new) + 1, _SAVED_EVERY):
        some = new[start : start + _SAVED_EVERY]
        known.update(
            zip(some, np.array(encoder.vectors([wanted[k] for k in some]), np.float16), strict=True)
        )
        save_arrays(cache, {"keys": list(known), "vectors": list(known.values())})
    return [known[key].astype(float) for key in keys]


def _library(name: str) -> Any:
    try:
        return import_module(name)
    except ImportError:
        raise OperatorError(
            f"sentence vectors need {name}: pip install 'preprint-gateway[vectors]'"
        ) from None
