"""Expires what is old, deletes files that nothing names, and chases moderators."""

from contextlib import suppress

from gateway import notices
from gateway.archive import moderation, removal, subscriptions
from gateway.config import DAY
from gateway.jobs.run import Run
from gateway.queue import outbox
from gateway.senders import confirmations, duplicates, rate_limits
from gateway.store.database import empty_log, transaction
from gateway.store.files import in_use
from gateway.submission import screening
from gateway.templating import plural

CHASE_AFTER = 3 * DAY - 3600  # an hour short, so that a daily run does not miss it by seconds
KEPT = 30 * DAY


def run(job: Run) -> str:
    db, site, now = job.db, job.site, job.now
    with transaction(db):
        expired = confirmations.expire(db, site.files, now)
        moderation.discard_refused(db, site.files, now - KEPT)
        subscriptions.expire(db, now)
        rate_limits.expire(db, now)
        notices.expire(db, now - KEPT)
    with transaction(db):
        duplicates.expire(db, now)
    with transaction(db):
        outbox.expire(db, site.files, now)
    with transaction(db):
        screening.end_embargoes(site, now, db)
        waiting = moderation.to_chase(db, now - CHASE_AFTER, now)
        for held in waiting:
            screening.call_moderators(db, site, held, now, reminder=True)
    strays = _mark_strays(job)
    with transaction(db):
        site.files.sweep(db)
    removal.purge(db)
    db.execute("PRAGMA optimize")
    empty_log(db)
    return (
        f"Expired {plural(expired, 'token')}, deleted {plural(strays, 'stray file')},"
        f" and reminded moderators of {plural(len(waiting), 'paper')}."
    )


def _mark_strays(job: Run) -> int:
    """Mark for deletion the files that no row names, as after a crash."""
    strays = []
    for path in job.site.files.paths():
        with suppress(FileNotFoundError):
            if not in_use(job.db, path.name) and path.stat().st_mtime < job.now - DAY:
                strays.append(path.name)
                if path.suffix:  # half written
                    path.unlink()
    with transaction(job.db):
        job.site.files.offer(job.db, strays)
    return len(strays)
