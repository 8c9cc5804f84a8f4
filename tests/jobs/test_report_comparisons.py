"""Reports compare like with like, and call nothing a forecast that is none."""

import re

import pytest
from click.testing import CliRunner

from gateway.archive import moderation, overlap, papers, publishing
from gateway.cli import main
from gateway.config import DAY
from gateway.jobs import period_report, reports
from gateway.jobs.run import Run
from gateway.store.database import transaction
from gateway.usage import forecasts, log, periods
from tests.jobs.test_reports import APRIL, MONDAY, sheet, take, words
from tests.usage.making import at, download, publish
from tests.world import AUTHOR

CHANGE = re.compile(r"\b(?:up|down) \d")


@pytest.fixture
def paper(site, db):
    return publish(site, db, at("2024-06-01"), owner="ada@example.org")


@pytest.fixture
def flat(db, paper):
    """A download every few hours, by mail or in an imported log."""

    def flat(since, until, source="log", hours=6):
        times = range(at(since), at(until), hours * 3600)
        with transaction(db):
            for time in times:
                log.record(db, log.Event(paper.key, 1, time, True, source))
            if source == "log":  # each import has a span of its own
                db.execute("UPDATE usage_spans SET part = first WHERE source = 'log'")

    return flat


def both(mail):
    return words(mail), re.sub("<[^>]*>", " ", words(mail, "html"))


def report(site, db, period, now):
    period_report.send(Run(site, db, at(now)), periods.period(period))
    [mail] = take(db)
    return mail


@pytest.mark.parametrize(
    ("logged", "said"),
    [
        ([("02-01", "03-16T06:00", "web")], "6 whole days"),
        ([("02-01", "03-14T07:00")], "4 whole days"),  # the last import is two days old
        ([("03-04T15:00", "03-16T06:00")], "4 whole days"),
        ([("03-08", "03-16T06:00")], "no comparison"),
        ([("02-01", "03-16T06:00", "mail"), ("03-11", "03-16T06:00")], "no comparison"),
    ],
)
def test_flat_use_up_to_now_is_no_rise_and_no_fall(site, db, flat, logged, said):
    for since, until, *source in logged:
        flat(f"2026-{since}", f"2026-{until}", *source)
    reports.run(Run(site, db, MONDAY, by_hand=True))
    for text in both(*take(db)):
        assert said in text and not CHANGE.search(text)


def test_a_real_rise_is_still_reported(site, db, flat):
    flat("2026-02-01", "2026-03-10", "web", hours=2)
    flat("2026-03-10", "2026-03-16T06:00", "web", hours=1)
    reports.run(Run(site, db, MONDAY, by_hand=True))
    assert "Downloads 150 144 72 up 100%" in words(*take(db))


def test_a_year_is_not_compared_with_one_month(site, db, flat):
    flat("2025-12-01", "2027-01-01", hours=24)
    reports.run(Run(site, db, at("2027-01-01T06:00")))
    [yearly] = [mail for mail in take(db) if mail["Subject"].startswith("Yearly")]
    for text in (*both(yearly), *both(report(site, db, "2026", "2027-01-04"))):
        assert "no comparison of use" in text and not CHANGE.search(text)
    assert "logged for only 31 of these 365 days" in words(report(site, db, "2025", "2027-01-04"))
    assert report(site, db, "2024", "2027-01-04")["Subject"].endswith("for 2024: 1 new paper")


@pytest.mark.parametrize("period", ["2026-02", "2026-03", "2026-04"])
def test_months_of_unlike_length_are_compared_fairly(site, db, flat, period):
    flat("2026-01-01", "2026-04-10T12:00", "web")
    for text in both(report(site, db, period, "2026-04-10T12:00")):
        assert "no change" in text and not CHANGE.search(text)


@pytest.mark.parametrize(
    ("period", "now"),
    [("2026-03", "2026-03-03T06:00"), ("2026-03", "2026-03-31T12:00"), ("2026", "2026-01-05")],
)
def test_a_part_period_is_compared_with_the_same_weekdays(site, db, paper, period, now):
    """Every week is the same, with a quiet weekend."""
    start = "2026-01-20" if period == "2026-03" else "2024-12-28"
    with transaction(db):
        for time in range(at(start), at(now), DAY):
            is_weekday = periods.day_of(time).weekday() < 5
            for reader in range(3 if is_weekday else 1):
                log.record(db, log.Event(paper.key, reader, time, True, "web"))
    for time in range(at(start), min(at(now), at(start) + 80 * DAY), DAY):
        if period == "2026-03" and periods.day_of(time).weekday() < 5:
            publish(site, db, time)
    for text in both(report(site, db, period, now)):
        assert "no change" in text and not CHANGE.search(text)


def test_new_papers_are_compared_up_to_the_same_point(site, db, paper):
    for day in ("03-05", "03-20", "04-02"):
        publish(site, db, at(f"2026-{day}"))
    assert "New papers 1 1 no change" in words(report(site, db, "2026-04", "2026-04-10"))
    assert "first came on 1 June 2024" in words(report(site, db, "2025", "2026-04-10"))


def test_an_author_is_compared_with_a_whole_month_or_told_why_not(site, db, flat):
    flat("2026-01-20", "2026-04-01", "web")
    reports.run(Run(site, db, at("2026-03-01T06:00")))
    for text in both(*take(db, "ada")):
        assert "no comparison with January" in text and not CHANGE.search(text)
    reports.run(Run(site, db, APRIL))
    text, html = both(*take(db, "ada"))
    assert "against 112" in text and "no change" in html
    assert re.search(r"284\s+Downloads in all", html)


def test_an_authors_new_paper_is_no_rise(site, db, flat):
    flat("2026-01-20", "2026-04-01", "web")
    late = publish(site, db, at("2026-02-27"), owner="ada@example.org")
    download(db, late, at("2026-03-02"), readers=40)
    reports.run(Run(site, db, APRIL))
    for text in both(*take(db, "ada")):
        assert "not all your papers were here" in text and not CHANGE.search(text)


def test_the_median_is_no_forecast_and_a_withdrawn_paper_has_none(site, db):
    typical, gone, stale = (
        publish(site, db, at(f"2026-{day}"), owner=f"{name}@example.org")
        for day, name in (("03-02", "ada"), ("03-02", "bob"), ("01-20", "cy"))
    )
    for one, model in ((typical, "median"), (gone, "linear"), (stale, "linear")):
        forecasts.store(db, forecasts.Forecast(one.key, one.submitted, 0, 6, 3, 9, model), 6)
    publishing.withdraw(db, site.files, gone, "Wrong", at("2026-03-09"))
    download(db, typical, at("2026-03-24"), readers=40)
    reports.run(Run(site, db, APRIL))
    operators, ada, *others = take(db)
    assert all("a typical paper gets 3 to 9" in text for text in both(operators))
    assert all("A typical paper gets about 6" in text for text in both(ada))
    assert len(others) == 2
    assert not any("orecast" in text for mail in (ada, *others) for text in both(mail))


@pytest.fixture
def shell(tmp_path, monkeypatch):
    monkeypatch.setattr("gateway.cli.context.now", lambda: APRIL + 40 * DAY)
    (tmp_path / "config.toml").write_text("")
    start = ["--config", tmp_path / "config.toml", "report"]
    return lambda *words: CliRunner().invoke(main, [*start, *words])


def test_a_report_to_pass_on_has_its_period_and_nothing_private(site, db, paper, flat, shell):
    flat("2026-03-01", "2026-04-20", "web", hours=24)
    download(db, publish(site, db, APRIL, "Too late"), APRIL)
    metadata = papers.Metadata("Secret", categories=("hep-th",))
    content = publishing.Content(metadata, sketch=overlap.sketch("Secret", "", ""))
    moderation.hold(db, site.files, moderation.Held("eve@example.org", MONDAY, content, ()))
    assert "March 2026: 31 downloads, 0 new papers" in shell("--period", "2026-03").stdout
    [mail] = take(db)
    assert sheet(mail, "by-paper.csv") == {paper.id: 31}
    for text in both(mail):
        assert "On 31 March 2026 the archive held 1 paper, of which 1 was downloaded" in text
        assert not re.search("Secret|Too late|moderator|orecast", text)
    assert not db.execute("SELECT * FROM reports_sent").fetchall()


def test_a_report_can_be_one_page(db, flat, shell, tmp_path):
    flat("2026-03-01", "2026-03-09")
    shell("--period", "2026", "--output", tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert "2026, up to 11 May" in page and "data:image/png" in page and "cid:" not in page
    assert take(db) == []


@pytest.mark.parametrize("period", ["2026-03-14", "March", "2026-13", "2026-06", ""])
def test_a_period_that_cannot_be_reported_is_refused(db, shell, period):
    result = shell("--period", period)
    assert result.exit_code == 2 and re.search("no year or month|not begun", result.stderr)
    assert take(db) == []


@pytest.mark.parametrize(
    ("model", "days_seen", "said"),
    [
        ("median", 0, "A typical paper gets about 6 downloads"),
        ("median", 7, "With what a typical paper gets from here on"),
        ("linear", 0, "6 downloads in its first 60 days (80% range: 3 to 9)"),
    ],
)
async def test_stats_by_mail_words_a_forecast_as_reports_do(world, model, days_seen, said):
    site, db, now = world.site, world.db, world.clock.now
    paper = publish(site, db, now, owner=AUTHOR)
    forecasts.store(db, forecasts.Forecast(paper.key, now, days_seen, 6, 3, 9, model), 6)
    for subject in (f"stats {paper.id}", "stats mine"):
        answer = (await world.ask(subject, sender=AUTHOR)).words
        assert said in answer and ("orecast" in answer) == (model != "median")
    publishing.withdraw(db, site.files, paper, "Wrong", now)
    assert "80% range" not in (await world.ask(f"stats {paper.id} 2027", sender=AUTHOR)).words
