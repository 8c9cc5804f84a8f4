"""Fixtures for every test: an archive in a temporary folder."""

from contextlib import closing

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
