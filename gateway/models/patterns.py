"""Files of model-labelled examples, in which one line stands for many wordings."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from random import Random

Sections = Mapping[str, Sequence[str]]


def sections(path: Path) -> dict[str, list[str]]:
    """The lines under each [heading]."""
    found: dict[str, list[str]] = {}
    lines: list[str] = []
    for line in map(str.strip, path.read_text(encoding="utf-8-sig").splitlines()):
        if heading := re.fullmatch(r"\[(.+)\]", line):
            lines = found.setdefault(heading[1], [])
        elif line and not line.startswith("#"):
            lines.append(line.replace(r"\n", "\n"))
    return found


def worded(pattern: str, written: Sections, random: Random) -> str:
    """Choose one side of each {a/b}, and for each <name> a line of the section [<name>]."""
    text = re.sub(r"\{(.*?)\}", lambda found: random.choice(found[1].split("/")), pattern)
    return re.sub(
        r"<\w+>", lambda found: worded(random.choice(written[found[0]]), written, random), text
    )
