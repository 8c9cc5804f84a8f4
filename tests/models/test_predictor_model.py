from dataclasses import replace

import numpy as np
import pytest

from gateway.config import DAY
from gateway.models.predictor import evaluation, model
from gateway.models.predictor.blocks import BLOCKS, FITTED, Features
from gateway.models.predictor.cases import Case, Outcome, with_citations
from gateway.models.predictor.ranges import Ranges, widening
from gateway.models.predictor.regression import estimate
from gateway.models.predictor.representations import FIRST, LATER, PUBLISHED
from tests.simulated_papers import LEVELS, simulated

EVERY = (*PUBLISHED, *FIRST, *LATER[1:])


def forecast(cases, known):
    """The prediction from the first `known` cases, and the rows of the others."""
    train, rest = np.arange(known), np.arange(known, len(cases))
    return model.predict(Features(cases), train, rest), rest


def under_way(cases):
    """The same papers, each stopped on some day of 60 over which its count is spread evenly."""
    random = np.random.default_rng(1)
    return [
        replace(c, seen=random.binomial(c.downloads, day / 60), days_seen=day, days_left=60 - day)
        for c, day in zip(cases, random.choice([2, 7, 28, 49], len(cases)), strict=True)
    ]


def test_published_blocks_are_as_published():
    cases = with_citations(
        [
            Case(id="a", title="Two words", authors=("X", "Y"), journal_ref="Phys.Lett. B3 (1995)"),
            Case(id="b", title="B", references=("a", "a", "z"), journal_ref="Phys Lett B 9 (2001)"),
            Case(id="c", title="C", references=("a", "b", "c")),
        ]
    )
    features = Features(cases)

    def row(name, number):
        return sorted(features.block(name)[number].data)

    def differences(name):
        values = features.block(name).toarray().ravel()
        return list(values - values[-1])

    assert row("author", 0) == row("in-links", 0) == pytest.approx([0.5**0.5] * 2)
    assert row("out-links", 1) == [1]
    assert differences("in-degree") == [2, 1, 0]
    assert differences("title length") == pytest.approx([8, 0, 0])
    assert differences("title word length") == pytest.approx([3.5, 0, 0])
    journals = features.block("journal")
    assert (journals @ journals.T).toarray().tolist() == [[1, 1, 0], [1, 1, 0], [0, 0, 1]]


def test_every_block_is_used_and_every_weight_has_a_block():
    assert {name for each in EVERY for name in each.weights} == BLOCKS.keys() | FITTED.keys()


def test_no_representation_learns_from_the_counts_of_test_papers():
    cases = under_way(simulated(90))
    altered = cases[:60] + [replace(c, downloads=1e6) for c in cases[60:70]]
    altered += [replace(c, downloads=1e6, seen=50_000) for c in cases[70:]]
    before, after, train = Features(cases), Features(altered), np.arange(60)
    for each in EVERY:
        assert (estimate(before, each, train) == estimate(after, each, train))[:70].all(), each.name
    rest = np.arange(60, 90)
    one = evaluation.refit_job(before, train, rest)
    assert (one == evaluation.refit_job(Features(altered[:70] + cases[70:]), train, rest)).all()


def test_topics_are_learned_and_ranges_hold_four_counts_in_five():
    cases = simulated(2500)
    prediction, rest = forecast(cases, 1500)
    actual = Features(cases).downloads
    for row in rest[:20]:
        level = LEVELS[cases[row].title.removeprefix("On ")]
        assert prediction.downloads[row] == pytest.approx(level, rel=0.35)
    assert 0.75 <= ((prediction.low <= actual) & (actual <= prediction.high))[rest].mean() <= 0.85


def test_the_median_is_kept_where_nothing_predicts_the_counts():
    cases = simulated(220, levels=dict.fromkeys(LEVELS, 100))
    prediction, rest = forecast(cases, 200)
    assert prediction.model == "median"
    assert prediction.downloads[rest] == pytest.approx(
        np.median([case.downloads for case in cases[:200]]), abs=0.5
    )


def test_forecasts_sharpen_as_counts_come_in():
    cases = under_way(simulated(1200, noise=0.8))
    prediction, rest = forecast(cases, 800)
    features = Features(cases)
    errors, widths = (
        abs(prediction.downloads - features.downloads),
        prediction.high - prediction.low,
    )
    early, late = (rest[features.days_seen[rest] == day] for day in (2, 49))
    assert errors[late].mean() < errors[early].mean() / 3
    assert widths[late].mean() < widths[early].mean() / 3
    assert (prediction.low >= features.seen).all()


def test_new_papers_get_the_latest_level_of_use():
    cases = simulated(330, levels={"ice": 50}, noise=0.1)
    cases[150:] = [replace(case, downloads=case.downloads * 4) for case in cases[150:]]
    cases[300:] = [replace(case, date=case.date + 3000 * DAY) for case in cases[300:]]
    prediction, rest = forecast(cases, 300)
    assert prediction.downloads[rest] == pytest.approx(200, rel=0.25)


def test_an_extreme_paper_gets_no_absurd_forecast():
    cases = [
        replace(case, cited_by=tuple(map(str, range(int(case.downloads) // 20))))
        for case in simulated(101, levels={"ice": 100}, noise=1)
    ]
    cases[100] = replace(cases[100], cited_by=tuple(map(str, range(50_000))))
    prediction, _ = forecast(cases, 100)
    assert prediction.downloads[100] == max(case.downloads for case in cases[:100])


@pytest.mark.parametrize("count", [0, 7])
def test_papers_with_nothing_to_tell_them_apart(count):
    cases = [Case(id=str(number), title="?", downloads=count) for number in range(40)]
    assert forecast(cases, model.FEWEST)[0].of(39) == (count, count, count)
    for each in PUBLISHED:
        assert estimate(Features(cases), each, np.arange(30)) == pytest.approx(count, abs=0.1)


def test_the_split_by_date_holds_out_whole_dates():
    cases = [Case(id=str(n), title="T", date=n % 7 * DAY, downloads=1) for n in range(210)]
    features = Features(cases)
    [(train, test)] = model.by_date(features, features.counted)
    assert (set(features.dates[train]), set(features.dates[test])) == ({0, 1, 2, 3, 4}, {5, 6})


def test_the_top_protocol_and_the_outlier():
    counts = [*range(99), 5000]
    cases = [Case(id=str(n), title="T", downloads=count) for n, count in enumerate(counts)]
    tests = evaluation.protocols(cases, seed=0)
    for (train, test), (top_train, top_test) in zip(tests["all"][1], tests["top"][1], strict=True):
        assert sorted(top_train) == sorted(train)[-27:]
        assert sorted(top_test) == sorted(test)[-2:]
    score = evaluation.score(lambda *_: np.zeros((3, 100)), *tests["all"])
    assert score.errors == pytest.approx((np.mean(counts), np.mean(counts), 49, 49))
    assert score.inside == 0.01


def missed(count, spread, seed, closed=range):
    """Outcomes of forecasts of 1,000, one a day."""
    actual = 1000 * np.random.default_rng(seed).lognormal(0, spread, count)
    return [Outcome(day, 0, 1000, each) for day, each in zip(closed(count), actual, strict=True)]


def held(recent, coming):
    ranges = Ranges(missed(2000, 0.3, 1), recent)
    [low], [high] = ranges.around(np.array([1000]), np.array([0]), 0)
    return np.mean([low <= outcome.actual <= high for outcome in coming])


@pytest.mark.parametrize(("old", "new"), [(0.3, 0.3), (0.3, 0.9), (0.9, 0.3), (0.3, 0.15)])
def test_ranges_follow_their_latest_misses(old, new):
    recent = missed(500, old, 2) + missed(800, new, 3, lambda count: range(500, 500 + count))
    assert held(recent, missed(2000, new, 4)) == pytest.approx(0.8, abs=0.05)


def test_a_few_misses_change_nothing():
    coming = missed(500, 0.9, 4)
    assert held(missed(19, 0.9, 2), coming) == held([], coming) < 0.4


@pytest.mark.parametrize(("projected", "other_way"), [(3000, 340), (330, 2900)])
def test_projected_counts_move_out_only_the_end_that_they_pass(projected, other_way):
    coming = missed(500, 0.3, 4)
    assert held([Outcome(None, 0, 1000, 1000)] * 50, coming) == held([], coming)
    growing = [Outcome(None, 0, 1000, projected)] * 50
    assert held(growing, [Outcome(0, 0, 1000, 0.99 * projected + 10)]) == 1
    assert held(growing, [Outcome(0, 0, 1000, other_way)]) == 0


def test_unusual_early_counts_widen_ranges_before_any_miss():
    cases, rest = under_way(simulated(400)), np.arange(300, 400)

    def wider(factor, rows):
        changed = [
            replace(c, seen=c.seen * factor) if n in rows else c for n, c in enumerate(cases)
        ]
        return widening(Features(changed), np.arange(300), np.arange(240, 300), rest)[rest]

    assert np.median(wider(1, rest)) == np.median(wider(100, [399])) == 0
    assert wider(100, [399])[-1] > 1
    assert wider(5, rest).min() > 0.4 < wider(0.1, rest).min()
