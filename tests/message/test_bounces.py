"""What bounces and refusals say about an address."""

import pytest

from gateway.message.bounces import BounceKind, judge, judge_reply

DEAD, LARGE, OTHER = BounceKind.DEAD, BounceKind.TOO_LARGE, BounceKind.OTHER
REPLIES = [
    ("550 5.1.1 <a@x.org>: nope", DEAD),
    ("550 5.1.2 Host unknown", DEAD),
    ("556 5.1.10 Null MX", DEAD),
    ("550 No such user here", DEAD),
    ("550 5.4.1 a@x.org: Recipient address rejected: Access denied", DEAD),
    ("552 5.3.4 Too much", LARGE),
    ("552 Message size exceeds fixed maximum", LARGE),
    ("552 5.2.2 Message would exceed the size of the mailbox", OTHER),
    ("552 Over quota (#5.1.1)", OTHER),
    ("450 4.1.1 User unknown", OTHER),
    ("550 5.7.1 Unknown user, or we dislike you", OTHER),
    ("553 5.1.8 Domain of sender address does not exist", OTHER),
    ("550 5.1.1 Sender address rejected: User unknown", OTHER),
    ("554 Host 10.5.1.1 is not welcome", OTHER),
    ("535 5.7.8 Authentication failed: invalid user", OTHER),
]


def report(fields, prose="", kind="delivery-status"):
    return (
        "From: MAILER-DAEMON@x.org\nContent-Type: multipart/report; boundary=b\n\n"
        f"--b\n\n{prose}\n--b\nContent-Type: message/{kind}\n\n{fields}\n"
        "--b\nContent-Type: message/rfc822\n\nSubject: x\n\n550 5.1.1 User unknown\n--b--\n"
    ).encode()


@pytest.mark.parametrize(("reply", "outcome"), REPLIES)
def test_a_refusal_means_the_same_however_it_arrives(reply, outcome):
    prose = f"Error after RCPT TO:\n{reply}"
    assert judge_reply(int(reply[:3]), reply[4:]) is outcome
    assert judge(report(f"Action: failed\nDiagnostic-Code: smtp; {reply}", prose)) is outcome
    assert judge(f"From: postmaster@x.org\n\n{prose}".encode()) is outcome


@pytest.mark.parametrize("action", ["delayed", "delivered", "relayed"])
def test_delay_and_success_are_no_failure(action):
    assert judge(report(f"Action: {action}", "Host not found")) is OTHER


def test_a_filters_unknown_user_is_not_believed():
    assert judge(report("Diagnostic-Code: smtp; 550 Unknown user", "after end of DATA")) is OTHER


def test_the_returned_mail_is_not_read():
    assert judge(report("Action: failed")) is OTHER
    assert judge(b"From: postmaster@x.org\n\nSorry.\n\nReceived: by x\n\nUser unknown") is OTHER


@pytest.mark.parametrize(
    ("words", "outcome"),
    [
        ("bo@example.org\nCette adresse de messagerie n'existe pas.", DEAD),
        ("bo@example.org: this address is wrong or no longer valid.", DEAD),
        ("Some recipients are not a valid user of this system.", DEAD),
        ("Die E-Mail-Adresse wurde nicht gefunden.", DEAD),
        ("La dirección de correo no existe.", DEAD),
        ("Такой пользователь не существует.", DEAD),
        ("收件人不存在。", DEAD),
        ("L'adresse de l'expéditeur n'existe pas.", OTHER),
        ("La boîte du destinataire est pleine. Erreur inconnue.", OTHER),
        ("Error after MAIL FROM:<a@x.org>: address x.org does not exist", OTHER),
        ("Adresse temporairement introuvable.", OTHER),
    ],
)
@pytest.mark.parametrize("form", ["text/plain\n\n{}", "text/html\n\n<p>Sorry.<br>{}</p>"])
def test_a_notice_is_understood_in_its_own_words(form, words, outcome):
    head = "From: system@x.org\nSubject: failure notice\nContent-Type: "
    assert judge((head + form.format(words)).encode()) is outcome


def test_an_absent_reader_is_not_dead():
    assert judge(b"From: ada@x.org\n\nI am away, and my old account does not exist.") is OTHER


@pytest.mark.parametrize(
    ("kind", "outcome"),
    [("abuse", BounceKind.COMPLAINT), ("auth-failure", OTHER), ("not-spam", OTHER)],
)
def test_only_a_readers_feedback_is_a_complaint(kind, outcome):
    assert judge(report(f"Feedback-Type: {kind}", kind="feedback-report")) is outcome
