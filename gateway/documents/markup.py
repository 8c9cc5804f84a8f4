"""TeX as text: comments, arguments, simple macros and markup. Nothing is ever run."""

import re
from collections.abc import Iterator
from functools import cache

from gateway.documents.tex_accents import untex

MOST_EXPANSION = 500_000  # characters that macros may add, beyond doubling a text
_ROUNDS = 6  # how deep macros may be defined in terms of macros

_COMMENT = re.compile(
    r"\\verb\*?(?P<fence>[^\w\s])(?P<code>.{0,200}?)(?P=fence)|"
    r"(?P<kept>\\(?:url|href)\{[^{}\n]{0,500}\}|\\.)|%.*(?:\n[ \t]*+(?!\n))?"
)
_HIDDEN = re.compile(
    r"(?s)\\begin\{(comment|[vV]erbatim\*?|lstlisting|minted)\}.*?(?:\\end\{\1\}|\Z)|"
    r"(?m:^)[ \t]*+\\iffalse\b.*?(?:\\(?:fi|else)\b|\Z)"
)
_DEFINITION = re.compile(
    r"\\(?:(?:(?:re)?new|provide|DeclareRobust)[cC]ommand\*?\s*+\{?\s*+\\(?P<latex>[A-Za-z]++)\s*+\}?"
    r"\s*+(?:\[(?P<count>\d)\])?\s*+(?:\[(?P<default>[^\]]{0,200})\])?"
    r"|[gex]?def\s*+\\(?P<plain>[A-Za-z]++)(?P<pattern>[^{}\\]{0,40}+)"
    r"|let\s*+\\(?P<alias>[A-Za-z]++)\s*+=?\s*+(?P<of>\\[A-Za-z]++))"
)
_FIELD = re.compile(r"(?i)title|authors?|abstract")
# A paper may define these for their looks; what they mean here stays the same. But a \Title with
# no argument may hold the title itself.
_RESERVED = re.compile(
    r"(?i:title|authors?|abstract)|begin|end|and|thanks|footnote|address|affiliation|email|"
    r"(?:sub)*section|bibitem|item|cite|[ln]?ref|href|url|doi|maketitle|[a-z]?def|[uvrHdckboOlLij]"
)
_UNSEEN_NAMES = """bibitem label cite citep citet nocite ref eqref footnote footnotemark
    footnotetext thanks index thanksref tnoteref fnref corref inst orcidID orcidlink orcid
    IEEEauthorrefmark hspace vspace includegraphics bibliographystyle bibliography usepackage
    documentclass color textcolor pagestyle thispagestyle bibinfo bibfield BibitemShut
    selectlanguage end keywords pacs phantom parbox input IEEEmembership titlenote setstretch
    linespread"""
# Commands that print nothing, and how many arguments go with each.
_UNSEEN = dict.fromkeys(_UNSEEN_NAMES.split(), 1) | {"addcontentsline": 3}
_UNSEEN |= dict.fromkeys(("setlength", "addtolength", "setcounter", "fontsize", "rule"), 2)
_BRACKET = re.compile(r"[\[\]{]")
_WITH_LAYOUT = ("tabular", "spacing", "multicols", "minipage", "array", "thebibliography")
_PARTLY_SEEN = ("begin", "texorpdfstring", "ensuremath", "href")
_MATHS = r"\$\$[^$]{1,2000}+\$\$|\$(?:[^$\\]|\\.){1,2000}+\$"
_SPACING = re.compile(
    r"\\(?:[vh]skip|kern|baselineskip|itemsep|parskip|parindent|penalty|hsize)\s*+=?\s*+-?[\d.]++"
    r"\s?(?:true ?)?(?:pt|cm|mm|in|e[mx])?|\\\\\*?(?:\[[^\]]{0,20}\])?|\\[ ,;:\n\t]|(?<![\\/])~"
)
_MARKUP = re.compile(r"\\([A-Za-z@]+)\*?|\\([&%$#_{}])|\\.?|[{}$]")
_LINK_OR_LIGATURE = re.compile(r"(?:https?://|\b10\.\d{4})[^\s}]*|---?|``|''")
_PRINTED = {"---": "—", "--": "–", "``": "“", "''": "”"}
_SAID = {"TeX": "TeX", "LaTeX": "LaTeX", "etal": "et al.", "lq": "‘", "rq": "’", "and": " and "}
_SAID |= dict.fromkeys(("par", "newblock", "newline", "quad", "qquad", "item", "linebreak"), " ")

_Macros = dict[str, tuple[int, str | None, str]]  # number of arguments, the first's default, text


class BracedText:
    """A text whose braces are paired once, so that finding an argument costs nothing."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._closing: dict[int, int] = {}
        opened: list[int] = []
        for token in re.finditer(r"\\.|[{}]", text):
            if token[0] == "{":
                opened.append(token.start())
            elif token[0] == "}" and opened:
                self._closing[opened.pop()] = token.start()

    def group(self, at: int) -> tuple[str, int]:
        """The {argument} at a place, and where it ends; nothing if there is none."""
        start = self._skip(at)
        end = self._closing.get(start)
        return ("", at) if end is None else (self.text[start + 1 : end], end + 1)

    def option(self, at: int) -> tuple[str, int]:
        """The same for an [argument]."""
        start = end = self._skip(at)
        if self.text.startswith("[", start):
            while (found := _BRACKET.search(self.text, end + 1, start + 1000)) and found[0] != "[":
                if found[0] == "]":
                    return self.text[start + 1 : found.start()], found.end()
                end = self._closing.get(found.start(), start + 1000)
        return "", at

    def commands(self, names: str) -> Iterator[tuple[int, str, int]]:
        """The start, argument and end of each outermost command whose name matches a pattern."""
        end = 0
        for found in re.finditer(rf"\\(?:{names})(?![A-Za-z])\*?", self.text):
            if found.start() >= end:
                argument, end = self.group(self.option(self.option(found.end())[1])[1])
                yield found.start(), argument, end

    def _skip(self, at: int) -> int:
        ahead = self.text[at : at + 80]
        return at + len(ahead) - len(ahead.lstrip())


def uncommented(tex: str) -> str:
    """Without comments and listings, whose text TeX does not take as commands either."""
    tex = _COMMENT.sub(lambda m: m["kept"] or re.sub(r"[\\{}%$]", "", m["code"] or ""), tex)
    return _HIDDEN.sub("", tex)


def without(tex: str, names: str, mark: str = " ") -> str:
    """Put a mark in place of the commands whose names match a pattern, and of their arguments."""
    source, kept, at = BracedText(tex), [], 0
    for start, _, end in source.commands(names):
        if start >= at:
            kept.append(tex[at:start])
            at = source.group(end)[1] if re.match(r"\{[^\\]", tex[end : end + 2]) else end
    return mark.join([*kept, tex[at:]])


def expanded(tex: str) -> str:
    """Take out the definitions of macros, and put each simple one's text where it is used."""
    source, kept, at = BracedText(tex), [], 0
    macros: _Macros = {}
    for found in _DEFINITION.finditer(tex):
        if found.start() >= at:
            kept.append(tex[at : found.start()])
            body, at = (found["of"], found.end()) if found["of"] else source.group(found.end())
            name = found["latex"] or found["plain"] or found["alias"]
            pattern = found["pattern"] or ""
            programmed = re.search(r"@[a-z]++(?![.\w])|\\(?:if|csname|[gex]?def)", body)
            delimited = pattern.strip("#123456789 \n")
            count = int(found["count"] or pattern.count("#"))
            holds_text = not count and _FIELD.fullmatch(name) and " " in plain(body)
            if not (programmed or delimited or (_RESERVED.fullmatch(name) and not holds_text)):
                macros[name] = (count, found["default"], body)
    tex = "".join([*kept, tex[at:]])
    room = 2 * len(tex) + MOST_EXPANSION
    for _ in range(_ROUNDS if macros else 0):
        before, tex = tex, _substituted(tex, macros, room)
        if tex == before:
            break
    return tex


def _substituted(tex: str, macros: _Macros, room: int) -> str:
    source, kept, at, size = BracedText(tex), [], 0, len(tex)
    for found in re.finditer(r"\\(?:([A-Za-z]+)|.)", tex):
        if found[1] not in macros or found.start() < at:
            continue
        count, default, body = macros[found[1]]
        arguments, end = [], found.end()
        if default is not None:
            option, end = source.option(end)
            arguments.append(option or default)
        while len(arguments) < count:
            argument, after = source.group(end)
            if after == end and (token := re.match(r" ?(\\[A-Za-z]+|\w)", tex[end : end + 40])):
                argument, after = token[1], end + token.end()
            arguments.append(argument)
            end = after
        size += len(body) + body.count("#") * max(map(len, arguments), default=0)
        if size > room:
            return tex
        pieces = re.split(r"#([1-9])", body)
        pieces[1::2] = ["".join(arguments[int(n) - 1 : int(n)]) for n in pieces[1::2]]
        # A macro's text must not run into the name of a command before it.
        joins = body[:1].isalpha() and re.search(
            r"\\[A-Za-z]+$", tex[max(at, found.start() - 30) : found.start()]
        )
        kept += [tex[at : found.start()], " " if joins else "", *pieces]
        at = end
    return "".join([*kept, tex[at:]])


def plain(tex: str, *, maths: bool = False) -> str:
    """Readable text on one line. With `maths`, formulas stay as written, between dollar signs."""
    tex = re.sub(r"(?<!\\)\\[()]", "$", tex)
    pieces = re.split(rf"(?<!\\)({_MATHS})", _visible(tex)) if maths else [_visible(tex)]
    pieces[::2] = map(_words, pieces[::2])
    return re.sub(r" (?=[,;]|\.(?!\w))", "", " ".join("".join(pieces).split()))


def _visible(tex: str) -> str:
    source, kept, at = BracedText(tex), [], 0
    for found in re.finditer(r"\\(?:([A-Za-z]+)\*?|.)", tex):
        name = found[1]
        if found.start() < at or not (name in _UNSEEN or name in _PARTLY_SEEN):
            continue
        kept.append(tex[at : found.start()])
        at = source.option(source.option(found.end())[1])[1]
        for _ in range(_UNSEEN.get(name, 1)):
            argument, at = source.group(at)
        if name == "begin":
            kept.append(" ")
            at = source.option(at)[1]
            at = source.group(at)[1] if argument in _WITH_LAYOUT else at
        elif name == "texorpdfstring":
            kept.append(argument)
            at = source.group(at)[1]
        elif name in ("ensuremath", "href"):
            kept.append(f" {argument} " if name == "href" else f"${argument}$")
    return "".join([*kept, tex[at:]])


def _words(tex: str) -> str:
    tex = _LINK_OR_LIGATURE.sub(lambda m: _PRINTED.get(m[0], m[0]), untex(tex))
    return _MARKUP.sub(lambda m: m[2] or _symbols().get(m[1], ""), _SPACING.sub(" ", tex))


@cache
def _symbols() -> dict[str, str]:
    """What each command prints. pylatexenc's table is used; its parser drops text and raises."""
    from pylatexenc.latex2text import get_default_latex_context_db

    specs = get_default_latex_context_db().iter_macro_specs()
    texts = {spec.macroname: spec.simplify_repl for spec in specs}
    return {n: t for n, t in texts.items() if isinstance(t, str) and "%" not in t} | _SAID
