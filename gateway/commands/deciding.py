"""What moderators do with held submissions. `gateway moderate` runs the same commands."""

import re
from dataclasses import replace

from gateway.archive import corrections, moderation
from gateway.archive.metadata import LONGEST, amended
from gateway.archive.moderation import Held
from gateway.archive.papers import Metadata, Paper
from gateway.commands.arguments import CATEGORY, HELD, NUMBERS, optional, rest, several
from gateway.commands.registry import Body, Who, command
from gateway.commands.request import Reply, Request, Result, Task
from gateway.errors import Problem
from gateway.message import answers, attachments, fields
from gateway.message.topics import HeldFiles
from gateway.submission import licensing, screening
from gateway.submission.preparer import Preparer


def _held(request: Request, number: int) -> Held:
    held = moderation.get(request.db, number)
    if not request.moderates((held.category,)):
        raise Problem("moderation.not_moderator")
    return held


@command("queue", optional(HELD), example="7", who=Who.MODERATOR, changes=False)
def queue(request: Request, number: int | None) -> Result:
    """List the papers that wait for you, or fetch one with its files."""
    if number is not None:
        return deliver(_held(request, number), request.settings.limits.reply_bytes)
    waiting, refused = (
        [
            held
            for held in moderation.waiting(request.db, refused=r)
            if held.reasons and request.moderates((held.category,))
        ]
        for r in (False, True)
    )
    return Reply("queue", waiting=waiting, refused=refused)


def deliver(held: Held, most_bytes: int) -> list[Reply]:
    plan = attachments.pack(held.content.files, most_bytes)
    about = HeldFiles(plan.largest, held.number)
    return [
        Reply("queue_item", about=about, held=held, files=slices, part=number, shipment=plan)
        for number, slices in enumerate(plan.parcels, 1)
    ]


async def _corrected(work: Preparer, task: Task, spans: list[range], _: object) -> Metadata | None:
    """The submission's metadata with the fields that the moderator wrote, if there are any."""
    written = (await work.run(fields.parse, task.parsed.text)).values if task.parsed.text else {}
    if not written:
        return None
    if sum(map(len, spans)) > 1 or written.keys() - LONGEST:
        raise Problem("moderation.bad_corrections")
    held = await work.database.read(lambda db: moderation.get(db, spans[0][0]))
    written, _ = licensing.settle(written, task.settings.archive, held.content.metadata)
    return await work.run(amended, held.content.metadata, written, task.settings.taxonomy)


@command(
    "approve",
    NUMBERS,
    optional(several(CATEGORY), ()),
    example="7",
    who=Who.MODERATOR,
    body=Body.FIELDS,
    prepare=_corrected,
)
def approve(request: Request, spans: list[range], categories: list[str]) -> Reply:
    """Publish held papers, such as 1 2 5-9, under other categories if you name them."""
    numbers = list(dict.fromkeys(number for span in spans for number in span))
    done, failed = [], {}
    for number in numbers:
        try:
            done.append(_approve(request, _held(request, number), categories))
        except Problem as problem:
            failed[number] = problem
    if not done:
        raise failed[numbers[0]]
    held, paper = done[0]
    values = {
        "command": "approve",
        "approved": [held for held, _ in done],
        "metadata": request.prepared,
    }
    if paper and len(numbers) == 1:
        return Reply("decided", paper=paper, held=held, **values)
    return Reply("approved", done=done, failed=failed, **values)


def _approve(request: Request, held: Held, categories: list[str]) -> tuple[Held, Paper | None]:
    """No paper comes of it yet if its embargo has not ended."""
    db, site, now = request.db, request.site, request.now
    if any(map(site.files.looks_damaged, held.content.files)):
        raise Problem("files.held_damaged", number=held.number)
    sent: Metadata = held.content.metadata
    metadata = request.prepared or sent
    if request.sender != held.address:
        licensing.refuse_change(sent, metadata)
    metadata = replace(metadata, categories=tuple(categories) or metadata.categories)
    corrected = corrections.differences(sent, metadata)
    filed = bool(categories) or "categories" in corrected or "category" in held.reasons
    content = replace(held.content, metadata=metadata)
    held = replace(held, content=content, guessed=False, filed=held.filed or filed)
    if held.embargo > now:
        held = moderation.restate(db, replace(held, reasons=()))
        screening.tell_author(db, site, held, "cleared", "held", now, corrected=corrected)
        return held, None
    paper = screening.publish(db, site, held, now)
    moderation.decide(db, site.files, held.number, "approved")
    screening.tell_author(db, site, held, "approved", "ok", now, paper=paper, corrected=corrected)
    return held, paper


def _may_be_for_colleagues(task: Task, number: int, text: str) -> bool:
    """Whether others are written to as well."""
    return len(task.message.recipients) > 1


def _may_be_no_decision(task: Task, number: int, reason: str) -> bool:
    introduced = bool(re.match(r"\S+(?::|$| [A-Z])", task.parsed.arguments))
    return not answers.is_reason(reason, introduced) or _may_be_for_colleagues(task, number, reason)


@command(
    "reject",
    HELD,
    rest("REASON"),
    example="7 Not a research paper",
    who=Who.MODERATOR,
    doubtful=_may_be_no_decision,
)
def reject(request: Request, number: int, reason: str) -> Reply:
    """Turn a held paper down. Its files are deleted, and its author is told the reason."""
    db, site, held = request.db, request.site, _held(request, number)
    moderation.decide(db, site.files, number, "rejected")
    screening.tell_author(db, site, held, "rejected", "error", request.now, reason=reason)
    return Reply("decided", command="reject", held=held, for_author=reason)


@command(
    "ask",
    HELD,
    rest("TEXT"),
    example="7 Has an ethics board approved the study?",
    who=Who.MODERATOR,
    takes_question=True,
    doubtful=_may_be_for_colleagues,
)
def ask(request: Request, number: int, question: str) -> Reply:
    """Put a question to a held paper's author. The answer comes to its moderators."""
    held = _held(request, number)
    if not question:
        raise Problem("moderation.no_question", number=number)
    screening.tell_author(
        request.db, request.site, held, "question", "held", request.now, question=question
    )
    return Reply("asked", command="ask", held=held, for_author=question)
