"""Slow work holds up nobody but whoever asked for it."""

import asyncio
import threading
from dataclasses import replace

import aiosmtplib
import pytest

from gateway.archive import search
from gateway.commands.registry import COMMANDS
from gateway.pipeline import fair_queue
from gateway.store import database
from gateway.submission import drafts
from gateway.submission.preparer import Preparer
from tests.world import HOLES, MODERATOR, READER, body_of, compose, pdf_of, to


async def test_a_slow_search_holds_up_no_other_mail(world, monkeypatch):
    id = await world.publish()
    begun, let_go, find = threading.Event(), threading.Event(), search.find

    def slowly(*arguments):
        begun.set()
        let_go.wait(30)
        return find(*arguments)

    monkeypatch.setattr(search, "find", slowly)
    await world.hand_in(compose("find entropy"))
    assert await asyncio.to_thread(begun.wait, 30)
    await world.hand_in(compose("help"))
    async with asyncio.timeout(20):
        while not world.daemon.worker.outcomes["help ok"]:
            await asyncio.sleep(0.005)
    assert not world.daemon.worker.outcomes["find ok"]
    let_go.set()
    assert [id in mail.text for mail in await world.mails() if mail.command == "find"] == [True]


ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT count(*) FROM n"


@pytest.fixture
def stalled(monkeypatch):
    """`classify` keeps its turn until this is set."""
    let_go, judge = asyncio.Event(), COMMANDS["classify"].prepare

    async def stall(work, task):
        await work.wait_for_turn()
        await let_go.wait()
        return await judge(work, task)

    monkeypatch.setitem(COMMANDS, "classify", replace(COMMANDS["classify"], prepare=stall))
    monkeypatch.setattr(fair_queue, "MOST_WAITING", 5)
    return let_go


async def flood(world, count, **options):
    """The codes that so many slow mails are answered with."""
    codes = []
    for n in range(count):
        try:
            sender = {"sender": f"{n}@example.com"} | options
            await world.hand_in(compose("classify", body_of(HOLES), **sender))
            codes.append(250)
        except aiosmtplib.SMTPDataError as refusal:
            codes.append(refusal.code)
    return codes


async def until_handled(world, label):
    async with asyncio.timeout(30):
        while not world.daemon.worker.outcomes[label]:
            await asyncio.sleep(0.005)


async def test_strangers_share_a_bounded_queue_that_proof_and_tokens_pass(world, stalled):
    asked = await world.ask("subscribe", sender=READER, proven=False)
    assert await flood(world, 7, proven=False) == [250] * 5 + [451] * 2
    await world.hand_in(compose("put", body_of(HOLES), files={"p.pdf": pdf_of(HOLES)}))
    await world.hand_in(compose(f"Re: {asked.subject}", "yes", sender=READER, proven=False))
    await until_handled(world, "put ok")
    await until_handled(world, "confirm ok")
    stalled.set()
    assert [mail.command for mail in await world.mails()].count("classify") == 5


async def test_a_proven_sender_fills_only_their_own_queue(world, stalled):
    assert await flood(world, 6, sender=READER) == [250] * 5 + [451]
    await world.hand_in(compose("find entropy", sender=READER, proven=False))
    await until_handled(world, "find ok")
    stalled.set()


async def test_waiting_mail_counts_against_the_disk(opened, request):
    async with opened(limits={"unconfirmed_bytes": 25_000}) as world:
        let_go = request.getfixturevalue("stalled")
        codes = await flood(world, 3, proven=False, files={"a.bin": bytes(8000)})
        let_go.set()
        assert codes == [250, 250, 451]


async def test_a_search_has_a_time_limit_and_frees_its_thread(world, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(database, "SEARCH_SECONDS", 0.02)
        patch.setattr(search, "find", lambda db, *_: db.execute(ENDLESS).fetchall())
        for _ in range(database.SEARCHERS + 1):
            assert "was stopped" in (await world.ask("find entropy")).words
    assert (await world.ask("find entropy")).status == "ok"


async def test_a_paper_is_read_once_and_each_handler_runs_once(world, monkeypatch):
    reads, runs, run = [], [], Preparer.run

    async def watched(self, function, *arguments):
        if function is drafts._draft and not arguments[4].reading:
            reads.append(arguments)
        return await run(self, function, *arguments)

    monkeypatch.setattr(Preparer, "run", watched)
    for name in ("put", "approve"):
        handler = COMMANDS[name].handler
        counted = lambda *a, name=name, handler=handler: runs.append(name) or handler(*a)  # noqa: E731
        monkeypatch.setitem(COMMANDS, name, replace(COMMANDS[name], handler=counted))
    shown = await world.ask("put", files={"p.pdf": pdf_of(HOLES)}, sender=READER)
    notice = to(MODERATOR, await world.answer(shown, "yes"))
    assert to(READER, await world.answer(notice, "approve")).paper
    assert (len(reads), runs) == (1, ["put", "put", "approve"])
    assert len(await world.send("", "classify\n" * 10, files={"p.pdf": pdf_of(HOLES)})) == 10
    assert len(reads) == 2
