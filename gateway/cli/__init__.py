"""The `gateway` shell command. A command's module is imported only when it is run."""

import os
import sqlite3
import sys
from importlib import import_module
from pathlib import Path
from typing import Any

import click

from gateway.errors import OperatorError, Problem


class LazyGroup(click.Group):
    """Its commands are given as {"name": "module:attribute"}."""

    def __init__(self, *arguments: Any, places: dict[str, str], **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._places = places

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self._places)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self._places:
            return None
        module, attribute = self._places[cmd_name].split(":")
        command: click.Command = getattr(import_module(f"gateway.cli.{module}"), attribute)
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except Problem as problem:
            from gateway.cli.context import settings_or_defaults
            from gateway.templating import Templates

            said = Templates(settings_or_defaults()).explain_in_shell(problem)
            raise click.ClickException(said) from None
        except BrokenPipeError:  # the reader, such as `head`, has seen enough
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        except (OperatorError, OSError, sqlite3.DatabaseError) as error:
            raise click.ClickException(str(error)) from None


COMMANDS = {
    "init": "setup:init",
    "check": "check:check",
    "serve": "service:serve",
    "mail": "mail:mail",
    "run": "service:run",
    "import": "transfer:import_",
    "export": "transfer:export",
    "import-log": "usage:import_log",
    "stats": "usage:stats",
    "report": "usage:report",
    "classify": "classify:classify",
    "fetch-model": "classify:fetch_model",
    "predict": "predict:predict",
    "read": "read:read",
    "recommend": "recommend:recommend",
    "references": "references:references",
    "referee": "referee:referee",
    "evaluate": "evaluate:evaluate",
    "rebuild": "rebuild:rebuild",
    "moderate": "moderate:moderate",
    "queue": "queue:queue",
    "backup": "upkeep:backup",
    "verify": "upkeep:verify",
    "number": "upkeep:number",
    "forget": "moderate:forget",
}


@click.group(cls=LazyGroup, places=COMMANDS)
@click.option(
    "--config",
    type=click.Path(dir_okay=False, path_type=Path),
    envvar="GATEWAY_CONFIG",
    help="The settings file. Default: $GATEWAY_CONFIG, else ./config.toml.",
)
@click.version_option(package_name="preprint-gateway")
def main(config: Path | None) -> None:
    """A preprint archive that people use by e-mail."""
