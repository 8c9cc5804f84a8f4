from tests.world import HOLES, body_of, pdf_of


async def test_a_paper_is_not_published_until_its_author_tells_people_from_places(world):
    files = {"paper.pdf": pdf_of(HOLES)}
    asked = await world.ask("put", body_of(HOLES, Authors="Ann Lee, MIT, Palo Alto"), files=files)
    assert asked.status == "error" and '"Palo Alto" is an author or part of' in asked.words
    await world.publish(HOLES | {"Authors": "Ann Lee (MIT, Palo Alto)"}, files=files)
    assert "found 1 paper" in (await world.ask("find author:Lee")).words
    assert "found 0 papers" in (await world.ask("find author:Alto")).words
