"""An archive that runs from an ordinary mailbox, at a real Dovecot."""

import asyncio
import base64
import os
import pty
import shutil
import subprocess
import time
from contextlib import asynccontextmanager, closing
from datetime import UTC, datetime

import aiohttp
import pytest
from aiohttp import web
from aiosmtpd.smtp import AuthResult

from gateway import config, daemon
from gateway.archive import subscriptions
from gateway.config import DAY
from gateway.errors import Deferred, OperatorError
from gateway.pipeline import fetch
from gateway.pipeline.worker import Worker
from gateway.queue import inbox, outages
from gateway.store import backup
from gateway.store.database import column, connect
from gateway.transport import imap, oauth, relay
from tests import dovecot, postfix
from tests.jobs.test_announce import bounce
from tests.process import GATEWAY, Installation, free_port, wait_for
from tests.world import (
    AUTHOR,
    AUTHSERV,
    GRAPHS,
    HOLES,
    READER,
    Mail,
    World,
    body_of,
    compose,
    pdf_of,
)

pytestmark = pytest.mark.skipif(not dovecot.AVAILABLE, reason="needs Dovecot and root")


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setattr(fetch, "FIRST_PAUSE_SECONDS", 0.01)
    monkeypatch.setattr(fetch, "LONGEST_PAUSE_SECONDS", 0.05)
    monkeypatch.setattr(fetch, "FIRST_RETRY_SECONDS", 0.05)
    monkeypatch.setattr(imap, "POLL_SECONDS", 0.05)
    (tmp_path / "password").write_text(dovecot.PASSWORD)
    with postfix.folder() as root:
        yield dovecot.Dovecot(root)


@pytest.fixture
def fetching(configure, server):
    @asynccontextmanager
    async def fetching(mailbox=(), **sections):
        settings = configure(
            **{"auth": {"trusted_authserv_id": AUTHSERV}} | sections,
            archive={"endorsed_domains": ["example.org"]},
            smtp={"port": 0},
            mailbox={"port": server.port, "password_file": "password", **dict(mailbox)},
        )
        async with daemon.running(settings) as running:
            with closing(connect(settings.database)) as db:
                yield World(running, db, time.time)

    return fetching


def mail(subject, body="", age=0, **options):
    return compose(subject, body, now=time.time() - age, **options)


async def handled(world, count):
    async with asyncio.timeout(20):
        while world.daemon.worker.outcomes.total() < count:
            await asyncio.sleep(0.01)
    return await world.mails()


@pytest.mark.parametrize("offers", ["", "imap_capability = IMAP4rev1\n"], ids=["idle", "poll"])
async def test_new_mail_is_answered_and_old_mail_is_left(
    server, fetching, until, monkeypatch, offers
):
    monkeypatch.setattr(fetch, "_PIECE_BYTES", 100_000)
    data = os.urandom(300_000)
    with server.running(offers):
        server.add(mail("help", age=DAY), at=datetime.fromtimestamp(time.time() - DAY, UTC))
        server.add(mail("list"))
        async with fetching() as world:
            assert [reply.command for reply in await handled(world, 1)] == ["list"]
            server.add(
                mail("put", body_of(HOLES), files={"a.bin": data}, To="archive+hep-th@localhost")
            )
            [reply] = await handled(world, 2)
            assert reply.status == "ok" and "hep-th" in reply.text and data in world.stored()
        assert (server.having("SEEN"), server.having("UNSEEN")) == ([2, 3], [1])


async def test_a_new_uidvalidity_repeats_nothing(server, fetching):
    nameless = mail("help")
    del nameless["Message-ID"]
    with server.running():
        server.add(mail("list", age=DAY), at=datetime.fromtimestamp(time.time() - DAY, UTC))
        server.add(nameless)
        async with fetching() as world:
            await handled(world, 1)
    server.renumber()
    with server.running():
        server.add(mail("subscribe"))
        assert min(server.having("ALL")) >= 500
        async with fetching() as world:
            assert [reply.command for reply in await handled(world, 1)] == ["help", "subscribe"]


async def test_after_a_restore_mail_that_was_answered_waits_for_the_operator(
    server, fetching, until, tmp_path
):
    put = mail("put", body_of(HOLES, Categories="hep-th"), files={"a.txt": b"text"})
    titled = mail("Find the chromatic number", files={"a.pdf": pdf_of(GRAPHS)})
    with server.running():
        async with fetching() as world:
            await until(lambda: column(world.db, "SELECT 1 FROM mailboxes"))
            subscriptions.choose(world.db, READER, ["math"])
            token = subscriptions.stop_token(world.db, READER, "daily")
            button = mail(f"cancel {token}", sender=READER, Auto_Submitted="auto-replied")
            copy, now = tmp_path / "copy", int(time.time())
            backup.back_up(world.db, world.settings, world.site.files, copy, now, lambda x, _: x)
            server.add(put, mail("list"), titled, button)
            await handled(world, 4)
            await until(lambda: not server.having("UNSEEN"))
        shutil.rmtree(tmp_path / "var")
        copy.rename(tmp_path / "var")
        server.add(mail("subscribe"))
        with server.client() as client:  # a person has looked at it meanwhile
            client.add_flags([5], ["\\Seen"])
        async with fetching() as world:
            restored, told, reply = await handled(world, 2)
            assert "restored" in restored.subject and "queue retry" in told.text
            assert reply.command == "subscribe" and not column(world.db, "SELECT 1 FROM papers")
            assert not subscriptions.choices(world.db, READER)
            parked, other = inbox.queued(world.db)
            assert parked.parked and parked.error.endswith("put") and other.error.endswith("number")
            inbox.retry(world.db, parked.id)
            assert [reply.status for reply in await handled(world, 3)] == ["ok"]


def test_each_message_takes_effect_once_across_kills(server, tmp_path):
    gateway = Installation(tmp_path, f'[mailbox]\nport = {server.port}\npassword_file = "password"')
    mails = [mail("help", sender=f"r{n}@example.org") for n in range(60)]
    for message in mails:
        del message["Message-ID"]  # so that only the fetcher can know it again
    with server.running():
        server.add(*mails)
        for count in (1, 25):
            with gateway.start() as process:
                try:
                    wait_for(lambda count=count: len(gateway.sent()) >= count)
                finally:
                    process.kill()
        with gateway.serving():
            wait_for(lambda: not server.having("UNSEEN"))
        assert len(server.having("ALL")) == 60
    assert sorted(reply.to for reply in gateway.sent()) == sorted(m["From"] for m in mails)


async def test_deferred_and_oversized_mail_hold_up_nothing(server, fetching, monkeypatch):
    accept, full = Worker.accept, True

    async def choosy(worker, incoming, also):
        if full and incoming.mail_from == AUTHOR:
            raise Deferred("later")
        return await accept(worker, incoming, also)

    monkeypatch.setattr(Worker, "accept", choosy)
    with server.running():
        large = mail("put", files={"a.bin": bytes(200_000)}, sender="big@example.org")
        server.add(mail("help"), large, mail("list", sender="bob@example.org"))
        async with fetching(limits={"message_bytes": 100_000}) as world:
            notice, reply = await handled(world, 1)
            assert "big@example.org" in notice.text and reply.command == "list"
        assert (server.having("UNSEEN"), server.having("FLAGGED")) == ([1, 2], [2])
        full = False
        async with fetching(limits={"message_bytes": 100_000}) as world:
            assert [reply.command for reply in (await handled(world, 1))[2:]] == ["help"]


async def test_the_providers_word_counts_only_if_configured(server, fetching):
    with server.running():
        server.add(mail("subscribe"))
        async with fetching(auth={}) as world:
            assert [reply.status for reply in await handled(world, 1)] == ["confirm"]


async def test_with_a_fixed_sender_replies_and_bounces_are_traced(server, fetching, sink, until):
    there = await sink()
    with server.running():
        server.add(mail("subscribe", proven=False))
        async with fetching(relay={"port": there.port, "sender": "fixed"}) as world:
            asked = Mail((await until(lambda: there.mail))[0].content)
            server.add(mail("Another subject", "yes", In_Reply_To=asked.message["Message-ID"]))
            await handled(world, 2)
            done = Mail(there.mail[1].content)
            assert done.status == "ok"
            server.add(b"Return-Path: <>\n" + bounce(done, "5.1.1", "User unknown"))
            await handled(world, 3)
            assert column(world.db, "SELECT bounce FROM sent_mail ORDER BY id") == [None, "dead"]
    assert [sent.mail_from for sent in there.mail] == ["archive@localhost"] * 2


@pytest.mark.parametrize(
    ("headers", "sender", "recipients"),
    [
        ("Return-Path: <b@x.org>\nTo: Archive@localhost", "b@x.org", ["archive@localhost"]),
        (
            "Delivered-To: archive@localhost\nCc: archive+cs@localhost",
            "a@x.org",
            ["archive+cs@localhost"],
        ),
        ("Delivered-To: archive+cs@localhost\nTo: c@x.org", "a@x.org", ["archive+cs@localhost"]),
        ("Delivered-To: archive@localhost\nTo: abuse@localhost", "a@x.org", ["abuse@localhost"]),
        ("Return-Path: <>\nTo: c@x.org", "", ["archive@localhost"]),
    ],
)
def test_the_envelope_is_read_from_the_headers(site, headers, sender, recipients):
    raw = f"{headers}\nFrom: a@x.org\n\n".encode()
    assert fetch.envelope_of(raw, site) == (sender, recipients)


@pytest.mark.parametrize("fault", ["password", "connection"])
async def test_an_outage_shows_and_ends_by_itself(server, fetching, until, tmp_path, stack, fault):
    port = free_port()
    if fault == "password":
        stack.enter_context(server.running())
        (tmp_path / "password").write_text("wrong")
    async with fetching(web={"port": port}) as world:
        if fault == "connection":
            with server.running():
                await until(
                    lambda: (
                        column(world.db, "SELECT 1 FROM mailboxes")
                        and not outages.current(world.db)
                    )
                )
        await until(lambda: outages.current(world.db) and column(world.db, "SELECT 1 FROM alarms"))
        [alarm] = await world.mails()
        assert alarm.to == "operator@localhost" and "cannot be read" in alarm.subject
        async with aiohttp.request("GET", f"http://127.0.0.1:{port}/healthz") as response:
            assert response.status == 503 and "mailbox" in await response.text()
        with pytest.raises(OperatorError, match="refused"):
            await imap.check(world.settings)
        (tmp_path / "password").write_text(dovecot.PASSWORD)
        if fault == "connection":
            stack.enter_context(server.running())
        server.add(mail("help"))
        assert await handled(world, 1) and not outages.current(world.db)


@pytest.mark.parametrize("tls", ["starttls", "implicit"])
async def test_tls_is_verified(server, configure, authority, tmp_path, tls):
    port = free_port()
    secure = (
        f"ssl = required\nssl_cert = <{tmp_path}/chain.pem\nssl_key = <{tmp_path}/chain.pem\n"
        f"service imap-login {{\ninet_listener imaps {{\nport = {port}\n}}\n}}\n"
    )
    keys = {
        "port": port if tls == "implicit" else server.port,
        "tls": tls,
        "password_file": "password",
    }
    with server.running(secure):
        assert "accepts" in await imap.check(configure(mailbox=keys | {"ca_file": "ca.pem"}))
        with pytest.raises(OperatorError, match="certificate verify failed"):
            await imap.check(configure(mailbox=keys))


async def test_one_refresh_token_serves_both_ways(server, fetching, sink, until, tmp_path, stack):
    forms, logins, port = [], [], free_port()

    async def token(request):
        forms.append(form := dict(await request.post()))
        if form["refresh_token"] == "revoked":
            return web.json_response({"error": "invalid_grant"}, status=400)
        answer = {"access_token": dovecot.PASSWORD, "expires_in": 3600, "refresh_token": "second"}
        return web.json_response(answer)

    async def xoauth2(session, arguments):
        logins.append(base64.b64decode(arguments[1]))
        return AuthResult(success=True)

    provider = web.Application()
    provider.router.add_post("/token", token)
    await (runner := web.AppRunner(provider)).setup()
    stack.push_async_callback(runner.cleanup)
    await web.TCPSite(runner, "127.0.0.1", port).start()
    there = await sink(auth_require_tls=False)
    there.auth_XOAUTH2 = xoauth2
    (tmp_path / "refresh-token").write_text("first\n")
    with server.running():
        server.add(mail("help"))
        async with fetching(
            {"login": "xoauth2"},
            relay={"port": there.port, "login": "xoauth2"},
            oauth={"token_url": f"http://127.0.0.1:{port}/token", "client_id": "app"},
        ) as world:
            await handled(world, 1)
        assert there.mail and "method=XOAUTH2" in (server.root / "log").read_text()
        assert logins == [b"user=archive@localhost\x01auth=Bearer sesame\x01\x01"]
        oauth.discard(world.settings)
        await imap.check(world.settings)
    assert [form["refresh_token"] for form in forms] == ["first", "second"]
    oauth.discard(world.settings)
    (tmp_path / "refresh-token").write_text("revoked")
    with pytest.raises(OperatorError, match="invalid_grant"):
        await relay.check(world.settings, "archive@localhost")


async def test_init_asks_and_writes_settings_that_pass_the_check(server, sink, tmp_path):
    there = await sink(auth_require_tls=False)
    there.authenticate = lambda *_: AuthResult(success=True)
    command = [*GATEWAY, "init", "--ask", tmp_path / "new"]
    refusal = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert "needs a terminal" in refusal.stderr
    answers = [
        *('Études "glaciaires"', "papers", "papers@example.org", "papers@example.org", AUTHOR),
        *(f"127.0.0.1:{server.port}", f"127.0.0.1:{there.port}", "", dovecot.PASSWORD, "", ""),
    ]
    keyboard, terminal = pty.openpty()
    with subprocess.Popen(
        command, stdin=terminal, stdout=-1, stderr=-2, start_new_session=True
    ) as init:
        for answer in answers:
            said = b""
            while not said.endswith(b": ") or said.endswith(b"Error: "):
                said += (more := init.stdout.read1())
                assert more, said
            os.write(keyboard, f"{answer}\n".encode())
        assert b"Wrote" in init.stdout.read()
    os.close(keyboard), os.close(terminal)
    path = tmp_path / "new" / "config.toml"
    settings = config.load(path)
    assert (settings.archive.name, settings.relay.sender) == (answers[0], "fixed")
    assert not settings.mailbox.password_file.stat().st_mode & 0o077
    with server.running():
        assert "accepts the login" in await imap.check(settings)
    assert "accepts the login" in await relay.check(settings, settings.archive.address)
