"""Queues the mailing: today's edition for daily readers, and a week's for those who are due."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice

from gateway.archive import announcements, mailing_options, subscriptions
from gateway.archive.announcements import Edition
from gateway.jobs.mailing import MailingRun
from gateway.jobs.run import Run
from gateway.message.compose import OutgoingMessage
from gateway.queue import mailing_files
from gateway.queue.mailing_files import Recalled
from gateway.store.database import transaction, write_in_batches
from gateway.templating import plural

BATCH = 500


def run(job: Run) -> str:
    said = " ".join([*_daily(job), *_weekly(job)])
    with transaction(job.db):
        mailing_files.release(job.db)
    return said or "Nothing to announce."


def _daily(job: Run) -> Iterator[str]:
    """Finish a mailing that was cut short, if there is one; else send what is new."""
    db = job.db
    with transaction(db):
        edition = announcements.unfinished(db) or announcements.close_edition(db, job.now)
    if edition is None:
        return
    readers = partial(subscriptions.daily_readers, db)
    sent = _send(job, edition, readers, partial(announcements.reach, db, edition))
    with transaction(db):
        announcements.reach(db, edition, None)
    papers = announcements.count(db, edition)
    yield f"Announced {plural(papers, 'paper')} to {plural(sent, 'subscriber')}."
    if job.now - edition.until > 20 * 3600:  # the daemon was down, and today's is due as well
        yield from _daily(job)


def _weekly(job: Run) -> Iterator[str]:
    sent = 0
    for served, addresses in mailing_options.due(job.db, job.now).items():
        if edition := announcements.editions_after(job.db, served):
            serve = partial(mailing_options.serve, job.db, edition=edition.id, now=job.now)
            sent += _send(job, edition, partial(_after, addresses), serve)
    if sent:
        yield f"Sent the week's papers to {plural(sent, 'subscriber')}."


def _after(addresses: list[str], last: str, count: int) -> list[str]:
    return list(islice((address for address in addresses if address > last), count))


def _send(
    job: Run,
    edition: Edition,
    readers: Callable[[str, int], list[str]],
    mark_served: Callable[[str], None],
) -> int:
    """Queue each reader's mail together with the mark that they are served, or neither."""
    reached, sent = edition.reached, 0

    def mails(mailing: MailingRun, last: str) -> Iterator[tuple[str, list[OutgoingMessage]]]:
        while batch := readers(last, BATCH):
            yield from zip(batch, mailing.mails(batch), strict=True)
            last = batch[-1]

    def post(mailing: MailingRun, mail: tuple[str, list[OutgoingMessage]]) -> tuple[str, bool]:
        address, parts = mail
        # They may have cancelled, or been forgotten, since their mail was made.
        wanted = bool(parts and subscriptions.choices(job.db, address))
        for part in parts if wanted else ():
            mailing_files.check(job.db, mailing.pieces.digest)
            job.site.outbox.post(job.db, part, job.now)
        mark_served(address)
        return address, wanted

    while True:
        with suppress(Recalled):  # a paper was removed meanwhile: begin a new run
            mailing = MailingRun(job, edition)
            made = mails(mailing, reached)
            for address, posted in write_in_batches(job.db, made, partial(post, mailing)):
                reached, sent = address, sent + posted
            return sent
