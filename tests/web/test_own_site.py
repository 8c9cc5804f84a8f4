"""An operator's own pages, logo and old addresses."""

import pytest
from pydantic import ValidationError

from gateway.cli.overrides import check_overrides
from gateway.errors import OperatorError

OWN = {"archive": {"templates": "own"}}
LOGO = b"\x89PNG\r\n\x1a\n\xff"
RULES = [
    ["/papers/{id}.pdf", "/pdf/{id}"],
    ["/view.php?paper={id}", "/abs/{id}"],
    ["/?p={id}", "/abs/{id}"],
    ["/abs/{year}-{number}", "/abs/hep-th/{year}{number}"],
    ["/{id}", "/abs/{id}"],
]


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        (path := tmp_path / "own" / "web" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())

    return write


async def test_own_pages_and_a_logo_are_served_and_linked(browsing, write):
    write("pages/about.md", "\ufeff# Über uns\r\n\r\nWrite to *{{ archive.address }}*.\r\n")
    write("pages/Imprint.html", "<html><head><title>x</title></head><body><p>1 Ice St</p></body>")
    write("logo.png", LOGO)
    async with browsing("/pre", **OWN) as reader:
        assert check_overrides(reader.world.settings).startswith("3 in")
        front = (await reader.get("/pre/")).html
        links = {link.text: link.get("href") for link in front.xpath("//footer//a")}
        about, imprint = [await reader.get(links[title]) for title in ("Über uns", "Imprint")]
        assert about.html.xpath("//main//em/text()") == ["archive@localhost"]
        assert imprint.html.xpath("//main//*/text()[normalize-space()]") == ["Imprint", "1 Ice St"]
        logo = await reader.get(front.xpath("//header//img/@src")[0])
        assert (logo.body, logo.headers["Content-Type"]) == (LOGO, "image/png")
        for path in ("/pre/policy", "/pre/about.md", "/pre/..%2Fabout"):
            assert (await reader.get(path)).status == 404


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        ("pages/search.md", "", "another page"),
        ("pages/about.docx", "", "about.md"),
        ("pages/about.md", "Über".encode("latin-1"), "UTF-8"),
        ("pages/about.md", "{{ nothing }}", "nothing"),
        ("about.md", "", "web/pages/about.md"),
        ("logo.gif", "", "web/logo"),
    ],
)
def test_check_names_a_faulty_page(configure, write, name, content, said):
    write(name, content)
    with pytest.raises(OperatorError, match=said):
        check_overrides(configure(**OWN))


@pytest.mark.parametrize("prefix", ["", "/pre"])
async def test_old_addresses_lead_to_the_papers(browsing, prefix):
    async with browsing(prefix, web={"redirects": RULES}) as reader:
        reader.add("hep-th/9901001", files={"a.pdf": b"%PDF-1.4\n"})
        for old in (
            "/view.php?lang=en&paper=hep-th%2F9901001",
            "/?p=hep-th/9901001",
            "/abs/99-01001/",
            "/hep-th/9901001",
        ):
            assert "Black holes" in (await reader.get(prefix + old)).html.findtext(".//h1"), old
        assert (await reader.get("/papers/hep-th/9901001.pdf")).body == b"%PDF-1.4\n"
        assert "All papers" in (await reader.get(f"{prefix}/list/all")).words
        for old in ("/nothing", "//example.org/x", "/view.php?paper=%0d%0aX:%ff"):
            async with reader.session.get(reader.origin + old, allow_redirects=False) as moved:
                assert moved.headers["Location"].startswith(f"{prefix}/abs/")
            assert (await reader.get(old)).status == 404


@pytest.mark.parametrize(
    "rule",
    [
        ["/a/{id}"],
        ["https://old.example/{id}", "/abs/{id}"],
        ["/{a}", "/{a}"],
        ["/{a}", "/abs/{b}"],
    ],
)
def test_a_faulty_redirect_is_refused(configure, rule):
    with pytest.raises(ValidationError, match="redirects"):
        configure(web={"redirects": [rule]})
