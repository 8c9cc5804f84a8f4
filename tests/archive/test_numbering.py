"""A series' own numbers, wherever an id is written."""

import asyncio
import json
import re
from datetime import UTC, datetime

import aiohttp
import pytest
from pydantic import ValidationError

from gateway import identifiers
from gateway.archive import citation_keys, numbering, papers, publishing, references
from gateway.archive.papers import Metadata
from gateway.archive.publishing import Content
from gateway.models.router import Router
from tests.cli.test_operating import shell
from tests.process import free_port
from tests.world import GRAPHS, HOLES, READER, START, pdf_of

YEARLY, REPORTS, DAY = "{year}/{number:03}", "TR-{year}-{number:02}", 86400


def imported(db, site, id, year=2027, month=1):
    content = Content(Metadata(f"Old paper {id}", ("Emmy Noether",), categories=("hep-th",)))
    at = int(datetime(year, month, 2, tzinfo=UTC).timestamp())
    return publishing.add(db, site.files, id, content, START, imported_at=at)


@pytest.mark.parametrize(
    ("pattern", "there", "first", "next_year"),
    [
        (None, ["2701.04512", "2701.00001"], "2701.00002", "2801.00001"),
        (YEARLY, ["2026/250", "2027/9", "2027/012", "2027/099a"], "2027/013", "2028/001"),
        (REPORTS, ["tr-2027-99", "TR-2027-100"], "TR-2027-101", "TR-2028-01"),
        ("{number}/{yy}", ["7/27", "90/26"], "8/27", "1/28"),
        ("{number}", ["999", "4546", "2701.00001", "9000-b"], "4547", "4547"),
    ],
)
def test_a_series_goes_on_from_its_highest_number(db, site, pattern, there, first, next_year):
    for id in there:
        imported(db, site, id)
    assert numbering.next_id(db, pattern, START) == first
    assert numbering.next_id(db, pattern, START + 365 * DAY) == next_year


@pytest.mark.parametrize(
    "pattern",
    [
        *("", "{year}", "{number}{number}", "{Year}/{number}", "{number:3}", "{month}.{number}"),
        *(
            "TR {number}",
            "../{number}",
            "a//{number}",
            "{number}-TR",
            "{year}v{number}",
            "é{number}",
        ),
    ],
)
def test_a_numbering_that_would_not_work_is_refused(configure, pattern):
    with pytest.raises(ValidationError, match=r"archive\.numbering"):
        configure(archive={"numbering": pattern})


@pytest.mark.parametrize(
    ("pattern", "id", "spellings"),
    [
        (YEARLY, "2027/001", ["1", "001", "2027/1", "preprint:2027/001v1", "2027_001v1.pdf"]),
        (YEARLY, "2026/050", ["50", "https://example.org/abs/2026/050"]),
        (REPORTS, "TR-2027-01", ["1", "tr-2027-1", "TR2027-01", "2027-01", "TR–2027–01.abs"]),
        ("WP{yy}-{number:02}", "WP27-03", ["3", "WP-27-03", "27/3"]),
    ],
)
def test_an_id_is_found_however_it_is_written(db, site, pattern, id, spellings):
    imported(db, site, id)
    for word in spellings:
        assert papers.find(db, identifiers.parse(word, "preprint", pattern), START).id == id


@pytest.mark.parametrize(
    ("there", "text", "command"),
    [
        ("2019/004", "Could you send me 2019/004, please?", "get 2019/004"),
        ("2019/004", "please send paper 2019/004v2 and 2020/11", "get 2019/004v2 2020/11"),
        ("12/2019", "please send me paper 12/2019", "get 12/2019"),
        ("TR-2019-04", "I would like a copy of TR 2019–04.", "get TR-2019-04"),
        ("TR-2019-04", "How often was tr-2019-04 downloaded?", "stats tr-2019-04"),
        ("2019-04", "On 2027-01-04 I asked for 2019-04. Please send it.", "get 2019-04"),
        ("4546", "Could you send me 4546, please?", "get 4546"),
        ("4546", "Please list the papers from 2019", "list 2019"),
        ("2019/004", "Please list the papers from 2005", "list year:2005"),
        ("2019/004", "Please list the papers from May 2020", "list 2020-05"),
    ],
)
def test_plain_words_know_the_ids_that_are_here(db, site, there, text, command):
    imported(db, site, there)
    router = Router.load(numbering.id_pattern(site.settings))
    route = router.route("", text, has_document=False, categories={}, now=START)
    assert (f"{route.command} {route.arguments}", route.sure) == (command, True)


@pytest.mark.parametrize(
    ("reference", "cited"),
    [
        ("See preprint:2027/001v2 for details.", "2027/001"),
        ("Anonymous, preprint: 4546 (2020).", "4546"),
        ("E. Noether, Report 2027/001, 2027.", "2027/001"),
        ("E. Noether, Tech. Rep. TR–2027–01.", "TR-2027-01"),
        ("E. Noether, https://example.org/abs/TR-2027-01v1.", "TR-2027-01"),
        ("E. Noether, https://example.org/pdf/2027/001.pdf", "2027/001"),
        ("A. Other, Tech. Rep. TR-2027-01, MIT.", None),
        ("A. Other, Cryptology ePrint Archive 2027/001.", None),
        ("E. Noether, Math. Ann. 12, 4546 (1921).", None),
        ("E. Noether, Report 2027/0011.", None),
    ],
)
def test_a_reference_needs_our_prefix_or_the_papers_author(db, site, reference, cited):
    content = Content(Metadata("Citing"), bibliography=(reference,), prefix="preprint")
    citing = publishing.add(db, site.files, "2701.00001", content, START)
    keys = {id: imported(db, site, id).key for id in ("2027/001", "TR-2027-01", "4546")}
    works = citation_keys.works([reference], "preprint")
    for found in (references.of(db, citing.key), references.resolve(db, works)):
        assert [one.cited for one in found] == [keys.get(cited)]


@pytest.mark.parametrize(("pattern", "both"), [(None, "2005.00001"), (YEARLY, "2005/001")])
async def test_list_takes_a_year(opened, pattern, both):
    async with opened(archive={"numbering": pattern}) as world:
        dates = {"2019/001": (2019, 6), "2005/001": (2005, 3), "2005.00001": (2020, 5)}
        for id, date in (dates | {"2007/001": (2007, 1), "1988/001": (1988, 2)}).items():
            imported(world.db, world.site, id, *date)
        for period, id in {
            "2019": "2019/001",
            "hep-th 2019.abs": "2019/001",
            "2007": "2007/001",
            "2005": both,
            "year:2005": "2005/001",
            "2020-05": "2005.00001",
            "1988-2": "1988/001",
        }.items():
            assert re.findall(r"Old paper (\S+)", (await world.ask(f"list {period}")).text) == [id]
        assert (await world.ask("list 2019")).subject == "Papers in 2019"
        assert "2020-05 (1)" in (await world.ask("listing")).text


@pytest.mark.parametrize(
    ("pattern", "id"), [(YEARLY, "2027/001"), ("{year}-{number:02}", "2027-01")]
)
async def test_a_number_works_everywhere_and_outlives_its_setting(opened, tmp_path, pattern, id):
    pdf, port = pdf_of(HOLES), free_port()
    async with opened(archive={"numbering": pattern}) as world:
        assert await world.publish(files={"paper.pdf": pdf}) == id
        assert (await world.ask("get 1")).files == {"paper.pdf": pdf}
        assert f"    get {id}\n" in (await world.ask("help get")).text
        assert (await world.ask(f"stats {id}")).paper == f"{id}v1"
    async with opened(archive={"numbering": REPORTS}, web={"port": port}) as world:
        await world.mails()  # those of the first run
        other = await world.publish(GRAPHS, files={"paper.pdf": pdf_of(GRAPHS)}, category="math.CO")
        assert other == "TR-2027-01"
        assert (await world.ask(f"replace {id}", "Comments: 3 pages")).paper == f"{id}v2"
        asked = await world.ask("Request", f"Could you send me {id}, please?", sender=READER)
        assert asked.files == {"paper.pdf": pdf}
        assert f"{id.replace('/', '_')}v2-paper.pdf" in (await world.ask(f"get {id} {other}")).files
        assert f"@misc{{preprint:{id}," in (await world.ask(f"get {id}.bib")).text
        assert HOLES["Title"] in (await world.ask(f"find {id}")).words
        async with aiohttp.ClientSession(f"http://127.0.0.1:{port}", raise_for_status=True) as http:

            async def page(path):
                return await (await http.get(path)).read()

            for path in ("/pdf/%s", "/pdf/%sv1.pdf", "/src/%s", "/src/%sv1", "/src/%sv1/paper.pdf"):
                assert await page(path % id) == pdf
            listed = await page("/oai?verb=ListIdentifiers&metadataPrefix=oai_dc")
            name = re.search(r"<identifier>(.*?)<", listed.decode())[1]
            record = f"/oai?verb=GetRecord&metadataPrefix=oai_dc&identifier={name}"
            for path in (f"/abs/{id}", f"/abs/{id}v1", f"/search?q={id}", "/feed", record):
                assert HOLES["Title"].encode() in await page(path)
            assert f"/abs/{id}".encode() in await page("/sitemap1.xml")
    moved = tmp_path / "moved"
    await asyncio.to_thread(shell, tmp_path, "export", moved / "first")
    await asyncio.to_thread(shell, moved, "import", moved / "first")
    await asyncio.to_thread(shell, moved, "export", moved / "second")
    again = map(json.loads, next(moved.glob("second/*.jsonl")).read_text().splitlines())
    assert [(r["id"], r["submitted_here"]) for r in again] == [(id, True), (other, True)]
