"""init, check, backup, verify, moderate and forget."""

import asyncio
import socket
import sqlite3
from contextlib import closing
from datetime import datetime
from functools import partial

import pytest
import trustme
from aiosmtpd.controller import Controller
from click.testing import CliRunner

from gateway import config
from gateway.cli import main
from gateway.config.values import with_port
from tests import datacite
from tests.process import Installation, free_port, wait_for
from tests.world import AUTHOR, GRAPHS, HOLES, READER, body_of


def shell(folder, *arguments, status=0):
    path = folder / "config.toml"
    path.touch()
    result = CliRunner().invoke(
        main, ["--config", str(path), *map(str, arguments)], catch_exceptions=False
    )
    assert result.exit_code == status, result.output
    return " ".join(result.output.split())


def dump(data_dir):
    with closing(sqlite3.connect(data_dir / "archive.db")) as db:
        tables = db.execute("SELECT name FROM sqlite_schema WHERE type = 'table'").fetchall()
        return {name: sorted(map(repr, db.execute(f"SELECT * FROM {name}"))) for (name,) in tables}


def test_init_writes_the_defaults_and_overwrites_nothing(tmp_path):
    shell(tmp_path, "init", tmp_path / "new")
    written = tmp_path / "new" / "config.toml"
    assert config.load(written) == config.Settings.model_validate({}, context=written.parent)
    assert "exists already" in shell(tmp_path, "init", tmp_path / "new", status=1)


async def test_a_backup_restores_everything(world, tmp_path):
    id = await world.publish()
    await world.ask(f"get {id}", sender=READER)
    await world.ask("subscribe", sender=READER)
    waiting = await world.ask("put", body_of(GRAPHS), files={"a.txt": b"text"}, proven=False)
    await asyncio.to_thread(shell, tmp_path, "backup", tmp_path / "restored" / "var")
    assert dump(tmp_path / "restored" / "var") | {"backup_marks": []} == dump(tmp_path / "var")
    assert "not empty" in shell(tmp_path, "backup", tmp_path / "var", status=1)
    restored = Installation(tmp_path / "restored")
    assert "sound" in restored.run("verify")
    assert (tmp_path / "restored/var/secret").read_bytes() == world.site.secret
    assert {p.read_bytes() for p in tmp_path.glob("restored/var/files/*/*")} == world.stored()
    assert waiting.subject[8:] in repr(dump(tmp_path / "restored" / "var")["confirmations"])


async def test_no_file_is_deleted_while_a_backup_reads(world):
    id = await world.publish()
    with world.site.files.unswept():
        await world.confirm(await world.ask(f"withdraw {id} entirely"))
        await world.housekeeping()
        assert world.stored()
    await world.housekeeping()
    assert not world.stored()


async def test_verify_finds_damage_and_rebuilds_what_is_derived(world, tmp_path):
    id = await world.publish()
    await world.ask(f"get {id}")
    sound = dump(tmp_path / "var")
    for table in ("search", "shelves", "usage_papers", "overlap_marks", "marks"):
        world.db.execute(f"DELETE FROM {table}")
    faults = shell(tmp_path, "verify", status=1)
    assert "search index" in faults and "by category" in faults and "totals" in faults
    assert "sound" in shell(tmp_path, "verify", "--rebuild")
    rebuilt = dump(tmp_path / "var")
    assert [name for name in sound if sound[name] != rebuilt[name] and "search_" not in name] == []
    [path] = world.site.files.paths()
    path.write_bytes(b"rot")
    assert f"of {id}: its content has changed" in shell(tmp_path, "verify", status=1)


async def test_the_shell_moderates_and_forgets(world, tmp_path):
    await world.send("put", body_of(HOLES), files={"a.txt": b"text"}, sender=READER)
    assert HOLES["Title"] in shell(tmp_path, "moderate", "queue")
    id = shell(tmp_path, "moderate", "approve", 1, "gr-qc").split("published as ")[1][:10]
    assert "approved already" in shell(tmp_path, "moderate", "reject", 1, "No", status=1)
    shell(tmp_path, "moderate", "assign", id, AUTHOR)
    assert id in shell(tmp_path, "forget", READER.upper())
    assert "removed" in shell(tmp_path, "moderate", "remove", id, "A court order")
    assert not world.stored() and READER not in repr(dump(tmp_path / "var"))


def configured(folder, text):
    (folder / "config.toml").write_text(f"[smtp]\nport = {free_port()}\n{text}")
    return folder


def test_check_passes_a_sound_installation(tmp_path):
    trustme.CA().issue_cert("mx.example.org").private_key_and_cert_chain_pem.write_to_path(
        tmp_path / "c.pem"
    )
    said = shell(configured(tmp_path, 'certificate = "c.pem"'), "check")
    assert "valid until" in said and "FAULT" not in said


def test_check_finds_ports_certificates_relays_and_permissions(tmp_path):
    old = trustme.CA().issue_cert("mx.example.org", not_after=datetime(2020, 1, 1))
    old.private_key_and_cert_chain_pem.write_to_path(tmp_path / "c.pem")
    (tmp_path / "var").mkdir()
    (tmp_path / "var").chmod(0o755)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        text = f'certificate = "c.pem"\n[relay]\nport = {free_port()}\n'
        text += f"[web]\nport = {taken.getsockname()[1]}"
        said = shell(configured(tmp_path, text), "check", status=1)
    for fault in ("data directory: every user", "certificate:", "relay:", "web port: cannot"):
        assert f"FAULT {fault}" in said
    assert "expired" in said


@pytest.mark.parametrize(
    ("name", "text", "fault"),
    [
        ("replies/help.txt", "Subject: Hi\n{% if %}", "line 2"),
        ("replies/help.txt", "Subject: Hi\n{{ 1|shout }}", "shout"),
        ("replies/help.txt", "Subject: Hi\n{{ comands }}", "no value 'comands'"),
        ("replies/accepted.txt", "Subject: Hi\n{{ paper.titel }}", "no value 'titel'"),
        ("replies/help.txt", "Hello", "Subject:"),
        ("_mine.txt", "{% if %}", "_mine.txt, line 1"),
        ("_mine.txt", "{{ anything }}", None),
        ("reply/help.txt", "Subject: Hi", "did you mean replies/help.txt"),
        ("replies/accepted.txt", "Subject: Hi\n{{ paper.doi }} {{ archive.name }}", None),
    ],
)
def test_check_finds_an_override_that_would_not_render(tmp_path, name, text, fault):
    (tmp_path / "own" / name).parent.mkdir(parents=True)
    (tmp_path / "own" / name).write_text(text)
    said = shell(
        configured(tmp_path, '[archive]\ntemplates = "own"'), "check", status=int(bool(fault))
    )
    assert (fault or "ok templates: 1") in said


def test_check_passes_over_hidden_folders_among_the_overrides(tmp_path):
    (tmp_path / "own" / ".git").mkdir(parents=True)
    (tmp_path / "own" / ".git" / "HEAD").write_text("ref: refs/heads/main")
    assert "ok templates: 0" in shell(configured(tmp_path, '[archive]\ntemplates = "own"'), "check")


@pytest.mark.parametrize(
    ("password", "said"), [(datacite.PASSWORD, "ok DOIs: the login works"), ("x", "Wrong account")]
)
async def test_check_tries_the_datacite_login(tmp_path, password, said):
    (tmp_path / "doi-password").write_text(password)
    async with datacite.running() as service:
        text = f'[web]\nport = 0\nbase_url = "https://example.org"\n[doi]\nurl = "{service.url}"\n'
        text += f'prefix = "{datacite.PREFIX}"\nrepository = "{datacite.REPOSITORY}"'
        check = partial(shell, configured(tmp_path, text), "check")
        assert said in await asyncio.to_thread(check, status=int(password == "x"))
        service.outage = 404
        assert "ok DOIs: the login cannot be tried" in await asyncio.to_thread(check)
    assert service.puts == 0
    assert "FAULT DOIs: cannot log in" in await asyncio.to_thread(check, status=1)


@pytest.mark.parametrize(
    "words", [("mail", "help", "--from", "ada"), ("mail", "help", "--from", ""), ("forget", "ada")]
)
def test_what_is_no_address_is_refused_at_once(tmp_path, words):
    assert "one plain address" in shell(tmp_path, *words, status=2)


def test_our_own_templates_pass_as_overrides(tmp_path):
    from gateway.templating import SHIPPED

    assert "FAULT" not in shell(
        configured(tmp_path, f'[archive]\ntemplates = "{SHIPPED}"'), "check"
    )


def has_ipv6():
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        return False
    return True


@pytest.mark.parametrize(
    ("strips", "host"), [(True, "127.0.0.1"), (False, "127.0.0.1"), (True, "::1")]
)
async def test_check_tries_a_forged_header_on_the_mail_server(
    world, tmp_path, monkeypatch, strips, host
):
    if host == "::1" and not has_ipv6():
        pytest.skip("needs IPv6 on loopback")
    monkeypatch.setattr("gateway.cli.check.PROBE_SECONDS", 90)
    world.clock.now = int(datetime.now().timestamp())
    loop = asyncio.get_running_loop()

    class Server:
        async def handle_DATA(self, server, session, envelope):
            raw = envelope.content.partition(b"\r\n")[2] if strips else envelope.content
            asyncio.run_coroutine_threadsafe(world.hand_in(raw), loop)
            return "250 ok"

    server = Controller(
        Server(), hostname=host, port=free_port(), server_hostname="mta", ready_timeout=60
    )
    server.start()
    try:
        configured(
            tmp_path, f'[auth]\ntrusted_authserv_id = "{world.settings.auth.trusted_authserv_id}"'
        )
        arguments = ("check", "--mta", with_port(host, server.port))
        said = await asyncio.to_thread(shell, tmp_path, *arguments, status=int(not strips))
    finally:
        server.stop()
    assert ("does not pass on" if strips else "lets a forged") in said
    assert await world.mails() == []


@pytest.mark.parametrize("name", ["archive.db", "secret"])
async def test_a_lost_database_or_key_is_not_replaced_by_a_new_one(opened, tmp_path, name):
    async with opened() as world:
        await world.publish()
    (tmp_path / "var" / name).unlink()
    assert "restore it from a backup" in shell(tmp_path, "run", "tidy", status=1)
    assert list(tmp_path.glob("var/files/*/*"))


async def test_a_damaged_file_fails_the_backup_and_heals_when_sent_again(world, tmp_path):
    id = await world.publish(files={"a.txt": b"text"})
    next(world.site.files.paths()).write_bytes(b"tent")
    assert "1 file missing or damaged" in shell(tmp_path, "backup", tmp_path / "b", status=1)
    await world.ask(f"replace {id}", files={"a.txt": b"text"})
    assert "sound" in shell(tmp_path, "verify")


async def test_what_is_removed_or_forgotten_is_in_no_page_of_the_database(world, tmp_path):
    def on_disk():
        return b"".join(path.read_bytes() for path in tmp_path.glob("var/archive.db*"))

    await world.publish(GRAPHS, category="math.CO", sender="carl@example.org")
    id = await world.publish(HOLES | {"Title": "Zzyzxian black holes"})
    await world.confirm(await world.ask(f"withdraw {id} entirely"))
    await world.run("tidy")
    assert b"zyzxian" not in on_disk()
    await world.confirm(await world.ask("forget"))
    await world.housekeeping()
    # The daemon's own round may have come first, and still be emptying the log.
    await asyncio.to_thread(wait_for, lambda: AUTHOR.encode() not in on_disk())
