"""Importing web servers' logs."""

import gzip

import pytest

from gateway.archive import publishing
from gateway.config import DAY
from gateway.errors import OperatorError
from gateway.store.database import scalar
from gateway.usage import coverage, importing, log, statistics, totals
from gateway.usage.access_logs import LogFile
from gateway.usage.counting import Counts
from tests.usage.making import at, publish

NOON = at("2026-03-14T12:00")
NOW = at("2026-04-01T12:00")
AGENT = "Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Gecko/20100101 Firefox/128.0"


def line(path="/pdf/2601.00001", time="12:00:00 +0000", ip="192.0.2.1", **other):
    rest = {"method": "GET", "status": 200, "agent": AGENT, "day": "14/Mar/2026"} | other
    common = '{ip} - - [{day}:{time}] "{method} {path} HTTP/1.1" {status} 5120'
    whole = common + (' "-" "{agent}"' if rest["agent"] is not None else "")
    return whole.format(ip=ip, time=time, path=path, **rest) + "\n"


@pytest.fixture
def paper(site, db):
    publish(site, db, at("2001-01-05"), id="math/0101001")
    return publish(site, db, at("2026-01-05"))


@pytest.fixture
def load(site, db, paper, tmp_path):
    def load(*contents, usage=site.settings.usage):
        load.files = [LogFile(tmp_path / f"access.log.{n}", NOW) for n in range(len(contents))]
        for file, content in zip(load.files, contents, strict=True):
            file.path.write_bytes(content if isinstance(content, bytes) else content.encode())
        load.result = importing.import_logs(db, site.secret, usage, load.files, lambda i, *_: i)
        assert totals.rebuild(db) == 0
        return statistics.for_archive(db, NOON).counts

    return load


@pytest.mark.parametrize(
    "text",
    [
        line(),
        line(agent=None),
        line(status=304).replace("5120", "-"),
        line("/pdf/2601.00001v2.pdf?download=1"),
        line("/src/2601.00001"),
        line("/e-print/math/0101001v1"),
        line("/pdf/math.AG%2F0101001/"),
        line("https://example.org/pdf/2601.00001"),
        line(ip="2001:db8::1"),
        line(agent=AGENT + r" \"quoted\""),
        line().replace(" - - ", " - Ada Lovelace "),
        "example.org:443 " + line(),
        line().replace("\n", ' "203.0.113.9" 0.012\r\n'),
        "\ufeff" + line().strip(),
        line(agent=None).strip(),
        line().encode().replace(b"Linux", b"Lin\xfcx"),
        gzip.compress(line().encode(), mtime=0),
    ],
)
def test_a_download_is_read_however_it_was_logged(load, text):
    assert load(text) == Counts(1, 1, 1, 1)


def test_only_successful_gets_of_papers_by_people_count(load):
    failures = [line(status=status) for status in (206, 301, 404, 500)]
    others = [line(method="HEAD"), line("/list/math"), line("/pdf/2601.99999")]
    robots = [line(agent="Googlebot/2.1"), line(agent="-")]
    text = "".join([*failures, *others, *robots, line("/abs/2601.00001")])
    assert load(text) == Counts(1, 0, 1, 0, robots=2)
    assert load.result.no_such_paper == 1


def test_times_are_read_in_their_zone(db, load):
    load(line(time="23:30:00 -0500"), line(time="10:00:10 +0530", day="15/Mar/2026"))
    rows = db.execute("SELECT day, requests, double_clicks FROM usage_days").fetchall()
    assert rows == [(at("2026-03-15") // DAY, 1, 1)]


def test_a_log_counts_once_when_repeated_grown_rotated_and_packed(load):
    morning, later = line() + line(), line(time="12:00:20 +0000") + line(ip="192.0.2.2")
    assert load(morning) == load(morning) == Counts(1, 1, 1, 1, double_clicks=1)
    whole = Counts(2, 2, 2, 2, double_clicks=2)
    assert load(morning + later) == whole
    assert load(later, gzip.compress((morning + later).encode()), morning) == whole
    assert load.result.new == 0


def test_a_half_written_line_waits_for_the_next_import(load):
    first, second = line(), line(ip="192.0.2.2")
    for cut in range(1, len(second) - 1, 3):
        assert load(first + second[:cut]).requests == 1
        assert load.files[0].unfinished and not load.files[0].unreadable
    assert load(first + second) == Counts(2, 2, 2, 2)


def test_an_interrupted_import_is_finished_by_the_next(db, load, monkeypatch):
    text = "".join(line(time=f"12:00:{second:02} +0000") for second in range(0, 60, 10))
    monkeypatch.setattr(importing, "PIECE", 2)
    monkeypatch.setattr("gateway.store.database.SHORT_TURN", (0, 0))
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(
            "time.sleep", lambda pause: 1 / (not scalar(db, "SELECT 1 FROM usage_events"))
        )
        load(text)
    assert scalar(db, "SELECT count(*) FROM usage_events") == 2
    assert load(text) == Counts(1, 1, 1, 1, double_clicks=5)


@pytest.mark.parametrize(
    ("seen_as", "logged", "downloads"),
    [
        ("192.0.2.1", line(time="12:04:00 +0000"), 1),
        ("127.0.0.1", line(time="12:00:45 +0000"), 1),
        ("192.0.2.1", line(agent=None), 1),
        ("192.0.2.1", line(ip="192.0.2.2", agent=AGENT.replace("128", "115")), 2),
        ("192.0.2.1", line(time="12:30:00 +0000"), 2),
    ],
)
def test_a_proxy_does_not_repeat_what_the_daemon_counted(
    site, db, paper, load, seen_as, logged, downloads
):
    reader = log.web_reader(site.secret, seen_as, AGENT)
    log.record(db, log.Event(paper.key, reader, NOON, True, "web", "pdf"))
    counts = load(logged)
    assert (counts.requests, counts.double_clicks) == (downloads, 0)


def test_patterns_can_be_set(configure, load):
    usage = configure(usage={"full_text_urls": ["/eprint/{id}/*.pdf"]}).usage
    text = line("/eprint/2601.00001/main.pdf") + line("/eprint/2601.00001/a.png") + line()
    assert load(text, usage=usage).requests == 1
    with pytest.raises(ValueError, match="is not a path"):
        configure(usage={"full_text_urls": ["/pdf/"]})


def test_stray_lines_are_named_and_the_rest_counts(load):
    assert load(line() + "\nrestarted\n" + line(day="31/Feb/2026")).requests == 1
    assert (load.files[0].unreadable, load.files[0].first_unreadable) == (2, 3)


@pytest.mark.parametrize(
    "bad", ['{"path": "/pdf/1"}\n', gzip.compress(line().encode(), mtime=0)[:-9]]
)
def test_a_file_that_is_no_log_stops_the_whole_import(db, load, bad):
    with pytest.raises(OperatorError, match=r"access\.log\.1"):
        load(line(), bad)
    assert statistics.for_archive(db, NOON).downloads == 0


def test_no_address_is_stored(db, load):
    load(line())
    stored = "\n".join(db.iterdump())
    assert "192.0.2.1" not in stored and "Firefox" not in stored


def test_a_long_silence_is_a_hole_in_the_log(db, load):
    load(
        "".join(line(day=f"{day}/Mar/2026") for day in ("01", "04", "20")), line(day="21/Mar/2026")
    )
    first = at("2026-03-01") // DAY
    assert coverage.logged_spans(db, NOW) == [
        (first, first + 3),
        (first + 19, first + 20),
    ]
    assert statistics.logged_since(db) == {"web": first * DAY}


@pytest.mark.parametrize(
    ("day", "first", "second", "downloads"),
    [
        ("01/Feb/2026", "/pdf/{}", "/pdf/{}v1", 1),
        ("01/Feb/2026", "/pdf/{}v1.pdf", "/pdf/{}.pdf", 1),
        ("01/Feb/2026", "/src/{}/a.tex", "/src/{}v1/a.tex", 1),
        ("01/Feb/2026", "/abs/{}.pdf", "/pdf/{}v1", 1),
        ("01/Feb/2026", "/src/{}", "/pdf/{}v1", 2),
        ("14/Mar/2026", "/pdf/{}", "/pdf/{}v2", 1),
        ("14/Mar/2026", "/pdf/{}", "/pdf/{}v1", 2),
    ],
)
def test_two_paths_to_one_file_are_a_double_click(
    site, db, paper, load, day, first, second, downloads
):
    publishing.add_version(
        db, site.files, paper, publishing.Content(paper.metadata), at("2026-03-01")
    )
    one = line(first.format(paper.id), day=day)
    other = line(second.format(paper.id), "12:00:05 +0000", day=day)
    load(one)
    counts = load(other)
    assert (counts.requests, counts.double_clicks) == (downloads, 2 - downloads)
    assert load(one + other) == counts and load.result.new == 0


def test_lines_from_the_future_are_named_and_not_counted(db, load):
    ahead = line(day="01/Apr/2026", time="12:30:00 +0000") + line(day="14/Mar/2062")
    assert load(ahead + "stray\n").requests == 0
    assert load(line() + ahead).requests == 1
    assert (load.files[0].future, load.files[0].first_future) == (2, 2)
    assert coverage.logged_spans(db, at("2070-01-01")) == [(NOON // DAY, NOON // DAY)]
