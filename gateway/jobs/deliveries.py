"""Writes down what the delivery agent reports, and acts on refusals and damaged files."""

from collections import ChainMap

from gateway.jobs import verify_files
from gateway.pipeline import bounces
from gateway.queue import attempts, outbox, pacing
from gateway.queue.attempts import DeliveryReport
from gateway.site import Site
from gateway.store.database import Database, Db
from gateway.usage import totals


async def record(site: Site, database: Database, results: DeliveryReport) -> None:
    def write(db: Db) -> None:
        attempts.record(db, site.files, results)
        totals.fold(db)
        if site.settings.relay and site.settings.relay.per_day:
            pacing.record(db, list(results.delivered.values()))
        for failure in results.failures:
            if failure.refusal and (sent := outbox.sent_mail(db, failure.id)):
                bounces.came_back(site, db, sent, failure.refusal, failure.at)
        if damaged := dict(ChainMap(*(failure.damaged for failure in results.failures))):
            verify_files.report(site, damaged, results.at, db)

    await database.write(write, quick=not results.failures)
