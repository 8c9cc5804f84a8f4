"""DOIs, against a stand-in for DataCite."""

import asyncio

import pytest
from pydantic import ValidationError

from gateway.archive import papers, publishing
from gateway.archive.papers import Metadata
from gateway.archive.publishing import Content
from gateway.doi import registrar
from gateway.errors import OperatorError
from gateway.store.database import scalar, transaction
from tests import datacite
from tests.datacite import PASSWORD, PREFIX, REPOSITORY
from tests.process import free_port
from tests.world import AUTHOR, HOLES, MODERATOR, START, body_of, pdf_of, to

OPERATOR, BASE = "operator@localhost", "https://preprints.example.org"
ORCID = "0000-0002-1825-0097"


@pytest.fixture
async def service(tmp_path, monkeypatch):
    monkeypatch.setattr(registrar, "POLL_SECONDS", 0.01)
    monkeypatch.setattr(registrar, "PACE_SECONDS", 0.001)
    work = registrar.Registrar._work

    async def counted(*given):
        pause = await work(*given)
        counted.rounds += 1
        return pause

    counted.rounds = 0
    monkeypatch.setattr(registrar.Registrar, "_work", counted)
    (tmp_path / "password").write_text(f"\ufeff{PASSWORD}\r\n")
    async with datacite.running() as stand_in:
        yield stand_in


@pytest.fixture
def archive(opened, service):
    def archive(base_url=BASE, **doi):
        login = {"prefix": PREFIX, "repository": REPOSITORY, "password_file": "password"}
        return opened(
            archive={"numbering": "{year}/{number:03}"},
            web={"port": 0, "base_url": base_url},
            doi=login | {"url": service.url} | doi,
        )

    return archive


async def until(condition):
    async with asyncio.timeout(90):
        while not condition():
            await asyncio.sleep(0.01)


async def settled(world):
    """Wait until every paper that is due has been tried."""
    work = registrar.Registrar._work
    enough = work.rounds + 2  # the round that is under way may have missed a new paper
    await until(lambda: work.rounds >= enough)
    await until(lambda: not scalar(world.db, "SELECT 1 FROM dois WHERE due <= ?", world.clock.now))
    return await world.mails()


def add(world, id, imported=False, **fields):
    content = Content(Metadata(f"Paper {id}", ("Emmy Noether",), **fields))
    with transaction(world.db):
        at = START if imported else None
        return publishing.add(world.db, world.site.files, id, content, START, imported_at=at)


async def test_a_doi_follows_its_paper_from_publication_to_removal(archive, service):
    authors = f'Kurt G\\"odel ({ORCID}) (IAS), The ATLAS Collaboration'
    body = body_of(HOLES, Authors=authors, Categories="hep-th", License="cc-by", Keywords="branes")
    async with archive() as world:
        mails = await world.send("put", body, files={"paper.pdf": pdf_of(HOLES)})
        await until(lambda: papers.by_key(world.db, 1).preprint_doi)
        doi = f"{PREFIX}/2027/001"
        assert f"https://doi.org/{doi}" in (mails + await settled(world))[-1].text
        assert f"doi = {{{doi}}}" in (await world.ask("get 2027/001.bib")).text
        made = service.records[doi]
        assert (made["state"], made["url"]) == ("findable", f"{BASE}/abs/2027/001")
        assert made["types"]["resourceTypeGeneral"] == "Preprint"
        person, group = made["creators"]
        assert (person["name"], person["affiliation"]) == ("Gödel, Kurt", [{"name": "IAS"}])
        assert person["nameIdentifiers"][0]["nameIdentifier"] == f"https://orcid.org/{ORCID}"
        assert group["nameType"] == "Organizational"
        assert made["rightsList"][0]["rightsIdentifier"] == "CC-BY-4.0"
        assert {"subject": "branes"} in made["subjects"] and service.puts == 1

        async def after(subject, body="", **options):
            reply = to(options.get("sender", AUTHOR), await world.send(subject, body, **options))
            if reply.status == "confirm":
                await world.answer(reply, "yes")
            await settled(world)
            return service.records[doi]

        made = await after("replace 2027/001", "Title: Entropy of extremal black holes")
        assert (made["version"], made["titles"][0]["title"][-5:]) == ("2", "holes")
        made = await after("published 2027/001 Phys. Rev. D 1 (2027) 2, doi:10.1000/182")
        assert [
            (r["relationType"], r["relatedIdentifier"]) for r in made["relatedIdentifiers"]
        ] == [
            ("IsVersionOf", "10.1000/182"),
            ("HasVersion", f"{BASE}/abs/2027/001v1"),
            ("HasVersion", f"{BASE}/abs/2027/001v2"),
        ]
        made = await after("correct 2027/001", "Keywords: strings", sender=MODERATOR)
        assert {"subject": "strings"} in made["subjects"]
        made = await after("remove 2027/001v1 It has a private note", sender=MODERATOR)
        assert f"{BASE}/abs/2027/001v1" not in repr(made)
        shown = dict(made)
        made = await after("hide 2027/001 A complaint is looked into", sender=MODERATOR)
        assert made["state"] == "registered" and "Gödel" not in repr(made)
        assert await after("unhide 2027/001", sender=MODERATOR) == shown
        made = await after("withdraw 2027/001 Lemma 3 is false")
        assert (made["state"], made["dates"][-1]["dateType"]) == ("findable", "Withdrawn")
        made = await after("remove 2027/001 It is a copy", sender=MODERATOR)
        assert (made["state"], made["url"]) == ("registered", f"{BASE}/abs/2027/001")
        assert not any(word in repr(made) for word in ("Gödel", "ntropy", "branes", "Lemma"))
        assert papers.by_key(world.db, 1).preprint_doi == doi and len(service.records) == 1


@pytest.mark.parametrize("status", [503, 429, None])
async def test_an_outage_loses_nothing_and_is_told_after_an_hour(archive, service, status):
    service.outage = status
    async with archive(**{} if status else {"url": f"http://127.0.0.1:{free_port()}"}) as world:
        add(world, "2027/001")
        assert await settled(world) == []
        assert papers.by_key(world.db, 1).preprint_doi == ""
        with pytest.raises(OperatorError, match="2027/001: "):
            registrar.check(world.db, world.settings)
        for alarms in (1, 0):
            world.clock.now += 3600
            assert [mail.to for mail in await settled(world)] == [OPERATOR] * alarms
    service.outage = None
    async with archive() as world:
        await until(lambda: papers.by_key(world.db, 1).preprint_doi)
        await settled(world)
        assert registrar.check(world.db, world.settings).startswith("1 registered")
        assert not scalar(world.db, "SELECT 1 FROM alarms WHERE trouble LIKE 'doi%'")


async def test_a_wrong_password_is_told_at_once_and_needs_no_restart(archive, service, tmp_path):
    (tmp_path / "password").write_text("wrong")
    async with archive() as world:
        add(world, "2027/001")
        alarm = to(OPERATOR, await settled(world))
        assert "401 Bad credentials" in alarm.words and "wrong" not in alarm.text
        (tmp_path / "password").write_text(PASSWORD)
        world.clock.now += 5
        await until(lambda: service.records)


async def test_a_doi_of_something_else_is_left_alone_and_holds_up_no_other(archive, service):
    theirs = {"state": "findable", "url": "https://example.org/data"}
    service.records[f"{PREFIX}/2027/002"] = dict(theirs)
    async with archive() as world:
        add(world, "2027/001"), add(world, "2027/002")
        assert "is taken by https://example.org/data" in to(OPERATOR, await settled(world)).words
        assert [p.preprint_doi for p in papers.every(world.db)] == [f"{PREFIX}/2027/001", ""]
    assert service.records[f"{PREFIX}/2027/002"] == theirs


async def test_a_lost_answer_and_a_change_in_flight_are_both_made_good(archive, service):
    service.loses_answers = True
    async with archive() as world:
        paper = add(world, "2027/001")
        await settled(world)
        service.loses_answers = False
        service.working.clear()
        world.clock.now += 5
        await until(lambda: service.puts == 2)
        with transaction(world.db):
            publishing.put_notice(world.db, paper.key, "A copy", 1, paper, START)
            world.db.execute("DELETE FROM versions")
        service.working.set()
        await until(lambda: service.records[f"{PREFIX}/2027/001"]["state"] == "registered")
        assert papers.by_key(world.db, 1).preprint_doi == f"{PREFIX}/2027/001"


async def test_a_paper_that_is_removed_first_never_gets_a_doi(archive, service):
    service.outage = 503
    async with archive() as world:
        id = await world.publish()
        await world.confirm(await world.ask(f"withdraw {id} entirely"))
        await settled(world)  # or a late failure would put the retry past the clock's new time
        service.outage, world.clock.now = None, START + 60
        assert AUTHOR not in [mail.to for mail in await settled(world)]
        assert not service.records and "0 waiting" in registrar.check(world.db, world.settings)


async def test_imported_papers_only_if_asked_and_a_restart_sends_only_news(archive, service):
    old = f"{PREFIX}/old.7"
    service.records[old] = {"state": "findable", "url": "https://old.example.org/7"}
    async with archive() as world:
        add(world, "2019/001", imported=True)
        add(world, "2019/002", imported=True, preprint_doi="10.31223/x5abc")
        add(world, "2019/003", imported=True, preprint_doi=old)
        await settled(world)
        assert service.puts == 0
    for settings, puts in [({}, 2), ({"suffix": "ice.{id}"}, 2), ({"base_url": f"{BASE}/new"}, 4)]:
        async with archive(imported=True, **settings) as world:
            await settled(world)
        assert service.puts == puts
    assert {doi: made["url"] for doi, made in service.records.items()} == {
        old: f"{BASE}/new/abs/2019/003",
        f"{PREFIX}/2019/001": f"{BASE}/new/abs/2019/001",
    }


@pytest.mark.parametrize(
    ("doi", "base_url", "said"),
    [
        ({}, None, "base_url"),
        ({}, "http://localhost:8080", "base_url"),
        ({"prefix": ""}, BASE, "doi.prefix"),
        ({"repository": "a:b"}, BASE, "doi.repository"),
        ({"suffix": "ice"}, BASE, "doi.suffix"),
        ({"url": "http://api.example.org"}, BASE, "https://"),
    ],
)
def test_settings_that_would_make_a_bad_doi_are_refused(configure, doi, base_url, said):
    with pytest.raises(ValidationError, match=said):
        configure(doi={"prefix": PREFIX, "repository": "A.B"} | doi, web={"base_url": base_url})
