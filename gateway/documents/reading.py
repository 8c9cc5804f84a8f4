"""What a submission's files say about the paper. Call `read` in the process pool."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from gateway.documents import bibliography, contents, markup, pdf, pdf_front, tex, tex_front

MOST_TEXT = 500_000  # characters of the full text that are kept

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
    pdf: str = ""  # the paper's PDF: a file's name, or its path in a bundle
    doubts: tuple[str, ...] = ()  # those of "title", "authors" and "abstract" that may be wrong


def is_document(name: str, content_type: str) -> bool:
    """Whether an attachment claims to be a PDF, TeX or a bundle."""
    return bool(_NAME.search(name.strip()) or _TYPE.search(content_type))


def read(files: Sequence[tuple[str, bytes]]) -> Reading:
    """Read named files by their content. TeX is preferred; a PDF supplies what it lacks."""
    found = contents.examine(files)
    if found.unreadable:
        raise found.unreadable
    readings = [_from_tex(found.source)] if found.source else []
    if found.pdf:
        readings.append(_from_pdf(*found.pdf))
    readings.sort(key=_is_aside)
    best = {key: value for one in readings[::-1] for key, value in vars(one).items() if value}
    doubts = []
    for field in ("title", "authors", "abstract") if readings else ():
        # Of two readings of a field, one that is not doubted is better.
        having = [one for one in readings if getattr(one, field)] or readings
        chosen = min(having, key=lambda one: field in one.doubts or _is_aside(one))
        best[field] = getattr(chosen, field)
        doubts += [field] * (field in chosen.doubts or not best[field])
    return replace(Reading(**best), doubts=tuple(doubts))


def _is_aside(reading: Reading) -> bool:
    """Whether it is of something other than the paper, such as a supplement."""
    is_named_so = bool(reading.pdf) and contents.is_supplement_name(reading.pdf)
    return not reading.title or is_named_so or bool(contents.SUPPLEMENT.match(reading.title))


def _from_tex(paper: tex.TexSource) -> Reading:
    return Reading(
        **vars(tex_front.read(paper.tex)),
        text=markup.plain(tex.after_preamble(paper.tex))[:MOST_TEXT],
        preamble=paper.preamble[:MOST_TEXT],
        bibliography=bibliography.from_tex(paper.tex, paper.databases),
        has_paper=True,
    )


def _from_pdf(name: str, data: bytes) -> Reading:
    lines, _ = pdf.read(name, data)
    return Reading(
        **vars(pdf_front.read(lines)),
        text=pdf.joined(line.text for line in lines)[:MOST_TEXT],
        bibliography=bibliography.from_pdf(lines),
        has_paper=True,
        pdf=name,
    )
