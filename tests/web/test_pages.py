import asyncio
import os
import shutil
from dataclasses import replace

import feedparser
import pytest
from lxml import html

from gateway.archive import corrections, overlap, publishing, removal
from gateway.archive.corrections import Correction
from gateway.config import DAY
from gateway.web import pages
from tests.world import AUTHOR, GRAPHS, HOLES, body_of, pdf_of

PDF = b"%PDF-1.4\n" + bytes(2000)
MARKUP = '<script>alert(1)</script> "><img src=x> ]]> &amp; {{ 7*7 }}'


async def test_an_abstract_page_has_all_that_a_reader_and_google_scholar_need(reader):
    reader.add("hep-th/9901001", title="An old paper")
    paper = reader.add(
        files={"a.pdf": PDF},
        authors=("Ada Example", r"Paul Erd\H{o}s"),
        doi="10.1000/x",
        bibliography=("A. Ash, hep-th/9901001.", "B. Birch, Nature 1, 2. E-mail: ada@example.org"),
    )
    page = await reader.get("/abs/2701.00001")
    tags = [(m.get("name"), m.get("content")) for m in page.html.iter("meta")]
    assert {
        ("citation_title", "Black holes"),
        ("citation_author", "Paul Erdős"),
        ("citation_publication_date", "2027/01/05"),
        ("citation_pdf_url", f"{reader.origin}/abs/2701.00001v1.pdf"),
        ("citation_doi", "10.1000/x"),
    } <= set(tags)
    for words in (paper.abstract, "An old paper", "B. Birch", "@misc{preprint:2701.00001"):
        assert words in page.words
    assert "ada@" not in page.text
    assert "Cited by 1 paper" in (await reader.get("/abs/hep-th/9901001")).words
    assert "Black holes" in (await reader.get("/cites/hep-th/9901001")).words
    chart = (await reader.get("/abs/2701.00001")).html.find(".//svg")
    assert "2027-01: 1 view, 0 downloads" in chart.text_content()


async def test_versions_withdrawal_and_removal_show_as_they_are(reader):
    first = reader.add(files={"a.pdf": PDF})
    better = publishing.Content(replace(first.metadata, title="Grey holes"))
    second = reader.change(publishing.add_version, first, better)
    assert "The latest is version 2" in (await reader.get("/abs/2701.00001v1")).words
    assert (await reader.get("/abs/2701.00001v3")).status == 404
    third = reader.change(publishing.withdraw, second, "A sign error.")
    assert "withdrawn. A sign error." in (await reader.get("/abs/2701.00001v1")).words
    assert (await reader.get("/pdf/2701.00001")).status == 404
    assert (await reader.get("/pdf/2701.00001v1")).body == PDF

    reader.change(removal.remove, third, "Plagiarism.")
    for path in ("/abs/2701.00001", "/pdf/2701.00001v1", "/src/2701.00001v1/a.pdf"):
        page = await reader.get(path)
        assert page.status == 410 and "Plagiarism." in page.words and "holes" not in page.words
    for path in ("/list/all", "/feed/all", "/search?q=holes", "/stats", "/sitemap1.xml"):
        assert "/abs/" not in (await reader.get(path)).text


async def test_a_removed_version_and_a_correction_are_on_the_record(reader):
    first = reader.add(files={"a.pdf": PDF})
    second = reader.change(publishing.add_version, first, publishing.Content(first.metadata))
    mended, noted = replace(first.metadata, title="Grey"), Correction(2, 0, True, ("title",))
    corrections.correct(
        reader.world.db, reader.world.site.files, second, mended, overlap.sketch("", "", ""), noted
    )
    reader.change(removal.remove_version, first, "It names <b>patients</b>.")
    words = (await reader.get("/abs/2701.00001")).words
    assert "Version 1, removed" in words and "a moderator on 1 January 1970: title" in words
    for path in ("/abs/2701.00001v1", "/pdf/2701.00001v1"):
        page = await reader.get(path)
        assert page.status == 410 and "&lt;b&gt;patients" in page.text


async def test_held_papers_and_owners_do_not_show(reader):
    world = reader.world
    id = await world.publish(HOLES)
    files, body = {"a.pdf": pdf_of(GRAPHS)}, body_of(GRAPHS, Categories="math.CO")
    mails = await world.send("put", body, files=files, sender="new@example.net")
    assert "held" in [mail.status for mail in mails]
    records = "/oai?verb=ListRecords&metadataPrefix=oai_dc"
    for path in ("/", f"/abs/{id}", "/list/all", "/feed/all", records, "/search?q=holes+OR+graphs"):
        text = (await reader.get(path)).text
        assert HOLES["Title"] in text
        assert not any(secret in text for secret in (GRAPHS["Title"], AUTHOR, "new@", "operator@"))


async def test_what_authors_and_readers_write_stays_text(reader):
    odd = MARKUP + " \0\x0b\ufffe"
    fields = dict.fromkeys(("title", "abstract", "comments", "journal_ref", "doi", "license"), odd)
    reader.add(authors=(odd,), files={odd.replace("/", ""): b"x"}, bibliography=(odd,), **fields)
    for path in ("/", "/abs/2701.00001", "/list/hep-th", "/search?q=%22%3E%3Cscript%3Ealert"):
        page = await reader.get(path)
        assert MARKUP in page.words
        assert not page.html.xpath("//script | //img | //@style")
        assert "default-src 'none'" in page.headers["Content-Security-Policy"]
    for path in ("/feed/hep-th", "/oai?verb=ListRecords&metadataPrefix=oai_dc"):
        assert MARKUP in "".join((await reader.get(path)).xml.itertext())


async def test_listings_go_by_category_group_month_and_page(reader):
    for number in range(1, 53):
        reader.add(f"2701.{number:05}", categories=("math.AG",))
    reader.world.clock.now += 30 * DAY
    reader.add("2702.00001", categories=("math.CO", "hep-th"))

    async def count(path):
        return len((await reader.get(path)).html.xpath("//main//h3"))

    assert await count("/list/hep-th") == await count("/list/math?in=2027-02") == 1
    assert await count("/list/MATH.ag") == 50
    [onward] = (await reader.get("/list/math?in=2027-01")).html.xpath("//a[@rel='next']/@href")
    assert await count(f"/list/math{onward}") == 2
    second = await reader.get(f"/list/math{onward}")
    assert "Page 2 of 2" in second.html.xpath("string(//h1/following-sibling::p)")
    [first] = second.html.xpath("//a[@rel='first']/@href")
    assert (await reader.get(f"/list/math{first}")).html.xpath("//a[@rel='last']/@href") == [onward]
    assert "0 papers" in (await reader.get("/list/cs.LG")).words
    assert "Did you mean hep-th" in (await reader.get("/list/hepth")).words


async def test_search_takes_the_queries_of_mail_and_numbers(reader):
    reader.add()
    reader.add("2701.00002", title="Bell's spin-glass", authors=("Emmy Noether",))
    for query in ("Bell's+spin-glass", "author:noether+year:2027", "preprint:2701.00002"):
        found = (await reader.get(f"/search?q={query}")).html.xpath("//h3/a/@href")
        assert found == ["/abs/2701.00002"]
    assert "Nothing was found" in (await reader.get("/search?q=%22*")).words
    assert "four digits" in (await reader.get("/search?q=year:x")).words


async def test_a_search_has_links_that_sort_it_and_take_it_to_full_texts(reader):
    old = reader.add(title="Holes")
    reader.change(publishing.add_version, old, publishing.Content(old.metadata, text="<b>Holes"))
    reader.add("2701.00002")

    async def follow(label):
        [link] = (await reader.get("/search?q=holes")).html.xpath(f"//a[.='{label}']/@href")
        return (await reader.get(f"/search{link}")).html

    for label, first in (("Best match", "1"), ("Newest", "2"), ("Oldest", "1")):
        page = await follow(label)
        assert page.xpath("//h3/a/@href")[0][-1] == first
        assert page.xpath("//a[@aria-current]/text()") == [label]
    [snippet] = (await follow("Search full texts →")).find_class("snippet")
    assert (snippet.text, snippet.findtext("mark")) == ("<b>", "Holes")


async def test_wrong_addresses_get_a_page_that_says_so(reader):
    reader.add()
    paths = """/nowhere /abs /abs/1 /abs/2701.00009 /abs/%00%ff /abs/arXiv:2701.00001 /pdf/ /src/x/y
        /src/2701.00001 /list/all?page=2 /list/all?page=-1 /list/all?page=99999999999999999999
        /list/all?in=May /feed/nothing /stats/%ff /sitemap2.xml /unsubscribe/"""
    for path in paths.split():
        page = await reader.get(path)
        assert page.status == 404 and "Not found" in page.words, path
    assert (await reader.get("/abs/2701.00001", "POST")).status == 405


async def test_an_empty_archive_has_all_its_pages(reader):
    for path in ("/", "/list/all", "/search", "/stats", "/stats/math", "/feed/all", "/robots.txt"):
        assert (await reader.get(path)).status == 200, path
    assert "archive@localhost" in (await reader.get("/")).words


async def test_every_link_works_under_a_path_prefix(browsing):
    async with browsing("/pre/prints") as reader:
        reader.add("math/9901001", files={"a.pdf": PDF, "a b.tex": b"x"}, categories=("math.AG",))
        seen, waiting = set(), {"/pre/prints", "/pre/prints/search"}
        while waiting:
            seen.add(path := waiting.pop())
            page = await reader.get(path)
            assert page.status == 200 and path.startswith("/pre/prints"), path
            if page.headers["Content-Type"].startswith("text/html"):
                tree = html.make_links_absolute(page.html, reader.origin + path)
                links = {link.removeprefix(reader.origin) for *_, link, _ in tree.iterlinks()}
                waiting |= {link for link in links - seen if not link.startswith("mailto:")}
        assert "/pre/prints/src/math/9901001v1/a%20b.tex" in seen
        assert (await reader.get("/abs/math/9901001")).status == 200  # as some proxies pass it on


async def test_feedparser_reads_a_feed(reader):
    reader.add(title="Spin < 2 & more")
    reader.add("2701.00002", categories=("math.AG",))
    feed = await asyncio.to_thread(feedparser.parse, f"{reader.origin}/feed/hep-th")
    [entry] = feed.entries
    assert (feed.bozo, feed.version) == (False, "atom10")
    assert (entry.title, entry.author) == ("Spin < 2 & more", "Ada Example")
    assert entry.link == f"{reader.origin}/abs/2701.00001"


async def test_robots_txt_leads_to_every_paper(reader, monkeypatch):
    monkeypatch.setattr(pages, "SITEMAP", 2)
    wanted = [f"{reader.origin}/abs/{reader.add(f'2701.{n:05}').id}" for n in range(1, 6)]
    index = await reader.get((await reader.get("/robots.txt")).text.split("Sitemap: ")[1].strip())
    chunks = [(await reader.get(place.text)).xml for place in index.xml.iter("{*}loc")]
    assert len(chunks) == 3
    assert [place.text for chunk in chunks for place in chunk.iter("{*}loc")][1:] == wanted


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
async def test_chromium_loads_pages_within_their_security_policy(reader, tmp_path):
    reader.add(title=f"On $A\\!dS_5$ {MARKUP}", files={"a.pdf": PDF})
    flags = """--headless --disable-gpu --disable-quic --no-first-run --disable-sync --dump-dom
        --disable-background-networking --disable-component-update --enable-logging=stderr"""
    for path in ("/", "/abs/2701.00001", "/oai?verb=Identify"):
        browser = await asyncio.create_subprocess_exec(
            "chromium",
            *flags.split(),
            *["--no-sandbox"] * (os.geteuid() == 0),
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
            f"--user-data-dir={tmp_path / 'profile'}",
            reader.origin + path,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.PIPE,
        )
        dom, said = await asyncio.wait_for(browser.communicate(), 120)
        assert b"<mn>5</mn></msub></math> &lt;script&gt;" in dom or b"baseURL" in dom
        assert b":CONSOLE" not in said
