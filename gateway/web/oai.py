"""OAI-PMH 2.0, in Dublin Core. A set is a category or a group; removals are kept for good."""

import re
from datetime import UTC, datetime
from typing import Any
from urllib.parse import quote, unquote

from aiohttp import web

from gateway.archive import harvest, papers
from gateway.archive.listings import FOREVER
from gateway.archive.papers import Paper
from gateway.config import DAY
from gateway.store.database import Db
from gateway.taxonomy import group_of
from gateway.usage import tables
from gateway.web.page_request import PageRequest

BATCH = 200
_LISTS = ({"metadataPrefix"}, {"from", "until", "set"})
_ARGUMENTS: dict[str, tuple[set[str], set[str]]] = {  # required and optional, by section 4
    "Identify": (set(), set()),
    "ListMetadataFormats": (set(), {"identifier"}),
    "ListSets": (set(), set()),
    "GetRecord": ({"identifier", "metadataPrefix"}, set()),
    "ListIdentifiers": _LISTS,
    "ListRecords": _LISTS,
}
_RESUMABLE = ("ListSets", "ListIdentifiers", "ListRecords")
_NAME = r"[A-Za-z0-9_.!~*'()-]+"
_SYNTAX = {  # by the protocol's schema, which holds for the arguments that an answer repeats
    "metadataPrefix": re.compile(_NAME),
    "set": re.compile(rf"{_NAME}(?::{_NAME})*"),
    "identifier": re.compile(r"(?:[\w.!~*'();/?:@&=+$,-]|%[0-9A-Fa-f]{2})+"),
}
# A resumption token: the last paper's key, from, until and the set.
_TOKEN = re.compile(rf"(\d{{1,15}}),(-?\d{{1,15}}),(-?\d{{1,15}}),({_NAME}|)", re.A)


class OaiError(Exception):
    """One of the errors of section 3.6, by its code."""


def answer(request: PageRequest, db: Db) -> web.Response:
    given, prefix = dict(request.fields), f"oai:{request.site.settings.archive.domain}:"
    try:
        values = _values(request, db, given, prefix) | {"error": ""}
    except OaiError as error:
        values = {"error": str(error)}
    echoed = {} if values["error"] in ("badVerb", "badArgument") else given  # section 3.2
    values = {"given": echoed, "prefix": prefix, "left": set()} | values
    return request.render("oai.xml", 200, sets_of=_sets_of, spec=_spec, **values)


def _spec(code: str) -> str:
    """A category as a setSpec, which has few characters: Géologie is G~C3~A9ologie."""
    return quote(code, safe="!*'()").replace("~", "%7E").replace("%", "~")


def _sets_of(paper: Paper) -> list[str]:
    return sorted(map(_spec, {*paper.categories, *map(group_of, paper.categories)} - {""}))


def _values(request: PageRequest, db: Db, given: dict[str, str], prefix: str) -> dict[str, Any]:
    verb, names = given.get("verb", ""), set(given) - {"verb"}
    if verb not in _ARGUMENTS or [name for name, _ in request.fields].count("verb") > 1:
        raise OaiError("badVerb")
    required, optional = _ARGUMENTS[verb]
    resumes = names == {"resumptionToken"} and verb in _RESUMABLE
    if len(given) < len(request.fields) or not (
        resumes or required <= names <= required | optional
    ):
        raise OaiError("badArgument")
    if not all(_SYNTAX[name].fullmatch(given[name]) for name in names & _SYNTAX.keys()):
        raise OaiError("badArgument")
    since, until = _timestamp(given, "from", -FOREVER), _timestamp(given, "until", FOREVER)
    if since > until or len({len(given[name]) for name in names & {"from", "until"}}) > 1:
        raise OaiError("badArgument")
    until += 1 if "T" in given.get("until", "") else DAY  # both ends are inclusive
    if given.get("metadataPrefix", "oai_dc") != "oai_dc":
        raise OaiError("cannotDisseminateFormat")
    after, spec = 0, given.get("set", "")
    if resumes:
        if verb == "ListSets" or not (token := _TOKEN.fullmatch(given["resumptionToken"])):
            raise OaiError("badResumptionToken")
        after, since, until, spec = int(token[1]), int(token[2]), int(token[3]), token[4]

    if "identifier" in given:
        before, _, id = given["identifier"].partition(prefix)
        if before or (paper := papers.by_id(db, unquote(id))) is None:
            raise OaiError("idDoesNotExist")
        return {"papers": [paper]}
    if verb == "ListSets":
        codes = {*request.site.settings.taxonomy.names, *tables.categories(db), *harvest.former(db)}
        return {"sets": sorted(codes - {""})}
    if verb in ("Identify", "ListMetadataFormats"):
        return {"earliest": harvest.first_change(db)}
    shelf = unquote(spec.replace("~", "%"))
    found = harvest.changed(db, after, since, until, shelf, BATCH + 1)
    if not found or _spec(shelf) != spec:
        raise OaiError("noRecordsMatch")
    following = f"{found[BATCH - 1].key},{since},{until},{spec}" if found[BATCH:] else ""
    # Papers that have left the set are listed as deleted.
    left = {paper.key for paper in found if spec and spec not in _sets_of(paper)}
    return {"papers": found[:BATCH], "token": following, "left": left}


def _timestamp(given: dict[str, str], name: str, default: int) -> int:
    if name not in given:
        return default
    if not re.fullmatch(r"\d{4}-\d\d-\d\d(T\d\d:\d\d:\d\dZ)?", given[name]):
        raise OaiError("badArgument")
    try:
        return int(datetime.fromisoformat(given[name]).replace(tzinfo=UTC).timestamp())
    except ValueError:
        raise OaiError("badArgument") from None
