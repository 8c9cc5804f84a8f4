"""Damaged files, restored and half-made backups, and a clock that was wrong."""

import asyncio
import hashlib
import re
import shutil
import sqlite3
import threading

import aiohttp
import pytest

from gateway.archive import numbering, subscriptions
from gateway.errors import OperatorError
from gateway.jobs import clock, schedule, scheduler, verify_files
from gateway.message.compose import FileSlice, OutgoingMessage
from gateway.store import backup, files
from gateway.store.database import column, scalar
from gateway.store.directory import prepare
from gateway.templating import SHIPPED
from tests.cli.test_operating import shell
from tests.jobs.test_schedule import finished
from tests.process import free_port
from tests.world import AUTHOR, GRAPHS, HOLES, MODERATOR, READER, START, body_of, pdf_of, to

DAY, OPERATOR = 86400, "operator@localhost"
TEXT = {"a.txt": b"text"}
HARMS = {
    "missing": lambda path: path.unlink(),
    "changed": lambda path: path.write_bytes(path.read_bytes()[::-1]),
    "cut": lambda path: path.write_bytes(path.read_bytes()[:-1]),
}


def path_of(world, data):
    return world.site.files.path(hashlib.sha256(data).hexdigest())


async def with_alarm(world, mails):
    async with asyncio.timeout(20):
        while not any(mail.to == OPERATOR for mail in mails):
            await asyncio.sleep(0.02)
            mails += await world.mails()
    return mails


@pytest.mark.parametrize("harm", HARMS)
async def test_nobody_gets_wrong_bytes_and_the_operators_are_told(opened, tmp_path, harm):
    port, pdf = free_port(), pdf_of(HOLES)
    async with opened(web={"port": port}) as world, aiohttp.ClientSession() as http:
        id = await world.publish(files={"paper.pdf": pdf})
        other = await world.publish(GRAPHS, files=TEXT, category="math.CO")
        assert (await world.ask(f"get {id}")).files == {"paper.pdf": pdf}
        HARMS[harm](path_of(world, pdf))
        mails = await with_alarm(world, await world.send(f"get {id} {other}", sender=READER))
        assert to(READER, mails).files == TEXT
        assert f"{id}v1 cannot be sent" in to(READER, mails).words
        assert f"{path_of(world, pdf)}, of {id}" in to(OPERATOR, mails).text
        assert (await world.ask(f"get {id}", sender=READER)).status == "error"
        assert (await world.ask(f"get {id}.abs", sender=READER)).status == "ok"
        for page in (f"pdf/{id}", f"src/{id}", f"src/{id}v1/paper.pdf"):
            answer = await http.get(f"http://127.0.0.1:{port}/{page}")
            assert answer.status == 503 and "damaged" in await answer.text()
        assert (await http.get(f"http://127.0.0.1:{port}/abs/{id}")).status == 200
        assert "files: 1 damaged" in await asyncio.to_thread(shell, tmp_path, "check", status=1)

        path_of(world, pdf).write_bytes(pdf)
        assert (await world.ask(f"get {id}", sender=READER)).files == {"paper.pdf": pdf}
        assert await (await http.get(f"http://127.0.0.1:{port}/pdf/{id}")).read() == pdf
        assert await world.run("verify-files") == []
        assert not scalar(world.db, "SELECT 1 FROM damaged_files")


async def test_a_file_is_hashed_once_and_off_the_loop_and_the_writer(world, monkeypatch):
    id = await world.publish(files=TEXT)
    await asyncio.sleep(0.05)
    threads, digest = [], hashlib.file_digest
    monkeypatch.setattr(files, "VERDICT_SECONDS", 10**12)
    monkeypatch.setattr(
        hashlib, "file_digest", lambda *a: threads.append(threading.get_ident()) or digest(*a)
    )
    for _ in range(3):
        assert (await world.ask(f"get {id}")).files == TEXT
    writer = await world.daemon.database.write(lambda _: threading.get_ident())
    assert len(threads) == 1 and threads[0] not in (writer, threading.get_ident())


@pytest.mark.parametrize("harm", ["missing", "changed"])
async def test_a_damaged_held_file_stops_no_reminder_and_is_not_published(world, harm):
    for fields, data in ((HOLES, b"first"), (GRAPHS, b"second")):
        sender = f"{data.decode()}@example.net"
        await world.send(
            "put", body_of(fields, Categories="hep-th"), files={"a.txt": data}, sender=sender
        )
    HARMS[harm](path_of(world, b"first"))
    world.clock.now += 4 * DAY
    mails = await world.run("tidy")
    reminders = {mail.subject[:18]: mail for mail in mails if mail.to == MODERATOR}
    assert (await world.ask("queue 2", sender=MODERATOR)).files == {"a.txt": b"second"}
    damaged = reminders["Still held paper 1"]
    mails = await with_alarm(world, await world.send("queue 1", sender=MODERATOR))
    assert "of submission 1" in to(OPERATOR, mails).text
    fetched = to(MODERATOR, mails)
    assert not fetched.files and "without its attachments" in fetched.words
    assert "still waits" in to(MODERATOR, await world.answer(damaged, "approve")).words
    path_of(world, b"first").write_bytes(b"first")
    assert to(MODERATOR, await world.answer(damaged, "approve")).status == "ok"


async def test_an_author_is_told_of_a_file_that_was_lost_before_their_yes(world):
    asked = await world.ask("put", body_of(HOLES, Categories="hep-th"), files=TEXT, proven=False)
    path_of(world, b"text").unlink()
    assert "send the submission again" in to(AUTHOR, await world.answer(asked, "yes")).words


async def test_a_file_that_is_restored_at_once_is_not_reported(site):
    file = site.files.save("", b"text")
    site.files.path(file.digest).unlink()
    assert await site.files.damaged([file.digest])
    site.files.save("", b"text")
    assert await site.files.take_faults() == {}


def test_the_nightly_check_reaches_every_file_and_mails_little(db, site):
    for n in range(40):
        file = site.files.save("", b"%d" % n)
        site.files.keep(db, "held:1", [file.digest])
        site.files.path(file.digest).unlink()
    for day in range(16):
        schedule.perform(site.settings, "verify-files", START + day * DAY)
    assert scalar(db, "SELECT count(*) FROM damaged_files WHERE told") == 40
    db.executescript("DELETE FROM damaged_files; DELETE FROM outbox")
    for n, digest in enumerate(column(db, "SELECT digest FROM file_uses")):
        verify_files.report(site, {digest: "gone"}, START + n, db)
    assert scalar(db, "SELECT count(*) FROM outbox") == verify_files.ALARMS_A_DAY


async def test_mail_that_was_queued_before_the_damage_goes_without_the_file(opened, db, site):
    file = site.files.save("a.txt", b"text")
    site.files.keep(db, "held:1", [file.digest])
    attached = [FileSlice(file.name, file.digest, file.size)]
    mail = OutgoingMessage(READER, "Für dich", "Grüße", in_reply_to="<1@x.org>", files=attached)
    site.outbox.post(db, mail, START)
    site.files.path(file.digest).write_bytes(b"tent")
    async with opened() as world:
        sent = to(READER, await world.mails())
    assert (sent.subject, sent.message["In-Reply-To"], sent.files) == ("Für dich", "<1@x.org>", {})
    assert "Grüße" in sent.text and sent.status == "error"


@pytest.mark.parametrize(
    ("pattern", "lost", "first"),
    [(None, "2701.00002", "2701.00104"), ("{year}/{number:03}", "2027/002", "2027/104")],
)
async def test_a_restore_gives_no_number_twice(opened, tmp_path, pattern, lost, first):
    async with opened(archive={"numbering": pattern}) as world:
        await world.publish(files=TEXT)
        site = world.site
        backup.back_up(world.db, site.settings, site.files, tmp_path / "b", START, lambda x, _: x)
        assert await world.publish(GRAPHS, files={"b.txt": b"b"}, category="math.CO") == lost
    shutil.rmtree(tmp_path / "var")
    (tmp_path / "b").rename(tmp_path / "var")
    assert "sound" in shell(tmp_path, "verify")  # which does not count as the first start
    async with opened(archive={"numbering": pattern}) as world:
        assert f"the next paper gets {first}" in to(OPERATOR, await world.mails()).words
    async with opened(archive={"numbering": pattern}) as world:
        assert len(await world.mails()) == 1  # the same mail, and no other
        assert await world.publish(GRAPHS, files={"b.txt": b"c"}, category="math.CO") == first
        mails = await world.send(
            "put", body_of(HOLES, Categories="hep-th"), files=TEXT, sender=READER
        )
        assert to(MODERATOR, mails).subject.startswith("Held paper 103 ")


def test_the_gap_grows_with_the_backups_age_and_needs_no_daemon(db):
    db.execute("INSERT INTO backup_marks (made) VALUES (?)", [START - 300 * DAY])
    assert numbering.next_id(db, "R{number}", START) == "R703"
    assert numbering.next_id(db, "R{number}", START + DAY) == "R703"


def test_the_operator_can_close_the_gap(db, tmp_path):
    (tmp_path / "config.toml").write_text("[archive]\nnumbering = 'R{number}'")
    db.execute("INSERT INTO backup_marks (made) VALUES (?)", [2**40])
    assert "gets R103." in shell(tmp_path, "number")
    assert not scalar(db, "SELECT gap_left FROM backup_marks")
    assert "like R1" in shell(tmp_path, "number", "--next", "7", status=1)
    assert "gets R7." in shell(tmp_path, "number", "--next", "r7")
    assert "gets R7." in shell(tmp_path, "number")


@pytest.mark.parametrize("step", ["connect", "column", "os.sync"])
def test_half_a_backup_is_refused(db, site, tmp_path, monkeypatch, step):
    target = tmp_path / "half" / "var"
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(f"gateway.store.backup.{step}", lambda *_: 1 / 0)
        backup.back_up(db, site.settings, site.files, target, START, lambda x, _: x)
    for command in ("verify", "check", "number"):
        assert "not finished" in shell(target.parent, command, status=1)
    assert "not finished" in shell(tmp_path, "backup", target, status=1)
    assert not (target / "archive.db").exists()


def test_an_empty_folder_is_not_called_sound(tmp_path):
    (tmp_path / "var").mkdir()
    assert "no archive" in shell(tmp_path, "verify", status=1)
    (tmp_path / "var").rmdir()
    assert "a new, empty one is made" in shell(tmp_path, "verify")


def test_an_old_sqlite_is_refused_before_anything_is_written(settings, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    with pytest.raises(OperatorError, match=r"SQLite 3\.35 or later"):
        prepare(settings)
    assert not settings.archive.data_dir.exists()


def test_jobs_and_reports_go_on_after_a_start_a_year_ahead(db, site):
    schedule.due(db, site.settings, START)
    for name in schedule.due(db, site.settings, START + 365 * DAY):
        schedule.perform(site.settings, name, START + 365 * DAY)
    db.execute("DELETE FROM outbox")
    for _ in range(2):
        clock.correct(db, site, START + DAY)
    assert scalar(db, "SELECT count(*) FROM outbox") == 1
    assert schedule.due(db, site.settings, START + 8 * DAY) == list(schedule.JOBS)
    assert "weekly" in schedule.perform(site.settings, "reports", START + 8 * DAY)


async def test_a_retry_that_a_wrong_clock_put_off_is_made_at_the_start(opened, db, site):
    number = site.outbox.post(db, OutgoingMessage(READER, "Hello", ""), START)
    db.execute("UPDATE outbox SET due = ? WHERE id = ?", (START + DAY, number))
    async with opened() as world:
        assert {mail.to for mail in await world.mails()} == {READER, OPERATOR}


async def test_a_clock_that_is_set_back_under_the_daemon_is_noticed(opened, monkeypatch):
    monkeypatch.setattr(scheduler, "CLOCK_SECONDS", 0.01)
    async with opened() as world:
        subscriptions.choose(world.db, READER, ["all"])
        world.clock.now += 365 * DAY
        await asyncio.sleep(0.05)
        world.db.execute("UPDATE jobs SET ran = ?", [world.clock.now])
        id = await world.publish(files=TEXT)
        world.clock.now = START
        alarm = to(OPERATOR, await with_alarm(world, []))
        assert "5 January 2028" in alarm.words and id in alarm.text
        world.clock.now += 9 * 3600
        await world.daemon.scheduler.catch_up()
        assert id in to(READER, await finished(world)).text


def test_shell_errors_do_not_speak_of_mail(db, tmp_path):
    (tmp_path / "a.pdf").write_bytes(b"%PDF-1.4 cut short")
    (tmp_path / "a.zip").write_bytes(b"PK\3\4 cut short")
    for command in (
        ["references", tmp_path / "a.pdf"],
        ["references", tmp_path / "a.zip"],
        ["stats", "2701.00009"],
        ["stats", "maths"],
        ["moderate", "approve"],
        ["moderate", "reject", "1", "x" * 3000],
    ):
        assert not re.search(r"(?i)send|attach|subject|mail", shell(tmp_path, *command, status=1))
    for area, name in re.findall(
        r"block (\w+?)_(\w+)", (SHIPPED / "shell/problems.txt").read_text()
    ):
        assert f"block {name} " in (SHIPPED / f"problems/{area}.txt").read_text()
