from dataclasses import replace

import pytest

from gateway.archive import publishing, removal
from gateway.archive.papers import Metadata
from gateway.archive.publishing import Content
from gateway.config import DAY
from gateway.jobs import refit_predictor
from gateway.jobs.run import Run
from gateway.site import Site
from gateway.store.database import column, transaction
from gateway.usage import forecasts, history, log
from gateway.usage.history import Window

START, DAYS = 20_000, 10


def at(day):
    return (START + day) * DAY + 3600


class Archive:
    def __init__(self, site, db):
        self.site, self.db, self.added = site, db, 0

    def add(self, day, title="Ice", cites=(), imported=False):
        self.added += 1
        content = Content(Metadata(title, ("A. Writer",), "", ("hep-th",)), bibliography=cites)
        id, dated = f"2410.{self.added:05}", at(day) if imported else None
        return publishing.add(self.db, self.site.files, id, content, at(day), imported_at=dated)

    def read(self, paper, days, times=1):
        for day in days:
            for reader in range(times):
                log.record(self.db, log.Event(paper.key, reader, at(day), True, "mail"))

    def fill(self):
        """A paper a day for 60 days. Those on fire are read three times a day, the others once."""
        with transaction(self.db):
            for day in range(60):
                paper = self.add(day, "Fire" if day % 2 else "Ice")
                self.read(paper, range(day, day + DAYS + 2), 3 if day % 2 else 1)

    def run(self, day):
        return refit_predictor.run(Run(self.site, self.db, at(day) + 60))


@pytest.fixture
def archive(configure, db):
    return Archive(Site.open(configure(usage={"forecast_days": DAYS})), db)


def test_with_too_little_history_it_says_so(archive, db):
    assert "Too little history" in archive.run(0)
    archive.fill()
    assert "21 papers have had their first 10 days logged, and 40 are needed" in archive.run(30)
    assert not column(db, "SELECT 1 FROM forecasts")


def test_forecasts_are_made_sharpened_and_scored(archive, db):
    archive.fill()
    fire, ice = archive.add(70, "Fire"), archive.add(70, "Ice")
    archive.run(70)
    first = forecasts.latest(db, ice.key)
    assert (first.days_seen, first.model, first.days) == (0, "linear", DAYS)
    assert first.downloads == pytest.approx(10, abs=1)
    assert forecasts.latest(db, fire.key).downloads == pytest.approx(30, abs=2)
    assert [hit.key for hit in forecasts.likely_hits(db, at(70), 5)] == [fire.key]

    archive.read(fire, range(70, 82), 3)
    archive.read(ice, range(70, 82), 6)
    archive.run(77)
    later = forecasts.latest(db, ice.key)
    assert later.days_seen == 7
    assert 42 <= later.low <= later.downloads <= 60
    assert [hit.key for hit in forecasts.likely_hits(db, at(70), 1)] == [ice.key]
    assert forecasts.far_above(db, at(70), (START + 77) * DAY, 5) == [(first, 42)]
    assert forecasts.far_above(db, at(70), (START + 72) * DAY, 5) == []
    assert forecasts.far_above(db, at(80), at(87), 5) == []
    assert archive.run(77).count("none due") == 2
    assert forecasts.track_record(db, 0, at(99)) is None

    assert "of 2 papers" in archive.run(80)
    assert forecasts.latest(db, ice.key) == replace(later, actual=60)
    record = forecasts.track_record(db, at(80), at(81))
    assert (record.count, record.inside) == (2, 0.5)
    assert record.error == pytest.approx(25, abs=2)
    assert record.median_error == (30 + 60) / 2 - 17  # halfway from 10 to 30, in logarithms

    log.record(db, log.Event(ice.key, 99, at(75), True, "web"))
    assert "of 1 papers" in archive.run(83)
    assert forecasts.latest(db, ice.key).actual == 61
    assert forecasts.track_record(db, at(81), at(99)) is None


def test_withdrawn_papers_are_not_forecast_or_shown(archive, db):
    archive.fill()
    early, late = archive.add(70, "Fire"), archive.add(70, "Fire")
    publishing.withdraw(db, archive.site.files, early, "Wrong", at(70))
    archive.run(70)
    removal.remove(db, archive.site.files, late, "Copied", at(71))
    assert forecasts.latest(db, early.key) is None
    assert forecasts.likely_hits(db, at(70), 5) == []


def test_only_wholly_logged_windows_are_learned_from(archive, db):
    log.cover(db, "log", 1, at(10), at(29))
    log.cover(db, "web", 0, at(40), at(41))
    keys = {day: archive.add(day).key for day in (9, 10, 20, 21, 39, 40, 50, 51)}
    closed = history.closed_windows(db, DAYS, at(60), 99)
    assert [window.key for window in closed] == [keys[day] for day in (10, 20, 40, 50)]
    assert history.closed_windows(db, DAYS, at(60), 3) == closed[1:]
    assert [window.key for window in history.open_windows(db, DAYS, at(60))] == [keys[51]]


def test_a_paper_imported_after_its_first_days_is_not_taken_for_unread(archive, db):
    here, elsewhere = archive.add(0, imported=True), archive.add(0, imported=True)
    archive.read(here, [0])
    archive.read(elsewhere, [30])
    assert [window.key for window in history.closed_windows(db, DAYS, at(40), 99)] == [here.key]


def test_a_past_paper_is_seen_as_it_stood(archive, db):
    paper = archive.add(0, "Draft", cites=("A later one, arXiv:2410.00003",), imported=True)
    early, late = (archive.add(day, cites=(f"arXiv:{paper.id}",), imported=True) for day in (2, 6))
    revised = replace(paper.metadata, title="Final", journal_ref="Nature 1", categories=("a", "b"))
    publishing.add_version(db, archive.site.files, paper, Content(revised), at(5))
    archive.read(paper, range(20), 2)
    window = Window(paper.key, paper.submitted, DAYS)

    new, young, old = (history.as_it_stood(db, window, days, at(30)) for days in (0, 4, 7))
    assert (new.title, new.cited_by, new.references, new.seen) == ("Draft", (), (), 0)
    assert (young.title, young.cited_by, young.seen) == ("Draft", (str(early.key),), 8)
    assert (old.title, len(old.cited_by), old.references) == ("Final", 2, (str(late.key),))
    assert (old.journal_ref, old.categories, old.downloads) == ("", ("a",), 20)
    assert history.as_it_stood(db, window, 7, at(9)).downloads is None
    hindsight = history.with_hindsight(db, new, at(30))
    assert (hindsight.journal_ref, hindsight.cited_by) == ("Nature 1", old.cited_by)


def test_a_new_paper_is_forecast_at_the_level_that_young_papers_show(archive, db):
    archive.fill()
    with transaction(db):
        surprises = [archive.add(70) for _ in range(25)]
    archive.run(70)
    before = forecasts.latest(db, surprises[0].key)
    with transaction(db):
        for paper in surprises:
            archive.read(paper, [70, 71], 4)
    archive.run(72)
    projected = forecasts.latest(db, surprises[0].key).downloads
    assert projected > 1.5 * before.high

    ice, fire = archive.add(73), archive.add(73, "Fire")
    assert "First forecasts: 2 by" in archive.run(73)
    after = forecasts.latest(db, ice.key)
    assert after.downloads == pytest.approx(projected, abs=1)
    assert after.low < 0.7 * projected and after.high > 1.4 * projected
    assert [hit.key for hit in forecasts.likely_hits(db, at(73), 5)] == [fire.key]


def test_a_hit_is_above_the_typical_paper(archive, db):
    slow, quick = archive.add(0), archive.add(0)
    for paper, days_seen, downloads, median in (
        (slow, 0, 30, 20),
        (slow, 7, 9, 7),
        (quick, 0, 10, 20),
        (quick, 7, 90, 95),
    ):
        made = forecasts.Forecast(paper.key, at(days_seen), days_seen, downloads, 0, 99, "linear")
        forecasts.store(db, made, median)
    assert [hit.key for hit in forecasts.likely_hits(db, at(0), 5)] == [quick.key]
