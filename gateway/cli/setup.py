"""`init`, and the commented settings file that it writes."""

import json
import sys
import textwrap
from functools import partial
from pathlib import Path

import click

from gateway.addresses import domain_of
from gateway.cli import context
from gateway.config import SECTIONS
from gateway.config.section import Section
from gateway.durable import write_durably
from gateway.errors import OperatorError

Answers = dict[str, dict[str, object]]  # by section and key

#: These sections change what the gateway does merely by being there.
_OPTIONAL = ("mailbox", "relay", "oauth", "web", "doi", "categories")
_UNCOMMENTED = {"name", "address", "data_dir", "operators", "moderators", "endorsed_domains"}
_UNCOMMENTED |= {"host", "port"}


def _comment(text: str) -> str:
    return textwrap.fill(text, 100, initial_indent="# ", subsequent_indent="# ")


def _section(title: str, section: type[Section], given: dict[str, object]) -> str:
    off = title in _OPTIONAL and not given
    header = "[categories.ice]" if title == "categories" else f"[{title}]"
    lines = [_comment(section.__doc__ or ""), "#" * off + header]
    for name, field in section.model_fields.items():
        value = given.get(name, field.examples[0] if field.examples else field.default)
        unset = name not in given and (off or name not in _UNCOMMENTED)
        written = json.dumps(value, ensure_ascii=False)
        lines += [_comment(field.description or ""), f"{'#' * unset}{name} = {written}"]
    return "\n".join(lines)


def commented_settings(answers: Answers | None = None) -> str:
    head = _comment(
        "Every key has a safe default. To set one that is commented out, remove the # before it."
        " Paths are relative to this file. After a change, run `gateway check` and restart."
    )
    given = answers or {}
    sections = (_section(name, kind, given.get(name, {})) for name, kind in SECTIONS.items())
    return "\n\n".join([head, *sections]) + "\n"


def _line(text: str) -> str:
    if not text.strip() or not text.isprintable():
        raise click.BadParameter("write one line of text")
    return text.strip()


def _other_address(taken: str, text: str) -> str:
    if (address := context.address(text)) == taken:
        raise click.BadParameter("that is the archive's own; write one that a person reads")
    return address


def _ask_server(prompt: str, host: str, port: int) -> dict[str, object]:
    host, port = click.prompt(
        prompt, f"{host}:{port}", value_proc=partial(context.host_and_port, usual_port=port)
    )
    return {"host": host, "port": port}


def _ask() -> tuple[Answers, str]:
    """The settings of an archive that runs from an ordinary mailbox, and the password."""
    ask = click.prompt
    name = ask("The archive's name", value_proc=_line)
    address = ask("The mailbox's address", value_proc=context.address)
    you = ask(
        "Your own address, as operator and moderator", value_proc=partial(_other_address, address)
    )
    domain = domain_of(address)
    imap = _ask_server("IMAP server", f"imap.{domain}", 993)
    smtp = _ask_server("SMTP server", f"smtp.{domain}", 587)
    login = {"username": ask("Login", address, value_proc=_line), "password_file": "password"}
    password = ask("Password", hide_input=True, value_proc=_line)
    per_day = ask("Mails that the provider lets it send a day", 500, type=click.IntRange(1))
    folder = ask("Data directory", "var", value_proc=_line)
    people: dict[str, object] = {"operators": [you], "moderators": [you]}
    return {
        "archive": {"name": name, "address": address, "data_dir": folder} | people,
        "mailbox": imap | login,
        "relay": smtp | login | {"sender": "fixed", "per_day": per_day},
    }, password


@click.command()
@click.argument("directory", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
@click.option("--ask", is_flag=True, help="Ask for what it takes to run from an ordinary mailbox.")
def init(directory: Path, ask: bool) -> None:
    """Write a commented config.toml into DIR."""
    path, secret = directory / "config.toml", directory / "password"
    for file in (path, secret) if ask else (path,):
        if file.exists():
            raise OperatorError(f"{file} exists already, and is left as it is")
    if ask and not sys.stdin.isatty():
        raise OperatorError("--ask needs a terminal; leave it out, and edit the file instead")
    directory.mkdir(parents=True, exist_ok=True)
    answers = None
    if ask:
        answers, password = _ask()
        write_durably(secret, [f"{password}\n".encode()])  # which only its owner can read
    path.write_text(commented_settings(answers), encoding="utf-8")
    first = "Now run" if ask else "Edit it, then run"
    click.echo(f"Wrote {path}. {first}: gateway --config {path} check")
