"""Commands that answer with a list of papers."""

import re
from dataclasses import replace
from typing import Any

from gateway.archive import announcements, listings, papers, references, search
from gateway.archive.listings import FOREVER, Page
from gateway.archive.papers import Paper
from gateway.commands.arguments import PAGE, PAPER, QUERY, SHELF, optional, word
from gateway.commands.registry import COMMANDS, command
from gateway.commands.request import Reply, Request, Task
from gateway.config import DAY
from gateway.errors import Problem
from gateway.identifiers import PaperId, written_month
from gateway.message.topics import PagedList
from gateway.submission.preparer import Preparer
from gateway.usage import periods

_YYMM, _YEAR = r"\d\d(0[1-9]|1[0-2])", r"(year:)?(19|20)\d\d"
_MONTH = r"(19|20)\d\d-(0?[1-9]|1[0-2])"
_PERIOD = optional(word("", rf"(new|pastweek|{_YYMM}|{_YEAR}|{_MONTH})(\.abs)?|abs"), "")


def _size(request: Task, *, abstracts: bool = False) -> int:
    """An unproven request gets a short answer, since it may be aimed at someone else."""
    size = listings.PAGE if request.proven else 20
    return size // 2 if abstracts else size


def _paged(request: Request, template: str, page: Page, **values: Any) -> Reply:
    if page.number > page.pages:
        raise Problem("requests.no_such_page", pages=page.pages)
    line = re.sub(r" page[: ]?\d+$", "", request.parsed.line, flags=re.I)
    following = f"{line} page {page.number + 1}" if page.number < page.pages else ""
    about = PagedList(following) if following else None
    return Reply(template, about=about, page=page, following=following, **values)


def _span(request: Request, written: str) -> tuple[str, int, int]:
    """A year or a month. 2005 is whichever has papers; if both have, what it is in an id."""
    year = periods.period(written.removeprefix("year:")) if re.fullmatch(_YEAR, written) else None
    spans = [("year", *year)] if year else []
    if re.fullmatch(_YYMM, written):
        place = len(spans) if request.settings.archive.numbering else 0
        spans.insert(place, (written, *listings.month_span(written)))
    elif not year and (month := periods.period(written)):
        spans.append((f"{month.first:%y%m}", *month))
    used = (span for span in spans if listings.browse(request.db, "", *span[1:], size=0).total)
    return next(used, spans[0]) if spans[1:] else spans[0]


@command(
    "list",
    replace(_PERIOD, usage="[new|pastweek|YYMM|YEAR][.abs]"),
    optional(SHELF),
    replace(_PERIOD, usage=""),  # either order will do
    PAGE,
    example="pastweek math.AG",
)
def list_(request: Request, before: str, shelf: str | None, after: str, page: int) -> Reply:
    """List papers, newest first. With .abs, their abstracts too."""
    db, now = request.db, request.now
    first, second = (written.removesuffix("abs").rstrip(".") for written in (before, after))
    if first and second and first != second:
        raise Problem("requests.usage", command=COMMANDS["list"])
    period, abstracts = first or second, "abs" in before + after
    if period[-1:].isdigit():
        period, since, until = _span(request, period)
    else:
        starts = {"": -FOREVER, "pastweek": now - 7 * DAY}
        since, until = (
            starts[period] if period in starts else announcements.new_since(db, now),
            FOREVER,
        )
    if not shelf and request.parsed.category:
        shelf = SHELF.resolve(request, request.parsed.category)
    found = listings.browse(
        db, shelf or "", since, until, page, _size(request, abstracts=abstracts)
    )
    return _paged(
        request, "list", found, period=period, since=since, shelf=shelf, abstracts=abstracts
    )


@command("listing", optional(SHELF, ""), example="hep-th")
def listing(request: Request, shelf: str) -> Reply:
    """Say which months have papers, and how many."""
    years: dict[str, dict[str, int]] = {}
    for month, count in listings.months(request.db, shelf).items():
        years.setdefault(month[:4], {})[written_month(int(month[:4]), int(month[5:]))] = count
    return Reply("listing", years=years, shelf=shelf)


async def _search(work: Preparer, task: Task, query: str, page: int) -> Page:
    return await work.search(lambda db: search.find(db, query, page, _size(task)))


@command("find", QUERY, PAGE, example='"black hole" author:Hawking year:1996', prepare=_search)
def find(request: Request, query: str, page: int) -> Reply:
    """Search, best match first. Takes author:, title:, cat:, year: and "phrases"."""
    return _paged(request, "find", request.prepared, query=query)


@command("refs", PAPER, PAGE, example="2701.00001")
def refs(request: Request, paper: Paper, page: int) -> Reply:
    """List what a paper cites."""
    found, size = references.of(request.db, paper.key), _size(request) * 2
    entries = [
        (reference.text, papers.by_key(request.db, reference.cited) if reference.cited else None)
        for reference in found[(page - 1) * size : page * size]
    ]
    here = sum(reference.cited is not None for reference in found)
    numbers = Page([], len(found), page, size)
    return _paged(request, "refs", numbers, paper=paper, entries=entries, here=here)


@command("cites", PAPER, PAGE, example="2701.00001")
def cites(request: Request, paper: Paper, page: int) -> Reply:
    """List the papers here that cite it."""
    citing = references.cited_by(request.db, paper.key)
    return _paged(request, "cites", Page.of(request.db, citing, page, _size(request)), paper=paper)


async def _search_similar(work: Preparer, task: Task, id: PaperId, page: int) -> Page:
    return await work.search(lambda db: search.similar(db, papers.find(db, id, task.now), page, 10))


@command("similar", PAPER, PAGE, example="2701.00001", prepare=_search_similar)
def similar(request: Request, paper: Paper, page: int) -> Reply:
    """List the papers that are most like it."""
    return _paged(request, "similar", request.prepared, paper=paper)
