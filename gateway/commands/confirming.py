"""`confirm`: the answer to a question of ours turns into the command that was waiting for it."""

import re
from dataclasses import replace

from gateway.commands.arguments import SECRET, Argument, take_rest
from gateway.commands.registry import command
from gateway.commands.request import Reply, Request, Status, Task
from gateway.errors import Problem
from gateway.message import fields
from gateway.message.authentication import Trust
from gateway.message.command import ParsedCommand
from gateway.message.signatures import unsigned
from gateway.message.topics import ConfirmationRequest
from gateway.senders import confirmations
from gateway.senders.confirmations import Question
from gateway.store.database import Db
from gateway.tokens import token_in

BARE_REPLY_WORDS = 8
_DECISION = re.compile(
    r"\W*(?:approved?|(?P<reject>reject(?:ed)?))\b(?: #?(?P<number>\d+)\b(?!\.\d))?[\"'*.!,:; –-]*",
    re.I,
)


def _first_word(answer: str) -> str:
    found = re.search(r"[^\W_]+", answer)
    return found[0].lower() if found else ""


def _answered(db: Db, task: Task) -> Task:
    """A token speaks for the address that it was sent to, whoever sends it back."""
    asked = confirmations.lookup(db, token_in(task.parsed.arguments) or "", task.now)
    if asked is None:
        return task
    answer = task.parsed.arguments.partition(" ")[2] or task.parsed.text
    task = replace(task, sender=asked.address, trust=Trust.PROVEN)
    waiting = replace(
        task, trust=Trust.CONFIRMED, answers=asked, parsed=asked.parsed, upload=asked.upload
    )
    found = waiting if _first_word(answer) == "yes" else None
    if asked.question is Question.DECISION:
        found = _decided(waiting, answer)
    elif _declines(answer):
        found = replace(waiting, result=Reply("dropped", asked=asked.parsed.command))
    elif asked.question is Question.REVIEW:
        found = _reviewed(waiting, answer)
    elif asked.question is Question.DOWNLOAD and len(unsigned(answer).split()) <= BARE_REPLY_WORDS:
        found = waiting
    about, values = (
        ConfirmationRequest(asked.token),
        {"token": asked.token, "stage": asked.question},
    )
    reminder = Reply("unanswered", status=Status.CONFIRM, about=about, **values)  # type: ignore[arg-type]
    return found or replace(task, result=reminder)


def _declines(answer: str) -> bool:
    amends = re.search(r"^\W*no (?:problem|worr)|:|\b(?:should|instead)\b", unsigned(answer), re.I)
    return _first_word(answer) == "no" and not amends


def _decided(task: Task, answer: str) -> Task | None:
    """The answer is "approve", with any categories on its line, or "reject" and the reason."""
    if (found := _DECISION.match(answer)) is None:
        return None
    number, said = task.parsed.arguments, answer[found.end() :]
    if found["number"] not in (None, number):
        return replace(task, result=Problem("moderation.other_number", number=number))
    if found["reject"]:
        return replace(task, parsed=ParsedCommand("reject", number, text=said))
    line = said.partition("\n")[0].strip(" .")
    misspelt = re.fullmatch(r"[a-z]+[.-][\w.-]+", line)  # which gets its error
    codes = task.settings.taxonomy.named_in(line) or [line] * bool(misspelt)
    return replace(task, parsed=ParsedCommand("approve", " ".join([number, *codes])))


def _reviewed(task: Task, answer: str) -> Task | None:
    """A "yes" or a category publishes. Corrections are shown again, unless "yes" heads them."""
    upload, agreed = task.upload, _first_word(answer) == "yes"
    said = unsigned(re.sub(r"(?i)^\W*yes\b\W*|\n[^\w\n]*yes[^\w\n]*$", "", answer))
    opening = said.partition("\n")[0]
    try:
        written = fields.parse(said).values or _pick(task, opening, agreed)
    except Problem as problem:
        return replace(task, result=problem)
    if task.message.attachments or (agreed and not written and _first_word(opening) == "but"):
        return None
    if not agreed and not (written and (upload.shown_at is not None or upload.choices)):
        return None
    if agreed and upload.choices:
        written = {"categories": upload.choices[0]} | written
    settled = written.keys() <= {"categories"} or (agreed and bool(fields.parse(opening).values))
    upload = replace(upload, corrections=tuple((dict(upload.corrections) | written).items()))
    return replace(task, upload=upload, trust=Trust.CONFIRMED if settled else Trust.PROVEN)


def _pick(task: Task, line: str, agreed: bool) -> dict[str, str]:
    """The categories that a line chooses. Without a "yes", "Why hep-th?" chooses none."""
    taxonomy, line = task.settings.taxonomy, re.sub(r"(?i),? please", "", line).strip(" .")
    numbered = {str(n): [code] for n, code in enumerate(task.upload.choices, 1)}
    codes = numbered.get(line) or taxonomy.named_in(line)
    plain = taxonomy.lookup(line) or len(codes) == len(line.split())
    doubted = re.search(r"(?i)\?|\bnot\b", line)
    return {"categories": " ".join(codes)} if codes and (agreed or plain) and not doubted else {}


@command(
    "confirm",
    SECRET,
    Argument("[yes]", take_rest),
    example="4kq8w2hx9mzt5c7d yes",
    reads_body=True,
    in_context=_answered,
)
def confirm(request: Request, token: str, answer: str) -> Reply:
    """Answer a request for confirmation; replying "yes" to it does this."""
    raise Problem("requests.unknown_token", days=confirmations.DAYS)
