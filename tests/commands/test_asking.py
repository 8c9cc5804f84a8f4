"""Fetching, listing and searching, and how a request is recognised."""

import os

import pytest

from gateway.archive import publishing
from gateway.archive.papers import Metadata
from gateway.store.database import transaction
from tests.world import AUTHOR, GRAPHS, HOLES, READER, START, compose, pdf_of, to


def shelve(world, count, category="hep-th"):
    with transaction(world.db):
        for n in range(1, count + 1):
            metadata = Metadata(f"Branes, part {n}", ("A. Writer",), "On branes.", (category,))
            content = publishing.Content(metadata)
            publishing.add(
                world.db,
                world.site.files,
                f"hep-th/9901{n:03}",
                content,
                START,
                imported_at=916e6 + n,
            )


async def test_one_request_in_many_spellings(world):
    id = await world.publish()
    for subject, body in [
        (f"GET {id}.abs", ""),
        (f"Re: AW: [EXTERNAL] get: preprint:{id}v1.abs.", ""),
        (f"Please get https://example.org/abs/{id}.abs, thanks", ""),
        ("get 1.abs", "Some other text"),
        ("", f"Hello,\n\nget {id}.abs\n\nRegards, Bob"),
        ("Get back to me soon", f"get <{id}.abs>"),
    ]:
        reply = await world.ask(subject, body)
        assert (reply.command, reply.paper, reply.files) == ("get", f"{id}v1", {}), subject
    assert (await world.ask(f"get arXiv:{id}")).status == "error"


async def test_prefixes_work_only_where_safe_and_unambiguous(world):
    assert (await world.ask("hel")).command == "help"
    assert (await world.ask("listi")).command == "listing"
    assert (await world.ask("subs hep-th")).status != "ok"
    assert to(AUTHOR, await world.send("Get back to me soon")).command == "none"


async def test_the_body_holds_one_command_a_line_up_to_a_limit(world):
    replies = await world.send("", "help get\nlisting\n\nThanks\nlist")
    assert [reply.command for reply in replies] == ["help", "listing"]
    assert "at most 10 commands" in (await world.ask("", "help\n" * 11)).words


@pytest.mark.parametrize("subject", ["get", "withdraw", "share 2701.00001", "cross", "find"])
async def test_a_command_with_wrong_arguments_shows_one_that_works(world, subject):
    reply = await world.ask(subject)
    assert (reply.command, reply.status) == (subject.split()[0], "error")
    assert f"\n    {subject.split()[0]} " in reply.text


async def test_plain_words_are_understood_and_changes_confirmed(world):
    id = await world.publish()
    sent = await world.ask("A request", f"Could you send me {id}?")
    assert sent.files and f"    get {id}" in sent.text
    joining = await world.ask("Hello", "I would like to receive the daily mailing for hep-th")
    assert (joining.command, joining.status) == ("subscribe", "confirm")
    assert "hep-th" in (await world.confirm(joining)).text
    leaving = await world.ask("Enough", "Please stop sending me these emails.")
    assert (leaving.command, leaving.status) == ("cancel", "ok")
    lost = await world.ask("Lunch on Thursday")
    assert (lost.command, lost.status) == ("none", "error")


async def test_thanks_repeats_nothing(world):
    id = await world.publish()
    for subject in (f"get {id}", "list", "listing", "find entropy", "help", "help put", "stats"):
        reply = await world.ask(subject)
        for echo in await world.send(f"Re: {reply.subject}", "thanks!"):
            assert echo.command == "none", reply.subject


async def test_search_by_field_phrase_and_either_spelling(world):
    holes, graphs = await world.publish(), await world.publish(GRAPHS, category="math.CO")
    for query, expected in {
        "black hole": [holes],
        '"holes black"': [],
        "“planar graph”": [graphs],
        "author:Erdos": [graphs],
        "author:Erd\\H{o}s": [graphs],
        'author:"Erdős, P."': [graphs],
        "title:supergravity": [],
        "cat:math year:2027": [graphs],
        "entropy OR chromatic": [holes, graphs],
        "year:2020-2027 -planar": [holes],
        "D-branes": [holes],
        "C++ Bell's NEAR( \"; DROP TABLE": [],
    }.items():
        reply = await world.ask(f"find {query}")
        assert reply.status == "ok", query
        assert [id for id in (holes, graphs) if f"\n{id}  " in reply.text] == expected, query


async def test_long_answers_come_in_pages(world):
    shelve(world, 120)
    first = await world.ask("list 9901 hep-th")
    assert "120 papers" in first.text and "list 9901 hep-th page 2" in first.text
    [second] = await world.answer(first, "more", proven=True)
    third = await world.ask("list hep-th 9901 page 3")
    listed = [
        line.split()[0]
        for m in (first, second, third)
        for line in m.text.splitlines()
        if line.startswith("hep-th/")
    ]
    assert listed == [f"hep-th/9901{n:03}" for n in range(120, 0, -1)]
    assert (await world.ask("find branes page 4")).status == "error"
    assert "9901 (120)" in (await world.ask("listing")).text
    assert "has 0 new papers" in (await world.ask("list new")).text
    assert "On branes." in (await world.ask("list 9901.abs")).text
    assert "hep-th/9901120" in (await world.ask("similar hep-th/9901001")).text


async def test_references_lead_both_ways(world):
    shelve(world, 1)
    cited = [
        "A. Writer, Branes, part 1, arXiv:hep-th/9901001.",
        "B. Other, A book (Elsewhere, 1980).",
    ]
    id = await world.publish(files={"p.pdf": pdf_of(HOLES, body="Text.", references=cited)})
    refs = await world.ask(f"refs {id}")
    assert "hep-th/9901001: Branes, part 1" in refs.text and "A book" in refs.text
    assert f"\n{id}  " in (await world.ask("cites hep-th/9901001")).text
    assert (await world.ask(f"get {id}.bib")).text.lstrip().startswith("@")


async def test_several_papers_come_in_one_mail_with_what_was_not_found(world):
    holes, graphs = await world.publish(), await world.publish(GRAPHS, category="math.CO")
    reply = await world.ask(f"get {holes}, {graphs} and 2701.00009")
    assert set(reply.files) == {f"{holes}v1-paper.pdf", f"{graphs}v1-paper.pdf"}
    assert "no paper 2701.00009" in reply.words and reply.paper is None


async def test_a_paper_too_large_for_one_mail_comes_in_parts(opened):
    data = os.urandom(200_000)
    async with opened(limits={"reply_bytes": 100_000}) as world:
        id = await world.publish(files={"data.bin": data})
        parts = await world.send(f"get {id}")
        assert len(parts) > 2 and all(len(part.raw) <= 100_000 for part in parts)
        pieces = {name: piece for part in parts for name, piece in part.files.items()}
        assert b"".join(pieces[name] for name in sorted(pieces)) == data
        assert "cat ./data.bin.[0-9][0-9][0-9] > data.bin" in parts[0].text
        assert "has had 1 download" in (await world.ask(f"stats {id}")).text


async def test_downloads_are_counted_once_and_name_no_reader(world):
    id = await world.publish()
    message = compose(f"get {id}", sender=READER)
    await world.deliver(message)
    world.clock.now += 600
    await world.deliver(message)
    await world.ask(f"get {id}.abs", sender=READER)
    events = world.db.execute("SELECT request, left_out FROM usage_events").fetchall()
    assert sorted(events) == [(0, ""), (1, ""), (1, "redelivered")]
    assert READER not in repr(world.db.execute("SELECT * FROM usage_events").fetchall())
    for subject in ("stats", "stats hep-th", f"stats {id} 2027-01", "stats mine", "stats 2027"):
        assert "1 download" in (await world.ask(subject)).words, subject


async def test_a_line_that_subscribe_cannot_use_is_named(world):
    reply = await world.ask("subscribe", "Hello,\nadd hep-th\n\nweekley\ntop 5\n\nThanks,\nAda")
    assert "is not used: weekley" in reply.words and "Ada" not in reply.text
    assert "not understood" not in (await world.ask("subscribe", "math\nweekly\nThanks")).words
