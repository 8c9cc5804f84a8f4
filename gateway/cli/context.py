"""What shell commands share: types of argument, the settings, the archive and the time."""

import re
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import click

from gateway import config
from gateway.addresses import is_address
from gateway.config import Settings

if TYPE_CHECKING:
    from gateway.site import Site
    from gateway.store.database import Db

T = TypeVar("T")
DEFAULT = Path("config.toml")
INPUT = click.Path(exists=True, dir_okay=False, path_type=Path)


def address(text: str) -> str:
    if not is_address(plain := text.strip().lower()):
        raise click.BadParameter("write one plain address, such as name@example.org")
    return plain


def host_and_port(text: str, usual_port: int = 25) -> tuple[str, int]:
    found = re.fullmatch(r"([\w.-]+|\[[\da-f:]+\])(?::(\d+))?", text.strip().lower())
    if not found or int(found[2] or 0) > 65535:
        example = f"mail.example.org:{usual_port}"
        raise click.BadParameter(f"write a host and its port, such as {example}")
    return found[1].strip("[]"), int(found[2] or usual_port)


def _config_option() -> Path | None:
    path: Path | None = click.get_current_context().find_root().params["config"]
    return path


def settings() -> Settings:
    return config.load(_config_option() or DEFAULT)


def has_archive() -> bool:
    """Commands that only read the files given to them also work where there is no archive."""
    return _config_option() is not None or DEFAULT.exists()


def settings_or_defaults() -> Settings:
    return settings() if has_archive() else Settings()


@contextmanager
def archive() -> Iterator[tuple["Site", "Db"]]:
    from gateway.site import Site
    from gateway.store.database import connect

    site = Site.open(settings())
    with closing(connect(site.settings.database)) as db:
        yield site, db


def warn_if_not_serving(settings: Settings) -> None:
    from gateway.store.directory import is_serving

    if not is_serving(settings):
        click.echo("The daemon is not running, so mail waits in the outbox.", err=True)


def now() -> int:
    return int(time.time())


def progress(items: Iterable[T], label: str, total: int | None = None) -> Iterable[T]:
    """Show a bar on standard error while going through `items`."""
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=Console(stderr=True), redirect_stdout=False) as bar:
        yield from bar.track(items, total=total, description=escape(label))
