"""`gateway check` against a real Postfix, with and without the deployment page's rule."""

import re
from pathlib import Path

import pytest

from tests import postfix
from tests.process import Installation, free_port

PAGE = Path(__file__).parents[2] / "docs" / "deployment.md"
pytestmark = pytest.mark.skipif(not postfix.AVAILABLE, reason="needs Postfix and root")


@pytest.mark.parametrize("strips", [True, False])
def test_check_tells_whether_postfix_strips_a_forged_result(tmp_path, strips):
    gateway, port = Installation(tmp_path), free_port()
    settings = {"default_transport": f"smtp:[127.0.0.1]:{gateway.port}"}
    if strips:
        settings["header_checks"] = re.search("'header_checks = (.*)'", PAGE.read_text())[1]
    with (
        postfix.folder() as root,
        postfix.running_postfix(root, port, **settings),
        gateway.serving(),
    ):
        said = gateway.run("check", "--mta", f"127.0.0.1:{port}", status=0 if strips else 1)
    assert ("does not pass on a forged one" if strips else "lets a forged") in said
    assert not gateway.sent()
