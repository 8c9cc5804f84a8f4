"""Which column of a spreadsheet holds which key of a record."""

import re
from collections.abc import Sequence

from gateway.transfer.options import ImportOptions, heading_key

_WORK = "(preprint|paper|article|manuscript|document|item|record|report|workingpaper|eprint|wp)"
_NUMBER = "(no|nr|num|number|nummer)"


def _dated(event: str) -> str:
    return f"({_WORK}|first)?(date(of)?)?({event})(date|on|at)?"


# Each key's headings, as `heading_key` spells them. Of two columns, the earlier heading wins.
_HEADINGS = {
    "id": f"({_WORK}|arxiv|submission)(id|identifier) id ({_WORK}|series){_NUMBER} identifier "
    f"eprint {_NUMBER} key",
    "title": f"{_WORK}?titles? titel titre titulo titolo",
    "authors": r"(all|listof)?(contributor)?(authors?|creators?)(list|names?|fullnames?)?\d* "
    r"autor(en|es|i)?\d* auteurs?\d*",
    "abstract": f"{_WORK}?abstract(note|text)? summary descriptionabstract description "
    "zusammenfassung resumen?",
    "categories": r"(primary|main)(category|subject) (secondary|other)?categor(y|ies)\d* "
    r"(secondary|other)?subjects?(areas?)?\d* disciplines? (research)?(field|area)s? topics?",
    "keywords": r"(author)?keywords?\d* (manual)?tags",
    "date": f"date|datum|fecha {_dated('posted|posting')} {_dated('submitted|submission')} "
    f"{_dated('issued?')} {_dated('published|publication')} {_dated('created|creation|received')}",
    "year": "(publication|pub)?year jahr annee ano",
    "month": "month",
    "version": f"version{_NUMBER}?",
    "preprint_doi": "(preprint|own|eprint|workingpaper|report)doi",
    "doi": "(journal|publisher|published|publication|article|postprint|related|vor)"
    "(article|version)?doi doiofpublished(version|article)",
    "any_doi": "(identifier)?doi(url|link)?",
    "journal_ref": "journalref(erence)? publishedin journal(name|title)? publicationtitle",
    "report_no": f"report{_NUMBER}s?",
    "comments": "comments?",  # "Notes" may be the editors' own
    "license": "(reuse)?licen[cs]e(name|type|url)? rights(uri)?",
    "funding": "fund(ing|ers?)(sources?|statement|information)? grants?",
    "msc_class": r"msc\d*(class(es)?|codes?)?",
    "acm_class": r"acm\d*(class(es)?|codes?)?",
    "files": "(pdf|fulltext)?(file(name|path)?s?)? pdfpath",
    "owners": "owners?(email)? (submitter|submittingauthor|correspondingauthor)s?email(address)?",
    "references": "references",
    "withdrawal": "withdrawal(reason)? withdrawn status",
    "downloads": "downloads",
}
KEYS = tuple(key for key in _HEADINGS if key != "any_doi")
LISTS = ("authors", "categories", "keywords", "files", "owners")  # may fill several columns
_PATTERNS = {key: [*map(re.compile, text.split())] for key, text in _HEADINGS.items()}
_DECORATION = re.compile(r"(?i)^dc(?:terms)?[.:]|[(\[][^()\[\]]*[)\]]")  # dc.title[en], Date (UTC)


def columns(headings: Sequence[str], options: ImportOptions) -> dict[str, list[int]]:
    """The positions of the columns for each key."""
    given = [options.ours(heading) for heading in headings]
    found: dict[str, list[int]] = {}
    for at, key in enumerate(given):
        if key:
            found.setdefault(key, []).append(at)
    free = {
        at: word
        for at, heading in enumerate(headings)
        if given[at] is None and (word := _word(heading))
    }
    for key in (key for key in _PATTERNS if key not in found):
        for pattern in _PATTERNS[key]:
            for at in [at for at, word in free.items() if pattern.fullmatch(word)]:
                # DSpace writes a column for each language, of which a row fills one.
                same = key not in found or free[at] == _word(headings[found[key][0]])
                if same or key in ("categories", "keywords") or _is_numbered(key, free[at]):
                    found.setdefault(key, []).append(at)
                    del free[at]
    # Next to the journal's DOI, a plain "DOI" is the paper's own, and the other way round.
    if "any_doi" in found and len(other := {"doi", "preprint_doi"} - found.keys()) < 2:
        plain = found.pop("any_doi")
        found |= dict.fromkeys(other, plain)
    return found


def _word(heading: str) -> str:
    return heading_key(_DECORATION.sub("", heading[:200]))


def _is_numbered(key: str, word: str) -> bool:
    return key in LISTS and word[-1].isdigit()
