"""Finds the main file among TeX sources, and reads its title, authors and abstract."""

import posixpath
import re
from dataclasses import dataclass

from gateway.documents.markup import Source, expanded, plain, uncommented, without
from gateway.documents.spelling import is_affiliation, looks_like_name, split_authors

MOST_SOURCE = 5_000_000  # characters of TeX that are read, inputs included
_DEPTH = 8  # of inputs within inputs

_NAME = re.compile(r"(?i)\.(?:tex|ltx|latex|bbl|bib)$")
_SUPPORT = re.compile(r"(?i)\.(?:sty|cls|clo|bst|dtx|ins|def|cfg|log|aux|e?ps|md|py|html?|ipynb)$")
_PAPER = re.compile(
    r"\\document(?:class|style)\b|\\begin\s?\{document\}|\\input\s?\{?(?:harvmac|lanlmac|phyzzx)|"
    r"\\bye\b"
)
_INPUT = re.compile(
    r"\\(?:input|include|subfile)(?![A-Za-z])\s?(?:\{([^{}]{1,200})\}|([\w./-]{1,200}))"
)
_INPUTENC = re.compile(
    rb"(?m)^[ \t]*+\\usepackage\[(latin[1-59]|cp125[0-2]|koi8-r|ansinew|applemac)\]\{inputenc"
)
_CHARSETS = {"latin1": "cp1252", "ansinew": "cp1252", "applemac": "mac-roman"}
_BEGIN = re.compile(r"\\begin\s?\{document\}")
_NOTES = r"thanks\w*|footnote\w*|foot"
_NOT_NAMES = (
    rf"{_NOTES}|(?:alt)?affil\w*|address|e?mail\w*|ead|inst|institution|orcid\w*|"
    r"affaddr|supit|refaddr|IEEEauthorblockA|IEEEcompsocitemizethanks|textsuperscript|texttt|url|href|authornote\w*|note"
)
_NEXT_AUTHOR = re.compile(
    r"\\(?:and|And|AND)(?![A-Za-z])|\\IEEEauthorblockN|\\[nN]ame\b|\\alignauthor"
)
_ABSTRACT = re.compile(r"\\begin\s?\{[aA]bstract\*?\}|\\(?:[aA]bstract|ABSTRACT|abst)\b\*?")
_TYPED_ABSTRACT = re.compile(
    r"(?m)(?:^|\{|\\[a-z]{0,12} )\s?(?:Abstract|ABSTRACT)(?:[.:]|(?= ?[}\\\n]))"
)
_ABSTRACT_END = re.compile(
    r"\\(?:end\s?\{(?:[aA]bstract|titlepage|document)|endabstract|(?:sub)?section|newsec|newpage|"
    r"vfill|eject|maketitle|Date|tableofcontents|keywords?|pacs|begin\{(?:IEEE)?keyword)|"
    r"\b(?:Key ?[wW]ords|KEYWORDS|PACS)\b"
)
_BREAK = re.compile(
    r"\\\\\*?(?:\[[^\]]{0,20}\])?|\\(?:newline|par|addr|vskip|(?:big|med|small)skip)(?![A-Za-z])"
    r"(?: ?-?[\d.]++ ?(?:true ?)?[a-z]{2})?|\\vspace\*?\{[^{}]{0,30}\}|\n\s*\n|\\centerline"
)
_LARGE = ("Huge", "huge", "LARGE", "Large", "large")


def is_source(name: str, data: bytes) -> bool:
    """Whether a file may be part of a TeX manuscript."""
    binary = b"\0" in data[:64] or _SUPPORT.search(name)
    return not binary and bool(_NAME.search(name) or b"\\" in data)


def _decoded(files: dict[str, bytes]) -> dict[str, str]:
    """As TeX would read them: in the charset that is given to inputenc, or else UTF-8."""
    declared = (found[1] for data in files.values() if (found := _INPUTENC.search(data[:20_000])))
    charset = _CHARSETS.get(name := next(declared, b"utf-8-sig").decode(), name)
    texts = {path: data[:MOST_SOURCE].decode(charset, "replace") for path, data in files.items()}
    return {path: re.sub(r"\r\n?", "\n", text) for path, text in texts.items()}


@dataclass(frozen=True)
class Manuscript:
    tex: str  # inputs and the .bbl put in; comments taken out; macros expanded
    preamble: str
    databases: tuple[str, ...]  # the texts of .bib files

    def shows(self, name: str) -> bool:
        """Whether a file is one of the figures."""
        stem = re.escape(posixpath.splitext(posixpath.basename(name))[0])
        return bool(
            re.search(
                rf"\\includegraphics[^{{]{{0,200}}\{{+(?:[^{{}}]{{0,200}}/)?{stem}[.}}]", self.tex
            )
        )

    def title(self) -> str:
        source = Source(self.tex)
        for start, title, end in source.commands("title|Title|icmltitle|TITLE"):
            if self.tex.startswith("\\Title", start):  # harvmac puts the report number first
                title = source.group(end)[0] or title
            lines = [plain(line, maths=True) for line in _BREAK.split(without(title, _NOTES))]
            if title := " ".join(line for line in lines if line and not _is_number(line)):
                return title
        return self._typed_front()[0]

    def authors(self) -> tuple[str, ...]:
        source, names = Source(self.tex), []
        commands = "[aA]uthors?|authorsnames|icmlauthor|collaboration|coltauthor|name"
        for start, block, end in source.commands(commands):
            given_name = " " not in block and self.tex.startswith("\\author", start)
            if given_name and re.match(r"\{[^\\@{}]{2,40}\}", self.tex[end : end + 50]):
                block += " " + source.group(end)[0]
            for part in _NEXT_AUTHOR.split(without(block, _NOT_NAMES)):
                names += _names(part, labelled=True)
        names = names or _names(without(self._typed_front()[1], _NOT_NAMES), labelled=False)
        return tuple(dict.fromkeys(names))

    def abstract(self) -> str:
        if not (found := _ABSTRACT.search(self.tex) or _TYPED_ABSTRACT.search(self.tex)):
            return ""
        rest = Source(self.tex[found.end() :][:20_000])
        start = rest.option(0)[1]
        text = rest.group(start)[0] if found[0].lower().startswith("\\abst") else ""
        text, *end = _ABSTRACT_END.split(text or rest.text[start:], maxsplit=1)
        parts = (plain(part, maths=True) for part in re.split(r"\n\s*\n|\\par\b", text))
        paragraphs = [part for part in parts if part]
        unbounded = found.re is _TYPED_ABSTRACT and (not end or len(text) > 2500)
        return "\n\n".join(paragraphs[:1] if unbounded else paragraphs).lstrip(".: ")

    def _typed_front(self) -> tuple[str, str]:
        """On a title page that is set by hand: the lines in the largest type, and what follows."""
        page = _BEGIN.split(self.tex, maxsplit=1)[-1][:6000]
        page = re.split(r"(?i)abstract|\\section", without(page, _NOTES), maxsplit=1)[0]
        source = Source(page)
        for size in _LARGE:
            lines: list[str] = []
            end = 0
            for found in re.finditer(rf"\\{size}\b", page):
                if found.start() < end:
                    continue
                if lines and plain(page[end : found.start()]):
                    break
                end = source.scope_end(found.end())
                line = plain(page[found.end() : end], maths=True)
                if (
                    lines
                    and _names(page[found.end() : end], labelled=False)
                    and re.search(r"\.|\^", line)
                ):
                    end = found.start()
                    break
                lines += [] if _is_number(line) else [line]
            if 0 < len(title := " ".join(lines).strip()) < 300:
                return title, page[end:]
        return "", ""

    def text(self) -> str:
        return plain(_BEGIN.split(self.tex, maxsplit=1)[-1])


def _is_number(line: str) -> bool:
    """Whether a line is a report's number, such as is tucked in above a title."""
    return (
        len(line) < 80
        and bool(re.search(r"\d\d[-/–]\d|/\d{7}|-\d{3}", line))
        and not re.search(r"[a-z]{5}", line)
    )


def _names(block: str, labelled: bool) -> list[str]:
    """The names in an author's block, whose later lines are mostly addresses."""
    block = re.sub(r"\$[^$]{0,80}\$", " ", block)
    block = re.sub(r"\\q?quad\b|\\hfill\b|\\hspace\*?\{[^{}]{0,30}\}", ",", block)
    names: list[str] = []
    expected = named = True
    for text in _BREAK.split(block):
        line = plain(text)
        found = split_authors(line)
        if not found or (is_affiliation(found[0]) and (names or not labelled)):
            expected = line.strip(", ") in ("and", "&") or (expected and not is_affiliation(line))
            named = named and not line
            continue
        listing = named and len(names) > 1 and len(found) > 1
        named = all(map(looks_like_name, found)) and not re.search(r"\d{3}", line)
        if labelled and not names:
            named = True
        elif not expected:
            listed = listing or line.startswith("and ") or re.match(r"[A-Z]\.", line)
            named = named and bool(listed) and not is_affiliation(line)
        names += found if named else ()
        open_ended = re.search(r"(?:,|\band|&)[\s}]*$", text[-40:]) and not is_affiliation(line)
        expected = not names or (named and bool(open_ended))
    return names


def assemble(sources: dict[str, bytes]) -> Manuscript | None:
    """Put together the paper that a set of sources holds, if they hold one."""
    files = _decoded(sources)
    bare = {name: uncommented(text) for name, text in files.items()}
    databases = tuple(text for name, text in files.items() if name.lower().endswith(".bib"))

    def promise(name: str) -> tuple[bool, ...]:
        text = bare[name]
        part = re.search(r"\\documentclass[^{]{0,200}\{(?:standalone|subfiles|letter|beamer)", text)
        aside = re.search(r"(?i)suppl|appendix|cover|response|reply|sample|template", name)
        return bool(_PAPER.search(text)), not part, not aside, "\\title" in text, "abstract" in text

    candidates = [
        name
        for name, text in bare.items()
        if not name.lower().endswith(".bib")
        and (_NAME.search(name) or _PAPER.search(text) or "{thebibliography}" in text)
    ]
    if not candidates:
        return None
    main = max(candidates, key=lambda name: (promise(name), len(bare[name])))
    unused = {name: text for name, text in bare.items() if name != main}

    def include(found: re.Match[str]) -> str:
        wanted = (found[1] or found[2]).strip()
        for folder in (posixpath.dirname(main), ""):
            path = posixpath.normpath(posixpath.join(folder, wanted))
            for name in (path + ".tex", path, posixpath.basename(path) + ".tex"):
                if name in unused:
                    return unused.pop(name)  # once only, so that inputs cannot loop or multiply
        return ""

    tex = bare[main]
    for _ in range(_DEPTH):
        tex = _INPUT.sub(include, tex)[:MOST_SOURCE]
    tex = re.split(r"\\end\s?\{document\}", expanded(tex), maxsplit=1)[0]
    compiled = sorted((name for name in unused if name.lower().endswith(".bbl")),
                      key=lambda name: name[:-4] != main[:-4])  # fmt: skip
    if compiled and "\\bibitem" not in tex:
        tex += "\n" + expanded(unused[compiled[0]])
    preamble = _BEGIN.split(files[main], maxsplit=1)
    return Manuscript(tex, preamble[0] if len(preamble) > 1 else "", databases)
