"""`confirm`: the answer to a question of ours turns into the command that was waiting for it."""

from dataclasses import replace
from typing import Any

from gateway.archive.metadata import LONGEST
from gateway.commands.arguments import SECRET, Argument, take_rest
from gateway.commands.registry import COMMANDS, Body, command, follows
from gateway.commands.request import NoReply, Reply, Request, Status, Task
from gateway.errors import Problem
from gateway.message import answers, automatic
from gateway.message.answers import Answer, Verb
from gateway.message.authentication import Trust
from gateway.message.command import ParsedCommand
from gateway.message.topics import ConfirmationRequest, RefusedCorrection
from gateway.senders import confirmations
from gateway.senders.confirmations import Confirmation, Question
from gateway.store.database import Db
from gateway.tokens import token_in


def _answered(db: Db, task: Task) -> Task:
    """A token speaks for the address that it was sent to, whoever sends it back."""
    message, (token, _, on_its_line) = task.message, task.parsed.arguments.partition(" ")
    if (asked := confirmations.lookup(db, token_in(token) or "", task.now)) is None:
        return task
    task = replace(task, sender=asked.address, trust=Trust.PROVEN)
    said = f"{on_its_line}\n{task.parsed.text}".strip()
    try:
        answer = answers.read(said, task.settings.taxonomy)
    except Problem as problem:
        return replace(task, confirmation=asked, result=problem)
    files = () if asked.question is Question.REVIEW else (a.name for a in message.attachments)
    unused = (*answer.unused, *message.own.edited, *files)
    if (unused or not answer.verb) and (
        message.bulk or automatic.has_notice_prefix(message.subject)
    ):
        return replace(task, result=NoReply.AUTOMATIC)
    waiting = replace(
        task, trust=Trust.CONFIRMED, confirmation=asked, parsed=asked.parsed, upload=asked.upload
    )
    if unused:
        return _ask_again(task, asked, unused)
    if asked.question is Question.DECISION:
        found = _decided(waiting, answer)
    elif answer == Answer(Verb.WITHDRAW) and asked.parsed.command.startswith("withdraw"):
        found = waiting if answer.says_yes else None  # else it may mean the request
    elif answer in (Answer(Verb.NO), Answer(Verb.WITHDRAW)):
        found = replace(waiting, result=Reply("dropped", asked=asked.parsed.command))
    elif asked.question is Question.REVIEW:
        found = _reviewed(waiting, answer)
    else:
        is_bare = asked.question is Question.DOWNLOAD and answer == Answer()
        found = waiting if is_bare or COMMANDS[asked.parsed.command].is_agreed_by(answer) else None
    return found or _ask_again(task, asked, tuple(filter(None, said.split("\n"))))


def _ask_again(task: Task, asked: Confirmation, unused: tuple[str, ...]) -> Task:
    values: dict[str, Any] = {"token": asked.token, "stage": asked.question, "unused": unused}
    about = ConfirmationRequest(asked.token)
    reply = Reply("unanswered", status=Status.CONFIRM, about=about, **values)
    return replace(task, result=reply, parsed=replace(task.parsed, guessed=True))


def _decided(task: Task, answer: Answer) -> Task | None:
    """A moderator's answer is a command of its own, which may need confirming in its turn."""
    number, task = task.parsed.arguments, replace(task, trust=Trust.PROVEN)
    decides = answer.verb in (Verb.APPROVE, Verb.REJECT, Verb.ASK)
    if not (answer.verb and decides) or answer.corrections.keys() - LONGEST:
        return None
    if answer.numbers not in ((), (int(number),)):
        return replace(task, result=Problem("moderation.other_number", number=number))
    if answer.verb is Verb.APPROVE:
        text = "\n\n".join(f"{name}: {value}" for name, value in answer.corrections.items())
        parsed = ParsedCommand("approve", " ".join([number, *answer.categories]), text)
    else:
        parsed = ParsedCommand(answer.verb.name.lower(), number, answer.text)
    return replace(task, parsed=replace(parsed, guessed=not answer.plain))


def _reviewed(task: Task, answer: Answer) -> Task | None:
    """A "yes" or a category publishes. Other changes are shown again, unless "yes" heads them."""
    upload, written = task.upload, dict(answer.corrections)
    offered = dict(enumerate(upload.choices, 1))
    if answer.verb not in (None, Verb.YES, Verb.APPROVE) or not offered.keys() >= {*answer.numbers}:
        return None
    picked = [*map(offered.__getitem__, answer.numbers), *answer.categories]
    if not (answer.verb or task.message.attachments or written or picked):
        return None
    if picked := picked or [*upload.choices[: bool(answer.verb)]]:
        written.setdefault("categories", " ".join(picked))
    settled = answer.plain and (answer.verb or written.keys() <= {"categories"})
    if omitted := written.pop("omit", ""):
        kept = tuple(file for file in upload.files if not _names(omitted, file.name))
        if kept == upload.files:
            return replace(task, result=Problem("submissions.no_such_file"))
        upload, settled = replace(upload, files=kept, reading=None), False
    upload = replace(upload, corrections=tuple((dict(upload.corrections) | written).items()))
    task = replace(task, upload=upload)
    return task if settled and not task.message.attachments else _shown_again(task)


def _shown_again(task: Task) -> Task:
    return replace(task, trust=Trust.PROVEN, parsed=replace(task.parsed, guessed=True))


def _names(text: str, name: str) -> bool:
    return f" {name} ".lower() in f" {text.replace(',', ' ').replace(';', ' ')} ".lower()


@follows(ConfirmationRequest)
def _under_another_subject(
    db: Db, task: Task, about: ConfirmationRequest | RefusedCorrection
) -> Task:
    if not task.thread.signed:  # only the tag shows that its sender has seen the token
        return task
    return _answered(
        db, replace(task, parsed=ParsedCommand("confirm", about.token, task.message.fresh))
    )


def topic_of_error(request: Request) -> RefusedCorrection | None:
    asked = request.confirmation
    if not asked or asked.question is not Question.REVIEW:
        return None
    waits = confirmations.address_of(request.db, asked.token, request.now)
    return RefusedCorrection(asked.token) if waits else None


@follows(RefusedCorrection)
def _corrected_again(db: Db, task: Task, about: RefusedCorrection) -> Task:
    """No answer to an error publishes: its author may think that their other changes were kept."""
    task = _under_another_subject(db, task, about)
    return _shown_again(task) if task.trust is Trust.CONFIRMED and not task.result else task


@command(
    "confirm",
    SECRET,
    Argument("[yes]", take_rest),
    example="4kq8w2hx9mzt5c7d yes",
    body=Body.OWN_TEXT,
    in_context=_answered,
)
def confirm(request: Request, token: str, answer: str) -> Reply:
    """Answer a request for confirmation; replying "yes" to it does this."""
    raise Problem("requests.unknown_token", days=confirmations.DAYS)
