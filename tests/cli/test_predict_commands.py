import json

import pytest
from click.testing import CliRunner

from gateway.cli import main
from gateway.cli.predict import as_cases, read_records
from gateway.models.predictor import evaluation
from tests.simulated_papers import simulated


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(records):
        path = tmp_path / "records.jsonl"
        path.write_text("".join(f"{json.dumps(record)}\n" for record in records))
        return path

    return write


def gateway(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)))


def counted(count):
    return [
        {"id": case.id, "title": case.title, "date": "2020", "downloads": case.downloads}
        for case in simulated(count, noise=0.1)
    ]


def test_predict_prints_a_line_for_each_record_without_a_count(write):
    new = [{"id": "Z", "title": "On dark matter"}, {"id": "A", "title": "On glacier melt"}]
    result = gateway("predict", write([new[0], *counted(60), new[1]]))
    high, low = map(json.loads, result.stdout.splitlines())
    assert (list(high), high["id"], low["id"]) == (["id", "downloads", "low", "high"], "Z", "A")
    assert low["low"] <= low["downloads"] <= low["high"] < 40
    assert 200 < high["low"] < high["downloads"] < high["high"]


def test_citations_count_however_the_id_is_written(write):
    cited = [{"id": "hep-th/9901001", "title": "A"}, {"id": "10.1/ABC.1", "title": "B"}]
    citing = {"id": "c", "title": "C", "references": ["arXiv:hep-th/9901001v2", "10.1/abc.1"]}
    cases = as_cases(read_records(write([*cited, citing, citing])))
    assert [case.cited_by for case in cases] == [("c",), ("c",), ()]


@pytest.mark.parametrize(
    ("records", "message"),
    [
        (counted(9), "have `downloads`; at least 10 are needed"),
        ([], "0 records"),
        ([*counted(20), {"id": "x", "title": "T", "downloads": -1}], "line 21: downloads must be"),
        ([*counted(20), {"id": "p0", "title": "Other"}], "line 21: p0 is also at"),
    ],
)
def test_a_file_that_will_not_do_is_refused_with_the_cause(write, records, message):
    result = gateway("predict", write(records))
    assert (result.exit_code, result.stdout) == (1, "")
    assert message in result.stderr


def test_evaluate_prints_the_table(write, monkeypatch):
    folds = evaluation.folds  # three of the ten are enough here
    monkeypatch.setattr(evaluation, "folds", lambda *given: folds(*given)[:3])
    result = gateway("evaluate", "predictor", write(counted(50)))
    rows = {line[:17].strip(): line[17:].split() for line in result.stdout.splitlines()}
    assert all(len(rows[name]) == 10 for name in ("AA", "R1", "R2", "R3", "R4", "R5", "entry"))
    assert float(rows["refit job"][1]) < float(rows["trivial"][1]) / 3


def test_evaluate_says_when_the_archive_is_too_young(write, tmp_path):
    (tmp_path / "config.toml").touch()
    result = gateway("evaluate", "predictor")
    assert result.exit_code == 1
    assert "0 papers have their first days logged" in result.stderr
