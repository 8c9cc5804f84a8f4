import asyncio
import logging
import random
import resource
import socket
import ssl
import tracemalloc
from pathlib import Path

import pytest

from gateway.errors import OperatorError
from gateway.queue.return_addresses import Purpose
from gateway.store.database import scalar
from gateway.transport import session
from gateway.transport.listener import Listener, bind

STRANGERS = {"trusted_peers": []}
LINE = b"x" * 998 + b"\r\n"


@pytest.fixture
def listening(office):
    async def listening(**sections):
        return await (await office(**sections)).listen()

    return listening


def spooled(office):
    return list((office.settings.archive.data_dir / "spool").iterdir())


async def test_a_message_is_in_the_database_when_250_is_said(listening):
    office = await listening()
    client = await office.connect()
    assert (await client.send(b"Subject: caf\xe9\r\n\r\n\0\r\n")).startswith("250")
    assert scalar(office.db, "SELECT raw FROM inbox") == b"Subject: caf\xe9\r\n\r\n\0\r\n"
    received = await office.inbox.ready.get()
    assert (received.mail_from, received.recipients) == ("a@example.org", ("archive@localhost",))
    assert received.peer_trusted


async def test_the_null_sender_is_empty(listening):
    office = await listening()
    await (await office.connect()).send(sender="")
    assert (await office.inbox.ready.get()).mail_from == ""


async def test_only_our_own_addresses_exist(listening):
    local = "a-long-name-for-the-archive-of-our-society"
    office = await listening(archive={"address": f"{local}@example.org"})
    client = await office.connect()
    signed = office.site.addresses.return_address(7, 1_800_000_000)
    ours = [f"{local.upper()}@Example.ORG", f"{local}+math.AG@example.org", signed.upper()]
    ours += ["Postmaster", "ABUSE@example.org", "@hop.example:postmaster@example.org"]
    others = ["x@example.org", f"{local}@example.com", f"{local}x@example.org", "abuse"]
    others += [signed.replace("gw-7", "gw-8"), "postmaster@elsewhere.example"]
    await client.say("MAIL FROM:<a@example.org>")
    for address in ours + others:
        assert (await client.say(f"RCPT TO:<{address}>"))[:3] == ("250", "550")[address in others]
    await client.say("DATA")
    await client.say(".")
    first, tagged, returned, *roles = (await office.inbox.ready.get()).recipients
    assert (first, tagged) == (f"{local}@example.org", f"{local}+math.AG@example.org")
    assert office.site.addresses.look_up(returned).purpose is Purpose.BOUNCES
    assert roles == ["postmaster@example.org", "abuse@example.org"]


async def test_an_international_domain_is_ours_in_either_spelling(listening):
    office = await listening(archive={"address": "archiv@bücher.example"})
    to = ["archiv@xn--bcher-kva.example", "archiv@bücher.example"]
    await (await office.connect()).send(sender="jörg@bücher.example", to=to)
    received = await office.inbox.ready.get()
    assert (received.mail_from, received.recipients) == ("jörg@bücher.example", (to[1],))


async def test_extensions_are_offered_and_their_parameters_taken(listening):
    client = await (await listening()).connect()
    for offer in ("PIPELINING", "SMTPUTF8", "8BITMIME", "SIZE 75000000"):
        assert offer in client.offers
    assert "STARTTLS" not in client.offers
    mail = "MAIL FROM:<a@example.org> BODY=8BITMIME SMTPUTF8 SIZE=10 RET=HDRS AUTH=<> ENVID=x"
    assert (await client.say(mail)).startswith("250")
    rcpt = "RCPT TO:<archive@localhost> NOTIFY=NEVER ORCPT=rfc822;archive@localhost"
    assert (await client.say(rcpt)).startswith("250")


@pytest.mark.parametrize(
    "path", ["<", "<a@", "<a@[", "<\udcff@example.org>", "<" + "(" * 900, "<@>"]
)
async def test_a_malformed_sender_is_refused_for_good(listening, path):
    client = await (await listening()).connect()
    assert (await client.say(f"MAIL FROM:{path}")).startswith("5")
    assert (await client.send()).startswith("250")


async def test_pipelined_messages_each_get_their_replies(listening):
    office = await listening()
    client = await office.connect()
    envelope = b"MAIL FROM:<a@example.org>\r\nRCPT TO:<archive@localhost>\r\nDATA\r\n"
    client.writer.write(envelope + b"one\r\n.\r\n" + envelope + b".\r\nQUIT\r\n")
    codes = [(await client.reply())[:3] for _ in range(9)]
    assert codes == ["250", "250", "354", "250"] * 2 + ["221"]
    assert [(await office.inbox.ready.get()).raw for _ in range(2)] == [b"one\r\n", b""]


@pytest.mark.parametrize("step", [1, 2, 3, 5, 1000])
async def test_only_crlf_dot_crlf_ends_a_message_however_it_is_cut(listening, monkeypatch, step):
    office = await listening()
    client = await office.connect()
    chance = random.Random(step)
    for _ in range(15):
        message = b"".join(chance.choices([b".", b"\r", b"\n", b"\r\n", b"a"], k=40)) + b"\r\n"
        await client.begin()
        with monkeypatch.context() as patch:
            patch.setattr(session.Session, "line_length_limit", step)  # the size of each read
            client.writer.write((b"\r\n" + message).replace(b"\r\n.", b"\r\n..")[2:] + b".\r\n")
            assert (await client.reply()).startswith("250")
        assert (await office.inbox.ready.get()).raw == message


async def test_a_large_message_with_one_long_line_streams_to_a_file(listening, until):
    office = await listening()
    client = await office.connect()
    await client.begin()
    tracemalloc.start()
    for _ in range(300):
        client.writer.write(LINE[:-2] * 100)
        await client.writer.drain()
    assert (await client.say("\r\n.")).startswith("250")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8_000_000
    raw = (await office.inbox.ready.get()).raw
    assert isinstance(raw, Path) and raw.read_bytes() == LINE[:-2] * 30_000 + b"\r\n"
    assert not spooled(office)


async def test_an_oversized_message_is_refused_and_the_next_is_taken(listening, until):
    office = await listening(limits={"message_bytes": 1_000_000})
    client = await office.connect()
    assert (await client.say("MAIL FROM:<a@example.org> SIZE=1000001")).startswith("552")
    refusal = await client.send(LINE * 1001)
    assert refusal.startswith("552") and "1000000 bytes" in refusal
    assert (await client.send(LINE * 1000)).startswith("250")
    assert office.count("inbox") == 1
    await until(lambda: not spooled(office))


async def test_an_endless_message_is_cut_off(listening, monkeypatch):
    monkeypatch.setattr(session, "_OVERRUN_BYTES", 0)
    client = await (await listening(limits={"message_bytes": 1000})).connect()
    await client.begin()
    client.writer.write(LINE * 2)
    assert (await client.reply()).startswith("552")
    assert await client.reply() == ""


async def test_a_slow_upload_outlasts_the_timeout_and_holds_up_nobody(listening, monkeypatch):
    office = await listening()
    other = await office.connect()
    monkeypatch.setattr(session, "IDLE_SECONDS", 0.5)
    slow = await office.connect()
    await slow.begin()
    for _ in range(24):
        slow.writer.write(LINE)
        await asyncio.sleep(0.05)
    assert (await slow.say(".")).startswith("250")
    await slow.begin()
    assert (await other.send()).startswith("250")
    assert (await slow.reply()).startswith("421")


async def test_chatter_does_not_keep_a_connection_for_ever(listening, monkeypatch):
    monkeypatch.setattr(session, "IDLE_SECONDS", 0.2)
    client = await (await listening()).connect()
    async with asyncio.timeout(20):
        while (reply := await client.say("NOOP")).startswith("250"):
            await asyncio.sleep(0.03)
    assert reply.startswith("421")


async def test_a_broken_upload_leaves_nothing(listening, until):
    office = await listening()
    client = await office.connect()
    await client.begin()
    client.writer.write(LINE * 2000)
    await until(lambda: spooled(office))
    client.writer.close()
    await until(lambda: not spooled(office))
    assert office.count("inbox") == 0


async def test_hanging_up_during_the_commit_does_not_strand_the_message(listening, until):
    office = await listening()
    client = await office.connect()
    await client.begin()
    office.db.execute("BEGIN IMMEDIATE")
    client.writer.write(b"text\r\n.\r\n")
    await until(lambda: office.receiver._receiving)
    client.writer.close()
    await until(lambda: not office.listener._limits.connections)
    office.db.execute("COMMIT")
    assert (await asyncio.wait_for(office.inbox.ready.get(), 20)).raw == b"text\r\n"


async def test_our_own_fault_is_a_451_that_tells_nothing(listening, monkeypatch):
    office = await listening()
    client = await office.connect()
    await client.say("MAIL FROM:<a@example.org>")
    with monkeypatch.context() as patch:
        patch.setattr(office.receiver, "recipient", lambda _: {}["secret"])
        reply = await client.say("RCPT TO:<archive@localhost>")
    assert reply.startswith("451") and "secret" not in reply
    assert (await client.send()).startswith("250")


async def test_a_locked_database_defers_mail_until_it_is_free(listening, monkeypatch):
    office = await listening()
    monkeypatch.setattr("gateway.store.database.LOCK_TIMEOUT", 0.01)
    client = await office.connect()
    office.db.execute("BEGIN IMMEDIATE")
    assert (await client.send()).startswith("451")
    office.db.execute("COMMIT")
    assert (await client.send()).startswith("250")
    assert office.count("inbox") == 1


async def test_low_disk_defers_mail_before_it_is_sent(listening):
    client = await (await listening(limits={"free_bytes": 10**18})).connect()
    assert (await client.say("MAIL FROM:<a@example.org>")).startswith("452")


async def test_a_full_database_is_a_452_and_then_recovers(listening):
    office = await listening()
    client = await office.connect()
    await office.database.write(lambda db: scalar(db, "PRAGMA max_page_count = 1"))
    assert (await client.send(LINE * 60)).startswith("452")
    await office.database.write(lambda db: scalar(db, "PRAGMA max_page_count = 100000"))
    assert (await client.send(LINE * 60)).startswith("250")


@pytest.mark.parametrize("lines", [1100, 4000])
async def test_a_file_that_cannot_grow_is_a_452_and_then_recovers(listening, until, lines):
    office = await listening()
    client = await office.connect()
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1_000_000, before[1]))
    try:
        assert (await client.send(LINE * lines)).startswith("452")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
    await until(lambda: not spooled(office))
    assert (await client.send(LINE * lines)).startswith("250")


@pytest.mark.parametrize(("auth", "admitted"), [(STRANGERS, 2), ({}, 3)])
async def test_connections_are_limited_per_stranger_and_in_all(listening, until, auth, admitted):
    office = await listening(auth=auth, limits={"connections": 3, "connections_per_peer": 2})
    clients = [await office.connect() for _ in range(4)]
    assert [c.greeting[:3] for c in clients] == ["220"] * admitted + ["421"] * (4 - admitted)
    clients[0].writer.close()
    await until(lambda: office.listener._limits.connections.total() < admitted)
    assert (await office.connect()).greeting.startswith("220")


async def test_a_strangers_messages_are_limited_by_the_minute(listening):
    office = await listening(auth=STRANGERS, limits={"messages_per_minute": 1})
    office.ahead = -(office.clock() % 60)
    client = await office.connect()
    await client.send()
    assert not (await office.inbox.ready.get()).peer_trusted
    assert (await client.say("MAIL FROM:<a@example.org>")).startswith("450")
    office.ahead += 61
    assert (await client.send()).startswith("250")


async def test_guessing_at_addresses_ends_the_connection(listening):
    client = await (await listening(auth=STRANGERS)).connect()
    await client.say("MAIL FROM:<a@example.org>")
    for number in range(session.MAX_ERRORS):
        assert (await client.say(f"RCPT TO:<x{number}@localhost>")).startswith("550")
    assert (await client.reply()).startswith("421")


async def test_recipients_are_limited(listening):
    client = await (await listening()).connect()
    await client.say("MAIL FROM:<a@example.org>")
    codes = [(await client.say(f"RCPT TO:<archive+{n}@localhost>"))[:3] for n in range(101)]
    assert codes == ["250"] * 100 + ["452"]


async def test_a_peer_is_known_in_any_form_of_its_address(listening):
    peer_at = (await listening()).listener._limits.peer_at
    assert peer_at(("::ffff:127.0.0.1", 1, 0, 0)).trusted
    assert peer_at(("2001:db8::1", 1, 0, 0)) == peer_at(("2001:db8::2", 1, 0, 0))
    assert not peer_at(("::ffff:192.0.2.1", 1, 0, 0)).trusted and not peer_at(None).trusted


async def test_starttls_offers_no_login_and_forgets_what_came_before(
    listening, authority, tmp_path
):
    office = await listening(smtp={"certificate": "chain.pem"})
    client = await office.connect()
    assert "STARTTLS" in client.offers
    assert (await client.say("STARTTLS\r\nEHLO injected.example.org")).startswith("220")
    trust = ssl.create_default_context(cafile=tmp_path / "ca.pem")
    await client.writer.start_tls(trust, server_hostname="localhost")
    assert (await client.say("MAIL FROM:<a@example.org>")).startswith("503")
    offers = await client.say("EHLO client.example.org")
    assert "AUTH" not in offers and "STARTTLS" not in offers
    assert (await client.say("STARTTLS")).startswith("503")
    assert (await client.send(LINE * 3000)).startswith("250")
    assert (await office.inbox.ready.get()).raw.read_bytes() == LINE * 3000


async def test_a_failed_handshake_frees_its_place(listening, authority, until):
    office = await listening(smtp={"certificate": "chain.pem"}, limits={"connections": 1})
    client = await office.connect()
    await client.say("STARTTLS")
    client.writer.write(b"this is no handshake\r\n")
    await until(lambda: not office.listener._limits.connections)
    assert (await (await office.connect()).send()).startswith("250")


@pytest.mark.parametrize("place", [{}, {"socket": "s"}])
async def test_lmtp_answers_once_for_each_recipient(listening, place):
    office = await listening(smtp={"protocol": "lmtp"} | place, limits={"message_bytes": 1500})
    client = await office.connect("LHLO")
    to = ["archive@localhost", "abuse@localhost", "archive@localhost"]
    for message, code in ((LINE, "250"), (LINE * 2, "552")):
        replies = [await client.send(message, to=to), await client.reply(), await client.reply()]
        assert [reply[:3] for reply in replies] == [code] * 3
    assert (await client.say("EHLO client.example.org")).startswith("500")
    assert office.count("inbox") == 1 and (await office.inbox.ready.get()).peer_trusted


async def test_it_listens_on_a_socket_that_it_is_given(office):
    given = socket.create_server(("127.0.0.1", 0))
    address = given.getsockname()
    made = await (await office()).listen([given])
    assert made.addresses == [address]
    assert (await (await made.connect()).send()).startswith("250")


def test_a_unix_socket_is_taken_over_only_once_nobody_listens_there(configure):
    smtp = configure(smtp={"socket": "s"}).smtp
    with bind(smtp)[0], pytest.raises(OperatorError, match="in use"):
        bind(smtp)
    bind(smtp)[0].close()


async def test_faults_in_the_settings_are_named(listening, configure):
    office = await listening()
    port = office.addresses[0][1]
    with pytest.raises(OperatorError, match=f"127.0.0.1:{port}.*in use"):
        bind(configure(smtp={"port": port}).smtp)
    with pytest.raises(OperatorError, match=r"missing\.pem"):
        Listener(configure(smtp={"certificate": "missing.pem"}), office.inbox, office.outbox)


async def test_closing_lets_a_message_finish_and_sends_the_idle_away(listening):
    office = await listening()
    idle, busy = await office.connect(), await office.connect()
    await busy.begin()
    closing = asyncio.create_task(office.listener.close())
    assert (await idle.reply()).startswith("421")
    assert (await busy.say("text\r\n.")).startswith("250")
    assert (await busy.reply()).startswith("421")
    await closing


async def test_a_connection_costs_no_lookup_and_logs_no_address(listening, monkeypatch, caplog):
    monkeypatch.delattr(socket, "getfqdn")
    caplog.set_level(logging.DEBUG)
    assert (await (await (await listening()).connect()).send()).startswith("250")
    assert "example.org" not in caplog.text
