"""Turns the fields that someone typed into a paper's metadata."""

import re
from collections import Counter
from dataclasses import replace
from typing import Any
from urllib.parse import unquote

from gateway.archive.papers import Metadata
from gateway.documents.authors import AuthorList, read_authors
from gateway.documents.names import is_orcid, parse_name
from gateway.documents.tex_accents import untex
from gateway.errors import Problem
from gateway.taxonomy import Taxonomy

MAX_CATEGORIES = 6
LONGEST = {
    "title": 500,
    "authors": 100_000,
    "abstract": 10_000,
    "categories": 500,
    "comments": 2000,
    "report_no": 500,
    "journal_ref": 500,
    "doi": 500,
    "license": 500,
    "keywords": 1000,
    "funding": 2000,
    "msc_class": 500,
    "acm_class": 500,
}

_DOI = re.compile(r"10\.\d{4,9}(?:\.\d+)*/[^\s\\{}\"]+")
_DOI_LABEL = re.compile(r"(?i)(?:\b(?:urn:|info:)?doi(?:\s*:|/|(?=\s))\s*)+(?=10\.|http|doi\.)")
_DOI_LINK = re.compile(r"(?i)(?:https?://)?(?:dx\.|www\.)?doi\.org/([^?#]*).*")
_LIKE_AN_ORCID = re.compile(
    r"(?i)(?:(?<=orcid\.org/)\d|(?<![\w-])000\d?(?=-\d{3,5}-))[\dX-]{0,30}+(?![‐‑–])"
)
_BRACKETS = {")": "(", "]": "[", ">": "<"}


def amended(metadata: Metadata, written: dict[str, str], taxonomy: Taxonomy) -> Metadata:
    """`metadata` with the fields that an author wrote."""
    changes: dict[str, Any] = {}
    for name in LONGEST:
        text = written.get(name, "").strip()
        if len(text) > LONGEST[name]:
            raise Problem("submissions.long_field", field=name, most=LONGEST[name])
        if "\ufffd" in text:
            raise Problem("submissions.garbled", field=name)
        if not text:
            continue
        if name == "authors":
            changes |= author_fields(_checked(read_authors(text)))
        elif name == "categories":
            changes[name] = categories_in(text, taxonomy)
        elif name == "keywords":
            changes[name] = keywords_in(text)
        elif name == "doi":
            changes[name] = doi_in(text)
        elif name == "abstract":
            changes[name] = "\n".join(
                " ".join(p.split()) for p in re.split(r"\n\s*\n", untex(text))
            )
        else:
            changes[name] = " ".join((untex(text) if name == "title" else text).split())
    return replace(metadata, **changes)


def author_fields(authors: AuthorList) -> dict[str, Any]:
    """The fields of `Metadata` for a list of authors. What the names alone tell is left out."""
    names = tuple(author.name for author in authors.people)
    return {
        "authors": names,
        "authors_typed": "" if authors.typed == ", ".join(names) else authors.typed,
        "author_details": () if authors.people == tuple(map(parse_name, names)) else authors.people,
        "et_al": authors.et_al,
    }


def _checked(authors: AuthorList) -> AuthorList:
    """A mistyped ORCID iD would credit a stranger, and one that was not understood is lost."""
    # A numbered affiliation is written once, and stored for each author who points to it.
    if sum(len(author.affiliation) for author in authors.people) > 5 * LONGEST["authors"]:
        raise Problem("submissions.long_field", field="authors", most=LONGEST["authors"])
    orcids = [author.orcid for author in authors.people if author.orcid]
    for written in _LIKE_AN_ORCID.findall(authors.typed):
        orcid = "-".join(re.findall(r"\w{1,4}", re.sub(r"\W", "", written))).upper()
        if orcid not in orcids or not is_orcid(orcid):
            raise Problem("metadata.bad_orcid", text=written)
    if len(set(orcids)) < len(orcids):
        raise Problem("metadata.shared_orcid", text=Counter(orcids).most_common(1)[0][0])
    return authors


def keywords_in(text: str) -> tuple[str, ...]:
    """Commas part keywords only where nothing stronger does."""
    text = " ".join(untex(text).split()).removesuffix(".")
    strong = r"[;；|·•]| --?-? | [–—] "
    parts = re.split(strong if re.search(strong, text) else r"[,，、](?![^()]{0,80}\))", text)
    return tuple(dict.fromkeys(filter(None, (part.strip(" ,") for part in parts))))


def doi_in(text: str) -> str:
    """A DOI, bare, labelled or as a link, in the form that is stored; else a Problem.

    Several, such as an article's and its erratum's, are parted by spaces.
    """
    # Mail programs repeat a link in angle brackets after its text.
    words = re.sub(r"(?<=\S)(?=<https?:)", " ", _DOI_LABEL.sub("", text)).split()
    dois = [_doi(word) for word in words if word not in ("and", ",", ";")]
    if not dois or not all(_DOI.fullmatch(doi) and doi.isprintable() for doi in dois):
        raise Problem("metadata.bad_doi", text=text[:200])
    return " ".join(dict.fromkeys(dois))


def _doi(word: str) -> str:
    word = word[:500].replace("\\_", "_").lstrip('([<"“')
    # Punctuation at the end belongs to the sentence, as does a bracket that the DOI did not open.
    while word.endswith(tuple('.,;"”')) or any(
        word.endswith(close) and word.count(close) > word.count(opening)
        for close, opening in _BRACKETS.items()
    ):
        word = word[:-1]
    link = _DOI_LINK.fullmatch(word)
    if link and word.endswith("-#"):  # the check character of a SICI, not a link's fragment
        return unquote(link[1]) + "#"
    return unquote(link[1]) if link else unquote(word) if "%2f" in word.lower()[:20] else word


def categories_in(text: str, taxonomy: Taxonomy) -> tuple[str, ...]:
    """Categories by code or name. A remark in brackets, such as "(primary)", is passed over."""
    codes: list[str] = []
    phrases = (
        [text] if taxonomy.lookup(text) else re.split(r"[,;\n]", re.sub(r"\([^()]*\)", "", text))
    )
    for phrase in phrases:
        words = [phrase] if taxonomy.lookup(phrase) else phrase.split()
        codes += [taxonomy.category(word) for word in words if word.lower() not in ("and", "&")]
    if len(set(codes)) > MAX_CATEGORIES:
        raise Problem("submissions.many_categories", most=MAX_CATEGORIES)
    return tuple(dict.fromkeys(codes))
