"""The page of statistics."""

from aiohttp import web

from gateway.store.database import Db
from gateway.usage import statistics, tables
from gateway.usage.coverage import Coverage
from gateway.web.page_request import PageRequest
from gateway.web.pages import parts_of, shelf_of


def page(visit: PageRequest, db: Db) -> web.Response:
    shelf, now = shelf_of(visit, db), visit.now
    found = statistics.for_category(db, shelf, now) if shelf else statistics.for_archive(db, now)
    parts = {code: tables.papers_on(db, code) for code in parts_of(db, shelf)}
    return visit.render(
        "stats.html",
        shelf=shelf,
        stats=found,
        subjects=sorted(parts.items(), key=lambda part: -part[1]),
        coverage=Coverage(db, now),
    )
