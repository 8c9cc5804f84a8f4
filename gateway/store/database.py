"""SQLite: plain connections for shell commands and jobs, one shared writer for the daemon.

Every query in the project is a plain function of a `sqlite3.Connection`. The daemon sends whole
functions, not single statements, to aiosqlite's thread, since each hop costs more than a query.
"""

import asyncio
import sqlite3
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AsyncExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any, Self, TypeVar, cast

import aiosqlite

from gateway.errors import Problem

T = TypeVar("T")
R = TypeVar("R")
Db = sqlite3.Connection
_Work = Callable[[Db], Any]
_Ending = tuple[Any, Exception | None]  # of one piece of work: its result, or what it raised

BATCH = 64
READERS = 3
SEARCHERS = 4
SEARCH_SECONDS = 5

LOCK_TIMEOUT = 5  # seconds that the daemon waits for the lock, before mail is deferred

_WRITER = (
    "busy_timeout = 0",  # _whole_transaction does the waiting
    "temp_store = MEMORY",  # else each savepoint's copies of pages go to a temporary file
    "cache_size = -16000",
    "wal_autocheckpoint = 4000",
)

# (Seconds with the lock, seconds without.) The daemon tries for the lock every millisecond, and
# anyone else every 100 ms at worst. Long turns write far less, since a page of an index goes to
# disk once for all the changes that a turn makes to it.
SHORT_TURN = (0.025, 0.005)
LONG_TURN = (1.0, 0.11)
COMPANY_SECONDS = 3  # for which turns stay short after another process has written
AHEAD, AHEAD_SECONDS = 3000, 2  # the most that is spent on drawing items before a turn


def connect(path: Path, *, timeout: float = 60) -> Db:
    """A connection that commits each statement, except inside `transaction`."""
    db = sqlite3.connect(
        path, timeout=timeout, isolation_level=None, cached_statements=512, check_same_thread=False
    )
    for pragma in ("synchronous = FULL", "foreign_keys = ON", "journal_size_limit = 67108864"):
        db.execute(f"PRAGMA {pragma}")
    db.execute("PRAGMA secure_delete = ON")  # what is forgotten must not linger in free pages
    return db


@contextmanager
def transaction(db: Db) -> Iterator[None]:
    """All or nothing. Inside another transaction, a failure undoes only this part."""
    nested = db.in_transaction
    db.execute("SAVEPOINT part" if nested else "BEGIN IMMEDIATE")
    try:
        yield
        db.execute("RELEASE part" if nested else "COMMIT")
    except BaseException:
        if db.in_transaction:  # SQLite rolls back by itself when the disk is full
            db.execute("ROLLBACK TO part" if nested else "ROLLBACK")
            if nested:
                db.execute("RELEASE part")
        raise


def undo(db: Db) -> None:
    """Take back what the innermost nested `transaction` has done so far, and stay in it."""
    db.execute("ROLLBACK TO part")


@contextmanager
def snapshot(db: Db) -> Iterator[None]:
    """Read one state of the database, without keeping anyone from writing."""
    db.execute("SAVEPOINT snapshot")
    try:
        yield
    finally:
        db.execute("RELEASE snapshot")


def empty_log(db: Db, wait_ms: int = 200) -> None:
    """Clear the write-ahead log, which still holds what was erased, unless someone is reading."""
    timeout = scalar(db, "PRAGMA busy_timeout")
    db.execute(f"PRAGMA busy_timeout = {wait_ms}")  # writers wait for as long as this does
    db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    db.execute(f"PRAGMA busy_timeout = {timeout}")


def write_in_batches(db: Db, items: Iterable[T], work: Callable[[T], R]) -> Iterator[R]:
    """Do much writing in transactions between which the daemon gets the lock.

    Like `map`, it works as its results are taken, and each is committed by then. The items are
    drawn while the lock is free, and must not come from an open cursor of `db`.
    """
    remaining, ready = iter(items), deque[T]()
    version, alone_from, free_until = None, 0.0, 0.0
    while True:
        until = time.monotonic() + AHEAD_SECONDS
        for item in remaining:
            ready.append(item)
            if len(ready) >= AHEAD or time.monotonic() > until:
                break
        if not ready:
            return
        time.sleep(max(0, free_until - time.monotonic()))
        with transaction(db):
            began = time.monotonic()
            if version != (version := scalar(db, "PRAGMA data_version")):
                alone_from = began + COMPANY_SECONDS
            hold, pause = SHORT_TURN if began < alone_from else LONG_TURN
            results = [work(ready.popleft())]
            while ready and time.monotonic() < began + hold:
                results.append(work(ready.popleft()))
        free_until = time.monotonic() + pause
        yield from results


def is_transient(error: Exception) -> bool:
    """Whether the machine is at fault, as with a lock or a full disk, and so waiting may help."""
    if isinstance(error, sqlite3.OperationalError):
        return getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR) != sqlite3.SQLITE_ERROR
    return isinstance(error, OSError) and not isinstance(error, FileNotFoundError)


def scalar(db: Db, query: str, *parameters: Any) -> Any:
    """The first column of the first row, or None."""
    row = db.execute(query, parameters).fetchone()
    return row[0] if row else None


def column(db: Db, query: str, *parameters: Any) -> list[Any]:
    return [row[0] for row in db.execute(query, parameters)]


class _Thread(aiosqlite.Connection):
    def __init__(self, path: Path) -> None:
        super().__init__(lambda: connect(path, timeout=LOCK_TIMEOUT), iter_chunk_size=64)

    # These two are the only use of aiosqlite's private parts: it cannot run a function otherwise.
    @property
    def db(self) -> Db:
        return self._conn

    async def call(self, work: Callable[[Db], T]) -> T:
        return cast(T, await self._execute(work, self.db))  # type: ignore[no-untyped-call]

    async def abort(self) -> None:
        """End the query that is running, and any that its function begins next."""
        idle = asyncio.ensure_future(self.call(lambda _: None))
        while not idle.done():
            await self.interrupt()
            await asyncio.wait([idle], timeout=0.002)
        await self.rollback()


class Database:
    """The daemon's database. Writes that wait together share one commit, and so one fsync."""

    def __init__(self, path: Path) -> None:
        self._path, self._open = path, AsyncExitStack()
        self._readers: asyncio.LifoQueue[_Thread] = asyncio.LifoQueue()
        self._searchers: asyncio.LifoQueue[_Thread] = asyncio.LifoQueue()
        self._waiting: list[tuple[_Work, bool, asyncio.Future[Any]]] = []
        self._committing: asyncio.Task[None] | None = None

    async def __aenter__(self) -> Self:
        self._writer = await self._connect(*_WRITER)
        for pool in [self._readers] * READERS + [self._searchers] * SEARCHERS:
            pool.put_nowait(await self._connect("query_only = ON"))
        return self

    async def __aexit__(self, *_: object) -> None:
        if self._committing:
            await self._committing
        await self._open.aclose()

    async def _connect(self, *pragmas: str) -> _Thread:
        await self._open.enter_async_context(thread := _Thread(self._path))
        for pragma in pragmas:
            await thread.execute(f"PRAGMA {pragma}")
        return thread

    async def read(self, work: Callable[[Db], T]) -> T:
        """Run quick queries on what is committed. Cancelling the caller ends them."""
        return await _read(self._readers, work, None)

    async def search(self, work: Callable[[Db], T]) -> T:
        """The same for queries that may take long, on other threads and with a time limit."""
        try:
            return await _read(self._searchers, work, SEARCH_SECONDS)
        except TimeoutError:
            raise Problem("requests.slow_search", seconds=SEARCH_SECONDS) from None

    def write(
        self, work: Callable[[Db], T], *, first: bool = False, quick: bool = False
    ) -> asyncio.Future[T]:
        """Run `work` all or nothing, even if the caller is cancelled. Done means on disk.

        Work that goes `first` in its batch sees only what is committed. Work that is `quick`
        is a few look-ups and small changes by key, and may run on the event loop.
        """
        future: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        self._waiting.insert(0 if first else len(self._waiting), (work, quick, future))
        if self._committing is None:
            self._committing = asyncio.create_task(self._commit_waiting())
        return future

    async def _commit_waiting(self) -> None:
        while self._waiting:
            batch, self._waiting = self._waiting[:BATCH], self._waiting[BATCH:]
            works, quick, futures = zip(*batch, strict=True)
            try:
                outcomes = await self._commit(works, on_loop=all(quick))
            except Exception as error:
                outcomes = [(None, error)] * len(batch)
            for future, (result, failure) in zip(futures, outcomes, strict=True):
                if future.cancelled():
                    continue
                if failure is None:
                    future.set_result(result)
                else:
                    future.set_exception(failure)
            for _ in range(2):  # the callers go on, and their answers out, before the next batch
                await asyncio.sleep(0)
        self._committing = None

    async def _commit(self, works: Sequence[_Work], *, on_loop: bool) -> list[_Ending]:
        """Two busy threads would trade Python's global lock at each statement, at twice the cost.

        So quick work runs on the loop, which then waits for the disk, but never for the lock.
        """
        if on_loop and _try_to_begin(self._writer.db):
            return _run_and_commit(works, self._writer.db)
        return await self._writer.call(partial(_whole_transaction, works))


async def _read(pool: asyncio.Queue[_Thread], work: Callable[[Db], T], seconds: float | None) -> T:
    thread = await pool.get()
    try:
        async with asyncio.timeout(seconds):
            return await thread.call(work)
    except (asyncio.CancelledError, TimeoutError):
        await thread.abort()
        raise
    finally:
        pool.put_nowait(thread)


def _try_to_begin(db: Db, *, or_raise: bool = False) -> bool:
    try:
        db.execute("BEGIN IMMEDIATE")
    except sqlite3.OperationalError as error:
        if or_raise or error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY:
            raise
    return db.in_transaction


def _whole_transaction(works: Sequence[_Work], db: Db) -> list[_Ending]:
    """SQLite's own wait for the lock backs off to 100 ms, and would miss others' short pauses."""
    deadline = time.monotonic() + LOCK_TIMEOUT
    while not _try_to_begin(db, or_raise=time.monotonic() > deadline):
        time.sleep(0.001)
    return _run_and_commit(works, db)


def _run_and_commit(works: Sequence[_Work], db: Db) -> list[_Ending]:
    outcomes: list[_Ending] = []
    with db:  # commits, or rolls back if that fails
        for work in works:
            try:
                with transaction(db):
                    result = work(db)
                outcomes.append((result, None))
            except Exception as error:
                if not db.in_transaction:  # SQLite has rolled back the whole batch
                    raise
                outcomes.append((None, error))
    return outcomes
