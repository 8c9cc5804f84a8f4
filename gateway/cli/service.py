"""`serve` and `run`."""

import os

import click

from gateway.cli import context
from gateway.errors import OperatorError
from gateway.jobs import schedule
from gateway.queue import outbox


@click.command()
def serve() -> None:
    """Run the daemon until it gets SIGTERM."""
    # The daemon's matrices are small, so BLAS threads would cost memory and gain nothing.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    import uvloop

    from gateway import daemon, runtime

    runtime.start_logging()
    try:
        uvloop.run(daemon.serve(context.settings()))
    except* OperatorError as group:
        raise group.exceptions[0] from None


@click.command()
@click.argument("job", type=click.Choice(list(schedule.JOBS)))
def run(job: str) -> None:
    """Run a scheduled job now, whatever the day."""
    settings = context.settings()
    click.echo(schedule.perform(settings, job, context.now(), by_hand=True))
    with context.archive() as (_, db):
        if outbox.stats(db, 0, 0).waiting:
            context.warn_if_not_serving(settings)
