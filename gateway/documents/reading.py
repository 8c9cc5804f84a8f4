"""What a submission's files say about the paper. Call `read` in the sandbox."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from gateway.documents import bibliography, bundles, markup, pdf, pdf_front, tex, tex_front

MOST_TEXT = 500_000  # characters of the full text that are kept
MOST_PDFS = 20  # looked at in search of the paper

_ASIDE = re.compile(r"(?i)suppl(?!y|ie)|supporting.info|appendi|cover.?letter")
_NAME = re.compile(r"(?i)\.(?:pdf|tex|ltx|latex|tar|tgz|tbz2?|txz|gz|bz2|xz|zip)$")
_TYPE = re.compile(r"(?i)/(?:x-)?(?:pdf|(?:la)?tex|g?tar|g?zip|zip-compressed|bzip2?|xz)$")


@dataclass(frozen=True)
class Reading:
    """Whatever could not be read is empty."""

    title: str = ""
    authors: tuple[str, ...] = ()
    abstract: str = ""
    text: str = ""
    preamble: str = ""  # the TeX before \begin{document}, as written
    bibliography: tuple[str, ...] = ()
    has_paper: bool = False  # a PDF or TeX was found


def is_document(name: str, content_type: str) -> bool:
    """Whether an attachment claims to be a PDF, TeX or a bundle."""
    return bool(_NAME.search(name.strip()) or _TYPE.search(content_type))


def read(files: Sequence[tuple[str, bytes]]) -> Reading:
    """Read named files by their content. TeX is believed first; a PDF fills its gaps."""
    pdfs: list[tuple[str, bytes]] = []
    sources: dict[str, bytes] = {}
    for name, data in bundles.unpacked(files):
        if pdf.is_pdf(name, data):
            pdfs.append((name, data))
        elif tex.is_source(name, data):
            sources[name] = data
    readings = [_from_tex(paper)] if (paper := tex.assemble(sources)) else []
    if pdfs := [file for file in pdfs if not (paper and paper.shows(file[0]))]:
        readings.append(_from_pdfs(pdfs))
    readings.sort(key=lambda one: not one.title or bool(_ASIDE.match(one.title)))
    best = {key: value for one in readings[::-1] for key, value in vars(one).items() if value}
    return Reading(**best)


def _from_tex(paper: tex.TexSource) -> Reading:
    return Reading(
        title=tex_front.read_title(paper.tex),
        authors=tex_front.read_authors(paper.tex),
        abstract=tex_front.read_abstract(paper.tex),
        text=markup.plain(tex.after_preamble(paper.tex))[:MOST_TEXT],
        preamble=paper.preamble[:MOST_TEXT],
        bibliography=bibliography.from_tex(paper.tex, paper.databases),
        has_paper=True,
    )


def _from_pdfs(files: list[tuple[str, bytes]]) -> Reading:
    """Read the one that looks most like a paper, rather than a figure, letter or supplement."""

    def promise(file: tuple[str, bytes]) -> tuple[bool, bool, int]:
        lines = pdf.lines(*file, most_pages=2)
        front = pdf_front.read(lines)
        aside = _ASIDE.search(file[0]) or _ASIDE.match(front.title)
        return bool(front.abstract), not aside, sum(len(line.text) for line in lines)

    files = sorted(files, key=lambda file: (file[0].count("/"), "fig" in file[0]))[:MOST_PDFS]
    lines = pdf.lines(*(max(files, key=promise) if len(files) > 1 else files[0]))
    front = pdf_front.read(lines)
    return Reading(
        title=front.title,
        authors=front.authors,
        abstract=front.abstract,
        text=pdf.joined(line.text for line in lines)[:MOST_TEXT],
        bibliography=bibliography.from_pdf(lines),
        has_paper=True,
    )
