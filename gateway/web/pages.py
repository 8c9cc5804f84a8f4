"""The pages, feeds and sitemap. Each runs on a reading thread, with mail's own queries."""

from aiohttp import web

from gateway import identifiers
from gateway.addresses import ADDRESS
from gateway.archive import (
    bibtex,
    corrections,
    earlier_references,
    harvest,
    listings,
    papers,
    references,
    search,
    search_index,
    search_query,
    subscriptions,
)
from gateway.archive.listings import FOREVER, Page
from gateway.errors import Problem
from gateway.store.database import Db
from gateway.usage import periods, statistics, tables
from gateway.web import files
from gateway.web.page_request import STYLED, PageRequest

FEW = 6
RESULTS = 25
REFERENCES = 100
SITEMAP = 4000


def shelf_of(visit: PageRequest, db: Db) -> str:
    if visit.path in ("", subscriptions.EVERYTHING):
        return ""
    return listings.named(db, visit.path) or visit.site.settings.taxonomy.choice(visit.path)


def parts_of(db: Db, shelf: str) -> list[str]:
    """The groups of the whole archive, or the categories of one group."""
    codes = tables.categories(db, shelf)
    return [code for code in codes if code != shelf and (shelf or "." not in code)]


def front(visit: PageRequest, db: Db) -> web.Response:
    groups = {code: tables.papers_on(db, code) for code in parts_of(db, "")}
    return visit.render("front.html", page=listings.browse(db, "", size=FEW), groups=groups)


def abstract(visit: PageRequest, db: Db) -> web.Response | files.Download:
    paper = visit.paper(db, visit.path)
    if visit.path.lower().endswith(".pdf") and not paper.id.lower().endswith(".pdf"):
        return files.pdf(visit, db)  # Google Scholar wants it in the abstract's own directory
    visit.uses.append((paper.key, False, f"abs v{paper.version}"))
    versions = papers.history(db, paper.key)
    kept = earlier_references.of(db, paper, versions)
    cites = kept or []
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
        by_author=search_query.by_author,
        pdf=files.pdf_of(visit.site.files, paper),
        versions=versions,
        removed=papers.removed_versions(db, paper.key).values(),
        corrections=corrections.of(db, paper.key),
        references_lost=kept is None and bool(references.texts(db, paper.key)),
        citing=Page.of(db, references.cited_by(db, paper.key), size=FEW),
        bibtex=bibtex.entry(paper, visit.site.settings),
        stats=statistics.for_paper(db, paper.key, visit.now),
    )


def cites(visit: PageRequest, db: Db) -> web.Response:
    paper = visit.paper(db, visit.path)
    page = Page.of(db, references.cited_by(db, paper.key), visit.page)
    return visit.render("cites.html", page=page, paper=paper)


def listing(visit: PageRequest, db: Db) -> web.Response:
    shelf, written = shelf_of(visit, db), visit.field("in")
    if not (period := periods.period(written) if written else (-FOREVER, FOREVER)):
        raise web.HTTPNotFound
    page = listings.browse(db, shelf, *period, visit.page)
    parts = parts_of(db, shelf)
    months = listings.months(db, shelf)
    return visit.render(
        "list.html", page=page, shelf=shelf, period=written, months=months, parts=parts
    )


def find(visit: PageRequest, db: Db) -> web.Response:
    words = visit.field("q")
    page = search.find(db, words, visit.page, RESULTS) if words else search.Results([], 0)
    wanted = identifiers.parse(words, visit.site.settings.archive.prefix)
    if wanted and not page.total and papers.by_id(db, wanted.id):
        papers.find(db, wanted, visit.now)  # which says why that paper is gone
    unsorted, _ = search_query.split_order(words)
    in_texts = search_query.in_texts(unsorted) if search_index.has_texts(db) else ""
    return visit.render("search.html", page=page, unsorted=unsorted, in_texts=in_texts)


def feed(visit: PageRequest, db: Db) -> web.Response:
    shelf = shelf_of(visit, db)
    return visit.render("feed.xml", shelf=shelf, papers=listings.latest(db, shelf))


def sitemap(visit: PageRequest, db: Db) -> web.Response:
    count = max(1, -(-harvest.last_key(db) // SITEMAP))
    if (number := int(visit.path or 0)) > count:
        raise web.HTTPNotFound
    days = harvest.days(db, (number - 1) * SITEMAP, number * SITEMAP)
    return visit.render("sitemap.xml", days=days, number=number, count=count)


def fixed(visit: PageRequest, _: Db) -> web.Response:
    return visit.render(visit.path)


def own(visit: PageRequest, _: Db) -> web.Response:
    """One of the operator's pages, or their logo."""
    if visit.path == "logo" and visit.own.logo:
        return web.Response(body=visit.own.logo, content_type=visit.own.logo_type, headers=STYLED)
    if page := visit.own.pages.get(visit.path.lower()):
        return visit.render("own.html", own_page=page)
    raise web.HTTPNotFound


def unsubscribe(visit: PageRequest, db: Db) -> web.Response:
    """Link checkers follow every link in a mail, so only a POST stops it (RFC 8058, 3.2)."""
    found = subscriptions.stopped_by(db, visit.path)
    if found and visit.http.method != "POST":
        return visit.render("unsubscribe.html", list_name=found[1], done=False)
    if found:
        subscriptions.stop(db, *found)
    if (spent := subscriptions.spent(db, visit.path)) is None:
        raise Problem("web.spent_token")
    list_name, choices = spent
    return visit.render(
        "unsubscribe.html", list_name=list_name, done=True, choices=choices, again=not found
    )
