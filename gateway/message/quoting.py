"""Tells the lines that a sender wrote from those of quoted, earlier or forwarded mail.

Our own mail is known by its words, however it is introduced. Other people's is known by its shape.
"""

import re
import zlib
from array import array
from dataclasses import dataclass
from enum import Enum, auto
from itertools import islice, takewhile

WIDTH = 400  # patterns look at no more of a line than this
_RUN = 3  # words to a hash
_OPENING = 4  # hashes by which a quotation's start is found
_MOST_CHARACTERS = 100_000  # that are compared with what we sent

_WORD = re.compile(r"<mailto:\S*>|<?https?://\S*|([^\W_]+)")  # mail programs rewrite links
_DAY = re.compile(r"\b(?:19|20)\d\d(?![\d.]\d{3})|\b\d\d?[./]\d\d?[./]\d\d\b")
_TIME = re.compile(rf"\d:\d\d|{_DAY.pattern}")
_WROTE = re.compile(
    r"wrote|writes|quoting|schrieb|écrit|escribi|escreveu|scritto|schreef|skrev|kirjoitti|napisa"
    r"|pisze|napsal|írta|yazdı|написа|пише|έγραψε|写道|寫道|書きました|작성|@",
    re.I,
)
_LABEL = re.compile(r"\*?([^\W\d][\w .-]{0,20}?)\*? ?[:：](?!//)")
_FROM = re.compile(r"from|von|de|da|van|od|fra|från|kimden|от|від|από|发件人|寄件者|差出人", re.I)
_FIELD = re.compile(r"(?i)\W*(?:title|authors?|abstract|comments?|embargo|notes?)\b")
_DASHED = re.compile(r"-{2,} ?[^-]{3,110}-{2,}$")
_MARKER = re.compile(
    r"-{5}.{0,30}(?:origina?l|forward|urspr|weitergeleitet|origine|transféré|reenviado|inoltrato)"
    r"|begin forwarded message:",
    re.I,
)


class Origin(Enum):
    OWN = auto()
    INTRODUCTION = auto()  # "On DATE, NAME wrote:", or a block of headers
    QUOTED = auto()  # someone else's, or unknown
    OURS = auto()
    EDITED = auto()  # inside our mail, but not as we sent it


@dataclass(frozen=True)
class Ours:
    """What is known of the mail that a sender may be quoting."""

    name: str = ""
    address: str = ""
    fingerprints: tuple[bytes, ...] = ()

    def named_in(self, text: str) -> bool:
        return any(name and name.lower() in text.lower() for name in (self.name, self.address))


def fingerprint(text: str, *, whole: bool) -> bytes:
    """Hashes of a text's runs of words, which outlast any wrapping; or just of its first few."""
    if whole:
        words = _words(text[:_MOST_CHARACTERS])
    else:
        found = (word[1] for word in _WORD.finditer(text[:600].lower()) if word[1])
        words = list(islice(found, _OPENING + _RUN - 1))
    return array("I", _hashes(words)).tobytes()


def _words(text: str) -> list[str]:
    return list(filter(None, _WORD.findall(text.lower())))


def _hashes(words: list[str]) -> list[int]:
    runs = (" ".join(words[at : at + _RUN]) for at in range(len(words) - _RUN + 1))
    return [zlib.crc32(run.encode()) for run in runs]


def origins(lines: list[str], ours: Ours) -> list[Origin]:
    """Who wrote each line."""
    heads = [line[:WIDTH].strip() for line in lines]
    found = [Origin.QUOTED if _is_marked(heads, at) else Origin.OWN for at in range(len(heads))]
    opening, as_sent = _compare(lines, ours)
    for at, head in enumerate(heads[:opening]):
        if found[at] is Origin.QUOTED:
            if not at or found[at - 1] is not Origin.QUOTED:
                _mark_introduction(heads, found, at, ours)
        elif head and (end := _unmarked_introduction(heads, at, ours)):
            below = Origin.OURS if ours.named_in(_author_in(heads[at:end])) else Origin.QUOTED
            found[at:] = [Origin.INTRODUCTION] * (end - at) + [below] * (len(heads) - end)
            _mark_introduction(heads, found, at, ours, only_rules=True)
            break
    if opening is None:
        return found
    _mark_introduction(heads, found, opening, ours)
    is_marked = heads[opening].startswith(">")
    for at in range(opening, len(heads)):
        if heads[at].startswith(">"):
            found[at] = Origin.OURS
        elif is_marked:  # but a mail program may leave the marks off the lines that it wraps
            found[at] = Origin.OURS if as_sent.get(at) is Origin.OURS else found[at]
        else:
            found[at] = as_sent.get(at, Origin.OURS)
    return found


def _is_marked(heads: list[str], at: int) -> bool:
    """A wrapped abstract may well have a line that begins "> 5 GeV"."""
    if not heads[at].startswith(">"):
        return False
    beside = heads[max(at - 1, 0) : at] + heads[at + 1 : at + 2]
    wrapped = at and heads[at - 1] and re.match(r"> ?[\d$]", heads[at])
    return not wrapped or any(line.startswith(">") for line in beside)


def _compare(lines: list[str], ours: Ours) -> tuple[int | None, dict[int, Origin]]:
    """The line at which one of our mails begins; and, if all of it is known, the later lines."""
    words: list[str] = []
    places: list[int] = []
    for at, line in enumerate(lines if ours.fingerprints else ()):
        words += (new := _words(line[: max(0, _MOST_CHARACTERS - len(words) * 5)]))
        places += [at] * len(new)
    hashes, mails = _hashes(words), [array("I", sent).tolist() for sent in ours.fingerprints]
    starts = (at for at in range(len(hashes)) if not at or places[at] != places[at - 1])
    for start in starts:
        opening = hashes[start : start + _OPENING]
        if known := {hash for mail in mails if mail[:_OPENING] == opening for hash in mail}:
            break
    else:
        return None, {}
    if len(known) <= _OPENING:
        return places[start], {}
    covered = {
        at + n for at in range(start, len(hashes)) if hashes[at] in known for n in range(_RUN)
    }
    changed = {places[at] for at in range(start, len(words)) if at not in covered}
    last = max((places[at] for at in covered if places[at] not in changed), default=places[start])
    inside = {at: Origin.EDITED if at in changed else Origin.OURS for at in range(last + 1)}
    return places[start], inside | dict.fromkeys(range(last + 1, len(lines)), Origin.OWN)


def _mark_introduction(
    heads: list[str], found: list[Origin], quote: int, ours: Ours, *, only_rules: bool = False
) -> None:
    """Mark what stands above a quotation to introduce it: up to three lines, if it is wrapped."""
    end = quote
    while end and found[end - 1] is Origin.OWN and not _WORD.search(heads[end - 1]):
        end -= 1
    start, shown = end, 0
    for at in range(end - 1, max(end - 4, -1), -1):
        if only_rules or not heads[at] or found[at] is not Origin.OWN:
            break
        text = " ".join(heads[at:end])
        who = "@" in text or ours.named_in(text)
        signs = bool(_TIME.search(text)) + who + bool(_WROTE.search(text) or who)
        enough = signs >= (1 if text.endswith((":", "：")) else 3)
        if enough and signs > shown and (at == end - 1 or len(heads[at]) > 35):
            start, shown = at, signs
    found[start:quote] = [Origin.INTRODUCTION] * (quote - start)


def _unmarked_introduction(heads: list[str], at: int, ours: Ours) -> int:
    """Where an introduction that begins at this line ends, if all below it is quoted; else 0."""
    head, first = heads[at], at + bool(_DASHED.match(heads[at]) or _MARKER.match(heads[at]))
    while at < first < min(at + 3, len(heads)) and not heads[first]:
        first += 1
    if _is_header_block(heads[first : first + 6], introduced=first > at):
        return next((n for n in range(first, len(heads)) if not _is_header(heads, n)), len(heads))
    if _MARKER.match(head):
        return at + 1
    for end in range(at + 1, min(at + 4, len(heads) + 1)):
        text = " ".join(heads[at:end])
        if not heads[end - 1] or (end > at + 1 and not _may_wrap(heads, at, ours)):
            break
        is_whole = text.endswith((":", "：", "--")) or not any(heads[end : end + 1])
        if is_attribution(text) or (is_whole and _names_us(text, ours)):
            below = next(filter(None, heads[end : end + 5]), "")
            return 0 if below.startswith(">") else end
    return 0


def _names_us(text: str, ours: Ours) -> bool:
    """Whether a line, in any language, gives us as the author of what follows."""
    as_mailbox = ours.address and re.search(rf"[<:]{re.escape(ours.address)}\b", text, re.I)
    if text.endswith((":", "：")):
        return bool(as_mailbox or (ours.named_in(text) and _TIME.search(text)))
    return bool(as_mailbox and (text.startswith("--") or _TIME.search(text)))


def _may_wrap(heads: list[str], at: int, ours: Ours) -> bool:
    head = heads[at]
    begins = not at or not heads[at - 1]
    return (
        begins and len(head) > 35 and head[-1] not in ".!?" and (ours.named_in(head) or "@" in head)
    )


def is_attribution(line: str) -> bool:
    """Whether a line has the shape of "On DATE, NAME wrote:"."""
    return bool(line.endswith((":", "：")) and _DAY.search(line) and _WROTE.search(line))


def _is_header(heads: list[str], at: int) -> bool:
    return bool(_LABEL.match(heads[at]) and not _FIELD.match(heads[at]))


def _is_header_block(block: list[str], *, introduced: bool) -> bool:
    """From, Sent, To and Subject lines, in any order and whatever their labels are called."""
    labelled = list(takewhile(lambda line: line and not _FIELD.match(line), block))
    labels = [label[1] for line in labelled if (label := _LABEL.match(line))]
    if len(labels) < 3 or not _LABEL.match(block[0]) or "arxiv" in labels[0].lower():
        return False
    text = " ".join(labelled)
    is_record = any(label.startswith("Date (") or label == "Paper" for label in labels)
    dated = "@" in text and re.search(r"\d:\d\d", text)
    return not is_record and bool(introduced or dated or _FROM.fullmatch(labels[0]))


def _author_in(introduction: list[str]) -> str:
    """Without the recipients, among whom a forwarded submission has our address."""
    labelled = [line for line in introduction if _LABEL.match(line)]
    if len(labelled) < 3:
        return " ".join(introduction).partition("To:")[0]
    return next((line for line in labelled if "@" in line or _FROM.match(line)), "")
