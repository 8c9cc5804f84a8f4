import asyncio

import pytest

from gateway.queue import inbox
from gateway.store.database import transaction

LARGE = b"From: Ann <Ann@example.org>\r\n\r\n" + b"x" * 100_000 + b"\r\n"


@pytest.fixture
async def filled(office, monkeypatch):
    monkeypatch.setattr(inbox, "POLL_SECONDS", 0.01)
    monkeypatch.setattr(inbox, "_LONGEST_PAUSE", 0.01)
    made = await (await office()).listen()
    client = await made.connect()
    for message in (LARGE, b"2\r\n", b"3\r\n", LARGE):
        await client.send(message)
    return made


async def take(box, count=1):
    return [await asyncio.wait_for(box.ready.get(), 20) for _ in range(count)]


async def test_a_backlog_comes_oldest_first_and_each_once(filled):
    taken = await take(filled.inbox, 4)
    assert [received.id for received in taken] == [1, 2, 3, 4]
    assert taken[2].raw == b"3\r\n" and taken[3].raw.read_bytes() == LARGE
    assert filled.inbox.ready.empty()


async def test_a_restart_finds_what_was_neither_done_nor_parked(filled):
    first, second, *rest = await take(filled.inbox, 4)
    filled.inbox.done(filled.db, first)
    filled.inbox.park(filled.db, second, "KeyError: \udcff")
    async with inbox.Inbox(filled.database, filled.files) as again:
        assert await take(again, 2) == rest and again.ready.empty()


async def test_a_message_cannot_be_done_twice(filled):
    [received] = await take(filled.inbox)
    filled.inbox.done(filled.db, received)
    with pytest.raises(inbox.AlreadyDone):
        filled.inbox.done(filled.db, received)


async def test_a_file_goes_when_the_last_message_with_its_content_is_done(filled):
    first, _, _, last = await take(filled.inbox, 4)
    for received, stays in ((first, True), (last, False)):
        filled.inbox.done(filled.db, received)
        filled.files.sweep(filled.db)
        assert last.raw.exists() == stays


async def test_a_message_comes_back_later_even_if_the_database_is_locked(filled, monkeypatch):
    received, *_ = await take(filled.inbox, 4)
    monkeypatch.setattr("gateway.store.database.LOCK_TIMEOUT", 0.01)
    with transaction(filled.db):
        await filled.inbox.retry_later(received)
    [again] = await take(filled.inbox)
    assert (again.id, again.attempts) == (received.id, 1)


async def test_the_daemon_notices_parked_mail_that_the_shell_puts_back(filled):
    received, waiting, *_ = await take(filled.inbox, 4)
    filled.inbox.park(filled.db, received, "KeyError")
    assert inbox.retry(filled.db, received.id) and not inbox.retry(filled.db, waiting.id)
    assert await take(filled.inbox) == [received]


async def test_forgetting_erases_parked_mail_by_either_sender(filled):
    for received in await take(filled.inbox, 3):
        filled.inbox.park(filled.db, received, "KeyError")
    inbox.forget(filled.db, filled.files, "ann@example.org")
    assert [mail.id for mail in inbox.queued(filled.db)] == [2, 3, 4]
    inbox.forget(filled.db, filled.files, "A@example.org")
    assert [mail.id for mail in inbox.queued(filled.db)] == [4]
