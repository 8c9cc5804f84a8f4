"""A paper as DataCite's Metadata Schema 4.5 describes it, in the JSON of the REST API."""

from typing import Any
from urllib.parse import quote

from gateway import licenses
from gateway.archive.papers import Paper
from gateway.config import Settings
from gateway.documents.mathml import NOT_XML
from gateway.documents.names import Author
from gateway.documents.typesetting import as_text
from gateway.templating import date

Json = dict[str, Any]

UNAVAILABLE = "(:unav)"  # the schema's word for a value that is required and not known


def page(settings: Settings, id: str) -> str:
    assert settings.web is not None
    return f"{settings.web.url}/abs/{quote(id)}"


def attributes(settings: Settings, paper: Paper, versions: list[Paper]) -> Json:
    """Every list is given even if empty, since an update leaves alone what it does not name.

    A DOI cannot be deleted. A removed paper's is taken out of DataCite's search, is stripped of
    its title and authors, and leads to the page that holds the notice.
    """
    gone = paper.state == "removed"
    subjects = [settings.taxonomy.names.get(code, code) for code in paper.categories]
    texts = [(paper.abstract, "Abstract"), (paper.withdrawal, "Other"), (paper.funding, "Other")]
    dates = [_date(paper.submitted, "Issued")] + [
        _date(v.dated, "Withdrawn" if v.withdrawal else "Updated", f"v{v.version}")
        for v in versions
        if v.version > 1
    ]
    related = [_related(doi, "DOI", "IsVersionOf") for doi in paper.doi.split()]
    related += [_related(page(settings, v.versioned), "URL", "HasVersion") for v in versions]
    return {
        "event": "hide" if gone else "publish",
        "url": page(settings, paper.id),
        "schemaVersion": "http://datacite.org/schema/kernel-4",
        "types": {"resourceTypeGeneral": "Preprint", "resourceType": "Preprint"},
        "publisher": {"name": settings.archive.name},
        "publicationYear": date(paper.submitted, "%Y"),
        "titles": [{"title": _text(paper.title) or UNAVAILABLE}],
        "creators": list(map(_creator, paper.people)) or [{"name": UNAVAILABLE}],
        "descriptions": [
            {"description": _text(text), "descriptionType": kind}
            for text, kind in dict.fromkeys(texts)
            if text
        ],
        "subjects": [
            {"subject": subject}
            for subject in dict.fromkeys(map(_text, () if gone else (*subjects, *paper.keywords)))
        ],
        "dates": dates,
        "version": str(paper.version),
        "rightsList": [_rights(settings, paper.license)] if paper.license else [],
        "relatedIdentifiers": related,
        "alternateIdentifiers": [
            {"alternateIdentifier": paper.id, "alternateIdentifierType": settings.archive.prefix}
        ],
    }


def _text(text: str) -> str:
    return as_text(NOT_XML.sub("", text))


def _date(at: int, kind: str, note: str = "v1") -> Json:
    return {"date": date(at, "%Y-%m-%d"), "dateType": kind, "dateInformation": note}


def _related(identifier: str, kind: str, relation: str) -> Json:
    return {
        "relatedIdentifier": identifier,
        "relatedIdentifierType": kind,
        "relationType": relation,
    }


def _creator(author: Author) -> Json:
    orcid = {
        "nameIdentifier": f"https://orcid.org/{author.orcid}",
        "nameIdentifierScheme": "ORCID",
        "schemeUri": "https://orcid.org",
    }
    creator = {
        "name": _text(author.inverted),
        "nameType": "Organizational" if author.group else "Personal",
        "givenName": _text(author.given),
        "familyName": _text(author.family),
        "nameIdentifiers": author.orcid and [orcid],
        "affiliation": author.affiliation and [{"name": _text(author.affiliation)}],
    }
    return {name: value for name, value in creator.items() if value}


def _rights(settings: Settings, text: str) -> Json:
    license = licenses.of(text, settings.archive.licenses)
    rights = {"rights": _text(license.name)} | ({"rightsUri": license.url} if license.url else {})
    if license.spdx:
        rights |= {"rightsIdentifier": license.spdx, "rightsIdentifierScheme": "SPDX"}
    return rights
