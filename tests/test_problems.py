import re
from pathlib import Path

import gateway
from gateway.templating import SHIPPED


def test_each_problem_has_its_words_and_all_words_their_problem():
    source = "".join(path.read_text() for path in Path(gateway.__file__).parent.rglob("*.py"))
    raised = re.findall(r"\bProblem\(\s*([^,)]+)", source.replace("class Problem(", ""))
    worded = {
        f'"{path.stem}.{name}"'
        for path in SHIPPED.glob("problems/*.txt")
        for name in re.findall(r"{% block (\w+) %}", path.read_text())
    }
    assert set(raised) == worded
