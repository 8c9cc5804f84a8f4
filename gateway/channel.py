"""Calls from one of our processes to another, over a pair of sockets."""

import asyncio
import pickle
import socket
from collections.abc import Callable
from itertools import count
from typing import Any, Self, cast

_RESULT, _ERROR = "result", "error"  # in place of a function's name


class Channel(asyncio.Protocol):
    """Each end offers functions by name. What is sent in one turn of the loop is one write."""

    def __init__(self, **functions: Callable[..., Any]) -> None:
        self.functions, self._loop = functions, asyncio.get_running_loop()
        self._numbers = count(1)
        self._asked: dict[int, asyncio.Future[Any]] = {}
        self._answering: dict[int, asyncio.Task[None]] = {}
        self._unsent: list[tuple[int, str, Any]] = []
        self._unread = bytearray()
        self.lost: asyncio.Future[None] = self._loop.create_future()

    async def connect(self, end: socket.socket) -> Self:
        await self._loop.create_unix_connection(lambda: self, sock=end)
        return self

    def tell(self, name: str, *arguments: Any) -> None:
        """Have a plain function of the other end called, if that end is still there."""
        self._send(0, name, arguments)

    def call(self, name: str, *arguments: Any) -> asyncio.Future[Any]:
        """Await a function of the other end. Its arguments, result and errors are pickled."""
        self._asked[number := next(self._numbers)] = answer = self._loop.create_future()
        self._send(number, name, arguments)
        if self.lost.done():
            self._fail_calls()
        return answer

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)

    def connection_lost(self, error: Exception | None) -> None:
        self.lost.set_result(None)
        self._fail_calls()

    def _fail_calls(self) -> None:
        for number in list(self._asked):
            self._take(number, _ERROR, ConnectionResetError("the other process has ended"))

    def data_received(self, data: bytes) -> None:
        unread = self._unread
        unread += data
        while len(unread) >= (end := 4 + int.from_bytes(unread[:4])):
            for message in pickle.loads(unread[4:end]):
                self._take(*message)
            del unread[:end]

    def _take(self, number: int, name: str, value: Any) -> None:
        if not number:
            self.functions[name](*value)
        elif name not in (_RESULT, _ERROR):
            self._answering[number] = self._loop.create_task(self._answer(number, name, value))
        elif not (answer := self._asked.pop(number)).cancelled():
            (answer.set_result if name == _RESULT else answer.set_exception)(value)

    async def _answer(self, number: int, name: str, arguments: tuple[Any, ...]) -> None:
        try:
            self._send(number, _RESULT, await self.functions[name](*arguments))
        except Exception as error:
            self._send(number, _ERROR, error)
        finally:
            del self._answering[number]

    def _send(self, *message: Any) -> None:
        if not self._unsent:
            self._loop.call_soon(self._flush)
        self._unsent.append(message)

    def _flush(self) -> None:
        unsent, self._unsent = self._unsent, []
        try:
            data = pickle.dumps(unsent, pickle.HIGHEST_PROTOCOL)
        except Exception:
            self._transport.abort()  # or its callers would wait for ever
            raise
        if not self._transport.is_closing():
            self._transport.write(len(data).to_bytes(4) + data)
