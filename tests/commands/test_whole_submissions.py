"""A submission is published at once only if all of its mail is accounted for."""

import os

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gateway.message import fields
from tests.commands.test_answers import SIGNATURES, sample
from tests.world import AUTHOR, GRAPHS, HOLES, MODERATOR, READER, body_of, pdf_of, to

DAY = 86400
PDF = {"paper.pdf": pdf_of(HOLES)}
TEX = {"paper.tex": b"\\documentclass{article}\\begin{document}Holes.\\end{document}"}
CLEAN = body_of(HOLES)
COAUTHOR = "carl@example.org"
REMARKS = [
    "Please do not make this public before March",
    "Ada Example\n12 High Street\nOxford OX1 1AA",
    "My supervisor has not seen it yet.",
    "Bitte erst im März veröffentlichen.",
    "Affiliation: Leiden",
]


@pytest.mark.parametrize("signature", SIGNATURES)
def test_courtesies_and_signatures_are_accounted_for(signature):
    found = fields.parse(
        f"Dear moderators,\n\nplease find our paper attached.\n\n{CLEAN.strip()}{signature}"
    )
    assert (found.values, found.unused, found.doubtful) == (fields.parse(CLEAN).values, (), ())


@settings(max_examples=300, deadline=None)
@given(
    st.permutations(body_of(HOLES, Comments="9 pages").splitlines()),
    st.sampled_from(REMARKS[:1] + REMARKS[2:]),
    st.integers(0, 4),
    st.sampled_from(["{}", "\n{}", "{}\n", "\n{}\n"]),
    st.sampled_from(SIGNATURES),
)
def test_a_remark_anywhere_is_pointed_out(lines, remark, place, layout, signature):
    lines.insert(place, layout.format(remark))
    found = fields.parse("\n".join(lines) + signature)
    assert remark in " ".join(found.unused + found.doubtful)


@pytest.mark.parametrize("remark", REMARKS)
async def test_what_is_published_is_what_was_shown(world, remark):
    shown = await world.ask("put", f"{CLEAN}{remark}", files=PDF)
    assert shown.status == "confirm" and " ".join(remark.split()) in shown.words
    [shown] = await world.answer(shown, f"Abstract: {HOLES['Abstract']}\nComments: 3 pages")
    await world.confirm(shown)
    record = await world.ask("get 1.abs", sender=READER)
    fields_shown = (
        record.words.partition("Title:")[2].replace("Categories: hep-th ", "").split("\\\\")
    )
    assert all(part.strip() in shown.words for part in fields_shown)
    assert remark.split()[-1] not in record.text


@pytest.mark.parametrize(
    ("name", "comment"),
    [("field-continues-journal.eml", "by The Glass Journal"),
     ("field-continues-colon.eml", 'Talk at "Cold Stars: models and data"')],
)  # fmt: skip
async def test_an_indented_line_goes_on_with_its_field(world, name, comment):
    mails = await world.deliver(sample(name, proven=True))
    assert mails[0].status != "confirm" and comment in mails[0].words


async def test_a_letter_among_the_files_is_pointed_out_and_can_be_left_out(world):
    shown = await world.ask(
        "put", CLEAN, files=PDF | {"cover_letter.txt": b"Dear editor", "d.csv": b"1"}
    )
    assert shown.status == "confirm" and "Omit: cover_letter.txt" in shown.text
    [shown] = await world.answer(shown, "yes\nOmit: cover_letter.txt")
    await world.confirm(shown)
    assert set((await world.ask("get 1")).files) == {"paper.pdf", "d.csv"}


async def test_notes_reach_the_moderators_and_no_reader(world):
    notice = to(MODERATOR, await world.send("put", f"{CLEAN}Note: Bo is on the board.", files=PDF))
    assert "Bo is on the board." in notice.text
    await world.answer(notice, "approve")
    assert "board" not in (await world.ask("get 1.abs", sender=READER)).text
    body = f"I have asked Mo about this already.\n\n{body_of(GRAPHS)}"
    shown = await world.ask("put", body, files={"g.pdf": pdf_of(GRAPHS)}, sender=READER)
    assert (
        "asked Mo" in shown.text
        and "asked Mo" in to(MODERATOR, await world.answer(shown, "yes")).text
    )


async def test_an_embargo_keeps_a_paper_back_until_its_day(world):
    for written, cause in [
        ("March", "one clear day"),
        ("03/04/2027", "one clear day"),
        ("2026-03-01", "between today"),
    ]:
        assert cause in (await world.ask("put", body_of(HOLES, Embargo=written), files=PDF)).words
    held = await world.ask("put", body_of(HOLES, Embargo="2027-03-01"), files=PDF)
    assert (held.status, held.paper) == ("held", None) and "1 March 2027" in held.words
    body = body_of(GRAPHS, Embargo="2 March 2027")
    notice = to(
        MODERATOR, await world.send("put", body, files={"g.pdf": pdf_of(GRAPHS)}, sender=READER)
    )
    assert to(READER, await world.answer(notice, "approve")).status == "held"
    assert "0 papers wait" in (await world.ask("queue", sender=MODERATOR)).text
    world.clock.now += 54 * DAY
    assert await world.run("tidy") == [] and "0 papers" in (await world.ask("list")).text
    world.clock.now += DAY
    await world.housekeeping()
    [released] = await world.mails()
    assert (released.to, released.paper) == (AUTHOR, "2703.00001v1")


async def test_a_reply_mends_a_waiting_submission_and_keeps_its_terms(world):
    held = await world.ask("put", body_of(HOLES, Embargo="2027-03-01"), files=TEX)
    assert "Readers get no PDF" in held.words
    [shown] = await world.answer(held, "Here is the PDF.", files=PDF, proven=True)
    held = await world.confirm(shown)
    assert "1 March" in held.words and "paper.tex" in held.text and "no PDF" not in held.words
    [shown] = await world.answer(held, "Embargo: none\nTitle: Counting states", proven=True)
    assert "Counting states" in (await world.confirm(shown)).text
    assert (await world.ask("get 1")).files == TEX | PDF and "You have 0" in (
        await world.ask("status")
    ).text


async def test_status_numbers_submissions_that_can_be_taken_back(world):
    await world.publish(GRAPHS, category="math.CO")
    await world.send("put", CLEAN, files=PDF, sender=READER)
    shown = await world.ask("put", files={"g.pdf": pdf_of(GRAPHS)}, sender=READER)
    status = await world.ask("status", sender=READER)
    assert f"1. {HOLES['Title']}" in status.text and f"2. {GRAPHS['Title']}" in status.text
    assert "withdraw submission 1\n" in (await world.ask("withdraw 1", sender=READER)).text
    assert "no submission 1" in (await world.ask("withdraw submission 1")).text
    for number in (1, 2):
        [reply] = await world.confirmed(f"withdraw submission {number}", sender=READER)
        assert "taken back" in reply.text
    assert (await world.confirm(shown)).status == "error"
    await world.housekeeping()
    assert len(world.stored()) == 1


async def test_a_pdf_is_added_by_reply_and_other_files_by_attach(world):
    accepted = await world.ask("put", CLEAN, files=TEX)
    assert accepted.status == "ok" and "Readers get no PDF" in accepted.words
    [second] = await world.answer(accepted, "Here it is, thanks.", files=PDF, proven=True)
    assert second.paper == "2701.00001v2" and "no PDF" not in second.words
    assert (await world.ask("attach 2701.00001")).status == "error"
    await world.confirm(
        await world.ask("attach 2701.00001", files={"data.csv": b"1"}, proven=False)
    )
    assert (await world.ask("get 1")).files == TEX | PDF | {"data.csv": b"1"}


@pytest.mark.parametrize("name", ["data.csv", "a.exe"])
async def test_a_version_without_the_paper_is_questioned_and_then_held(world, name):
    id = await world.publish()
    shown = await world.ask(f"replace {id}", files={name: os.urandom(99)})
    assert shown.status == "confirm" and f"attach {id}" in shown.words
    assert (await world.confirm(shown)).status == "held"


async def test_a_version_of_the_fields_alone_keeps_the_fingerprint_of_the_text(world):
    text = " ".join(f"word{n} and term{n * n}" for n in range(400))
    files = {
        "p.tex": f"\\documentclass{{article}}\\begin{{document}}{text}\\end{{document}}".encode()
    }
    id = await world.publish(files=files)
    await world.ask(f"replace {id}", "Comments: 9 pages")
    assert (
        to(COAUTHOR, await world.send("put", body_of(GRAPHS), files=files, sender=COAUTHOR)).status
        == "held"
    )


async def test_owners_held_versions_are_their_own(world):
    id = await world.publish(files=PDF)
    await world.confirmed(f"assign {id} {COAUTHOR}", sender=MODERATOR)
    notice = to(
        MODERATOR, await world.send(f"replace {id}", "Comments: Mine\nNote: Look.", sender=COAUTHOR)
    )
    revised = {"paper.pdf": pdf_of(HOLES, body="Revised.")}
    await world.send(f"replace {id}", "Report-no: X-1", files=revised)
    await world.answer(notice, "approve")
    latest = await world.ask(f"get {id}", sender=READER)
    assert latest.files == revised and "Comments: Mine\nReport-no: X-1" in latest.text
    notice = to(
        MODERATOR, await world.send(f"replace {id}", "Comments: More\nNote: Look.", sender=COAUTHOR)
    )
    told = [
        mail.words
        for mail in await world.confirmed(f"unshare {id} {COAUTHOR}")
        if mail.to == COAUTHOR
    ]
    assert any("is dropped" in words for words in told)
    assert (await world.answer(notice, "approve"))[0].status == "error"


async def test_a_draft_is_shown_again_if_the_paper_has_changed_since(world):
    id = await world.publish(files=PDF)
    shown = await world.ask(f"replace {id}", "Comments: 3 pages\n\nIs that all right?")
    await world.ask(f"replace {id}", "Report-no: X-1")
    again = await world.confirm(shown)
    assert again.status == "confirm" and "X-1" in again.text


async def test_a_reason_that_begins_like_entirely_is_a_reason(world):
    id = await world.publish()
    await world.confirmed(f"withdraw {id} Completely-positive maps fail")
    assert (await world.ask(f"get {id}v1")).files


async def test_an_owner_corrects_until_the_mailing_and_a_moderator_always(world):
    id = await world.publish()
    reply = await world.ask(f"correct {id}", "Authors: Ada Example, Karl Sample")
    assert (reply.status, reply.paper) == ("ok", f"{id}v1")
    chatter = (
        "Abstract: Hi all, I'm selling my old bike, it's in great shape! Mail me if you want it."
    )
    assert (await world.ask(f"correct {id}", f"Title: Bike for sale\n{chatter}")).status == "error"
    await world.run("announce")
    assert "announced" in (await world.ask(f"correct {id}", "Comments: 3 pages")).words
    assert (
        "comments"
        in to(AUTHOR, await world.send(f"correct {id}", "Comments: 3 pages", sender=MODERATOR)).text
    )
    record = await world.ask(f"get {id}")
    assert (
        record.paper == f"{id}v1"
        and record.files
        and "Karl Sample" in record.text
        and "3 pages" in record.text
    )
    assert id in (await world.ask("find author:Karl")).text
    assert world.db.execute("SELECT fields FROM corrections").fetchall() == [
        ("authors",),
        ("comments",),
    ]


async def test_share_takes_several_addresses(world):
    id = await world.publish()
    mails = await world.confirmed(f"share {id} Bob Reader <{READER}>, {COAUTHOR} and x@example.com")
    assert {mail.to for mail in mails} == {AUTHOR, READER, COAUTHOR, "x@example.com"}


async def test_only_the_classifiers_own_choice_is_recorded_as_a_guess(world):
    await world.publish(GRAPHS, category="math.CO")
    fields = {name: value for name, value in HOLES.items() if name != "Categories"}
    assert (await world.ask("put", body_of(fields), files={"p.pdf": pdf_of(HOLES)})).paper
    assert world.db.execute("SELECT * FROM guesses").fetchall() == [(2, "hep-th")]
