"""What a job is handed. A job is `def run(job: Run) -> str`, and returns a line on what it did."""

from dataclasses import dataclass

from gateway.site import Site
from gateway.store.database import Db


@dataclass(frozen=True)
class Run:
    site: Site
    db: Db  # its own connection: write in short transactions, as the daemon waits for them
    now: int
    by_hand: bool = False  # `gateway run`, not the schedule
