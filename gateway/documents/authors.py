"""Lists of authors, as people type them. The daemon runs this, so it must take linear time."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import pairwise

from gateway.documents import bylines, group_names
from gateway.documents.author_notes import MARK, Notes
from gateway.documents.names import (
    DEGREE,
    FULL_STOP,
    PARTICLES,
    SUFFIX,
    Author,
    is_given_name,
    is_group,
    is_institution,
    parse_name,
    person,
)
from gateway.documents.tex_accents import untex
from gateway.errors import Problem

_ADDRESS = re.compile(
    r"(?i)(?:e-?mail ?:? ?)?(?:mailto:)?"
    r"(?:\{[^{}@]{0,200}+\}|(?<![\w.+-])[\w.+'-]{1,64}+)@[\w.-]++"
)
ET_AL = re.compile(
    r"(?i)\bet\.?[ ~\n]?al\b\.?|(?:\band|[,&;]|^)\s{0,9}(?:\d{1,5} )?others\b|\bи др\.|"
    r"\b(?-i:u\. ?a\.)|(?:\.\.\.|…)\s{0,9}$|"
    r"\(\d{1,5} additional authors? not shown\)"
)
_PUNCTUATION = str.maketrans("，、،；؛\xa0", ",,,;; ")
_FOOTNOTE = re.compile(r"\$[^$]{0,40}+\$|[\d¹²³⁰-⁹ᵃ-ᶻ*∗⋆⋄★†‡§¶‖#✉^]")
_AND = re.compile(r"(?<![^\s,])(?:and|AND|And|\\and|und|et(?! al)|и|και|و|\+)(?!\S)|\\?&")
_COMMA = re.compile(rf"[,:·•|]| / |{group_names.ON_BEHALF}")
_SEPARATOR = re.compile(rf"[,;]|{_AND.pattern}")
_MARK = re.compile(f"({MARK})")
# Conjunctions that also stand inside names, as in "Ortega y Gasset".
_WEAK_AND = re.compile(r"(?<=\w) (?:[ye]|en|og|och) (?=(\w{2,30}+) \w)")
_DASH = re.compile(" [-–—] ")
_INITIALS = re.compile(r"(?:[^\W\d_a-z][a-z]?\.[ -]?|[A-Z] ){0,5}[^\W\d_a-z](?:[a-z]?\.)?")
_PARTICLE = re.compile(rf"(?<!\S)(?i:{PARTICLES}|y) ")
_FILLER = re.compile(
    r"(?i)^(?:(?:by|for(?= the)|on behalf of|dr\.?|prof\.?|professor) )+|^e-?mails?$"
)


@dataclass(frozen=True)
class AuthorList:
    people: tuple[Author, ...]
    et_al: bool = False
    typed: str = ""  # without mail addresses


@dataclass
class _Piece:
    """What stands between two separators, with the brackets and the address that follow it."""

    text: str
    marks: str = ""
    places: list[str] = field(default_factory=list)
    unclear: str = ""  # the first name after its institution that may be a person or a place


def read_authors(text: str, *, guess: bool = False) -> AuthorList:
    """The people and groups in a list, with given names first.

    What may be a person or a place is a Problem. `guess` is for lists whose writer cannot be asked.
    """
    typed = "\n".join(" ".join(line.split()) for line in _ADDRESS.sub("", text).splitlines())
    text = re.sub(r"\\ |\\,(?=\S)", " ", _ADDRESS.sub(",", untex(text))).translate(_PUNCTUATION)
    text, et_al = ET_AL.subn(",", text)
    notes = Notes(_WEAK_AND.sub(lambda m: " and " if is_given_name(m[1]) else m[0], text))
    text = _FOOTNOTE.sub(" ", group_names.protected(notes.text))
    runs = [run for line in _unwrapped(text) for run in _runs(line, notes)]
    people = _people(runs, notes, semicolons=";" in text)
    for first in _pieces(re.split("[;\n]", text.strip())[0], notes)[:1]:
        if is_institution(_AND.split(first.text)[0]) and first.text not in [a.name for a in people]:
            people.insert(0, Author(first.text, group=True))  # an institution as first author
    if not guess and (unclear := next(_unclear(runs, {a.name for a in people}), "")):
        raise Problem("authors.person_or_place", text=unclear)
    return AuthorList(tuple(people), bool(et_al), re.sub(r" ?(?:<>|\(\))", "", typed).strip(" \n;"))


def _unclear(runs: list[list[_Piece]], names: set[str]) -> Iterator[str]:
    """An address may also open with no word that says so: "Ann Lee, Stanford, Palo Alto"."""
    for run in runs:
        yield from (piece.unclear for piece in run if piece.unclear)
        texts = [*(piece.text for piece in run), *run[-1].places[:1], ""]
        for before, text, after in zip(texts, texts[1 : len(run)], texts[2:], strict=False):
            if " " in before and text in names and bylines.may_open_address(text, after):
                yield text


def _is_name(text: str) -> bool:
    """Whether a text, which may be part of an address, is a person's name or a collaboration's."""
    return len(text) < 200 and not is_institution(text) and bool(bylines.names(text))


def _unwrapped(text: str) -> list[str]:
    """Join the lines of a wrapped list; keep apart those that hold an author each."""
    lines = [line.strip() for line in text.split("\n") if line.strip()]
    joined = lines[:1]
    running = any(_addressed_names(line) > 1 for line in lines)
    for before, line in pairwise(lines):
        last, first = _SEPARATOR.split(before)[-1], _SEPARATOR.split(line)[0]
        if _MARK.match(line):
            wrapped = True
        elif before.count(",") == line.count(",") == 1 and len(before) < 30:
            wrapped = False  # "Last, First"
        elif last == before or _MARK.match(last[-1:]):
            wrapped = bool(_INITIALS.fullmatch(last.strip()))
        elif is_institution(before) or is_institution(last):
            cut = _INITIALS.fullmatch(last.strip()) or re.search(" (?:of|for|the)$", last)
            wrapped = bool(cut) or (running and len(before) > 50)
        else:
            words = (len(_MARK.sub("", piece).split()) for piece in (last, first))
            wrapped = min(words) < 2 or len(before) > 55 or last.endswith(".")
        joined += [" " if wrapped else "\n", line]
    return "".join(joined).split("\n")


def _addressed_names(line: str) -> int:
    """How many names in a line are followed by an institution."""
    parts = (part.strip() for part in _SEPARATOR.split(line))
    return sum(is_institution(after) and _is_name(name) for name, after in pairwise(parts))


def _alternates(pieces: list[_Piece]) -> bool:
    """Whether every second piece is an institution, so that the others are authors."""
    places = [is_institution(piece.text) and piece.text not in ("UK", "USA") for piece in pieces]
    return len(places) > 3 and places == [False, True] * (len(places) // 2)


def _runs(line: str, notes: Notes) -> list[list[_Piece]]:
    """The names between commas, for each stretch between two "and"s or semicolons.

    An address goes to the name before it. One that is a whole line is left with no name.
    """
    runs: list[list[_Piece]] = []
    last = _Piece("")
    for item in line.split(";"):
        stretches = [_pieces(stretch, notes) for stretch in _AND.split(item)]
        alone = last.text and not last.places and len(stretches) == len(stretches[0]) == 1
        address = False
        for pieces in stretches:
            runs.append([])
            alternates = _alternates(pieces)
            beside = ["and", *(piece.text for piece in pieces), ""]
            for before, piece, after in zip(beside, pieces, beside[2:], strict=False):
                text = piece.text
                if not alone and is_institution(text) and not re.match("(?i)the .*group", text):
                    address = True
                elif address and text and (alternates or _is_name(text)):
                    is_author, sure = bylines.next_author(before, text, after)
                    address = bool(last.text) and not (is_author or alternates)
                    if not (sure or (alternates and pieces[4:])):
                        last.unclear = last.unclear or text
                if text and not address:
                    runs[-1].append(last := piece)
                    continue
                last.marks += piece.marks
                if text and last.places and piece is pieces[0] and pieces is not stretches[0]:
                    text = f"{last.places.pop()[:500]} and {text}"
                last.places += [text] if text else []
    return [run for run in runs if run]


def _pieces(text: str, notes: Notes) -> list[_Piece]:
    """Brackets that follow no name make a piece without text."""
    pieces: list[_Piece] = []
    parts = (part for phrase in _COMMA.split(text) for part in _at_dash(phrase))
    for piece in (piece for part in parts for piece in _at_brackets(part, notes)):
        if re.fullmatch(DEGREE, piece.text):
            before = pieces[-1].text.split() if pieces else []
            is_initials = piece.text in ("M.D.", "M.D", "B.S.", "M.S.", "BS", "MS", "RN")
            if not is_initials or (before[1:] and is_given_name(before[0])):
                piece.text = ""
        suffix = SUFFIX.fullmatch(piece.text) and pieces and not SUFFIX.search(pieces[-1].text)
        if pieces and (suffix or not piece.text):
            pieces[-1].text = f"{pieces[-1].text} {piece.text}".strip()
            pieces[-1].marks = (pieces[-1].marks + piece.marks)[:20]
        elif piece.text or piece.marks:
            pieces.append(piece)
    return pieces


def _at_dash(part: str) -> list[str]:
    """A dash parts "Ann Ash - Leiden University", but not "University of Wisconsin - Madison"."""
    name, *rest = _DASH.split(part, maxsplit=1)
    is_address = rest and is_institution(rest[0]) and not is_institution(name)
    return [name, *rest] if is_address else [part]


def _at_brackets(part: str, notes: Notes) -> list[_Piece]:
    """A bracket may be all that parts two names, or stand inside one: "Wei (Wendy) Lin"."""
    first, *rest = _MARK.split(part)
    if not rest:
        return [_Piece(_tidy(first))]
    pieces = [_Piece(first.strip())]
    for mark, after in zip(rest[::2], map(str.strip, rest[1::2]), strict=True):
        last = pieces[-1]
        inside = last.text and after and not (" " in last.text and " " in after)
        inside = inside and len(last.text) < 100
        nickname = notes.nickname(mark) if inside and not SUFFIX.fullmatch(after) else ""
        last.marks = (last.marks + ("" if nickname else mark))[:20]
        if inside:
            last.text = f"{last.text} {nickname} {after}"
        elif after:
            pieces.append(_Piece(after))
    for piece in pieces:
        piece.text = _tidy(piece.text)
    return pieces


def _tidy(part: str) -> str:
    words = [word for word in re.sub("[{}]", "", part).split() if "@" not in word]
    name = _FILLER.sub("", " ".join(words).strip(" :-–\\").lstrip(". ")).strip()
    name = FULL_STOP.sub("", group_names.restored(name))
    return name if any(map(str.isalpha, name)) else ""


def _people(runs: list[list[_Piece]], notes: Notes, semicolons: bool) -> list[Author]:
    """Put "Last, First" the right way round. Where a pair leaves it open, the list decides."""
    pairs = [
        list(zip(run[::2], run[1::2], strict=True)) if len(run) % 2 == 0 else [] for run in runs
    ]
    verdicts = [[_is_inverted(last.text, given.text) for last, given in some] for some in pairs]
    # Of several pairs between two "and"s, most must be clearly "Last, First".
    verdicts = [
        [] if False in some or (some[1:] and some.count(None) > len(some) / 2) else some
        for some in verdicts
    ]
    paired = len(runs) > 1 and all(len(some) == 1 for some in verdicts)
    usual = semicolons or paired or any(True in some for some in verdicts)
    usual = usual or [[" " in piece.text for piece in run] for run in runs] == [[False, False]]
    people = []
    for run, some, verdict in zip(runs, pairs, verdicts, strict=True):
        if verdict and usual:
            found = [(_turned(a.text, b.text), a.marks + b.marks, b.places) for a, b in some]
        else:
            found = [(parse_name(piece.text), piece.marks, piece.places) for piece in run]
        people += [notes.added(*one) if one[1] or one[2] else one[0] for one in found]
    return _with_trailing_initials(people)


def _turned(last: str, given: str) -> Author:
    given, _, suffix = given.rpartition(" ") if SUFFIX.search(given) else (given, "", "")
    last, _, early = last.rpartition(" ") if SUFFIX.search(last) else (last, "", "")
    return person(last, given, f"{early} {suffix}".strip())


def _is_inverted(last: str, given: str) -> bool | None:
    """None if it may be one person or two, as "Suryani, Ann Ash" and "Doe, Jane Ash" may."""
    if is_group(last) or is_group(given) or not re.search("[A-Za-zΑ-я]", last):
        return False
    last, given = (SUFFIX.sub("", part).strip() for part in (last, given))
    if _INITIALS.fullmatch(given) or (re.fullmatch("[A-Z]{2}", given) and not last.isupper()):
        return True
    family, first = _PARTICLE.sub("", last).split(), given.replace(".", ". ").split()
    if not (family and first) or "." in last:
        return False
    if last[0].islower() and family != last.split():
        return True  # "van Dam, Jan" is one person, but "Bin Wang, Elcio Abdalla" are two
    ends_in_initial = bool(_INITIALS.fullmatch(first[-1]))
    all_given = ends_in_initial or (len(first) < 3 and is_given_name(first[-1]))
    if " " not in last:
        return all_given or None
    if len(family) > 1 and (is_given_name(family[0]) or _INITIALS.fullmatch(family[-1])):
        return False
    if len(first) == 1 or ends_in_initial:
        return all_given or len(family) == 1 or None
    return None if is_given_name(first[0]) or all_given else False


def _with_trailing_initials(people: list[Author]) -> list[Author]:
    """In "Smith JA, Jones MA", the first name shows that MA is no family name."""
    ends = [re.fullmatch(r"(.+[^\W\dA-Z]) ([A-Z]{1,3})", a.name) for a in people if not a.group]
    if not all(ends) or all(a.name.endswith(a.family) for a in people):
        return people
    parts = [a.name.rpartition(" ") for a in people]
    return [
        a if a.group else replace(a, family=family, given=initials)
        for a, (family, _, initials) in zip(people, parts, strict=True)
    ]
