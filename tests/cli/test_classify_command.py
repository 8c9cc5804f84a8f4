import json
import re
from dataclasses import asdict

import pytest
from click.testing import CliRunner

from gateway.cli import main
from gateway.models.classifier.model import SubjectModel
from tests.models.subject_papers import papers


@pytest.fixture
def gateway(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("ice.jsonl", papers("ice", 20))
    write("bees.jsonl", papers("bees", 20))
    write("new.jsonl", papers("bees", 2, seed=1) + papers("ice", 2, seed=1))
    return lambda line: CliRunner().invoke(main, line.split())


def write(name, articles):
    with open(name, "w") as file:  # noqa: PTH123
        for number, article in enumerate(articles):
            print(json.dumps({"id": f"p{number}"} | asdict(article)), file=file)


def firsts(result):
    return [json.loads(line)["categories"][0]["name"] for line in result.stdout.splitlines()]


def test_classify_needs_no_archive(gateway):
    write("graphs.jsonl", papers("math.CO", 1, "unknown"))
    assert firsts(gateway("classify graphs.jsonl")) == ["math.CO"]


def test_classify_fits_on_the_files_given(gateway):
    result = gateway("classify new.jsonl --train ice.jsonl --train bees.jsonl")
    assert firsts(result) == ["bees", "bees", "ice", "ice"]


def test_a_bad_record_is_named(gateway, tmp_path):
    (tmp_path / "bad.jsonl").write_text('{"id": "1", "title": "Unfiled"}\n{"id": \n')
    result = gateway("classify bad.jsonl")
    assert result.exit_code == 1
    assert "bad.jsonl, line 2" in result.stderr


def test_evaluate_scores_the_classifier_and_its_peer(gateway):
    result = gateway("evaluate classifier new.jsonl --train ice.jsonl --train bees.jsonl --peer")
    assert re.findall(r"^  primary right +(\S+)", result.stdout, re.M) == ["100.00%"] * 2


def test_break_even_counts_every_label(gateway, tmp_path):
    lines = [
        {"text": paper.abstract, "labels": [topic], "split": split}
        for topic in ("ice", "bees")
        for split, count in (("train", 10), ("test", 4))
        for paper in papers(topic, count, seed=split)
    ]
    lines[-1]["labels"] = ["ice"]
    (tmp_path / "texts.jsonl").write_text("\n".join(map(json.dumps, lines)))
    result = gateway("evaluate classifier --benchmark texts.jsonl")
    assert re.search(r"break-even +87.50%", result.stdout)


def test_the_starter_is_rebuilt_from_text_and_authors(gateway, tmp_path):
    assert gateway("rebuild starter ice.jsonl bees.jsonl --output starter.npz").exit_code == 0
    model = SubjectModel.load(tmp_path / "starter.npz")
    assert model.categories == ("bees", "ice")
    assert [len(vocabulary) > 0 for vocabulary in model.vocabularies] == [True, True, False]
