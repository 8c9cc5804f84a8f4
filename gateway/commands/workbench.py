"""How a command, which runs inside a transaction, has slow work done outside it."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar, cast

from gateway.store.database import Database

T = TypeVar("T")


class Detour(Exception):
    """Leaves the transaction so that slow work can be done in another process."""

    def __init__(self, function: Callable[..., Any], arguments: tuple[Hashable, ...]) -> None:
        self.call = (function, *arguments)


@dataclass
class Workbench:
    """A message's bytes, and the results of the slow work done for it so far."""

    raw: bytes | Path | None = None  # None if it has no attachments
    results: dict[tuple[Any, ...], Any] = field(default_factory=dict)

    def run(self, function: Callable[..., T], *arguments: Hashable) -> T:
        """`function(*arguments)`, done in another process.

        The first call raises Detour. The worker rolls back, has the work done, and handles the
        message again from the start; this time the result is here.
        """
        if (function, *arguments) not in self.results:
            raise Detour(function, arguments)
        result = self.results[function, *arguments]
        if isinstance(result, Exception):
            raise result
        return cast(T, result)

    def search(self, query: Callable[..., T], *arguments: Hashable) -> T:
        """`query(db, *arguments)` in the same way, on what is committed, while mail goes on."""
        return cast(T, self.run(Database.search, query, *arguments))
