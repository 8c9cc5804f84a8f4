"""The page of statistics."""

from aiohttp import web

from gateway.store.database import Db
from gateway.usage import statistics
from gateway.web.page_request import PageRequest
from gateway.web.pages import shelf_of


def page(visit: PageRequest, db: Db) -> web.Response:
    shelf, now = shelf_of(visit, db), visit.now
    found = statistics.for_category(db, shelf, now) if shelf else statistics.for_archive(db, now)
    return visit.render("stats.html", shelf=shelf, stats=found)
