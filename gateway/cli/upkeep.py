"""`backup`, `verify` and `number`."""

from itertools import chain
from pathlib import Path

import click

from gateway.cli import context
from gateway.errors import OperatorError
from gateway.templating import plural


def _require_archive() -> None:
    """An empty folder may be a backup that was cut short, or a disk that is not mounted."""
    folder = context.settings().archive.data_dir
    if not folder.exists():  # as after `init`
        click.echo(f"There was no archive in {folder}, so a new, empty one is made.", err=True)
    elif not any(folder.glob("[!.]*")):
        raise OperatorError(f"there is no archive in {folder}")


@click.command()
@click.argument("target", metavar="DEST", type=click.Path(file_okay=False, path_type=Path))
def backup(target: Path) -> None:
    """Copy the archive, as it is at one moment, into a new folder.

    To restore it, stop the daemon and put that folder in the data directory's place.
    """
    from gateway.store.backup import back_up

    _require_archive()
    with context.archive() as (site, db):
        now = context.now()
        count, missing = back_up(db, site.settings, site.files, target, now, context.progress)
    click.echo(f"Backed up the database and {plural(count, 'file')} to {target}.")
    if missing:
        lost = plural(len(missing), "file")
        raise OperatorError(
            f"{lost} missing or damaged; keep older backups, and run `gateway verify`"
        )


@click.command()
@click.option("--rebuild", is_flag=True, help="First rebuild the indexes and the totals.")
def verify(rebuild: bool) -> None:
    """Check the database, the indexes and each file's hash."""
    from gateway.archive import publishing, verifying
    from gateway.store.directory import lock
    from gateway.usage import totals

    _require_archive()
    with context.archive() as (site, db):
        if rebuild:
            with lock(site.settings.archive.data_dir, "recount"):
                publishing.reindex(db)
                wrong = totals.rebuild(db)
            click.echo(f"Rebuilt the indexes, and put {plural(wrong, 'total')} right.")
        damage = chain(
            verifying.database_faults(db), verifying.file_faults(db, site.files, context.progress)
        )
        faults = [f"{fault}; restore it from a backup" for fault in damage]
        faults += [f"{fault}; --rebuild puts that right" for fault in verifying.index_faults(db)]
    if faults:
        click.echo("\n".join(faults))
        raise OperatorError(f"found {plural(len(faults), 'fault')}")
    click.echo("The database, the indexes and all files are sound.")


@click.command()
@click.option("--next", "wanted", metavar="ID", help="Give this id to the next paper.")
def number(wanted: str | None) -> None:
    """Show or set the number that the next paper gets."""
    from gateway.archive import numbering
    from gateway.store.database import transaction, undo

    with context.archive() as (site, db), transaction(db), transaction(db):
        pattern, now = site.settings.archive.numbering, context.now()
        if wanted:
            numbering.set_next(db, pattern, wanted, now)
        id = numbering.next_id(db, pattern, now)
        if not wanted:
            undo(db)  # looking at a backup leaves it as it is
    click.echo(f"The next paper gets {id}.")
