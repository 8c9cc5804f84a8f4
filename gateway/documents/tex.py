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
_BEGIN = re.compile(r"\\begin\s?\{document\}")
_NOT_NAMES = (
    r"thanks\w*|footnote\w*|(?:alt)?affil\w*|address|e?mail\w*|ead|inst|institution|orcid\w*|"
    r"IEEEauthorblockA|IEEEcompsocitemizethanks|textsuperscript|texttt|url|href|authornote\w*|note"
)
_NEXT_AUTHOR = re.compile(r"\\(?:and|And|AND)(?![A-Za-z])|\\IEEEauthorblockN|\\name\b|\\Name\b")
_ABSTRACT_END = (
    r"\\(?:end\s?\{(?:abstract|titlepage|document)|endabstract|(?:sub)?section|newsec|newpage|"
    r"vfill|eject|maketitle|Date|tableofcontents|keywords|pacs)"
)


def source(name: str, data: bytes) -> str:
    """A file's text if it may be part of a TeX manuscript, else nothing."""
    if b"\0" in data[:1000] or _SUPPORT.search(name):
        return ""
    # TeX files name no charset that can be relied on; other bytes than UTF-8 are Western.
    text = data[:MOST_SOURCE].decode("utf-8-sig", "surrogateescape")
    text = re.sub("[\udc80-\udcff]", lambda byte: _western(byte[0]), text)
    return re.sub(r"\r\n?", "\n", text) if "\\" in text or _NAME.search(name) else ""


def _western(escaped: str) -> str:
    return bytes([ord(escaped) & 0xFF]).decode("cp1252", "replace")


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
        for _, title, end in source.commands("title|Title|icmltitle|TITLE"):
            if self.tex[end - len(title) - 8 :].startswith("\\Title") and source.group(end)[0]:
                title = source.group(end)[0]  # harvmac puts the report number first
            if title := plain(title, maths=True):
                return title
        return ""

    def authors(self) -> tuple[str, ...]:
        source, names = Source(self.tex), []
        for _, block, end in source.commands("[aA]uthors?|icmlauthor|collaboration|coltauthor"):
            if " " not in block and re.match(r"\{[^\\@{}]{2,40}\}", self.tex[end : end + 50]):
                block += " " + source.group(end)[0]  # given name and surname, apart
            for part in _NEXT_AUTHOR.split(without(block, _NOT_NAMES)):
                names += _names(part)
        return tuple(dict.fromkeys(names))

    def abstract(self) -> str:
        found = re.search(
            r"\\begin\s?\{[aA]bstract\*?\}|\\(?:[aA]bstract|ABSTRACT|abst)\b", self.tex
        )
        found = found or re.search(
            r"(?:\{|\\[a-z]{2,12} )\s?(?:Abstract|ABSTRACT)[.:]?\s?\}", self.tex
        )
        if not found:
            return ""
        text = "" if found[0].endswith("}") else Source(self.tex).group(found.end())[0]
        text = text or re.split(_ABSTRACT_END, self.tex[found.end() :][:20_000], maxsplit=1)[0]
        paragraphs = (plain(part, maths=True) for part in re.split(r"\n\s*\n|\\par\b", text))
        return "\n\n".join(filter(None, paragraphs))

    def text(self) -> str:
        return plain(_BEGIN.split(self.tex, maxsplit=1)[-1])


def _names(block: str) -> list[str]:
    """The names that open an author's block; its later lines are mostly an address."""
    names: list[str] = []
    block = re.sub(
        r"\$[^$]{0,80}\$",
        " ",
        re.sub(r"\\q?quad\b|\\hfill\b|\\hspace\*?\{[^{}]{0,30}\}", ",", block),
    )
    listing = True
    for line in filter(
        None, map(plain, re.split(r"\\\\\*?(?:\[[^\]]{0,20}\])?|\\addr\b|\\newline", block))
    ):
        found = split_authors(line)
        several = len(found) > 1 or len(names) > 1 or line.startswith("and ")
        if not (
            listing or (several and not is_affiliation(line) and all(map(looks_like_name, found)))
        ):
            break
        names += found
        listing = not names or line.endswith((",", " and", "&"))
    return names


def assemble(files: dict[str, str]) -> Manuscript | None:
    """Put together the paper that a set of sources holds, if they hold one."""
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
