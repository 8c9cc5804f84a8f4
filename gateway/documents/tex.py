"""Finds the main file among TeX sources, and puts the paper together from it."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass

from gateway.documents.markup import expanded, uncommented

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
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1f\x7f]")
_CHARSETS = {"latin1": "cp1252", "ansinew": "cp1252", "applemac": "mac-roman"}
_WITH_ARGUMENTS = re.compile(
    r"\\([A-Za-z]++)\*?(?=((?:\s{0,20}+(?:\[[^\]]{0,200}+\]|"
    r"\{(?:[^{}]|\{[^{}]{0,200}+\}){0,300}+\})){1,9}+))"
)
_PICTURE = re.compile(r"(?i)graphic|plot|fig|eps|image|pic")
_NO_PICTURE = re.compile(
    r"(?i)\w*(?:title|author|section|paragraph|cite|ref|label|bib|caption|note|keyword|mark)[a-z]?|"
    r"(?:text|math|bib|document|external|use)\w*|emph|end|url|thanks|input|include(?:pdf|only)?|"
    r"subfile|addbibresource|(?:re)?newcommand|hypersetup"
)
_BEGIN = re.compile(r"\\begin\s?\{document\}")


def is_source(name: str, data: bytes) -> bool:
    """Whether a file may be part of a TeX manuscript."""
    named = _NAME.search(name)
    binary = b"\0" in data[: 64 if named else 4096] or _SUPPORT.search(name)
    return not binary and bool(named or b"\\" in data)


def _decoded(files: dict[str, bytes]) -> dict[str, str]:
    """As TeX would read them: in the charset that is given to inputenc, or else UTF-8."""
    declared = (found[1] for data in files.values() if (found := _INPUTENC.search(data[:20_000])))
    charset = _CHARSETS.get(name := next(declared, b"utf-8-sig").decode(), name)
    texts = {path: data[:MOST_SOURCE].decode(charset, "replace") for path, data in files.items()}
    return {path: _CONTROL.sub("", re.sub(r"\r\n?", "\n", text)) for path, text in texts.items()}


@dataclass(frozen=True)
class TexSource:
    main: str  # the name of the main file
    tex: str  # inputs and the .bbl put in; comments taken out; macros expanded
    preamble: str
    databases: tuple[str, ...]  # the texts of .bib files
    pictures: frozenset[str]  # the stems of the files that may be included as figures


def stem(path: str) -> str:
    """A file's name as TeX may be given it, less the folder and the extension."""
    name = posixpath.basename(path.strip(' "\n').lower())
    return re.sub(r"(?:-eps-converted-to)?\.(?:pdf|e?ps|tex|ltx|latex)$", "", name)


def _pictures(tex: str, main: str) -> Iterator[str]:
    """Any command may include a figure, so every argument counts but those known to be text."""
    for command in _WITH_ARGUMENTS.finditer(tex):
        if not _NO_PICTURE.fullmatch(command[1]):
            arguments = command[2].partition("}")[2] if command[1] == "begin" else command[2]
            # A nested command's argument is judged with that command.
            arguments = re.sub(r"\\[A-Za-z]++\{[^{}]*+\}", "", arguments)
            names = map(stem, re.split(r"[{}\[\],=]", arguments))
            certain = _PICTURE.search(command[1])
            yield from (name for name in names if certain or name != stem(main))


def after_preamble(tex: str) -> str:
    return _BEGIN.split(tex, maxsplit=1)[-1]


def assemble(sources: dict[str, bytes]) -> TexSource | None:
    """Put together the paper that a set of sources holds, if they hold one."""
    files = _decoded({posixpath.normpath(name): data for name, data in sources.items()})
    bare = {name: uncommented(text) for name, text in files.items()}
    databases = tuple(text for name, text in files.items() if name.lower().endswith(".bib"))
    if (main := _main_file(bare)) is None:
        return None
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
    compiled = [name for name in unused if name.lower().endswith(".bbl")]
    if compiled and "\\bibitem" not in tex:
        own = next((name for name in compiled if name[:-4] == main[:-4]), compiled[0])
        tex += "\n" + expanded(unused[own])
    preamble = _BEGIN.split(files[main], maxsplit=1)
    # Figures of a supplement, and those that are commented out, are figures too.
    written = "\n".join(text for name, text in files.items() if not name.lower().endswith(".bib"))
    pictures = frozenset(_pictures(tex + written[:MOST_SOURCE], main))
    return TexSource(main, tex, preamble[0] if len(preamble) > 1 else "", databases, pictures)


def _main_file(bare: dict[str, str]) -> str | None:
    """The source that looks most like a paper, rather than a figure, letter or supplement."""

    def rank(name: str) -> tuple[bool, ...]:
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
    return max(candidates, key=lambda name: (rank(name), len(bare[name])), default=None)
