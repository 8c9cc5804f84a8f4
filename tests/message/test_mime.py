"""Rare but lawful MIME, which must lose no attachment."""

import pytest

from gateway.message.parsing import read

PDF = "Content-Type: application/pdf; name=a.pdf\nContent-Transfer-Encoding: base64\n\nJVBERg=="


def files(kind, part=PDF, boundary="b"):
    raw = f"From: a@x.org\nContent-Type: {kind}\n\n--{boundary}\n{part}\n--{boundary}--\n"
    return {file.name: file.data for file in read(raw.encode()).attachments}


@pytest.mark.parametrize(
    ("kind", "boundary"),
    [
        ("multipart/mixed; boundary=b (comment)", "b"),
        ("multipart/mixed; boundary=b(a; (nested) one)", "b"),
        ('(why) multipart/mixed (not boundary=c); boundary = (this) "b"', "b"),
        ('multipart/mixed; boundary="b (1)" (comment)', "b (1)"),
        ("multipart/mixed; boundary=Boundary_(ID_1)", "Boundary_(ID_1)"),
    ],
)
def test_comments_are_no_part_of_a_boundary(kind, boundary):
    assert files(kind, boundary=boundary) == {"a.pdf": b"%PDF"}


@pytest.mark.parametrize(
    ("written", "name"),
    [("a.pdf (my paper)", "a.pdf"), ("a (1).pdf", "a (1).pdf"), ('"a (1)" (mine)', "a (1)")],
)
def test_a_file_name_keeps_only_its_own_parentheses(written, name):
    part = PDF.replace("a.pdf", written).replace(": base64", ": (as usual) base64")
    assert files("multipart/mixed; boundary=b", part) == {name: b"%PDF"}


def test_the_parts_of_a_digest_are_mails():
    part = f"\nFrom: b@x.org\nSubject: put\n{PDF}"
    assert files("multipart/digest; boundary=b", part) == {"a.pdf": b"%PDF"}
