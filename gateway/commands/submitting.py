"""`put` and `replace`: from a mail to a submission that its author stands behind."""

from dataclasses import dataclass, replace
from difflib import SequenceMatcher

from gateway.archive import moderation, papers, referee
from gateway.archive.moderation import Held
from gateway.archive.papers import Paper
from gateway.commands.arguments import INSTALMENT, LATEST
from gateway.commands.registry import Confirm, Who, command
from gateway.commands.request import Reply, Request, Status, Task
from gateway.errors import Problem
from gateway.identifiers import PaperId
from gateway.message import fields
from gateway.message.command import ParsedCommand
from gateway.message.topics import RefereeVerdict
from gateway.models.classifier import Judgement
from gateway.models.referee import Verdict
from gateway.senders import confirmations
from gateway.senders.confirmations import Confirmation, Question, Upload
from gateway.store.database import Db
from gateway.submission import classifying, drafts, licensing, screening, uploads
from gateway.submission.drafts import Draft
from gateway.submission.preparer import Preparer

CHOICES = 3
_PICTURES = (".png", ".jpg", ".jpeg", ".gif", ".svg", ".webp", ".bmp")
Instalment = tuple[int, int] | None  # this mail's number, and how many there will be


@dataclass(frozen=True)
class Submission:
    """What `put` and `replace` have prepared."""

    parsed: ParsedCommand
    upload: Upload
    draft: Draft
    judgement: Judgement
    verdict: Verdict | None  # of the keyword referee, where it is enforced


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
        texts = [part.parsed.text for part in parts.values()]
        with_fields = [text for text in texts if (await work.run(fields.parse, text)).values]
        parsed = replace(parsed, text=(with_fields or texts)[0])
        upload = Upload(await work.save(uploads.join_pieces, files))
    draft = _complete(await drafts.gather(work, parsed, upload, earlier))
    refereed = task.settings.referee.enforce and task.proven and not earlier
    verdict = await drafts.review(work, draft) if refereed else None
    upload = replace(upload, reading=draft.reading)
    judgement = await classifying.judge(work, draft.metadata, draft.reading.bibliography)
    return Submission(parsed, upload, draft, judgement, verdict)


async def _prepare_version(
    work: Preparer, task: Task, id: PaperId, instalment: Instalment
) -> Submission | None:
    earlier = await work.database.read(
        lambda db: papers.by_key(db, papers.find(db, id, task.now).key)
    )
    return await _prepare(work, task, instalment, earlier)


def _complete(draft: Draft) -> Draft:
    """Pictures alone are what a forgotten attachment looks like, beside a signature's logo."""
    earlier = draft.earlier
    if not draft.files and draft.given and earlier and earlier.state == "public":
        draft = replace(draft, files=earlier.files, pdf=earlier.pdf)
    elif all(file.name.lower().endswith(_PICTURES) for file in draft.files):
        raise Problem("submissions.no_files", earlier=earlier, pictures=bool(draft.files))
    if draft.missing:
        raise Problem("submissions.missing_fields", missing=draft.missing, reading=draft.reading)
    return draft


@command(
    "put", INSTALMENT, who=Who.PROVEN, confirm=Confirm.NEVER, takes_files=True, prepare=_prepare
)
def put(request: Request, instalment: Instalment) -> Reply:
    """Submit the attached paper."""
    return _submit(request, None, instalment)


@command(
    "replace",
    LATEST,
    INSTALMENT,
    example="2701.00001",
    who=Who.OWNER,
    confirm=Confirm.NEVER,
    takes_files=True,
    prepare=_prepare_version,
)
def replace_(request: Request, paper: Paper, instalment: Instalment) -> Reply:
    """Add a new version, with new files, new fields or both. Earlier versions stay."""
    return _submit(request, paper, instalment)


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
    orders = {n: part.upload for n, part in parts.items()}
    days = confirmations.DAYS
    return Reply("instalment", number=number, total=total, orders=orders, line=line, days=days)


def _submit(request: Request, earlier: Paper | None, instalment: Instalment) -> Reply:
    if instalment and request.prepared is None:
        return _keep_instalment(request, earlier, instalment)
    if instalment:
        series = f"{_series(earlier)} {instalment[1]}"
        for part in confirmations.instalments(
            request.db, request.sender, series, request.now
        ).values():
            confirmations.drop(request.db, request.site.files, part.token)
    submission: Submission = request.prepared
    draft, judgement, upload = submission.draft, submission.judgement, submission.upload
    version = draft.earlier.version if draft.earlier else 0
    unsure = not (draft.metadata.categories or judgement.sure or judgement.screened)
    unseen = bool(draft.read) if upload.shown_at is None else upload.shown_at != version
    if request.certain and not (unseen or unsure or instalment or draft.default_license):
        return _admit(request, submission)
    # Nothing of a stranger's text is sent back, so what was read is shown after they confirm.
    choices = judgement.ranked[:CHOICES] if unsure and (request.proven or not unseen) else ()
    shown_at = version if request.proven else None
    upload = replace(upload, choices=tuple(guess.name for guess in choices), shown_at=shown_at)
    upload = licensing.as_shown(upload, draft.default_license)
    request = replace(request, parsed=submission.parsed, upload=upload)
    values = {"paper": earlier, "choices": choices, "default_license": draft.default_license}
    if request.proven:
        return request.ask(Question.REVIEW, "review", draft=draft, judgement=judgement, **values)
    return request.ask(Question.REVIEW, "confirm_put", sent=upload.files, **values)


def _admit(request: Request, submission: Submission) -> Reply:
    """Publish it, hold it for a moderator, or let the referee reject it."""
    db, site, now, sender = request.db, request.site, request.now, request.sender
    draft, judgement, earlier = submission.draft, submission.judgement, submission.draft.earlier
    if isinstance(same := screening.sent_before(db, sender, draft), Held):
        return Reply("held", status=Status.HELD, held=same, paper=earlier)
    if same:
        return Reply("accepted", paper=same, again=True)
    best = tuple(guess.name for guess in judgement.ranked[:CHOICES])
    filed = replace(draft.metadata, categories=draft.metadata.categories or best[:1])
    content = replace(draft, metadata=filed).content(site.settings.archive.prefix)
    screening.supersede(db, site, sender, content, earlier)
    held = Held(sender, now, content, (), suggested=best, message_id=request.message.message_id)
    if earlier:
        held = replace(held, replaces=earlier.key, based_on=earlier.metadata)
    if verdict := submission.verdict:
        for match in screening.overlaps(db, held):
            if match.submission and moderation.decision(db, match.submission) == "rejected":
                raise Problem("submissions.resubmitted", number=match.submission)
        referee.record(db, verdict, sender, now)
        if verdict.rejected:
            held = moderation.refuse(db, site.files, replace(held, reasons=("referee",)))
            about = RefereeVerdict()
            return Reply(
                "refereed_out", status=Status.ERROR, about=about, verdict=verdict, held=held
            )
    if reasons := screening.reasons(db, site, held, judgement):
        held = moderation.hold(db, site.files, replace(held, reasons=reasons))
        screening.call_moderators(db, site, held, now)
        return Reply("held", status=Status.HELD, held=held, paper=earlier)
    paper, read = screening.publish(db, site, held, now), draft.reading.title
    differs = SequenceMatcher(None, read.lower(), paper.title.lower()).ratio() < 0.9
    return Reply(
        "accepted",
        paper=paper,
        judgement=judgement,
        again=False,
        classified=not draft.metadata.categories,
        retitled=read if earlier and paper.title == earlier.title and differs else "",
    )
