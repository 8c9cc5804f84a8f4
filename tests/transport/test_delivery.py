import asyncio
import mailbox
import random
import time
from contextlib import closing
from email import message_from_bytes

import pytest

from gateway import daemon
from gateway.config import DAY
from gateway.errors import OperatorError
from gateway.message.bounces import BounceKind
from gateway.message.compose import FileSlice, OutgoingMessage
from gateway.message.topics import PaperFiles
from gateway.queue import delivery, outbox
from gateway.queue.attempts import DeliveryReport, Failure, record
from gateway.site import Site
from gateway.store.database import connect
from gateway.transport import login, relay

ANN, BOB = "ann@example.org", "bob@example.org"
LOGIN = {"username": "archive", "password_file": "password"}
DATA = random.Random(1).randbytes(600_000)


@pytest.fixture
def delivering(office):
    async def delivering(sink, **relay):
        return (await office(relay={"port": sink.port} | relay)).deliver()

    return delivering


@pytest.fixture
def setback(until):
    async def setback(office, attempts=1):
        await until(lambda: outbox.queued(office.db)[0].attempts >= attempts)
        return outbox.queued(office.db)[0]

    return setback


@pytest.fixture(autouse=True)
def password(tmp_path):
    (tmp_path / "password").write_text("\ufeffsésame\r\n")


def check(settings):
    return relay.check(settings, "archive@localhost")


def paper(office):
    file = office.files.save("paper.pdf", DATA)
    return [FileSlice(file.name, file.digest, file.size)]


@pytest.mark.parametrize("pipelining", [True, False])
async def test_mail_arrives_and_only_its_record_stays(delivering, sink, until, pipelining):
    there = await sink(pipelining)
    office = await delivering(there)
    [number] = office.post(ANN, files=paper(office))
    await until(lambda: not office.count("outbox"))
    [envelope] = there.mail
    assert message_from_bytes(envelope.content).get_payload(1).get_payload(decode=True) == DATA
    found = office.outbox.identify(office.db, [envelope.mail_from])
    assert (found.id, envelope.rcpt_tos, office.count("file_uses")) == (number, [ANN], 0)


async def test_without_a_relay_mail_goes_to_a_maildir(office, until):
    made = (await office()).deliver()
    made.post(ANN, files=paper(made))
    await until(lambda: not made.count("outbox"))
    [message] = mailbox.Maildir(made.settings.archive.data_dir / "sent", create=False)
    assert message["To"] == ANN and message.get_payload(1).get_payload(decode=True) == DATA
    assert "Maildir" in await check(made.settings)


async def test_being_woken_needs_no_poll(delivering, sink, until, monkeypatch):
    monkeypatch.setattr(delivery, "POLL_SECONDS", 1000)
    there = await sink()
    office = await delivering(there, connections=2)
    for round_ in (1, 2):
        office.post(*[f"r{n}@example.org" for n in range(100)])
        office.agent.wake()
        await until(lambda: not office.count("outbox"))
        assert len(there.mail) == 100 * round_
    assert len(there.sessions) == 2


async def test_a_reply_overtakes_a_mailing(delivering, sink, until):
    there = await sink()
    office = await delivering(there, connections=1)
    there.gates[BOB] = asyncio.Event()
    office.post(BOB, *[f"r{n}@example.org" for n in range(200)], kind="daily")
    await until(lambda: there.tried)
    [number] = office.post(ANN)
    await until(lambda: number in office.agent._held)
    there.gates[BOB].set()
    await until(lambda: len(there.mail) > 2)
    assert there.recipients[:3] == [BOB, ANN, "r0@example.org"]


async def test_slow_large_mail_leaves_a_line_for_small_mail(delivering, sink, until):
    there = await sink()
    office = await delivering(there, connections=2)
    there.gates[BOB] = asyncio.Event()
    office.post(BOB, BOB, BOB, files=paper(office))
    await until(lambda: there.tried)
    office.post(ANN)
    await until(lambda: there.mail)
    there.gates[BOB].set()
    await until(lambda: not office.count("outbox"))
    assert there.recipients == [ANN, BOB, BOB, BOB]


async def test_a_connection_that_the_relay_closed_is_replaced_at_once(delivering, sink, until):
    there = await sink()
    office = await delivering(there)
    office.post(ANN)
    await until(lambda: not office.count("outbox"))
    there.hang_up()
    office.post(BOB)
    await until(lambda: not office.count("outbox"))
    assert there.recipients == [ANN, BOB]


async def test_a_relay_that_allows_one_connection_gets_everything(delivering, sink, until):
    there = await sink()
    office = await delivering(there)
    office.post(ANN)
    await until(lambda: there.mail)
    there.server.close()
    office.post(*[BOB] * 50)
    await until(lambda: not office.count("outbox"))
    assert (len(there.mail), len(there.sessions)) == (51, 1)


async def test_an_idle_connection_is_closed(delivering, sink, until, monkeypatch):
    monkeypatch.setattr(delivery, "LINGER_SECONDS", 0)
    there = await sink()
    (await delivering(there)).post(ANN)
    await until(lambda: there.mail and there.sessions[0].transport is None)
    assert len(there.sessions) == 1


async def test_mail_waits_for_a_relay_that_is_down(delivering, sink, until, setback):
    there = await sink()
    there.stop()
    office = await delivering(there)
    office.post(ANN, BOB)
    assert str(there.port) in (await setback(office, 2)).error
    await there.start(there.port)
    await until(lambda: not office.count("outbox"))
    assert sorted(there.recipients) == [ANN, BOB]


async def test_after_five_days_down_mail_fails_but_blames_nobody(delivering, sink, until):
    there = await sink()
    there.stop()
    office = await delivering(there)
    first, *_ = office.post(*[ANN] * 100)
    office.ahead = 5 * DAY + 1
    office.post(BOB)
    await until(lambda: outbox.stats(office.db, 0, 2**40).failed == 100)
    assert office.refusals == [] and outbox.stats(office.db, 0, 1).waiting == 1
    await there.start(there.port)
    await until(lambda: there.mail and not office.agent._held)
    outbox.retry(office.db, first, int(office.clock()))
    await until(lambda: len(there.mail) == 2)
    assert there.recipients == [BOB, ANN]


async def test_a_mail_that_is_about_to_be_sent_is_not_given_up(office):
    made = await office()
    in_hand, other = made.post(ANN, BOB)
    last = Failure(other, int(made.clock()) + 5 * DAY, "down", None)
    record(made.db, made.files, DeliveryReport(last.at, {}, [last], "", False, {in_hand}))
    assert [mail.id for mail in outbox.queued(made.db) if mail.due is None] == [other]


@pytest.mark.parametrize("step", ["RCPT", "DATA"])
async def test_a_deferred_letter_waits_ever_longer_then_fails(delivering, sink, setback, step):
    there = await sink()
    there.answers[step] = "451 4.3.0 Later"
    office = await delivering(there)
    office.post(ANN)
    waits = []
    for attempts in range(1, 14):
        letter = await setback(office, attempts)
        waits.append(letter.due - office.clock())
        office.ahead += waits[-1] + 1
    assert waits[0] <= 2 and 500 < waits[8] <= 512 and 3500 < waits[-1] <= 3600
    await setback(office, 14)
    office.ahead += 5 * DAY
    assert (await setback(office, 15)).due is None and office.refusals == []


async def test_a_stalled_letter_goes_again_under_the_same_id(
    delivering, sink, until, setback, monkeypatch
):
    there = await sink()
    there.gates[ANN] = asyncio.Event()
    office = await delivering(there)
    with monkeypatch.context() as patch:
        patch.setattr(relay, "STALL_SECONDS", 0.1)
        [number] = office.post(ANN)
        content = outbox.show(office.db, number).content
        assert "Timeout" in (await setback(office)).error
    del there.gates[ANN]
    office.ahead = 10
    await until(lambda: there.mail)
    assert there.mail[0].content == content


@pytest.mark.parametrize("pipelining", [True, False])
async def test_a_refused_recipient_is_reported_once(
    delivering, sink, until, setback, caplog, pipelining
):
    there = await sink(pipelining)
    there.answers["RCPT"] = f"550 5.1.1 <{ANN}>: User unknown"
    office = await delivering(there)
    office.post(ANN)
    assert (await setback(office)).due is None
    [(sent, outcome)] = office.refusals
    assert (sent.to, outcome) == (ANN, BounceKind.DEAD)
    assert "550 5.1.1" in caplog.text and not any(
        ANN in record.message for record in caplog.records if record.name.startswith("gateway")
    )
    there.answers.clear()
    office.post(BOB)
    await until(lambda: there.recipients == [BOB])


@pytest.mark.parametrize(
    ("step", "answer"),
    [
        ("MAIL", "550 5.7.1 Not you"),
        ("MAIL", "530 5.7.0 Log in first"),
        ("RCPT", "554 5.7.1 <ann@example.org>: Relay access denied"),
        ("RCPT", "550 5.1.0 <archive@localhost>: Sender address rejected: User unknown"),
        ("RCPT", "421 4.3.2 Going down"),
    ],
)
async def test_a_relay_that_refuses_us_loses_no_mail(
    delivering, sink, until, setback, step, answer
):
    there = await sink()
    there.answers[step] = answer
    office = await delivering(there)
    office.post(ANN)
    assert answer in (await setback(office)).error and office.refusals == []
    there.answers.clear()
    office.ahead = 60
    await until(lambda: there.mail)


async def test_mail_over_the_relays_size_is_reported_without_being_sent(delivering, sink, setback):
    there = await sink(data_size_limit=100_000)
    office = await delivering(there)
    office.post(ANN, files=paper(office), about=PaperFiles(1, "1"))
    await setback(office)
    [(sent, outcome)] = office.refusals
    assert (sent.about, outcome, there.tried) == (PaperFiles(1, "1"), BounceKind.TOO_LARGE, [])
    with pytest.raises(OperatorError, match=r"100000 bytes.*reply_bytes"):
        await check(office.settings)


@pytest.mark.parametrize("utf8", [True, False])
async def test_an_international_address_goes_if_the_relay_can(delivering, sink, until, utf8):
    there = await sink(enable_SMTPUTF8=utf8)
    office = await delivering(there, connections=1)
    office.post("jörg@example.org", "a@bücher.example")
    await until(lambda: not outbox.stats(office.db, 0, 1).waiting)
    assert there.recipients == ["jörg@example.org"] * utf8 + ["a@xn--bcher-kva.example"]
    assert ["SMTPUTF8" in letter.error for letter in outbox.queued(office.db)] == [True] * (
        not utf8
    )


async def test_a_damaged_file_is_never_sent_in_part(delivering, sink, until):
    there = await sink()
    office = await delivering(there)
    files = paper(office)
    office.files.path(files[0].digest).write_bytes(DATA[:500_000])
    office.post(ANN, files=files)
    await until(lambda: ANN in there.recipients)
    sent = there.mail[there.recipients.index(ANN)].content
    assert b"without its attachments" in b" ".join(sent.split()) and len(sent) < 2000


async def test_a_locked_database_sends_nothing_twice(delivering, sink, until, caplog, monkeypatch):
    there = await sink()
    office = await delivering(there)
    monkeypatch.setattr("gateway.store.database.LOCK_TIMEOUT", 0.01)
    office.post(ANN)
    office.db.execute("BEGIN IMMEDIATE")
    await until(lambda: "cannot be recorded" in caplog.text)
    office.db.execute("COMMIT")
    await until(lambda: not office.count("outbox"))
    assert there.recipients == [ANN]


@pytest.mark.parametrize("two_processes", [False, True])
async def test_nor_does_a_stop_while_it_is_locked(
    configure, sink, until, monkeypatch, stack, tmp_path, two_processes
):
    monkeypatch.setattr("gateway.store.database.LOCK_TIMEOUT", 0.01)
    there = await sink()
    settings = configure(smtp={"port": 0}, relay={"port": there.port})
    site = Site.open(settings)
    db = stack.enter_context(closing(connect(settings.database)))
    (settings.archive.data_dir / "delivered.json").write_text("[[1, 17")  # damaged, and passed over
    async with daemon.running(settings, two_processes=two_processes):
        site.outbox.post(db, OutgoingMessage(ANN, "", ""), int(time.time()))
        db.execute("BEGIN IMMEDIATE")
        await until(lambda: there.mail)
    site.outbox.post(db, OutgoingMessage(BOB, "", ""), int(time.time()))
    db.execute("COMMIT")
    async with daemon.running(settings):
        await until(lambda: not outbox.queued(db))
    assert there.recipients == [ANN, BOB] and not list(tmp_path.rglob("delivered.json"))


async def test_stopping_sends_the_replies_and_keeps_the_mailing(delivering, sink):
    there = await sink()
    office = await delivering(there)
    office.post(*[ANN] * 100)
    office.post(BOB, kind="daily")
    office.agent.stop()
    await office.delivering
    assert there.recipients == [ANN] * 100
    assert [letter.to for letter in outbox.queued(office.db)] == [BOB]


async def test_stopping_does_not_wait_for_ever_on_a_slow_relay(delivering, sink, until):
    there = await sink()
    there.gates[ANN] = asyncio.Event()
    office = await delivering(there)
    office.post(ANN)
    await until(lambda: there.tried)
    office.agent.stop(0.05)
    await asyncio.wait_for(office.delivering, 20)
    assert office.count("outbox") == 1


@pytest.mark.parametrize("tls", ["starttls", "implicit"])
async def test_login_and_large_mail_over_tls(delivering, sink, authority, until, tls):
    options = {"starttls": {"tls_context": authority}, "implicit": {"implicit": authority}}[tls]
    there = await sink(auth_require_tls=tls == "starttls", **options)
    office = await delivering(there, tls=tls, ca_file="ca.pem", **LOGIN)
    assert "accepts the login" in await check(office.settings) and not there.mail
    office.post(ANN, files=paper(office))
    await until(lambda: there.mail)
    attached = message_from_bytes(there.mail[0].content).get_payload(1)
    assert attached.get_payload(decode=True) == DATA and there.logins == ["sésame".encode()] * 2


async def test_an_untrusted_certificate_gets_no_password(configure, sink, authority):
    there = await sink(tls_context=authority)
    with pytest.raises(OperatorError, match="certificate verify failed"):
        await check(configure(relay={"port": there.port, "tls": "starttls"} | LOGIN))
    assert not there.logins


async def test_off_loopback_nothing_goes_without_tls(delivering, sink, setback, monkeypatch):
    assert not any(map(login.is_loopback, ["192.0.2.1", "localhost.example.org", "0.0.0.0"]))
    monkeypatch.setattr(login, "is_loopback", lambda host: False)
    there = await sink(auth_require_tls=False)
    office = await delivering(there, **LOGIN)
    office.post(ANN)
    assert "STARTTLS" in (await setback(office)).error and not there.logins + there.tried


async def test_a_wrong_credential_can_be_put_right_while_mail_waits(
    delivering, sink, until, setback, tmp_path, monkeypatch
):
    monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(tmp_path))
    (tmp_path / "relay-password").write_text("wrong")
    there = await sink(auth_require_tls=False)
    office = await delivering(there, username="archive")
    office.post(ANN)
    letter = await setback(office)
    assert "535" in letter.error and letter.due is not None
    (tmp_path / "password").replace(tmp_path / "relay-password")
    await until(lambda: there.mail)


@pytest.mark.parametrize("content", [None, b"\n", b"user\npassword\n", "sésame".encode("utf-16")])
async def test_an_unusable_password_file_is_named(configure, sink, tmp_path, content):
    if content:
        (tmp_path / "bad").write_bytes(content)
    keys = {"port": (await sink()).port, "username": "archive", "password_file": "bad"}
    with pytest.raises(OperatorError, match=str(tmp_path / "bad")):
        await check(configure(relay=keys))
