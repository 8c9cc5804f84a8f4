"""The marks by which a reference and a paper find each other. Linear in time: the daemon runs it.

An id or a DOI settles the matter. A volume and page, or the start of a title, only proposes a
paper, which must then fit the rest of the reference.
"""

import re
from urllib.parse import unquote

from gateway import identifiers
from gateway.archive.papers import Metadata, Paper
from gateway.documents.spelling import fold

IMPORTED, OWN, EITHER, DOI, JOURNAL, TITLE = "i", "o", "e", "d", "j", "t"
MAX_TEXT = 3000
TITLE_WORDS = 3

_DOI = re.compile(r"(?<![\d.])10\.\d{4,9}/[^\s\"{}]{1,200}")
_NEW_ID = re.compile(
    r"(?:\b([A-Za-z][\w.-]{0,40}):( ?))?(?<!\d)(?<!\d\.)(\d\d(?:0[1-9]|1[0-2])\.\d{4,5})(?!\d)"
)
_OLD_ID = re.compile(r"\b([a-z]{2,8}(?:-[a-z]{2,4})?)(?:\.[a-z]{2})? ?/ ?(\d{7})(?!\d)", re.I)
_WORD = re.compile(r"[a-z]+|\d+")


def of_paper(paper: Paper) -> set[str]:
    id = paper.id.lower()
    found = {EITHER + id, (IMPORTED if paper.imported else OWN) + id}
    return found | {*_dois(f"{paper.id} {paper.doi}"), *_journal(paper.journal_ref)}


def of_reference(text: str, prefix: str, *, imported: bool) -> list[str]:
    """What an imported paper cites by a bare id is from the same source, so imported too."""
    bare = IMPORTED if imported or "arxiv" in text.lower() else EITHER
    if " " not in text and not _DOI.search(text) and (one := identifiers.parse(text, prefix)):
        own = text.lower().startswith(f"{prefix.lower()}:")
        return [(OWN if own else bare) + one.id.lower()]
    found = [IMPORTED + f"{archive}/{n}".lower() for archive, n in _OLD_ID.findall(text)]
    for label, _, id in _NEW_ID.findall(text):
        found.append((OWN if label and label.lower() == prefix.lower() else bare) + id)
    return list(dict.fromkeys([*found, *_dois(text), *_journal(text)]))


def works(entry: str) -> list[str]:
    return [entry[:MAX_TEXT]]


def _dois(text: str) -> list[str]:
    return [DOI + unquote(doi).rstrip(".,;)]").lower() for doi in _DOI.findall(text)]


def _journal(text: str) -> list[str]:
    numbers = [n.lstrip("0") for n in re.findall(r"\d+", re.sub(r"\(\d{4}\)", "", text))]
    return [f"{JOURNAL}{a} {b}" for a, b in zip(numbers, numbers[1:], strict=False)]


def fits(paper: Metadata, text: str, mark: str) -> bool:
    if mark[0] not in (JOURNAL, TITLE):
        return True
    name = _WORD.findall(fold(paper.authors[0]).lower()) if paper.authors else []
    return bool(name) and name[-1] in _WORD.findall(fold(text).lower())
