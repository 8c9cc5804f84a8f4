import asyncio
import re
from dataclasses import replace

import pytest
from oaipmh_scythe import HTTPConfig, Scythe

from gateway.archive import publishing, removal
from gateway.config import DAY
from gateway.web import oai

LIST = "verb=ListIdentifiers&metadataPrefix=oai_dc"


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(oai, "BATCH", 2)


@pytest.mark.parametrize("method", ["GET", "POST"])
async def test_a_real_harvester_gets_records_sets_and_deletions(reader, method):
    added = [reader.add(f"math/990100{n}", categories=("math.AG", "hep-th")) for n in range(1, 6)]
    reader.add(categories=("math-ph",))
    reader.change(removal.remove, added[2], "Plagiarism.")

    def harvest():
        with Scythe(f"{reader.origin}/oai", http_config=HTTPConfig(http_method=method)) as scythe:
            assert scythe.identify().deletedRecord == "persistent"
            assert [f.metadataPrefix for f in scythe.list_metadata_formats()] == ["oai_dc"]
            assert {"math", "math.AG"} <= {s.setSpec for s in scythe.list_sets()}
            assert len(list(scythe.list_identifiers())) == 6
            one = scythe.get_record("oai:localhost:math/9901001")
            return one, list(scythe.list_records(set_="math"))

    one, records = await asyncio.to_thread(harvest)
    assert [r.header.identifier for r in records] == [f"oai:localhost:{p.id}" for p in added]
    assert [r.deleted for r in records] == [False, False, True, False, False]
    assert one.header.setSpecs == ["hep-th", "math", "math.AG"]
    assert one.metadata["title"] == ["Black holes"]
    assert one.metadata["identifier"] == [f"{reader.origin}/abs/math/9901001"]


async def test_dates_are_inclusive_and_are_those_of_the_last_change(reader):
    first = reader.add()
    reader.world.clock.now += DAY
    reader.add("2701.00002")

    async def found(span):
        answer = await reader.get(f"/oai?{LIST}&{span}")
        return "".join(node.text[-1] for node in answer.xml.iter("{*}identifier"))

    assert await found("until=2027-01-05") == "1"
    assert await found("from=2027-01-06&until=2027-01-06") == "2"
    assert await found("from=2027-01-05T12:00:00Z&until=2027-01-05T12:00:00Z") == "1"
    assert await found("until=2027-01-05T11:59:59Z") == ""
    reader.change(publishing.withdraw, first, "Wrong.")
    assert await found("from=2027-01-06") == "12"


async def test_a_change_during_a_harvest_loses_and_repeats_nothing(reader):
    first, *_ = [reader.add(f"2701.0000{n}") for n in (1, 2, 3, 4)]
    token = (await reader.get(f"/oai?{LIST}")).xml.findtext(".//{*}resumptionToken")
    reader.change(removal.remove, first, "Plagiarism.")
    rest = (await reader.get(f"/oai?verb=ListIdentifiers&resumptionToken={token}")).xml
    assert [node.text[-1] for node in rest.iter("{*}identifier")] == ["3", "4"]
    assert rest.findtext(".//{*}resumptionToken") == ""


async def test_each_mistake_gets_the_protocols_error(reader):
    reader.add()
    for query, code in {
        "": "badVerb",
        "verb=Identify&verb=Identify": "badVerb",
        "verb=Identify&%3C=1": "badArgument",
        "verb=ListRecords": "badArgument",
        f"{LIST}&set=a&set=b": "badArgument",
        f"{LIST}&set=a%20b": "badArgument",
        f"{LIST}&set=": "badArgument",
        "verb=ListRecords&metadataPrefix=oai%20dc": "badArgument",
        "verb=ListMetadataFormats&identifier=%25zz": "badArgument",
        f"{LIST}&from=2027-02-30": "badArgument",
        f"{LIST}&from=2027-01-02&until=2027-01-01": "badArgument",
        f"{LIST}&from=2027-01-01&until=2027-01-09T00:00:00Z": "badArgument",
        f"{LIST}&resumptionToken=1,0,1,": "badArgument",
        "verb=ListRecords&resumptionToken=%00%22%3C": "badResumptionToken",
        "verb=ListRecords&metadataPrefix=marc": "cannotDisseminateFormat",
        "verb=GetRecord&metadataPrefix=oai_dc&identifier=2701.00001": "idDoesNotExist",
        "verb=ListMetadataFormats&identifier=oai:localhost:2701.00002": "idDoesNotExist",
        f"{LIST}&set=hep": "noRecordsMatch",
    }.items():
        answer = (await reader.get(f"/oai?{query}")).xml
        assert answer.find("{*}error").get("code") == code, query
        assert bool(answer.find("{*}request").attrib) == (code not in ("badVerb", "badArgument"))


async def test_any_category_is_a_valid_set(reader):
    for number in (1, 2, 3):
        reader.add(f"2701.0000{number}", categories=("Géologie", "R&D~1"))
    listed = (await reader.get("/oai?verb=ListSets")).xml
    specs = {node[1].text: node[0].text for node in listed.iter("{*}set")}
    assert all(re.fullmatch(r"[A-Za-z0-9_.!~*'()-]+", spec) for spec in specs.values())

    def harvest(spec):
        with Scythe(f"{reader.origin}/oai") as scythe:
            return [header.setSpecs for header in scythe.list_identifiers(set_=spec)]

    ours = [specs["Géologie"], specs["R&D~1"]]
    for spec in ours:
        assert await asyncio.to_thread(harvest, spec) == [ours] * 3


async def test_a_sets_harvester_hears_that_a_paper_has_left_and_come_back(reader):
    paper, world = reader.add(categories=("math.AG",)), reader.world

    async def status(spec):
        query = f"verb=ListRecords&metadataPrefix=oai_dc&from=2027-01-06{spec}"
        [record] = (await reader.get(f"/oai?{query}")).xml.iter("{*}record")
        assert len(record) == (1 if record[0].get("status") else 2)
        return record[0].get("status")

    publishing.amend(world.db, replace(paper, categories=("math.CO",)), world.clock.now + DAY)
    assert await status("&set=math.AG") == "deleted"
    assert [await status(spec) for spec in ("", "&set=math", "&set=math.CO")] == [None] * 3
    publishing.amend(world.db, paper, world.clock.now + DAY)
    assert await status("&set=math.AG") is None
