"""Headers, MIME structure, files and limits."""

import base64
import pickle
import struct
import subprocess
import sys
import tracemalloc
from email.message import EmailMessage
from email.policy import SMTP

import pytest
import trustme
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.serialization import pkcs7

from gateway.message import content, mime
from gateway.message.parsing import read
from gateway.templating import Templates

PDF = b"%PDF-1.4\r\n" + bytes(range(256)) * 3 + b"\n"
FORM = "Title: Ricci flow\nAuthors: Kurt Gödel\nAbstract: It flows."


def mail(text="", **options):
    message = EmailMessage(SMTP)
    message["From"] = "ada@example.org"
    message.set_content(text, **options)
    return message


def attach(message, name, data=PDF, kind="application/pdf", **options):
    message.add_attachment(data, *kind.split("/"), filename=name, **options)
    return message


def files(message):
    return {a.name: a.data for a in read(bytes(message)).attachments}


def headed(*lines):
    return read("\r\n".join([*lines, "", ""]).encode())


def multipart(*parts, kind=b"mixed", boundary=b"b"):
    body = b"".join(b"--%b\r\n%b\r\n" % (boundary, part) for part in parts)
    head = b"Content-Type: multipart/%b; boundary=%b\r\n\r\n" % (kind, boundary)
    return head + body + b"--%b--\r\n" % boundary


@pytest.mark.parametrize(
    ("value", "address"),
    [
        ("Ada@Example.ORG", "ada@example.org"),
        ("Doe, John <j@example.org>", "j@example.org"),
        ('"boss@example.com" <j@example.org>', "j@example.org"),
        ("j@example.org <j@example.org>", "j@example.org"),
        ("j@example.org (John (x@example.com))", "j@example.org"),
        ("=?utf-8?q?G=C3=B6del?=\r\n <k@example.org>", "k@example.org"),
        ("=?utf-8?q?a=0D=0ABcc:_x?= <k@example.org>", "k@example.org"),
        ("<jörg@bücher.example>", "jörg@bücher.example"),
    ],
)
def test_one_sender_is_found(value, address):
    message = headed(f"From: {value}")
    assert (message.sender, message.one_from) == (address, True)


@pytest.mark.parametrize(
    "value",
    ["", "<>", "Ada", "a@", '"a b"@x.org', '"a"b@x.org', "a@b@x.org", "a\0@x.org", "-a@x.org",
     "=?utf-8?q?a=40b?=@x.org", "a\u202e@x.org", "a" * 65 + "@x.org"],
)  # fmt: skip
def test_an_unsafe_sender_is_none(value):
    message = headed(f"From: {value}")
    assert (message.sender, message.one_from) == ("", False)


@pytest.mark.parametrize(
    "value", ["a@x.org, b@x.org", "a@x.org <b@x.org>", "a@x.org\nFrom: a@x.org"]
)
def test_several_senders_are_noticed(value):
    assert not headed(f"From: {value}").one_from


def test_threading_recipients_and_date():
    message = headed(
        'To: "Doe, J" <J@x.org>, a@, list: b@x.org, c@x.org;',
        "CC: d@x.org",
        "Message-Id: (note) <1@x.org>",
        "In-Reply-To: <4@x.org>",
        "References: <2@x.org>\r\n\t<3@x.org> <4@x.org>",
        "Date: Thu, 1 Jan 1970 02:00:05 +0200 (EET)",
    )
    assert message.recipients == ("j@x.org", "b@x.org", "c@x.org", "d@x.org")
    assert (message.message_id, message.date, message.is_reply) == ("<1@x.org>", 5, True)
    assert message.references == ("<4@x.org>", "<3@x.org>", "<2@x.org>")


@pytest.mark.parametrize("date", ["", "soon", "1 Jan 99999999999 10:00", "1 Jan 2020 1:2:3:4"])
def test_odd_headers_are_empty(date):
    message = headed(f"Date: {date}", "Message-ID: <>")
    assert (message.date, message.message_id) == (None, "")


@pytest.mark.parametrize(
    "subject",
    ["Re: get 12", "AW: WG: Re[2]: get 12", "RE : get 12", "回复：get 12", "Отв: get 12",
     "[EXTERNAL] Fwd: [EXT]get 12", "**EXTERNAL** get 12", "External: get 12", "[Fwd: get 12]",
     "get 12 [EXTERNAL]", "get 12 (fwd)", "get\r\n\t12", "\u200bget\u00a0 12\u3000",
     "=?UTF-8?B?Z2V0?= =?iso-8859-1?q?_12?=", "=?x-unknown?Q?get?= 12", "=?utf-8?b?Z2V0IDEyIA?="],
)  # fmt: skip
def test_a_subject_loses_what_programs_added(subject):
    assert headed(f"Subject: {subject}").subject == "get 12"


@pytest.mark.parametrize(
    "subject",
    ["Title: Flow", "find: x", "help:", "get: 12", "refs: 12", "[help]", "[2701.00001] Why"],
)
def test_a_subject_keeps_the_senders_own_words(subject):
    assert headed(f"Subject: {subject}").subject == subject


def test_a_forward_is_no_reply():
    assert headed("Subject: [EXT] SV: x").is_reply
    assert not headed("Subject: Fwd: Re: x", "In-Reply-To: <1@x.org>").is_reply


def test_a_character_split_between_encoded_words_is_whole():
    assert headed("Subject: =?utf-8?q?G=C3?=\r\n =?utf-8?q?=B6del?=").subject == "Gödel"


@pytest.mark.parametrize("cte", ["8bit", "base64", "quoted-printable"])
@pytest.mark.parametrize("charset", ["utf-8", "iso-8859-1", "macintosh"])
def test_every_encoding_gives_the_same_text(cte, charset):
    assert read(bytes(mail(FORM, cte=cte, charset=charset))).text == FORM


@pytest.mark.parametrize(
    ("label", "codec", "text"),
    [("iso-8859-1", "cp1252", "“a”"), ("GB2312", "gbk", "喆"), ("ks_c_5601-1987", "cp949", "똠"),
     ("iso-2022-jp", "iso2022_jp", "論文"), ("koi8-u", "koi8_u", "ї"), ("utf-16", "utf-16", "ö"),
     ("us-ascii", "utf-8", "ö"), ("unknown-8bit", "utf-8", "ö"), ("zlib", "utf-8", "ö"),
     ("unicode_escape", "utf-8", r"\nu")],
)  # fmt: skip
def test_charsets_as_programs_name_them(label, codec, text):
    head = f"Content-Type: text/plain; charset={label}\n\n"
    assert read(head.encode() + text.encode(codec)).text == text


def test_text_is_clean_and_composed():
    assert read("\nGo\u0308del\0\x1b\u00a0x\u200b\ry".encode()).text == "Gödel x\ny"
    assert read(b"Content-Type: text/plain; charset=utf-7\n\na+2AA-b").text == "ab"


def test_a_script_may_leave_out_the_blank_line():
    message = read(b"From: a@x.org\nSubject: hi\nget 12\n")
    assert (message.subject, message.fresh) == ("hi", "get 12")


def test_plain_text_is_preferred_unless_it_is_blank():
    for plain, expected in (("get 1", "get 1"), (" ", "get 2")):
        message = mail(plain)
        message.add_alternative("<p>get 2</p>", subtype="html")
        assert read(bytes(message)).text == expected


@pytest.mark.parametrize("line_end", [b"\r\n", b"\n"])
def test_files_arrive_byte_for_byte(line_end):
    raw = bytes(attach(mail(FORM), "Über " + "long " * 20 + ".pdf")).replace(b"\r\n", line_end)
    message = pickle.loads(pickle.dumps(read(raw)))
    assert message.attachments == (
        content.Attachment("Über " + "long " * 20 + ".pdf", "application/pdf", PDF),
    )
    assert message.text == FORM


def test_apple_mail_puts_files_and_more_text_inside_the_html():
    tex = b'Content-Type: text/plain; name="a.tex"\r\nContent-Disposition: inline\r\n\r\n\\bye'
    html = b"Content-Type: text/html\r\n\r\n"
    rich = multipart(html + b"one", tex, html + b"two", boundary=b"b1")
    assert read(rich).text == "one\n\ntwo"
    message = read(multipart(b"\r\nplain", rich, kind=b"alternative"))
    assert (message.text, message.attachments[0].data) == ("plain", b"\\bye")


@pytest.mark.parametrize(
    ("given", "safe"),
    [("../../etc/passwd", "passwd"), (r"C:\Users\a\p.pdf", "p.pdf"), ("..", "attachment.pdf"),
     (None, "attachment.pdf"), ("-rf", "rf"), ("a\u202efdp.exe", "afdp.exe"), ('a"b', "a_b"),
     ("ö" * 300 + ".tar.gz", "ö" * 75 + ".tar.gz")],
)  # fmt: skip
def test_names_are_safe(given, safe):
    assert list(files(attach(mail(), given))) == [safe]


def test_names_are_unique_and_a_file_sent_twice_counts_once():
    message = mail()
    for name, data in (("a.pdf", b"1"), ("A.pdf", b"2"), ("a.pdf", b"3"), ("a.pdf", b"1")):
        attach(message, name, data)
    assert files(message) == {"a.pdf": b"1", "A-2.pdf": b"2", "a-3.pdf": b"3"}


def test_logos_signatures_and_cards_are_no_files_but_figures_are():
    message = mail('<img src="cid:logo"><img src="cid:plot">', subtype="html")
    message.add_related(b"1", "image", "png", cid="<logo>", filename="image001.png")
    message.add_related(b"2", "image", "png", cid="<plot>", filename="plot.png")
    attach(message, "figure.png", b"3", "image/png", cid="<f_1>")
    attach(message, "a.tex", rb"\includegraphics[width=1cm]{figs/plot}", "application/x-tex")
    attach(message, "smime.p7s", kind="application/octet-stream")
    attach(message, "OpenPGP_signature", kind="application/pgp-signature")
    attach(message, "key.asc", kind="application/pgp-keys")
    attach(message, "ada.vcf", kind="text/vcard")
    assert list(files(message)) == ["plot.png", "figure.png", "a.tex"]


@pytest.mark.parametrize(
    ("note", "text"),
    [("", FORM), ("See below.\n-- \nAda", FORM), ("Title: Mine", "Title: Mine"),
     ("Categories: math.DG", f"Categories: math.DG\n\n{FORM}")],
)  # fmt: skip
def test_a_forwarded_message_gives_its_files_and_text(note, text):
    inner = attach(mail(FORM), "p.pdf")
    enclosed = mail(note)
    enclosed.add_attachment(inner)
    for outer in (
        enclosed,
        attach(mail(note), "old.eml", bytes(inner), "application/octet-stream"),
    ):
        message = read(bytes(outer))
        assert (message.text, files(outer)) == (text, {"p.pdf": PDF})
        assert "Ricci" not in message.fresh


def test_opaque_smime_is_opened():
    authority = trustme.CA()
    signer = pkcs7.PKCS7SignatureBuilder(bytes(attach(mail(FORM), "p.pdf"))).add_signer(
        x509.load_pem_x509_certificate(authority.cert_pem.bytes()),
        serialization.load_pem_private_key(authority.private_key_pem.bytes(), None),
        hashes.SHA256(),
    )
    signed = signer.sign(serialization.Encoding.DER, [pkcs7.PKCS7Options.Binary])
    message = mail(signed, maintype="application", subtype="pkcs7-mime", filename="smime.p7m")
    assert (read(bytes(message)).text, files(message)) == (FORM, {"p.pdf": PDF})


def winmail(*attributes):
    return b"\x78\x9f\x3e\x22\0\0" + b"".join(
        struct.pack("<BHHI", level, name, 6, len(value)) + value + b"\0\0"
        for level, name, value in attributes
    )


def test_winmail_is_unpacked():
    name = "Gödel’s paper.pdf\0".encode("utf-16le")
    packed = winmail(
        (1, 0x800C, FORM.encode("cp1252") + b"\0"),
        (2, 0x9002, bytes(14)),
        (2, 0x8010, b"GODELS~1.PDF\0"),
        (2, 0x800F, PDF),
        (2, 0x9005, struct.pack("<IHHII", 1, 0x1F, 0x3707, 1, len(name)) + name),
    )
    for beside in ("", FORM):
        message = attach(mail(beside), "winmail.dat", packed, "application/ms-tnef")
        assert (read(bytes(message)).text, files(message)) == (FORM, {"Gödel’s paper.pdf": PDF})


TNEF = b"Content-Type: application/ms-tnef\n\n"
UNREADABLE = {
    "many parts": ("too_many_parts", multipart(*[b"\r\nx"] * (mime.MAX_PARTS + 1))),
    "near boundaries": ("too_many_parts", multipart(b"\r\n--bx" * 20_000)),
    "deep messages": ("too_deep", b"Content-Type: message/rfc822\n\n" * 5000),
    "deep html": ("too_deep", b"Content-Type: text/html\n\n" + b"<div>" * 5000),
    "long headers": ("headers_too_long", b"X: y\n" * 300_000),
    "long text": ("text_too_long", b"\n" + b"x" * (content.MAX_TEXT + 1)),
    "pgp/mime": ("encrypted", multipart(b"Content-Type: application/pgp-encrypted\r\n\r\n")),
    "inline pgp": ("encrypted", b"\n-----BEGIN PGP MESSAGE-----\n"),
    "s/mime": ("encrypted", b"Content-Type: application/pkcs7-mime\n\nxyz"),
    "cut base64": ("damaged", b"Content-Transfer-Encoding: base64\n\nAAAAA"),
    "cut winmail": ("winmail", TNEF + winmail((2, 0x800F, PDF))[:-9]),
    "no winmail": ("winmail", TNEF + b"other"),
    "endless winmail": ("winmail", TNEF + winmail((1, 0x9003, b"\xff" * 4))),
}


@pytest.mark.parametrize("case", UNREADABLE)
def test_what_cannot_be_read_is_explained_to_the_sender(case, settings):
    code, raw = UNREADABLE[case]
    message = pickle.loads(pickle.dumps(read(b"From: a@x.org\nSubject: put\n" + raw)))
    assert (message.sender, message.subject, message.text) == ("a@x.org", "put", "")
    assert message.problem.code == f"mail.{code}"
    assert "mail" in Templates(settings).explain(message.problem)


def test_a_large_file_is_held_once():
    data = bytes(8_000_000)
    head = b"Content-Type: application/pdf\r\nContent-Transfer-Encoding: base64\r\n\r\n"
    raw = multipart(head + base64.encodebytes(data))
    tracemalloc.start()
    message = read(raw)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert message.attachments[0].data == data
    assert peak < 1.3 * len(data)


def test_plain_mail_loads_no_heavy_library():
    script = (
        "import sys, gateway.message.authentication, gateway.message.parsing as m;"
        "m.read(b'\\nhelp');"
        "sys.exit(any(name in sys.modules for name in ('lxml', 'dkim', 'dns')))"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


@pytest.mark.parametrize(
    "lines",
    ["Auto-Submitted: auto-replied", "Precedence: bulk", "List-Id: <l.x.org>", "Return-Path: <>",
     "X-Autoreply: yes", "X-Auto-Response-Suppress: All", "From: MAILER-DAEMON@x.org",
     "From: no-reply@x.org", "Content-Type: multipart/report", "Subject: Automatic reply: hi",
     "Subject: [EXT] Undeliverable: hi", "From: postmaster@x.org\n\nIt could not be delivered."],
)  # fmt: skip
def test_automatic_mail_is_recognised(lines):
    assert headed(lines).automatic or headed(lines).bulk


@pytest.mark.parametrize(
    "lines",
    ["From: a@x.org", "Auto-Submitted: No (a person)", "Subject: Automatic reply generation",
     "Subject: find delivery failure", "X-Auto-Response-Suppress: DR, OOF, AutoReply",
     "From: postmaster@x.org\nSubject: Re: Quantum error correction\n\nreject too short"],
)  # fmt: skip
def test_people_and_scripts_are_not_automatic(lines):
    assert not (headed(lines).automatic or headed(lines).bulk)


@pytest.mark.parametrize(
    ("line", "spam"),
    [("X-Spam-Flag: YES", True), ("X-Spam-Status: Yes, score=9", True), ("X-Spam: Yes", True),
     ("Subject: *** SPAM *** help", True), ("X-Spam-Status: No, tests=BAYES_00", False),
     ("Subject: find spam", False)],
)  # fmt: skip
def test_a_filters_mark_is_seen(line, spam):
    assert headed(line).spam is spam
