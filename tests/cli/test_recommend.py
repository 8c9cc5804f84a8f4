"""`gateway recommend`."""

import json

import pytest

TEXTS = ("Black hole entropy", "Planar graph colouring")
IDS = [f"hep-th/{month}00{n}" for month in ("9901", "9902") for n in (1, 2)]


@pytest.fixture
def recommend(here):
    for n, id in enumerate(IDS):
        text = TEXTS[n % 2]
        fields = {"title": text, "abstract": text, "authors": [f"A. B{'abcd'[n]}"]}
        here.load({"id": id, "date": f"1999-0{id[10]}-05", "categories": ["hep-th"]} | fields)

    def recommend(text, since="1999-02-01"):
        (here.folder / "readers").write_text(text)
        return here.run("recommend", here.folder / "readers", "--since", since)

    return recommend


def test_each_line_gets_the_papers_since_the_date_best_first(recommend):
    lines = [
        {"reader": "a", "liked": [f"arXiv:{IDS[1]}v1", "nonsense"]},
        {"reader": 2, "liked": []},
    ]
    result = recommend("\ufeff" + "\r\n\r\n".join(map(json.dumps, lines)))
    assert [*map(json.loads, result.stdout.splitlines())] == [
        {"reader": "a", "ids": [IDS[3], IDS[2]]},
        {"reader": 2, "ids": IDS[2:]},
    ]
    assert "line 1: 'nonsense' is no paper here" in result.stderr
    assert json.loads(recommend(json.dumps(lines[1]), "2030-01-01").stdout)["ids"] == []


@pytest.mark.parametrize("line", ["[", '{"reader": "a"}', '{"reader": "a", "liked": [2701.0001]}'])
def test_a_bad_line_is_named(recommend, line):
    result = recommend('{"reader": "a", "liked": []}\n' + line)
    assert result.exit_code == 1 and "line 2" in result.stderr and not result.stdout


def test_an_ambiguous_date_is_refused(recommend):
    assert "YYYY-MM-DD" in recommend("", "01/02/1999").stderr
