"""What the pages, feeds and harvesters say of one paper and its versions."""

import feedparser

from gateway.archive import publishing
from gateway.archive.publishing import Content
from gateway.config import DAY
from gateway.documents.names import Author

PDF = b"%PDF-1.4\n" + bytes(2000)
ORCID = "0000-0002-1825-0097"


def revise(reader, paper, **content):
    file = reader.world.site.files.save("a.pdf", PDF + bytes(paper.latest))
    return reader.change(publishing.add_version, paper, Content(paper.metadata, (file,), **content))


async def test_each_version_lists_its_own_references(reader):
    reader.add("hep-th/9901001", title="An old paper")
    first = reader.add(files={"a.pdf": PDF}, bibliography=("A. Ash, hep-th/9901001.",))
    revise(reader, first, text="New", bibliography=("B. Birch, Nature 1, 2.",))
    old, new = [(await reader.get(f"/abs/2701.00001v{n}")).words for n in (1, 2)]
    assert "An old paper" in old and "Birch" not in old
    assert "An old paper" not in new and "Birch" in new

    reader.world.db.execute("DELETE FROM earlier_references")  # as in the first release
    old = (await reader.get("/abs/2701.00001v1")).words
    assert "for the latest version only" in old and "Birch" not in old


async def test_a_withdrawals_reason_outlasts_a_later_version(reader):
    revise(reader, reader.change(publishing.withdraw, reader.add(), "A sign error."))
    for version in ("", "v1", "v2"):
        words = (await reader.get(f"/abs/2701.00001{version}")).words
        assert "A sign error." in words and "is withdrawn" not in words


async def test_a_feed_has_the_replacement_of_an_old_paper(reader):
    old, *_ = [reader.add(f"2701.{number:05}") for number in range(1, 53)]
    elsewhere = reader.add("2701.00099", categories=("math.AG",))
    reader.world.clock.now += DAY
    revise(reader, old), revise(reader, elsewhere)
    entries = feedparser.parse((await reader.get("/feed/hep-th")).body).entries
    assert [entry.id[-2:] for entry in entries] == ["01", *(f"{n:02}" for n in range(52, 3, -1))]
    assert entries[0].summary.startswith("Version 2.")


async def test_scholar_finds_the_pdf_beside_the_abstract(reader):
    for id in ("2701.00001", "hep-th/9901001", "2027/001"):
        reader.add(id, files={"a.pdf": PDF})
        page = await reader.get(f"/abs/{id}")
        [url] = page.html.xpath("//meta[@name='citation_pdf_url']/@content")
        assert url.rpartition("/")[0] == f"{reader.origin}/abs/{id}".rpartition("/")[0]
        assert (await reader.get(url)).body == PDF
    assert reader.counts.requests == 3


async def test_people_keywords_and_dois_reach_readers_and_machines(reader):
    cy = Author("Cy van Dam", "van Dam", "Cy", orcid=ORCID, affiliation="Leiden University")
    reader.add(
        authors=(cy.name, "D0 Collaboration"),
        author_details=(cy, Author("D0 Collaboration", group=True)),
        keywords=("firn", "ice cores"),
        funding="ERC 101",
        msc_class="86A40",
        preprint_doi="10.5555/own",
        doi="10.1000/journal",
    )
    reader.add("2701.00002", authors=("Al van Dam", "Cy Young"))
    page = await reader.get("/abs/2701.00001")
    tags = [(tag.get("name", "")[9:], tag.get("content")) for tag in page.html.iter("meta")]
    assert [value for name, value in tags if name.startswith("author")] == [
        "van Dam, Cy",
        "Leiden University",
        f"https://orcid.org/{ORCID}",
        "D0 Collaboration",
    ]
    assert {("doi", "10.5555/own"), ("keywords", "firn; ice cores")} <= set(tags)
    links = page.html.xpath("//article//a[contains(@href, '/search')]/@href")
    assert len(links) == 4
    for link in links:
        assert (await reader.get(link)).html.xpath("//h3/a/@href") == ["/abs/2701.00001"]
    record = await reader.get("/oai?verb=ListRecords&metadataPrefix=oai_dc")
    for fact in ("Leiden University", "ice cores", "ERC 101", "86A40", "/own", "/journal"):
        assert fact in page.words and fact in record.text
    feed = await reader.get("/feed/all")
    assert all(ORCID in answer.text for answer in (page, record, feed))
