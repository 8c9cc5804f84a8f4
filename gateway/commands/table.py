"""The table of mail commands. `help` and the reference page are made from it."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from typing import Any, TypeVar

from gateway.commands import FAMILIES
from gateway.commands.arguments import PAGE, Argument, Misfit
from gateway.commands.request import Replies, Request
from gateway.config import Settings

F = TypeVar("F", bound=Callable[..., Any])


class Who(Enum):
    ANYONE = "anyone"
    PROVEN = "proven"
    OWNER = "owner"
    STEWARD = "owner, moderator"
    MODERATOR = "moderator"


@dataclass(frozen=True)
class Command:
    name: str
    arguments: tuple[Argument, ...]
    run: Callable[..., Replies]
    example: str
    who: Who = Who.ANYONE
    changes: bool = False
    always_confirmed: bool = False
    asks_itself: bool = False  # it words its own request for confirmation
    takes_files: bool = False
    reads_body: bool = False

    @property
    def usage(self) -> str:
        return " ".join(
            [self.name, *(argument.usage for argument in self.arguments if argument.usage)]
        )

    @property
    def summary(self) -> str:
        return (inspect.getdoc(self.run) or "").partition("\n")[0]

    def fit(self, text: str, settings: Settings) -> list[Any]:
        """The arguments' values. Raises Misfit unless they take up all the words."""
        words = text.split()
        page = [PAGE.take(words, settings)] if PAGE in self.arguments[-1:] else []
        values = [a.take(words, settings) for a in self.arguments if a is not PAGE]
        if words:
            raise Misfit
        return values + page


COMMANDS: dict[str, Command] = {}


def in_order() -> list[Command]:
    """Family by family, whichever was imported first."""
    return sorted(COMMANDS.values(), key=lambda c: FAMILIES.index(c.run.__module__.split(".")[-1]))


#: What to do with the answer to a stored order, by its stage. None means "that is no answer".
Stage = Callable[[Request, str], Replies | None]
STAGES: dict[str, Stage] = {}


def command(
    name: str, *arguments: Argument, example: str = "", who: Who = Who.ANYONE, **traits: bool
) -> Callable[[F], F]:
    """Add a command. Its docstring's first line is its help; templates/help/ may say more."""

    def register(run: F) -> F:
        traits.setdefault("changes", who is not Who.ANYONE)
        COMMANDS[name] = Command(name, arguments, run, f"{name} {example}".strip(), who, **traits)
        return run

    return register


def stage(name: str) -> Callable[[Stage], Stage]:
    return lambda handler: STAGES.setdefault(name, handler)
