"""Makes the reference tables in docs/, and config.toml, from the code: `make reference`."""

import json
import re
from pathlib import Path

from gateway import commands
from gateway.cli import COMMANDS, main
from gateway.cli.setup import commented_settings
from gateway.commands.registry import Who, in_order
from gateway.config import SECTIONS

ROOT = Path(__file__).parents[1]
HEADINGS = {
    Who.ANYONE: "For anyone",
    Who.PROVEN: "For subscribers and authors",
    Who.OWNER: "For a paper's owners",
    Who.STEWARD: "For owners and moderators",
    Who.MODERATOR: "For moderators",
}


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "".join("| " + " | ".join(c.replace("|", "\\|") for c in row) + " |\n" for row in lines)


def mail_commands():
    commands.load()
    parts = []
    for who in Who:
        rows = [(f"`{c.usage}`", c.summary) for c in in_order() if c.who is who]
        parts.append(f"### {HEADINGS[who]}\n\n{table(('Command', 'Does'), rows)}")
    return "\n".join(parts)


def shell_commands():
    rows = [
        (f"`{name}`", main.get_command(None, name).get_short_help_str(200)) for name in COMMANDS
    ]
    return table(("Command", "Does"), rows)


def settings():
    parts = []
    for title, section in SECTIONS.items():
        rows = [
            (
                f"`{name}`",
                "unset" if field.default in (None, "") else f"`{json.dumps(field.default)}`",
                field.description,
            )
            for name, field in section.model_fields.items()
        ]
        name = "categories.CODE" if title == "categories" else title
        parts.append(
            f"## [{name}]\n\n{section.__doc__}\n\n{table(('Key', 'Default', 'Meaning'), rows)}"
        )
    return "\n".join(parts)


def page(name):
    """A page, with what stands between <!-- NAME --> and <!-- end --> made afresh."""

    def fill(found):
        return f"<!-- {found[1]} -->\n{globals()[found[1]]()}<!-- end -->"

    return re.sub(r"<!-- (\w+) -->\n.*?<!-- end -->", fill, (ROOT / name).read_text(), flags=re.S)


if __name__ == "__main__":
    for name in ("docs/commands.md", "docs/settings.md"):
        (ROOT / name).write_text(page(name))
    (ROOT / "config.toml").write_text(commented_settings())
