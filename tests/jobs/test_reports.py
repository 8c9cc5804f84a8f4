"""The operators' and the authors' reports."""

import csv
import email.policy
import io
import re
from collections import Counter
from datetime import date, timedelta

import pytest
from PIL import Image

from gateway.archive import moderation, overlap, papers, people, publishing, subscriptions
from gateway.config import DAY
from gateway.jobs import author_report, reports, schedule
from gateway.jobs.run import Run
from gateway.site import Site
from gateway.usage import forecasts
from tests.usage.making import at, download, publish

MONDAY = at("2026-03-16T06:00")
APRIL = at("2026-04-01T06:00")


def take(db, to=""):
    """Empty the outbox, and give the mails to addresses that start so."""
    rows = db.execute("SELECT recipient, content FROM outbox JOIN sent_mail USING (id) ORDER BY id")
    mails = [
        email.message_from_bytes(content, policy=email.policy.default)
        for recipient, content in rows.fetchall()
        if recipient.startswith(to)
    ]
    db.execute("DELETE FROM outbox")
    return mails


def words(mail, kind="plain"):
    return " ".join(mail.get_body([kind]).get_content().split())


def sheet(mail, name):
    [part] = [p for p in mail.walk() if (p.get_filename() or "").endswith(name)]
    rows = csv.reader(io.StringIO(part.get_payload(decode=True).decode("utf-8-sig")))
    return {row[0].lstrip("'"): int(row[3]) for row in list(rows)[1:] if row[3] != "0"}


def test_a_simulated_year_is_reported_exactly_and_once(site, db, settings, monkeypatch):
    monkeypatch.setattr(Site, "open", lambda _: site)  # or each run compiles the templates anew
    db.execute("PRAGMA synchronous = OFF")
    truth, published, mails = Counter(), [], []
    days = [date(2026, 1, 1) + timedelta(n) for n in range(369)]
    schedule.due(db, settings, at("2026-01-01"))
    for n, day in enumerate(days):
        morning = at(f"{day}T06:00")
        if "reports" in schedule.due(db, settings, morning):
            schedule.perform(settings, "reports", morning)
        if day.day == 1:  # a restart before the schedule had noted the run
            schedule.perform(settings, "reports", morning + 60)
            owner = ("ada@example.org", "bob@example.org")[day.month % 2]
            published.append(publish(site, db, morning + 3600, f"Paper {n}", owner=owner))
        paper = published[n * 7 % len(published)]
        truth[day, paper.id] = n % 5
        for late in (0, 10):  # a double click, in the last seconds of the day
            download(db, paper, at(f"{day}T23:59:40") + late, readers=n % 5)
        mails += [(day, mail) for mail in take(db)]

    def by_paper(first, after):
        found = Counter()
        for (day, id), count in truth.items():
            found[id] += count * (first <= day < after)
        return dict(+found)

    def sent(start):
        return [(day, mail) for day, mail in mails if mail["Subject"].startswith(start)]

    assert [day for day, _ in sent("Weekly")] == [day for day in days if day.weekday() == 0]
    for day, mail in sent("Weekly"):
        week = by_paper(day - timedelta(7), day)
        total, before = sum(week.values()), by_paper(day - timedelta(14), day - timedelta(7))
        assert sheet(mail, "by-paper.csv") == week
        if day > date(2026, 1, 19):  # two whole weeks into the log
            assert f"Downloads {total} {sum(before.values())} " in words(mail)
        assert f"{total} double clicks" in words(mail)

    [(day, yearly)] = sent("Yearly")
    year = by_paper(date(2026, 1, 1), day)
    assert day == date(2027, 1, 1) and sheet(yearly, "by-paper.csv") == year
    assert yearly["Subject"].endswith(f": {sum(year.values())} downloads, 12 new papers")
    assert sum(sheet(yearly, "by-month.csv").values()) == sum(year.values())

    assert Counter(mail["To"] for _, mail in sent("Your")) == {
        "bob@example.org": 12,
        "ada@example.org": 11,
    }
    for day, mail in sent("Your"):
        month = by_paper((day - timedelta(1)).replace(day=1), day)
        theirs = {p.id for p in papers.by_keys(db, people.owned(db, mail["To"]))}
        expected = {id: count for id, count in month.items() if id in theirs}
        assert day.day == 1 and sheet(mail, "papers.csv") == expected
        assert f"had {sum(expected.values())} download" in words(mail)
    assert len(mails) == 53 + 1 + 23


def test_an_empty_archive_gets_a_report_that_says_how_to_begin(site, db):
    assert reports.run(Run(site, db, MONDAY - DAY)) == "No report is due."
    reports.run(Run(site, db, MONDAY))
    [mail] = take(db)
    assert "no papers yet" in words(mail) and "no papers yet" in words(mail, "html")


def test_by_hand_it_reaches_up_to_now_and_uses_nothing_up(site, db):
    for _ in range(12):
        download(db, publish(site, db, MONDAY - 3 * DAY), MONDAY - 2 * DAY, readers=2)
    paper = publish(site, db, MONDAY - 60, "Just in")
    download(db, paper, MONDAY - 1)
    reports.run(Run(site, db, MONDAY, by_hand=True))
    [mail] = take(db)
    assert "25 downloads" in mail["Subject"] and f"{paper.id} Just in" in words(mail)
    assert reports.run(Run(site, db, MONDAY)) == "Sent the weekly report."


def test_weeks_missed_while_down_go_in_one_report(site, db):
    reports.run(Run(site, db, MONDAY - 21 * DAY))
    download(db, publish(site, db, MONDAY - 20 * DAY), MONDAY - 19 * DAY, readers=4)
    reports.run(Run(site, db, MONDAY + DAY))
    [mail] = take(db)
    assert "4 downloads and 1 new paper from 23 February to 15 March 2026" in words(mail)


@pytest.mark.parametrize(
    ("zone", "too_early", "due"),
    [
        ("America/Los_Angeles", "2026-03-16T03:00", "2026-03-16T13:00"),
        ("Pacific/Auckland", "2026-03-15T17:00", "2026-03-16T17:00"),
    ],
)
def test_a_week_must_be_over_in_the_zone_and_in_the_log(configure, db, zone, too_early, due):
    site = Site.open(configure(archive={"timezone": zone}))
    assert reports.run(Run(site, db, at(too_early))) == "No report is due."
    assert reports.run(Run(site, db, at(due))) == "Sent the weekly report."


def test_operators_hear_of_forecasts_backlog_and_trouble(site, db):
    star = publish(site, db, MONDAY - 5 * DAY, "<b>Star</b> & co $\\alpha^2$")
    download(db, star, MONDAY - 4 * DAY, readers=40)
    forecasts.store(db, forecasts.Forecast(star.key, star.submitted, 0, 6, 3, 9, "text"), 5)
    metadata = papers.Metadata("Waiting <i>here</i>", categories=("hep-th",))
    content = publishing.Content(metadata, sketch=overlap.sketch("Waiting", "", ""))
    moderation.hold(
        db, site.files, moderation.Held("eve@example.org", MONDAY - 3 * DAY, content, ())
    )
    reports.run(Run(site, db, MONDAY - 2 * DAY, by_hand=True))  # which nobody delivers
    reports.run(Run(site, db, MONDAY))
    _, mail = take(db)
    text, html = words(mail), words(mail, "html")
    assert f"FAR ABOVE FORECAST 40 {star.id}" in text and f"NEW PAPERS 6 {star.id}" in text
    for said in ("1 submission waits for a moderator, for 3 days", "1 mail waits to be sent"):
        assert said in text and said in html
    assert "&lt;b&gt;Star&lt;/b&gt; &amp; co α²" in html and "<i>" not in html
    assert "eve@example.org" not in text + html
    images = {p["Content-ID"].strip("<>"): p for p in mail.walk() if p["Content-ID"]}
    assert set(images) == set(re.findall('src="cid:(.*?)"', html)) and len(images) == 2
    assert all(Image.open(io.BytesIO(p.get_content())).format == "PNG" for p in images.values())


def test_an_author_hears_of_rank_citations_and_forecast_and_can_stop(site, db):
    mine = publish(site, db, at("2026-02-20"), owner="ada@example.org")
    publish(site, db, at("2026-02-21"), "Earlier", cites=[f"preprint:{mine.id}"])
    rival = publish(site, db, at("2026-03-02"), "Later", cites=[f"preprint:{mine.id}"])
    for paper, day, readers in ((mine, "02-25", 9), (mine, "03-09", 3), (rival, "03-09", 4)):
        download(db, paper, at(f"2026-{day}"), readers)
    forecasts.store(db, forecasts.Forecast(mine.key, mine.submitted, 0, 20, 11, 35, "text"), 5)
    reports.run(Run(site, db, APRIL))
    [mail] = take(db, "ada")
    assert mail["Subject"] == "Your paper in March 2026: 3 downloads, 1 new citation"
    for text in (words(mail), words(mail, "html")):
        for said in (
            "2 of 3 in hep-th",
            "12 downloads in all",
            "2 citations",
            "about 20",
            "Later",
            "stop",
        ):
            assert said in text
        assert "Earlier" not in text
    token = re.search(r"cancel%20(\w+)", mail["List-Unsubscribe"])[1]
    subscriptions.stop(db, *subscriptions.stopped_by(db, token))
    reports.run(Run(site, db, APRIL + 30 * DAY))
    assert take(db, "ada") == []


def test_after_a_crash_each_author_still_gets_one(site, db, monkeypatch):
    authors = [f"author{n}@example.org" for n in range(5)]
    for author in authors:
        publish(site, db, MONDAY, owner=author)
    people.add_owner(db, 1, "author-imported@example.org", quiet=True)
    write = author_report.mail
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr("gateway.store.database.SHORT_TURN", (0, 0))
        patch.setattr(author_report, "mail", lambda *a: 1 / (a[1] != authors[3]) and write(*a))
        reports.run(Run(site, db, APRIL))
    assert reports.run(Run(site, db, APRIL + 60)) == "Sent 2 authors' reports."
    assert reports.run(Run(site, db, APRIL + DAY)) == "No report is due."
    assert [mail["To"] for mail in take(db, "author")] == authors


def test_an_operator_can_override_a_template(configure, db, tmp_path):
    (tmp_path / "own/reports").mkdir(parents=True)
    (tmp_path / "own/reports/operators.txt").write_text("Subject: Ours\n{{ stats.papers }} held")
    reports.run(Run(Site.open(configure(archive={"templates": "own"})), db, MONDAY, by_hand=True))
    [mail] = take(db)
    assert (mail["Subject"], words(mail)) == ("Ours", "0 held")
