"""Turns for slow work. Each proven sender has a queue of their own, and all strangers share one."""

import asyncio
from contextlib import ExitStack
from dataclasses import dataclass

from gateway.queue.inbox import STRANGERS, IncomingMail

MOST_WAITING = 200  # mails in one queue
STRANGERS_AT_ONCE = 2  # a proven sender has one turn at a time, which keeps their mail in order


@dataclass
class _Queue:
    turns: asyncio.Semaphore
    mails: int = 0
    bytes: int = 0


class FairQueue:
    def __init__(self, most_bytes: int) -> None:
        self._most_bytes = most_bytes
        self._queues: dict[str, _Queue] = {}

    def is_full(self, account: str, size: int = 0) -> bool:
        queue = self._queues.get(account)
        return bool(
            queue and (queue.mails >= MOST_WAITING or queue.bytes + size > self._most_bytes)
        )

    def join(self, account: str, size: int) -> asyncio.Semaphore:
        if account not in self._queues:
            turns = asyncio.Semaphore(STRANGERS_AT_ONCE if account == STRANGERS else 1)
            self._queues[account] = _Queue(turns)
        queue = self._queues[account]
        queue.mails, queue.bytes = queue.mails + 1, queue.bytes + size
        return queue.turns

    def leave(self, account: str, size: int) -> None:
        queue = self._queues[account]
        queue.mails, queue.bytes = queue.mails - 1, queue.bytes - size
        if not queue.mails:
            del self._queues[account]


class Turn:
    """One mail's turn, from its first `wait` until `close`. A quick request never waits."""

    def __init__(self, queue: FairQueue, mail: IncomingMail) -> None:
        self._queue, self._mail, self._ending = queue, mail, ExitStack()
        self._taken = False

    async def wait(self) -> None:
        if not self._taken:
            self._taken, account, size = True, self._mail.account, self._mail.size
            self._ending.callback(self._queue.leave, account, size)
            await (turns := self._queue.join(account, size)).acquire()
            self._ending.callback(turns.release)

    def close(self) -> None:
        self._ending.close()
