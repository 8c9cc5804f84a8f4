"""Which of a submission's files are plainly part of a paper, and which may have come by mistake."""

import re

from gateway.documents.reading import Reading
from gateway.store.files import File

_PICTURE = re.compile(r"(?i)\.(?:png|jpe?g|gif|svg|webp|bmp)$")
_PROSE = re.compile(r"(?i)\.(?:pdf|txt|md|docx?|rtf|odt|pages|eml|msg|html?)$")
_PROGRAM = re.compile(r"(?i)\.(?:exe|dll|com|scr|msi|bat|cmd|vbs|ps1|lnk|apk|dmg|docm|xlsm)$")
_PART = re.compile(
    r"(?i)fig|plot|suppl|support|appendi|table|data|readme|licen[cs]e|(?<![a-z])si\b"
)
_LETTER = re.compile(
    r"(?i)(?<![a-z])(?:cover(?:ing)?(?:letter)?|letter.?to|rebuttal|response.?to|reply.?to|referees?"
    r"|reviewers?|cv|invoice|confidential|private|passport)(?![a-z])"
)


def only_pictures(files: tuple[File, ...]) -> bool:
    """What a forgotten attachment looks like, beside a signature's logo."""
    return all(_PICTURE.search(file.name) for file in files)


def has_program(files: tuple[File, ...]) -> bool:
    return any(_PROGRAM.search(file.name) for file in files)


def has_document(files: tuple[File, ...]) -> bool:
    return any(_PROSE.search(file.name) for file in files)


def unexplained(files: tuple[File, ...], reading: Reading) -> tuple[str, ...]:
    """Letters, and documents that are neither the paper nor a part of it.

    Beside TeX, any PDF may be a figure.
    """
    has_tex = any(file.name.lower().endswith(".tex") for file in files)
    documents = [file.name for file in files if _PROSE.search(file.name)]
    paper = reading.pdf if reading.has_paper else next(iter(documents), "")
    return tuple(
        name
        for name in (file.name for file in files)
        if _LETTER.search(name)
        or (
            name in documents
            and name.rpartition(".")[0] != paper.rpartition(".")[0]
            and not _PART.search(name)
            and not (has_tex and name.lower().endswith(".pdf"))
        )
    )
