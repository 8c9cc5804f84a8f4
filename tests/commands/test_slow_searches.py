import asyncio
import threading

from gateway.archive import search
from tests.world import compose


async def test_a_slow_search_holds_up_no_other_mail(world, monkeypatch):
    id = await world.publish()
    begun, let_go, find = threading.Event(), threading.Event(), search.find

    def slowly(*arguments):
        begun.set()
        let_go.wait(30)
        return find(*arguments)

    monkeypatch.setattr(search, "find", slowly)
    await world.hand_in(compose("find entropy"))
    assert await asyncio.to_thread(begun.wait, 30)
    await world.hand_in(compose("help"))
    async with asyncio.timeout(20):
        while not world.daemon.worker.outcomes["help ok"]:
            await asyncio.sleep(0.005)
    assert not world.daemon.worker.outcomes["find ok"]
    let_go.set()
    assert [id in mail.text for mail in await world.mails() if mail.command == "find"] == [True]
