import random
import re
from email import message_from_bytes, policy
from email.header import decode_header

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gateway.addresses import for_wire
from gateway.message import compose, escaping
from gateway.message.compose import FileSlice, GeneratedFile, OutgoingMessage
from gateway.queue import outbox

NOW = 1_800_000_000
quick = settings(max_examples=60, derandomize=True, deadline=None, database=None)
awkward = st.lists(
    st.text(max_size=8) | st.sampled_from([".", "\r", "\n", " ", "=?utf-8?q?x?=", "--=_", "x" * 74])
).map("".join)


def parse(wire):
    """Checks what SMTP demands, then reads the mail with the standard library."""
    assert wire.endswith(b"\r\n") and b"\r\n." not in wire and b"\0" not in wire
    assert not re.search(rb"\r(?!\n)|(?<!\r)\n", wire)
    assert max(map(len, wire.split(b"\r\n"))) <= 998
    assert wire.isascii()
    message = message_from_bytes(wire, policy=policy.default)
    assert not any(part.defects for part in message.walk())
    return message


def drafted(letter):
    return parse(compose.compose(letter, "archive@localhost", "1 Jan 2027 00:00 +0000").content)


@pytest.fixture
def wire(site, db):
    def wire(letter):
        draft = outbox.show(db, site.outbox.post(db, letter, NOW))
        whole = b"".join(compose.stream(draft, site.files.path))
        assert len(whole) == draft.size
        return whole

    return wire


def test_a_reply_has_the_headers_that_threads_and_robots_need(wire):
    parent = "<" + "x" * 200 + "@example.org>"
    link = "<https://example.org/stop/" + "y" * 200 + ">, <mailto:archive@localhost>"
    sent = wire(
        OutgoingMessage("a@b.org", "Hi", "", in_reply_to=parent, headers={"List-Unsubscribe": link})
    )
    assert f"\r\nIn-Reply-To: {parent}\r\n".encode() in sent
    assert f"\r\nList-Unsubscribe: {link}\r\n".encode() in sent
    message = parse(sent)
    assert message["Date"].datetime.timestamp() == NOW
    assert message["From"] == "Preprint Archive <archive@localhost>"
    assert message["Message-ID"].endswith("@localhost>")
    assert message["Auto-Submitted"] == "auto-replied"
    assert (
        drafted(OutgoingMessage("a@b.org", "", "", "daily"))["Auto-Submitted"] == "auto-generated"
    )


@quick
@given(awkward)
def test_any_text_arrives_as_it_was_written(text):
    message = drafted(
        OutgoingMessage("a@b.org", "", text + "x", extras=[GeneratedFile("a", "image/png", b"")])
    )
    assert message.get_body().get_content() == re.sub(r"\r\n|\r|\n", "\r\n", text + "x\n")


@quick
@given(awkward)
def test_no_text_breaks_out_of_its_header(text):
    text += "\r\nBcc: x@example.org"
    message = drafted(
        OutgoingMessage("a@b.org", text, "body", in_reply_to=text, headers={"X-Note": text})
    )
    assert "Bcc" not in message and message.get_content() == "body\r\n"
    assert message["Subject"].split() == escaping.flat(text)[:300].split()


def test_endless_and_broken_text_is_still_valid_mail():
    text = "\udcff" + "é" * 5000
    headers = {"X-One": text, "X-Two": "x" * 5000, "X-Three": "x " * 5000}
    message = drafted(OutgoingMessage("a@b.org", text, "x" * 5000 + text, headers=headers))
    assert message.get_content() == "x" * 5000 + "?" + "é" * 5000 + "\r\n"
    assert (message["X-Two"], message["X-Three"]) == ("x" * 5000, ("x " * 5000).strip())


@pytest.mark.parametrize("to", ["", "a", "a@b.org\r\nBcc: c@d.org", "a@b.org>, <c"])
def test_a_recipient_must_be_one_address(to):
    with pytest.raises(ValueError, match="not an address"):
        drafted(OutgoingMessage(to, "", ""))


def test_addresses_are_written_as_smtp_needs_them():
    assert for_wire("a@faß.example") == "a@xn--fa-hia.example"
    assert for_wire("a..b@example.org") == '"a..b"@example.org'


@pytest.mark.parametrize(
    "name",
    [
        "a.tex",
        "my paper.txt",
        'a"b\\c;.tex',
        "論文" * 100 + ".pdf",
        "=?utf-8?q?a?=",
        "x.eml",
        "5%20'",
    ],
)
def test_a_file_keeps_its_name_and_every_byte(wire, site, name):
    data = b"unix\ndos\r\nmac\r.\n\xff" * 30_000
    file = site.files.save(name, data)
    message = parse(
        wire(OutgoingMessage("a@b.org", "", "", files=[FileSlice(name, file.digest, file.size)]))
    )
    [attached] = message.iter_attachments()
    assert attached.get_content() == data
    assert attached["Content-Disposition"].params["filename"] == name or "=?" in name


def test_parts_of_a_file_join_up(wire, site):
    data = random.Random(1).randbytes(700_001)
    digest = site.files.save("a", data).digest
    cuts = [(0, 0), (0, 1), (1, 400_000), (400_001, 300_000)]
    files = [FileSlice("part", digest, size, offset) for offset, size in cuts]
    message = parse(wire(OutgoingMessage("a@b.org", "", "", files=files)))
    assert b"".join(part.get_content() for part in message.iter_attachments()) == data


@pytest.mark.parametrize("limit", [20_000, 500_000])
def test_what_room_allows_fits(wire, site, limit):
    digest = site.files.save("a", bytes(limit)).digest
    one = [FileSlice("paper.pdf", digest, compose.room(limit))]
    assert limit - max(9000, limit / 40) < len(
        wire(OutgoingMessage("a@b.org", "", "x" * 5000, files=one))
    )
    assert len(wire(OutgoingMessage("a@b.org", "", "x" * 5000, files=one))) <= limit


def test_excerpts_follow_the_text_unencoded_or_as_a_relay_needs(site):
    pieces = [*map(compose.unencoded, ["Erdős\n", ".dot = x\n--=_alternative", "é" * 600])]
    pieces.append(compose.ERASED * 9)
    digest = site.files.save("day", b"".join(pieces)).digest
    one, two, three, erased = (
        compose.Excerpt(digest, len(b"".join(pieces[:n])), len(piece), piece.isascii())
        for n, piece in enumerate(pieces)
    )
    excerpts = [three, erased._replace(caption="Not "), one._replace(caption="By "), two]
    message = OutgoingMessage("a@b.org", "", "Today:", html="<p>", excerpts=excerpts)
    mail = compose.compose(message, "c@d.org", "today")
    raw = b"".join(compose.stream(mail, site.files.path))
    lines = ["Today:", "é" * 240, "é" * 240, "é" * 120, "By Erdős", " .dot = x", " --=_alternative"]
    text = "".join(f"{line}\r\n" for line in lines)
    assert mail.is_eight_bit and text.encode() in raw
    encoded = b"".join(compose.as_seven_bit([raw]))
    assert [part.get_content() for part in parse(encoded).iter_parts()] == [text, "<p>\r\n"]


def test_a_report_has_text_html_inline_images_and_attachments():
    extras = [
        GeneratedFile("c.png", "image/png", b"PNG", cid="chart"),
        GeneratedFile("t.csv", "text/csv", b"a"),
    ]
    message = drafted(
        OutgoingMessage("a@b.org", "", "text", html='<img src="cid:chart">', extras=extras)
    )
    kinds = [part.get_content_subtype() for part in message.walk()]
    assert kinds == ["mixed", "alternative", "plain", "related", "html", "png", "csv"]
    assert list(message.walk())[5]["Content-ID"] == "<chart>"


@pytest.mark.parametrize("letter", ["é", "紙", "😀", "=?_ é"])
def test_each_encoded_word_is_short_and_holds_whole_characters(letter):
    for lead in range(12):
        text = "a" * lead + letter * 40
        lines = f"Subject: {escaping.subject(text)}".split("\r\n")
        assert max(map(len, lines)) <= 76
        assert "".join(decode_header(line.split()[-1])[0][0].decode() for line in lines) == text
