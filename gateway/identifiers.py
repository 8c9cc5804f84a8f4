"""How people write a paper's number."""

import re
from dataclasses import dataclass
from functools import lru_cache
from urllib.parse import unquote

#: An id in running text, without version or suffix: 2701.00001, 0704.0003 or hep-th/9901001.
ID_PATTERN = r"(?:\d{2}(?:0[1-9]|1[0-2])\.\d{4,5}|[a-zA-Z][a-zA-Z-]+(?:\.[a-zA-Z]{2})?/\d{7})"

_URL = re.compile(r"(?:https?://)?([^/\s]+)/(?:\S*?/)??(abs|pdf|src|e-print)/([^?#]+)\S*", re.I)
_PARTS = re.compile(r"(?P<id>.*?\d)(?:v(?P<version>\d{1,4}))?(?:\.(?P<form>abs|bib|pdf))?", re.I)
_ARXIV_PREFIX = re.compile(r"arxiv:|(?:doi:|https?://doi\.org/)?10\.48550/arxiv\.", re.I)
_OLD_SUBJECT_CLASS = re.compile(r"\.[A-Za-z]{2}(?=/\d{7}$)")
_DASHES = str.maketrans("‐‑‒–−", "-----")


@dataclass(frozen=True)
class PaperId:
    """A paper as someone asked for it."""

    id: str
    version: int | None = None
    form: str = ""  # "abs", "bib", or "" for the files
    imported_only: bool = False  # written as one of arXiv's

    def __str__(self) -> str:
        return self.id + (f"v{self.version}" if self.version is not None else "")


@lru_cache(256)  # a request is read twice: to recognise it, and to carry it out
def parse(word: str, prefix: str = "") -> PaperId | None:
    """Read an id, bare or with a prefix or as a URL. Imported ids need only hold a digit."""
    word = word.translate(_DASHES).strip("<>[]()\"'“”‘’«».,;!?*_`")
    if len(word) > 200 or "@" in word:
        return None
    imported_only = False
    if url := _URL.fullmatch(word):
        imported_only = f".{url[1]}".lower().endswith(".arxiv.org")
        word = unquote(url[3]).rstrip("/")
    elif found := _ARXIV_PREFIX.match(word):
        imported_only, word = True, word[found.end() :]
    elif prefix and word.lower().startswith(f"{prefix.lower()}:"):
        word = word[len(prefix) + 1 :]
    if not re.fullmatch(r"[A-Za-z0-9][!-~]*", word) or not re.search(r"\d", word):
        return None
    parts = _PARTS.fullmatch(word)
    if parts is None:
        stem, _, form = word.rpartition(".")
        return PaperId(stem, form=form) if form in ("abs", "bib") else PaperId(word)
    form = (parts["form"] or "").lower()
    return PaperId(
        id=_OLD_SUBJECT_CLASS.sub("", parts["id"]),  # math.AG/0101001 is math/0101001
        version=int(parts["version"]) if parts["version"] else None,
        form="" if form == "pdf" else form,
        imported_only=imported_only,
    )
