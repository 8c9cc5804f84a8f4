"""Signatures, remarks, slips and changes of mind, in the middle of each conversation."""

import asyncio

import pytest

from gateway.archive import papers, subscriptions
from tests.world import AUTHOR, GRAPHS, HOLES, MODERATOR, READER, body_of, compose, pdf_of, to

PDF = {"paper.pdf": pdf_of(HOLES)}
SIGNATURE = f"\n\nAda Example\nTitle: Professor of Physics\nTel. 555 0100\n{AUTHOR}"


async def test_a_signature_is_never_published(world):
    shown = await world.ask("put", files=PDF)
    [accepted] = await world.answer(shown, "yes" + SIGNATURE)
    assert f"Title: {HOLES['Title']}\n" in accepted.text
    await world.ask("published 1", "Phys. Rev. D 1 (2027) 2" + SIGNATURE)
    assert "reason is needed" in (await world.ask("withdraw 1", SIGNATURE)).text
    await world.confirm(await world.ask("withdraw 1", "Lemma 3 is false." + SIGNATURE))
    record = (await world.ask("get 1")).text
    assert "Withdrawn: Lemma 3 is false.\nJournal-ref: Phys. Rev. D 1 (2027) 2\n" in record
    asked = await world.ask("get 1v1", sender=READER, proven=False)
    assert (await world.answer(asked, SIGNATURE))[0].files == PDF


@pytest.mark.parametrize(
    ("answer", "status", "said"),
    [
        ("Yes - GR-QC", "ok", "Categories: gr-qc\n"),
        ("yes\ngr-qc please", "ok", "Categories: gr-qc\n"),
        ("yes\nTitle: Counting black hole states", "ok", "Title: Counting black hole states\n"),
        (
            "Title: Counting black hole states\nyes",
            "confirm",
            "Title: Counting black hole states\n",
        ),
        ("yes, but the title should be shorter", "confirm", "Nothing is published"),
        ("No, the title should be shorter", "confirm", "Nothing is published"),
        ("Why hep-th?", "confirm", "Nothing is published"),
        ("gr-qc, please", "ok", "Categories: gr-qc\n"),
        ("No thanks", "ok", "dropped"),
    ],
)
async def test_answers_to_what_was_read(world, answer, status, said):
    [reply] = await world.answer(await world.ask("put", files=PDF), answer)
    assert reply.status == status and said in reply.text


async def test_a_file_in_an_answer_is_not_passed_over(world):
    [reply] = await world.answer(await world.ask("put", files=PDF), "yes", files={"b.txt": b"b"})
    assert reply.status == "confirm" and "paper.pdf" in reply.text and "b.txt" in reply.text


async def test_a_yes_counts_under_another_subject_and_keeps_its_corrections(world):
    asked = await world.ask("put", body_of(HOLES), files=PDF, proven=False)
    parent = asked.message["Message-ID"]
    reply = await world.ask("Hello", "yes\nComments: 3 pages", In_Reply_To=parent, proven=False)
    assert reply.status == "ok" and "Comments: 3 pages" in reply.text


async def test_many_papers_in_plain_words_are_no_loop(world):
    for n in range(6):
        assert await world.send(
            "Paper", "Please publish this.", files={"p.pdf": PDF["paper.pdf"] + b" " * n}
        )


async def test_a_waiting_version_undoes_nothing_that_came_after_it(world):
    id = await world.publish(files=PDF)
    asked = await world.ask(f"replace {id}", "Comments: 3 pages", proven=False)
    await world.ask(f"cross {id} gr-qc")
    assert "Categories: hep-th gr-qc\n" in (await world.confirm(asked)).text
    notice = to(MODERATOR, await world.send(f"replace {id}", "Categories: q-fin.PR"))
    await world.ask(f"published {id} doi:10.1000/182")
    assert "DOI: 10.1000/182" in to(AUTHOR, await world.answer(notice, "approve")).text
    notice = to(MODERATOR, await world.send(f"replace {id}", "Categories: q-bio.TO"))
    await world.confirm(await world.ask(f"withdraw {id} The proof is wrong"))
    assert "no longer waits" in (await world.answer(notice, "approve"))[0].words
    assert "No file came" in (await world.ask(f"replace {id}", "Comments: back")).text


async def test_a_forgotten_attachment_and_a_new_title_are_pointed_out(world):
    id = await world.publish(files=PDF)
    assert f"replace {id}\n" in (await world.ask(f"replace {id}", "It is attached.")).text
    assert "Only pictures" in (await world.ask(f"replace {id}", files={"logo.png": b"png"})).text
    retitled = {"p.pdf": pdf_of(HOLES | {"Title": "Counting microstates with branes"})}
    assert "Counting microstates" in (await world.ask(f"replace {id}", files=retitled)).words
    await world.confirm(await world.ask(f"withdraw {id} entirely, wrong file"))
    await world.housekeeping()
    assert not world.stored()


async def test_moderators_remarks_and_numbers(world):
    first = to(MODERATOR, await world.send("put", body_of(HOLES), files=PDF, sender=READER))
    again = to(
        MODERATOR,
        await world.send("put", body_of(HOLES, Comments="Fixed"), files=PDF, sender=READER),
    )
    assert "overlaps" not in again.text
    assert "1 paper waits" in (await world.ask("queue", sender=MODERATOR)).text
    assert (await world.answer(first, "approve"))[0].status == "error"
    assert "name another" in (await world.answer(again, "reject 1 duplicate"))[0].words
    assert "Did you mean" in (await world.answer(again, "approve hep-tj"))[0].words
    assert to(READER, await world.answer(again, "Looks good, approve. Thanks, Mo")).paper
    other = to(
        MODERATOR,
        await world.send("put", body_of(GRAPHS), files={"a.txt": b"a"}, sender="x@example.com"),
    )
    told = to("x@example.com", await world.answer(other, "Reject: not new." + SIGNATURE))
    assert "    not new.\n" in told.text and "555" not in told.text


async def test_categories_in_the_body_narrow_a_subscription(world):
    reply = await world.ask("subscribe", "Add me please\nhep-ph\nmath.AG\nadd author:Noether")
    assert "all categories" not in reply.text
    reply = await world.ask("cancel", "hep-ph")
    assert "hep-ph" not in reply.text and "math.AG" in reply.text and "Noether" in reply.text


async def test_an_invitation_can_be_taken_back(world):
    id = await world.publish()
    invitation = to(READER, await world.confirmed(f"share {id} Bob Reader <{READER}>"))
    assert "taken back" in (await world.confirmed(f"unshare {id} {READER}"))[0].text
    assert (await world.confirm(invitation)).status == "error"


async def test_titles_are_no_commands_and_searches_no_sentences(world):
    for title in ("List decoding", "Cancel culture", "Similar triangles"):
        assert (
            await world.ask(title, files=PDF, sender=f"{title[0]}@example.org")
        ).command == "put"
    for query in ("order parameter", "list decoding", "recent black hole papers"):
        assert query in (await world.ask(f"find {query}")).text


async def test_thanks_needs_no_answer(world):
    assert await world.answer(await world.ask("help"), "Great, thanks!", proven=True) == []


async def test_the_same_file_from_many_at_once_is_never_swept_from_under_one(world):
    for n in range(30):
        await world.hand_in(compose("classify", files=PDF, sender=f"{n}@example.org"))
        await asyncio.sleep(0.02)
    assert [mail.status for mail in await world.mails()] == ["ok"] * 30


async def refused_correction(world):
    draft = await world.ask("put", "Categories: hep-th", files=PDF)
    [error] = await world.answer(draft, "Title: A better one\nAuthors: Ann Lee, MIT, Palo Alto")
    assert error.status == "error" and "draft still waits" in error.words
    return error


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("Authors: Ann Lee (MIT, Palo Alto)", "Ann Lee"),
        ("yes\nAuthors: Ann Lee", "Ann Lee"),
        ("Categories: hep-ph", "hep-ph"),
        ("hep-ph", "hep-ph"),
        ("OK", HOLES["Title"]),
    ],
)
async def test_a_reply_to_a_refused_correction_shows_the_draft_again(world, text, shown):
    [again] = await world.answer(await refused_correction(world), text)
    assert again.status == "confirm" and shown in again.words
    assert not papers.by_id(world.db, "2701.00001")
    assert shown in (await world.confirm(again)).words


@pytest.mark.parametrize("text", ["no", "withdraw", "cancel"])
async def test_a_reply_to_a_refused_correction_can_drop_the_draft(world, text):
    await world.ask("subscribe hep-th")
    await world.answer(await refused_correction(world), text)
    assert not world.db.execute("SELECT * FROM confirmations").fetchall()
    assert subscriptions.choices(world.db, AUTHOR) == ["hep-th"]
