"""The referee's counting, drawing and adding, and its keyword file."""

from collections import Counter

import pytest

from gateway.errors import OperatorError
from gateway.models.referee import KeywordScore, Manuscript, Verdict, count, judge
from gateway.models.referee.keywords import PLACES, Keyword, load_keywords

FAD = Keyword("text", "dark matter", 2, 5)


def counted(manuscript, *keywords):
    return {keyword.phrase: n for keyword, n in count(manuscript, keywords)}


def test_default_list_has_every_kind_of_keyword_and_ranges_of_both_signs():
    keywords = load_keywords(None)
    assert {keyword.place for keyword in keywords} == set(PLACES)
    assert any(k.low > 0 for k in keywords) and any(k.high < 0 for k in keywords)


def test_each_keyword_is_counted_in_its_own_place():
    everything = "fad Eminent Müller tikz"
    paper = Manuscript(everything, [everything] * 2, [everything] * 3, r"\usepackage{a,tikz}")
    phrases = ["fad", "Eminent", "Muller", "tikz"]
    keywords = [Keyword(place, phrase, 1, 1) for place, phrase in zip(PLACES, phrases, strict=True)]
    assert counted(paper, *keywords) == {"fad": 1, "Eminent": 2, "Muller": 3, "tikz": 1}


def test_phrases_count_as_whole_words_however_they_are_set():
    text = "Dark matter dark-matter DARK\nMATTERS; but not dark mattering, nor bedark matter."
    assert counted(Manuscript(text), FAD) == {"dark matter": 3}


def test_a_name_does_not_run_from_one_author_into_the_next():
    paper = Manuscript("", ["Bo Ada", "Eminent Lee"])
    assert counted(paper, Keyword("authors", "Ada Eminent", 1, 2)) == {}


@pytest.fixture(scope="module")
def draws():
    return [judge([(FAD, 1)], seed).rows[0] for seed in range(10_000)]


def test_the_integer_is_drawn_evenly_from_the_range(draws):
    drawn = Counter(row.weight for row in draws if not row.random)
    assert set(drawn) == {2, 3, 4, 5}
    assert max(drawn.values()) / min(drawn.values()) < 1.15


def test_one_draw_in_five_is_wholly_random(draws):
    wild = [row.weight for row in draws if row.random]
    assert len(wild) / len(draws) == pytest.approx(0.2, abs=0.012)
    assert set(wild) == set(range(-10, 11))


def test_keywords_draw_apart_from_each_other():
    counts = [(Keyword("text", f"fad{n}", 1, 1), 1) for n in range(2000)]
    assert sum(row.random for row in judge(counts, 1).rows) == pytest.approx(400, abs=60)


def test_the_value_is_the_sum_of_occurrences_times_integer():
    verdict = judge([(FAD, 3), (Keyword("text", "aether", -9, -2), 7)], 4)
    drawn = {row.label: row.weight for row in verdict.rows}
    assert verdict.total == 3 * drawn["dark matter"] + 7 * drawn["aether"]


@pytest.mark.parametrize(("value", "rejected"), [(1, False), (0, True), (-1, True)])
def test_zero_or_below_is_rejected(value, rejected):
    assert Verdict(0, (KeywordScore("fad", 1, value, "text", -1, 1, False),)).rejected is rejected


def test_a_seed_gives_the_draws_that_stored_verdicts_rely_on():
    assert [judge([(FAD, 1)], seed).total for seed in range(6)] == [-4, 5, -1, 3, 3, 4]


@pytest.mark.parametrize(
    "line",
    [
        "SU 5 -2 5",
        "SU 5\t−2\t+5  # a remark",
        '"SU 5",-2,5,',
        "SU 5;-2;5",
        "SU 5 = -2..5",
        "  SU\u00a05: -2 to 5",
    ],
)
def test_a_keyword_file_is_read_as_people_type_it(tmp_path, line):
    (tmp_path / "k").write_bytes(f"\ufeff[ Text ]\r\n\r\n{line}\r\n".encode())
    assert load_keywords(tmp_path / "k") == [Keyword("text", "SU 5", -2, 5)]


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (b"ok 1 2\nfad 3", "line 2.*two whole numbers"),
        (b"fad 1.5 3", "line 1.*two whole numbers"),
        (b"+++ 1 3", "line 1.*a keyword"),
        (b"fad 5 1", "lower number first"),
        (b"fad 1 50", "from -10 to 10"),
        (b"a fad 1 2\nA-Fad 3 4", "line 2.*repeats"),
        (b"[fads]", r"not one of \[text\]"),
        (b"# nothing", "no keywords"),
        (b"M\xfcller 1 2", "not UTF-8"),
    ],
)
def test_a_fault_in_the_keyword_file_is_named(tmp_path, content, complaint):
    (tmp_path / "k").write_bytes(content)
    with pytest.raises(OperatorError, match=complaint):
        load_keywords(tmp_path / "k")
