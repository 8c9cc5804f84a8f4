"""`stats`."""

from typing import Any

from gateway.archive import papers, people
from gateway.commands.arguments import ID, SHELF, Argument, Misfit, Words, optional, shelf_named
from gateway.commands.registry import command
from gateway.commands.request import Reply, Request, Task
from gateway.config import Settings
from gateway.identifiers import MONTHLY, PaperId, tidied
from gateway.store.database import Db
from gateway.submission.preparer import Preparer
from gateway.usage import forecasts, periods, statistics
from gateway.usage.periods import Period
from gateway.usage.statistics import CategoryStats

MINE = "mine"
MOST_OF_MINE = 50


def _take_period(words: Words, _: Settings) -> Period:
    found = periods.period(words.pop(0)) if words else None
    if found is None:
        raise Misfit
    return found


def _is_numbered(word: str, settings: Settings) -> bool:
    """In a series that is numbered 2027-01, that is a paper, and the month is 2027-1."""
    return "-" in word and tidied(word, settings.archive.numbering or MONTHLY) == word


def _take_subject(words: Words, settings: Settings) -> PaperId | str:
    if not words or (periods.period(words[0]) and not _is_numbered(words[0], settings)):
        raise Misfit
    if words[0].lower() == MINE:
        return words.pop(0).lower()
    is_id = any(letter.isdigit() for letter in words[0]) and not settings.taxonomy.lookup(words[0])
    subject: PaperId | str = (ID if is_id or words[0].endswith(":") else SHELF).take(
        words, settings
    )
    return subject


async def _count(
    work: Preparer, task: Task, subject: PaperId | str | None, period: Period | None
) -> Any:
    """A category's use, which for a period of days is added up paper by paper."""

    def count(db: Db) -> tuple[str, CategoryStats]:
        shelf = shelf_named(db, task.settings, str(subject))
        return shelf, statistics.for_category(db, shelf, task.now, period)

    return await work.search(count) if isinstance(subject, str) and subject != MINE else None


@command(
    "stats",
    optional(Argument("ID|CATEGORY|mine", _take_subject), ""),
    optional(Argument("PERIOD", _take_period)),
    example="2701.00001",
    prepare=_count,
)
def stats(request: Request, subject: PaperId | str, period: Period | None) -> Reply:
    """Say how much the archive, a category or a paper is read."""
    db, now = request.db, request.now
    if isinstance(subject, PaperId):
        paper = papers.find(db, subject, now)
        owns = request.sender in people.owners(db, paper.key)
        forecast = forecasts.current(db, paper, now) if owns else None
        found = statistics.for_paper(db, paper.key, period)
        return Reply("stats_paper", paper=paper, stats=found, forecast=forecast)
    if subject == MINE:
        owned = people.owned(db, request.sender)
        rows = [
            (
                paper,
                statistics.for_paper(db, paper.key, period),
                forecasts.current(db, paper, now),
            )
            for paper in papers.by_keys(db, owned[: MOST_OF_MINE if request.proven else 20])
        ]
        return Reply("stats_mine", rows=rows, total=len(owned))
    if subject:
        shelf, counted = request.prepared
        return Reply("stats", shelf=shelf, stats=counted)
    return Reply("stats", shelf="", stats=statistics.for_archive(db, now, period))
