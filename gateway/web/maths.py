"""The TeX of titles and abstracts as HTML. What is not understood stays as it was written."""

import re
from functools import partial
from html import escape

from markupsafe import Markup
from pylatexenc.latex2text import get_default_latex_context_db

from gateway.documents.tex_accents import untex

_DEPTH = 5
_STYLES = """rm bf it sf tt em sl sc cal Bbb emph textbf textit textrm textsc textsf texttt text
    mbox hbox mathbb mathbf mathcal mathfrak mathit mathrm mathsf mathscr boldsymbol bm limits
    operatorname left right big Big ensuremath ! / - [ ]"""
_SYMBOLS = (
    {
        macro.macroname: macro.simplify_repl
        for macro in get_default_latex_context_db().iter_macro_specs()
        if isinstance(macro.simplify_repl, str) and len(macro.simplify_repl) == 1
    }
    | {name: f" {name} " for name in re.findall(r"\w+", "log ln exp sin cos tan det dim lim max")}
    | dict.fromkeys(_STYLES.split(), "")
    | {"ne": "≠", "to": "→", "|": "‖", "\\": " ", "quad": " ", "TeX": "TeX", "LaTeX": "LaTeX"}
    | {sign: f"&#{ord(sign)};" for sign in "{}$_%#"}
)
_ACCENTS = {"bar": 0x304, "overline": 0x305, "hat": 0x302, "tilde": 0x303, "dot": 0x307}
_DOUBLE_STRUCK = str.maketrans("CHNPQRZ", "ℂℍℕℙℚℝℤ")

_MATHS = re.compile(r"(?<!\\)\$\$?((?:[^$\\]|\\.){1,400}+)\$\$?(?!\d)|\\\((.{1,400}?)\\\)")
_MACRO = re.compile(r"\\(?:(?:mathbb|Bbb) ?(\{\w+\}|\w)|([A-Za-z]++|.)( ?))")
_ACCENTED = re.compile(rf"\\(?:wide)?({'|'.join(_ACCENTS)})(?: ?\{{ ?(\w)\}}| (\w)|([^\0-\x7f]))")
_SCRIPT = re.compile(r"([_^])([\w*+±∞†′-])")
_SCRIPT_IN_PROSE = re.compile(r"(?<=[\w)}])([_^])(\d++|[^\W_]|[*+-])(?![^\W\d_]|[.@]\w)")
_GROUP = re.compile(r"(?:\\frac ?\{([^{}]*+)\} ?|(\\[A-Za-z]++|[_^]))?\{([^{}]*+)\}")
_WORD = re.compile(r"<[^>]*>|&#?\w+;|\\?[A-Za-z]++[\u0300-\u036f]?")


def typeset(text: str) -> Markup:
    pieces = _MATHS.split(re.sub(r"``([^`]{1,200}?)(?:''|\")", r"“\1”", untex(text)))
    return Markup("".join(_set(piece, n % 3 > 0) for n, piece in enumerate(pieces) if piece))


def _set(source: str, is_maths: bool) -> str:
    """The text is escaped first, so all the tags in the result are ours."""
    html = _MACRO.sub(_symbol, escape(source.replace(r"\&", "&"), quote=False))
    html = _ACCENTED.sub(lambda m: (m[2] or m[3] or m[4]) + chr(_ACCENTS[m[1]]), html)
    html = (_SCRIPT if is_maths else _SCRIPT_IN_PROSE).sub(r"\1{\2}", html)
    for _ in range(_DEPTH):
        html = _GROUP.sub(partial(_group, is_maths or "\\" in source), html)
    return _WORD.sub(_italic, html.replace("~", "\xa0")) if is_maths else html


def _symbol(found: re.Match[str]) -> str:
    if found[1]:
        return found[1].translate(_DOUBLE_STRUCK)
    symbol = _SYMBOLS.get(found[2])
    return found[0] if symbol is None else symbol and symbol.replace("<", "&lt;") + found[3]


def _group(is_tex: bool, found: re.Match[str]) -> str:
    above, before, inner = found.groups()
    if before == r"\frac":  # its turn comes when the denominator has no groups left
        return found[0]
    parts = re.split(r"\\over(?![a-z])", inner) if above is None else [above, inner]
    inner = "/".join(map(_enclosed, parts)) if parts[1:] else inner
    if tag := {"_": "sub", "^": "sup"}.get(before):
        return f"<{tag}>{inner}</{tag}>"
    if before == r"\sqrt":
        return f"√{_enclosed(inner)}"
    return inner if is_tex and not before else f"{before or ''}&#123;{inner}&#125;"


def _enclosed(part: str) -> str:
    return part.strip() if re.fullmatch(r" *(?:\d+|\w) *", part) else f"({part.strip()})"


def _italic(found: re.Match[str]) -> str:
    return f"<i>{found[0]}</i>" if len(found[0].encode("ascii", "ignore")) == 1 else found[0]
