"""Owners and moderators, by mail alone."""

import pytest

from tests.world import AUTHOR, GRAPHS, HOLES, MODERATOR, READER, body_of, pdf_of

DAY = 86400
NEWCOMER, COAUTHOR = "eve@example.com", "carl@example.net"
PDF = {"paper.pdf": pdf_of(HOLES)}


def by_address(mails):
    assert len({mail.to for mail in mails}) == len(mails)
    return {mail.to: mail for mail in mails}


async def hold(world, fields=HOLES, sender=NEWCOMER, **more):
    return by_address(await world.send("put", body_of(fields, **more), files=PDF, sender=sender))


async def test_a_whole_life(world):
    await world.confirm(await world.ask("subscribe hep-th gr-qc", sender=READER, proven=False))
    asked = await world.ask("put", files=PDF, sender=NEWCOMER, proven=False)
    mails = by_address(await world.answer(await world.confirm(asked), "yes"))
    assert (mails[NEWCOMER].status, mails[NEWCOMER].paper) == ("held", None)
    assert mails[MODERATOR].files == PDF and "first paper" in mails[MODERATOR].words

    mails = by_address(await world.answer(mails[MODERATOR], "Approve"))
    id = mails[NEWCOMER].paper.removesuffix("v1")
    [mailing] = await world.run("announce")
    assert mailing.to == READER and f"preprint:{id}\n" in mailing.text

    mails = by_address(await world.confirmed(f"share {id} {COAUTHOR}", sender=NEWCOMER))
    assert (await world.ask(f"cross {id} gr-qc", sender=COAUTHOR)).status == "error"
    assert set(by_address(await world.answer(mails[COAUTHOR], "yes"))) == {COAUTHOR, NEWCOMER}
    revised = {"paper.pdf": pdf_of(HOLES, body="Revised.")}
    mails = by_address(await world.send(f"replace {id}", files=revised, sender=COAUTHOR))
    assert f"{id}v2" in mails[NEWCOMER].text and COAUTHOR not in mails[NEWCOMER].text
    await world.send(f"published {id} Phys. Rev. D 1 (2027) 2, doi:10.1000/182", sender=COAUTHOR)
    record = await world.ask(f"get {id}.abs", sender=READER)
    assert record.paper == f"{id}v2" and "@" not in record.text
    assert "Journal-ref: Phys. Rev. D 1 (2027) 2\nDOI: 10.1000/182\n" in record.text

    await world.confirmed(f"unshare {id} {NEWCOMER}", sender=COAUTHOR)
    assert "last owner" in (await world.ask(f"unshare {id} {COAUTHOR}", sender=COAUTHOR)).text
    assert "announced" in (await world.ask(f"withdraw {id} entirely", sender=COAUTHOR)).text
    await world.confirm(await world.ask(f"withdraw {id}", "Lemma 3 is false.", sender=COAUTHOR))
    gone = await world.ask(f"get {id}", sender=READER)
    assert (gone.paper, gone.files) == (f"{id}v3", {}) and "Lemma 3 is false." in gone.words
    assert (await world.ask(f"get {id}v1", sender=READER)).files == PDF

    asked = await world.ask(f"remove {id} A court order", sender=MODERATOR)
    assert "A court order" in by_address(await world.answer(asked, "yes"))[COAUTHOR].text
    assert "A court order" in (await world.ask(f"get {id}v1", sender=READER)).words
    assert "found 0 papers" in (await world.ask("find entropy")).text
    await world.run("tidy")
    assert not world.stored()


async def test_the_first_decision_stands(opened):
    async with opened(archive={"moderators": ["m1@localhost", "m2@localhost"]}) as world:
        notices = await hold(world)
        [reminder] = await world.answer(notices["m1@localhost"], "I will look tomorrow.")
        assert "Nothing is decided" in reminder.text
        mails = by_address(await world.answer(reminder, "Reject: it is a homework sheet"))
        assert "    it is a homework sheet\n" in mails[NEWCOMER].text
        [late] = await world.answer(notices["m2@localhost"], "approve")
        assert late.status == "error" and "rejected already" in late.words


async def test_a_category_has_its_own_moderators(opened):
    async with opened(categories={"math": {"moderators": ["maths@localhost"]}}) as world:
        assert set(await hold(world, GRAPHS)) == {NEWCOMER, "maths@localhost"}
        assert MODERATOR in await hold(world, sender="other@example.com")
        queue = await world.ask("queue", sender="maths@localhost")
        assert "Chromatic" in queue.text and "Entropy" not in queue.text
        assert (await world.ask("queue 1", sender="maths@localhost")).files == PDF
        for subject, sender in [
            ("approve 2", "maths@localhost"),
            ("approve 1", NEWCOMER),
            ("queue", READER),
        ]:
            assert (await world.ask(subject, sender=sender)).status == "error"
        assert (await world.ask("approve 2", sender=MODERATOR, proven=False)).status == "confirm"


async def test_a_doubtful_category_is_settled_by_a_moderator(world):
    mails = await hold(world, sender=AUTHOR, Categories="q-fin.PR")
    assert "clearly disagrees" in mails[AUTHOR].words
    mails = by_address(await world.answer(mails[MODERATOR], "approve hep-th, gr-qc\n\nBest, M."))
    assert "Categories: hep-th gr-qc\n" in mails[AUTHOR].text
    await world.send("reclassify 2701.00001 gr-qc", sender=MODERATOR)
    assert "has 0 papers" in (await world.ask("list hep-th")).text
    assert world.db.execute("SELECT corrected FROM papers").fetchall() == [(1,)]


async def test_a_copy_and_chatter_are_held_and_never_rejected(world):
    original = await world.publish()
    mails = await hold(world, sender="copier@example.org", Title="My own work")
    assert mails["copier@example.org"].status == "held" and original in mails[MODERATOR].text
    chatter = (
        "Hi all, I'm selling my old bike, it's in great shape! Mail me if you want it. Thanks!"
    )
    fields = {"Title": "Bike for sale", "Authors": "Al", "Abstract": chatter}
    mails = by_address(await world.send("put", body_of(fields), files={"bike.txt": b"text"}))
    assert mails[AUTHOR].status == "held"


async def test_a_held_paper_is_held_once_and_chased(world):
    await hold(world)
    assert set(await hold(world)) == {NEWCOMER}
    assert await world.run("tidy") == []
    world.clock.now += 3 * DAY
    [chaser] = await world.run("tidy")
    assert chaser.to == MODERATOR and await world.run("tidy") == []
    assert by_address(await world.answer(chaser, "approve"))[NEWCOMER].status == "ok"


async def test_a_paper_is_withdrawn_whole_before_its_mailing(world):
    await world.ask("subscribe", sender=READER)
    id = await world.publish()
    asked = await world.ask(f"withdraw {id} entirely")
    assert world.stored() and (await world.confirm(asked)).status == "ok"
    assert await world.run("announce") == []
    assert not world.stored()


async def test_an_invitation_lapses_with_its_sender(world):
    id = await world.publish()
    invitation = by_address(await world.confirmed(f"share {id} {COAUTHOR}"))[COAUTHOR]
    await world.confirmed(f"assign {id} {READER}", sender=MODERATOR)
    await world.confirmed(f"unshare {id} {AUTHOR}", sender=READER)
    assert "lapsed" in (await world.confirm(invitation)).text


async def test_a_moderator_moves_a_person(world):
    id = await world.publish()
    await world.ask("subscribe hep-th")
    told = by_address(await world.confirmed(f"move {AUTHOR} {COAUTHOR}", sender=MODERATOR))
    assert set(told) == {AUTHOR, COAUTHOR, MODERATOR}
    assert (await world.ask(f"cross {id} gr-qc")).status == "error"
    assert (await world.ask(f"cross {id} gr-qc", sender=COAUTHOR)).status == "ok"
    assert [mail.to for mail in await world.run("announce")] == [COAUTHOR]


async def test_forget_leaves_no_trace_of_the_address(world):
    id = await world.publish()
    await world.ask("subscribe")
    await world.ask(f"get {id}")
    await world.send("put", body_of(HOLES, Title="A copy"), files=PDF)
    [reader] = world.db.execute("SELECT reader FROM usage_events").fetchone()
    mails = by_address(await world.answer(await world.ask("forget"), "yes"))
    assert id in mails[AUTHOR].text and id in mails["operator@localhost"].text
    await world.housekeeping()
    dump = "\n".join(world.db.iterdump())
    assert AUTHOR not in dump and str(reader) not in dump
    assert "1 download" in (await world.ask(f"stats {id}", sender=READER)).words


@pytest.mark.parametrize("proven", [True, False])
async def test_a_comment_reaches_the_operators(world, proven):
    mails = await world.send(
        "comment", "The list is wrong.", files={"s.png": b"png"}, proven=proven
    )
    if not proven:
        assert "wrong" not in mails[0].text
        mails = await world.answer(*mails, "yes")
    passed = by_address(mails)["operator@localhost"]
    assert "The list is wrong." in passed.text and passed.files == {"s.png": b"png"}
    assert passed.message["Reply-To"] == AUTHOR
