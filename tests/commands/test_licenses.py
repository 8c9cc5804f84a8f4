"""The list of licences, and its default."""

import pytest
from pydantic import ValidationError

from gateway import licenses
from gateway.archive import papers
from gateway.errors import Problem
from tests.world import AUTHOR, HOLES, MODERATOR, READER, body_of, pdf_of, to

FILES = {"paper.pdf": pdf_of(HOLES)}
OWN = "Society Licence https://example.org/terms"


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("cc-by", "CC BY 4.0"),
        ("CCBY4.0", "CC BY 4.0"),
        ("CC‑BY‑4.0.", "CC BY 4.0"),
        ("Creative Commons Attribution 4.0 International License (CC BY 4.0)", "CC BY 4.0"),
        ("CC BY 4.0<https://creativecommons.org/licenses/by/4.0/deed.en>", "CC BY 4.0"),
        ("http://creativecommons.org/licenses/by-nc-sa/4.0/", "CC BY-NC-SA 4.0"),
        ("Creative Commons Attribution-NonCommercial-NoDerivatives", "CC BY-NC-ND 4.0"),
        ("CC0", "CC0 1.0"),
        ("https://creativecommons.org/publicdomain/zero/1.0/", "CC0 1.0"),
        ("none", "All rights reserved"),
        ("society license", "Society Licence"),
        ("http://example.org/terms/", "Society Licence"),
    ],
)
def test_a_licence_is_known_however_it_is_written(text, name):
    assert licenses.chosen(text, [*licenses.USUAL, OWN]) == name


@pytest.mark.parametrize(
    "text",
    [
        *("banana", "CC", "CC BY 3.0", "not CC BY", "CC BY 4.0 except the figures", "?", "licence"),
        *("CC BY or CC BY-NC", "CC BY-SA-ND", "public domain", "CC BY, CC BY-NC"),
        "CC BY https://creativecommons.org/licenses/by-nc/4.0/",
        "Creative Commons Attribution (CC BY-NC 4.0)",
    ],
)
def test_no_licence_is_guessed(text):
    with pytest.raises(Problem):
        licenses.chosen(text, licenses.USUAL)


def test_the_default_must_be_on_the_list(configure):
    with pytest.raises(ValidationError, match="one of licenses: Society Licence"):
        configure(archive={"licenses": [OWN], "default_license": "CC BY"})


async def test_without_a_default_a_paper_has_only_the_licence_that_it_names(world):
    refused = await world.ask("put", body_of(HOLES, License="banana"), files=FILES)
    assert refused.status == "error" and "    License: CC BY-SA 4.0\n" in refused.text
    id = await world.publish(files=FILES)
    assert papers.by_id(world.db, id).license == ""
    await world.ask(f"replace {id}", "Licence: cc by-sa")
    assert [v.license for v in papers.history(world.db, 1)] == ["", "CC BY-SA 4.0"]


@pytest.mark.parametrize("proven", [True, False])
async def test_the_default_is_named_first_and_what_was_named_is_recorded(opened, proven):
    body = body_of(HOLES, Categories="hep-th")
    async with opened(archive={"default_license": "cc-by"}) as world:
        asked = await world.ask("put", body, files=FILES, proven=proven)
        assert '"yes" publishes it under CC BY 4.0' in asked.words and "CC0 1.0" in asked.words
    async with opened(archive={"default_license": "CC0"}) as world:
        await world.mails()
        assert "License: CC BY 4.0" in (await world.confirm(asked)).text
        assert papers.by_key(world.db, 1).license == "CC BY 4.0"


async def test_an_author_can_answer_with_another_and_old_papers_get_no_default(opened):
    async with opened() as world:
        old = await world.publish(files=FILES)
    async with opened(archive={"default_license": "CC BY 4.0"}) as world:
        await world.mails()
        assert (await world.ask(f"replace {old}", "Comments: 3 pages")).status == "ok"
        assert papers.by_id(world.db, old).license == ""
        await world.confirm(await world.ask(f"withdraw {old} entirely"))
        asked = await world.ask("put", body_of(HOLES, Categories="hep-th"), files=FILES)
        again = to(AUTHOR, await world.answer(asked, "License: CC BY-NC"))
        assert "License: CC BY-NC 4.0" in (await world.confirm(again)).text


async def test_a_moderator_cannot_choose_an_authors_licence(world):
    body = body_of(HOLES, Categories="hep-th", License="CC BY")
    notice = to(MODERATOR, await world.send("put", body, files=FILES, sender=READER))
    refusals = [
        await world.ask("approve 1", "License: CC0", sender=MODERATOR),
        to(MODERATOR, await world.answer(notice, "approve\nLicense: CC0")),
    ]
    await world.send("approve 1", "License: cc-by\nComments: 3 pages", sender=MODERATOR)
    id = papers.by_key(world.db, 1).id
    refusals.append(await world.ask(f"correct {id}", "License: CC0", sender=MODERATOR))
    assert all("Only a paper's authors can choose" in mail.words for mail in refusals)
    assert papers.by_id(world.db, id).license == "CC BY 4.0"
    await world.ask(f"correct {id}", "License: CC0", sender=READER)
    assert papers.by_id(world.db, id).license == "CC0 1.0"
