"""Reading the files that a shell command is given: records, and papers."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from gateway.documents.reading import Reading, read
from gateway.errors import OperatorError
from gateway.process_pool import READING_SECONDS, Died, OverLimit, ProcessPool
from gateway.transfer import records
from gateway.transfer.records import Fault, Record

FAULTS_SHOWN = 10


def valid_records(*files: Path) -> list[Record]:
    """A bad record stops the command, since skipping it would change a model's results."""
    found = [record for file in files for record in records.read(file)]
    if faults := [str(fault) for fault in found if isinstance(fault, Fault)]:
        if len(faults) > FAULTS_SHOWN:
            faults[FAULTS_SHOWN:] = [f"and {len(faults) - FAULTS_SHOWN:,} more"]
        raise OperatorError("\n".join(faults))
    return [record for record in found if isinstance(record, Record)]


@contextmanager
def confined_reader() -> Iterator[Callable[[Sequence[tuple[str, bytes]]], Reading]]:
    """`read`, in another process: these files, like those in mail, may be hostile."""
    pool = ProcessPool(size=1)
    with asyncio.Runner() as runner:

        def confined(files: Sequence[tuple[str, bytes]]) -> Reading:
            try:
                return runner.run(pool.run(READING_SECONDS, read, files))
            except (OverLimit, Died) as error:
                raise OperatorError(f"cannot read {files[0][0]}: {error}") from None

        try:
            yield confined
        finally:
            runner.run(pool.close())
