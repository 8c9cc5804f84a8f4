"""Tells the formulas of a title or an abstract from its prose, in linear time."""

import re
from dataclasses import dataclass

MAX_LENGTH = 2000  # of a formula, in TeX's tokens

_BOX = r"\\(?:text[a-z]{0,2}|[mh]box) ?\{[^{}]{0,200}+\}"  # may hold dollar signs of its own
_MARKED = re.compile(
    rf"""\$\$ (?P<display>(?:{_BOX}|[^$\\]|\\.){{1,{MAX_LENGTH}}}+) \$\$
       | \$ (?P<dollars>(?:{_BOX}|[^$\\]|\\.){{1,{MAX_LENGTH}}}+) \$
       | \\\( (?P<inline>(?:[^\\]|\\[^()]){{1,{MAX_LENGTH}}}+) \\\)
       | \\\[ (?P<brackets>(?:[^\\]|\\[^][]){{1,{MAX_LENGTH}}}+) \\\]
       | (?P<environment>\\begin\{{(?P<name>(?:equation|align|eqnarray|gather|multline)\*?)\}}
           (?:(?!\\(?:begin|end)\{{(?P=name)\}}).){{1,{MAX_LENGTH}}}+ \\end\{{(?P=name)\}})
       | \\.""",
    re.VERBOSE | re.DOTALL,
)
_TEX = re.compile(r"\\[A-Za-z]|[_^{=<>]")
_WORD = re.compile(r"(?<![^\s/-])[^\W\d_]{2,}+(?![^\s,.;:)])|[,.;] $")


@dataclass(frozen=True)
class Formula:
    written: str  # with its dollar signs or other delimiters
    tex: str  # without them
    display: bool = False


def split(text: str) -> list[str | Formula]:
    """Prose and formulas in turn, with prose, which may be empty, at both ends."""
    pieces: list[str | Formula] = []
    start = at = 0
    while found := _MARKED.search(text, at):
        at = found.end()
        if found.lastgroup == "dollars" and _is_price(found):
            at = found.start() + 1
        elif kind := found.lastgroup:
            formula = Formula(found[0], found[kind], kind not in ("dollars", "inline"))
            pieces += [text[start : found.start()], formula]
            start = at
    return [*pieces, text[start:]]


def _is_price(found: re.Match[str]) -> bool:
    """Whether the first dollar sign is money, as in "$5 to $10", "$5-$10" or "5$ or 10$"."""
    between, text = found["dollars"], found.string
    if _TEX.search(between):
        return False
    before, after = text[found.start() - 1 : found.start()], text[found.end() : found.end() + 2]
    has_words = bool(_WORD.search(between))
    if between.lstrip()[:1].isdigit():
        if after.lstrip()[:1].isdigit() and has_words:
            return True
        return between[-1] in " (-–/" and (has_words or after[:1].isdigit())
    return before.isdigit() and between[0] in " ,.;)/" and has_words
