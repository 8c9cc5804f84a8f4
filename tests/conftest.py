"""Fixtures for every test: an archive in a temporary folder."""

from contextlib import asynccontextmanager, closing

import pytest

from gateway.config import Settings
from gateway.store.database import connect
from gateway.store.directory import prepare


@pytest.fixture
def configure(tmp_path):
    """configure(web={}, limits={...}) gives settings whose data directory is under tmp_path."""

    def configure(**sections):
        sections["auth"] = {"verify_dkim": False} | sections.get("auth", {})
        return Settings.model_validate(sections, context=tmp_path)

    return configure


@pytest.fixture
def settings(configure):
    return configure()


@pytest.fixture
def db(settings):
    prepare(settings)
    with closing(connect(settings.database)) as connection:
        yield connection


@pytest.fixture
def site(settings):
    from gateway.site import Site

    return Site.open(settings)


@pytest.fixture
def opened(configure):
    """`async with opened(limits={...}) as world` runs a daemon in this process."""
    from gateway import daemon
    from tests.world import AUTHSERV, Clock, World

    @asynccontextmanager
    async def opened(**sections):
        sections["archive"] = {"endorsed_domains": ["example.org"]} | sections.get("archive", {})
        settings = configure(smtp={"port": 0}, auth={"trusted_authserv_id": AUTHSERV}, **sections)
        clock = Clock()
        async with daemon.running(settings, clock) as running:
            with closing(connect(settings.database)) as db:
                yield World(running, db, clock)

    return opened


@pytest.fixture
async def world(opened):
    async with opened() as world:
        yield world
