"""`classify` and `referee`: trying a draft, which is neither kept nor published."""

from dataclasses import replace

from gateway.archive.metadata import LONGEST
from gateway.commands.registry import Body, command, follows
from gateway.commands.request import NoReply, Reply, Request, Task
from gateway.errors import Problem
from gateway.message.topics import RefereeVerdict
from gateway.models.classifier import Judgement
from gateway.models.referee import Verdict
from gateway.store.database import Db
from gateway.submission import classifying, drafts
from gateway.submission.drafts import Draft
from gateway.submission.preparer import Preparer


async def _draft(work: Preparer, task: Task) -> Draft:
    """As for `put`, but any part will do, and so will plain text in the body."""
    draft = await drafts.gather(work, task.parsed, task.upload, task.now)
    if draft.metadata.title or draft.metadata.abstract:
        return draft
    text = draft.reading.text or task.parsed.text.strip().removeprefix(task.parsed.command)
    if not text.strip():
        raise Problem("submissions.no_draft", command=task.parsed.command)
    return replace(draft, metadata=replace(draft.metadata, abstract=text[: LONGEST["abstract"]]))


async def _judge(work: Preparer, task: Task) -> Judgement:
    draft = await _draft(work, task)
    return await classifying.judge(work, draft.metadata, draft.works)


@command("classify", takes_files=True, body=Body.SUBMISSION, prepare=_judge)
def classify(request: Request) -> Reply:
    """See where a draft, sent as for put, would be filed."""
    return Reply("classified", judgement=request.prepared)


async def _review(work: Preparer, task: Task) -> Verdict:
    return await drafts.review(work, await _draft(work, task))


@command("referee", takes_files=True, body=Body.SUBMISSION, prepare=_review)
def referee(request: Request) -> Reply:
    """Try a draft on the keyword referee, a parody of peer review."""
    return Reply("refereed", verdict=request.prepared)


@follows(RefereeVerdict)
def _objection(db: Db, task: Task, about: RefereeVerdict) -> Task:
    """The enforcing referee ignores an author's reply to its verdict."""
    return replace(task, result=NoReply.OBJECTION)
