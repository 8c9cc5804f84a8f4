import asyncio
import logging
import re
import socket
import threading

import aiohttp
import pytest
from prometheus_client.parser import text_string_to_metric_families
from yarl import URL

from gateway.archive import listings, subscriptions
from gateway.errors import OperatorError
from gateway.web import server
from tests.pipeline.test_fair_scheduling import ENDLESS
from tests.world import AUTHOR, READER


async def test_one_click_stops_a_mailing_and_a_get_does_not(reader, caplog):
    caplog.set_level(logging.DEBUG, "gateway")
    caplog.set_level(logging.DEBUG, "aiohttp")
    world = reader.world
    await world.ask("subscribe hep-th", "add author:E. Noether", sender=READER)
    await world.publish()
    [mailing] = [mail for mail in await world.run("announce") if mail.to == READER]
    link = "/unsubscribe/" + re.search(r"cancel%20(\w+)", mailing.message["List-Unsubscribe"])[1]

    page = await reader.get(link)
    assert page.html.xpath("//form[@method='post']/button") and READER not in page.text
    assert subscriptions.choices(world.db, READER)
    form = aiohttp.FormData()
    form.add_field("List-Unsubscribe", "One-Click", content_type="text/plain")  # so multipart
    assert (await reader.get(link, "POST", form)).status == 200
    assert subscriptions.choices(world.db, READER) == []
    for method in ("POST", "GET"):
        again = await reader.get(link, method)
        assert again.status == 200 and "You are unsubscribed" in again.words
    way_back = URL(again.html.xpath("//main//a/@href")[0]).query
    await world.ask(way_back["subject"], way_back["body"], sender=READER)
    assert sorted(subscriptions.choices(world.db, READER)) == ["author:E. Noether", "hep-th"]
    assert link.rpartition("/")[2] not in caplog.text


async def test_one_click_stops_an_authors_reports(reader):
    db = reader.world.db
    await reader.world.publish()
    token = subscriptions.stop_token(db, AUTHOR, "reports")
    assert "reports on your papers" in (await reader.get(f"/unsubscribe/{token}", "POST")).words
    assert db.execute("SELECT reports FROM people").fetchall() == [(0,)]


async def test_metrics_are_for_direct_loopback_requests(reader):
    reader.add()
    await reader.world.ask("help")
    families = text_string_to_metric_families((await reader.get("/metrics")).text)
    samples = [(s.name, s.labels, s.value) for family in families for s in family.samples]
    assert ("gateway_papers", {}, 1) in samples
    assert ("gateway_messages_total", {"outcome": "help ok"}, 1) in samples
    for header in ("X_Forwarded_For", "Forwarded", "X_Real_IP", "Via"):
        assert (await reader.get("/metrics", **{header: "127.0.0.1"})).status == 403


async def test_health_fails_when_mail_is_deferred(browsing):
    for free_bytes, status, word in [(1, 200, "ok"), (10**18, 503, "disk")]:
        async with browsing(limits={"free_bytes": free_bytes}) as reader:
            answer = await reader.get("/healthz")
            assert answer.status == status and word in answer.text


async def test_a_port_that_is_taken_is_the_operators_error(opened):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(OperatorError, match="web"):
        async with opened(web={"port": taken.getsockname()[1]}):
            pass


async def test_slow_pages_do_not_hold_up_mail(browsing, monkeypatch):
    released, months = threading.Event(), listings.months
    monkeypatch.setattr(listings, "months", lambda *given: released.wait(60) and months(*given))
    monkeypatch.setattr(server, "WAITING", 5)
    async with browsing() as reader:
        slow = [asyncio.create_task(reader.get("/list/all")) for _ in range(6)]
        try:
            assert (await next(asyncio.as_completed(slow))).status == 503
            assert (await reader.world.ask("help")).status == "ok"
            assert sum(task.done() for task in slow) == 1
        finally:
            released.set()
        assert sorted(page.status for page in await asyncio.gather(*slow)) == [200] * 5 + [503]


async def test_connections_past_the_limit_are_closed(reader, monkeypatch):
    monkeypatch.setattr(server, "CONNECTIONS", 1)
    await reader.get("/healthz")
    incoming, outgoing = await asyncio.open_connection("127.0.0.1", reader.port)
    assert await asyncio.wait_for(incoming.read(), 20) == b""
    outgoing.close()
    assert (await reader.get("/healthz")).status == 200


async def test_a_search_ends_with_its_client(reader, monkeypatch):
    begun, ended = threading.Event(), threading.Event()

    def endless(db, *_):
        begun.set()
        try:
            db.execute(ENDLESS).fetchall()
        finally:
            ended.set()

    monkeypatch.setattr("gateway.store.database.SEARCH_SECONDS", 100)
    monkeypatch.setattr("gateway.archive.search.find", endless)
    _, client = await asyncio.open_connection("127.0.0.1", reader.port)
    client.write(b"GET /search?q=holes HTTP/1.1\r\nHost: here\r\n\r\n")
    assert await asyncio.to_thread(begun.wait, 30)
    assert (await reader.get("/healthz")).status == (await reader.get("/")).status == 200
    client.close()
    assert await asyncio.to_thread(ended.wait, 30)
