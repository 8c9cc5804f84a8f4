"""A title page that is set by hand in TeX, as the lines that it would roughly print."""

import re
import textwrap
from dataclasses import dataclass, replace

from gateway.documents.markup import plain, without
from gateway.documents.pdf import GAP, RAISED, Line

LEFT, WIDTH = 80, 440  # of the text, in points

_SIZES = {"tiny": 6, "scriptsize": 8, "footnotesize": 9, "small": 10, "normalsize": 11}
_SIZES |= {"large": 13, "Large": 16, "LARGE": 19, "huge": 23, "Huge": 26}
_FONTS = {"bf": "Bold", "it": "Italic", "sl": "Italic", "em": "Italic", "sc": "Caps", "rm": "Roman"}
_MARK = re.compile(
    r"\$(?:\\[,;! ]|\{\s*\}|[\s{])*+\^[^$]{1,60}\$|\\(?:textsuperscript|inst)\s*\{[^{}]{0,40}\}|"
    r"\$\\(?:d?dag(?:ger)?|ast|star)\$"
)
_ELEMENT = re.compile(r"[A-Z][a-z]?\b(?![.'])")  # a superscript before it is an isotope's
_TOKEN = re.compile(
    r"(?P<maths>\$[^$]{1,300}\$)|(?P<blank>\n\s*\n|\\(?:par|vfill|(?:big|med|small)skip)\b|"
    r"\\vspace\*?\s*\{[^{}]{0,40}\}|"
    r"\\v(?:skip|glue)\s*[-\d.]*\s*(?:true ?)?(?:pt|[cm]m|in|e[mx])?)|"
    r"(?P<newline>\\\\\*?(?:\s*\[[^\]]{0,20}\])?|\\(?:newline|linebreak|cr|break)\b)|"
    r"(?P<gap>\\(?:q?quad|hfill|and)\b|\\hspace\*?\{[^{}]{0,30}\}|&)|"
    r"\\(?P<edge>begin|end)\s*\{(?P<environment>[\w*]+)\}"
    r"(?:(?:\[\w{1,3}\])?\{(?:[lcr|@ ]{1,20}|[\d.]{0,5}(?:\\\w{1,12}|[a-z]{2})?)\})?|"  # its layout
    r"\\(?P<name>[A-Za-z]+)\*?\s*|\\.|[{}]"
)
_HELD, _GAP = "\ue000", "\ue001"  # stand for a mark and a wide space while the markup is taken out


@dataclass(frozen=True)
class _Type:
    size: float = 11
    font: str = "Roman"
    centred: bool = False
    is_line: bool = False  # the group is a line of its own, as after \centerline


def with_marks(tex: str, *, maths: bool = False) -> str:
    """Plain text in which footnote marks are superscripts, as in a PDF's line."""
    marked = _MARK.sub(lambda m: m[0] if _ELEMENT.match(tex, m.end()) else _HELD, tex)
    return plain(marked, maths=maths).replace(_HELD, f"{RAISED}*{RAISED}")


def lines(tex: str) -> list[Line]:
    tex = without(tex, r"thanks\w*|footnote(?:text)?|foot")
    page, stack, pending = _Page(), [_Type()], None
    at = 0
    for token in _TOKEN.finditer(tex):
        page.write(tex[at : token.start()], stack[-1])
        at, name = token.end(), token["name"] or token["environment"] or ""
        if token["blank"] or token["newline"]:
            page.end_line(8 if token["blank"] else 0)
        elif token["gap"]:
            page.write(f" {_GAP} ", stack[-1])
        elif token["edge"] == "begin":
            page.end_line(0 if name in _SIZES else 8)
            stack.append(_changed(stack[-1], name))
            if name == "abstract":
                page.write("Abstract", _Type(font="Bold", centred=True))
                page.end_line(4)
        elif token[0] == "{":
            page.write("{", stack[-1])
            stack.append(pending or replace(stack[-1], is_line=False))
            pending = None
        elif token[0] == "}" or token["edge"]:
            page.write("}", stack[-1])
            if stack[-1].is_line or token["edge"]:
                page.end_line(8 if token["edge"] else 0)
            del stack[max(len(stack) - 1, 1) :]
        elif name in ("centerline", "leftline", "rightline", "section", "newsec"):
            page.end_line(0 if name.endswith("line") else 14)
            pending = replace(_changed(stack[-1], name), is_line=True)
        elif name.startswith("text") and name[4:] in _FONTS:
            pending = replace(stack[-1], font=_FONTS[name[4:]], is_line=False)
        else:
            page.write(token[0], stack[-1])
            stack[-1] = _changed(stack[-1], name)
    page.write(tex[at:], stack[-1])
    page.end_line(0)
    return page.lines


def _changed(type: _Type, name: str) -> _Type:
    if name in ("section", "newsec"):
        return _Type(14, "Bold")
    font = _FONTS.get(re.sub("series|shape|family", "", name), type.font)
    centred = type.centred or name.startswith("center")
    return replace(type, size=_SIZES.get(name, type.size), font=font, centred=centred)


class _Page:
    def __init__(self) -> None:
        self.lines: list[Line] = []
        self._tex, self._y, self._space = "", 90.0, 0.0
        self._type: _Type | None = None  # that of the line's first word

    def write(self, tex: str, type: _Type) -> None:
        self._tex += tex
        if self._type is None and re.match(r"(?![\\$]).*?[^\W\d]{2}", tex, re.S):
            self._type = type if plain(self._tex) else None

    def end_line(self, space: float) -> None:
        text, type = with_marks(self._tex, maths=True), self._type or _Type()
        self._tex, self._type = "", None
        for row in textwrap.wrap(
            text,
            int(WIDTH / type.size * 2.1),
            break_long_words=False,
            break_on_hyphens=False,
            replace_whitespace=False,
        ):
            if row := row.strip(_GAP + " ").replace(_GAP, GAP):
                self._y, self._space = self._y + self._space + type.size * 1.25, 0
                width = min(len(row) * type.size / 2.1, WIDTH)
                left = LEFT + (WIDTH - width) / 2 * type.centred
                page, y = divmod(self._y, 760)
                self.lines.append(Line(row, int(page), left, left + width, y, type.size, type.font))
        self._space = min(self._space + space, 24)
