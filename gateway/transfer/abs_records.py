"""Records in the layout of arXiv's .abs files."""

import re
from functools import cache

from gateway.addresses import ADDRESS
from gateway.errors import Problem
from gateway.message import fields
from gateway.taxonomy import arxiv_categories, arxiv_names, group_of
from gateway.transfer import dates
from gateway.transfer.record import NO_REASON

NEXT_RECORD = re.compile(
    r"^(?=-{20,} *\n\s*\\\\ *$)|(?<!-\n)^(?=\\\\ *\n(?:Paper|arXiv):)", re.MULTILINE
)
_NO_CONTENT = re.compile(r"\(0kb(?:,\w+)?\)")
_OWN_DOI = re.compile(r"^Preprint-DOI: *(\S+)\n", re.MULTILINE)


def mapping(text: str) -> dict[str, object]:
    """One record under the keys of a JSON record, or a ValueError."""
    try:
        values = fields.parse(_OWN_DOI.sub("", text)).values
    except Problem:
        raise ValueError("it gives one field twice") from None
    id = values.get("id", "").partition(" ")[0]
    archive = group_of(id.partition("/")[0]) if "/" in id else ""
    named = (part.strip() for part in re.split("[;,]", values.get("categories", "")))
    codes = [code for name in named for code in _codes(name, archive)]
    if archive and archive not in map(group_of, codes):
        codes.insert(0, archive)
    lines = values.get("dates", "").splitlines()
    versions = [{"date": _date(line)} for line in lines]
    for version, line in zip(versions[1:], lines[1:], strict=True):
        if _NO_CONTENT.search(line):  # which is how arXiv withdraws a paper
            reason = values.get("comments", "") if version is versions[-1] else ""
            version["withdrawal"] = reason.removeprefix("Withdrawn: ") or NO_REASON
    return values | {
        "id": id,
        "categories": codes,
        "owners": ADDRESS.findall(values.get("from", ""))[-1:],
        "preprint_doi": " ".join(_OWN_DOI.findall(text)),
        "versions": versions,
    }


def _codes(name: str, archive: str) -> list[str]:
    """Old records name their subjects, and two archives may have a subject of one name."""
    codes = _subjects().get(name) or [w for w in name.split() if re.match(r"[a-z-]+[.-]\w", w)]
    return [max(codes, key=lambda c: group_of(c) == archive)] if name in _subjects() else codes


@cache
def _subjects() -> dict[str, list[str]]:
    codes: dict[str, list[str]] = {}
    for code in arxiv_categories():
        codes.setdefault(arxiv_names()[code], []).append(code)
    return codes


def _date(line: str) -> str | None:
    """Early records quote whatever Date the author's mailer wrote. The id still gives the month."""
    try:
        return dates.written(dates.seconds(line.partition("(")[0]))
    except ValueError:
        return None
