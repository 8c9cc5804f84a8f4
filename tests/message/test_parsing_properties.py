"""Seeded properties of the mail parsers. FUZZ_EXAMPLES=50000 makes a long run of them."""

import dataclasses
import os
import pickle
import re
import unicodedata
from email.message import EmailMessage
from email.policy import SMTP
from hashlib import sha256
from io import BytesIO

from dkim.canonicalization import Relaxed, Simple
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from gateway.message import dkim_check
from gateway.message.bounces import BounceKind, judge
from gateway.message.parsing import read

seeded = settings(
    max_examples=int(os.environ.get("FUZZ_EXAMPLES", 100)),
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)

PIECES = [
    piece.encode()
    for piece in [
        "\n",
        "\r\n",
        "\n\n",
        "\r",
        " ",
        "\t",
        "\x00",
        ";",
        ":",
        ",",
        '"',
        "\\",
        "(",
        ")",
        "<",
        ">",
        "@",
        "=",
        "?=",
        "=?utf-7?q?",
        "=?utf-8?b?",
        "+2AA-",
        "=CC=88",
        "̈",
        "ö",
        "a@x.org",
        "Re: ",
        "[",
        "]",
        "\n--b\n",
        "\n--b--\n",
        "\n> ",
        "\n-- \n",
        " \n",
        "Hi,",
        " wrote:",
        "10:00",
        "Thanks",
        "CAUTION: ",
        "\nFrom: ",
        "\nTo: ",
        "\nSubject: ",
        "\nDate: ",
        "1 Jan 2027 ",
        "\nMessage-ID: ",
        "\nReferences: ",
        "\nContent-Type: ",
        "; name=",
        "; name*0*=",
        "; name*=utf-7''",
        "%00",
        "../",
        "; charset=utf-16",
        "; charset=utf-7",
        "; format=flowed",
        "; delsp=yes",
        "; boundary=b",
        "\nContent-Transfer-Encoding: base64",
        "\nContent-Transfer-Encoding: quoted-printable",
        "<p>",
        "</p>",
        "<pre>",
        "<!--",
        "&#0;",
        "&#xd800;",
        "<blockquote type=cite>",
        "\n-----BEGIN PGP SIGNED MESSAGE-----\n",
        "550 5.1.1 ",
    ]
]
KINDS = [
    b"text/plain", b"text/html", b"image/png", b"message/rfc822", b"multipart/mixed; boundary=b",
    b"multipart/alternative; boundary=b", b"application/ms-tnef\n\n\x78\x9f\x3e\x22\0\0",
    b"application/pkcs7-mime\n\n" + bytes.fromhex("06092a864886f70d01070206092a864886f70d010701a0"),
]  # fmt: skip
soup = st.lists(st.sampled_from(PIECES) | st.binary(max_size=4), max_size=25).map(b"".join)
entity = st.builds(
    b"Content-Type: %b%b\n\n%b".__mod__, st.tuples(st.sampled_from(KINDS), soup, soup)
)
wild_mail = soup | st.lists(entity, min_size=1, max_size=4).map(b"\n--b\n".join)
words = st.text("abcxyzöß論Я0129$\\{}=_", min_size=1, max_size=30)
names = st.text("abcö論я019_", min_size=1, max_size=40)


def assert_clean(message):
    names = [attachment.name for attachment in message.attachments]
    values = dataclasses.astuple(dataclasses.replace(message, attachments=(), problem=None))
    lines = [*names, *message.recipients, *message.references, message.subject]
    for text in [value for value in values if isinstance(value, str)] + [message.fresh, *lines]:
        assert unicodedata.is_normalized("NFC", text)
        assert not re.search("[\0-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]", text)
    assert not re.search("[\n\t]", "".join(lines))
    assert re.fullmatch(r'|[^\s<>",;@]+@[^\s<>",;@]+', message.sender)
    assert re.fullmatch(r"|<[!-~]+>", message.message_id)
    assert len({name.casefold() for name in names}) == len(names)
    assert all(re.fullmatch(r"[^./\\][^/\\]*", name) and len(name.encode()) < 256 for name in names)


@seeded
@given(wild_mail)
def test_any_bytes_give_a_clean_message_and_an_outcome(raw):
    assert_clean(pickle.loads(pickle.dumps(read(raw))))
    assert judge(raw) in BounceKind


@seeded
@given(
    st.lists(words, min_size=1, max_size=8).map(" ".join),
    st.sampled_from(["8bit", "base64", "quoted-printable"]),
    st.dictionaries(names, st.binary(max_size=200), max_size=3),
    st.integers(0, 3),
)
def test_what_the_standard_library_writes_is_read_back(text, encoding, files, forwards):
    message = EmailMessage(SMTP)
    message.set_content(text, cte=encoding)
    for name, data in files.items():
        message.add_attachment(data, "application", "pdf", filename=name)
    for _ in range(forwards):
        message, inner = EmailMessage(SMTP), message
        message.add_attachment(inner)
    message["Subject"] = "x " + text.partition(" ")[0]
    found = read(bytes(message))
    assert (found.subject, found.text) == (message["Subject"], text)
    assert {attachment.name: attachment.data for attachment in found.attachments} == files


@seeded
@given(st.lists(st.sampled_from([b"a", b" ", b"\t", b"\r\n"])).map(b"".join))
def test_body_hashes_agree_with_dkimpy(body):
    for form in (Simple, Relaxed):
        expected = sha256(form.canonicalize_body(body + b"\r\n")).digest()
        assert dkim_check._body_hash(BytesIO(body + b"\r\n"), relaxed=form is Relaxed) == expected
