"""COUNTER's rules, whatever the order in which events arrive."""

import random
from collections import Counter
from dataclasses import replace

import pytest

from gateway.archive import publishing, removal
from gateway.store.database import column, connect, scalar, transaction
from gateway.usage import log, statistics, totals
from gateway.usage.counting import Counts
from tests.usage.making import at, download, publish

NOON = at("2026-03-14T12:00")
FIREFOX = "Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Gecko/20100101 Firefox/128.0"


@pytest.fixture
def paper(site, db):
    return publish(site, db, at("2026-01-05"), categories="math.AG hep-th")


def counted(db, events):
    with transaction(db):
        for event in events:
            log.record(db, event)
    return statistics.for_archive(db, NOON).counts


@pytest.mark.parametrize(
    ("seconds", "downloads"),
    [([0, 30], 1), ([0, 31], 2), ([0, 0, 0], 1), ([0, 25, 50, 75], 1), ([50, 0, 25], 1)],
)
def test_clicks_within_thirty_seconds_are_one_along_a_chain(db, paper, seconds, downloads):
    counts = counted(db, [log.Event(paper.key, 1, NOON + s, True, "web") for s in seconds])
    assert (counts.requests, counts.double_clicks) == (downloads, len(seconds) - downloads)


def test_of_a_double_click_across_midnight_the_later_counts(db, paper):
    for when in ("2026-03-31T23:59:50", "2026-04-01T00:00:10"):
        download(db, paper, at(when))
    march, april = statistics.for_paper(db, paper.key).months
    assert march.counts == Counts(double_clicks=1)
    assert april.counts == Counts(1, 1, 1, 1, 1)


def test_an_abstract_is_an_investigation_and_unique_is_by_clock_hour(db, paper):
    abstract = log.Event(paper.key, 1, NOON - 100, False, "web", "abs")
    pdf = log.Event(paper.key, 1, NOON - 95, True, "web", "pdf")
    events = [abstract, pdf, replace(pdf, link="src"), replace(pdf, at=NOON)]
    assert counted(db, events) == Counts(4, 3, 2, 2)


def test_what_is_left_out_is_shown_and_displaces_nothing(db, paper):
    real = log.Event(paper.key, 1, NOON, True, "mail")
    others = [replace(real, at=NOON + 5, left_out=why) for why in ("robot", "redelivered")]
    assert counted(db, [real, *others]) == Counts(1, 1, 1, 1, 1, robots=1, redelivered=1)


@pytest.mark.parametrize("seed", range(5))
def test_any_order_of_events_gives_what_the_rules_say(db, paper, seed):
    chance, midnight = random.Random(seed), at("2026-04-01")
    events = [
        log.Event(paper.key, chance.randrange(12), when, link == "pdf", "web", link)
        for link in chance.choices(["abs", "pdf"], k=200)
        for when in [midnight + chance.randint(-1, 1) * 3600 + chance.randint(-45, 45)]
    ]
    kept = [
        e
        for e in set(events)
        if not any(replace(e, at=e.at + gap) in events for gap in range(1, 31))
    ]
    full = [e for e in kept if e.request]
    unique = [len({(e.reader, e.at // 3600) for e in some}) for some in (kept, full)]
    assert counted(db, events) == Counts(
        len(kept), len(full), *unique, double_clicks=200 - len(kept)
    )
    assert dict(db.execute("SELECT day, requests FROM usage_days")) == Counter(
        e.at // 86400 for e in full
    )
    assert totals.rebuild(db) == 0


def test_a_forgotten_reader_leaves_totals_that_can_be_rebuilt(site, db, paper):
    other = publish(site, db, NOON)
    reader = log.reader_hash(site.secret, "ada@example.org")
    uses = [(paper, 0), (paper, 10), (paper, 100), (other, 0)]
    before = counted(db, [log.Event(p.key, reader, NOON + s, True, "mail") for p, s in uses])
    log.forget(db, reader)
    readers = column(db, "SELECT DISTINCT reader FROM usage_events")
    assert len(readers) == 2 and reader not in readers
    assert totals.rebuild(db) == 0
    assert counted(db, []) == before == Counts(3, 3, 2, 2, 3, double_clicks=1)


@pytest.mark.parametrize("damage", ["DELETE FROM {}", "UPDATE {} SET requests = 99"])
@pytest.mark.parametrize("table", ["usage_days", "usage_papers", "usage_archive", "usage_shelves"])
def test_a_recount_puts_any_total_right(db, paper, table, damage):
    download(db, paper, NOON, readers=3)
    right = db.execute(f"SELECT * FROM {table}").fetchall()
    db.execute(damage.format(table))
    assert totals.rebuild(db) == len(right)
    assert db.execute(f"SELECT * FROM {table}").fetchall() == right


def test_a_download_in_the_middle_of_a_recount_is_kept(settings, db, paper, monkeypatch):
    download(db, paper, NOON, readers=3)
    db.execute("UPDATE usage_days SET requests = 99")
    daemon, compare = connect(settings.database), totals.changes

    def interrupted(old, new):
        download(daemon, paper, NOON + 100 * scalar(daemon, "SELECT count(*) FROM usage_events"))
        return compare(old, new)

    monkeypatch.setattr(totals, "changes", interrupted)
    totals.rebuild(db)
    monkeypatch.undo()
    daemon.close()
    assert counted(db, []).requests == scalar(db, "SELECT count(*) FROM usage_events") > 3
    assert totals.rebuild(db) == 0


def test_counts_follow_a_paper_to_another_category(db, paper):
    download(db, paper, NOON, readers=3)
    publishing.amend(db, replace(paper, categories=("cs.LG", "hep-th")), NOON)
    found = [statistics.for_category(db, s, NOON).downloads for s in ("math", "cs", "hep-th")]
    assert found == [0, 3, 3]
    assert totals.rebuild(db) == 0


def test_a_removed_paper_stays_in_the_total_and_leaves_the_ranking(site, db, paper):
    download(db, paper, NOON, readers=3)
    removal.remove(db, site.files, paper, "", NOON)
    stats = statistics.for_archive(db, NOON)
    assert (stats.papers, stats.downloads, stats.most_read) == (0, 3, [])


@pytest.mark.parametrize(
    "agent", ["", "-", "Googlebot/2.1", "Mozilla/5.0 (compatible; GPTBot/1.2)", "Python-urllib/3"]
)
def test_robots_are_known(agent):
    assert log.is_robot(agent)


@pytest.mark.parametrize(
    "agent",
    [
        FIREFOX,
        "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko)"
        " Chrome/126.0.0.0 Safari/537.36 Edg/126.0.0.0",
        "Mozilla/5.0 (iPhone; CPU iPhone OS 17_5 like Mac OS X) AppleWebKit/605.1.15"
        " (KHTML, like Gecko) Version/17.5 Mobile/15E148 Safari/604.1",
        "Mozilla/4.0 (compatible; MSIE 6.0; Windows NT 5.1)",
    ],
)
def test_browsers_are_no_robots(agent):
    assert not log.is_robot(agent)
