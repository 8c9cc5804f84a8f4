import shutil
import subprocess
import sys
from pathlib import Path

import pytest

UNITS = Path(__file__).parents[1] / "systemd"
pytestmark = pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd")


def analyze(*arguments):
    return subprocess.run(["systemd-analyze", *arguments], capture_output=True, text=True)


@pytest.mark.parametrize("misspelt", [False, True])
def test_the_units_verify_and_a_misspelt_key_would_not(tmp_path, misspelt):
    for unit in UNITS.glob("gateway.*"):
        text = unit.read_text().replace("/opt/gateway/bin/gateway", sys.executable)
        (tmp_path / unit.name).write_text(
            text.replace("Restart=", "Restrat=") if misspelt else text
        )
    result = analyze("verify", "--recursive-errors=no", *tmp_path.iterdir())
    assert (result.returncode != 0) == misspelt, result.stderr


def test_the_service_is_exposed_no_more_than_2_in_10():
    result = analyze("security", "--offline=true", "--threshold=20", UNITS / "gateway.service")
    assert result.returncode == 0, result.stdout
