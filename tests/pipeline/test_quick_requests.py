"""A proven `get` or `help` is answered before its 250, and never enters the inbox."""

import asyncio
import logging
import re

import pytest

from gateway.queue import inbox
from gateway.store.database import scalar
from gateway.usage import log, totals
from tests.world import AUTHOR, READER, compose


@pytest.fixture
def stored(world):
    """How many mails have entered the inbox since this was last asked."""
    world.db.executescript(
        """CREATE TABLE entered (id);
           CREATE TRIGGER enter AFTER INSERT ON inbox BEGIN INSERT INTO entered VALUES (1); END"""
    )
    return lambda: world.db.execute("DELETE FROM entered").rowcount


async def test_the_reply_and_the_use_are_on_disk_at_the_250(world, stored):
    id = await world.publish(files={"a.txt": b"text"})
    assert stored() == 1
    for count, subject in enumerate([f"get {id}.abs", f"Please GET {id}"], 1):
        await world.hand_in(compose(subject, sender=READER))
        assert (
            scalar(world.db, "SELECT count(*) FROM sent_mail WHERE recipient = ?", READER) == count
        )
        assert scalar(world.db, "SELECT count(*) FROM usage_events") == count
    assert [mail.files for mail in await world.mails()] == [{}, {"a.txt": b"text"}]
    assert (await world.ask("help", Precedence="bulk")).status == "ok"
    assert stored() == 0


async def test_thanks_and_signatures_leave_it_quick(world, stored):
    for text in (
        "help",
        "Thank you very much.",
        "CAUTION: This email originated from outside the organisation. Do not click links.",
        "Thanks,\nAda\n\nSent from my iPhone",
        "-- \nAda Example\nI work on what is not yet known.",
        "This e-mail is confidential. If you are not the intended recipient, delete it.",
    ):
        assert "not read" not in (await world.ask("help", text)).words
    assert "not read" in (await world.ask("help", "Thanks for it; it is for a seminar.")).words
    assert stored() == 0


@pytest.mark.parametrize(
    ("subject", "options"),
    [
        ("help", {"proven": False}),
        ("Re: help", {}),
        ("help", {"files": {"a.txt": b"text"}}),
        ("help", {"body": "text\n" * 20_000}),
        ("", {"body": "help"}),
        ("get me the papers on black holes", {}),
        ("find holes", {}),
        ("subscribe", {}),
    ],
)
async def test_any_other_mail_is_stored_first(world, stored, subject, options):
    assert await world.send(subject, **options)
    assert stored() == 1


async def test_automatic_mail_is_no_quick_request(world):
    assert await world.send("help", Auto_Submitted="auto-replied") == []
    assert await world.deliver(compose("help"), sender="") == []


async def test_one_that_comes_again_for_want_of_a_250_is_answered_once(world):
    mail = compose("help")
    await asyncio.gather(world.hand_in(mail), world.hand_in(mail))
    assert len(await world.deliver(mail)) == 1


async def test_a_burst_is_deferred_from_the_first_mail_past_the_limit(opened):
    async with opened(limits={"replies_per_day": 5}) as world:
        burst = [world.hand_in(compose("help", sender=READER)) for _ in range(9)]
        results = await asyncio.gather(*burst, return_exceptions=True)
        assert [error.code for error in results if error] == [451] * 4
        assert len(await world.mails()) == 5
        assert (await world.ask("help", sender=AUTHOR)).status == "ok"


async def test_one_that_meets_a_fault_of_ours_is_parked(world, monkeypatch):
    id = await world.publish()
    with monkeypatch.context() as patch:
        patch.setattr(log, "note", lambda *_: 1 / 0)
        assert [mail.to for mail in await world.send(f"get {id}.abs")] == ["operator@localhost"]
    [parked] = inbox.queued(world.db)
    inbox.retry(world.db, parked.id)
    assert [mail.paper for mail in await world.mails()] == [f"{id}v1"]


async def test_no_number_is_given_twice(opened, caplog):
    caplog.set_level(logging.INFO)
    for _ in range(2):
        async with opened() as world:
            for subject in ("help", "list", "help"):
                await world.send(subject)
    assert re.findall(r"in-(\d+) proven", caplog.text) == list("123456")


async def test_the_totals_of_a_rush_are_right_before_and_after_they_are_folded(world):
    id = await world.publish()
    readers = [f"reader{number}@example.org" for number in range(30)]
    await asyncio.gather(*(world.hand_in(compose(f"get {id}", sender=each)) for each in readers))
    assert len(await world.mails()) == 30
    log.note(world.db, log.Event(1, 7, world.clock.now, True, "mail"))
    assert totals.rebuild(world.db) == 0
    await world.housekeeping()
    for table in ("usage_days", "usage_papers", "usage_archive"):
        assert scalar(world.db, f"SELECT requests FROM {table}") == 31
    assert totals.rebuild(world.db) == 0
