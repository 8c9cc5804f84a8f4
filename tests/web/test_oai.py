import asyncio

import pytest
from oaipmh_scythe import HTTPConfig, Scythe

from gateway.archive import publishing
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
    reader.change(publishing.remove, added[2], "Plagiarism.")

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
    reader.change(publishing.remove, first, "Plagiarism.")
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
