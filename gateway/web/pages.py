"""The pages, feeds and sitemap. Each runs on a reading thread, and asks what mail asks."""

from aiohttp import web

from gateway import identifiers
from gateway.addresses import ADDRESS
from gateway.archive import bibtex, harvest, listings, papers, references, search, subscriptions
from gateway.archive.listings import FOREVER, Page
from gateway.errors import Problem
from gateway.store.database import Db
from gateway.usage import periods, statistics, tables
from gateway.web import files
from gateway.web.page_request import PageRequest

FEW = 6
REFERENCES = 100
SITEMAP = 4000


def _shelf(visit: PageRequest, db: Db) -> str:
    if visit.path in ("", subscriptions.EVERYTHING):
        return ""
    return listings.named(db, visit.path) or visit.site.settings.taxonomy.choice(visit.path)


def front(visit: PageRequest, db: Db) -> web.Response:
    groups = {code: tables.papers_on(db, code) for code in tables.categories(db) if "." not in code}
    return visit.render("front.html", page=listings.browse(db, "", size=FEW), groups=groups)


def abstract(visit: PageRequest, db: Db) -> web.Response:
    paper = visit.paper(db, visit.path)
    visit.uses.append((paper.key, False, f"abs v{paper.version}"))
    cites = references.of(db, paper.key)
    page = Page([], len(cites), visit.page, REFERENCES)
    # A printed bibliography often runs on into its authors' addresses.
    entries = [
        (ADDRESS.sub("…", entry.text[:400]), entry.cited and papers.by_key(db, entry.cited))
        for entry in cites[page.first - 1 :][:REFERENCES]
    ]
    return visit.render(
        "abstract.html",
        paper=paper,
        page=page,
        entries=entries,
        pdf=files.pdf_of(visit.site.files, paper),
        versions=papers.history(db, paper.key),
        citing=Page.of(db, references.cited_by(db, paper.key), size=FEW),
        bibtex=bibtex.entry(paper, visit.site.settings),
        stats=statistics.for_paper(db, paper.key, visit.now),
    )


def cites(visit: PageRequest, db: Db) -> web.Response:
    paper = visit.paper(db, visit.path)
    page = Page.of(db, references.cited_by(db, paper.key), visit.page)
    return visit.render("cites.html", page=page, paper=paper)


def listing(visit: PageRequest, db: Db) -> web.Response:
    shelf, written = _shelf(visit, db), visit.field("in")
    if not (period := periods.period(written) if written else (-FOREVER, FOREVER)):
        raise web.HTTPNotFound
    page = listings.browse(db, shelf, *period, visit.page)
    parts = [code for code in tables.categories(db, shelf) if code != shelf] if shelf else []
    months = listings.months(db, shelf)
    return visit.render(
        "list.html", page=page, shelf=shelf, period=written, months=months, parts=parts
    )


def find(visit: PageRequest, db: Db) -> web.Response:
    words = visit.field("q")
    wanted = identifiers.parse(words, visit.site.settings.archive.prefix)
    if wanted and papers.by_id(db, wanted.id):
        page = Page([papers.find(db, wanted, visit.now)], 1)
    else:
        page = search.find(db, words, visit.page, 25) if words else Page([], 0)
    return visit.render("search.html", page=page)


def stats(visit: PageRequest, db: Db) -> web.Response:
    shelf, now = _shelf(visit, db), visit.now
    found = statistics.for_category(db, shelf, now) if shelf else statistics.for_archive(db, now)
    return visit.render("stats.html", shelf=shelf, stats=found)


def feed(visit: PageRequest, db: Db) -> web.Response:
    shelf = _shelf(visit, db)
    return visit.render("feed.xml", shelf=shelf, papers=listings.browse(db, shelf).papers)


def sitemap(visit: PageRequest, db: Db) -> web.Response:
    count = max(1, -(-harvest.last_key(db) // SITEMAP))
    if (number := int(visit.path or 0)) > count:
        raise web.HTTPNotFound
    days = harvest.days(db, (number - 1) * SITEMAP, number * SITEMAP)
    return visit.render("sitemap.xml", days=days, number=number, count=count)


def fixed(visit: PageRequest, _: Db) -> web.Response:
    return visit.render(visit.path)


def nowhere(visit: PageRequest, _: Db) -> web.Response:
    raise web.HTTPNotFound


def unsubscribe(visit: PageRequest, db: Db) -> web.Response:
    """Link checkers follow every link in a mail, so only a POST stops it (RFC 8058, 3.2)."""
    if (found := subscriptions.stopped_by(db, visit.path)) is None:
        raise Problem("web.spent_token")
    if done := visit.http.method == "POST":
        subscriptions.stop(db, *found)
    return visit.render("unsubscribe.html", list_name=found[1], done=done)
