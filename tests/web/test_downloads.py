import asyncio
import io
import random
import re
import sqlite3
import tarfile
from urllib.parse import unquote

import aiohttp
import pytest

from gateway.archive import papers, publishing
from gateway.usage import log
from gateway.web import files as serving
from tests.documents.making import zipped
from tests.world import HOLES, READER, pdf_of

PDF = b"%PDF-1.4\n" + random.Random(0).randbytes(600_000)
OTHER = b"%PDF-1.4\nanother"
ID = "2701.00001"


async def test_a_paper_too_large_for_mail_comes_as_links_that_work(browsing):
    async with browsing("/archive", limits={"reply_bytes": 50_000}) as reader:
        files = {"paper.pdf": pdf_of(HOLES), "données 50% #1.bin": PDF[9:]}
        id = await reader.world.publish(files=files)
        reply = await reader.world.ask(f"get {id}", sender=READER)
        assert not reply.files and reader.counts.requests == 0
        links = re.findall(r"http\S+/src/\S+", reply.text)
        got = {unquote(link.rpartition("/")[2]): (await reader.get(link)).body for link in links}
        assert got == files
        assert reader.counts.unique_requests == 1


async def test_the_pdf_is_the_paper_and_not_a_figure_or_supplement(reader):
    tex = rb"\documentclass{article}\includegraphics[width=5cm]{plots/mass}"
    reader.add(files={"mass.pdf": OTHER, "supplement.pdf": OTHER, "a.tex": tex, "b.PDF": PDF})
    reader.add("2701.00002", files={"mass.pdf": OTHER, "a.tex": tex})
    for path in (ID, f"{ID}v1", f"{ID}.pdf"):
        found = await reader.get(f"/pdf/{path}")
        assert (found.body, found.headers["Content-Type"]) == (PDF, "application/pdf")
    assert (await reader.get("/pdf/2701.00002")).status == 404


async def test_the_source_is_the_one_file_or_a_tar_of_all(reader):
    files = {"a.tex": b"text", "empty": b"", "größe.pdf": PDF}
    reader.add("hep-th/9901001", files=files)
    reader.add("hep-th/9901002", files={"a.tex": b"alone"})
    assert (await reader.get("/src/hep-th/9901002")).body == b"alone"
    for path in ("/src/hep-th/9901001/a.tex", "/src/hep-th/9901001v1/a.tex"):
        assert (await reader.get(path)).body == b"text"
    whole = (await reader.get("/src/hep-th/9901001v1")).body
    with tarfile.open(fileobj=io.BytesIO(whole)) as tar:
        unpacked = {member.name: tar.extractfile(member).read() for member in tar}
    assert unpacked == {f"hep-th_9901001v1/{name}": data for name, data in files.items()}
    assert (await reader.get("/src/hep-th/9901001", Range="bytes=514-")).body == whole[514:]


async def test_an_uploaded_page_is_never_served_as_one(reader):
    names = ("a.html", "a.svg", "a.pdf")
    reader.add(files=dict.fromkeys(names, b"<svg><script>alert(1)</script></svg>"))
    for name in names:
        headers = (await reader.get(f"/src/{ID}v1/{name}")).headers
        assert headers["Content-Type"] == "application/octet-stream"
        assert headers["Content-Disposition"].startswith("attachment")
        assert headers["X-Content-Type-Options"] == "nosniff"


async def test_ranges_and_conditions(reader):
    paper, path = reader.add(files={"a.pdf": PDF}), f"/pdf/{ID}"
    head = (await reader.get(path, "HEAD")).headers
    etag = head["ETag"]
    assert head["Content-Length"] == str(len(PDF))
    for asked, wanted in [("0-9", PDF[:10]), ("-5", PDF[-5:]), ("9-999999", PDF[9:])]:
        piece = await reader.get(path, Range=f"bytes={asked}", If_Range=etag)
        assert (piece.status, piece.body) == (206, wanted)
    assert piece.headers["Content-Range"] == f"bytes 9-{len(PDF) - 1}/{len(PDF)}"
    assert (await reader.get(path, Range="bytes=999999-")).status == 416
    assert (await reader.get(path, Range="bytes=0-1,5-6")).body == PDF
    assert (await reader.get(path, If_None_Match=etag)).status == 304
    assert (await reader.get(path, If_Modified_Since=head["Last-Modified"])).status == 304

    newer = publishing.Content(paper.metadata, (reader.world.site.files.save("a.pdf", OTHER),))
    reader.change(publishing.add_version, paper, newer)
    assert (await reader.get(path, If_None_Match=etag)).body == OTHER
    assert (await reader.get(path, Range="bytes=9-", If_Range=etag)).body == OTHER


async def test_use_is_counted_by_counters_rules(reader):
    reader.add(files={"a.pdf": PDF})

    async def downloads_after(method="GET", wait=60, **headers):
        reader.world.clock.now += wait
        await reader.get(f"/pdf/{ID}", method, **headers)
        return reader.counts.requests

    assert await downloads_after("HEAD") == 0
    assert await downloads_after(User_Agent="Googlebot/2.1") == 0
    assert await downloads_after() == 1
    assert await downloads_after(wait=10) == 1
    assert await downloads_after(Range="bytes=0-65535") == 1
    assert await downloads_after(Range="bytes=100-200", If_None_Match="*") == 1
    assert await downloads_after(If_None_Match="*") == 2
    assert await downloads_after(Range="bytes=0-") == 3
    for path in (f"/abs/{ID}", f"/abs/{ID}?page=9", f"/src/{ID}v1/none", "/list/all", "/feed/all"):
        reader.world.clock.now += 60
        await reader.get(path)
    counts = reader.counts
    assert (counts.investigations, counts.unique_requests, counts.robots) == (4, 1, 1)


async def test_forwarded_addresses_are_believed_only_from_configured_proxies(browsing):
    chains = ("192.0.2.1", "192.0.2.2", "192.0.2.9, 192.0.2.2", "nonsense")
    for id, proxies, readers in [(ID, [], 1), ("2701.00002", ["127.0.0.1"], 1 + 3)]:
        async with browsing(web={"trusted_proxies": proxies}) as reader:
            reader.add(id, files={"a.pdf": OTHER})
            for chain in chains:
                await reader.get(f"/pdf/{id}", X_Forwarded_For=chain)
            assert reader.counts.requests == readers


async def test_a_paper_is_served_even_if_its_use_cannot_be_logged(reader, monkeypatch, caplog):
    def full(db, event):
        raise sqlite3.OperationalError("database or disk is full")

    reader.add(files={"a.pdf": PDF})
    monkeypatch.setattr(log, "record", full)
    assert (await reader.get(f"/pdf/{ID}")).body == PDF
    assert "not counted" in caplog.text


async def test_a_download_that_stalls_is_counted_and_holds_up_nothing(reader):
    reader.add(files={"a.pdf": PDF * 40})
    async with reader.session.get(f"{reader.origin}/pdf/{ID}") as stalled:
        assert stalled.status == 200 and reader.counts.requests == 1
        async with asyncio.timeout(60):
            assert (await reader.world.ask("help")).status == "ok"
            assert (await reader.get("/")).status == 200


async def test_a_reader_who_stops_reading_is_cut_off(reader, monkeypatch):
    ended, send = asyncio.Event(), serving.send

    async def watched(*given):
        try:
            await send(*given)
        finally:
            ended.set()

    monkeypatch.setattr(serving, "send", watched)
    monkeypatch.setattr(serving, "CHUNK_TIMEOUT", 0.2)
    reader.add(files={"a.pdf": PDF * 40})
    async with reader.session.get(f"{reader.origin}/pdf/{ID}") as stalled:
        await asyncio.wait_for(ended.wait(), 60)
        with pytest.raises(aiohttp.ClientError):
            await stalled.read()


async def test_the_pdf_inside_a_bundle_is_served(reader):
    tex = rb"\documentclass{aastex}\begin{document}\plotone{mass.pdf}\end{document}"
    paper = pdf_of(HOLES)
    bundle = zipped({"a/ms.tex": tex, "a/mass.pdf": pdf_of(HOLES, body="More."), "a/b.pdf": paper})
    id = await reader.world.publish(files={"all.zip": bundle})
    assert (await reader.get(f"/pdf/{id}")).body == paper


async def test_a_version_with_no_choice_on_record_gets_one_once(reader):
    paper = reader.add(files={"all.zip": zipped({"a/b.pdf": PDF})})
    assert not paper.pdf_chosen
    page, *found = await asyncio.gather(*map(reader.get, [f"/abs/{ID}", *[f"/pdf/{ID}"] * 3]))
    assert f"/pdf/{ID}".encode() in page.body
    assert [one.body for one in found] == [PDF] * 3
    assert papers.by_key(reader.world.db, paper.key).pdf.name == "b.pdf"


async def test_a_broken_bundle_does_not_hide_the_pdf_beside_it(reader):
    reader.add(files={"data.zip": b"PK\3\4 cut off", "a.pdf": PDF})
    assert (await reader.get(f"/pdf/{ID}")).body == PDF


async def test_a_papers_use_can_be_read_without_a_pointer(reader):
    reader.add(files={"paper.pdf": b"%PDF-1.4 ice"})
    await reader.get("/src/2701.00001")
    page = await reader.get("/abs/2701.00001")
    assert page.html.xpath("//aside//tbody/tr/*/text()")[:2] == ["2027-01", "1"]
