"""One author's name, taken apart into family and given names, or recognised as a group's."""

import re
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path

from gateway.documents.tex_accents import fold, untex

GIVEN_NAMES = Path(__file__).parent / "data" / "given-names.txt"

ORCID = re.compile(
    r"(?i)(?:orcid(?: ?id)?\s?:?\s?)?(?:(?:https?://)?(?:www\.)?orcid\.org/)?"
    r"(?<!\d)(000\d(?:[-‐‑– ]?\d{4}){2}[-‐‑– ]?\d{3}[\dX])(?![\w-])/?"
)
SUFFIX = re.compile(r"\b(?:(?:Jn?r|Sn?r|JR|SR|jr)\.?|II|III|IV)$")
FULL_STOP = re.compile(r"(?<=[^\W\d_]{3})\.$")  # a sentence's, not an initial's
DEGREE = (
    r"Ph\.? ?D\.?|M\.?D\.?|[BM]\.?Sc?\.?|D\.?Phil|DrPH|ScD|PharmD|MPhil|MB ?(?:BS|ChB|BCh)|M[PS]H|"
    r"MBA|[MF]RC[A-Z]\w*|RN|DVM|FRS|IEEE|(?:(?:Graduate|Student|Senior|Life|Member|Fellow) ?){1,3}"
)
PARTICLES = (
    r"v[ao]n|vander|de[nrl]?|dell[ae]|degli|d[aiou]s?|l[ae]|l[ao]s|te[nr]|[ae]l|bin|ibn|zu|['’]t"
)
PARTICLE = re.compile(PARTICLES, re.IGNORECASE)
GROUP = re.compile(
    r"(?i)\b(?:collaborations?|collab|consorti(?:um|a)|teams?|groups?|project|committee|network|"
    r"initiative|investigators|alliance|association|society|council|commission|organi[sz]ation|"
    r"task force|working party|survey|experiment|contributors|developers|authors)(?![^\W\d])"
)
# "Theory Group" may be an address, but these are authors.
_COLLABORATION = re.compile(
    r"(?i)\b(?:collaborations?|consortium|team|investigators|(?:working|study) group)\b"
)
_INSTITUTION = re.compile(
    r"(?i)\b(?:univ(?:ersi\w+|\.)|i[n]?stitu\w+|d[eéi]part[ei]?ment\w*|departamento|dept|"
    r"laborato\w+|labs?|school|college|facult\w+|cent(?:er|re|ro)|academy|observato\w+|"
    r"hospital|research|sciences?|technolog\w+|physics|mathematics|engineering|division|"
    r"corporation|inc|ltd|gmbh|polytech\w+|politec\w+|[eé]cole|foundation|sezione|"
    r"uniwersytet|univerzit\w+|üniversitesi|hochschule|университет\w*|институт\w*|академи\w+|"
    r"πανεπιστήμιο|جامعة|دانشگاه|"
    r"(?-i:CERN|MIT|CNRS|INFN|DESY|NASA|ETH|EPFL|USA|UK|Google|Microsoft|Caltech))\b|"
    r"大[学學]|学院|研究[所院]|대학교|연구[소원]"
)
ACRONYM = re.compile(r"(?:[Tt]he )?[A-Z][A-Z-]{0,9}\d[A-Z\d/-]{0,9}(?!\S)")  # opens "T2K" or "D0"
EAST_ASIAN = re.compile("[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af ]+")  # family name first
_NICKNAME = re.compile(r' ?(?:\([^()]*+\)|["“][^"“”]*+["”])')
_AFTER_INITIAL = re.compile(r"(?<=\.)(?=[^\W\d_]|['’])")
_BARE_INITIALS = re.compile(r"(?:[^\W\d_]\.-? ?)*+[^\W\d_]?|[A-Z]{2}|[B-DF-HJ-NP-TV-XZ]{3}")
# In capitals these are likelier a family name, as in "Wei LI", than initials, as in "Smith JA".
_SHORT_FAMILY = re.compile(r"[DFGHLQSVWXY]U|[BJLNQSXY]I|[DHJKLMNSV]O|[GHLY]E|[HMN]A|NG|OH|AN|IM")
_ENDS_IN_SURNAME = re.compile(
    r"(?:[^\W\d_]{2,20} )?(?:[A-Z]\. ?){1,3}(?:Cent[er]{2}|School|College)"
)


@dataclass(frozen=True)
class Author:
    """`name` is as it is shown. A group has no family name; a person may have nothing else."""

    name: str
    family: str = ""
    given: str = ""
    suffix: str = ""  # such as "Jr."
    group: bool = False
    orcid: str = ""  # such as "0000-0002-1825-0097"
    affiliation: str = ""

    @property
    def inverted(self) -> str:
        """Family name first, as catalogues and Google Scholar want it: "van Dam, Cy"."""
        return ", ".join(filter(None, (self.family, self.given, self.suffix))) or self.name

    @property
    def annotated(self) -> str:
        """The name with its ORCID iD and affiliation in brackets, as it can be typed."""
        return self.name + "".join(f" ({note})" for note in (self.orcid, self.affiliation) if note)


@lru_cache(maxsize=20_000)
def parse_name(name: str) -> Author:
    """What a name alone tells. The family name is last, unless its spelling says otherwise."""
    plain = _NICKNAME.sub("", untex(name)).replace("~", " ").strip()
    if is_group(plain) or is_institution(plain) or re.search(r" (?:and|&|of|for) ", plain):
        return Author(name, group=True)
    suffix = ""
    if (found := SUFFIX.search(plain)) and found.start():
        plain, suffix = plain[: found.start()].rstrip(", "), found[0]
    if plain.count(",") > 1:
        return Author(name, name)
    if plain.count(",") == 1 and all(parts := [part.strip() for part in plain.split(",")]):
        return Author(name, parts[0], _AFTER_INITIAL.sub(" ", parts[1]), suffix)
    words = _AFTER_INITIAL.sub(" ", plain).split() or [name]
    if count := _leading_family(words):
        return Author(name, " ".join(words[:count]), " ".join(words[count:]), suffix)
    start = len(words) - 1
    for at, word in enumerate(words[:-1]):
        if PARTICLE.fullmatch(word) and (word.islower() or (at and _only_particles(words[at:-1]))):
            start = at
            break
    if start > 2 and words[start - 1] in ("y", "i", "e"):  # "Ortega y Gasset"
        start -= 2
    return Author(name, " ".join(words[start:]), " ".join(words[:start]), suffix)


def _only_particles(words: list[str]) -> bool:
    """Bin and Di are also given names."""
    return len(words) < 4 and all(PARTICLE.fullmatch(w) and w != "Bin" for w in words)


def _leading_family(words: list[str]) -> int:
    """How many words of "Witten E." or "WANG Wei" are the family name; 0 for the usual order."""
    if len(words) == 2 and EAST_ASIAN.fullmatch("".join(words)):
        return 1
    if len(words[-1]) == 1 and is_given_name(words[0]):  # "Cédric O"
        return 0
    initials = [word.isupper() and bool(_BARE_INITIALS.fullmatch(word)) for word in words]
    initials[-1] &= not (_SHORT_FAMILY.fullmatch(words[-1]) or words[0].isupper())
    if initials[-1] and not initials[0] and all(initials[initials.index(True) :]):
        return initials.index(True)
    first = words[0]
    capitals = first.isupper() and first.isalpha() and len(first) > 3
    return int(capitals and len(words) > 1 and not words[-1].isupper())


def person(family: str, given: str, suffix: str = "") -> Author:
    """A person whose family name is known, shown with the given names first."""
    name = " ".join(filter(None, (given, family, suffix)))
    if EAST_ASIAN.fullmatch(name):
        name = f"{family} {given}".strip()
    return Author(name, family, _AFTER_INITIAL.sub(" ", _NICKNAME.sub("", given)), suffix)


def is_group(name: str) -> bool:
    return bool(GROUP.search(name) or ACRONYM.match(name))


def is_institution(text: str) -> bool:
    """Whether a text names an institution, rather than a collaboration or "Evan G. Center"."""
    named = _INSTITUTION.search(text) and not _COLLABORATION.search(text)
    return bool(named) and not _ENDS_IN_SURNAME.fullmatch(text)


def is_given_name(word: str) -> bool:
    """Whether, among authors, more people bear this word as a first name than as a last."""
    return fold(word).lower().partition("-")[0] in given_names()


@cache
def given_names() -> frozenset[str]:
    return frozenset(GIVEN_NAMES.read_text(encoding="utf-8").split())


def is_orcid(orcid: str) -> bool:
    """Whether the last character is the check digit of the others (ISO 7064, MOD 11-2)."""
    total = 0
    for digit in orcid.replace("-", "")[:-1]:
        total = (total + int(digit)) * 2
    return "0123456789X"[(12 - total % 11) % 11] == orcid[-1]


def orcid_of(found: re.Match[str]) -> str:
    """A match of `ORCID` in the spelling that is stored."""
    return "-".join(re.findall(r"\w{4}", found[1])).upper()
