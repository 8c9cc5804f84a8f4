"""The slow work of one mail: in other processes and threads, with no lock held, and in turn."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from gateway.archive import numbering
from gateway.config import Settings
from gateway.errors import Problem
from gateway.models.classifier import Classifier
from gateway.models.router import Router
from gateway.process_pool import READING_SECONDS, Died, OverLimit, ProcessPool
from gateway.site import Site
from gateway.store.database import Database, Db
from gateway.store.files import File
from gateway.submission import uploads

T = TypeVar("T")


class Models:
    """The fitted models, loaded when first needed and again after a refit."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._classifier: Classifier | None = None

    @property
    def classifier(self) -> Classifier:
        if self._classifier is None or self._classifier.stale():
            settings = self._settings
            self._classifier = Classifier.load(settings.models_dir, settings.descriptions)
        return self._classifier

    @cached_property
    def router(self) -> Router:
        return Router.load(numbering.id_pattern(self._settings))


@dataclass
class Preparer:
    site: Site
    database: Database
    pool: ProcessPool
    models: Models
    wait_for_turn: Callable[[], Awaitable[None]]
    first_attempt: bool = True
    raw: bytes | Path | None = None  # the mail, if it has attachments that are not saved yet
    saved: list[File] = field(default_factory=list)  # swept afterwards, unless something keeps them
    _attachments: tuple[File, ...] = ()

    async def search(self, query: Callable[[Db], T]) -> T:
        await self.wait_for_turn()
        return await self.database.search(query)

    async def run(self, function: Callable[..., T], *arguments: Any) -> T:
        """`function(*arguments)`, in another process."""
        await self.wait_for_turn()
        try:
            return await self.pool.run(READING_SECONDS, function, *arguments)
        except (OverLimit, Died) as error:
            if isinstance(error, Died) and self.first_attempt:
                raise  # perhaps through no fault of the paper's
            raise Problem("submissions.too_hard", seconds=READING_SECONDS) from None

    async def save(self, function: Callable[..., tuple[File, ...]], *more: Any) -> tuple[File, ...]:
        """Run a function of `uploads`."""
        files = await self.run(function, self.site.files, *more)
        self.saved += files
        return files

    async def attachments(self) -> tuple[File, ...]:
        if self.raw is not None:
            self._attachments, self.raw = await self.save(uploads.save_attachments, self.raw), None
        return self._attachments
