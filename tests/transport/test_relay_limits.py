"""Relays that refuse us, limit our rate, or have a quota."""

import asyncio
import time

import aiohttp
import pytest
from click.testing import CliRunner

from gateway.cli import main
from gateway.config import DAY
from gateway.errors import OperatorError
from gateway.queue import outages, outbox, pacing
from gateway.transport import relay
from gateway.transport.refusals import Cause, Refused
from tests.process import free_port
from tests.world import compose

ANN = "ann@example.org"
READERS = [f"r{n}@example.org" for n in range(40)]
QUOTA = "550 5.4.5 Daily user sending limit exceeded"


@pytest.mark.parametrize(
    ("step", "reply", "cause"),
    [
        ("DATA", QUOTA, Cause.US),
        ("DATA", "554 Message rejected: Email address is not verified.", Cause.US),
        ("DATA", "530 5.7.0 Must issue a STARTTLS command first", Cause.US),
        ("DATA", "554 5.2.252 SendAsDenied; a@x.org not allowed to send as b@x.org", Cause.US),
        ("DATA", "454 Throttling failure: Daily message quota exceeded", Cause.US),
        ("RCPT", "553 5.7.1 <a@x.org>: Sender address rejected: not owned by user a", Cause.US),
        ("DATA", "454 Throttling failure: Maximum sending rate exceeded", Cause.RATE),
        ("MAIL", "450 4.7.1 Error: too much mail from 192.0.2.1", Cause.RATE),
        ("RCPT", "550 5.1.1 <daily@rate.org>: User unknown", Cause.MAIL),
        ("RCPT", "552 5.2.2 Over quota", Cause.MAIL),
        ("RCPT", "450 4.1.2 <a@x.org>: Recipient address rejected: Domain not found", Cause.MAIL),
        ("DATA", "552 5.3.4 Message size exceeds fixed limit", Cause.MAIL),
        ("DATA", "554 5.7.0 Virus found", Cause.MAIL),
        ("DATA", "554 5.7.1 No", Cause.UNCLEAR),
    ],
)
def test_whom_a_refusal_is_about(step, reply, cause):
    assert Refused(reply, step).cause is cause


@pytest.mark.parametrize("answer", [QUOTA, "554 5.7.1 Konto gesperrt"])
async def test_a_refusal_of_us_loses_nothing_however_long_it_lasts(office, sink, until, answer):
    there = await sink()
    there.answers["DATA"] = answer
    made = (await office(relay={"port": there.port})).deliver()
    made.post(*READERS)
    assert (await until(lambda: outages.current(made.db)))["relay"].reason == answer
    made.ahead = 6 * DAY
    await until(lambda: made.agent._pace.troubles > pacing.LASTING + 1)
    there.answers.clear()
    await until(lambda: not made.count("outbox"))
    assert sorted(there.recipients) == sorted(READERS)
    assert not outages.current(made.db) and not made.refusals


@pytest.mark.parametrize(("answer", "fails"), [("554 5.7.1 No", True), ("554 Not verified", False)])
async def test_a_mail_that_alone_is_refused_holds_up_no_other(office, sink, until, answer, fails):
    there = await sink()
    accept = there.handle_DATA

    async def choosy(server, session, envelope):
        return answer if envelope.rcpt_tos == [ANN] else await accept(server, session, envelope)

    there.handle_DATA = choosy
    made = (await office(relay={"port": there.port, "connections": 1})).deliver()
    made.post(ANN)
    made.post(*READERS, kind="daily")
    await until(lambda: made.count("outbox") == 1)
    tried, made.ahead = there.tried.count(ANN), 3600
    await until(lambda: there.tried.count(ANN) > tried and not made.agent._held)
    assert (outbox.queued(made.db)[0].due is None) == fails and not outages.current(made.db)


async def test_a_pause_shows_everywhere_and_ends_on_request(opened, sink, until, tmp_path, caplog):
    there, port = await sink(), free_port()
    there.answers["DATA"] = QUOTA
    (tmp_path / "config.toml").write_text(f"[smtp]\nport = 0\n[relay]\nport = {there.port}")

    def shell(*words):
        command = ["--config", str(tmp_path / "config.toml"), *words]
        return asyncio.to_thread(CliRunner().invoke, main, command)

    async def page(path):
        async with aiohttp.request("GET", f"http://127.0.0.1:{port}{path}") as response:
            return response.status, await response.text()

    async with opened(relay={"port": there.port}, web={"port": port}) as world:
        await world.hand_in(compose("help"))
        await until(lambda: len(outbox.queued(world.db)) == 2)
        assert (await page("/healthz"))[0] == 503
        assert "gateway_relay_paused 1" in (await page("/metrics"))[1]
        assert QUOTA in (await shell("queue", "list")).stderr
        assert "FAULT    delivery: Delivery is paused" in (await shell("check")).stdout
        assert "delivery is paused" in caplog.text
        there.answers.clear()
        await shell("queue", "retry", "--all")
        await until(lambda: not outbox.queued(world.db))
        assert await page("/healthz") == (200, "ok\n")
    [alarm] = [mail for mail in there.mail if mail.rcpt_tos == ["operator@localhost"]]
    assert QUOTA.encode() in alarm.content and len(there.mail) == 2


@pytest.mark.parametrize("step", ["MAIL", "RCPT"])
async def test_check_finds_a_refused_sender(configure, sink, step):
    there = await sink()
    settings = configure(relay={"port": there.port})
    there.answers[step] = "553 5.7.1 Sender address rejected: not owned by user"
    with pytest.raises(OperatorError, match=r'not owned by user.*"fixed"'):
        await relay.check(settings, "archive+tag@localhost")
    there.answers = {"RCPT": "550 5.1.1 User unknown"}
    assert "accepts our sender" in await relay.check(settings, "archive+tag@localhost")


@pytest.mark.parametrize("answer", ["454 Maximum sending rate exceeded", "451 4.3.0 Later"])
async def test_a_relay_that_limits_the_rate_slows_all_mail(
    office, sink, until, monkeypatch, answer
):
    monkeypatch.setattr(pacing, "FIRST_PAUSE_SECONDS", 0.5)
    monkeypatch.setattr(pacing, "LONGEST_PAUSE_SECONDS", 1)
    there, times = await sink(), []
    accept = there.handle_DATA

    async def limited(*given):
        if len(times) >= 25 and times[-25] > time.monotonic() - 1:
            return answer
        times.append(time.monotonic())
        return await accept(*given)

    there.handle_DATA = limited
    made = (await office(relay={"port": there.port})).deliver()
    made.post(*READERS, kind="daily")
    await until(lambda: not made.count("outbox"))
    assert len(there.mail) == 40 and len(there.tried) < 55 and len(there.sessions) <= 4
    assert not outages.current(made.db)


async def test_per_second_spaces_mail_over_all_connections(office, sink, until):
    there = await sink()
    made = (await office(relay={"port": there.port, "per_second": 80})).deliver()
    began = time.monotonic()
    made.post(*READERS)
    made.agent.stop()
    await made.delivering
    assert len(there.mail) == 40 and time.monotonic() - began > 39 / 80


async def test_per_day_keeps_room_for_replies_and_outlasts_a_restart(office, sink, until):
    there = await sink()
    made = (await office(relay={"port": there.port, "per_day": 10})).deliver()
    made.post(*READERS[:20], kind="daily")
    await until(lambda: made.count("outbox") == 12)
    made.post(*[ANN] * 3)
    await until(lambda: len(there.mail) == 10)
    for _ in range(2):
        made.agent.stop()
        await made.delivering
        made.deliver()
    assert there.recipients[8:] == [ANN] * 2
    made.ahead = DAY + 1
    await until(lambda: made.count("outbox") == 5)
    assert ANN in there.recipients[10:14] and len(there.mail) == 18
