"""What authors do about submissions that are not published yet."""

import textwrap
from dataclasses import replace

from gateway.archive import moderation, papers
from gateway.commands.arguments import HELD
from gateway.commands.commenting import is_only_thanks
from gateway.commands.registry import Confirm, Who, command, follows
from gateway.commands.request import NoReply, Reply, Request, Task
from gateway.errors import Problem
from gateway.message import answers, fields
from gateway.message.answers import Answer, Verb
from gateway.message.authentication import Trust
from gateway.message.command import ParsedCommand
from gateway.message.topics import OwnSubmission
from gateway.senders import confirmations
from gateway.senders.confirmations import Mended, Upload
from gateway.store.database import Db


@command("status", who=Who.PROVEN, confirm=Confirm.IF_UNPROVEN)
def status(request: Request) -> Reply:
    """List your unconfirmed, held and embargoed submissions."""
    unconfirmed = confirmations.submissions_of(request.db, request.sender, request.now)
    return Reply(
        "status", unconfirmed=unconfirmed, waiting=moderation.waiting(request.db, request.sender)
    )


@command("withdraw submission", HELD, example="7", who=Who.PROVEN, confirm=Confirm.ALWAYS)
def withdraw_submission(request: Request, number: int) -> Reply:
    """Take back a submission that is not published yet. Its files are deleted."""
    db, store = request.db, request.site.files
    if (held := moderation.undecided(db, number)) and held.address == request.sender:
        moderation.decide(db, store, number, "dropped")
        title = held.content.metadata.title
    elif asked := confirmations.submissions_of(db, request.sender, request.now).get(number):
        confirmations.drop(db, store, asked.token)
        title = asked.upload.title
    else:
        raise Problem("submissions.not_yours", number=number)
    return Reply("taken_back", number=number, title=title, event="taken_back")


@follows(OwnSubmission)
def _reply_about_submission(db: Db, task: Task, about: OwnSubmission) -> Task:
    """Fields mend a submission that still waits, and so do files unless they answer a question.

    "Withdraw" takes it back, and all else goes to its moderators.
    """
    message, held = task.message, moderation.undecided(db, about.number)
    try:
        said = answers.read(message.fresh, task.settings.taxonomy)
        has_fields = bool(fields.parse(message.own.whole).values)
    except Problem:  # a field that is given twice, which `put` will report
        said, has_fields = Answer(), True
    if not (has_fields or about.question) and is_only_thanks(task):
        return replace(task, result=NoReply.NO_REQUEST)
    if task.thread.is_from_recipient(task.sender):
        task = replace(task, trust=max(task.trust, Trust.PROVEN))  # only they were sent its tag
    # To a moderator's question, "no" is an answer.
    if held and (said == Answer(Verb.WITHDRAW) or (said == Answer(Verb.NO) and not about.question)):
        return replace(task, parsed=ParsedCommand("withdraw submission", str(about.number)))
    mends = has_fields or (message.attachments and not about.question)
    if held and held.address == task.sender and mends:
        upload = Upload(
            held.content.files,
            mends=Mended(held.number, held.content.metadata, held.embargo, held.note),
        )
        name, id = (
            ("replace", papers.by_key(db, held.replaces).id) if held.replaces else ("put", "")
        )
        return replace(
            task, parsed=ParsedCommand(name, id, message.own.whole, guessed=True), upload=upload
        )
    text = f"{textwrap.fill(about.question, initial_indent='> ', subsequent_indent='> ')}\n\n"
    text = (text + message.own.whole.strip()).strip()
    parsed = ParsedCommand("answer", str(about.number), text, True, about.category)
    return replace(task, parsed=parsed)
