"""Turns the fields that someone typed into a paper's metadata."""

import re
from dataclasses import replace
from typing import Any

from gateway.archive.papers import Metadata
from gateway.documents.authors import split_authors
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
}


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
            changes[name] = split_authors(text)
        elif name == "categories":
            changes[name] = categories_in(text, taxonomy)
        elif name == "abstract":
            changes[name] = "\n".join(
                " ".join(p.split()) for p in re.split(r"\n\s*\n", untex(text))
            )
        else:
            changes[name] = " ".join((untex(text) if name == "title" else text).split())
    return replace(metadata, **changes)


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
