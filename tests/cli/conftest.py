from contextlib import ExitStack

import pytest

from tests.cli.archives import Archive


@pytest.fixture
def make(tmp_path):
    with ExitStack() as stack:
        yield lambda name: Archive(tmp_path / name, name, stack)


@pytest.fixture
def here(make):
    return make("ice")
