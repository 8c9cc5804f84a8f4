"""An installation that release 0.1.0 left in mid-work goes on, with its own templates."""

import tarfile
from contextlib import closing
from pathlib import Path

import aiohttp
import pytest

from gateway import config, daemon
from gateway.archive import verifying
from gateway.cli.overrides import check_overrides
from gateway.store.database import connect
from tests.process import free_port
from tests.world import (
    AUTHOR,
    GRAPHS,
    MODERATOR,
    READER,
    Clock,
    World,
    body_of,
    compose,
    pdf_of,
    to,
)

ID = "2701.00001"


@pytest.fixture
async def world(tmp_path):
    with tarfile.open(Path(__file__).with_name("0.1.0.tar.gz")) as bundle:
        for member in filter(tarfile.TarInfo.isfile, bundle):
            (tmp_path / member.name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / member.name).write_bytes(bundle.extractfile(member).read())
    with (tmp_path / "config.toml").open("a") as file:
        port = free_port()
        file.write(f'\n[web]\nport = {port}\nbase_url = "http://127.0.0.1:{port}"\n')
    settings, clock = config.load(tmp_path / "config.toml"), Clock()
    async with daemon.running(settings, clock) as running:
        with closing(connect(settings.database)) as db:
            world = World(running, db, clock)
            mails = await world.mails()
            world.last = {mail.to: mail for mail in mails}
            world.all = mails
            yield world
            assert not [*verifying.database_faults(db), *verifying.index_faults(db)]
            assert not list(verifying.file_faults(db, world.site.files, lambda all, _: all))
            assert not db.execute("SELECT * FROM inbox").fetchall()


async def test_papers_usage_and_queued_mail_go_on(world):
    assert "in " in check_overrides(world.settings)
    assert world.last["queued@example.net"].files and "math" in world.last[READER].text
    assert any(mail.subject.startswith("Daily mailing") for mail in world.all)
    first, second = [await world.ask(f"get {ID}v{n}", sender="new@example.net") for n in (1, 2)]
    assert first.files != second.files and "compliments of the society" in first.text
    assert "5 downloads" in (await world.ask(f"stats {ID}")).words
    assert ID in (await world.ask("find author:Example entropy")).text
    again = compose(f"get {ID}", sender=READER, Message_ID="<once@example.net>")
    assert await world.deliver(again) == []
    assert (await world.ask(f"get {ID}", sender="granted@example.com", proven=False)).files
    await world.ask(f"replace {ID}", "Comments: 9 pages")
    assert [mail.to for mail in await world.run("announce")] == [READER]
    assert await world.run("reports")


async def test_each_stored_version_has_its_pdf_and_its_page(world):
    async with aiohttp.ClientSession(raise_for_status=True) as browser:
        for version in (f"{ID}v1", f"{ID}v2"):
            [mailed] = (await world.ask(f"get {version}")).files.values()
            async with browser.get(f"{world.settings.web.base_url}/pdf/{version}") as answer:
                assert (answer.content_type, await answer.read()) == ("application/pdf", mailed)
            async with browser.get(f"{world.settings.web.base_url}/abs/{version}") as answer:
                assert f"/pdf/{version}" in await answer.text()
        for path in ("", "list/all", "search?q=entropy", "stats", "feed/all", "oai?verb=Identify"):
            async with browser.get(f"{world.settings.web.base_url}/{path}") as answer:
                assert answer.status == 200


async def test_open_tokens_work(world):
    assert (await world.answer(world.last["stranger@example.com"], ""))[0].paper == f"{ID}v1"
    renamed = {"In_Reply_To": world.last["joining@example.com"].message["Message-ID"]}
    assert "gr-qc" in (await world.ask("Hi", "yes", sender="joining@example.com", **renamed)).text
    assert "new owner" in (await world.confirm(world.last["invited@example.net"])).text
    assert "Lemma 3 is false." in (await world.confirm(world.last[AUTHOR])).text


async def test_submissions_under_way_are_finished(world):
    copy = body_of(GRAPHS, Title="A copy")
    notice = to(MODERATOR, await world.send("put", copy, files={"c.pdf": pdf_of(GRAPHS)}))
    assert "submission 1, which is held too" in notice.words
    approved = to("held@example.com", await world.answer(world.last[MODERATOR], "approve"))
    assert list((await world.ask(f"get {approved.paper}")).files) == ["g.pdf"]
    shown = await world.confirm(world.last["draft@example.org"])
    assert shown.status == "confirm" and "Dora Dunn" in shown.text
    published = await world.confirm(shown)
    assert published.paper
    assert "Rotation of young stars" in published.text and "Comments: 4 pages" in published.text
    whole = await world.ask("put 2/2", files={"t.csv": b"1,2"}, sender="parts@example.org")
    assert "s.pdf" in whole.text and "t.csv" in whole.text
