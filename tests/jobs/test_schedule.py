"""When jobs run."""

import asyncio
from datetime import datetime
from zoneinfo import ZoneInfo

from gateway.archive import subscriptions
from gateway.jobs import housekeeping, schedule
from gateway.message.compose import OutgoingMessage
from tests.world import READER, START

DAY, HOUR = 86400, 3600


def announcements(db, settings, start, hours):
    """Look every half hour, and return the local times at which the mailing is due."""
    times = []
    for now in range(start, start + hours * HOUR, HOUR // 2):
        if "announce" in schedule.due(db, settings, now):
            schedule.perform(settings, "announce", now)
            times.append(f"{datetime.fromtimestamp(now, settings.archive.timezone):%a %H:%M}")
    return times


def test_the_mailing_keeps_its_days_time_and_zone(db, configure):
    mailing = {"days": ["Monday", "thu"], "time": "08:30"}
    settings = configure(archive={"timezone": "Asia/Tokyo"}, mailing=mailing)
    assert announcements(db, settings, START, 7 * 24) == ["Thu 08:30", "Mon 08:30"]


def test_a_change_of_the_clocks_neither_repeats_nor_skips_a_run(db, configure):
    zone = ZoneInfo("Europe/London")
    settings = configure(archive={"timezone": zone}, mailing={"days": ["sun"], "time": "01:30"})
    spring, autumn = (
        int(datetime(2027, *day, tzinfo=zone).timestamp()) for day in [(3, 27), (10, 30)]
    )
    assert len(announcements(db, settings, spring, 48)) == 1
    db.execute("DELETE FROM jobs")
    assert announcements(db, settings, autumn, 48) == ["Sun 01:30"]


def test_runs_that_were_missed_happen_once(db, settings):
    assert schedule.due(db, settings, START) == []
    later = START + 20 * DAY
    assert schedule.due(db, settings, later) == list(schedule.JOBS)
    for name in schedule.JOBS:
        assert schedule.perform(settings, name, later)
    assert schedule.due(db, settings, later + 60) == []


def test_a_run_by_hand_does_not_use_up_the_scheduled_one(db, settings):
    schedule.due(db, settings, START)
    schedule.perform(settings, "announce", START + 9 * HOUR, by_hand=True)
    assert "announce" in schedule.due(db, settings, START + 9 * HOUR)


async def finished(world):
    async with asyncio.timeout(90):
        while world.daemon.scheduler.running:
            await asyncio.sleep(0.02)
    return await world.mails()


async def test_the_daemon_makes_up_a_mailing_at_start_up(opened):
    async with opened() as world:
        subscriptions.choose(world.db, READER, ["all"])
        await world.publish(files={"a.txt": b"text"})
        world.db.execute("UPDATE jobs SET ran = ran - ? WHERE name = 'announce'", [DAY])
    async with opened() as world:
        assert [mail.to for mail in await finished(world) if mail.message["List-Id"]] == [READER]


async def test_a_failing_job_is_reported_once_and_tried_again(opened, tmp_path):
    override = tmp_path / "own" / "mailing" / "entry.txt"
    override.parent.mkdir(parents=True)
    override.write_text("{{ 1 / 0 }}")
    async with opened(archive={"templates": "own"}) as world:
        subscriptions.choose(world.db, READER, ["all"])
        await world.publish(files={"a.txt": b"text"})
        world.clock.now += 9 * HOUR
        results = []
        for attempt in range(3):
            if attempt == 2:
                override.unlink()
            await world.daemon.scheduler.catch_up()
            results.append([mail.to for mail in await finished(world)])
        assert results == [["operator@localhost"], [], [READER]]


async def test_a_model_that_cannot_be_loaded_is_replaced_while_mail_flows(opened, settings):
    settings.models_dir.mkdir(parents=True)
    (settings.models_dir / "classifier.npz").write_bytes(b"junk")
    async with opened() as world:
        assert await world.publish(files={"a.txt": b"text"})
        await finished(world)
        assert not world.daemon.worker.models.classifier.damaged


def test_a_stuck_outbox_and_a_low_disk_each_raise_one_alarm(db, site, configure):
    site.outbox.post(db, OutgoingMessage(READER, "Hello", "Text"), START)
    low = type(site).open(configure(limits={"free_bytes": 10**15}))

    def alarms():
        return [
            row[0] for row in db.execute("SELECT recipient FROM sent_mail WHERE kind = 'notice'")
        ]

    housekeeping.check_alarms(site, START + 60, db)
    assert alarms() == []
    for _ in range(2):
        housekeeping.check_alarms(low, START + 2 * HOUR, db)
    assert alarms() == ["operator@localhost"] * 2
