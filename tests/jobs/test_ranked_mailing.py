"""The mailing's order, its HTML, its options, and the commands that teach it."""

import lxml.html
import pytest

from gateway.archive import (
    announcements,
    citation_keys,
    people,
    publishing,
    references,
    subscriptions,
)
from gateway.archive.papers import Metadata
from gateway.archive.publishing import Content
from gateway.store.database import column, transaction
from tests.jobs.test_announce import DAY, sections
from tests.world import AUTHOR, MODERATOR, READER, compose

HOLES, GRAPHS, ICE = "Black hole entropy", "Planar graph colouring", "Glacier ice flow"


def add(world, number, title, cites=(), new=True, abstract=""):
    metadata = Metadata(title, (f"Zoë Name{number}",), abstract or f"{title}.", ("hep-th",))
    with transaction(world.db):
        id, now = f"2701.{number:05}", world.clock.now
        paper = publishing.add(world.db, world.site.files, id, Content(metadata, ()), now)
        cited = [f"preprint:2701.{n:05}" for n in cites]
        references.set_bibliography(world.db, paper.key, citation_keys.works(cited, "preprint"))
        if new:
            announcements.note(world.db, paper.key, "new", now)
    return paper


def page(mail):
    return lxml.html.fromstring(mail.message.get_body(("html",)).get_content())


def likes(world):
    return column(world.db, "SELECT address || ' ' || paper || ' ' || liked FROM likes")


@pytest.fixture
async def world(world):
    """Papers 1 to 3 are old, and 4 to 6, on the same subjects, are new."""
    for n, title in enumerate((HOLES, GRAPHS, ICE) * 2, 1):
        add(world, n, title, new=n > 3)
    subscriptions.choose(world.db, READER, ["hep-th"])
    return world


async def test_likes_order_the_mailing_and_downloads_do_not(world):
    subscriptions.choose(world.db, AUTHOR, ["hep-th"])
    await world.ask("get 2701.00003")
    assert "1 like and 0" in (await world.ask("like 2701.00003", sender=READER)).words
    await world.ask("dislike 2701.00001", sender=READER)
    general, taught = await world.run("announce")
    assert sections(general)[0] == ["4", "5", "6"] and sections(taught)[0] == ["6", "5", "4"]
    assert "Zoë Name6".encode() in taught.raw
    assert page(taught).xpath("//h3/a/text()") == [ICE, GRAPHS, HOLES]
    assert page(taught).xpath("//*[@class='why']/text()") == ["Like 2701.00003, which you liked"]
    token = subscriptions.stop_token(world.db, READER, "daily")
    links = {link.partition("subject=")[2] for link in page(taught).xpath("//a/@href")}
    assert {"get%202701.00006", "like%202701.00006", f"cancel%20{token}"} <= links


async def test_a_large_day_fits_a_phone_and_titles_stay_text(world):
    add(world, 7, '<script>"x"</script> $\\alpha$')
    for n in range(8, 400):
        add(world, n, f"Paper {n} " + "with a long title " * 6, abstract="Words. " * 200)
    [mail] = await world.run("announce")
    assert len(mail.message.get_body(("html",)).get_payload()) < 100_000
    titles = page(mail).xpath("//a[@class='t']/text()")
    assert len(titles) > 200 and '<script>"x"</script> α' in titles
    assert "no room" in page(mail).text_content() and len(sections(mail)[0]) == 396


@pytest.mark.parametrize(
    ("words", "told"),
    [
        ("more like 2701.00005", ["5 1"]),
        ("Hi,\nMore papers like 2701.00005 and 2701.00006, please.\nThanks", ["5 1", "6 1"]),
        ("I don't like 2701.00005", ["5 0"]),
        ("more like 2701.00005\nfewer like 2701.00004", ["4 0", "5 1"]),
        ("less like 2701.00004\nmore like 2701.00005", ["4 0", "5 1"]),
        ("More like 2701.00005, but fewer like 2701.00004", ["4 0", "5 1"]),
        ("more like this one: 2701.00005", ["5 1"]),
        ("less of this: 2701.00005", ["5 0"]),
        ("More of 2701.00005 please", ["5 1"]),
        ("Great mailing today!\nmore like 2701.00005\nless of 2701.00004", ["4 0", "5 1"]),
        ("Thanks! More like 2701.00005 please.", ["5 1"]),
        ("I'd like 2701.00005", []),
        ("Could you send me more of 2701.00005?", []),
        ("I liked 2701.00005. Could you send it to me?", []),
        ("Please unsubscribe me. Less of 2701.00005", []),
    ],
)
async def test_a_reply_teaches_the_ranking(world, words, told):
    [mailing] = await world.run("announce")
    await world.answer(mailing, words)
    assert likes(world) == [f"{READER} {each}" for each in told]


@pytest.mark.parametrize(
    ("words", "command"),
    [("less of this", "dislike"), ("More like the second one, please", "like")],
)
async def test_a_wish_without_a_number_is_shown_the_form(world, words, command):
    [mailing] = await world.run("announce")
    [reply] = await world.answer(mailing, words)
    assert reply.status == "error" and f"{command} 2701.0000" in reply.text and not likes(world)


@pytest.mark.parametrize("words", ["stop", "Please stop sending me this.", "more like 2701.00005"])
@pytest.mark.parametrize("quoting", ["html", "html as text", "text"])
async def test_words_above_the_unmarked_mailing_are_heeded(world, words, quoting):
    [mailing] = await world.run("announce")
    html = mailing.message.get_body(("html",)).get_content()
    quoted = mailing.text if quoting == "text" else page(mailing).body.text_content()
    parent = {"In_Reply_To": mailing.message["Message-ID"], "sender": READER, "proven": False}
    reply = compose(f"Re: {mailing.subject}", f"{words}\n\n{quoted}", **parent)
    if quoting == "html":
        reply.set_content(f"<div>{words}</div><br>{html}", subtype="html")
    await world.deliver(reply)
    assert bool(subscriptions.choices(world.db, READER)) == bool(likes(world)) == ("like" in words)


async def test_a_forger_teaches_nothing_and_learns_nothing(world):
    [mailing] = await world.run("announce")
    await world.answer(mailing, "more like 2701.00005", sender="other@example.com")
    asked = await world.ask("like 2701.00003", sender=READER, proven=False)
    assert likes(world) == [] and "like 2701.00003" in asked.text
    await world.confirm(asked)
    asked = await world.ask("recommend", sender=READER, proven=False)
    assert "2701.0000" not in asked.text
    reply = await world.confirm(asked)
    assert reply.text.split("\n\n")[1].startswith("2701.00006")
    assert "Like 2701.00003, which you liked" in reply.text and "\n2701.00003" not in reply.text


async def test_likes_are_taken_back_moved_and_forgotten(world):
    assert (await world.ask("like 2701.00001 2701.00099", sender=READER)).status == "error"
    assert (await world.ask("more like 2701.00001", sender=READER)).command == "similar"
    assert (await world.ask("like", sender=READER)).status == "error"
    await world.ask("like", "2701.00001,\n\n2701.00002", sender=READER)
    await world.ask("unlike 2701.00001", sender=READER)
    await world.ask("subscribe top 1", sender=READER)
    await world.confirm(await world.ask(f"move {READER} new@example.org", sender=MODERATOR))
    assert likes(world) == ["new@example.org 2 1"]
    assert [sections(mail)[0] for mail in await world.run("announce")] == [["5"]]
    await world.confirm(await world.ask("forget", sender="new@example.org"))
    assert not likes(world) and not people.known(world.db, "new@example.org")


async def test_citation_alerts_come_first_and_are_never_cut(world):
    people.add_owner(world.db, 1, READER)
    add(world, 7, "Seven", cites=[1])
    add(world, 8, "Eight", cites=[2])
    people.add_owner(world.db, add(world, 9, "Nine", cites=[1]).key, READER)
    await world.ask("subscribe", "add cites:mine\nadd cites: 2701.00002v1\ntop 1", sender=READER)
    await world.ask("subscribe cites:2701.00002")
    follower, owner = await world.run("announce")
    assert sections(follower)[0] == ["8"] and sections(owner)[0] == ["7", "8"]
    assert "Your paper 2701.00001 is cited by 2701.00007\n" in owner.text
    assert "Cites your paper 2701.00001" in page(owner).text_content()
    assert "no daily mailing" in (await world.ask("cancel cites:2701.00002")).text


@pytest.mark.parametrize(
    "line", ["top 0", "add cites:", "add cites:2701.00099", "top ten", "top -3"]
)
async def test_a_bad_line_changes_nothing(world, line):
    assert (await world.ask("subscribe", f"weekly\n{line}", sender=READER)).status == "error"
    assert len(await world.run("announce")) == 1


async def test_a_weekly_reader_gets_each_paper_once_whenever_they_change(world):
    [first] = await world.run("announce")
    [reply] = await world.answer(first, "add math\nWeekly")
    assert "weekly mailing of hep-th" in reply.words and "math" in reply.words
    got = []
    for day in range(1, 11):
        world.clock.now += DAY
        if day != 7:
            add(world, 10 + day, f"Day {day}")
        if day == 9:
            await world.ask("subscribe daily", sender=READER)
        got += [(day, m.subject[0], sorted(sections(m)[0])) for m in await world.run("announce")]
    week = [str(n) for n in range(11, 17)]
    assert got == [(7, "W", week), (9, "D", ["18", "19"]), (10, "D", ["20"])]
    await world.ask("cancel weekly", sender=READER)
    assert not subscriptions.choices(world.db, READER)
