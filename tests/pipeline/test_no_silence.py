"""A person's mail is answered, deferred or passed on, and nobody can spend another's share."""

import asyncio
import os
import subprocess
from contextlib import closing

import aiosmtplib
import pytest

from gateway.jobs import housekeeping
from gateway.store.database import connect, snapshot
from tests.process import wait_for
from tests.world import AUTHOR, HOLES, MODERATOR, READER, body_of, compose, pdf_of, to

DAY = 86400
OPERATOR = "operator@localhost"
PDF = {"paper.pdf": pdf_of(HOLES)}


@pytest.mark.parametrize(
    "text",
    [
        "Please remove the paper 2701.00001 immediately, because it infringes our copyright.",
        "We demand that you take down 2701.00001 within 48 hours. It reproduces our client's work.",
        "Your pages have been unreachable since Monday.",
    ],
)
async def test_prose_reaches_a_person(world, text):
    await world.publish()
    mails = await world.send("Notice", text, sender=READER)
    assert text in to(OPERATOR, mails).words and to(READER, mails).status == "ok"
    offer = await world.ask("Notice", text, sender=READER, proven=False)
    assert text not in offer.words and text in to(OPERATOR, await world.answer(offer, "yes")).words


@pytest.mark.parametrize(
    ("subject", "text", "status"),
    [
        ("DMCA", "Remove 2701.00001 immediately. It reproduces our article in full.", "error"),
        ("withdraw 2701.00001", "This is copied from my thesis, and not by me.", "error"),
        ("Help", "I submitted a paper last week and heard nothing.", "ok"),
    ],
)
async def test_prose_beside_a_command_that_cannot_help_reaches_a_person(
    world, subject, text, status
):
    await world.publish()
    mails = await world.send(subject, text, sender=READER)
    assert text in to(OPERATOR, mails).words and to(READER, mails).status == status
    assert "has also gone to" in to(READER, mails).words
    assert await world.ask(subject, text, sender=READER, proven=False)


COMPLAINT = "this paper copies my thesis, please take it down"
UNREAD = 'not read. To reach a person, write with the Subject "comment"'


async def test_words_beside_an_exact_command_reach_a_person_once(world):
    get = f"get {await world.publish()}"
    cases = [
        (get, COMPLAINT),
        (get, "This is my paper."),
        (get, "Thanks. It copies my thesis."),
        (get, "Thanks.\n\nWho do I ask about the licence?\n\nBob"),
        (get, "Best,\nBob\n\nP.S. The second author has died."),
        (get, "这篇论文抄袭了我的博士论文，请删除。"),
        ("list", "Why is my preprint missing?"),
        ("", f"{get}\nlisting\n\n{COMPLAINT}"),
        (COMPLAINT, get),
    ]
    for subject, text in cases:
        mails = await world.send(subject, text, sender=READER)
        assert " ".join(f"{subject} {text}".split()) in to(OPERATOR, mails).words
        reply = next(mail for mail in mails if mail.to == READER)
        assert reply.status == "ok" and "also gone" in reply.words and UNREAD not in reply.words


async def test_words_that_reach_nobody_are_named_as_unread(opened):
    async with opened(limits={"replies_per_day": 60}) as world:
        get = f"get {await world.publish()}.abs"
        for subject, text in [
            (get, "Could you please send me the paper above?"),
            (get, "Thanks a lot for running this wonderful service!"),
            (get, "get 2701.00002"),
            (get, "Bob Smith\nUniversity of Leeds\nPlease do not feel obliged to reply at night."),
            (get, "Este mensaje es confidencial y va dirigido solo a su destinatario."),
            (get, "Thanks, and best wishes. Much appreciated, cheers."),
            (get, "I hope this email finds you well. Looking forward to reading it."),
            ("cancel", COMPLAINT),
            ("cross 2701.00009 gr-qc", COMPLAINT),
        ]:
            assert UNREAD in (await world.ask(subject, text)).words, text
        assert UNREAD in (await world.ask(get, files={"letter.pdf": b"%PDF"})).words
        assert COMPLAINT in (await world.ask("like 2701.00001", COMPLAINT)).words
        reply = await world.ask(get, COMPLAINT, proven=False)
        assert UNREAD in reply.words and "thesis" not in reply.words
        told = [to(AUTHOR, await world.send(get, COMPLAINT)).words for _ in range(4)]
        assert [UNREAD in words for words in told] == [False, False, False, True]
        assert COMPLAINT in to(OPERATOR, await world.send("comment", COMPLAINT)).words


async def test_prose_is_passed_on_within_a_limit_and_its_files_once(opened):
    async with opened(limits={"replies_per_day": 60}) as world:
        passed = to(OPERATOR, await world.send("", "comment\n" * 10 + "See this.", files=PDF))
        assert passed.files == PDF
        assert [len(await world.send("comment", f"Remark {n}")) for n in range(3)] == [2, 2, 1]


async def test_forged_mail_of_many_commands_leaves_room_and_then_is_deferred(opened):
    async with opened(limits={"replies_per_day": 60}) as world:
        forged = [await world.send("", "help\n" * 10, proven=False) for _ in range(2)]
        assert list(map(len, forged)) == [3, 1] and "not carried out" in forged[1][0].words
        assert (await world.ask("cancel", proven=False)).status == "confirm"
        assert "last reply" in (await world.ask("help", proven=False)).words
        assert await world.offer("put", files=PDF, sender="ada+x@example.org", proven=False) == 451
        [alarm] = await world.mails()
        assert alarm.to == OPERATOR and (await world.ask("help")).status == "ok"
        world.clock.now += DAY
        assert (await world.ask("put", files=PDF, proven=False)).status == "confirm"


async def test_a_burst_is_answered_or_deferred_and_never_both_or_neither(opened):
    async with opened(limits={"replies_per_day": 4}) as world:
        burst = [compose("help", sender=f"{n}@example.com", proven=False) for n in range(30)]
        results = await asyncio.gather(*map(world.hand_in, burst), return_exceptions=True)
        replies = [mail for mail in await world.mails() if mail.to != OPERATOR]
        assert len(replies) == results.count(None) == 20
        assert {result.code for result in results if result} == {451}


async def test_a_proven_sender_is_deferred_past_the_limit_and_forget_does_not_reset_it(opened):
    async with opened(limits={"replies_per_day": 3}) as world:
        await world.confirmed("forget")
        assert "last reply" in (await world.ask("help")).words and await world.offer("help") == 451
        for _ in range(5):
            assert "last reply" not in (await world.ask("help", sender=MODERATOR)).words


async def test_confirming_lets_an_unproven_sender_do_a_days_work(opened):
    async with opened(limits={"replies_per_day": 60}) as world:
        for _ in range(10):
            await world.ask("listing", proven=False)
            assert (
                await world.confirm(await world.ask("subscribe hep-th", proven=False))
            ).status == "ok"


async def test_each_failed_try_is_answered(world):
    reply = await world.ask("put")
    for n in range(6):
        body = body_of(HOLES, Categories=f"hep-t{n}")
        [reply] = await world.answer(
            reply, body, files={f"v{n}.pdf": PDF["paper.pdf"]}, proven=True
        )
        assert reply.status == "error"


@pytest.mark.parametrize("proven", [True, False])
@pytest.mark.parametrize("keeps_subject", [True, False])
async def test_a_loop_dies_out_with_its_last_mail_in_a_persons_hands(world, keeps_subject, proven):
    mails, rounds = await world.send("help", proven=proven), 0
    while replies := [mail for mail in mails if mail.to == AUTHOR]:
        rounds += 1
        assert rounds <= 5
        subject = f"Re: {replies[0].subject}" if keeps_subject else f"Ticket {rounds}077 opened"
        mails = await world.send(subject, f"We got your message. Case {rounds}077.", proven=proven)
    assert f"Case {rounds}077" in to(OPERATOR, mails).text
    assert (await world.ask("help", proven=proven)).status == "ok"


@pytest.mark.parametrize(
    "header", [{"List_Unsubscribe": "<mailto:x@example.org>"}, {"X_Auto_Response_Suppress": "All"}]
)
async def test_a_command_is_answered_despite_a_header_of_list_mail(world, header):
    assert (await world.ask("put", body_of(HOLES), files=PDF, **header)).status == "ok"
    header = header | {"To": "readers@example.org"}
    assert await world.send("Our newsletter", "Could you send me 2701.00001?", **header) == []


async def test_a_flood_for_postmaster_is_deferred_and_stops_no_proven_sender(opened):
    async with opened(limits={"replies_per_day": 2}) as world:
        for _ in range(4):
            await world.deliver(compose("Spam", proven=False), to="postmaster@localhost")
        with pytest.raises(aiosmtplib.SMTPDataError, match="451"):
            await world.hand_in(compose("Spam", proven=False), to="abuse@localhost")
        mails = await world.deliver(compose("A report", To="abuse@localhost"), to="abuse@localhost")
        assert "flood" in mails[0].words and "A report" in mails[1].text


async def test_one_file_counts_once_and_plus_tags_are_one_sender(opened):
    async with opened(limits={"replies_per_day": 60}) as world:
        lines = "".join(f"put {n}/20\n" for n in range(1, 11))
        assert "only one command" in (await world.ask("", lines, files=PDF)).words
        statuses = []
        for n in range(4):
            body, sender = body_of(HOLES, Title=f"Holes {n}"), f"bob+{n}@example.net"
            statuses.append(
                to(sender, await world.send("put", body, files=PDF, sender=sender)).status
            )
        assert statuses == ["held", "held", "held", "error"]


async def test_waiting_files_count_against_their_sender_alone(opened):
    async with opened(limits={"unconfirmed_bytes": 1_000_000}) as world:

        async def put(sender, **fields):
            files = {"data.bin": os.urandom(600_000)}
            return to(
                sender,
                await world.send("put", body_of(HOLES, **fields), files=files, sender=sender),
            ).status

        assert [await put(READER, Title=f"Holes {n}") for n in "12"] == ["held", "error"]
        assert [await put(f"{n}@example.org", Affiliation="Leiden") for n in "aab"] == [
            "confirm",
            "error",
            "confirm",
        ]


async def test_forget_takes_an_address_out_of_others_requests(world):
    id = await world.publish()
    await world.ask(f"share {id} Bob <{READER}>")
    await world.confirmed("forget", sender=READER)
    await world.housekeeping()
    assert READER not in "".join(world.db.iterdump())


async def test_forget_clears_the_log_once_a_long_reader_has_gone(opened, monkeypatch):
    monkeypatch.setattr(housekeeping, "SELDOM_SECONDS", 1)
    async with opened() as world:
        await world.ask("subscribe", sender=READER)
        with closing(connect(world.settings.database)) as other, snapshot(other):
            other.execute("SELECT count(*) FROM papers").fetchone()
            await world.confirmed("forget", sender=READER)
            await world.housekeeping()
        files = list(world.settings.archive.data_dir.glob("archive.db*"))
        # In another process: to close these files here would release SQLite's locks.
        search = ["grep", "-qF", READER, *files]
        await asyncio.to_thread(wait_for, lambda: subprocess.run(search).returncode == 1, 10)
