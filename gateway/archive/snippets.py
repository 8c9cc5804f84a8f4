"""The passage of a full text that shows why a search found it."""

import re
from collections import deque
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import chain, islice

from gateway.addresses import ADDRESS
from gateway.archive import search_terms as terms
from gateway.archive.search_query import Phrase
from gateway.documents.tex_accents import fold

NEAR = 120  # characters within which hits count as one passage
MARGIN = 70
FURTHEST = 50_000  # past a passage, to look for a better one
_BLOCK = re.compile(r"(?s).{1,300}\S*")
_MAY_DIFFER = re.compile(
    r"(?<=[aou])e.*|(?<=a)a.*|(?<=...).$|.*[^a-z0-9].*"
)  # from the text's spelling

#: Text that is plain and text that was searched for, in turn, beginning with plain.
Snippet = tuple[str, ...]
_Hit = tuple[int, int, Phrase]


def snippet(text: str, phrases: set[Phrase]) -> Snippet:
    """The first passage with the most of the phrases. Mail addresses are left out."""
    best: list[_Hit] = []
    near: deque[_Hit] = deque()
    most = 0
    for hit in _hits(text, phrases):
        near.append(hit)
        while near[0][0] < hit[0] - NEAR:
            near.popleft()
        if (count := len({phrase for *_, phrase in near})) > most:
            best, most = sorted(near), count
        if most == len(phrases) or hit[0] > best[0][0] + FURTHEST:
            break
    return _passage(text, best) if best else ()


@lru_cache(30_000)
def _readings(written: str) -> frozenset[str]:
    found = {"".join(words) for words in terms.spellings(written)}
    return frozenset({*found, *map(terms.stem, found)})


def _words(text: str, stems: Iterable[str]) -> Iterator[re.Match[str]]:
    """The words of a text, but only one of each stretch in which no word begins like a stem."""
    beginnings = {_MAY_DIFFER.sub("", stem) for stem in stems}
    for block in _BLOCK.finditer(text):
        words, folded = terms.WORD.finditer(text, *block.span()), fold(block[0]).casefold()
        yield from words if any(start in folded for start in beginnings) else islice(words, 1)


def _hits(text: str, phrases: set[Phrase]) -> Iterator[_Hit]:
    stems = {phrase: [terms.stem(word) for word in phrase.words] for phrase in phrases}
    endings = {words[-1] for words in stems.values()}
    any_prefix = any(phrase.is_prefix for phrase in phrases)
    recent: deque[re.Match[str]] = deque(maxlen=max(map(len, stems.values())))
    for word in _words(text, chain(*stems.values())):
        recent.append(word)
        readings = _readings(word[0])
        if not any_prefix and endings.isdisjoint(readings):
            continue
        for phrase, (*head, last) in stems.items():
            if phrase.is_prefix:
                ends = any(reading.startswith(phrase.words[-1]) for reading in readings)
            else:
                ends = last in readings
            if ends and len(run := list(recent)[-len(head) - 1 :]) > len(head):  # noqa: SIM102
                if all(stem in _readings(at[0]) for stem, at in zip(head, run, strict=False)):
                    yield run[0].start(), word.end(), phrase


def _passage(text: str, hits: list[_Hit]) -> Snippet:
    start, end = max(0, hits[0][0] - MARGIN), hits[-1][1] + MARGIN
    # Blanked in place, and with a wide margin, so that no part of an address shows.
    offset = max(0, start - 300)
    text = ADDRESS.sub(lambda address: "\0" * len(address[0]), text[offset : end + 300])
    edges = [start - offset]
    for first, last, _ in hits:
        if first - offset >= edges[-1]:
            edges += [first - offset, last - offset]
    pieces = [text[a:b] for a, b in zip(edges, [*edges[1:], end - offset], strict=True)]
    if start:
        pieces[0] = "… " + re.sub(r"^\S{0,25}\s", "", pieces[0])
    if end - offset < len(text):
        pieces[-1] = re.sub(r"\s\S{0,25}$", "", pieces[-1]) + " …"
    return tuple(re.sub("\0+", "…", re.sub(r"\s+", " ", piece)) for piece in pieces)
