"""What a submission's files hold: the TeX manuscript, and which PDF is the paper."""

import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass

from gateway.documents import bundles, bylines, pdf, pdf_front, tex
from gateway.errors import Problem

MOST_PDFS = 20  # opened in search of the paper
FIGURE_LETTERS = 1500  # a single page with less text than this, and no abstract, may be a figure

SUPPLEMENT = re.compile(
    r"(?i)(?:online |electronic )?(?:suppl(?!y|ie)|supporting.info|appendi|cover.?letter)|"
    r"(?:response|reply) to (?:the )?(?:review|referee|editor)|dear "
)
_SUPPLEMENT_NAME = re.compile(
    r"(?i)suppl(?!y|ie)|supporting|appendi|cover.?letter|rebuttal|checklist|"
    r"(?<![a-z])(?:supp|si|esm|cover|letter|reply|response)(?![a-z])"
)
_FIGURE_NAME = re.compile(r"(?i)(?<![a-z])fig(?:ure)?s?(?![a-z])|-eps-converted-to")

NamedBytes = tuple[str, bytes]


@dataclass(frozen=True)
class Contents:
    source: tex.TexSource | None
    pdf: NamedBytes | None  # named by its path, if it is in a bundle
    unreadable: Problem | None  # why a PDF that might be the paper did not open


def examine(files: Sequence[NamedBytes]) -> Contents:
    """Open the bundles and choose. Call this in the process pool."""
    pdfs: list[NamedBytes] = []
    sources: dict[str, bytes] = {}
    for name, data in bundles.unpacked(files):
        if pdf.is_pdf(name, data):
            pdfs.append((name, data))
        elif tex.is_source(name, data):
            sources[name] = data
    source = tex.assemble(sources)
    pdfs = [file for file in pdfs if not (source and tex.stem(file[0]) in source.pictures)]
    pdfs.sort(key=lambda file: (bool(_FIGURE_NAME.search(file[0])), file[0].count("/")))
    ranked: list[tuple[tuple[int, ...], NamedBytes]] = []
    unreadable = None
    for file in pdfs[:MOST_PDFS]:
        try:
            lines, pages = pdf.read(*file, first_pages=2)
        except Problem as problem:
            unreadable, lines, pages = unreadable or problem, [], 0
        if rank := _rank(file[0], lines, pages, source):
            ranked.append((rank, file))
    best = max(ranked, key=lambda pair: pair[0], default=None)
    return Contents(source, best[1] if best else None, unreadable)


def is_supplement_name(name: str) -> bool:
    return bool(_SUPPLEMENT_NAME.search(posixpath.basename(name)))


def _rank(
    name: str, lines: list[pdf.Line], pages: int, source: tex.TexSource | None
) -> tuple[int, ...] | None:
    """Higher for a PDF that is more like the paper; None for a figure."""
    front = pdf_front.read(lines)
    letters = sum(len(line.text) for line in lines)
    compiled = source is not None and tex.stem(name) == tex.stem(source.main)
    slight = pages == 1 and not front.abstract and letters < FIGURE_LETTERS
    unsigned = source is not None and not any(map(bylines.is_name, front.authors))
    if slight and not compiled and (unsigned or _FIGURE_NAME.search(name)):
        return None
    opening = [front.title, *(line.text for line in lines[:12] if line.text.startswith("Dear "))]
    return (
        not any(map(SUPPLEMENT.match, opening)),
        not is_supplement_name(name),
        compiled,
        bool(front.abstract),
        not _FIGURE_NAME.search(name),
        pages,
        letters,
    )
