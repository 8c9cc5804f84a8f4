"""What moderators need: questions, corrections, many decisions at once, removals, blocks."""

from gateway.archive import verifying
from tests.world import AUTHOR, GRAPHS, HOLES, MODERATOR, READER, body_of, compose, pdf_of, to

DAY = 86400
PDF = {"paper.pdf": pdf_of(HOLES)}
SECOND = {"paper.pdf": pdf_of(HOLES, body="Zebrafish.")}
OPERATOR = "operator@localhost"


async def hold(world, sender=READER):
    return await world.send("put", body_of(HOLES), files=PDF, sender=sender)


async def test_a_question_and_its_answer_go_both_ways(world):
    notice = to(MODERATOR, await hold(world))
    question = to(READER, await world.answer(notice, "ask: Did an ethics board approve it?"))
    assert "ethics board" in question.words
    answer = to(MODERATOR, await world.answer(question, "Yes, in May, as number 12."))
    assert "in May" in answer.text and "> Did an ethics board" in answer.text
    assert "Yes" in to(MODERATOR, await world.answer(question, "Yes")).text
    letter = {"irb.txt": b"For your eyes"}
    assert to(MODERATOR, await world.answer(question, "See this.", files=letter)).files == letter
    assert to(READER, await world.answer(answer, "Approve.")).paper


async def test_fields_are_corrected_on_approval(world):
    notice = to(MODERATOR, await hold(world))
    told = to(READER, await world.answer(notice, "approve\nTitle: Counting black hole states"))
    assert "Title: Counting black hole states\n" in told.text and "changed its title" in told.words
    await hold(world, "x@example.com")
    mails = await world.send("approve 2 gr-qc", "Authors: X. Ray", sender=MODERATOR)
    assert "Authors: X. Ray\nCategories: gr-qc" in to("x@example.com", mails).text


async def test_several_are_approved_with_one_receipt(world):
    for n in range(5):
        await hold(world, f"{n}@example.com")
    queue = await world.ask("queue", sender=MODERATOR)
    assert "Ada Example, Carl Sample" in queue.text and "We compute the" in queue.text
    await world.send("reject 4 A copy", sender=MODERATOR)
    mails = await world.send("approve 1, 3-5", sender=MODERATOR)
    assert len(mails) == 4 and "4. Not approved" in to(MODERATOR, mails).text
    assert "1 paper waits" in (await world.ask("queue", sender=MODERATOR)).text


async def test_a_paper_that_waits_goes_to_the_general_moderators_too(opened):
    async with opened(categories={"hep-th": {"moderators": ["hep@localhost"]}}) as world:
        assert {mail.to for mail in await hold(world)} == {READER, "hep@localhost"}
        world.clock.now += 3 * DAY
        assert {mail.to for mail in await world.run("tidy")} == {MODERATOR, "hep@localhost"}


async def test_a_notice_that_is_too_large_comes_again_without_files(world):
    async def bounce(mail):
        text = "552 5.3.4 Message too large"
        report = compose("failure notice", text, sender="MAILER-DAEMON@localhost", proven=False)
        return await world.deliver(report, sender="", to=mail.message["Return-Path"].strip("<>"))

    [smaller] = await bounce(to(MODERATOR, await hold(world)))
    assert smaller.to == MODERATOR and not smaller.files and "queue 1" in smaller.words
    [alarm] = await bounce(smaller)
    assert alarm.to == OPERATOR and MODERATOR in alarm.text


async def test_a_hidden_paper_comes_back_whole(world):
    id = await world.publish(files=PDF)
    await world.ask(f"replace {id}", "DOI: 10.1000/182", files=SECOND)
    before = await world.ask(f"get {id}", sender=READER)
    assert (
        "A complaint"
        in to(AUTHOR, await world.send(f"hide {id} A complaint", sender=MODERATOR)).text
    )
    assert "A complaint" in (await world.ask(f"get {id}v1", sender=READER)).words
    assert "0 papers" in (await world.ask("find entropy")).text
    await world.run("tidy")
    await world.send(f"unhide {id}", sender=MODERATOR)
    after = await world.ask(f"get {id}", sender=READER)
    assert (after.text, after.files) == (before.text, SECOND)
    assert (await world.ask(f"get {id}v1")).files == PDF
    assert id in (await world.ask("find text:zebrafish")).text and not list(
        verifying.index_faults(world.db)
    )
    await world.send(f"hide {id} Again", sender=MODERATOR)
    await world.confirmed(f"remove {id} Upheld", sender=MODERATOR)
    await world.housekeeping()
    assert (
        not world.stored() and (await world.ask(f"unhide {id}", sender=MODERATOR)).status == "error"
    )


async def test_one_version_is_removed_alone(world):
    id = await world.publish(files=PDF)
    await world.ask(f"replace {id}", files=SECOND)
    assert (await world.ask(f"hide {id}v1 Why", sender=MODERATOR)).status == "error"
    asked = await world.ask(f"remove {id}v2 It names patients", sender=MODERATOR)
    assert "other versions stay" in asked.words
    await world.confirm(asked)
    await world.housekeeping()
    assert world.stored() == {PDF["paper.pdf"]} and (await world.ask(f"get {id}")).files == PDF
    assert "names patients" in (await world.ask(f"get {id}v2")).words
    assert "0 papers" in (await world.ask("find text:zebrafish")).text
    assert (await world.ask(f"replace {id}", "Comments: Third")).paper == f"{id}v3"
    await world.confirmed(f"remove {id}v1 Outdated", sender=MODERATOR)
    assert (await world.ask(f"get {id}")).files == PDF and not list(
        verifying.index_faults(world.db)
    )


async def test_nothing_of_a_removed_paper_is_delivered_or_kept(world):
    id = await world.publish(files=PDF)
    other = await world.publish(GRAPHS, category="math.CO")
    asked = await world.ask(f"remove {id} A court order", sender=MODERATOR)
    world.db.execute(
        "CREATE TRIGGER stall AFTER INSERT ON outbox BEGIN UPDATE outbox SET due = 1 << 40; END"
    )
    for subject in (f"get {id}", f"get {id}.abs", "list", f"get {other}"):
        await world.hand_in(compose(subject, sender=READER))
    await world.until_handled()
    world.db.execute("DROP TRIGGER stall")
    await world.hand_in(compose(f"Re: {asked.subject}", "yes", sender=MODERATOR))
    await world.until_handled()
    world.db.execute("UPDATE outbox SET due = 0")
    mails = [mail for mail in await world.mails() if mail.to == READER]
    notice, paper = sorted(mails, key=lambda mail: bool(mail.paper))  # they leave in any order
    assert paper.paper == f"{other}v1" and not notice.paper and "taken back" in notice.subject
    world.clock.now += 9 * DAY
    await world.run("tidy")
    assert b"bekenstein" not in world.settings.database.read_bytes().lower()
    assert (
        "which a moderator removed"
        in to(MODERATOR, await world.send("put", body_of(HOLES), files=PDF)).words
    )


async def test_blocks_and_endorsements_go_by_address_or_domain(world):
    await world.ask("block example.net", sender=MODERATOR)
    assert "blocked" in (await hold(world, "bob+x@sub.example.net"))[0].words
    assert (await world.ask("help", sender=READER)).status == "ok"
    assert (await world.ask("unblock example.net", sender=READER)).status == "error"
    await world.ask(f"endorse {READER}", sender=MODERATOR)
    assert (await hold(world, "bob+y@example.net"))[0].paper
    assert "blocked" in (await hold(world, "eve@example.net"))[0].words
    await world.ask("unblock @example.net", sender=MODERATOR)
    assert to("eve@example.net", await hold(world, "eve@example.net")).status == "held"


async def test_an_embargo_does_not_end_against_its_authors_wish(world):
    body = body_of(HOLES, Categories="hep-th", Embargo="2027-01-08")
    waiting = await world.ask("put", body, files=PDF)
    [shown] = await world.answer(waiting, "Embargo: 2027-01-12")
    assert shown.status == "confirm"
    world.clock.now += 4 * DAY
    assert await world.run("tidy") == []
    mails = await world.answer(waiting, "Please do not publish it yet!")
    assert "waits for them" in to(AUTHOR, mails).words
    world.clock.now += 4 * DAY
    assert {mail.to for mail in await world.run("tidy")} == {MODERATOR}
    assert to(AUTHOR, await world.answer(to(MODERATOR, mails), "approve")).paper


async def test_a_moderators_category_is_learnt_from_after_an_embargo(world):
    body = body_of(HOLES, Embargo="2027-01-08")
    notice = to(MODERATOR, await world.send("put", body, files=PDF, sender=READER))
    await world.answer(notice, "approve gr-qc")
    world.clock.now += 4 * DAY
    await world.run("tidy")
    assert world.db.execute("SELECT categories, corrected FROM papers").fetchall() == [("gr-qc", 1)]
    assert not world.db.execute("SELECT * FROM guesses").fetchall()
