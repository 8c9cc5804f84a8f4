"""One paper's record, from the keys and values that a file gives for it."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from gateway.archive.papers import Metadata
from gateway.documents.authors import split_authors
from gateway.documents.tex_accents import untex
from gateway.transfer import dates

_CONTROL = re.compile(r"\x1b\[[\d;]*m|[\x00-\x08\x0e-\x1b\x7f\ufeff]")
_SURROGATE = re.compile(r"[\ud800-\udfff]")
# A space parts two codes ("hep-th math.AG"), but not the words of a name ("Health Policy").
_CODES = r"[,;|\n]|\s+(?=[\w-]+[.-]\w|(?:math|cs|physics|nlin|stat)$)"
_ALIASES = {
    "author": "authors",
    "category": "categories",
    "comment": "comments",
    "owner": "owners",
    "file": "files",
}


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


@dataclass(frozen=True)
class Removal:
    notice: str
    date: int | None
    latest: int


@dataclass(frozen=True)
class Record:
    """`raw` is the JSON object as written. The last four fields come from an archive's export."""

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


def from_mapping(raw: object, place: str) -> Record:
    """Raises a ValueError that says what is wrong."""
    given = _keys(raw, "a record")
    assert isinstance(raw, dict)
    id = _id(given.get("id"), "id")
    if not id:
        raise ValueError("it has no id")
    metadata = _metadata(given)
    removed = _removal(given["removed"]) if isinstance(given.get("removed"), dict) else None
    if removed is None and not (metadata.title or metadata.abstract):
        raise ValueError("it has no title and no abstract")
    versions = _versions(given, metadata)
    date = versions[0].date if versions and versions[0].date is not None else _date(given, "date")
    return Record(
        id,
        metadata,
        _date(given, "year") if date is None else date,
        tuple(filter(None, (_id(r, "references") for r in _items(given, "references")))),
        _downloads(given.get("downloads")),
        raw,
        place,
        _files(given),
        versions,
        tuple(_text(owner, "owners").lower() for owner in _items(given, "owners", r"[,;\n]")),
        tuple(_text(entry, "bibliography") for entry in _items(given, "bibliography", "\n")),
        _note(given, "full_text"),
        _note(given, "prefix"),
        given.get("submitted_here") is True,
        given.get("reclassified") is True,
        removed,
    )


def _removal(raw: object) -> Removal:
    given = _keys(raw, "removed")
    return Removal(_note(given, "notice"), _date(given, "date"), int(_line(given, "latest") or 1))


def _keys(raw: object, what: str) -> dict[str, Any]:
    """The values that are set, under keys in one spelling: `Journal-ref` is `journal_ref`."""
    if not isinstance(raw, dict):
        raise ValueError(f'{what} must be a JSON object, such as {{"id": ...}}')
    given = {
        key.strip().lower().replace("-", "_").replace(" ", "_"): value
        for key, value in raw.items()
        if value is not None and value == value  # NaN is how pandas says null
    }
    return {name: given[alias] for alias, name in _ALIASES.items() if alias in given} | given


def _clean(text: str) -> str:
    return text if text.isprintable() else _SURROGATE.sub("\ufffd", _CONTROL.sub("", text))


def _text(value: object, key: str) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise ValueError(f"{key} must be text")
    return " ".join(_clean(str(value)).split())


def _line(given: dict[str, Any], key: str) -> str:
    return _text(given.get(key, ""), key)


def _note(given: dict[str, Any], key: str) -> str:
    """Text whose lines are kept."""
    return _clean(given[key]) if isinstance(given.get(key), str) else ""


def _id(value: object, key: str) -> str:
    if isinstance(value, float) and not re.fullmatch(r"\d{4}\.\d{5}", str(value)):
        raise ValueError(f"{key}: the number {value} may have lost zeros; put it in quotes")
    return "" if value is None else _text(value, key)


def _items(given: dict[str, Any], key: str, between: str = r"[,;|]?\s+|[,;|](?!\S*>)") -> list[Any]:
    """A list, also where it is written as one string."""
    value = given.get(key, [])
    if isinstance(value, str):
        listed = re.fullmatch(r"\[(['\"].*['\"])?\]", value.strip())  # a list that was printed
        value = re.split(r"['\"], ?['\"]", listed[0][2:-2]) if listed else re.split(between, value)
    items = value if isinstance(value, list) else [value]
    return [item for item in items if item is not None and str(item).strip()]


def _metadata(given: dict[str, Any]) -> Metadata:
    abstract = given.get("abstract", "")
    paragraphs = re.split(r"\n\s*\n", abstract) if isinstance(abstract, str) else [abstract]
    categories = (_text(code, "categories") for code in _items(given, "categories", _CODES))
    return Metadata(
        untex(_line(given, "title")),
        _authors(given),
        "\n\n".join(filter(None, (_text(paragraph, "abstract") for paragraph in paragraphs))),
        tuple(dict.fromkeys(categories)),
        _line(given, "comments"),
        _line(given, "report_no"),
        _line(given, "journal_ref"),
        _line(given, "doi"),
        _line(given, "license"),
    )


def _authors(given: dict[str, Any]) -> tuple[str, ...]:
    written = given.get("authors", "")
    if isinstance(parsed := given.get("authors_parsed"), list) and isinstance(written, str):
        # arXiv's snapshot: [family name, given names, suffix, affiliations...]
        if all(isinstance(name, list) for name in parsed) and parsed:
            parts = ([*name[1:2], *name[:1], *name[2:3]] for name in parsed)
            given = {"authors": [" ".join(_text(p or "", "authors") for p in ps) for ps in parts]}
    elif isinstance(written, str) and not written.startswith(("['", '["', "[]")):
        return split_authors(_text(written, "authors"))
    names = (n.get("name") if isinstance(n, dict) else n for n in _items(given, "authors", ","))
    return tuple(filter(None, (untex(_text(name, "each author")) for name in names)))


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
    for item in _items(given, "files", r"[;\n]"):
        file = item if isinstance(item, dict) else {"path": item}
        if not isinstance(file.get("path"), str):
            raise ValueError("files must be a list of paths")
        path = Path(_clean(file["path"]).strip().replace("\\", "/"))
        name = _clean(str(file.get("name") or path.name))
        files.append(FileReference(name, path, _line(file, "sha256")))
    return tuple(files)


def _versions(given: dict[str, Any], metadata: Metadata) -> tuple[Version, ...]:
    """A version without a title of its own has the record's text; the last, its files too."""
    listed = given.get("versions")
    if not isinstance(listed, list) or not all(isinstance(item, dict) for item in listed):
        return ()
    versions = []
    for number, item in enumerate(listed, 1):
        own = _keys(item, "a version")
        date = _date(own, "date" if "date" in own else "created")
        files = _files(given if number == len(listed) and "files" not in own else own)
        text = _metadata(own) if "title" in own else metadata
        versions.append(Version(text, date, files, _note(own, "withdrawal")))
    return tuple(versions)
