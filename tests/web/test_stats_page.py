"""/stats."""

from tests.usage.making import at, download, publish


def rows(page):
    return [[cell.text_content() for cell in row] for row in page.html.xpath("//tr")]


async def test_every_year_and_month_is_in_a_table(reader):
    site, db = reader.world.site, reader.world.db
    paper = publish(site, db, at("2019-05-01"))
    download(db, paper, at("2020-03-10"), 3)
    download(db, paper, at("2020-07-01"), 4)
    page = await reader.get("/stats")
    for row in (
        ["2019", "1", "-", "-"],
        ["2020*", "0", "7", "7"],
        ["March*", "0", "3", "3"],
        ["July", "0", "4", "4"],
        ["Total", "0", "7", "7"],
        ["In all", "1", "7", "7"],
    ):
        assert row in rows(page)
    assert "only a part of this time" in page.words


async def test_a_subject_has_one_count_of_papers(reader):
    reader.add("2701.00001", categories=("hep-th",))
    reader.add("2701.00002", categories=("math.AG", "hep-th"))
    whole, subject = await reader.get("/stats"), await reader.get("/stats/hep-th")
    assert whole.html.xpath("//a[@href='/stats/hep-th']/../span/text()") == ["2"]
    assert subject.html.xpath("//dt[.='Papers']/../dd/text()") == ["2"]
    assert "include 1 paper cross-listed" in subject.words
