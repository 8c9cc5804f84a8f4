"""Title, authors and abstract, from how a PDF's first page is laid out."""

from dataclasses import dataclass

from gateway.documents.pdf import Line, joined


@dataclass(frozen=True)
class Front:
    title: str = ""
    authors: tuple[str, ...] = ()
    abstract: str = ""


def read(lines: list[Line]) -> Front:
    page = [line for line in lines if line.page == lines[0].page]
    largest = max((line.size for line in page), default=0)
    return Front(joined(line.text for line in page if line.size == largest))
