"""One paper's record, from the keys and values that a file gives for it."""

import math
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from gateway.archive.corrections import Correction
from gateway.archive.metadata import author_fields, keywords_in
from gateway.archive.papers import Metadata, RemovedVersion
from gateway.documents.tex_accents import untex
from gateway.transfer import dates
from gateway.transfer.record_authors import authors_of
from gateway.transfer.values import clean, items, keys, line, note, text, texts

NO_REASON = "No reason is recorded."

# A space parts two codes ("hep-th math.AG"), but not the words of a name ("Health Policy").
_CODES = r"[,;|\n]|\s+(?=[\w-]+[.-]\w|(?:math|cs|physics|nlin|stat)$)"
_LINES = ("comments", "report_no", "journal_ref", "doi", "preprint_doi", "license")
_LISTED = ("funding", "msc_class", "acm_class")  # text, or a list of texts
# Only a sentence about the paper itself counts: not "Ref. 13 is withdrawn", nor "from the journal".
_SAYS_WITHDRAWN = re.compile(
    r"(?i)(?:\bthis (?:\w+ )?|(?:^|[.;,] )(?:the )?)"
    r"(?:paper|article|manuscript|submission|preprint|work|draft) "
    r"(?:has been |is |was |is being )?(?:temporarily )?withdrawn\b(?! from (?!arxiv))"
    r"|^withdrawn\b(?! from (?!arxiv))"
)


@dataclass(frozen=True)
class Fault:
    """A record that cannot be used, and why."""

    place: str
    message: str

    def __str__(self) -> str:
        return f"{self.place}: {self.message}"


@dataclass(frozen=True)
class FileReference:
    name: str
    path: Path  # as written
    sha256: str = ""


@dataclass(frozen=True)
class Version:
    metadata: Metadata
    date: int | None
    files: tuple[FileReference, ...] = ()
    withdrawal: str = ""
    pdf: FileReference | None = None
    pdf_chosen: bool = False
    bibliography: tuple[str, ...] = ()  # these two, of a version before the last
    text: str = ""


@dataclass(frozen=True)
class Removal:
    notice: str
    date: int | None
    latest: int


@dataclass(frozen=True)
class Record:
    """`raw` is the JSON object as written. `prefix` to `removed` come from an export."""

    id: str
    metadata: Metadata
    date: int | None = None
    references: tuple[str, ...] = ()
    downloads: float | None = None
    raw: Mapping[str, Any] = field(default_factory=dict)
    place: str = ""
    files: tuple[FileReference, ...] = ()
    versions: tuple[Version, ...] = ()  # empty unless the source numbers them
    owners: tuple[str, ...] = ()
    bibliography: tuple[str, ...] = ()
    text: str = ""
    prefix: str = ""
    submitted_here: bool = False
    reclassified: bool = False
    removed: Removal | None = None
    withdrawal: str = ""  # of a record without `versions`
    links: tuple[str, ...] = ()  # at which a harvested paper's PDF may be
    remarks: tuple[str, ...] = ()  # what the operator should know of how it was read
    removed_versions: tuple[RemovedVersion, ...] = ()  # whose numbers `versions` skips
    corrections: tuple[Correction, ...] = ()


def parsed(raw: object, place: str, *, dated: bool = False) -> Record | Fault:
    """With `dated`, a record that has no date says so."""
    try:
        record = from_mapping(raw, place)
    except (ValueError, OverflowError) as error:
        return Fault(place, str(error))
    return replace(record, remarks=("it has no date",)) if dated and record.date is None else record


def from_mapping(raw: object, place: str) -> Record:
    """Raises a ValueError that says what is wrong."""
    given = keys(raw, "a record")
    assert isinstance(raw, dict)
    id = _id(given.get("id"), "id")
    if not id:
        raise ValueError("it has no id")
    metadata = _metadata(given)
    removed = _removal(given["removed"]) if isinstance(given.get("removed"), dict) else None
    if removed is None and not (metadata.title or metadata.abstract):
        raise ValueError("it has no title and no abstract")
    versions, withdrawal = _versions(given, metadata), _withdrawal(given, metadata)
    if versions and withdrawal and not versions[-1].withdrawal:
        versions = (*versions[:-1], replace(versions[-1], withdrawal=withdrawal))
    gaps = {
        number: RemovedVersion(number, at, note(one, "notice"))
        for number, at, one in _events(given, "removed_versions")
    }
    date = versions[0].date if versions and 1 not in gaps else None
    date = _date(given, "date") if date is None else date
    return Record(
        id,
        metadata,
        _year(given) if date is None else date,
        tuple(filter(None, (_id(r, "references") for r in items(given, "references")))),
        _downloads(given.get("downloads")),
        raw,
        place,
        _files(given),
        versions,
        tuple(text(owner, "owners").lower() for owner in items(given, "owners", r"[,;\n]")),
        tuple(text(entry, "bibliography") for entry in items(given, "bibliography", "\n")),
        note(given, "full_text"),
        note(given, "prefix"),
        given.get("submitted_here") is True,
        given.get("reclassified") is True,
        removed,
        withdrawal,
        tuple(link for link in items(given, "links") if isinstance(link, str)),
        removed_versions=tuple(gaps.values()),
        corrections=tuple(
            Correction(
                number, at, one.get("by_moderator") is True, tuple(texts(one, "fields", " "))
            )
            for number, at, one in _events(given, "corrections")
        ),
    )


def _events(given: dict[str, Any], key: str) -> Iterator[tuple[int, int, dict[str, Any]]]:
    """What befell single versions, each with the version's number and the time."""
    for one in (keys(raw, key) for raw in items(given, key)):
        if not re.fullmatch(r"[1-9]\d{0,3}", number := line(one, "version")):
            raise ValueError(f"{key}: each needs the number of its version")
        yield int(number), _date(one, "at") or 0, one


def _withdrawal(given: dict[str, Any], metadata: Metadata) -> str:
    """The reason, if the record gives one or, lacking files, says that the paper is withdrawn."""
    if "withdrawal" in given:
        return NO_REASON if given["withdrawal"] is True else note(given, "withdrawal")
    if "files" in given or "author_details" in given:  # the versions of an export say all
        return ""
    if _SAYS_WITHDRAWN.search(metadata.comments):
        return metadata.comments.removeprefix("Withdrawn: ")
    return NO_REASON if metadata.title.startswith(("WITHDRAWN:", "RETRACTED:")) else ""


def _removal(raw: object) -> Removal:
    given = keys(raw, "removed")
    return Removal(note(given, "notice"), _date(given, "date"), int(line(given, "latest") or 1))


def _id(value: object, key: str) -> str:
    if isinstance(value, float) and not re.fullmatch(r"\d{4}\.\d{5}", str(value)):
        raise ValueError(f"{key}: the number {value} may have lost zeros; put it in quotes")
    return "" if value is None else text(value, key)


def _metadata(given: dict[str, Any]) -> Metadata:
    abstract = given.get("abstract", "")
    paragraphs = re.split(r"\n\s*\n", abstract) if isinstance(abstract, str) else [abstract]
    keywords = given.get("keywords", "")
    if isinstance(keywords, str) and not keywords.startswith("["):
        keywords = list(keywords_in(keywords))
    fields = author_fields(authors_of(given))
    fields |= {key: line(given, key) for key in _LINES}
    fields |= {key: "; ".join(texts(given, key, r"\0")) for key in _LISTED}
    return Metadata(
        title=untex(line(given, "title")),
        abstract="\n\n".join(filter(None, (text(part, "abstract") for part in paragraphs))),
        categories=tuple(dict.fromkeys(texts(given, "categories", _CODES))),
        keywords=tuple(texts({"keywords": keywords}, "keywords", ";")),
        **fields,
    )


def _year(given: dict[str, Any]) -> int | None:
    year, month = line(given, "year").removesuffix(".0"), line(given, "month")
    if year and month:
        with suppress(ValueError):  # such as "Spring"
            return dates.seconds(f"{year}-{month}" if month.isdigit() else f"{month[:3]} {year}")
    return _date(given, "year")


def _date(given: dict[str, Any], key: str) -> int | None:
    return dates.seconds(given[key]) if str(given.get(key, "")).strip() else None


def _downloads(value: object) -> float | None:
    if value is None or value == "":
        return None
    # "1.234" and "1,234" are each a thousand times too large or too small somewhere.
    if isinstance(value, str) and re.fullmatch(r"\d+(\.(\d\d?|\d{4,}))?", value.strip()):
        value = float(value)
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value < math.inf:
        raise ValueError(f"downloads must be a plain number, 0 or more, not {str(value)[:40]!r}")
    return float(value)


def _files(given: dict[str, Any]) -> tuple[FileReference, ...]:
    files = []
    for item in items(given, "files", r"[;\n]"):
        file = item if isinstance(item, dict) else {"path": item}
        if not isinstance(file.get("path"), str):
            raise ValueError("files must be a list of paths")
        path = Path(clean(file["path"]).strip().replace("\\", "/"))
        name = clean(str(file.get("name") or path.name))
        files.append(FileReference(name, path, line(file, "sha256")))
    return tuple(files)


def _versions(given: dict[str, Any], metadata: Metadata) -> tuple[Version, ...]:
    """A version without a title of its own has the record's text; the last, its files too."""
    listed = given.get("versions")
    if not isinstance(listed, list) or not all(isinstance(item, dict) for item in listed):
        return ()
    versions = []
    for number, item in enumerate(listed, 1):
        own = keys(item, "a version")
        date = _date(own, "date" if "date" in own else "created")
        files = _files(given if number == len(listed) and "files" not in own else own)
        said = _metadata(own) if "title" in own else metadata
        pdf = _files({"files": [own["pdf"]]})[0] if own.get("pdf") else None
        cited = tuple(texts(own, "bibliography", "\n"))
        withdrawal, full_text = note(own, "withdrawal"), note(own, "full_text")
        versions.append(Version(said, date, files, withdrawal, pdf, "pdf" in own, cited, full_text))
    return tuple(versions)
