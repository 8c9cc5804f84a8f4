"""`gateway stats` and `gateway import-log`, as an operator runs them."""

import csv
import io
import json

import pytest
from click.testing import CliRunner

from gateway.cli import main
from gateway.usage import periods, statistics
from tests.usage.making import at, download, publish


@pytest.fixture
def shell(tmp_path):
    (tmp_path / "config.toml").write_text("")
    return lambda *words: CliRunner().invoke(main, ["--config", tmp_path / "config.toml", *words])


@pytest.fixture
def used(site, db):
    old = publish(site, db, at("2025-06-01"), "=1+1 and after", "math.AG hep-th")
    new = publish(site, db, at("2026-03-01"), cites=[f"preprint:{old.id}", "A. Book, 1950."])
    download(db, old, at("2025-12-31T23:00"), 5, "web")
    download(db, old, at("2026-03-14"), 2)
    download(db, new, at("2026-03-15"), 4)


def test_an_empty_archive_has_statistics(shell):
    assert "holds 0 papers" in shell("stats").stdout
    found = json.loads(shell("stats", "--json").stdout)
    assert (found["papers"], found["references"], found["downloads"]) == (0, 0, 0)


def test_the_json_has_every_measure(shell, used):
    found = json.loads(shell("stats", "--json").stdout)
    assert (found["papers"], found["references"], found["downloads"]) == (2, 2, 11)
    assert (found["references_per_paper"], found["downloads_per_paper"]) == (1, 5.5)
    assert found["fields"] == {"hep-th": 1, "math": 1}
    years = [(year["year"], year["submitted"], year["requests"]) for year in found["years"]]
    assert years == [("2025", 1, 5), ("2026", 1, 6)]
    assert found["logged_since"] == {"mail": "2026-03-14", "web": "2025-12-31"}
    assert [paper["requests"] for paper in found["most_read"]] == [7, 4]


@pytest.mark.parametrize(
    ("words", "downloads"),
    [
        ("2506.00001", 7),
        ("preprint:2506.00001v1 --period 2026", 2),
        ("MATH", 7),
        ("hep-th --period 2026-03", 6),
        ("hep-th --since 2025-12-31 --until 2026-03-14", 7),
        ("--until 2025", 5),
        ("--since 2026-03-15", 4),
        ("cs.LG", 0),
    ],
)
def test_a_paper_or_category_in_a_period(shell, used, words, downloads):
    assert json.loads(shell("stats", *words.split(), "--json").stdout)["downloads"] == downloads
    assert f" {downloads} downloads " in " ".join(shell("stats", *words.split()).stdout.split())


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("--by day --period 2026", {"2026-03-01": 0, "2026-03-14": 2, "2026-03-15": 4}),
        ("--by category", {"hep-th": 11, "math": 7, "math.AG": 7}),
        ("--by paper --period 2026", {"2603.00001": 4, "2506.00001": 2}),
        ("math --by year", {"2025": 5, "2026": 2}),
    ],
)
def test_tables(shell, used, words, expected):
    rows = json.loads(shell("stats", *words.split(), "--json").stdout)["rows"]
    assert [(next(iter(row.values())), row["requests"]) for row in rows] == list(expected.items())
    assert all(label in shell("stats", *words.split()).stdout for label in expected)


def test_cells_stay_text_in_a_spreadsheet(shell, used):
    first, _ = csv.DictReader(io.StringIO(shell("stats", "--by", "paper", "--csv").stdout))
    assert (first["paper"], first["title"]) == ("'2506.00001", "'=1+1 and after")
    assert first["requests"] == "7"


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("hep-tx", "hep-th"),
        ("2601.00009", "2601.00009"),
        ("2026", "--period 2026"),
        ("--period 03/04/2026", "2026-03-14"),
        ("--since 2027 --until 2026", "later"),
    ],
)
def test_a_mistake_is_named(shell, used, words, said):
    result = shell("stats", *words.split())
    assert result.exit_code and said in result.stderr


def test_the_projection_goes_by_the_recent_rate(site, db):
    for day in range(50):
        publish(site, db, at("2026-07-05") + day * 86400)
    stats = statistics.for_archive(db, at("2026-08-24"))
    assert (stats.this_year, stats.projection) == (50, 180)


def test_periods_as_people_write_them():
    assert periods.period("2026") == (at("2026-01-01"), at("2027-01-01"))
    assert periods.period("2026-12") == (at("2026-12-01"), at("2027-01-01"))
    assert not any(map(periods.period, ["2026-13", "2601.00001", "hep-th", "2026-02-30"]))


def test_a_log_is_imported_and_recounted(shell, used, db, tmp_path):
    path = tmp_path / "access.log"
    path.write_text('::1 - - [14/Mar/2026:09:26:53 +0000] "GET /pdf/2506.00001 HTTP/1.0" 200 9\n')
    assert shell("import-log", str(path)).stdout == "Added 1 event.\n"
    assert "1 already imported" in shell("import-log", str(path)).stdout
    db.execute("DELETE FROM usage_archive")
    assert json.loads(shell("stats", "--recount", "--json").stdout)["downloads"] == 12
