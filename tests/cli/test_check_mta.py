"""`gateway check` against a real Postfix, with and without the deployment page's rule."""

import re
from pathlib import Path

import pytest

from tests import postfix
from tests.process import Installation, free_port

PAGE = Path(__file__).parents[2] / "docs" / "deployment.md"
pytestmark = pytest.mark.skipif(not postfix.AVAILABLE, reason="needs Postfix and root")


def test_check_tells_whether_postfix_strips_a_forged_result(tmp_path):
    gateway = Installation(tmp_path)

    def check(rule, status):
        port, onward = free_port(), f"smtp:[127.0.0.1]:{gateway.port}"
        with (
            postfix.folder() as root,
            postfix.running_postfix(root, port, default_transport=onward, header_checks=rule),
        ):
            return gateway.run("check", "--mta", f"127.0.0.1:{port}", status=status)

    rule = re.search("'header_checks = (.*)'", PAGE.read_text())[1]
    with gateway.serving():
        assert "does not pass on a forged one" in check(rule, status=0)
        assert "lets a forged" in check("", status=1)
    assert not gateway.sent()
