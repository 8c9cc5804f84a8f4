"""`init`, and the commented settings file that it writes."""

import json
import textwrap
from pathlib import Path

import click

from gateway.config import SECTIONS
from gateway.config.section import Section
from gateway.errors import OperatorError

#: These sections change what the gateway does merely by being there.
_OPTIONAL = ("mailbox", "relay", "oauth", "web", "categories")
_SHOWN = (
    "name",
    "address",
    "data_dir",
    "operators",
    "moderators",
    "endorsed_domains",
    "host",
    "port",
)


def _comment(text: str) -> str:
    return textwrap.fill(text, 100, initial_indent="# ", subsequent_indent="# ")


def _section(title: str, section: type[Section]) -> str:
    off = title in _OPTIONAL
    header = "[categories.ice]" if title == "categories" else f"[{title}]"
    lines = [_comment(section.__doc__ or ""), "#" * off + header]
    for name, field in section.model_fields.items():
        value = field.examples[0] if field.examples else field.default
        unset = off or name not in _SHOWN
        lines += [_comment(field.description or ""), f"{'#' * unset}{name} = {json.dumps(value)}"]
    return "\n".join(lines)


def commented_settings() -> str:
    head = _comment(
        "Every key has a safe default. To set one that is commented out, remove the # before it."
        " Paths are relative to this file. After a change, run `gateway check` and restart."
    )
    return "\n\n".join([head, *(_section(*entry) for entry in SECTIONS.items())]) + "\n"


@click.command()
@click.argument("directory", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
def init(directory: Path) -> None:
    """Write a commented config.toml into DIR."""
    path = directory / "config.toml"
    if path.exists():
        raise OperatorError(f"{path} exists already, and is left as it is")
    directory.mkdir(parents=True, exist_ok=True)
    path.write_text(commented_settings(), encoding="utf-8")
    click.echo(f"Wrote {path}. Edit it, then run: gateway --config {path} check")
