"""Nothing is done on an answer that was not understood whole, however our mail is quoted."""

import textwrap
from email.utils import formatdate, make_msgid
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gateway.archive import papers
from gateway.config import Settings
from gateway.message import answers
from gateway.message.answers import Answer, Verb
from gateway.message.own_text import own_text
from gateway.message.quoting import Ours
from tests.world import AUTHSERV, GRAPHS, HOLES, MODERATOR, READER, START, body_of, pdf_of, to

PDF = {"paper.pdf": pdf_of(HOLES)}
ANN = "ann@example.org"
SAMPLES = Path(__file__).parent / "mail"
TAXONOMY = Settings().taxonomy
SIGNATURES = [
    "",
    "\n\nBest,\nMo",
    "\n\nMo",
    "\n\nKind regards,\n\nDr. Mo Derator\nHead of the theory group\nTel. +1 555 0100",
    "\n-- \nMo Derator\nIf you cannot explain it, you do not understand it.",
    "\n\nSent from my iPhone",
    "\n\nPozdrawiam,\nAda Example (she/her)\nPhD candidate in theoretical particle physics",
    "\n\nCheers, Mo\n\nThis e-mail is confidential. If it is not for you, delete it.",
]


def read(text):
    return answers.read(own_text(text, Ours(), "Xoliswa Ndlovu <xn").said, TAXONOMY)


def sample(name, *, proven=False, **stand_ins):
    raw = (SAMPLES / name).read_bytes().replace(b"archive@example.org", b"archive@localhost")
    for stand_in, text in stand_ins.items():
        raw = raw.replace(stand_in.encode(), text.encode())
    head = f"Date: {formatdate(START)}\r\nMessage-ID: {make_msgid(domain='client')}\r\n"
    proof = f"Authentication-Results: {AUTHSERV}; dmarc=pass header.from=example.org\r\n"
    return (proof * proven + head).encode() + raw


def named(pattern):
    return sorted(path.name for path in SAMPLES.glob(pattern))


async def hold(world):
    return to(MODERATOR, await world.send("put", body_of(HOLES), files=PDF, sender=READER))


def decisions(world):
    return [decision for (decision,) in world.db.execute("SELECT decision FROM held")]


@pytest.mark.parametrize("signature", [*SIGNATURES, "\nxoliswa", "\nJörg Müller"])
@pytest.mark.parametrize(
    "text",
    ["yes", "OK", "I confirm.", "Looks good, thanks!", "ja", "Oui, merci", "ＹＥＳ", "是的",
     "*Yes*", "Hello,\n\nyes please", "Dzień dobry,\n\ntak", "Yes. Thanks, Ann",
     "Yes,\nplease go ahead", "Yes, I confirm the submission.", "Yes, everything is correct."],
)  # fmt: skip
def test_a_plain_yes_is_one(text, signature):
    assert read(text + signature) == Answer(Verb.YES)


@pytest.mark.parametrize(
    "text",
    ["With minor revisions,\napprove", "Falls Klaus zustimmt,\n\nja", "Approve\nConditionally",
     "Approve.\n\nNext Monday", "Yes\nIn March", "please correct it",
     "Approve\n\nBest,\nMia\n(conditional on the university ethics letter)",
     "Yes\n\nGrüße\nJörg\nErst nach Freigabe durch das Institut",
     "Yes\n-- \nAda\nDo not publish before March"],
)  # fmt: skip
def test_a_condition_is_no_greeting_name_or_signature(text):
    assert read(text).unused


@pytest.mark.parametrize(
    ("text", "plain"),
    [("Reject seems too harsh here.", False), ("reject out of scope", True),
     ("Reject because it is a copy", True), ("I reject this paper: no results.", True),
     ("approve\nComments: the author should shorten this", False),
     ("Yes\nTitle: wrong, will send later", False), ("approve\nTitle: k-cores of graphs", True)],
)  # fmt: skip
def test_a_remark_is_told_from_a_reason_or_a_value(text, plain):
    assert read(text).plain is plain


async def test_to_approve_confirms_no_rejection(world):
    [asked] = await world.answer(await hold(world), "Reject, I think")
    for text in ("Approved.", "Publish it"):
        assert (await world.answer(asked, text))[0].status == "confirm"
    assert (await world.ask("reject 1 Too short", "approve", sender=MODERATOR)).status == "confirm"
    assert decisions(world) == [None]
    await world.answer(asked, "reject")
    assert decisions(world) == ["rejected"]


PLAIN = st.sampled_from(["yes", "Yes.", "OK", "no", "approve", "Approve.", "approve hep-th"])
WORDS = "if they add some ethics statement but not before march wait maybe bob check first unless"
LEFTOVERS = st.lists(st.sampled_from(WORDS.split()), min_size=2, max_size=8).map(" ".join) | (
    st.sampled_from(
        ["?", "👎", "...", "Wait", "Not Yet", "STOP NOW", "erst im Mai", "但是请等到三月。"]
    )
)


@settings(max_examples=400, deadline=None)
@given(
    PLAIN,
    LEFTOVERS,
    st.sampled_from(["{a} {x}{s}", "{a}, {x}{s}", "{x} {a}{s}", "{a}\n{x}{s}", "{a}\n\n{x}{s}",
                     "{x}\n\n{a}{s}", "{a}{s}\n\nPS {x}", "{a}\n\nBest,\nMo\n\n{x}",
                     "{a}{s}\n\nOn 4 Jan 2027, we wrote:\n> Reply.\n\n{x}"]),
    st.sampled_from(SIGNATURES),
)  # fmt: skip
def test_leftover_words_are_never_passed_over(answer, leftover, layout, signature):
    found = read(layout.format(a=answer, x=leftover, s=signature))
    is_decoration = leftover in ("...", "👎") and "Mo\n\n{x}" in layout
    assert found.unused or is_decoration


async def test_no_answer_with_leftover_words_changes_anything(world):
    notice, shown = await hold(world), await world.ask("put", files={"g.pdf": pdf_of(GRAPHS)})
    for text in [
        "Approve if they add an ethics statement.",
        "Reject? Not sure. Bob, this author is a crank",
        "Rejected by a journal, but fine by me: approve",
        "Approve.\n\nBest,\nMo\n\nPS: only once Bob has seen it",
        "OK",
    ]:
        world.clock.now += 86400 // 4
        await world.ask("help", sender=MODERATOR)
        [reply] = await world.answer(notice, text)
        assert "Nothing is decided" in reply.text and text.split("\n")[-1] in reply.words
    for text in ("yes, but not before March", "No, the title is wrong", "yes\n\nand add Carl"):
        [reply] = await world.answer(shown, text)
        assert "Nothing is published" in reply.text
    assert decisions(world) == [None] and (await world.confirm(shown)).paper == "2701.00001v1"


@pytest.mark.parametrize(
    ("text", "headers"),
    [("Reject unless they fix the proof", {}), ("Reject, or approve if you like", {}),
     ("Reject. Bob, this author is a crank", {"Cc": "bob@localhost"}), ("Ask Bob about it", {})],
)  # fmt: skip
async def test_words_that_may_not_be_for_the_author_are_shown_first(world, text, headers):
    [asked] = await world.answer(await hold(world), text, **headers)
    assert asked.status == "confirm" and "Its author will read" in asked.text
    assert decisions(world) == [None]
    assert text[-10:] in to(READER, await world.answer(asked, "yes")).words


async def test_a_command_with_words_below_it_is_shown_first(world):
    await hold(world)
    asked = await world.ask("approve 1", "if they add some ethics statement", sender=MODERATOR)
    assert (
        asked.status == "confirm"
        and "ethics statement" in asked.text
        and HOLES["Title"] in asked.words
    )
    unproven = await world.ask("approve 1", "unless Bob objects", sender=MODERATOR, proven=False)
    assert "Bob" not in unproven.text and "unless Bob" in (await world.confirm(unproven)).text
    assert decisions(world) == [None]
    assert to(
        READER, await world.send("approve 1", "Looks good, thanks\n\nBest,\nMo", sender=MODERATOR)
    ).paper


@pytest.mark.parametrize("name", [*named("yes-*"), "token-wrapped-in-body.eml"])
async def test_a_yes_is_found_as_people_send_it(world, name):
    asked = await world.ask("subscribe hep-th", sender=ANN, proven=False)
    [reply] = await world.deliver(sample(name, TOKEN=asked.subject[8:]))
    assert (reply.command, reply.status) == ("confirm", "ok") and "hep-th" in reply.text


async def test_only_a_person_who_wants_it_confirms_a_download(world):
    id = await world.publish()
    asked = await world.ask(f"get {id}", sender=ANN, proven=False)
    assert (
        await world.deliver(sample("auto-polish-confirms-get.eml", TOKEN=asked.subject[8:])) == []
    )
    for text in ("[like] Ann Ash reacted to your message:", "Abwesend", "👍"):
        [reply] = await world.answer(asked, text)
        assert reply.status == "confirm"
    for text in ("I did not ask for this", "STOP"):
        [reply] = await world.answer(await world.ask(f"get {id}", sender=ANN, proven=False), text)
        assert "dropped" in reply.text
    assert not world.db.execute("SELECT * FROM download_grants").fetchall()


@pytest.mark.parametrize("name", named("quote-*-mailing.eml"))
async def test_a_quoted_mailing_is_no_submission(world, name):
    await world.ask("subscribe", sender=ANN)
    [reply] = await world.deliver(sample(name, proven=True))
    assert (reply.command, reply.status) == ("cancel", "ok")


async def test_a_forwarded_request_is_not_ones_own(world):
    await world.ask("subscribe", sender=ANN)
    [reply] = await world.deliver(sample("forward-dutch-subject-first.eml", proven=True))
    assert reply.status == "error" and world.db.execute("SELECT * FROM subscriptions").fetchall()


async def test_a_quoted_notice_is_no_part_of_a_reason(opened):
    async with opened(archive={"moderators": [ANN]}) as world:
        notice = to(ANN, await world.send("put", body_of(HOLES), files=PDF, sender=READER))
        told = to(
            READER, await world.deliver(sample("quote-dashes-reject.eml", NOTICE=notice.subject))
        )
        assert "    Not a research paper.\n\n" in told.text and "overlaps" not in told.text


def rewrapped(text, mark=""):
    paragraphs = (textwrap.fill(part, 50, break_on_hyphens=False) for part in text.split("\n\n"))
    return textwrap.indent("\n\n".join(paragraphs), mark)


@pytest.mark.parametrize("mark", ["", "    ", "| "])
@pytest.mark.parametrize("introduction", ["", "Tá Preprint Archive ag scríobh:\n"])
async def test_our_mail_is_known_by_its_words_alone(world, mark, introduction):
    notice = await hold(world)
    quoted, subject = introduction + rewrapped(notice.text, mark), f"Re: {notice.subject}"
    inside = quoted.replace("paper.pdf", "paper.pdf\nThis must be fixed first!\n")
    for text in (f"Approve\n\n{quoted}\n\nBut not before Monday.", f"Approve\n\n{inside}"):
        assert "Nothing is decided" in (await world.ask(subject, text, sender=MODERATOR)).text
    told = to(READER, await world.send(subject, f"{quoted}\n\nReject: not new.", sender=MODERATOR))
    assert "    not new.\n\n" in told.text


async def test_a_real_mailing_is_known_with_no_introduction(world):
    await world.ask("subscribe", sender=READER)
    await world.publish()
    [mailing] = await world.run("announce")
    text = f"Please take me off this mailing.\n\n{mailing.text}"
    reply = await world.ask(f"AW: {mailing.subject}", text, sender=READER)
    assert (reply.command, reply.status) == ("cancel", "ok")


async def test_replies_are_known_where_the_relay_replaces_message_ids(world):
    from tests.commands.test_asking import shelve

    shelve(world, 120)
    foreign = {"In_Reply_To": "<0100@relay.example>"}
    page = await world.ask("list 9901")
    assert "page 2 of 3" in (await world.ask(f"Re: {page.subject}", "more", **foreign)).words
    assert "hep-th/9901001" in (await world.ask("more", **foreign)).text
    held = to(READER, await world.send("put", body_of(HOLES), files=PDF, sender=READER))
    mails = await world.send(
        f"Re: {held.subject}", "How long will it take?", sender=READER, **foreign
    )
    assert "How long" in to(MODERATOR, mails).text


async def test_a_reply_to_someone_else_changes_nothing_by_its_subject(world):
    id = await world.publish()
    for subject in (f"Re: cross {id} gr-qc", f"Fwd: published {id} J. Spam 1"):
        assert (await world.ask(subject)).status == "confirm"
    assert (await world.ask(f"share {id} friend@example.com")).status == "confirm"


async def test_an_id_may_be_typed_in_full_width(world):
    id = await world.publish()
    assert (await world.ask("ｇｅｔ　２７０１．００００１")).paper == f"{id}v1"
    assert (
        await world.ask("A request", "Could you send me ２７０１．００００１?")
    ).paper == f"{id}v1"


@pytest.mark.parametrize(
    ("name", "doi"),
    [("doi-hash.eml", "10.1000/ex4.3.0.co;2-#"), ("doi-percent-url.eml", "10.1000/1520(1996)077")],
)
async def test_a_doi_is_stored_as_it_is_meant(world, name, doi):
    id = await world.publish(sender=ANN)
    await world.deliver(sample(name, proven=True, **{" ID ": f" {id} "}))
    assert papers.by_id(world.db, id).doi == doi
    assert "10.1000/" in (await world.ask(f"get {id}.bib")).text


async def test_a_doi_with_more_after_it_is_refused(world):
    [reply] = await world.deliver(sample("doi-malformed.eml", proven=True))
    assert reply.status == "error" and "DOI" in reply.text
