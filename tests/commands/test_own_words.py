"""Mail as people word it: second thoughts, short replies, prose around an id."""

import pytest

from gateway.message import fields
from tests.commands.test_answers import decisions, hold, read
from tests.world import GRAPHS, HOLES, MODERATOR, READER, body_of, pdf_of, to

PDF = {"paper.pdf": pdf_of(HOLES)}
OPERATOR = "operator@localhost"


@pytest.mark.parametrize(
    "text",
    ["Rejected. Oder doch nicht", "Reject, a menos que lo corrijan", "Reject. Scratch that.",
     "Reject\n\nsorry, wrong mail", "Reject: off topic. Enfin, je ne sais pas",
     "Reject. Let me check the proof again", "reject wenn Bob zustimmt", "Reject. Bob, see data",
     "Reject. Not yet", "Reject. Not this one", "Reject. It is not final", "Reject. Too soon",
     "Reject. Not physics. Oder doch", "Reject. Not ready to decide"],
)  # fmt: skip
def test_words_that_name_no_ground_for_rejection_are_shown_first(text):
    assert not read(text).plain


@pytest.mark.parametrize(
    "text",
    ["reject", "Rejected. Off topic, sorry.", "reject: kein Fachartikel", "reject Zu kurz\nMax",
     "Reject.\n\nIt has no results, and the proof is\ncopied from a textbook.",
     "reject not physics", "Reject.\nThis is not physics.", "reject\n\nThe paper is about cooking.",
     "Rejected, no equations", "Reject: a review of old work, with nothing new"],
)  # fmt: skip
def test_a_reason_needs_no_second_step(text):
    assert read(text).plain


async def test_a_doubt_or_a_question_on_a_commands_line_changes_nothing(world):
    id = await world.publish(GRAPHS, category="math.CO")
    await hold(world)
    for subject, body in [
        ("reject 1 oder doch nicht", ""),
        ("reject 1?", ""),
        (f"hide {id}", "Should we?"),
        (f"published {id}", "How is a reference added?"),
    ]:
        assert (await world.ask(subject, body, sender=MODERATOR)).status == "confirm"
    assert decisions(world) == [None]


async def test_a_held_paper_is_taken_back_by_reply(world):
    await world.ask("subscribe", sender=READER)
    held = to(READER, await world.send("put", body_of(HOLES), files=PDF, sender=READER))
    for text in ("withdraw", "cancel", "I'd like to withdraw this paper, thanks"):
        [asked] = await world.answer(held, text)
        assert "takes back submission 1" in asked.words
    assert world.db.execute("SELECT * FROM subscriptions").fetchall()
    assert to(MODERATOR, await world.answer(held, "Please don't withdraw it"))
    await world.ask("status", sender=READER)  # or the repeats would look like a loop
    assert (await world.answer(asked, "take it back"))[0].status == "confirm"
    assert decisions(world) == [None]
    await world.answer(asked, "Yes, withdraw it.")
    assert decisions(world) == ["dropped"]


async def test_no_answers_a_moderators_question(world):
    question = to(READER, await world.answer(await hold(world), "ask: Is it published?"))
    assert "No" in to(MODERATOR, await world.answer(question, "No")).text


@pytest.mark.parametrize(
    ("line", "found"),
    [("Embargo 2027-03-01", {"embargo": "2027-03-01"}), ("Embargo 1973-1974", {}),
     ("Embargoed until 1 March 2027", {"embargo": "1 March 2027"}), ("Categories of sheaves", {}),
     ("Categories = gr-qc, math.AG", {"categories": "gr-qc, math.AG"})],
)  # fmt: skip
def test_a_date_or_a_category_needs_no_colon(line, found):
    values = fields.parse(body_of(HOLES) + line).values
    assert {key: values[key] for key in values.keys() - {"title", "authors", "abstract"}} == found


async def test_prose_around_an_id_reaches_a_person(world):
    id = await world.publish()
    mails = await world.send(id, "Table 2 contains patient names.", sender=READER)
    assert "patient names" in to(OPERATOR, mails).text and "also gone" in to(READER, mails).words
    asked = await world.ask(id, "Table 3 contains patient names.", sender="x@y.org", proven=False)
    assert "Table 3" in to(OPERATOR, await world.answer(asked, "yes")).text
    assert (await world.ask("Request", f"Can I have {id}? I need it for my thesis.")).files


async def test_a_persons_prose_is_passed_on_despite_a_lists_header(world):
    mail, listed = ("Hello", "Who runs this archive?"), {"List_Id": "<staff.example.org>"}
    assert "Who runs" in to(OPERATOR, await world.send(*mail, **listed)).text
    for more in ({"Precedence": "bulk"}, {"To": "staff@example.org"}, {"proven": False}):
        assert await world.send(*mail, **listed, **more) == []


async def test_categories_and_addresses_may_be_named_as_in_speech(world):
    id = await world.publish()
    assert 'no category "rock physics"' in (await world.ask("subscribe rock physics")).words
    assert (await world.ask("subscribe me to math.AG please")).status == "ok"
    assert (await world.ask(f"cross {id} to gr-qc")).status == "ok"
    assert (await world.ask(f"share {id} with carl@example.org")).status == "confirm"
    assert "share ID ADDRESS" in (await world.ask(f"share {id}", "carl@example.org")).text


@pytest.mark.parametrize(("word", "status"), [("block", "error"), ("endorse", "ok")])
async def test_a_block_or_an_endorsement_moves_with_its_address(world, word, status):
    await world.ask(f"{word} {READER}", sender=MODERATOR)
    await world.confirmed(f"move {READER} to new@example.net", sender=MODERATOR)
    reply = await world.ask("put", body_of(HOLES), files=PDF, sender="new@example.net")
    assert reply.status == status


async def test_a_terse_command_ignores_none_of_its_words(world):
    id = await world.publish()
    await world.ask("subscribe physics")
    for line in ("stats", "stats for", "recommend", "unsubscribe", "unsubscribe from"):
        assert 'no category "rock physics"' in (await world.ask(f"{line} rock physics")).words
    for line in (
        "stats hep-th last year",
        "stats hep-th gr-qc",
        "list 2026 2027",
        "list 2613 hep-th",
        f"get {id} version 2",
    ):
        assert "does not fit" in (await world.ask(line)).words, line
    for line in ("stats for hep-th", "list hep-th for March 2026", f"get {id} pdf"):
        assert (await world.ask(line)).status == "ok"
    assert "Bekenstein" in (await world.ask("list pastweek hep-th abs")).text
    assert (await world.ask("unsubscribe bob@example.org")).status == "error"
    assert (await world.ask("unsubscribe bob@example.org", sender="bob@example.org")).status == "ok"
