"""A running archive with its web side on, and a reader's browser."""

from contextlib import asynccontextmanager
from dataclasses import dataclass, replace

import aiohttp
import pytest
from lxml import etree, html
from yarl import URL

from gateway.archive import publishing
from gateway.archive.papers import Metadata
from gateway.store.database import transaction
from gateway.usage import statistics
from tests.process import free_port

FIREFOX = "Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0"
PLAIN = Metadata("Black holes", ("Ada Example",), "We count their states.", ("hep-th",))


@dataclass
class Answer:
    status: int
    headers: dict
    body: bytes

    @property
    def text(self):
        return self.body.decode()

    @property
    def html(self):
        return html.fromstring(self.text)

    @property
    def words(self):
        return " ".join(self.html.text_content().split())

    @property
    def xml(self):
        return etree.fromstring(self.body)


class Reader:
    def __init__(self, world, session, port):
        self.world, self.session, self.port = world, session, port
        self.origin = f"http://127.0.0.1:{port}"

    async def get(self, path, method="GET", data=None, **headers):
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        url = URL(self.origin + path.removeprefix(self.origin), encoded=True)
        async with self.session.request(method, url, headers=headers, data=data) as response:
            return Answer(response.status, response.headers, await response.read())

    def add(self, id="2701.00001", files=None, bibliography=(), **fields):
        """Publish a paper without the detour through mail."""
        world = self.world
        now = world.clock.now
        then = now if "/" in id else None
        saved = tuple(world.site.files.save(*file) for file in (files or {}).items())
        content = publishing.Content(replace(PLAIN, **fields), saved, bibliography=bibliography)
        with transaction(world.db):
            return publishing.add(world.db, world.site.files, id, content, now, imported_at=then)

    def change(self, how, paper, argument):
        world = self.world
        with transaction(world.db):
            return how(world.db, world.site.files, paper, argument, world.clock.now)

    @property
    def counts(self):
        return statistics.for_archive(self.world.db, self.world.clock.now).counts


@pytest.fixture
def browsing(opened):
    @asynccontextmanager
    async def browsing(prefix="", web=None, **sections):
        port = free_port()
        web = {"port": port, "base_url": f"http://127.0.0.1:{port}{prefix}"} | (web or {})
        async with (
            opened(web=web, **sections) as world,
            aiohttp.ClientSession(headers={"User-Agent": FIREFOX}) as session,
        ):
            yield Reader(world, session, port)

    return browsing


@pytest.fixture
async def reader(browsing):
    async with browsing() as reader:
        yield reader
