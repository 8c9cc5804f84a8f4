"""`gateway recommend`."""

import json
import time

import pytest

from gateway.archive import publishing, recommendations, removal
from gateway.archive.papers import Metadata
from gateway.archive.publishing import Content
from tests.world import READER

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


def test_requests_share_a_library_until_papers_change(recommend, here, monkeypatch):
    settings, later = here.site.settings, int(time.time()) + 10
    path = settings.models_dir / recommendations.LIBRARY_FILE
    recommendations.rate(here.db, READER, here.paper(IDS[1]).key, True, later)

    def best():
        found = recommendations.best_recent(settings, READER, None, later)
        return [(recommendations.id_of(here.db, one.key), one.related) for one in found]

    first, made = best(), path.stat().st_ino
    assert first[0] == (IDS[3], IDS[1])
    assert best() == first and path.stat().st_ino == made
    monkeypatch.setattr(recommendations, "STALE", 0.5)
    removal.remove(here.db, here.store, here.paper(IDS[3]), "Why", later)
    assert IDS[3] not in dict(best()) and path.stat().st_ino == made
    new = Content(Metadata(TEXTS[1], ("Cy Cole",), TEXTS[1], ("hep-th",)))
    publishing.add(here.db, here.store, "2701.00001", new, later)
    assert best()[0] == ("2701.00001", IDS[1]) and path.stat().st_ino != made
    path.write_bytes(path.read_bytes()[:500])
    assert best()[0] == ("2701.00001", IDS[1])
