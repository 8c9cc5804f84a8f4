"""Knows the lines with which mail programs introduce quoted, earlier or forwarded mail."""

import re

WIDTH = 400  # patterns look at no more of a line than this

_TIME = re.compile(r"\d:\d\d|\b\d\d?[./]\d\d?[./]\d\d(?:\d\d)?\b|\b20\d\d-\d\d-\d\d")
_WROTE = re.compile(
    r"wrote|writes|quoting|schrieb|écrit|escribi|escreveu|scritto|schreef|skrev|kirjoitti|napisa"
    r"|pisze|napsal|írta|yazdı|написа|пише|έγραψε|写道|寫道|書きました|작성|@",
    re.I,
)
_OPENING = re.compile(r"(?:On|Am|Le|El|Il|Op|Em|Den|Dne|W dniu) .*\d")
_LABEL = re.compile(r"\*?([^\W\d][\w .-]{0,20}?)\*? ?[:：](?!//)")
_FROM = re.compile(
    r"from|von|de|da|van|od|fra|från|lähettäjä|feladó|kimden|от|від|από"
    r"|发件人|寄件者|差出人|보낸 사람",
    re.I,
)
_MARKER = re.compile(
    r"-{2,} ?[^-]{0,30}(?:original|forwarded|urspr|weitergeleitet|origine|transféré|reenviado"
    r"|inoltrato|oorspronkelijk|исходное|пересылаемое|原始|元の)[^-]{0,80}-{2,}$"
    r"|begin forwarded message:",
    re.I,
)


def is_marker(line: str) -> bool:
    """Whether a line is "-----Original Message-----" or the like."""
    return bool(_MARKER.match(line))


def is_from_line(line: str) -> bool:
    return bool((label := _LABEL.match(line)) and _FROM.fullmatch(label[1]))


def is_header_block(first: str, following: list[str]) -> bool:
    """Outlook's From, Sent, To and Subject lines, whatever their labels are called."""
    if not _LABEL.match(first):
        return False
    labelled = [line for line in following if _LABEL.match(line)]
    return len(labelled) >= 2 and bool(
        is_from_line(first)
        or ("@" in first and any(_TIME.search(line) for line in labelled[:3]))
        or (_TIME.search(first) and _LABEL.match(following[0]) and "@" in following[0])
    )


def is_attribution(line: str) -> bool:
    """Whether a line has the shape of "On DATE, NAME wrote:"."""
    return bool(line.endswith((":", "：")) and _TIME.search(line) and _WROTE.search(line))


def drop_attribution(kept: list[str]) -> None:
    """Remove "On DATE, NAME wrote:", which may be wrapped, from the end of the lines."""
    while kept and not kept[-1]:
        kept.pop()
    last = kept[-1][-WIDTH:] if kept else ""
    dated = _TIME.search(last)
    wrote = _WROTE.search(last)
    if (dated and wrote) or (last.endswith((":", "：")) and (dated or wrote)):
        kept.pop()
        above = kept[-1][:WIDTH] if kept else ""
        if not dated and (_TIME.search(above) or _OPENING.match(above)):
            kept.pop()
