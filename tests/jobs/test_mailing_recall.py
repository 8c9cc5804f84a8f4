"""A paper that is removed leaves the mailings that have not gone."""

import asyncio
from dataclasses import replace

import pytest

from gateway import notices
from gateway.archive import announcements, papers, people, publishing, removal, subscriptions
from gateway.archive.publishing import Content
from gateway.jobs import announce, mailing
from gateway.jobs.run import Run
from gateway.message import compose
from gateway.queue import outbox
from gateway.store import database
from gateway.store.database import column, transaction
from tests.jobs.test_announce import sections
from tests.jobs.test_ranked_mailing import add
from tests.world import MODERATOR, READER, Mail
from tests.world import compose as written

WORDS = (b"Libellous", b"Name2", b"2701.00002")
READERS = [f"{n}@example.net" for n in range(5)]


@pytest.fixture
async def world(world):
    """Nothing is delivered of what the mailing queues, as if the relay had refused it."""
    world.db.execute(
        """CREATE TRIGGER refuse AFTER INSERT ON outbox WHEN new.lane >= 2
           BEGIN UPDATE outbox SET due = NULL WHERE id = new.id; END"""
    )
    mine = add(world, 9, "Old", new=False)
    for n, title in enumerate(("First", "Libellous claims", "Third"), 1):
        add(world, n, title, cites=[9])
    for address in READERS:
        subscriptions.choose(world.db, address, ["all", "cites:mine"])
        people.add_owner(world.db, mine.key, address, quiet=True)
    subscriptions.choose(world.db, READER, ["find:libellous"])
    return world


def queued(world):
    numbers = column(world.db, "SELECT id FROM outbox WHERE lane >= 2")
    streams = (compose.stream(outbox.show(world.db, n), world.site.files.path) for n in numbers)
    return [Mail(b"".join(stream)) for stream in streams]


async def handled(world, message):
    await world.hand_in(message)
    async with asyncio.timeout(30):
        while column(world.db, "SELECT 1 FROM inbox"):
            await asyncio.sleep(0.005)


def remove(world, id="2701.00002"):
    paper = papers.by_id(world.db, id)
    with transaction(world.db):
        notices.recall(world.db, world.site, [paper], world.clock.now)
        removal.remove(world.db, world.site.files, paper, "No", world.clock.now)


def check(world):
    with transaction(world.db):
        world.site.files.sweep(world.db)
    mails = queued(world)
    assert [mail.to for mail in mails] == READERS
    for mail in mails:
        html = mail.message.get_body(("html",)).get_content()
        assert sections(mail)[0] == ["1", "3"] and mail.text.count("is cited by") == 2
        assert html.count("Cites your paper") == 2 and "Third" in html and "\0" not in html
    for data in (*world.stored(), *(mail.raw for mail in mails)):
        assert not any(word in data for word in WORDS)


@pytest.mark.parametrize("command", ["remove", "hide"])
async def test_the_rest_of_a_queued_mailing_stays(world, command):
    announce.run(Run(world.site, world.db, world.clock.now))
    line = f"{command} 2701.00002 It is libel"
    await handled(world, written(line, sender=MODERATOR))
    if command == "remove":
        assert len(queued(world)) == 6 and "Libellous" in queued(world)[0].text
        [token] = column(world.db, "SELECT token FROM confirmations")
        await handled(world, written(f"Re: confirm {token}", "yes", sender=MODERATOR))
    check(world)
    remove(world, "2701.00001")
    assert sections(queued(world)[0])[0] == ["3"]
    remove(world, "2701.00003")
    assert queued(world) == []


@pytest.mark.parametrize(("removed", "left"), [(1, ["1", "2", "3"]), (2, ["1", "3"])])
async def test_a_removed_version_goes_only_if_it_is_the_one_shown(world, removed, left):
    paper = papers.by_id(world.db, "2701.00002")
    with transaction(world.db):
        content = Content(replace(paper.metadata, comments="v2"), ())
        publishing.put_version(world.db, world.site.files, paper.key, 2, content, 0, 0)
    announce.run(Run(world.site, world.db, world.clock.now))
    with transaction(world.db):
        notices.recall(world.db, world.site, [papers.history(world.db, paper.key)[removed - 1]], 0)
    assert sorted(sections(queued(world)[0])[0]) == left


@pytest.mark.parametrize("moment", ["before it is stored", "between two readers"])
async def test_a_mailing_that_is_being_queued_goes_on_without_it(world, monkeypatch, moment):
    monkeypatch.setattr(announce, "BATCH", 2)
    monkeypatch.setattr(database, "AHEAD", 2)
    select, at = mailing.MailingRun._select, READERS[0 if "before" in moment else 2]

    def meanwhile(self, address):
        if address == at and papers.by_id(world.db, "2701.00002").state != "removed":
            remove(world)
        return select(self, address)

    monkeypatch.setattr(mailing.MailingRun, "_select", meanwhile)
    assert "to 5 subscribers" in announce.run(Run(world.site, world.db, world.clock.now))
    assert announcements.unfinished(world.db) is None
    check(world)


@pytest.mark.parametrize(
    "layout",
    [
        "-" * 78
        + "\n\\\\\npreprint:{0.id}\nDate: today\n\nTitle: {0.title}\n\\\\\n  {0.abstract}\n",
        "* {0.title} ({0.id})\nBy: {0.authors[0]}\n{0.abstract}\n",
    ],
)
async def test_a_mailing_that_the_first_release_queued_loses_it_too(world, layout):
    shown = [papers.by_id(world.db, f"2701.0000{n}") for n in (1, 2, 3)]
    texts = [*map(layout.format, shown), "%-" * 39]
    first, second, third, rule = map(compose.quoted_printable, texts)
    digest = world.site.files.save("", first + second + third + rule).digest
    starts = {"both": 0, "only": len(first)}
    ends = {"both": len(first + second + third), "only": len(first + second)}
    for name, start in starts.items():
        excerpt = compose.Excerpt(digest, start, ends[name] - start)
        message = compose.OutgoingMessage(f"{name}@b.org", "", "", "daily", excerpts=[excerpt])
        with transaction(world.db):
            world.site.outbox.post(world.db, message, world.clock.now)
    remove(world)
    [mail] = queued(world)
    assert mail.raw.endswith(first + third)
    remove(world, "2701.00003")
    assert queued(world)[0].raw.endswith(first)
