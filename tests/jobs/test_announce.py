"""The daily mailing, and the ways that it stops."""

import os
import re
from email.utils import formatdate

import pytest

from gateway.archive import announcements, people, publishing, subscriptions
from gateway.archive.papers import Metadata
from gateway.archive.publishing import Content
from gateway.jobs import announce
from gateway.jobs.lists import list_headers
from gateway.queue.outbox import Outbox
from gateway.store import database
from tests.world import AUTHOR, GRAPHS, HOLES, READER, START, compose, pdf_of

DAY = 86400
RULES = ("%-" * 39, "%%--" * 19 + "%%", "%%%---" * 13)


def sections(mail):
    """The numbers in each section, read as a reader's script would."""
    *parts, end = re.split("^(?:" + "|".join(RULES) + ")\n", mail.text, flags=re.M)
    assert len(parts) == 3 and not end.strip()
    assert max(map(len, mail.text.splitlines())) <= 79
    return [re.findall(r"^-{78}\n\\\\\npreprint:2701\.0*(\d+)", part, re.M) for part in parts]


def publish(world):
    """Without the detour through mail, which starts a process to read the file."""
    files = (world.site.files.save("a.pdf", b"%PDF-1.4"),)
    content = Content(Metadata(HOLES["Title"], ("Ada",), HOLES["Abstract"], ("hep-th",)), files)
    with database.transaction(world.db):
        paper = publishing.add(world.db, world.site.files, "2701.00001", content, START)
        people.add_owner(world.db, paper.key, AUTHOR)
        announcements.note(world.db, paper.key, "new", START)


async def mailings(world):
    return {mail.to.partition("@")[0]: sections(mail) for mail in await world.run("announce")}


async def test_each_subscriber_gets_their_own_papers_once(world):
    for name, choice in {
        "strings": "hep-th",
        "gravity": "gr-qc",
        "both": "hep-th gr-qc",
        "maths": "math",
        "fan": "author:Erd\\H{o}s",
        "words": 'find:"black holes"',
        "all": "",
        "nobody": "econ",
    }.items():
        await world.ask(f"subscribe {choice}", sender=f"{name}@example.net")
    await world.publish(category="hep-th, gr-qc")
    await world.publish(GRAPHS, category="math.CO")
    await world.ask("replace 2701.00001", "Comments: typos")
    assert await mailings(world) == {
        "strings": [["1"], [], []],
        "gravity": [[], ["1"], []],
        "both": [["1"], [], []],
        "maths": [["2"], [], []],
        "fan": [["2"], [], []],
        "words": [["1"], [], []],
        "all": [["1", "2"], [], []],
    }
    assert await mailings(world) == {}
    await world.ask("cross 2701.00002 hep-th")
    await world.ask("replace 2701.00001", files={"v3.pdf": pdf_of(HOLES, body="New.")})
    later = await mailings(world)
    assert later["strings"] == [[], ["2"], ["1"]] and later["words"] == [[], [], ["1"]]
    assert "maths" not in later


async def test_a_mailing_larger_than_a_mail_may_be_comes_in_parts(opened):
    authors = tuple(f"Ада{n} Образцова" for n in range(400))
    async with opened(limits={"reply_bytes": 20_000}) as world:
        subscriptions.choose(world.db, READER, ["all"])
        for n, words in enumerate((10, 9000, 10, 10), 1):
            content = Content(Metadata("Title", authors, "чёрн " * words, ("hep-th",)), ())
            with database.transaction(world.db):
                paper = publishing.add(world.db, world.site.files, f"2701.0000{n}", content, START)
                announcements.note(world.db, paper.key, "new", START)
        mails = await world.run("announce")
    assert all(len(mail.raw.replace(b"\n", b"\r\n")) <= 20_000 for mail in mails)
    assert [number for mail in mails for number in sections(mail)[0]] == ["1", "2", "3", "4"]
    assert mails[1].subject.endswith(f"(part 2 of {len(mails)})")
    assert authors[0] in mails[0].words and "et al." in mails[0].words


async def test_choices_are_added_and_deleted(world):
    await world.ask("subscribe", "add stat\nadd author:Noether\nadd hep-th")
    reply = await world.ask("subscribe", "del stat.ML\ndel author:noether")
    assert "stat.AP" in reply.text and "stat.ML" not in reply.text and "Noether" not in reply.text
    assert "hep-th" not in (await world.ask("cancel hep-th")).text
    assert (await world.ask("subscribe", "add gr-qc\nadd nonsense")).status == "error"
    assert "gr-qc" not in (await world.ask("subscribe")).text
    assert "no daily mailing" in (await world.ask("unsubscribe")).text


async def test_a_crash_in_the_middle_neither_skips_nor_repeats(world, monkeypatch):
    readers = [f"{n}@example.net" for n in range(7)]
    for address in readers:
        subscriptions.choose(world.db, address, ["all"])
    publish(world)
    monkeypatch.setattr(announce, "BATCH", 2)
    monkeypatch.setattr(database, "AHEAD", 2)
    post = Outbox.post

    def failing(outbox, db, letter, now):
        return 1 / 0 if letter.to == readers[3] else post(outbox, db, letter, now)

    with monkeypatch.context() as patch:
        patch.setattr(Outbox, "post", failing)
        with pytest.raises(ZeroDivisionError):
            await world.run("announce")
    before = await world.mails()
    assert 0 < len(before) < 4
    assert sorted(mail.to for mail in before + await world.run("announce")) == readers


@pytest.mark.parametrize("way", ["header", "button", "reply", "words"])
async def test_a_mailing_is_stopped_at_once(world, way):
    await world.ask("subscribe", sender=READER)
    publish(world)
    [mailing] = await world.run("announce")
    assert mailing.message["List-Id"] == "<daily.archive.localhost>"
    subject = "cancel " + re.search(r"cancel%20(\w+)", mailing.message["List-Unsubscribe"])[1]
    if way == "header":
        await world.send(subject, sender="alias@example.com", proven=False)
    elif way == "button":
        assert await world.send(subject, proven=False, Auto_Submitted="auto-replied") == []
    else:
        await world.answer(mailing, "stop" if way == "reply" else "Please take me off this list.")
    assert subscriptions.choices(world.db, READER) == []


@pytest.mark.parametrize(
    ("url", "offered"),
    [
        ("https://example.org/papers", True),
        (None, False),
        ("http://example.org", False),
        ("https://localhost:8443", False),
        ("https://10.0.0.7", False),
        ("https://[::1]", False),
    ],
)
def test_one_click_needs_a_public_https_link(configure, url, offered):
    headers = list_headers(configure(web={"base_url": url}), "daily", "token")
    assert (
        ("List-Unsubscribe-Post" in headers) == ("<http" in headers["List-Unsubscribe"]) == offered
    )
    assert headers["List-Unsubscribe"].startswith("<mailto:")


async def test_one_reply_stops_an_authors_reports(world):
    await world.ask("subscribe hep-th")
    publish(world)
    world.clock.now += 30 * DAY
    [report] = [mail for mail in await world.run("reports", by_hand=False) if mail.to == AUTHOR]
    [reply] = await world.answer(report, "stop")
    assert "no more monthly reports" in reply.words and "hep-th" in reply.text
    world.clock.now += 30 * DAY
    assert AUTHOR not in [mail.to for mail in await world.run("reports", by_hand=False)]


def bounce(mail, status, diagnosis, quoted=None):
    return (
        f"From: MAILER-DAEMON@example.net\nSubject: Undelivered Mail\nDate: {formatdate()}\n"
        'Content-Type: multipart/report; report-type=delivery-status; boundary="b"\n\n'
        "--b\n\nIt failed.\n--b\nContent-Type: message/delivery-status\n\n"
        f"Reporting-MTA: dns; example.net\n\nFinal-Recipient: rfc822; {mail.to}\nAction: failed\n"
        f"Status: {status}\nDiagnostic-Code: smtp; 550 {status} {diagnosis}\n\n"
        "--b\nContent-Type: text/rfc822-headers\n\n"
        f"Message-ID: {quoted or mail.message['Message-ID']}\n\n--b--\n"
    ).encode()


@pytest.mark.parametrize(
    ("status", "diagnosis", "forged", "suspends"),
    [
        ("5.1.1", "User unknown", False, True),
        ("5.1.1", "User unknown", True, False),
        ("5.2.2", "Mailbox full", False, False),
        ("5.7.1", "Rejected by policy", False, False),
    ],
)
async def test_only_repeated_true_dead_bounces_suspend(world, status, diagnosis, forged, suspends):
    await world.ask("subscribe", sender=READER)
    publish(world)
    for day in range(3):
        [mailing] = await world.run("announce")
        quoted = re.sub(r"\w{4}@", "0000@", mailing.message["Message-ID"]) if forged else None
        for _ in range(3):
            assert await world.deliver(bounce(mailing, status, diagnosis, quoted), sender="") == []
        world.clock.now += DAY
        await world.ask("replace 2701.00001", f"Comments: day {day}")
    assert bool(await world.run("announce")) != suspends
    await world.ask("subscribe", sender=READER)
    await world.ask("replace 2701.00001", "Comments: again")
    assert await world.run("announce")


async def test_a_complaint_suspends_at_once(world):
    await world.ask("subscribe", sender=READER)
    publish(world)
    [mailing] = await world.run("announce")
    complaint = bounce(mailing, "", "").replace(b"delivery-status", b"feedback-report")
    await world.deliver(
        complaint.replace(b"Reporting-MTA: dns; example.net", b"Feedback-Type: abuse")
    )
    await world.ask("replace 2701.00001", "Comments: again")
    assert await world.run("announce") == []


async def test_a_paper_refused_for_its_size_comes_again_in_parts(world):
    data = os.urandom(300_000)
    id = await world.publish(files={"data.bin": data})
    [whole] = await world.deliver(compose(f"get {id}", sender=READER))
    refusal = bounce(whole, "5.3.4", "Message size exceeds fixed limit")
    parts = await world.deliver(refusal, sender="")
    assert b"".join(piece for part in parts for piece in part.files.values()) == data
    assert all(part.to == READER and len(part.raw) < len(whole.raw) * 0.6 for part in parts)
    assert await world.deliver(refusal, sender="") == []
