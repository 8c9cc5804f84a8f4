"""`get`: abstracts, BibTeX, and files in as many mails as they need."""

from collections import Counter
from contextlib import suppress
from dataclasses import replace

from gateway.archive import bibtex, papers
from gateway.archive.papers import Paper
from gateway.commands.arguments import ID, several
from gateway.commands.registry import command
from gateway.commands.request import Reply, Request, Result, Task, Use
from gateway.config import Settings
from gateway.errors import Problem
from gateway.identifiers import PaperId
from gateway.message import attachments
from gateway.message.attachments import AttachmentPlan
from gateway.message.topics import PaperFiles
from gateway.senders import rate_limits
from gateway.senders.confirmations import Question
from gateway.store.database import Db
from gateway.store.files import File
from gateway.submission.preparer import Preparer

MAX_IDS = 20
MAX_IDS_UNPROVEN = 5


async def _find_damage(work: Preparer, task: Task, ids: list[PaperId]) -> dict[str, str]:
    """The digests of the files that were asked for and cannot be sent."""
    wanted = [id for id in ids[:MAX_IDS] if not id.form]

    def digests(db: Db) -> list[str]:
        found: list[str] = []
        for id in wanted:
            with suppress(Problem):
                found += [file.digest for file in papers.find(db, id, task.now).files]
        return found

    return await work.site.files.damaged(await work.database.read(digests)) if wanted else {}


@command("get", several(ID), example="2701.00001", prepare=_find_damage, quick=True)
def get(request: Request, ids: list[PaperId]) -> Result:
    """Fetch papers. IDv2 is a version, ID.abs the abstract, ID.bib BibTeX."""
    asked, problems = [], []
    if len(ids) > MAX_IDS:
        raise Problem("requests.many_ids", most=MAX_IDS)
    for wanted in ids:
        try:
            paper = papers.find(request.db, wanted, request.now)
            if not wanted.form and any(file.digest in request.prepared for file in paper.files):
                raise Problem("files.paper_damaged", paper=paper)
            asked.append(Use(paper, wanted.form or ("files" if paper.files else "bare")))
        except Problem as problem:
            problems.append(problem)
    if not asked:
        raise problems[0]
    uses = list(dict.fromkeys(asked))
    downloads = sum(use.form == "files" for use in uses)
    db, site, sender, now = request.db, request.site, request.sender, request.now
    if request.confirmation:
        rate_limits.grant_downloads(db, site, sender, now)
    elif not request.proven and (
        len(uses) > MAX_IDS_UNPROVEN
        or (downloads and not rate_limits.take_downloads(db, site, sender, downloads, now))
    ):
        return request.ask(
            Question.DOWNLOAD,
            "confirm_get",
            paper=_only(uses),
            papers=[use.paper for use in uses],
            a_day=rate_limits.papers_per_day(site),
            weeks=rate_limits.GRANT_DAYS // 7,
        )
    return deliver(db, site.settings, uses, site.settings.limits.reply_bytes, problems)


def _only(uses: list[Use]) -> Paper | None:
    return uses[0].paper if len({use.paper.versioned for use in uses}) == 1 else None


def deliver(
    db: Db,
    settings: Settings,
    uses: list[Use],
    most_bytes: int,
    problems: list[Problem],
    again: bool = False,
) -> list[Reply]:
    """One mail of at most `most_bytes`; or links, or numbered parts, for files that need more."""
    downloads = [use.paper for use in uses if use.form == "files"]
    files = _files_of(downloads)
    if settings.web and not attachments.fits([file.size for file in files], most_bytes):
        uses = [Use(use.paper, "link") if use.form == "files" else use for use in uses]
        files = []
    plan = attachments.pack(files, most_bytes) if files else AttachmentPlan()
    ids = " ".join(paper.versioned for paper in downloads)
    items = [(use, _text_of(db, settings, use)) for use in uses]
    return [
        Reply(
            "get",
            paper=_only(uses),
            files=slices,
            uses=tuple(uses) if number == 1 else (),
            about=PaperFiles(plan.largest, ids) if slices else None,
            items=items,
            problems=problems,
            shipment=plan,
            part=number,
            again=again,
        )
        for number, slices in enumerate(plan.parcels, 1)
    ]


def _text_of(db: Db, settings: Settings, use: Use) -> str | list[Paper]:
    """BibTeX; or the versions up to the one asked for, whose dates head its record."""
    paper = use.paper
    if use.form == "bib":
        return bibtex.entry(paper, settings)
    return (
        [v for v in papers.history(db, paper.key) if v.version <= paper.version]
        if paper.version > 1
        else [paper]
    )


def _files_of(wanted: list[Paper]) -> list[File]:
    """Files keep their names, unless two papers in one answer use the same one."""
    names = Counter(file.name for paper in wanted for file in paper.files)
    return [
        replace(f, name=f"{paper.versioned.replace('/', '_')}-{f.name}") if names[f.name] > 1 else f
        for paper in wanted
        for f in paper.files
    ]
