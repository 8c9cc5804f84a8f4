"""The database, its migrations, and the processes that slow work runs in."""

import asyncio
import os
import sqlite3
import time

import pytest

from gateway.errors import OperatorError, Problem
from gateway.identifiers import parse
from gateway.process_pool import Died, OverLimit, ProcessPool
from gateway.store.database import Database, column, connect, scalar
from gateway.store.directory import prepare
from gateway.store.schema import migrate
from gateway.taxonomy import Taxonomy


async def test_writes_share_a_commit_but_not_a_failure(db, settings):
    def add(name, fail):
        def work(db):
            db.execute("INSERT INTO alarms VALUES (?, 0)", [name])
            return 1 / (not fail)

        return work

    async with Database(settings.database) as database:
        statements = []
        await database.write(lambda db: db.set_trace_callback(statements.append))
        statements.clear()
        writes = [database.write(add(name, name == "b")) for name in "abcd"]
        writes[3].cancel()
        results = await asyncio.gather(*writes[:3], return_exceptions=True)
    assert results[::2] == [1, 1] and isinstance(results[1], ZeroDivisionError)
    assert column(db, "SELECT trouble FROM alarms") == ["a", "c", "d"]
    assert statements.count("COMMIT") == 1


def test_a_migration_is_all_or_nothing(tmp_path):
    (tmp_path / "001.sql").write_text("CREATE TABLE a (x);\nINSERT INTO a VALUES (';');\n")
    (tmp_path / "002.sql").write_text("CREATE TABLE b (x);\nINSERT INTO nowhere VALUES (1);\n")
    db = connect(tmp_path / "test.db")
    with pytest.raises(sqlite3.OperationalError):
        migrate(db, tmp_path)
    assert column(db, "SELECT name FROM sqlite_schema") == ["a"]
    (tmp_path / "002.sql").write_text("CREATE TABLE b (x);\n")
    migrate(db, tmp_path)
    assert scalar(db, "PRAGMA user_version") == 2 and column(db, "SELECT x FROM a") == [";"]


def test_data_from_a_newer_release_is_refused(db, settings):
    db.execute("PRAGMA user_version = 999")
    with pytest.raises(OperatorError, match="newer release"):
        prepare(settings)


def test_the_data_directory_is_private(db, settings):
    folder = settings.archive.data_dir
    assert not any(p.stat().st_mode & 0o077 for p in (folder, folder / "secret", settings.database))


async def test_a_sandbox_survives_what_its_work_does():
    sandbox = ProcessPool(size=1, memory=500_000_000)
    with pytest.raises(OverLimit):
        await sandbox.run(0.5, time.sleep, 30)
    with pytest.raises(OverLimit):
        await sandbox.run(30, bytearray, 10**9)
    with pytest.raises(Died):
        await sandbox.run(30, os.abort)
    with pytest.raises(Problem) as raised:
        await sandbox.run(30, Taxonomy({"a": "A"}).choice, "b")
    assert raised.value.values["written"] == "b"
    assert await sandbox.run(30, parse, "2701.00001v2") == parse("2701.00001v2")
    await sandbox.close()
