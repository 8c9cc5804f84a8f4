"""One formula as MathML, by math-core, and that MathML as a line of Unicode text."""

import html
import re
from itertools import pairwise
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from math_core import LatexError, LatexToMathML

MAX_TAGS = 1500  # with fewer, it is shallow enough for ElementTree to write

# Commands of LaTeX, AMS-TeX and AASTeX that the library lacks. An author's own are not guessed at.
_MACROS = {
    "mbox": r"\text{#1}",
    "hbox": r"\text{#1}",
    "emph": r"\textit{#1}",
    "ensuremath": "{#1}",
    "mathds": r"\mathbb{#1}",
    "Cal": r"\mathcal{#1}",
    "textless": "<",
    "textgreater": ">",
    "eqno": r"\qquad",
    "slash": "/",
    "arrowvert": "|",
    "arcsec": "''",
    "arcmin": "'",
    "la": r"\lesssim",
    "ga": r"\gtrsim",
}
_CONVERTER = LatexToMathML(
    macros=_MACROS, allow_unreliable_rendering=True, fancy_error=False, max_expansions=100
)
# An author's % is a percentage, not a comment. Without #, no definition can double itself.
_LITERAL = re.compile(r"(\\.)|([%#])", re.S)
NOT_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")  # XML 1.0, 2.2
_NUMBERED = re.compile(r"(\\(?:begin|end)\{(?:equation|align|eqnarray|gather|multline))\}")
# The library would print the length in \\[2mm].
_ROW_SPACING = re.compile(r"(\\\\)\[-?[\d.]+ ?(?:[cm]m|pt|e[mx]|in)\]")
_ANGLE = re.compile(r"(\\(?:left|right|[bB]igg?[lr]?)) ?([<>])")
_STYLE = re.compile(r' style="(?:text-align: (left|right))?[^"]*"(?=[^<>]*>)')

_BREAKS = frozenset("=≠<>≤≥≈∼≃≡∝→↦⇒∈⊂⊆+−±×⊗⊕,")

_SCRIPTS = {
    "^": dict(zip("0123456789+−=()ni′″‴*∗∘†", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁼⁽⁾ⁿⁱ′″‴**°†", strict=True)),
    "_": dict(zip("0123456789+−=()", "₀₁₂₃₄₅₆₇₈₉₊₋₌₍₎", strict=True)),
}
_SIGNS = {"msub": "_", "msup": "^", "msubsup": "_^", "munder": "_", "munderover": "_^"}
_ACCENTS = dict(
    zip("¯‾\u0332^ˆ~˜˙¨→ˇ", "\u0304\u0305\u0305\u0302\u0302\u0303\u0303\u0307\u0308\u20d7\u030c",
        strict=True)
)  # fmt: skip
_UNSEEN = dict.fromkeys([0xFE00, 0xFE01, 0x2062, 0x2063]) | {0x2061: " ", 0xA0: " "}
_OPEN_ENDED = re.compile(r"[√^_][\w.]+$")  # what follows would seem to belong to it
_ATOM = re.compile(r"[\d.]+|.[\u0300-\u036f\u20d7]?|\([^()]*\)")


def from_tex(tex: str, *, display: bool = False) -> str | None:
    """None if the library cannot set it. All of the author's text in it is escaped."""
    tex = _LITERAL.sub(lambda found: found[1] or f"\\{found[2]}", tex)
    tex = _ROW_SPACING.sub(r"\1", tex)
    tex = _ANGLE.sub(lambda found: found[1] + (r"\langle ", r"\rangle ")[found[2] == ">"], tex)
    try:
        mathml = _CONVERTER.convert_with_local_state(
            _NUMBERED.sub(r"\1*}", tex), displaystyle=display
        )
    except (LatexError, UnicodeEncodeError):
        return None
    if mathml.count("<") > MAX_TAGS or NOT_XML.search(tex):
        return None
    if re.search(r"<a |<[^<>]* id=", mathml):  # \eqref and \label, which mean nothing here
        return None
    # The pages' security policy forbids style attributes.
    mathml = _STYLE.sub(lambda found: f' class="{found[1]}"' if found[1] else "", mathml)
    return re.sub(r"&(?!lt;|gt;|amp;|quot;)\w+;", lambda name: html.unescape(name[0]), mathml)


def in_runs(mathml: str) -> str:
    """Grouped into runs that end in a relation or a sign. Browsers break no line by themselves."""
    whole = ElementTree.fromstring(mathml)
    runs = [Element("mrow")]
    for node in whole:
        runs[-1].append(node)
        if node.tag == "mo" and node.text in _BREAKS and not node.attrib and len(runs[-1]) > 1:
            runs.append(Element("mrow"))
    whole[:] = [run for run in runs if len(run)]
    return ElementTree.tostring(whole, "unicode", short_empty_elements=False)


def as_text(mathml: str) -> str | None:
    """With brackets wherever the layout did the grouping. None if one line cannot say it."""
    try:
        return " ".join(_line(ElementTree.fromstring(mathml), alone=True).split())
    except (ValueError, RecursionError):
        return None


def _line(node: Element, *, alone: bool = False) -> str:
    if node.tag in ("math", "mrow", "mstyle", "mpadded"):
        parts = [_line(child, alone=alone and len(node) == 1) for child in node]
        return "".join(
            f"({part})" if _OPEN_ENDED.search(part) and following[:1].isalnum() else part
            for part, following in pairwise([*filter(None, parts), ""])
        )
    parts = [_line(child) for child in node]
    match node.tag:
        case "mi" | "mn" | "mo" | "mtext":
            return (node.text or "").translate(_UNSEEN)
        case "mspace" | "mphantom":
            return " " if node.get("width") else ""
        case "mfrac" if "linethickness" not in node.attrib:
            fraction = "/".join(map(_grouped, parts))
            return fraction if alone else f"({fraction})"
        case "msqrt":
            return f"√{_grouped(''.join(parts))}"
        case "mover" if parts[1] in _ACCENTS and node.get("accent"):
            return "".join(letter + _ACCENTS[parts[1]] for letter in parts[0])
        case tag if tag in _SIGNS:
            base = _grouped(parts[0]) if node[0].tag in ("msqrt", *_SIGNS) else parts[0]
            return base + "".join(map(_script, _SIGNS[tag], parts[1:]))
    raise ValueError(node.tag)


def _script(sign: str, text: str) -> str:
    if all(character in _SCRIPTS[sign] for character in text):
        return "".join(_SCRIPTS[sign][character] for character in text)
    return sign + _grouped(text)


def _grouped(text: str) -> str:
    return text.strip() if _ATOM.fullmatch(text.strip()) else f"({text.strip()})"
