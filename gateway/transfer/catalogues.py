"""What spreadsheets, BibTeX and Dublin Core have in common, and JSON records do not need."""

import html
import re
from typing import Any

from gateway.taxonomy import Taxonomy

# arXiv, bioRxiv and medRxiv, the OSF's servers, EcoEvoRxiv, Research Square, SSRN, Preprints.org,
# ChemRxiv, TechRxiv, Authorea and Zenodo.
_PREPRINT_DOI = re.compile(
    r"(?i)10\.(?:48550/|1101/\d|\d+/osf\.io/|32942/|21203/|2139/ssrn|20944/|26434/|36227/|"
    r"22541/|5281/zenodo)"
)
_TAG = re.compile(
    r"(?i)</?(?:jats:)?(p|br|div|i|em|b|strong|u|sub|sup|span|a|italic|bold)"
    r"""(?: +[\w:-]+=(?:"[^"<>]*"|'[^'<>]*'))* ?/?>"""
)
_ENTITY = re.compile(r"&#?\w{2,8};")
_CODE = re.compile(r"[a-z-]+[.-][\w.-]+")


def finished(record: dict[str, Any]) -> dict[str, Any]:
    """A record as `from_mapping` takes it. `any_doi` may be the journal's or the paper's own."""
    for key in record.keys() & {"title", "abstract"}:
        record[key] = _without_html(str(record[key]))
    if doi := record.pop("any_doi", ""):
        id = str(record.get("id", "")).lower()
        own = _PREPRINT_DOI.search(doi) or (
            len(id) > 3 and re.search(rf"[/.]{re.escape(id)}(?:\.?v\d+)?$", doi.lower())
        )
        record.setdefault("preprint_doi" if own else "doi", doi)
    return record


def _without_html(text: str) -> str:
    """Repositories keep the markup of their editors. A lone "a<b and c>d" is no markup."""
    if re.search(r"(?i)</[a-z:]+>|<br ?/?>", text):
        text = _TAG.sub(lambda tag: "\n\n" * (tag[1].lower() in ("p", "br", "div")), text)
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), text)


def subjects(text: str, taxonomy: Taxonomy, *, commas: bool = True) -> list[str]:
    """The subjects in a text. Where `commas` part none, "Ecology, Evolution" is one."""
    found: list[str] = []
    for part in re.split(r"[;|\n]", text):
        for name in part.split(",") if commas and not taxonomy.lookup(part) else [part]:
            words = name.split()
            codes = all(_CODE.fullmatch(word) or word in taxonomy.names for word in words)
            found += words if codes else [name.strip()]
    return found
