"""Mail for a person: `comment`, prose that is no request, and an author's answer to a moderator."""

import re
from contextlib import suppress
from dataclasses import replace

from gateway import notices
from gateway.archive import moderation
from gateway.commands.arguments import HELD
from gateway.commands.registry import Body, Confirm, Who, command
from gateway.commands.request import NoReply, Reply, Request, Task
from gateway.config.section import MB
from gateway.errors import Problem
from gateway.message import answers
from gateway.message.answers import Answer, Verb
from gateway.message.topics import ConfirmationRequest
from gateway.senders.confirmations import Question
from gateway.senders.rate_limits import Kind, RateLimit
from gateway.submission import screening
from gateway.submission.preparer import Preparer

_FEW_WORDS = 6
_PROSE = re.compile(
    r"(?:(?<!\S)[^\W\d_]+\S*\s+){3}\S|[^\W\d_]{8}[。？]|[\u0e00-\u0eff\u3040-\ud7af]{8}"
)


def _charge(request: Request, kind: Kind = "comments") -> None:
    """Each megabyte counts as one more mail."""
    size = sum(file.size for file in request.upload.files)
    limit = RateLimit.load(request.db, request.site, kind, request.sender, request.now)
    if not limit.take(1 + size // MB):
        raise Problem("requests.commented_enough")


def _tell_operators(request: Request, text: str, kind: Kind = "comments") -> None:
    _charge(request, kind)
    notices.tell(
        request.db,
        request.site,
        request.settings.archive.operators,
        "comment",
        request.now,
        files=request.upload.files,
        headers={"Reply-To": request.sender},
        sender=request.sender,
        text=text.strip(),
    )


@command(
    "comment", who=Who.PROVEN, takes_files=True, body=Body.MESSAGE, confirm=Confirm.IF_UNPROVEN
)
def comment(request: Request) -> Reply:
    """Write to the people who run the archive."""
    if not request.upload.files and set(request.parsed.text[:100].lower().split()) <= {"comment"}:
        raise Problem("requests.empty_comment")
    _tell_operators(request, request.parsed.text)
    return Reply("commented", passed_on=True)


def pass_on_too(request: Request, problem: Problem | None) -> bool:
    """Give a person what a mail says that its reply does not answer. Returns whether it did."""
    parsed, message = request.parsed, request.message
    refused = problem and problem.code in ("moderation.not_moderator", "requests.not_owner")
    is_lost = parsed.line == "help" and parsed.guessed and message.is_reply
    text = parsed.remark
    if (refused or is_lost or (problem and parsed.command == "help")) and not request.confirmation:
        lines = message.fresh.split("\n", 9)[:9]
        text = message.with_subject if any(len(x.split()) > _FEW_WORDS for x in lines) else text
    if text and request.proven and not message.spam:
        with suppress(Problem):  # blocked, or past the limit
            request.refuse_if_blocked()
            _tell_operators(request, text, "remarks")
            return True
    return False


def is_only_thanks(task: Task) -> bool:
    said = task.message.fresh
    if not (task.message.is_reply and said) or task.message.attachments:
        return False
    answer = answers.read(said, task.settings.taxonomy)
    return answer in (Answer(), Answer(Verb.YES))


async def _sort_out(work: Preparer, task: Task) -> NoReply | None:
    """A few words are a mistyped command, and not worth a person's time."""
    message = task.message
    if task.confirmation:
        return None
    if message.spam or is_only_thanks(task):
        return NoReply.NO_REQUEST
    written = f"{'' if message.prefixed else message.subject} {message.fresh[:1000]}"
    if not (_PROSE.search(written) or message.attachments):
        raise Problem("requests.not_understood")
    return None


@command(
    "none",
    who=Who.PROVEN,
    hidden=True,
    takes_files=True,
    body=Body.MESSAGE,
    confirm=Confirm.NEVER,
    prepare=_sort_out,
)
def none(request: Request) -> Reply | NoReply:
    """What a mail asks for if no command is found in it."""
    if isinstance(request.prepared, NoReply):
        return request.prepared
    if not request.proven:
        return request.ask(Question.CHANGE, "offer")
    _tell_operators(request, request.parsed.text)
    return Reply("passed_on", passed_on=True)


@command("answer", HELD, who=Who.PROVEN, hidden=True, takes_files=True, confirm=Confirm.NEVER)
def answer(request: Request, number: int) -> Reply:
    """An author's words in reply to a mail about their submission go to its moderators."""
    if not request.proven:
        return request.ask(Question.CHANGE, "offer")
    db, site, now, files = request.db, request.site, request.now, request.upload.files
    _charge(request)
    held = moderation.undecided(db, number)
    # It may say "Not yet!", so an embargo's end alone no longer publishes the paper.
    if stopped := held is not None and not held.reasons and held.address == request.sender:
        assert held
        held = moderation.restate(db, replace(held, reasons=("note",)))
    for moderator in site.settings.moderators_of(request.parsed.category):
        token = screening.decision_token(db, site, number, moderator, now) if held else ""
        notices.tell(
            db,
            site,
            [moderator],
            "answer",
            now,
            files=files,
            headers={} if held else {"Reply-To": request.sender},
            about=ConfirmationRequest(token) if held else None,
            number=number,
            held=held,
            token=token,
            sender=request.sender,
            text=request.parsed.text,
        )
    return Reply("answered", passed_on=True, number=number, stopped=stopped, sent=files)
