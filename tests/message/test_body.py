"""The whole text of a mail, and what its sender wrote just now."""

import pytest

from gateway.message.parsing import read

BANNER = (
    "CAUTION: This email originated from outside of the organization. Do not click\n"
    "links or open attachments unless you recognize the sender and know the\ncontent is safe.\n"
)


def body(text, kind="text/plain"):
    return read(f"Content-Type: {kind}\n\n{text}".replace("\n", "\r\n").encode())


@pytest.mark.parametrize(
    "text",
    [
        "get 12\n\nOn Mon, 4 Jan 2027 at 10:00, Archive <a@x.org> wrote:\n> cancel",
        "get 12\nOn Mon, 4 Jan 2027 at 10:00, Archive <\na@x.org> wrote:\n\n> cancel",
        "get 12\n\nAm 04.01.27 um 10:00 schrieb Archiv:\n> cancel",
        "get 12\n\n2027年1月4日(月) 10:00 Archive <a@x.org>:\n> cancel",
        "get 12\n\nÞann 4.1.2027 skrifaði Safn:\n> cancel",
        "get 12\n\nOn 4 Jan 2027 10:00, Archive wrote:\ncancel",
        "Le 4 janv. 2027 à 10:00, Archive a écrit :\n> cancel\n>\n\nget 12",
        "Archive writes:\n\n> one\nget 12\n> two",
        "get 12\n\n-----Original Message-----\ncancel",
        "get 12\n\n---------- Forwarded message ---------\ncancel",
        "get 12\n________________\nFrom: Archive\nSent: Monday\nTo: Ada\nSubject: x\n\ncancel",
        "get 12\n\n*Von:* Archiv\n*Gesendet:* Montag\n*An:* Ada\n\ncancel",
        "get 12\n\nFrá: Safn <a@x.org>\nSent: 4. janúar 10:00\nTil: Ada\n\ncancel",
        "get 12\n\nGesendet: Montag um 10:00 Uhr\nVon: a@x.org\nAn: Ada\nBetreff: x\ncancel",
        "get 12\n-- \nAda\nHelp desk",
        "get 12\n\nSent from my iPhone",
        "get 12\n\nGet Outlook for iOS<https://example.org/>",
        "Dear Sir or Madam,\n\nget 12\n\nBest regards,\nAda Lovelace\nHelp desk",
        "Hi there!\nget 12\nThanks",
        "Hello, get\u00a012",
        f"{BANNER}\nHi,\nget 12",
        f"{BANNER}get 12",
        f"get 12\n\n{BANNER}",
        "You don't often get email from a@x.org. Learn why this is important\n\nget 12",
        "[EXTERNAL EMAIL]\n\nget 12",
        "ACHTUNG: Diese E-Mail stammt von einem externen Absender.\n\nget 12",
        "get 12 ZjQcmQRYFpfptBannerStart\nBe careful\nZjQcmQRYFpfptBannerEnd\nget 12",
        "-----BEGIN PGP SIGNED MESSAGE-----\nHash: SHA256\n\nget 12\n- -- \nAda\n"
        "-----BEGIN PGP SIGNATURE-----\n\nabcd\n-----END PGP SIGNATURE-----\n",
    ],
)
def test_only_the_request_is_fresh(text):
    assert body(text).fresh == "get 12"


@pytest.mark.parametrize(
    "text",
    [
        "Hello",
        "Thanks!",
        "Hi please subscribe me\nAda",
        "get 1\nThanks.\nAlso get 2",
        "Title: Flow\nAuthors: Ada <a@x.org>\nAbstract: In 1:10 scale.",
        "Message passing in external fields\n\nWe pass them.",
        "Attention in external memory for messages",
        "External fields: a review",
        "reject it is a copy, as its author wrote:",
        "comment\nSent from my office last week, the paper never came back.",
    ],
)
def test_the_senders_own_words_stay(text):
    message = body(text)
    assert (message.text, message.fresh) == (text, text)


def test_inline_answers_are_all_kept():
    assert body("> first?\nget 1\n\n> second?\n\nget 2").fresh == "get 1\n\nget 2"


def test_a_submission_is_never_cut():
    text = "\\\\\nFrom: Ada\nDate: today\nTitle: Flow\n\\\\\n  It is\n> 3.\n-- \n\\\\\n\\bye"
    assert body(f"{BANNER}\n{text}\n").text == text


def test_flowed_lines_are_joined():
    flowed = "Title: A long \ntitle\n From here\n> a \n> b \nc\n-- \nAda"
    expected = "Title: A long title\nFrom here\n> a b \nc\n-- \nAda"
    assert body(flowed, "text/plain; format=flowed").text == expected
    assert body("2701. \n00001", "text/plain; Format=Flowed; DelSp=Yes").text == "2701.00001"


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("<style>p{}</style>get <b>2701</b>.<span>00001</span><!-- x -->", "get 2701.00001"),
        ("<div>a&nbsp;&lt;\n b</div><div><br></div><div>G&ouml;del<br></div>", "a < b\n\nGödel"),
        ("<p class=MsoNormal>a<o:p></o:p></p><p class=MsoNormal>b</p>", "a\nb"),
        ("<p>a</p><p>b</p>", "a\n\nb"),
        ("<table><tr><td>Title:</td><td>x</td></tr><tr><td>y</td></tr></table>", "Title: x\ny"),
        ("<pre>\\\\\n  a\n</pre>", "\\\\\n  a"),
        ('a<blockquote type="cite">b<br>c</blockquote>d', "a\n> b\n> c\nd"),
        ('<blockquote style="border:none">Abstract: x</blockquote>', "Abstract: x"),
        ('<div style="display: none">cancel</div>help', "help"),
        ('<meta charset="koi8-r"><head><title>t</title><body>ö</body></html>more', "ömore"),
        (f'<img src="data:image/png;base64,{"A" * 3_000_000}">help', "help"),
        ("", ""),
    ],
    ids=range(12),
)
def test_html_reads_like_plain_text(html, text):
    message = body(html, "text/html")
    assert (message.text, message.problem) == (text, None)


def test_a_long_paragraph_that_speaks_of_outside_mail_is_no_banner():
    text = "\n".join(["We study message passing in an external field."] + ["It goes on."] * 7)
    assert body(text).text == text
