"""`gateway import URL`, from a small repository on loopback."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import pytest

from gateway.archive import papers
from tests.documents.making import pdf

PDF = pdf("Ice in valleys", ["Ann Ash"], "We study how glaciers flow down the valleys in winter.")
OAI = '<OAI-PMH xmlns="http://www.openarchives.org/OAI/2.0/">{}</OAI-PMH>'
RECORD = """<record><header><identifier>oai:example.org:series/{n}</identifier></header><metadata>
<dc xmlns:dc="http://purl.org/dc/elements/1.1/"><dc:title>Ice {n}\x0c</dc:title>
<dc:creator>Doe, Jane Elspeth</dc:creator><dc:creator>Ice and Snow Institute</dc:creator>
<dc:subject>firn</dc:subject><dc:subject>Geophysics</dc:subject>
<dc:description>Comment: 9 pages</dc:description><dc:description>It is cold.</dc:description>
<dc:date>2024-05-06T07:08:09Z</dc:date><dc:date>2020</dc:date><dc:date>2020-02-03</dc:date>
<dc:identifier>https://doi.org/10.1000/own{n}</dc:identifier><dc:identifier>{link}</dc:identifier>
<dc:relation>doi:10.1000/j</dc:relation></dc></metadata></record>"""
DELETED = '<record><header status="deleted"><identifier>oai:a:9</identifier></header></record>'


class Repository(BaseHTTPRequestHandler):
    """Three pages of one record each. `faults` holds answers that are given once, by request."""

    def do_GET(self):
        server, url = self.server, urlsplit(self.path)
        wanted = dict(parse_qsl(url.query)).get("resumptionToken", url.path)
        server.asked.append(wanted)
        status, headers, body = server.faults.pop(wanted, None) or (200, {}, self.body(wanted))
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def body(self, wanted):
        if wanted.endswith(".pdf"):
            return PDF
        if wanted.startswith("/view"):
            return f'<meta name="citation_pdf_url" content="{wanted}.pdf">'.encode()
        n = int(wanted) if wanted.isdigit() else 1
        record = RECORD.format(n=n, link=f"{self.server.url}/view{n}")
        token = f"<resumptionToken>{n + 1 if n < 3 else ''}</resumptionToken>"
        return OAI.format(f"<ListRecords>{DELETED}{record}{token}</ListRecords>").encode()

    def log_message(self, *_):
        pass


@pytest.fixture
def serve():
    servers = []

    def serve(host="127.0.0.1"):
        servers.append(server := ThreadingHTTPServer((host, 0), Repository))
        server.url, server.asked, server.faults = f"http://{host}:{server.server_port}", [], {}
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        return server

    yield serve
    for server in servers:
        server.shutdown()
        server.server_close()


def test_records_are_harvested(here, serve):
    server = serve()
    server.faults["2"] = (503, {"Retry-After": "0"}, b"")
    assert here.run("import", f"{server.url}/oai?verb=Identify").stdout.startswith("3 added")
    record = here.exported()["series/2"]
    assert record["authors"] == ["Jane Elspeth Doe", "Ice and Snow Institute"]
    keys = ("title", "abstract", "comments", "categories", "keywords", "preprint_doi", "doi")
    assert [record[key] for key in keys] == [
        *("Ice 2", "It is cold.", "9 pages", ["physics.geo-ph"], ["firn"]),
        *("10.1000/own2", "10.1000/j"),
    ]
    assert record["date"].startswith("2020-02-03") and "/view2" not in server.asked


def test_a_harvest_goes_on_where_it_stopped(here, serve):
    server = serve()
    server.faults["3"] = (200, {"Content-Length": 999}, b"<OAI")
    assert "again to go on" in here.run("import", server.url).stderr
    server.asked.clear()
    assert here.run("import", server.url).stdout.startswith("1 added") and server.asked == ["3"]
    assert "3 unchanged" in here.run("import", server.url).stdout


def test_a_harvest_whose_token_has_expired_starts_over(here, serve):
    server = serve()
    for fault in (
        (500, {}, b""),
        (200, {}, OAI.format('<error code="badResumptionToken"/>').encode()),
    ):
        server.faults["2"] = fault
        result = here.run("import", server.url)
    assert result.stdout.startswith("2 added, 0 updated, 1 unchanged")


def test_pdfs_are_added_once_and_a_missing_one_is_tried_again(here, serve):
    server = serve()
    here.run("import", server.url)
    server.faults["/view2.pdf"] = (404, {}, b"")
    assert "series/2: no PDF was fetched" in here.run("import", server.url, "--pdfs").stderr
    server.asked.clear()
    assert "1 updated, 2 unchanged" in here.run("import", server.url, "--pdfs").stdout
    assert [one for one in server.asked if one.endswith(".pdf")] == ["/view2.pdf"]
    paper = here.paper("series/2")
    assert (paper.latest, here.store.path(paper.pdf.digest).read_bytes()) == (1, PDF)
    assert "glaciers" in papers.full_text(here.db, paper.key)


def test_a_link_to_another_private_host_is_not_followed(here, serve):
    server, other = serve(), serve("127.0.0.2")
    server.faults |= {f"/view{n}": (302, {"Location": f"{other.url}/a.pdf"}, b"") for n in "123"}
    assert "not a public address" in here.run("import", server.url, "--pdfs").stderr
    assert not other.asked


def test_a_dry_run_reads_one_page_and_a_web_page_is_no_endpoint(here, serve):
    server = serve()
    assert "Ice 1" in here.run("import", server.url, "--dry-run", "--pdfs").stdout
    assert server.asked == ["/"] and not here.exported()
    assert "does not answer in OAI-PMH" in here.run("import", f"{server.url}/view1").stderr
