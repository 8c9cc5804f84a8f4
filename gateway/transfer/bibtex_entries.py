"""A catalogue in BibTeX or BibLaTeX."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pybtex.bibtex.utils import split_name_list
from pybtex.database import BibliographyData, Entry, Person
from pybtex.database.input.bibtex import Parser
from pybtex.exceptions import PybtexError
from pybtex.utils import CaseInsensitiveDict

from gateway.documents import formulas, markup
from gateway.documents.names import parse_name
from gateway.transfer import catalogues
from gateway.transfer.options import ImportOptions
from gateway.transfer.record import Fault, Record, parsed

ENTRY = re.compile(r"^(?=[ \t]*@[A-Za-z]+\s*[{(])", re.MULTILINE)

_TEXTS = {
    "title": "title",
    "abstract": "abstract",
    "keywords": "keywords",
    "note": "comments",
    "comment": "comments",
    "funding": "funding",
    "copyright": "license",
    "license": "license",
    "msc": "msc_class",
    "mrclass": "msc_class",
}
_VERBATIM = {"date": "date", "year": "year", "month": "month", "doi": "any_doi"}
_SUBJECTS = ("primaryclass", "eprintclass", "categories", "subject", "subjects")
_REPORTS = ("techreport", "report", "unpublished")


class _Macros(CaseInsensitiveDict):  # type: ignore[misc]
    """An abbreviation that the file does not define, as in `month = sept`, stands for itself."""

    def __getitem__(self, name: str) -> str:
        return str(super().__getitem__(name)) if name in self else name


def read(text: str, name: str, options: ImportOptions) -> Iterator[Record | Fault]:
    """Entry by entry, so that a broken one does not stop the rest."""
    parser = Parser(person_fields=())
    parser.macros = _Macros(parser.macros)
    line, unused = 1, set[str]()
    for part in ENTRY.split(text):
        place = f"{name}, line {line}"
        line += part.count("\n")
        parser.data = BibliographyData()
        try:
            entries = parser.parse_string(re.sub(r"(?m)^[ \t]*%.*", "", part)).entries
            found = [_record(entry, Path(name).parent, options) for entry in entries.values()]
        except (PybtexError, RecursionError) as error:
            reason = re.sub(r" in line \d+", "", str(error))[:200]
            yield Fault(place, f"it is not valid BibTeX ({reason})")
            continue
        for record, left in found:
            unused.update(left)
            yield parsed(record, place, dated=True)
    if unused:
        names = ", ".join(sorted(unused))
        options.tell(f'{name}: fields not used: {names}. To use one: --column "FIELD=key"')


def _record(entry: Entry, folder: Path, options: ImportOptions) -> tuple[dict[str, Any], list[str]]:
    """The record, and the names of the fields that it leaves out."""
    fields = {name.lower(): value for name, value in entry.fields.items() if value.strip()}
    chosen, fields = options.mapped(fields | {"key": entry.key})
    record: dict[str, Any] = {to: _text(fields.pop(f)) for f, to in _TEXTS.items() if f in fields}
    record |= {to: fields.pop(name).strip("{}") for name, to in _VERBATIM.items() if name in fields}
    report = entry.type in _REPORTS
    if report and "number" in fields:
        record["report_no"] = _text(fields.pop("number"))
    number = record.get("report_no", "").replace(" ", "-")
    key = fields.pop("key", entry.key)
    record["id"] = fields.pop("eprint", "") or number or key
    if names := fields.pop("author", "") or fields.pop("editor", ""):
        record["authors"] = [_author(name) for name in split_name_list(names) if name]
    subjects = ";".join(_text(fields.pop(name)) for name in _SUBJECTS if name in fields)
    record["categories"] = catalogues.subjects(subjects, options.taxonomy)
    if reference := _journal_ref(fields, record.get("year", "")):
        record["journal_ref"] = reference
    elif report and "any_doi" in record:
        record["preprint_doi"] = record.pop("any_doi")
    # JabRef and Zotero write "name:path:type;...", often with the paths of another machine.
    paths = re.split("[:;]", fields.get("file", "").replace("\\_", "_"))
    if here := [
        p for p in paths if "/" in p or "." in p if len(p) < 250 and (folder / p).is_file()
    ]:
        record["files"] = list(dict.fromkeys(here))
        del fields["file"]
    record |= {to: value if to == "files" else _text(value) for to, value in chosen.items()}
    if record.get("any_doi") in (chosen.get("doi"), chosen.get("preprint_doi")):
        record.pop("any_doi", None)
    return catalogues.finished(record), list(fields)


def _journal_ref(fields: dict[str, str], year: str) -> str:
    """Takes the fields that it uses out of `fields`."""
    name = next((name for name in ("journal", "journaltitle", "booktitle") if name in fields), "")
    if not name or re.search(r"(?i)rxiv|preprint|^corr$", fields[name]):
        return ""
    journal, volume, pages = (_text(fields.pop(key, "")) for key in (name, "volume", "pages"))
    return " ".join(filter(None, (journal, volume, year and f"({year})", pages)))


def _author(written: str) -> dict[str, Any] | str:
    name = _text(written)
    if written == "others":
        return "et al."
    if re.fullmatch(r"\{[^{}]*(?:\{[^{}]*\}[^{}]*)*\}", written) and " " in name:
        return {"name": name, "group": True}
    if written.count(",") > 2 or ("," not in written and "{" not in written):
        return name
    parts = Person(written)
    family, given, suffix = (
        _text(" ".join(words))
        for words in (
            parts.prelast_names + parts.last_names,
            parts.first_names + parts.middle_names,
            parts.lineage_names,
        )
    )
    if parse_name(whole := f"{given} {family}").group:  # "Collaboration, The ATLAS"
        return {"name": whole.strip(), "group": True}
    return {"family": family, "given": given, "suffix": suffix}


def _text(tex: str) -> str:
    """Prose without TeX's markup, and formulas as they are."""
    pieces = formulas.split(tex)
    prose = "".join(piece if isinstance(piece, str) else "\ue100" for piece in pieces)
    kept = (piece.written for piece in pieces if not isinstance(piece, str))
    plain = markup.plain(re.sub(r"(?<!\\)\$", r"\\$", prose))
    return re.sub("\ue100", lambda _: next(kept, ""), plain)
