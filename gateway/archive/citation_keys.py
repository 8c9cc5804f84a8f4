"""The look-up keys ("marks") that match a reference to a paper, made in linear time.

A mark's first letter is its kind. An id or a DOI settles the matter. A volume and page, or a
phrase of a title, only proposes a paper, which must then fit the rest of the reference.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import islice, pairwise
from typing import NamedTuple
from urllib.parse import unquote

from gateway import identifiers
from gateway.archive.papers import Metadata, Paper
from gateway.documents.tex_accents import fold

IMPORTED, OWN, EITHER, DOI, JOURNAL, TITLE = "i", "o", "e", "d", "j", "t"
SERIES = "s"  # an id such as TR-2027-01, which other institutions give out too
PROPOSING = (JOURNAL, TITLE, SERIES)
MAX_TEXT = 5000
MAX_MARKS = 40  # in one reference
MAX_WORKS = 10_000
MAX_EFFORT = 1_500_000  # about 3,000 usual references

_YYMM = r"\d\d(?:0[1-9]|1[0-2])"
_PLAIN_ID = re.compile(rf"[a-z-]+/\d{{7}}|{_YYMM}\.\d{{4,5}}")
_NEW_ID = re.compile(
    rf"(?:(?<![\w.-])([\w.-]{{1,40}}):( ?))?(?<!\d)(?<!\d\.)({_YYMM}\.\d{{4,5}})(?!\d)"
)
_OLD_NUMBER = re.compile(rf"(?<!\d){_YYMM}\d{{3}}(?!\d)")
_OLD_ARCHIVE = re.compile(r"([a-z]+(?: ?-+ ?[a-z]{2,4}|[ /_](?:th|ph|qc))?)(?:\.[a-z]{2})?\W{0,5}$")
_DOI = re.compile(r"(?<![\d.])10\.\d{4,9}/[^\s\"{}]{1,200}")
_URL = re.compile(r"https?://\S+")
_YEAR = re.compile(r"(?<!\d)(?:19|20)\d\d(?!\d)")
_NOISE = re.compile(  # where a range of pages ends, and the number of an issue
    r"(?<=\d) ?-+ ?[a-z]?\d+|(?<=\d) ?\(\d\d?(?:-+\d\d?)?\)|(?:\b|(?<=\d))(?:no?|issue)\.? ?\d\d?\b"
)
_WORD = re.compile(r"[^\W\d_]+|\d+")
_STOP = re.compile(r"[,.;:?!\"“”`()\[\]]|''| -+ ")
_INITIALS = re.compile(r"\b(?:[A-Z]\.[ -]?){1,4}(?=[A-Z][a-z]{2,}+(?!\. ?[A-Z][a-z]*\.))")
_BOOK = re.compile(r"\b(?:press|publishers?|verlag|springer|wiley|crc|world scientific)\b")
_MONTHLY = re.compile(r"\bj(?:hep|cap|stat|inst)")  # journals that share their volumes and pages
_SEQUEL = re.compile(r"[ivx]{2,4}|part .*|revisited")
_NEXT_WORK = re.compile(  # "J. Doe," is a person, but "J. Math." is a journal
    r"(?<=;) (?=(?:[A-Z][a-z]?\.[ -]?){1,4}(?:[a-z]{2,3} ){0,2}[\w'-]{2,30}(?:,| and | & | et al))"
)
_DASHES = str.maketrans("‐‑‒–—−~", "------ ", "{}$\\")


class Work(NamedTuple):
    """One reference."""

    text: str
    marks: tuple[str, ...]  # the surest first


def works(entries: Iterable[str], prefix: str, *, imported: bool = False) -> tuple[Work, ...]:
    """Parse a bibliography, up to a length and a number of marks that no real one has.

    `prefix` is the one that the archive is cited with, and `imported` is said of the citing paper.
    """
    found: list[Work] = []
    length = effort = 0
    for entry in entries:
        length += len(entry)
        if length > MAX_EFFORT or len(found) >= MAX_WORKS:
            break
        for text in _parts(entry):
            marks = _of_reference(text, prefix, imported) if effort < MAX_EFFORT else []
            effort += len(text) + 100 * len(marks)
            found.append(Work(text, tuple(marks)))
    return tuple(found)


def _parts(entry: str) -> list[str]:
    """An entry's parts, where it lists several works with their authors: "A. Ash...; B. Birch"."""
    if " " not in entry:
        return [entry[:MAX_TEXT]] if entry else []
    parts = [""]
    for part in _NEXT_WORK.split(" ".join(entry[:MAX_TEXT].split())):
        if not re.search(r"\d\d", parts[-1]) or not re.search(r"\d\d", part):
            part = f"{parts.pop()} {part}"
        parts.append(part.strip()[:MAX_TEXT])
    return [work for part in parts if (work := part.rstrip("; "))]


def of_paper(paper: Paper) -> set[str]:
    found = {kind + _id(paper.id) for kind in (EITHER, IMPORTED if paper.imported else OWN)}
    if not _PLAIN_ID.fullmatch(paper.id):
        found.add(SERIES + paper.id.lower())
    found.update(_dois(f"{paper.id} {paper.preprint_doi} {paper.doi}"[:MAX_TEXT])[:MAX_MARKS])
    found.update(_journals(_plain(paper.journal_ref))[:MAX_MARKS])
    return found.union(_titles(_plain(paper.title))[:1])


def searchable(text: str) -> str:
    """A reference in the spelling that `first_surname` can be looked for in."""
    return fold(text).lower()


def first_surname(paper: Metadata) -> str:
    return _surname(paper.authors[0]) if paper.authors else ""


def fits(paper: Metadata, text: str, mark: str) -> bool:
    """Whether a paper that has this mark is the one that the text means."""
    if mark[0] not in PROPOSING:
        return True
    plain = _plain(text)
    if first_surname(paper) not in _WORD.findall(plain):
        return False
    if mark[0] == SERIES:
        return True
    if mark[0] == TITLE:
        # Authors reuse a title for a book, and for a paper with other colleagues.
        named = len(_INITIALS.findall(re.split(r"(?i)\b(?:in|eds?|edited)\b", fold(text))[0]))
        all_named = "et al" in plain or all(_surname(a) in plain for a in paper.authors[:3])
        same_people = all_named and named <= len(paper.authors)
        return same_people and not _BOOK.search(plain) and _has_title(plain, _plain(paper.title))
    published = _plain(paper.journal_ref)
    theirs, ours = (set(_MONTHLY.findall(one)) for one in (plain, published))
    if theirs and ours and not theirs & ours:
        return False
    # A volume may straddle a new year. Where volumes are months, only the year tells them apart.
    volume, page = mark[1:].split()
    cited, printed = ({*_YEAR.findall(one)} - {page} for one in (plain, published))
    gaps = [abs(int(a) - int(b)) for a in cited for b in printed]
    return min(gaps, default=0) <= (int(volume) > 12)


def _of_reference(text: str, prefix: str, imported: bool) -> list[str]:
    """What an imported paper cites by a bare id is imported too."""
    lower, prefix = text.lower(), prefix.lower()
    bare = IMPORTED if imported or "arxiv" in lower else EITHER
    if _PLAIN_ID.fullmatch(lower):
        return [bare + _id(lower)]
    lower = lower.replace("10.48550/arxiv.", " arxiv:")
    dois, plain = _dois(lower), _plain(_DOI.sub(" ; ", lower))
    ids = [IMPORTED + _id(id) for id in _old_ids(plain)]
    for label, space, id in _NEW_ID.findall(plain):
        if label and label == prefix:
            ids.append(OWN + id)
        elif (
            space or not label or label.endswith(("arxiv", "print", "id"))
        ):  # else another archive's
            ids.append(bare + id)
    if " " not in text and not ids and not dois:  # imported papers may have ids of any shape
        one = identifiers.parse(text, prefix)
        return [bare + _id(one.id if one else text)]
    rest = _NEW_ID.sub(" ; ", _OLD_NUMBER.sub(" ; ", _URL.sub(" ; ", plain)))
    titles = [] if ids else _titles(rest)[:4]
    ids += [(EITHER if ours else SERIES) + id for id, ours in identifiers.mentions(plain, prefix)]
    return list(dict.fromkeys([*ids, *dois, *_journals(rest), *titles]))[:MAX_MARKS]


def _plain(text: str) -> str:
    return " ".join(fold(text[:MAX_TEXT]).lower().translate(_DASHES).split())


def _id(id: str) -> str:
    """People write hep-th/9901001 with any number of hyphens, or none."""
    return re.sub(r"[^a-z]", "", id[:-7].lower()) + id[-7:] if id[-8:-7] == "/" else id.lower()


def _old_ids(plain: str) -> Iterator[str]:
    archive, end = "", 0
    for number in _OLD_NUMBER.finditer(plain):
        named = _OLD_ARCHIVE.search(plain, max(end, number.start() - 24), number.start())
        if named and named[1] != "and":
            after = re.match(r"(?:v\d+)? ?\[([a-z-]+)", plain[number.end() : number.end() + 20])
            archive = after[1] if after and named[1] == "arxiv" else named[1]
        if archive:  # in "hep-th/9901001, 9902002" it holds for both
            yield f"{archive}/{number[0]}"
        end = number.end()


def _dois(text: str) -> list[str]:
    dois = _DOI.findall(unquote(text.replace("\\_", "_")).lower())
    return [DOI + doi.rstrip(".,;:)]>'") for doi in dois]


def _journals(plain: str) -> list[str]:
    """Each volume and first page. A number that looks like a year may be a page."""
    marks = []
    for part in _NOISE.sub(" ", plain).split(";") if len(plain) > 3 else ():
        numbers = list(islice(re.finditer(r"\d{1,9}", part), MAX_MARKS))
        undated = [n for n in numbers if not _YEAR.fullmatch(n[0])]
        unbracketed = [n for n in numbers if n in undated or part[n.end() : n.end() + 1] != ")"]
        for volume, page in (*pairwise(undated), *pairwise(unbracketed)):
            if page.start() - volume.end() < 30 and not _YEAR.fullmatch(volume[0]):
                month = re.fullmatch(_YYMM, volume[0])  # JHEP 0209 is also written JHEP 09
                marks.append(
                    f"{JOURNAL}{int(volume[0][2:] if month else volume[0])} {int(page[0])}"
                )
    return marks


def _surname(author: str) -> str:
    words = _WORD.findall(_plain(author))
    names = [w for w in words if len(w) > 1 and w not in ("jr", "sr", "ii", "iii", "iv")]
    grouped = len(names) > 1 and names[-1] == "collaboration"
    return names[-1 - grouped] if names else ""


def _phrases(plain: str) -> list[str]:
    return [phrase for part in _STOP.split(plain) if (phrase := " ".join(_WORD.findall(part)))]


def _titles(plain: str) -> list[str]:
    """The phrases that are long enough to tell one title from another."""
    long = (p for p in _phrases(plain) if len(p) >= 18 and p.count(" ") >= 2)
    return [TITLE + p.replace(" ", "") for p in long if not re.search(r" and \w$|\d{4}", p)]


def _has_title(plain: str, title: str) -> bool:
    """Whether the whole title stands between stops, and is not the start of a sequel's."""
    wanted = "".join(_WORD.findall(title))
    phrases = [*_phrases(plain), ""]
    for start in range(len(phrases)):
        rest, end = wanted, start
        while rest and phrases[end] and rest.startswith(joined := phrases[end].replace(" ", "")):
            rest, end = rest[len(joined) :], end + 1
        if not rest and not _SEQUEL.fullmatch(phrases[end]):
            return True
    return False
