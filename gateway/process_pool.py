"""Runs a function in another process, under limits of time and memory."""

import asyncio
import os
import pickle
import resource
import signal
import sys
import threading
import time
import traceback
from asyncio.subprocess import PIPE, Process
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

T = TypeVar("T")

# For reading anything that a stranger wrote.
READING_SECONDS = 60
READING_MEMORY = 2_000_000_000


class OverLimit(Exception):
    """The work ran out of time or memory."""


class Died(Exception):
    """The process ended without an answer."""


class ProcessPool:
    """A few processes, started when needed and ended when idle. One can be killed alone."""

    def __init__(
        self, *, size: int, memory: int = READING_MEMORY, idle_seconds: float = 30
    ) -> None:
        self._slots = asyncio.Semaphore(size)
        self._memory = memory
        self._idle_seconds = idle_seconds
        self._idle: dict[Process, asyncio.TimerHandle] = {}

    async def run(self, seconds: float, function: Callable[..., T], *arguments: Any) -> T:
        """Return `function(*arguments)` or raise what it raised. All must be picklable."""
        async with self._slots:
            process = await self._process()
            try:
                async with asyncio.timeout(seconds):
                    succeeded, result = await _ask(process, pickle.dumps((function, arguments)))
            except BaseException as error:
                _kill(process)
                await process.wait()
                if isinstance(error, TimeoutError):
                    raise OverLimit(f"not done in {seconds:g} seconds") from None
                if isinstance(error, asyncio.IncompleteReadError | ConnectionError):
                    raise Died(f"the process ended with status {process.returncode}") from None
                raise
            timer = asyncio.get_running_loop().call_later(self._idle_seconds, self._end, process)
            self._idle[process] = timer
        if not succeeded:
            raise OverLimit("out of memory") if isinstance(result, MemoryError) else result
        return cast(T, result)

    async def close(self) -> None:
        for process in list(self._idle):
            self._end(process)
            await process.wait()

    async def _process(self) -> Process:
        while self._idle:
            process, timer = self._idle.popitem()
            timer.cancel()
            if process.returncode is None:
                return process
        command = [
            sys.executable,
            "-P",
            "-c",
            f"from {__name__} import serve; serve({self._memory})",
        ]
        return await asyncio.create_subprocess_exec(
            *command, stdin=PIPE, stdout=PIPE, start_new_session=True, limit=1 << 20
        )

    def _end(self, process: Process) -> None:
        self._idle.pop(process).cancel()
        _kill(process)


def _kill(process: Process) -> None:
    if process.returncode is None:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)


async def _ask(process: Process, question: bytes) -> Any:
    assert process.stdin and process.stdout
    process.stdin.write(question)
    await process.stdin.drain()
    size = int.from_bytes(await process.stdout.readexactly(8))
    return pickle.loads(await process.stdout.readexactly(size))


def serve(memory: int) -> None:
    """The other process: answer until the parent goes away."""
    ceiling = resource.getrlimit(resource.RLIMIT_AS)[1]  # the operator's, which cannot be raised
    if ceiling != resource.RLIM_INFINITY:
        memory = min(memory, ceiling)
    resource.setrlimit(resource.RLIMIT_AS, (memory, ceiling))
    os.nice(5)  # the daemon's quick answers come first
    threading.Thread(target=_end_with_parent, args=[os.getppid()], daemon=True).start()
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # a stray print must not reach the parent as an answer
    with suppress(EOFError, BrokenPipeError):
        while True:
            answer = _attempt(*pickle.load(sys.stdin.buffer))
            answers.write(len(answer).to_bytes(8))
            answers.write(answer)
            answers.flush()


def _end_with_parent(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(1)
    os._exit(1)


def _attempt(function: Callable[..., Any], arguments: tuple[Any, ...]) -> bytes:
    try:
        return pickle.dumps((True, function(*arguments)))
    except Exception as error:
        error.add_note("".join(traceback.format_tb(error.__traceback__)))
        return pickle.dumps((False, error))
