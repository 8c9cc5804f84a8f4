"""`backup` and `verify`."""

from itertools import chain
from pathlib import Path

import click

from gateway.cli import context
from gateway.errors import OperatorError
from gateway.templating import plural


@click.command()
@click.argument("target", metavar="DEST", type=click.Path(file_okay=False, path_type=Path))
def backup(target: Path) -> None:
    """Copy the archive, as it is at one moment, into a new folder.

    To restore it, stop the daemon and put that folder in the data directory's place.
    """
    from gateway.store.backup import back_up

    with context.archive() as (site, db):
        count, missing = back_up(db, site.settings, site.files, target, context.progress)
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
