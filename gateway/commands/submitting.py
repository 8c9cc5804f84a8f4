"""`put`, `replace` and `attach`: from a mail to a submission that its author stands behind."""

from dataclasses import replace
from typing import Any

from gateway.archive import moderation, papers
from gateway.archive.papers import Paper
from gateway.commands.admitting import CHOICES, Submission, admit
from gateway.commands.arguments import INSTALMENT, LATEST
from gateway.commands.registry import Body, Confirm, Who, command, follows
from gateway.commands.request import Reply, Request, Task
from gateway.errors import Problem
from gateway.identifiers import PaperId
from gateway.message import fields
from gateway.message.command import ParsedCommand
from gateway.message.topics import MissingPdf
from gateway.senders import confirmations
from gateway.senders.confirmations import Confirmation, Question, Upload
from gateway.store.database import Db
from gateway.submission import classifying, drafts, files_check, uploads
from gateway.submission.drafts import Draft
from gateway.submission.preparer import Preparer

Instalment = tuple[int, int] | None  # this mail's number, and how many there will be
_TRAITS: dict[str, Any] = {"confirm": Confirm.NEVER, "takes_files": True, "body": Body.SUBMISSION}


async def _prepare(
    work: Preparer, task: Task, instalment: Instalment, earlier: Paper | None = None
) -> Submission | None:
    """None for an instalment that is not the last to come."""
    parsed, upload = replace(task.parsed, arguments=earlier.id if earlier else ""), task.upload
    if instalment:
        parts = await work.database.read(lambda db: _instalments(db, task, instalment, earlier))
        if not task.certain or len(parts) < instalment[1]:
            return None
        files = tuple(dict.fromkeys(file for part in parts.values() for file in part.upload.files))
        parsed = await work.run(
            _with_fields_of, parsed, [part.parsed.text for part in parts.values()]
        )
        upload = Upload(await work.save(uploads.join_pieces, files))
    draft = _complete(await drafts.gather(work, parsed, upload, task.now, earlier))
    refereed = task.settings.referee.enforce and task.proven and not earlier
    verdict = await drafts.review(work, draft) if refereed else None
    upload = replace(upload, reading=draft.reading, title=draft.metadata.title)
    judgement = await classifying.judge(work, draft.metadata, draft.works)
    return Submission(parsed, upload, draft, judgement, verdict)


def _with_fields_of(parsed: ParsedCommand, texts: list[str]) -> ParsedCommand:
    """Of several mails, the first that has fields gives them, and the others' lines are unused."""
    first = next((text for text in texts if fields.parse(text).values), texts[0])
    others = [fields.parse(text) for text in texts if text != first]
    unused = [line for other in others for line in (*other.unused, *other.values.values())]
    return replace(parsed, text=first, unused=(*parsed.unused, *unused))


async def _earlier(work: Preparer, task: Task, id: PaperId) -> Paper:
    return await work.database.read(lambda db: papers.by_key(db, papers.find(db, id, task.now).key))


async def _prepare_version(
    work: Preparer, task: Task, id: PaperId, instalment: Instalment
) -> Submission | None:
    return await _prepare(work, task, instalment, await _earlier(work, task, id))


async def _prepare_addition(work: Preparer, task: Task, id: PaperId) -> Submission | None:
    earlier = await _earlier(work, task, id)
    if not task.upload.files:
        raise Problem("submissions.no_attachment", paper=earlier)
    if not task.confirmation:
        task = replace(task, upload=Upload(uploads.merged(earlier.files, task.upload.files)))
    return await _prepare(work, task, None, earlier)


def _complete(draft: Draft) -> Draft:
    earlier = draft.earlier
    if not draft.files and draft.given and earlier and earlier.state == "public":
        draft = replace(draft, files=earlier.files, pdf=earlier.pdf)
    elif files_check.only_pictures(draft.files):
        raise Problem("submissions.no_files", earlier=earlier, pictures=bool(draft.files))
    if draft.missing:
        raise Problem("submissions.missing_fields", missing=draft.missing, reading=draft.reading)
    return draft


@command("put", INSTALMENT, who=Who.PROVEN, prepare=_prepare, **_TRAITS)
def put(request: Request, instalment: Instalment) -> Reply:
    """Submit the attached paper."""
    return _submit(request, None, instalment)


@command(
    "replace",
    LATEST,
    INSTALMENT,
    example="2701.00001",
    who=Who.OWNER,
    prepare=_prepare_version,
    **_TRAITS,
)
def replace_(request: Request, paper: Paper, instalment: Instalment) -> Reply:
    """Add a new version, with new files, new fields or both. Earlier versions stay."""
    return _submit(request, paper, instalment)


@command(
    "attach", LATEST, example="2701.00001", who=Who.OWNER, prepare=_prepare_addition, **_TRAITS
)
def attach(request: Request, paper: Paper) -> Reply:
    """Add the attached files to a paper's others, as a new version."""
    return _submit(request, paper, None)


@follows(MissingPdf)
def _pdf_by_reply(db: Db, task: Task, about: MissingPdf) -> Task:
    if not task.message.attachments:
        return task
    return replace(task, parsed=ParsedCommand("attach", about.id, task.message.own.whole))


def _series(earlier: Paper | None) -> str:
    return f"replace {earlier.id}" if earlier else "put"


def _instalments(
    db: Db, task: Task, instalment: tuple[int, int], earlier: Paper | None
) -> dict[int, Confirmation]:
    """Those that have come, with this one, in order."""
    number, total = instalment
    parts = confirmations.instalments(db, task.sender, f"{_series(earlier)} {total}", task.now)
    parts[number] = Confirmation(task.sender, Question.REVIEW, task.parsed, task.upload)
    return dict(sorted(parts.items()))


def _keep_instalment(request: Request, earlier: Paper | None, instalment: tuple[int, int]) -> Reply:
    (number, total), line = instalment, _series(earlier)
    if not request.certain:
        arguments = f"{earlier.id if earlier else ''} {number}/{total}".strip()
        request = replace(request, parsed=replace(request.parsed, arguments=arguments))
        sent = request.upload.files
        return request.ask(Question.REVIEW, "confirm_put", paper=earlier, choices=(), sent=sent)
    db, parts = request.db, _instalments(request.db, request, instalment, earlier)
    series = f"{line} {total}"
    confirmations.add_instalment(db, request.site, parts[number], series, number, request.now)
    arrived = {n: part.upload for n, part in parts.items()}
    days = confirmations.DAYS
    return Reply("instalment", number=number, total=total, orders=arrived, line=line, days=days)


def _submit(request: Request, earlier: Paper | None, instalment: Instalment) -> Reply:
    db = request.db
    if instalment and request.prepared is None:
        return _keep_instalment(request, earlier, instalment)
    if instalment:
        series = f"{_series(earlier)} {instalment[1]}"
        for part in confirmations.instalments(db, request.sender, series, request.now).values():
            confirmations.drop(db, request.site.files, part.token)
    submission: Submission = request.prepared
    draft, judgement, upload = submission.draft, submission.judgement, submission.upload
    version = draft.earlier.version if draft.earlier else 0
    unsure = not (draft.metadata.categories or judgement.sure or judgement.screened)
    unseen = draft.needs_review if upload.shown_at is None else upload.shown_at != version
    if request.certain and not (unseen or unsure or instalment or draft.default_license):
        return admit(request, submission)
    if request.proven and upload.mends and (held := moderation.undecided(db, upload.mends.number)):
        # A longer wait can be undone, and the old day may come before the author's answer does.
        moderation.restate(db, replace(held, embargo=max(held.embargo, draft.embargo)))
    # Nothing of a stranger's text is sent back, so what was read is shown after they confirm.
    choices = judgement.ranked[:CHOICES] if unsure and (request.proven or not unseen) else ()
    shown_at = version if request.proven else None
    upload = replace(upload, choices=tuple(guess.name for guess in choices), shown_at=shown_at)
    if shown := draft.default_license:  # "yes" means this one, whatever the default is by then
        upload = replace(upload, corrections=(*upload.corrections, ("license", shown)))
    if request.proven and not (unsure or draft.metadata.categories):
        # It is filed where its author was told, even if the classifier is refitted meanwhile.
        upload = replace(upload, choices=(judgement.ranked[0].name,))
    request = replace(request, parsed=submission.parsed, upload=upload)
    values = {"paper": earlier, "choices": choices, "default_license": draft.default_license}
    if request.proven:
        seen = {"draft": draft, "unused": draft.unused, "judgement": judgement}
        return request.ask(Question.REVIEW, "review", **values, **seen)
    return request.ask(Question.REVIEW, "confirm_put", sent=upload.files, **values)
