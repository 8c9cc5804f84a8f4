from dataclasses import replace

import numpy as np
import pytest

from gateway.config import DAY
from gateway.models.predictor import evaluation, model
from gateway.models.predictor.blocks import BLOCKS, FITTED, Features
from gateway.models.predictor.cases import Case, with_citations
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


def month(number, before=1, after=1, *, count=100, days_seen=20, luck=0.2):
    """A month's papers. Use is at one level while they are seen, and at another afterwards."""
    random = np.random.default_rng(number)
    appeal = 100 * random.lognormal(0, luck, count)
    seen = random.poisson(appeal * before) * bool(days_seen)
    rest = random.poisson(appeal * after * random.lognormal(0, luck, count))
    return [
        Case(
            id=f"{number}.{n}",
            title="Ice",
            date=(30 * number + 30 * n // count) * DAY,
            seen=seen[n],
            days_seen=days_seen,
            days_left=60 - days_seen,
            downloads=seen[n] + rest[n],
        )
        for n in range(count)
    ]


def calm(months=5, **how):
    return [case for number in range(months) for case in month(number, **how)]


def judged(past, new, growing=()):
    """The share held; and, of the downloads to come, the median top / bottom and forecast."""
    growing = [replace(case, downloads=None, projected=case.downloads) for case in growing]
    features = Features([*past, *new, *growing])
    train, wanted = np.split(features.counted, [len(past)])
    made = model.predict(features, train, wanted)
    low, high, point, actual = (
        (each - features.seen)[wanted]
        for each in (made.low, made.high, made.downloads, features.downloads)
    )
    return np.mean((low <= actual) & (actual <= high)), np.median(high / low), np.median(point)


@pytest.mark.parametrize(("old", "new"), [(0.2, 0.2), (0.2, 0.6), (0.6, 0.2)])
def test_ranges_follow_the_latest_misses(old, new):
    past = calm(30, luck=old, days_seen=0) + month(30, count=300, luck=new, days_seen=0)
    held, _, _ = judged(past, month(33, count=1000, luck=new, days_seen=0))
    assert held == pytest.approx(0.8, abs=0.06)


@pytest.mark.parametrize("after", [2, 4, 6])
def test_a_shift_in_early_counts_widens_both_ends(after):
    assert judged(calm(), month(6, 4, after))[0] > 0.6


def test_a_hit_widens_only_its_own_range():
    cases = calm() + month(6)
    cases[-1] = replace(cases[-1], seen=3000)
    made, rest = forecast(cases, 500)
    seen = Features(cases).seen
    widths = ((made.high - seen) / (made.low - seen))[rest]
    assert np.median(widths) < 2.5 and widths[-1] > 20


def test_a_surge_that_has_passed_raises_no_forecast_or_bottom():
    held, width, point = judged(calm(8) + month(8, 1, 5, count=300), month(10))
    assert point == pytest.approx(100, rel=0.25)
    assert held > 0.8 and width < 20


def test_early_counts_are_used_even_if_the_median_did_better_lately():
    cases = calm(8) + month(8, 5, 1, count=200) + month(10)
    assert forecast(cases, 1000)[0].model.startswith("counts")


@pytest.mark.parametrize("level", [3, 1, 1 / 3])
def test_first_forecasts_follow_the_counts_that_are_still_growing(level):
    growing, new = (month(number, after=level, days_seen=0) for number in (6, 7))
    held, _, point = judged(calm(days_seen=0), new, growing)
    assert point == pytest.approx(100 * level, rel=0.1)
    assert held > 0.7


def test_projected_counts_widen_a_range_but_do_not_narrow_it():
    past, new = calm(days_seen=0), month(7, days_seen=0)
    alike, wild = (month(6, days_seen=0, luck=luck) for luck in (0, 1))
    assert judged(past, new, alike)[1] == pytest.approx(judged(past, new)[1], rel=0.05)
    assert judged(past, new, wild)[1] > 10
    assert judged(past, new, wild[:19]) == judged(past, new)
