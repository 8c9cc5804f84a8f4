"""What stands in brackets in a list of authors: ORCID iDs, affiliations and nicknames."""

import re
from collections.abc import Iterable
from dataclasses import replace

from gateway.documents.names import EAST_ASIAN, ORCID, Author, is_institution, orcid_of

# While a list is split, each bracket is one private-use character, which gives its number.
_FIRST_MARK, _MOST_NOTES = 0xF0000, 60_000
MARK = "[\U000f0000-\U000fffff]"

_BRACKET = re.compile(r"([(\[<（][^()\[\]<>（）,;\n]*+|[)\]>）])")
_LINK = re.compile(r"(?i)https?://[^\s,;()<>\[\]]++")
_LEGEND = re.compile(r"\((\d{1,3}|[a-z])\)")
_POINTERS = re.compile(r"(?:(?:\d{1,3}|[a-z]|and)\b[ ,&]*+)++")
_ROLE = re.compile(
    r"(?i)(?:\w+ )?(?:authors?|eds?|editors?|corresponding|equal\w* contribut\w+|contact|"
    r"contributed equally|speaker|presenter|deceased|e-?mail|ph\.? ?d|md)\.?|.* not shown"
)
_NICKNAME = re.compile(r"[^\W\d_][^\W\d_]*+(?:[-. ]{1,2}[^\W\d_]++)?\.?")


class Notes:
    """Takes the brackets out of a list. `text` is the list with a mark in the place of each."""

    def __init__(self, text: str) -> None:
        self._notes: list[str] = []
        text = ORCID.sub(lambda found: f"({orcid_of(found)})", re.sub(MARK, "", text))
        pieces = _BRACKET.split(re.sub(r"\\orcid\w*+|~", " ", _LINK.sub(" ", text)))
        closing: dict[int, int] = {}
        opened: list[int] = []
        for at in range(1, len(pieces), 2):
            if pieces[at][0] in "([<（":
                opened.append(at)
            elif opened:
                closing[opened.pop()] = at
        kept, at = [], 0
        while at < len(pieces):
            end = closing.get(at, at)  # if it is never closed, a bracket holds its first phrase
            kept.append(self._mark("".join(pieces[at:end] or pieces[at])) if at % 2 else pieces[at])
            at = end + 1
        self.text = " ".join(kept)
        self._legend: dict[str, str] = {}  # "((1) Leiden, (2) Pisa)", which "(1 and 2)" points to
        for note in filter(_LEGEND.match, self._notes):
            _, *parts = _LEGEND.split(note)
            places = (_trimmed(place).removesuffix(" and") for place in parts[1::2])
            self._legend.update(zip(parts[::2], places, strict=True))

    def _mark(self, bracket: str) -> str:
        if len(self._notes) < _MOST_NOTES:
            self._notes.append(" ".join(bracket[1:].split()))
        return chr(_FIRST_MARK + len(self._notes) - 1)

    def nickname(self, mark: str) -> str:
        """The bracket as it was written, if it can be part of a name."""
        note = self._notes[ord(mark) - _FIRST_MARK]
        fits = _NICKNAME.fullmatch(note) and not note.islower() and not is_institution(note)
        return f"({note})" if fits else ""

    def added(self, author: Author, marks: str, places: Iterable[str]) -> Author:
        """An author with what these brackets say, and the `places` that followed without any."""
        orcid, affiliations = "", []
        for note in (self._notes[ord(mark) - _FIRST_MARK] for mark in marks[:20]):
            if found := ORCID.search(note):
                orcid = orcid or found[1]
                note = ORCID.sub("", note).replace("()", "")
            note = re.sub(r"(?i)^affiliation ?: ?", "", _trimmed(note))
            if len(note) < 5 and EAST_ASIAN.fullmatch(note) and note[-1] not in "学學院所大교":
                author = replace(author, name=f"{author.name} ({note})")  # in their own script
            elif _POINTERS.fullmatch(note):
                affiliations += [self._legend.get(key, "") for key in re.findall(r"\w+", note)[:20]]
            elif not (_LEGEND.match(note) or _ROLE.fullmatch(note)) and re.search(r"\w", note):
                affiliations.append(note)
        affiliation = "; ".join(filter(None, dict.fromkeys([*affiliations, ", ".join(places)])))
        return replace(author, orcid=orcid, affiliation=affiliation[:1000])


def _trimmed(note: str) -> str:
    return " ".join(re.sub(r"[{}]|, ?(?=,)", "", note).split()).strip(" ,;:/")
