"""Harvests another repository's Dublin Core records by OAI-PMH 2.0, a page at a time."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

from lxml import etree

from gateway.documents.authors import read_authors
from gateway.documents.names import parse_name, person
from gateway.errors import OperatorError
from gateway.store.database import Db, scalar
from gateway.transfer import catalogues, dates, values
from gateway.transfer.downloads import Client, DownloadError
from gateway.transfer.options import ImportOptions
from gateway.transfer.record import Fault, Record, parsed
from gateway.transfer.record_authors import as_object

_OAI = "{http://www.openarchives.org/OAI/2.0/}"
_DC = "{http://purl.org/dc/elements/1.1/}"
_SELECTORS = ("set", "from", "until")
_ARGUMENTS = (*_SELECTORS, "verb", "metadataPrefix", "resumptionToken", "identifier")
_NOT_XML = re.compile(rb"[\x00-\x08\x0b\x0c\x0e-\x1f]")  # which abstracts pasted from PDFs bring
_DOI = re.compile(r"(?i)(?:^|doi[:/] ?|doi\.org/)(10\.\d{4,9}/\S+)$")
_LABELLED = re.compile(r"(?s)(Comments?|Funding|Withdrawn|MSC|ACM): (.*)")
_LABELS = {"Funding": "funding", "Withdrawn": "withdrawal", "MSC": "msc_class", "ACM": "acm_class"}


@dataclass(frozen=True)
class OaiPage:
    records: list[Record | Fault]
    token: str  # asks for the next page; "" after the last


def pages(client: Client, url: str, options: ImportOptions, token: str = "") -> Iterator[OaiPage]:
    """The pages from the one that `token` names, or from the first if it has expired."""
    parts = urlsplit(url)
    given = parse_qsl(parts.query)
    own = [(name, value) for name, value in given if name not in _ARGUMENTS]
    first = [("metadataPrefix", "oai_dc"), *(pair for pair in given if pair[0] in _SELECTORS)]
    resumed, seen = bool(token), {token}
    while True:
        arguments = [("resumptionToken", token)] if token else first
        query = urlencode([*own, ("verb", "ListRecords"), *arguments])
        root = _response(client, parts._replace(query=query, fragment="").geturl())
        error = root.find(f"{_OAI}error")
        code = "" if error is None else error.get("code")
        if code == "badResumptionToken" and resumed:
            options.tell(f"{url} no longer knows where the last harvest stopped; starting over")
            resumed, token, seen = False, "", set()
            continue
        if code not in ("", "noRecordsMatch"):
            raise OperatorError(f"{url} answers {code}: {values.text(error.text or '', '')[:200]}")
        following = root.find(f".//{_OAI}resumptionToken")
        resumed, token = False, "" if following is None else (following.text or "").strip()
        live = root.iterfind(f".//{_OAI}record[{_OAI}metadata]")  # a deleted record has none
        yield OaiPage([_record(r, options) for r in live], token)
        if not token:
            return
        if token in seen:
            raise OperatorError(f"{url} sends the same page again and again")
        seen.add(token)


def stopped_at(db: Db, request: str) -> str:
    """The token with which an unfinished harvest goes on, or ""."""
    return scalar(db, "SELECT token FROM harvests WHERE request = ?", request) or ""


def note_progress(db: Db, request: str, token: str) -> None:
    if token:
        db.execute("REPLACE INTO harvests VALUES (?, ?)", (request, token))
    else:
        db.execute("DELETE FROM harvests WHERE request = ?", (request,))


def _response(client: Client, url: str) -> Any:
    parser = etree.XMLParser(resolve_entities=False)
    try:
        root = etree.fromstring(_NOT_XML.sub(b" ", client.get(url)[0]).lstrip(), parser)
    except DownloadError as error:
        raise OperatorError(f"{error}. Run the same command again to go on from here") from None
    except etree.XMLSyntaxError as error:
        raise OperatorError(f"{url} does not answer in OAI-PMH ({error.msg})") from None
    if root.tag != f"{_OAI}OAI-PMH":
        raise OperatorError(f"{url} does not answer in OAI-PMH; its address often ends in /oai")
    return root


def _record(element: Any, options: ImportOptions) -> Record | Fault:
    identifier = values.text(element.findtext(f"{_OAI}header/{_OAI}identifier") or "", "")
    found: dict[str, list[str]] = {}
    for child in element.iter(f"{_DC}*"):
        if text := "".join(child.itertext()).strip():
            found.setdefault(child.tag.removeprefix(_DC), []).append(text)
    chosen, dc = options.mapped(found)
    record: dict[str, Any] = {
        "id": unquote(re.sub(r"^oai:[^:]*:|^https?://[^/]*/", "", identifier)),
        "title": next(iter(dc.get("title", ())), ""),
        "authors": [author for name in dc.get("creator", ()) for author in _authors(name)],
        "date": _earliest(dc.get("date", ())),
        "license": _license(dc.get("rights", ())),
    }
    abstracts = _unlabelled(dc.get("description", ()), record)
    record["abstract"] = max(abstracts, key=len, default="")
    subjects = _unlabelled(dc.get("subject", ()), record)
    # Most subjects are the authors' own keywords.
    known = [subject for subject in subjects if _known(subject, options)] or subjects[:1]
    record["categories"] = [_known(subject, options) or subject for subject in known]
    record["keywords"] = [subject for subject in subjects if subject not in known]
    record |= _links(dc.get("identifier", []), dc.get("relation", []), identifier)
    lists = ("authors", "categories", "keywords")
    record |= {to: some if to in lists else "; ".join(some) for to, some in chosen.items()}
    return parsed(catalogues.finished(record), identifier[:200] or "a record", dated=True)


def _authors(creator: str) -> list[Any]:
    """One element should be one author, mostly as "Family, Given"."""
    creator = values.text(creator, "")
    if parse_name(creator.partition("(")[0]).group and ";" not in creator:
        return [creator]
    if parts := re.fullmatch(r"(\w+)[,，،] ?(\w+)", creator):
        return [as_object(person(parts[1], parts[2]))]
    found = read_authors(f"{creator};", guess=True)
    return [*map(as_object, found.people), *["et al."] * found.et_al]


def _known(subject: str, options: ImportOptions) -> str | None:
    """arXiv writes "Mathematics - Combinatorics"."""
    lookup = options.taxonomy.lookup
    return lookup(subject) or lookup(subject.partition(" - ")[2])


def _unlabelled(texts: list[str], record: dict[str, Any]) -> list[str]:
    """Puts texts such as "Comment: 9 pages" into the record, and returns the others."""
    for found in filter(None, map(_LABELLED.fullmatch, texts)):
        record[_LABELS.get(found[1], "comments")] = found[2]
    return [text for text in texts if not _LABELLED.fullmatch(text)]


def _earliest(written: list[str]) -> str:
    """Repositories also list the dates of later versions, and of their own accession."""
    moments = {}
    for text in written:
        try:
            moments[text] = dates.seconds(text)
        except ValueError:
            continue
    precise = [
        text for text in moments if not any(o != text and o.startswith(text) for o in moments)
    ]
    return min(precise, key=moments.__getitem__, default=next(iter(written), ""))


def _license(rights: list[str]) -> str:
    named = [text for text in rights if not text.startswith("info:eu-repo")]
    return next((text for text in named if "creativecommons" in text), next(iter(named), ""))


def _links(identifiers: list[str], relations: list[str], own: str) -> dict[str, Any]:
    """The record's DOIs, and the addresses at which its PDF may be, likeliest first."""
    found: dict[str, Any] = {}
    # arXiv gives the journal's DOI and reference as identifiers of the paper itself.
    at_arxiv = own.startswith("oai:arXiv.org:")
    for key, texts in (("doi" if at_arxiv else "preprint_doi", identifiers), ("doi", relations)):
        if dois := [unquote(doi[1]) for doi in map(_DOI.search, texts) if doi]:
            found.setdefault(key, dois[0])
    for text in identifiers if at_arxiv else relations:
        if " " in text and re.search(r"\d", text) and not re.match(r"\w+:\S", text):
            found.setdefault("journal_ref", text)
    direct = re.compile(r"(?i)\.pdf\b|/download/|/pdf/|viewcontent")
    web = re.compile(r"https?://(?!(?:dx\.)?doi\.org/)")
    links = [*filter(direct.search, identifiers), *identifiers]
    site = {urlsplit(link).hostname for link in filter(web.match, identifiers)}
    # A related PDF on another site is likelier the journal's, which is not ours to publish.
    links += [
        r for r in filter(web.match, relations) if direct.search(r) and urlsplit(r).hostname in site
    ]
    return found | {"links": list(dict.fromkeys(filter(web.match, links)))}
