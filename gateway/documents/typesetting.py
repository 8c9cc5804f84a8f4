"""Titles and abstracts as HTML or text. TeX that cannot be set stays as the author wrote it."""

import re
from collections.abc import Iterator

from markupsafe import Markup, escape

from gateway.documents import formulas, mathml
from gateway.documents.formulas import Formula
from gateway.documents.tex_accents import untex

SHORT = 14  # a formula of no more symbols fits any line

_PLACE = "\ufffc"  # stands for a formula while the prose around it is read
_INNER = rf"(?:[^{{}}{_PLACE}]|\{{[^{{}}{_PLACE}]{{0,200}}+\}}){{0,200}}+"
_STYLED = re.compile(
    r"(?:\\(?:emph|text(?:it|bf|rm|sc|sf|sl|tt)|text|[mh]box|url) ?\{"
    r"|(?<![_^])\{ ?\\(?:it|em|bf|rm|sc|sf|sl|tt)\b ?)"
    r"((?:[^{}]|\{[^{}]{0,200}+\}){0,400}+)\}"
)
_SCRIPT = rf"[_^](?:\{{{_INNER}\}}|\\[A-Za-z]++|(?:-?\d++|[^\W_]|[*+-])(?![^\W\d_]|[.@]\w))"
# Older abstracts have formulas with no dollar signs: \alpha, {\cal N}, and the 5 of AdS_5.
_BARE = re.compile(
    rf"""(?P<address>(?<![^\s(])(?:https?://|www\.)[^\s{_PLACE}]++) | \\(?P<escaped>[%&#_${{}}])
       | (?P<space>\\[ ,;:\\]|\\(?:it|em|bf|rm|sc|sf|sl|tt)\b[ ]?) | (?P<nothing>\\[-/!])
       | (?<=[\w.{_PLACE}])(?P<typed>--|~)(?=[\w\\{_PLACE}])
       | (?P<formula>
           (?: \{{(?=[^{{}}\\]{{0,200}}+\\){_INNER}\}}
             | \\(?:bar|hat|tilde|vec|sqrt|cal|Bbb|math[a-z]++)[ ]\\?[A-Za-z]++
             | \\[A-Za-z]++(?:\{{{_INNER}\}}){{0,3}}+
             | (?<=[\w)\]}}]){_SCRIPT}
           ) (?:{_SCRIPT})?+ )
       | {_PLACE}""",
    re.VERBOSE,
)
# Browsers would begin a line with the comma after a formula.
_BEFORE_STOP = re.compile(r"<math>(?:[^<]++|<(?!/math>))*+</math>[,.;:)-]+")
_UNBRACED = re.compile(r"([_^])(-?\d+)")


def as_html(text: str) -> Markup:
    """With formulas in MathML."""
    html = "".join(
        escape(written) if set_as is None else _fitted(set_as) for written, set_as in _pieces(text)
    )
    return Markup(_BEFORE_STOP.sub(r'<span class="tied">\g<0></span>', html))


def as_text(text: str) -> str:
    """With formulas in Unicode, for mail programs and a window's title, which show no MathML."""
    line = ""
    open_script = False
    for written, set_as in _pieces(text):
        if piece := (set_as and mathml.as_text(set_as)) or written:
            if open_script and piece[0].isalnum():  # Si$_x$C is not Si_xC
                line = f"{line[:-1]}({line[-1]})"
            line += piece
            open_script = bool(set_as) and piece[-2:-1] in ("_", "^")
    return line


def _fitted(set_as: str) -> Markup:
    """A formula that may be wider than a phone gets a box in which it wraps, or else scrolls."""
    if len(Markup(set_as).striptags()) <= SHORT:
        return Markup(set_as)
    return Markup(f'<span class="wide">{mathml.in_runs(set_as)}</span>')


def _pieces(text: str) -> Iterator[tuple[str, str | None]]:
    """Each run of prose or formula as text, with its MathML if it has any."""
    pieces = formulas.split(text.replace(_PLACE, ""))
    marked = (piece for piece in pieces if isinstance(piece, Formula))
    prose = _PLACE.join(untex(piece) for piece in pieces if isinstance(piece, str))
    prose = re.sub(r"``([^`]{1,200}?)(?:''|\")", r"“\1”", prose)
    prose, start = _STYLED.sub(r"\1", _STYLED.sub(r"\1", prose)), 0
    for found in _BARE.finditer(prose):
        yield prose[start : found.start()], None
        start = found.end()
        if found[0] == _PLACE:
            formula = next(marked)
            yield formula.written, mathml.from_tex(formula.tex, display=formula.display)
        elif found["formula"]:
            yield found[0], mathml.from_tex(_UNBRACED.sub(r"\1{\2}", found[0]))
        elif found["typed"]:
            yield "\xa0" if found[0] == "~" else "–", None
        else:
            yield found["address"] or found["escaped"] or (" " if found["space"] else ""), None
    yield prose[start:], None
