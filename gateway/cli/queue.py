"""`gateway queue`: mail that is parked on its way in, or waits or has failed on its way out."""

import re
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path

import click

from gateway.cli import context
from gateway.config import Settings
from gateway.errors import OperatorError
from gateway.message import compose
from gateway.queue import inbox, outages, outbox, pacing
from gateway.site import Site
from gateway.store.database import Db, transaction, write_in_batches
from gateway.store.directory import is_serving
from gateway.templating import date

_SHOWN_BYTES = 8000


@dataclass(frozen=True)
class _Entry:
    direction: str
    number: int
    state: str
    at: int
    attempts: int
    party: str
    error: str
    due: int | None = None

    @property
    def name(self) -> str:
        return f"{self.direction}-{self.number}"


def _entries(db: Db) -> list[_Entry]:
    incoming = [
        _Entry(
            "in",
            mail.id,
            "parked" if mail.parked else "waiting",
            mail.at,
            mail.attempts,
            f"from {mail.mail_from or '<>'}",
            mail.error,
        )
        for mail in inbox.queued(db)
    ]
    return incoming + [
        _Entry(
            "out",
            mail.id,
            "failed" if mail.due is None else "waiting",
            mail.at,
            mail.attempts,
            f"{mail.kind} to {mail.to}",
            mail.error,
            mail.due,
        )
        for mail in outbox.queued(db)
    ]


def _named(db: Db, names: Iterable[str]) -> list[_Entry]:
    """Every name is looked up before anything is changed. A bare number will do if it is clear."""
    known = {entry.name: entry for entry in _entries(db)}
    entries = []
    for name in names:
        found = [known[n] for n in (name.lower(), f"in-{name}", f"out-{name}") if n in known]
        if not found:
            raise OperatorError(f"{name} is not in the queue; `gateway queue list` shows what is")
        if len(found) > 1:
            raise OperatorError(f"{name} could be in-{name} or out-{name}; say which")
        entries += found
    return list(dict.fromkeys(entries))


def _say(text: str, *, err: bool = False) -> None:
    """A stranger's text must not drive the operator's terminal."""
    click.echo(re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "?", text.replace("\r\n", "\n")), err=err)


def _time(at: int) -> str:
    return date(at, "%Y-%m-%d %H:%M:%SZ")


def blockers(settings: Settings, db: Db) -> dict[str, str]:
    """What holds up all mail just now, by "relay", "mailbox" or "quota"."""
    state = {"relay": "Delivery is paused", "mailbox": "The mailbox cannot be read"}
    found: dict[str, str] = {
        service: f"{state[service]} since {_time(outage.since)}: {outage.reason}"
        for service, outage in outages.current(db).items()
    }
    if settings.relay and (most := settings.relay.per_day):
        gone = pacing.relayed_today(db, context.now())
        if gone >= pacing.share(most, bulk=True):
            waits = "all mail waits" if gone >= most else "mailings wait"
            found["quota"] = (
                f"{gone} mails went in 24 hours and relay.per_day is {most}, so {waits}"
            )
    return found


def _content(site: Site, db: Db, entry: _Entry) -> Iterable[bytes]:
    if entry.direction == "out":
        draft = outbox.show(db, entry.number)
        return compose.stream(draft, site.files.path) if draft else []
    if not (mail := inbox.show(db, site.files, entry.number)):
        return []
    return [mail.raw.read_bytes() if isinstance(mail.raw, Path) else mail.raw]


@click.group(invoke_without_command=True)
@click.pass_context
def queue(ctx: click.Context) -> None:
    """List, show, retry or drop mail that is stuck."""
    if ctx.invoked_subcommand is None:
        ctx.invoke(list_)


@queue.command("list")
def list_() -> None:
    """One line a mail: id, state, time, attempts, sender or recipient, last error."""
    with context.archive() as (site, db):
        entries = _entries(db)
        for blocker in blockers(site.settings, db).values():
            _say(blocker, err=True)
    for entry in entries:
        cause = entry.error.strip().rpartition("\n")[2][:200]
        line = f"{entry.name:<10} {entry.state:<7} {_time(entry.at)} {entry.attempts:>3} tries"
        _say(f"{line}  {entry.party}  {cause}".rstrip())
    if not entries:
        click.echo("The queue is empty.", err=True)


@queue.command()
@click.argument("name", metavar="ID")
@click.option("--raw", is_flag=True, help="Print only the message, whole and unchanged.")
def show(name: str, raw: bool) -> None:
    """Show why a mail is stuck, and how it begins."""
    with context.archive() as (site, db):
        [entry] = _named(db, [name])
        if raw:
            sys.stdout.buffer.writelines(_content(site, db, entry))
            return
        _say(f"{entry.name}: {entry.party}, {_time(entry.at)}")
        plan = f"; the next is due {_time(entry.due)}" if entry.due else ""
        _say(f"{entry.state} after {entry.attempts} tries{plan}\n{entry.error}".strip() + "\n")
        start = b"".join(islice(_content(site, db, entry), 3))[:_SHOWN_BYTES]
        _say(start.decode(errors="replace"))


@queue.command()
@click.argument("names", metavar="[ID]...", nargs=-1)
@click.option("--all", "everything", is_flag=True, help="All parked, waiting and failed mail.")
def retry(names: tuple[str, ...], everything: bool) -> None:
    """Have the daemon try again at once."""
    if bool(names) == everything:
        raise click.UsageError("give either ids or --all")
    with context.archive() as (site, db):
        entries = _entries(db) if everything else _named(db, names)
        for entry, retried in write_in_batches(db, entries, partial(_retry, db)):
            fate = "will be tried again" if retried else "has not failed, and is left to its turn"
            click.echo(f"{entry.name} {fate}")
        if everything or any(entry.direction == "out" for entry in entries):
            with transaction(db):
                outages.end(db, "relay")
        if quota := blockers(site.settings, db).get("quota"):
            click.echo(quota, err=True)
    if entries and not is_serving(site.settings):
        click.echo("The daemon is not running, so nothing is tried until it starts.", err=True)


def _retry(db: Db, entry: _Entry) -> tuple[_Entry, bool]:
    if entry.direction == "in":
        return entry, inbox.retry(db, entry.number)
    return entry, outbox.retry(db, entry.number, context.now())


@queue.command()
@click.argument("names", metavar="ID...", nargs=-1, required=True)
def drop(names: tuple[str, ...]) -> None:
    """Delete mail for good. Nobody is told."""
    with context.archive() as (site, db):
        entries = _named(db, names)
        with transaction(db):
            outbox.drop(db, site.files, [e.number for e in entries if e.direction == "out"])
            for entry in entries:
                if entry.direction == "in":
                    inbox.drop(db, site.files, entry.number)
    for entry in entries:
        click.echo(f"{entry.name} dropped")
