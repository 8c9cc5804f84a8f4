"""Submitting and revising papers."""

import io
import tarfile

import pytest

from tests.world import AUTHOR, GRAPHS, HOLES, READER, body_of, compose, pdf_of

PDF = {"paper.pdf": pdf_of(HOLES)}
VAGUE = {
    "Title": "A model of networks",
    "Authors": "Ada Example",
    "Abstract": "We study a model of random networks and its dynamics. We show numerical results "
    "for the distribution, and discuss applications of the method to data from several systems.",
}


async def test_a_paper_is_classified_numbered_and_comes_back_byte_for_byte(world):
    bundle = io.BytesIO()
    with tarfile.open(fileobj=bundle, mode="w:gz") as tar:
        tar.addfile(tarfile.TarInfo("figure.eps"))
    files = PDF | {"notes.tex": b"a\r\nb\n.\n\xff", "figures.tar.gz": bundle.getvalue()}
    reply = await world.ask("put", body_of(HOLES), files=files)
    assert (reply.command, reply.status, reply.paper) == ("put", "ok", "2701.00001v1")
    assert "in hep-th" in reply.words and "weighed most" in reply.words
    assert all(name in reply.text for name in files)
    assert (await world.ask("get 2701.00001", sender=READER)).files == files


async def test_the_classic_form_carries_its_own_tex(world):
    tex = "\\documentclass{article}\n\\begin{document}\na\n\\\\\nb\n\\end{document}\n"
    head = body_of({name: HOLES[name] for name in ("Title", "Authors")})
    reply = await world.ask("put", f"\\\\\n{head}\\\\\n{HOLES['Abstract']}\n\\\\\n{tex}")
    assert reply.status == "ok"
    assert (await world.ask("get 1")).files["paper.tex"].decode().strip() == tex.strip()


async def test_a_bare_pdf_is_read_shown_corrected_and_then_published(world):
    shown = await world.ask("put", files=PDF)
    assert shown.status == "confirm" and HOLES["Title"] in shown.words
    assert (await world.ask("get 1")).status == "error"
    [again] = await world.answer(shown, 'Authors: Ada Example; Kurt G\\"odel')
    assert again.status == "confirm" and "Ada Example, Kurt Gödel" in again.words
    assert (await world.confirm(again)).paper == "2701.00001v1"
    assert "Kurt Gödel" in (await world.ask("get 1.abs")).text
    [stale] = await world.answer(shown, "yes")
    assert stale.status == "error"


async def test_a_stranger_is_shown_nothing_until_proven(world):
    first = await world.ask("put", files={"buy-pills.pdf": PDF["paper.pdf"]}, proven=False)
    assert "Entropy" not in first.text and "pills" not in first.text
    second = await world.confirm(first)
    assert HOLES["Title"] in second.words
    assert (await world.confirm(second)).status == "ok"


async def test_a_pdf_under_its_own_title_starts_a_submission(world):
    for subject in ("Comment on dark matter", "Find the Higgs boson with one weird detector"):
        reply = await world.ask(subject, files=PDF)
        assert (reply.command, reply.status) == ("put", "confirm")
        assert "understood as" in reply.words


@pytest.mark.parametrize(("answer", "choice"), [("yes", 0), ("2", 1), ("Yes, 3", 2)])
@pytest.mark.parametrize("proven", [True, False])
async def test_an_unsure_category_is_picked_from_three(world, answer, choice, proven):
    asked = await world.ask("put", body_of(VAGUE), files=PDF, proven=proven)
    offered = [line.split()[1] for line in asked.text.splitlines() if line.endswith("%")]
    assert asked.status == "confirm" and len(offered) == 3
    [reply] = await world.answer(asked, answer)
    assert f"Categories: {offered[choice]}\n" in reply.text


async def test_the_address_can_name_the_category(world):
    message = compose("put", body_of(HOLES), files=PDF, To="archive+GR-QC@localhost")
    [reply] = await world.deliver(message, to="archive+GR-QC@localhost")
    assert "Categories: gr-qc\n" in reply.text


@pytest.mark.parametrize(
    ("body", "files", "cause"),
    [
        (body_of(HOLES), {}, "No file came"),
        ("Title: Alone", {"data.csv": b"1,2"}, "lacks its authors and abstract"),
        (body_of(HOLES, Categories="hep-tj"), PDF, "Did you mean hep-th"),
        (body_of(HOLES, Categories="math"), PDF, "group of categories"),
        (body_of(HOLES, Authors="K. G\ufffddel"), PDF, "character set"),
        (body_of(HOLES, Title="long " * 200), PDF, "Title is longer"),
        (body_of(HOLES), PDF | {"void.png": b""}, "void.png is empty"),
        ("", {"paper.pdf": b"%PDF-1.5 and no more"}, "paper.pdf"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
async def test_a_faulty_submission_names_the_cause_and_leaves_nothing(world, body, files, cause):
    reply = await world.ask("put", body, files=files)
    assert reply.status == "error" and cause in reply.words
    await world.run("tidy")
    assert not world.stored()


async def test_a_submission_that_comes_twice_is_one_paper(world):
    message = compose("put", body_of(HOLES), files=PDF)
    [first] = await world.deliver(message)
    assert await world.deliver(message) == []
    resent = await world.ask("put", body_of(HOLES), files=PDF)
    assert resent.paper == first.paper and "already" in resent.text
    assert "has 1 paper." in (await world.ask("list")).text


async def test_a_new_version_keeps_what_it_does_not_change(world):
    id = await world.publish(files=PDF)
    second = {"v2.pdf": pdf_of(HOLES, body="More.")}
    assert (await world.ask(f"replace {id}", files=second)).paper == f"{id}v2"
    assert (await world.ask(f"replace {id}", "Comments: 9 pages")).paper == f"{id}v3"
    assert (await world.ask(f"replace {id}", "Comments: 9 pages")).paper == f"{id}v3"
    latest = await world.ask(f"get {id}")
    assert latest.files == second and "Date (revised v3)" in latest.text
    assert (await world.ask(f"get {id}v1")).files == PDF
    assert (await world.ask(f"get {id}v4")).status == "error"
    assert (await world.ask(f"replace {id}", files=PDF, sender=READER)).status == "error"


async def test_a_large_paper_comes_in_several_mails_in_any_order(world):
    data = PDF["paper.pdf"]
    waiting = await world.ask("put (2 of 2)", files={"paper.pdf.002": data[500:], "f.png": b"png"})
    assert "put 1/2" in waiting.text
    reply = await world.ask("put 1/2", body_of(HOLES), files={"paper.pdf.001": data[:500]})
    assert "f.png" in reply.text and (await world.confirm(reply)).status == "ok"
    assert (await world.ask("get 1")).files == PDF | {"f.png": b"png"}
    assert world.stored() == {data, b"png"}


async def test_numbers_start_again_each_month_and_are_never_reused(world):
    first = await world.publish()
    await world.confirm(await world.ask(f"withdraw {first} entirely"))
    assert await world.publish() == "2701.00002"
    world.clock.now += 30 * 86400
    assert await world.publish(GRAPHS, category="math.CO") == "2702.00001"
    assert (await world.ask("get 1.abs")).paper == "2702.00001v1"
    assert (await world.ask("get 2.abs")).paper == "2701.00002v1"


async def test_trying_a_draft_publishes_and_keeps_nothing(world):
    classified = await world.ask("classify", files={"draft.pdf": pdf_of(GRAPHS)})
    assert classified.text.startswith("Your draft belongs in math.CO")
    refereed = await world.ask("referee", body_of(HOLES))
    assert "parody" in refereed.text and "The seed was" in refereed.words
    assert not world.stored() and "has 0 papers" in (await world.ask("list")).text


async def test_an_enforcing_referee_rejects_for_good_unless_overruled(opened, tmp_path):
    # Nothing counts, and a sum of zero is a rejection.
    (tmp_path / "keywords.txt").write_text("[text]\nzzyzx 1 2\n")
    async with opened(referee={"enforce": True, "keywords": "keywords.txt"}) as world:
        verdict = await world.ask("put", body_of(HOLES), files=PDF)
        assert verdict.status == "error" and "rejects" in verdict.text
        assert await world.answer(verdict, "I must object to this report.", proven=True) == []
        assert await world.send(f"Re: {verdict.subject}", "This is unfair. I must complain.") == []
        retitled = await world.ask("put", body_of(HOLES, Title="Another name"), files=PDF)
        assert "may not be sent again" in retitled.words
        mails = await world.send("approve 1", sender="moderator@localhost")
        assert [mail.paper for mail in mails if mail.to == AUTHOR] == ["2701.00001v1"]
