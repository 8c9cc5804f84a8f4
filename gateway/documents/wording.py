"""What a line's words say about it: cues such as "Keywords", and whether words are names."""

import gzip
import json
import re
import tomllib
from functools import cache, lru_cache
from pathlib import Path

from gateway.documents.tex_accents import fold

DATA = Path(__file__).parent / "data"
LEXICON = DATA / "lexicon.json.gz"

_CUES = {
    kind: {name: pattern.replace("\n", "") for name, pattern in patterns.items()}
    for kind, patterns in tomllib.loads((DATA / "cues.toml").read_text("utf-8")).items()
}
HEADINGS = {
    name: re.compile(rf"(?:(?:\d|i)\W{{1,3}}|[|■▪•] ?)?(?:{pattern})(?!\w)")
    for name, pattern in _CUES["headings"].items()
}
WORDS = {name: re.compile(rf"\b(?:{pattern})") for name, pattern in _CUES["words"].items()}


@lru_cache(maxsize=4096)
def simplified(text: str) -> str:
    return text.lower() if text.isascii() else fold(text.replace("©", " copyright ")).lower()


def mentions(cue: str, text: str) -> bool:
    return bool(WORDS[cue].search(simplified(text)))


def words(text: str) -> list[str]:
    return re.findall(r"[^\W\d_]{2,}", simplified(text))


@cache
def _lexicon() -> dict[str, int]:
    lists = json.loads(gzip.decompress(LEXICON.read_bytes()))
    return dict.fromkeys(lists["names"], 1) | dict.fromkeys(lists["prose"], -1)


def nameness(text: str) -> list[int]:
    """For each word: 1 if it is known as a person's name, -1 as a word of prose, and else 0."""
    known = _lexicon()
    return [known.get(word, 0) for word in words(text)]
