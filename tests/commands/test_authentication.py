"""What forged mail, automatic mail and loops can and cannot do."""

import os
from dataclasses import replace
from email.utils import formatdate

import pytest

from gateway.commands import registry
from gateway.queue import inbox
from tests.world import AUTHOR, AUTHSERV, HOLES, READER, START, body_of, compose

DAY = 86400
MARK = "buypills"


async def test_forged_mail_changes_nothing_and_carries_no_text(world):
    id = await world.publish()
    await world.ask("subscribe hep-th")
    tables = ("papers", "versions", "owners", "subscriptions", "held", "people")
    before = [world.db.execute(f"SELECT * FROM {name}").fetchall() for name in tables]
    for subject in [
        *(f"withdraw {id} {MARK}", f"published {id} {MARK}", f"share {id} {MARK}@example.com"),
        *(f"cross {id} {MARK}", f"cross {id} gr-qc", f"replace {id}", "put", "classify", "referee"),
        *("cancel", f"subscribe author:{MARK}", f"list {MARK}", f"find {MARK}", f"get {MARK}1"),
        *(
            f"get {id}",
            f"get {id}.abs {MARK}1",
            "comment",
            "forget",
            f"help {MARK}",
            f"stats {MARK}",
        ),
        f"Could you search for papers about {MARK}?",
    ]:
        world.clock.now += DAY // 4
        body = body_of(HOLES, Title=f"{MARK} {MARK}", Comments=MARK)
        reply = await world.ask(subject, body, files={f"{MARK}.txt": b"png"}, proven=False)
        assert reply.to == AUTHOR and not reply.files
        assert MARK not in (reply.text + reply.subject).lower(), subject
    assert before == [world.db.execute(f"SELECT * FROM {name}").fetchall() for name in tables]


async def test_a_token_needs_a_yes_works_once_and_expires(world):
    asked = await world.ask("subscribe hep-th", proven=False)
    assert (
        asked.subject.startswith("confirm ") and asked.message["Auto-Submitted"] == "auto-replied"
    )
    [reminder] = await world.answer(asked, "What is this?")
    assert (reminder.status, reminder.subject) == ("confirm", asked.subject)
    assert await world.answer(asked, "yes", Auto_Submitted="auto-replied") == []
    assert (await world.ask(asked.subject.upper(), "Yes, please.", proven=False)).status == "ok"
    assert (await world.confirm(asked)).status == "error"
    late, refused = [await world.ask("subscribe gr-qc", proven=False) for _ in "12"]
    assert "dropped" in (await world.answer(refused, "No"))[0].text
    assert (await world.confirm(refused)).status == "error"
    world.clock.now += 3 * DAY
    assert (await world.confirm(late)).status == "error"


async def test_a_token_from_elsewhere_acts_and_answers_only_for_its_own_address(world):
    id = await world.publish()
    asked = await world.ask(f"get {id}", sender=READER, proven=False)
    mails = {mail.to: mail for mail in await world.answer(asked, "", sender="victim@example.com")}
    assert mails[READER].files and not mails["victim@example.com"].files


async def test_a_stranger_confirms_once_and_then_has_a_small_allowance(opened):
    async with opened(limits={"replies_per_day": 60}) as world:
        id = await world.publish()
        options = {"sender": READER, "proven": False}
        asked = await world.ask(f"get {id}", **options)
        absent = "I am away until Monday and will read your message when I am back in the office."
        assert not (await world.answer(asked, absent))[0].files
        assert (await world.answer(asked, ""))[0].files
        statuses = [(await world.ask(f"get {id}", **options)).status for _ in range(4)]
        assert statuses == ["ok", "ok", "ok", "confirm"]
        world.clock.now += DAY
        assert (await world.ask(f"get {id}", **options)).files
        world.clock.now += 28 * DAY
        assert not (await world.ask(f"get {id}", **options)).files


async def test_a_wish_to_stop_is_met_even_past_the_allowance(opened):
    async with opened(limits={"replies_per_day": 1}) as world:
        await world.ask("subscribe")
        assert await world.send("cancel") == []
        assert not world.db.execute("SELECT * FROM subscriptions").fetchall()


@pytest.mark.parametrize(
    "headers",
    [
        {"X_Spam_Flag": "YES"},
        {"Authentication_Results": f"{AUTHSERV}; dmarc=fail (p=reject) header.from=example.org"},
        {"Auto_Submitted": "auto-generated"},
        {"Precedence": "bulk"},
        {"From": "archive@localhost"},
    ],
    ids=lambda headers: next(iter(headers)),
)
async def test_some_mail_gets_no_answer(world, headers):
    assert await world.send("help", proven=False, **headers) == []


async def test_the_null_sender_gets_no_answer(world):
    assert await world.deliver(compose("help"), sender="") == []


async def test_old_misdirected_or_replayed_mail_proves_nothing(world):
    for headers in ({"Date": formatdate(START - 9 * DAY)}, {"To": "friend@example.org"}):
        assert (await world.ask("subscribe", **headers)).status == "confirm"
    assert (await world.ask("subscribe", Message_ID="<once@example.org>")).status == "ok"
    assert (await world.ask("cancel", Message_ID="<once@example.org>")).status == "confirm"


async def test_a_forger_cannot_use_up_a_message_id(world):
    await world.ask("subscribe", Message_ID="<next@example.org>", proven=False)
    assert (await world.ask("subscribe", Message_ID="<next@example.org>")).status == "ok"


async def test_another_gateway_gets_no_answer_to_its_answer(world):
    reply = await world.ask("help")
    theirs = reply.raw.replace(b"archive@localhost", b"archive@example.com")
    assert await world.deliver(theirs.replace(AUTHOR.encode(), b"archive@localhost")) == []


async def test_unconfirmed_files_are_bounded_and_expire(opened):
    async with opened(limits={"unconfirmed_bytes": 25_000}) as world:

        async def put(**options):
            return await world.ask(
                "put", body_of(HOLES), files={"a.bin": os.urandom(10_000)}, **options
            )

        statuses = [(await put(proven=False)).status for _ in range(3)]
        assert statuses == ["confirm", "confirm", "error"]
        await world.housekeeping()
        assert len(world.stored()) == 2
        assert (await put()).status == "ok"
        world.clock.now += 3 * DAY
        await world.run("tidy")
        assert len(world.stored()) == 1


async def test_text_stays_text(world):
    title = "{{ 7*7 }} <b>'; DROP TABLE papers; -- Bcc: x@example.com"
    abstract = HOLES["Abstract"] + (" " + "x" * 70 + " \\\\ Title: fake ------") * 3
    id = await world.publish(
        HOLES | {"Title": title, "Abstract": abstract}, files={"../../x.txt": b"png"}
    )
    reply = await world.ask(f"get {id}")
    assert title in reply.words and reply.message["Bcc"] is None and list(reply.files) == ["x.txt"]
    lines = reply.text.splitlines()
    assert sum(line.startswith("\\\\") for line in lines) == 3
    assert sum(line.startswith(("Title:", "--")) for line in lines) == 2


async def test_postmaster_mail_goes_to_the_operators_unanswered(world):
    message = compose("You send spam", To="abuse@localhost")
    [passed] = await world.deliver(message, to="abuse@localhost")
    assert passed.to == "operator@localhost" and "You send spam" in passed.text
    assert await world.deliver(passed.raw, to="postmaster@localhost") == []


async def test_a_message_that_crashes_is_parked_reported_once_and_replayed(world, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setitem(
            registry.COMMANDS,
            "listing",
            replace(registry.COMMANDS["listing"], handler=lambda *_: 1 / 0),
        )
        [alarm] = await world.send("listing")
        assert alarm.to == "operator@localhost" and "ZeroDivisionError" in alarm.text
        assert await world.send("listing") == []
        assert (await world.ask("list")).status == "ok"
    for parked in inbox.queued(world.db):
        inbox.retry(world.db, parked.id)
    assert [mail.command for mail in await world.mails()] == ["listing", "listing"]


async def test_one_senders_changes_keep_their_order(world):
    messages = [
        compose("put", body_of(HOLES), files={"a.txt": b"text"}),
        compose("cross 2701.00001 gr-qc"),
    ]
    for message in messages:
        await world.hand_in(message)
    assert [mail.status for mail in await world.mails()] == ["ok", "ok"]


async def test_forged_loops_silence_no_proven_reader_and_store_little(opened):
    async with opened(limits={"replies_per_day": 60}) as world:
        for _ in range(12):
            await world.offer("Re: x", "subscribe hep-th", proven=False)
        assert len(world.db.execute("SELECT * FROM confirmations").fetchall()) <= 6
        assert len([mail for mail in await world.mails() if mail.to == AUTHOR]) <= 6
        assert (await world.ask("Re: x", "subscribe hep-th")).status == "ok"


async def test_a_forged_cancel_does_not_tell_who_subscribes(world):
    await world.publish()
    heard = []
    for victim in (READER, "nobody@example.net"):
        for address in (READER, "eve@example.com"):
            await world.ask("subscribe", sender=address)
        await world.ask("replace 1", f"Comments: for {len(heard)}")
        [mailing] = [mail for mail in await world.run("announce") if mail.to != READER]
        mails = await world.answer(mailing, "cancel", sender=victim)
        heard.append([mail.text for mail in mails if mail.to == "eve@example.com"])
    assert heard[0] == heard[1]
