"""`stats`."""

from gateway.archive import papers, people
from gateway.commands.arguments import ID, SHELF, Argument, Misfit, Words, optional
from gateway.commands.request import Reply, Request
from gateway.commands.table import command
from gateway.config import Settings
from gateway.identifiers import PaperId
from gateway.usage import forecasts, periods, statistics
from gateway.usage.periods import Period

MINE = "mine"
MOST_OF_MINE = 50


def _take_period(words: Words, _: Settings) -> Period:
    found = periods.period(words.pop(0)) if words else None
    if found is None:
        raise Misfit
    return found


def _take_subject(words: Words, settings: Settings) -> PaperId | str:
    if not words or periods.period(words[0]):
        raise Misfit
    if words[0].lower() == MINE:
        return words.pop(0).lower()
    is_id = any(letter.isdigit() for letter in words[0]) and not settings.taxonomy.lookup(words[0])
    subject: PaperId | str = (ID if is_id or words[0].endswith(":") else SHELF).take(
        words, settings
    )
    return subject


@command(
    "stats",
    optional(Argument("ID|CATEGORY|mine", _take_subject), ""),
    optional(Argument("PERIOD", _take_period)),
    example="2701.00001",
)
def stats(request: Request, subject: PaperId | str, period: Period | None) -> Reply:
    """Say how much the archive, a category or a paper is read."""
    db, now = request.db, request.now
    if isinstance(subject, PaperId):
        paper = papers.find(db, subject, now)
        owns = request.sender in people.owners(db, paper.key)
        forecast = forecasts.latest(db, paper.key) if owns else None
        found = statistics.for_paper(db, paper.key, now, period)
        return Reply("stats_paper", paper=paper, stats=found, forecast=forecast)
    if subject == MINE:
        owned = people.owned(db, request.sender)
        rows = [
            (
                paper,
                statistics.for_paper(db, paper.key, now, period),
                forecasts.latest(db, paper.key),
            )
            for paper in papers.by_keys(db, owned[: MOST_OF_MINE if request.proven else 20])
        ]
        return Reply("stats_mine", rows=rows, total=len(owned))
    if subject:
        shelf = SHELF.resolve(request, subject)
        if period and not period.months:  # added up paper by paper; a second try must ask the same
            counted = request.bench.search(statistics.for_category, shelf, now - now % 60, period)
        else:
            counted = statistics.for_category(db, shelf, now, period)
        return Reply("stats", shelf=shelf, stats=counted)
    return Reply("stats", shelf="", stats=statistics.for_archive(db, now, period))
