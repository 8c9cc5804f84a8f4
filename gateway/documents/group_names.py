"""Keeps the names of groups whole while a list of authors is split."""

import re

from gateway.documents.author_notes import MARK
from gateway.documents.names import ACRONYM, GROUP, is_given_name, is_institution

ON_BEHALF = r"\s(?=(?:for|on behalf of) the )"

# In a group's name these would be taken for separators or footnote marks (the "a" is that of
# "and"), so private-use characters stand in for them while the list is split.
_HIDDEN = "0123456789$&,a"
_STAND_INS = "".join(chr(0xE000 + n) for n in range(len(_HIDDEN)))
_HIDE, _SHOW = str.maketrans(_HIDDEN, _STAND_INS), str.maketrans(_STAND_INS, _HIDDEN)
_PHRASE_END = re.compile(rf"([,;:]|{MARK}|{ON_BEHALF}|\n(?! *+(?i:collaboration|consortium)))")
_LISTED_IN_NAME = re.compile(r"\b[Tt]he \w{1,30}+(?:, \w{1,30}+){1,4},?(?= (?:and|&) )")


def protected(text: str) -> str:
    """Keep "D0 Collaboration" and "The Ice and Snow Consortium" whole, until `restored`."""
    text = re.sub(f"[{_STAND_INS}]", "", text)
    if not (GROUP.search(text) or re.search(r"[A-Z]-?\d", text)):
        return text
    phrases = _PHRASE_END.split(_LISTED_IN_NAME.sub(lambda m: m[0].replace(",", _hide(",")), text))
    for at in range(0, len(phrases), 2):
        if len(phrases[at]) < 300 and GROUP.search(phrases[at]):
            separator, following = phrases[at + 1 : at + 3] or ("", "")
            goes_on = separator in (",", ";", "\n") and bool(following.strip())
            phrases[at] = _phrase_protected(phrases[at], goes_on)
        elif found := ACRONYM.match(phrases[at].strip()):
            phrases[at] = phrases[at].replace(found[0], _hide(found[0]), 1)
    return "".join(phrases)


def restored(name: str) -> str:
    return name.translate(_SHOW)


def _phrase_protected(phrase: str, goes_on: bool) -> str:
    first, *rest = re.split(r"(\s(?:and|&)\s)", phrase)
    parts = [first]
    for conjunction, after in zip(rest[::2], rest[1::2], strict=True):
        if _is_one_group(parts[-1].strip(), after.strip(), goes_on):
            parts[-1] += _hide(conjunction.replace("\n", " ")) + after
        else:
            parts += [conjunction, after]
    own = re.compile(r"^\s*+\d{1,2}[.)] |\$\^[^$]*+\$|\d++\W*+$|(\d|\$[^$]*+\$|(?<=\w)&(?=\w))")
    return "".join(
        own.sub(lambda m: _hide(m[0]) if m[1] else m[0], part.replace("\n", " "))
        if GROUP.search(part)
        else part
        for part in parts
    )


def _is_one_group(before: str, after: str, goes_on: bool) -> bool:
    """Whether the "and" between two texts is in a group's name. A list's "and" comes last."""
    if not before or re.match(r"(?i)the |\w\.", after):
        return False
    if found := GROUP.search(before):  # "Committee on Ice and Snow"
        open_ended = re.search(r" (?:of|for|on) ", before[found.end() :])
        return bool(open_ended) and not is_given_name(after.partition(" ")[0])
    if not GROUP.search(after) or "." in before:
        return False
    if re.match(r"(?i)(?:(?:for|on behalf of) )?the ", before) or is_institution(before):
        return True
    return (goes_on or " " not in before) and not is_given_name(before.split()[0])


def _hide(text: str) -> str:
    return text.translate(_HIDE)
