"""The mail commands by name. `help` and the reference page are made from this."""

import inspect
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Any, TypeVar

from gateway.archive import people
from gateway.archive.papers import Paper
from gateway.commands import FAMILIES
from gateway.commands.arguments import PAGE, Argument, Misfit
from gateway.commands.request import Reply, Request, Result, Task
from gateway.config import Settings
from gateway.errors import Problem
from gateway.message.answers import Answer, Verb
from gateway.message.authentication import Trust
from gateway.message.topics import Topic
from gateway.senders.confirmations import Question
from gateway.store.database import Db, undo

F = TypeVar("F", bound=Callable[..., Any])


class Who(Enum):
    ANYONE = "anyone"
    PROVEN = "proven"
    OWNER = "owner"
    STEWARD = "owner, moderator"
    MODERATOR = "moderator"


class Confirm(Enum):
    """When the sender is asked before the command takes effect."""

    NEVER = "it changes nothing, or words its own question"
    IF_UNPROVEN = "even a guess at a proven sender's meaning will do"
    IF_UNCERTAIN = "unproven, or guessed from plain words"
    ALWAYS = "it cannot be taken back"


class Body(Enum):
    """What a command takes from the text below it. The rest is unused, and stops it."""

    NOTHING = auto()
    LAST_ARGUMENT = auto()  # unless the command's line has that
    FIELDS = auto()
    OWN_TEXT = auto()  # all that the sender wrote just now
    SUBMISSION = auto()  # uncut: what looks like a quotation may be part of it
    MESSAGE = auto()  # the Subject too, for a person to read


@dataclass(frozen=True)
class Command:
    name: str
    arguments: tuple[Argument, ...]
    handler: Callable[..., Result]
    example: str
    who: Who = Who.ANYONE
    changes: bool = False
    confirm: Confirm = Confirm.NEVER
    takes_files: bool = False
    body: Body = Body.NOTHING
    aliases: tuple[str, ...] = ()  # other names for it
    bare_aliases: tuple[str, ...] = ()  # and words that mean it only when they stand alone
    takes_question: bool = False  # else a question mark makes it doubtful: "reject 7?"
    #: For a command that no other text may hold up: whether it uses this line of the body.
    takes_line: Callable[[str, Settings], Any] | None = None
    #: Whether its arguments, as written, may not mean what they say.
    doubtful: Callable[..., bool] = lambda *_: False
    past_limit: bool = False  # it is carried out even when its sender can get no more replies
    quick: bool = False  # it takes no turn and changes nothing, so it may run before the 250
    hidden: bool = False  # it cannot be typed
    #: Step 2, for a command whose meaning depends on a token or on the mail that it replies to.
    in_context: Callable[[Db, Task], Task] | None = None
    #: Step 3, `prepare(preparer, task, *arguments)`. The handler gets `request.prepared`.
    prepare: Callable[..., Awaitable[Any]] | None = None

    @property
    def usage(self) -> str:
        return " ".join([self.name, *filter(None, (a.usage for a in self.arguments))])

    @property
    def summary(self) -> str:
        return (inspect.getdoc(self.handler) or "").partition("\n")[0]

    @property
    def may_change(self) -> bool:
        """Whether it changes anything, or may turn into a command that does."""
        return self.changes or self.in_context is not None

    def fit(self, text: str, settings: Settings) -> tuple[Any, ...] | None:
        """The arguments as written, if they take up all the words."""
        words = text.split()
        try:
            page = [PAGE.take(words, settings)] if PAGE in self.arguments[-1:] else []
            values = [a.take(words, settings) for a in self.arguments if a is not PAGE]
        except Misfit:
            return None
        return None if words else (*values, *page)

    def read_arguments(self, task: Task) -> tuple[Any, ...]:
        """The arguments as written, on the command's line or else in the body."""
        if (written := self.fit(task.parsed.arguments, task.settings)) is None:
            raise Problem("requests.usage", command=self)
        return tuple(a.complete(task, v) for a, v in zip(self.arguments, written, strict=True))

    def run(self, request: Request) -> Result:
        """Step 4. For a command that changes anything, call this in a nested `transaction`."""
        written = zip(self.arguments, request.arguments or (), strict=False)
        values = [argument.resolve(request, value) for argument, value in written]
        paper = values[0] if values and isinstance(values[0], Paper) else None
        self.authorise(request, paper)
        if self.who in (Who.OWNER, Who.STEWARD) or (self.changes and self.takes_files):
            request.refuse_if_blocked()
        if isinstance(request.prepared, Problem):
            raise request.prepared
        result = self.handler(request, *values)
        if not self._must_ask(request):
            return result
        # It was a trial, which finds what is wrong now and not after the sender has confirmed.
        undo(request.db)
        first, _, more = request.parsed.arguments.partition(" ")
        if paper and first.isdigit():  # "12" may mean another paper when the answer comes
            parsed = replace(request.parsed, arguments=f"{paper.id} {more}".strip())
            request = replace(request, parsed=parsed)
        shown = {"asked": self, "order": request.parsed, "paper": paper}
        trial = result.values if isinstance(result, Reply) else {}
        return request.ask(Question.CHANGE, "confirm", trial=trial, **shown)

    def is_agreed_by(self, answer: Answer) -> bool:
        """To "approve" a rejection or a removal is no clear yes."""
        harmless = self.who in (Who.ANYONE, Who.PROVEN) and self.confirm is not Confirm.ALWAYS
        named = {
            Verb.APPROVE: harmless or self.name == "approve",
            Verb.REJECT: self.name == "reject",
        }
        return answer in (Answer(Verb.YES), *(Answer(verb) for verb in named if named[verb]))

    def is_open_to(self, request: Request) -> bool:
        """Whether the sender has the right to it."""
        written = self.fit(request.parsed.arguments, request.settings)
        try:
            first = self.arguments[0].resolve(request, written[0]) if written else None
            self.authorise(request, first if isinstance(first, Paper) else None)
        except Problem:
            return False
        return True

    def _must_ask(self, request: Request) -> bool:
        if self.confirm in (Confirm.NEVER, Confirm.IF_UNPROVEN):
            return self.confirm is Confirm.IF_UNPROVEN and not request.proven
        parsed, doubtful = request.parsed, request.doubtful
        if request.trust < Trust.CONFIRMED:
            return self.confirm is Confirm.ALWAYS or doubtful or not request.certain
        # A question to an unproven address showed none of its text, so any guess is shown now.
        unseen = request.confirmation is not None and not request.confirmation.proven
        return unseen and (doubtful or (parsed.guessed and self.who is not Who.PROVEN))

    def authorise(self, request: Request, paper: Paper | None) -> None:
        if self.who is Who.MODERATOR and not request.moderates(paper.categories if paper else None):
            raise Problem("moderation.not_moderator")
        if self.who in (Who.OWNER, Who.STEWARD) and paper:
            steward = self.who is Who.STEWARD and request.moderates(paper.categories)
            if not steward and request.sender not in people.owners(request.db, paper.key):
                raise Problem("requests.not_owner", paper=paper)


COMMANDS: dict[str, Command] = {}
TYPED: dict[str, Command] = {}  # by each name that a mail may give
TYPED_ALONE: dict[str, Command] = {}
#: What plain words mean in a reply to mail of ours, by its topic.
FOLLOW_UPS: dict[type[Topic], Callable[[Db, Task, Any], Task]] = {}


def follows(topic: type[Topic]) -> Callable[[F], F]:
    def register(meaning: F) -> F:
        FOLLOW_UPS[topic] = meaning
        return meaning

    return register


def in_order() -> list[Command]:
    """Those that can be typed, family by family, whichever was imported first."""
    shown = (command for command in COMMANDS.values() if not command.hidden)
    return sorted(shown, key=lambda c: FAMILIES.index(c.handler.__module__.split(".")[-1]))


def command(
    name: str, *arguments: Argument, example: str = "", who: Who = Who.ANYONE, **traits: Any
) -> Callable[[F], F]:
    """Add a command. Its docstring's first line is its help; templates/help/ may say more."""

    def register(handler: F) -> F:
        if traits.setdefault("changes", who is not Who.ANYONE):
            traits.setdefault("confirm", Confirm.IF_UNCERTAIN)
        if arguments and arguments[-1].or_body:
            traits.setdefault("body", Body.LAST_ARGUMENT)
        sample = f"{name} {example}".strip()
        COMMANDS[name] = new = Command(name, arguments, handler, sample, who, **traits)
        TYPED.update(dict.fromkeys(() if new.hidden else (name, *new.aliases), new))
        TYPED_ALONE.update(dict.fromkeys(new.bare_aliases, new))
        return handler

    return register
