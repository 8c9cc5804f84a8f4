"""What a command is given, and what it gives back."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, StrEnum, auto
from typing import Any

from gateway.archive.papers import Paper
from gateway.config import Settings
from gateway.errors import Problem
from gateway.message.authentication import Trust
from gateway.message.command import ParsedCommand
from gateway.message.compose import FileSlice
from gateway.message.parsing import Message
from gateway.message.topics import ConfirmationRequest, Topic
from gateway.queue.outbox import Thread
from gateway.senders import confirmations, standing
from gateway.senders.confirmations import NO_UPLOAD, Confirmation, Question, Upload
from gateway.senders.standing import Standing
from gateway.site import Site
from gateway.store.database import Db


class Status(StrEnum):
    OK = auto()
    CONFIRM = auto()
    HELD = auto()
    ERROR = auto()


class NoReply(Enum):
    """Why a mail, or one of its commands, gets no reply."""

    AUTOMATIC = "automatic, or not for the archive"
    SUSPECT = "spam, or failed DMARC"
    DUPLICATE = "delivered before"
    NO_REQUEST = "it holds no request"
    OBJECTION = "an objection to the referee, ignored"
    OVER_LIMIT = "today's allowance of replies is used up"
    LOOP = "a loop, passed to the operators"


@dataclass(frozen=True)
class Use:
    """A use of a paper, logged if the reply is sent."""

    paper: Paper
    form: str  # "files" is a download; "abs", "bib", "link" and "bare" (no files) are not


class Reply:
    """templates/replies/TEMPLATE.txt with its values, and what goes with it."""

    def __init__(
        self,
        template: str,
        /,
        *,
        status: Status = Status.OK,
        paper: Paper | None = None,
        files: tuple[FileSlice, ...] = (),
        uses: tuple[Use, ...] = (),
        about: Topic | None = None,
        command: str = "",  # for X-Gateway-Command, where the Subject does not name it
        problem: Problem | None = None,
        unused: Sequence[str] = (),  # lines of the mail, to be named as not understood
        passed_on: bool = False,  # the command has given the mail to a person
        **values: Any,
    ) -> None:
        self.template, self.status, self.paper, self.files = template, status, paper, files
        self.uses, self.about, self.command, self.values = uses, about, command, values
        self.problem, self.unused, self.passed_on = problem, unused, passed_on


NO_THREAD = Thread()
Result = Reply | list[Reply] | NoReply


@dataclass(frozen=True)
class Task:
    """One command on its way through the pipeline. Each step fills in more of it."""

    site: Site
    now: int
    message: Message
    sender: str  # whom it speaks for: the From address, or the one that a token was sent to
    trust: Trust
    parsed: ParsedCommand
    thread: Thread = NO_THREAD
    confirmation: Confirmation | None = None  # that the mail answers
    upload: Upload = NO_UPLOAD
    arguments: tuple[Any, ...] | None = None  # as written; None if they do not fit
    doubtful: bool = False  # the mail may not mean what its command says
    prepared: Any = None  # what the command's `prepare` gave
    result: Result | Problem | None = None  # if that is settled without running the command

    @property
    def settings(self) -> Settings:
        return self.site.settings

    @property
    def proven(self) -> bool:
        return self.trust >= Trust.PROVEN

    @property
    def certain(self) -> bool:
        """Neither the sender nor the meaning is in doubt, and the whole mail is accounted for."""
        exact = not (self.parsed.guessed or self.parsed.unused)
        return self.trust >= Trust.CONFIRMED or (self.proven and exact)

    def moderates(self, categories: tuple[str, ...] | None = None) -> bool:
        """Whether the sender moderates one of these categories; with None, any category at all."""
        return self.trust is Trust.OPERATOR or self.settings.moderates(self.sender, categories)


@dataclass(frozen=True, kw_only=True)
class Request(Task):
    """A task inside its message's transaction."""

    db: Db

    def refuse_if_blocked(self) -> None:
        if (
            not self.moderates()
            and standing.of(self.db, self.site, self.sender) is Standing.BLOCKED
        ):
            raise Problem("requests.blocked")

    def ask(self, question: Question, template: str, /, **values: Any) -> Reply:
        """Store the command, and ask its sender to confirm it."""
        asked = Confirmation(self.sender, question, self.parsed, self.upload, proven=self.proven)
        token = confirmations.issue(self.db, self.site, asked, self.now)
        values |= {"token": token, "days": asked.days}
        values.setdefault("unused", self.parsed.unused)
        return Reply(template, status=Status.CONFIRM, about=ConfirmationRequest(token), **values)
