"""A record's authors: one string, or a list of names, or of objects with the parts of a name."""

from dataclasses import replace
from typing import Any

from gateway.documents.authors import ET_AL, AuthorList, read_authors
from gateway.documents.names import ORCID, Author, orcid_of, parse_name, person
from gateway.documents.tex_accents import untex
from gateway.transfer import values


def authors_of(given: dict[str, Any]) -> AuthorList:
    written, parsed = given.get("authors", ""), given.get("authors_parsed")
    listed = not isinstance(written, str) or written.startswith(("['", '["', "[]"))
    if not listed and parsed and isinstance(parsed, list) and all(type(n) is list for n in parsed):
        typed = read_authors(values.text(written, "authors"), guess=True).typed
        return AuthorList(tuple(map(_from_snapshot, parsed)), typed=typed)
    if not listed:
        return read_authors(values.text(written, "authors"), guess=True)
    items = values.items(given, "authors", ",")
    details = values.items(given, "author_details")
    typed, et_al = values.note(given, "authors_typed"), given.get("et_al") is True
    if details and [d.get("name") if isinstance(d, dict) else None for d in details] == items:
        items = details  # unless the names were edited since the export
    elif items and isinstance(items[-1], str) and (found := ET_AL.search(items[-1])):
        items[-1], et_al = items[-1][: found.start()].rstrip(" ,"), True
    return AuthorList(tuple(one for one in map(_author, items) if one.name), et_al, typed)


def as_object(author: Author) -> dict[str, Any]:
    """An author in the form that `authors_of` reads."""
    return {key: value for key, value in vars(author).items() if value}


def _author(item: object) -> Author:
    if not isinstance(item, dict):
        name = untex(values.text(item, "each author"))
        annotated = name.endswith((")", "]", ">")) or ORCID.search(name)
        found = read_authors(name, guess=True).people if annotated else ()
        return found[0] if len(found) == 1 else parse_name(name)
    given = values.keys(item, "an author")
    name, family, first, suffix = (
        untex(values.line(given, key)) for key in ("name", "family", "given", "suffix")
    )
    if given.get("group") is True:
        author = Author(name, group=True)
    elif family:
        author = Author(name, family, first, suffix) if name else person(family, first, suffix)
    else:
        author = parse_name(name)
    orcid = ORCID.search(values.line(given, "orcid"))
    places = given.get("affiliation")
    places = [places] if not isinstance(places, list) else places
    return replace(
        author,
        orcid=orcid_of(orcid) if orcid else "",
        affiliation="; ".join(values.text(p, "affiliation") for p in places if isinstance(p, str)),
    )


def _from_snapshot(parts: list[Any]) -> Author:
    """arXiv's snapshot has [family name, given names, suffix, affiliations...]."""
    texts = [untex(values.text(part or "", "authors")) for part in parts]
    family, given, suffix = [*texts, "", "", ""][:3]
    author = person(family, given, suffix)
    if parse_name(author.name).group:
        author = parse_name(author.name)
    return replace(author, affiliation="; ".join(filter(None, texts[3:])))
