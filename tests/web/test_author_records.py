"""What an author types, as it reaches the pages, BibTeX and another archive."""

import asyncio
from contextlib import ExitStack

from tests.cli.archives import Archive
from tests.world import HOLES, body_of, pdf_of

ORCID = "0000-0002-1825-0097"
TYPED = f"D0 Collaboration, Wei (Wendy) Lin (https://orcid.org/{ORCID}, Oslo), Suryani et al."


async def test_authors_reach_the_reply_the_page_bibtex_and_a_harvest(reader, tmp_path):
    world, files = reader.world, {"paper.pdf": pdf_of(HOLES)}
    more = {"Authors": TYPED, "Keywords": "ice, snow", "DOI": "https://doi.org/10.1000/a%281%29"}
    reply = await world.ask("put", body_of(HOLES | more | {"Categories": "hep-th"}), files=files)
    assert f"D0 Collaboration, Wei (Wendy) Lin ({ORCID}) (Oslo), Suryani et al." in reply.words
    page = (await reader.get("/abs/2701.00001")).html
    tags = page.xpath("//meta[@name='citation_author']/@content")
    assert tags == ["D0 Collaboration", "Wei (Wendy) Lin", "Suryani"]
    entry = await world.ask("get 2701.00001.bib")
    assert "{{D0 Collaboration} and Lin, Wei and {Suryani} and others}" in entry.text

    def harvest():
        with ExitStack() as stack:
            there = Archive(tmp_path / "there", "there", stack)
            there.run("import", f"{reader.origin}/oai", "--pdfs")
            return there.paper("2701.00001")

    paper = await asyncio.to_thread(harvest)
    assert paper.authors == ("D0 Collaboration", "Wei Lin", "Suryani")
    assert (paper.title, paper.categories) == (HOLES["Title"], ("hep-th",))
    assert (paper.keywords, paper.doi) == (("ice", "snow"), "10.1000/a(1)")
    assert paper.pdf.size == len(files["paper.pdf"])
