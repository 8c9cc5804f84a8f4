"""Chooses the PDF of a version that has none on record, when a reader first needs it.

Such versions were stored by an earlier release, or imported unread.
"""

import asyncio
from contextlib import suppress

from gateway.archive import publishing
from gateway.archive.papers import Paper
from gateway.documents.pdf import is_pdf
from gateway.errors import Problem
from gateway.process_pool import READING_SECONDS, Died, OverLimit, ProcessPool
from gateway.store.database import Database
from gateway.store.files import File, FileStore
from gateway.submission.uploads import load, save_bundled_pdf


class PdfNotChosen(Exception):
    """Raised by a view, which is run again once the choice is made."""

    def __init__(self, paper: Paper) -> None:
        self.paper = paper


class PdfChooser:
    """Has one process of its own, so that readers cannot hold up the mail."""

    def __init__(self, database: Database, store: FileStore) -> None:
        self._database, self._store, self._pool = database, store, ProcessPool(size=1)
        self._running: dict[str, asyncio.Task[None]] = {}

    async def choose(self, paper: Paper) -> None:
        """Readers of one version share the work, and it goes on if they hang up."""
        if (name := paper.versioned) not in self._running:
            self._running[name] = asyncio.create_task(self._choose(paper))
            self._running[name].add_done_callback(lambda _: self._running.pop(name))
        await asyncio.shield(self._running[name])

    async def close(self) -> None:
        for task in (tasks := list(self._running.values())):
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        await self._pool.close()

    async def _choose(self, paper: Paper) -> None:
        found: tuple[File, ...] = ()
        # A bundle that cannot be opened must not cost the paper a PDF that lies beside it.
        for save in (save_bundled_pdf, _save_loose_pdf):
            with suppress(Problem, OverLimit, Died):
                found = await self._pool.run(READING_SECONDS, save, self._store, paper.files)
                break
        pdf = found[0] if found else None
        await self._database.write(lambda db: publishing.set_pdf(db, self._store, paper, pdf))


def _save_loose_pdf(store: FileStore, files: tuple[File, ...]) -> tuple[File, ...]:
    loose = (f for f in files if f.name.lower().endswith(".tex") or is_pdf(*load(store, (f,))[0]))
    return save_bundled_pdf(store, tuple(loose))
