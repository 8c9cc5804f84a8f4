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
from gateway.usage.coverage import Coverage
from gateway.web import files
from gateway.web.page_request import STYLED, PageRequest

FEW = 6  # papers on the front page, and under "Cited by"
RESULTS, REFERENCES, SITEMAP = 25, 100, 4000  # on one page of each


def _category(request: PageRequest, db: Db) -> str:
    """The category or group that the path names, or "" for the whole archive."""
    if request.path in ("", subscriptions.EVERYTHING):
        return ""
    return listings.named(db, request.path) or request.site.settings.taxonomy.choice(request.path)


def _subcategories(db: Db, shelf: str) -> list[str]:
    """The groups of the whole archive, or the categories of one group."""
    codes = tables.categories(db, shelf)
    return [code for code in codes if code != shelf and (shelf or "." not in code)]


def front(request: PageRequest, db: Db) -> web.Response:
    groups = {code: tables.papers_on(db, code) for code in _subcategories(db, "")}
    return request.render("front.html", page=listings.browse(db, "", size=FEW), groups=groups)


def abstract(request: PageRequest, db: Db) -> web.Response | files.Download:
    paper = request.paper(db, request.path)
    if request.path.lower().endswith(".pdf") and not paper.id.lower().endswith(".pdf"):
        return files.pdf(request, db)  # Google Scholar wants it in the abstract's own directory
    request.uses.append((paper.key, False, f"abs v{paper.version}"))
    versions = papers.history(db, paper.key)
    kept = earlier_references.of(db, paper, versions)
    cites = kept or []
    page = Page([], len(cites), request.page, REFERENCES)
    # A printed bibliography often runs on into its authors' addresses.
    entries = [
        (ADDRESS.sub("…", entry.text[:400]), entry.cited and papers.by_key(db, entry.cited))
        for entry in cites[page.first - 1 :][:REFERENCES]
    ]
    return request.render(
        "abstract.html",
        paper=paper,
        page=page,
        entries=entries,
        by_author=search_query.by_author,
        pdf=files.pdf_of(request.site.files, paper),
        versions=versions,
        removed=papers.removed_versions(db, paper.key).values(),
        corrections=corrections.of(db, paper.key),
        references_lost=kept is None and bool(references.texts(db, paper.key)),
        citing=Page.of(db, references.cited_by(db, paper.key), size=FEW),
        bibtex=bibtex.entry(paper, request.site.settings),
        stats=statistics.for_paper(db, paper.key),
    )


def cites(request: PageRequest, db: Db) -> web.Response:
    paper = request.paper(db, request.path)
    page = Page.of(db, references.cited_by(db, paper.key), request.page)
    return request.render("cites.html", page=page, paper=paper)


def listing(request: PageRequest, db: Db) -> web.Response:
    shelf, written = _category(request, db), request.field("in")
    if not (period := periods.period(written) if written else (-FOREVER, FOREVER)):
        raise web.HTTPNotFound
    page = listings.browse(db, shelf, *period, request.page)
    parts = _subcategories(db, shelf)
    months = listings.months(db, shelf)
    return request.render(
        "list.html", page=page, shelf=shelf, period=written, months=months, parts=parts
    )


def find(request: PageRequest, db: Db) -> web.Response:
    words = request.field("q")
    page = search.find(db, words, request.page, RESULTS) if words else search.Results([], 0)
    wanted = identifiers.parse(words, request.site.settings.archive.prefix)
    if wanted and not page.total and papers.by_id(db, wanted.id):
        papers.find(db, wanted, request.now)  # which says why that paper is gone
    unsorted, _ = search_query.split_order(words)
    in_texts = search_query.in_texts(unsorted) if search_index.has_texts(db) else ""
    return request.render("search.html", page=page, unsorted=unsorted, in_texts=in_texts)


def stats(request: PageRequest, db: Db) -> web.Response:
    shelf, now = _category(request, db), request.now
    found = statistics.for_category(db, shelf, now) if shelf else statistics.for_archive(db, now)
    parts = {code: tables.papers_on(db, code) for code in _subcategories(db, shelf)}
    return request.render(
        "stats.html",
        shelf=shelf,
        stats=found,
        subjects=sorted(parts.items(), key=lambda part: -part[1]),
        coverage=Coverage(db, now),
    )


def feed(request: PageRequest, db: Db) -> web.Response:
    shelf = _category(request, db)
    return request.render("feed.xml", shelf=shelf, papers=listings.latest(db, shelf))


def sitemap(request: PageRequest, db: Db) -> web.Response:
    count = max(1, -(-harvest.last_key(db) // SITEMAP))
    if (number := int(request.path or 0)) > count:
        raise web.HTTPNotFound
    days = harvest.days(db, (number - 1) * SITEMAP, number * SITEMAP)
    return request.render("sitemap.xml", days=days, number=number, count=count)


def static_file(request: PageRequest, _: Db) -> web.Response:
    return request.render(request.path)


def own_page(request: PageRequest, _: Db) -> web.Response:
    """One of the operator's pages, or their logo."""
    if request.path == "logo" and request.own.logo:
        return web.Response(
            body=request.own.logo, content_type=request.own.logo_type, headers=STYLED
        )
    if page := request.own.pages.get(request.path.lower()):
        return request.render("own.html", own_page=page)
    raise web.HTTPNotFound


def unsubscribe(request: PageRequest, db: Db) -> web.Response:
    """Link checkers follow every link in a mail, so only a POST stops it (RFC 8058, 3.2)."""
    found = subscriptions.stopped_by(db, request.path)
    if found and request.http.method != "POST":
        return request.render("unsubscribe.html", list_name=found[1], done=False)
    if found:
        subscriptions.stop(db, *found)
    if (spent := subscriptions.spent(db, request.path)) is None:
        raise Problem("web.spent_token")
    list_name, choices = spent
    return request.render(
        "unsubscribe.html", list_name=list_name, done=True, choices=choices, again=not found
    )
