import pytest
from click.testing import CliRunner

from gateway.cli import main
from gateway.queue import inbox, outbox

RAW = b"Subject: \x1b[2Jhelp\r\n\r\ncaf\xe9\r\n"


@pytest.fixture
def queue(tmp_path, site, db):
    """A parked message, in-1, and two letters, of which out-1 has failed."""
    (tmp_path / "config.toml").touch()
    db.execute(
        """INSERT INTO inbox (at, peer_trusted, mail_from, recipients, state, error, raw)
           VALUES (0, 1, 'ann@example.org', 'archive@localhost', 'parked', ?, ?)""",
        ("Traceback\n  in put\nKeyError: 3\n", RAW),
    )
    for to in ("bob@example.org", "cy@example.org"):
        site.outbox.post(db, outbox.OutgoingMessage(to, "Your paper", "Here it is."), 0)
    db.execute("UPDATE outbox SET due = NULL, error = '550 Unknown' WHERE id = 1")
    start = ["--config", str(tmp_path / "config.toml"), "queue"]
    return lambda *words: CliRunner().invoke(main, [*start, *words])


def test_the_list_says_what_is_stuck_and_why(queue):
    parked, failed, waiting = queue("list").stdout.splitlines()
    assert parked.split()[:2] == ["in-1", "parked"] and parked.endswith("KeyError: 3")
    assert failed.split()[:2] == ["out-1", "failed"] and "bob@example.org  550 Unknown" in failed
    assert waiting.split()[:2] == ["out-2", "waiting"]
    assert queue().stdout == queue("list").stdout


def test_show_is_safe_for_a_terminal_and_raw_is_exact(queue):
    shown = queue("show", "in-1").stdout
    assert "in put" in shown and "Subject: ?[2Jhelp" in shown
    assert queue("show", "--raw", "in-1").stdout_bytes == RAW
    assert "Here it is." in queue("show", "2").stdout


@pytest.mark.parametrize("words", [["in-1", "OUT-1"], ["--all"]])
def test_retry_makes_mail_wait_again(queue, words):
    assert queue("retry", *words).exit_code == 0
    assert [line.split()[1] for line in queue().stdout.splitlines()] == ["waiting"] * 3


def test_retry_says_when_there_is_nothing_to_retry(queue, db):
    db.execute("UPDATE inbox SET state = 'waiting'")
    result = queue("retry", "in-1")
    assert "has not failed" in result.stdout and "not running" in result.stderr
    db.execute("UPDATE inbox SET attempts = 2")
    assert "will be tried again" in queue("retry", "in-1").stdout


def test_drop_empties_the_queue(queue):
    assert queue("drop", "in-1", "out-1", "out-2").stdout.count("dropped") == 3
    assert queue().stdout == "" and "empty" in queue().stderr


@pytest.mark.parametrize(("name", "said"), [("out-9", "not in the queue"), ("1", "in-1 or out-1")])
def test_one_unclear_id_changes_nothing(queue, db, name, said):
    result = queue("drop", "out-2", name)
    assert result.exit_code == 1 and said in result.stderr
    assert (len(inbox.queued(db)), len(outbox.queued(db))) == (1, 2)
