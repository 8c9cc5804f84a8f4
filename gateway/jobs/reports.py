"""Sends the reports that are due. Each is queued and recorded as sent in one transaction."""

from datetime import datetime

from gateway.archive import people
from gateway.config import DAY
from gateway.jobs import author_report, operator_report
from gateway.jobs.run import Run
from gateway.store.database import Db, transaction, write_in_batches
from gateway.templating import plural
from gateway.usage import tables
from gateway.usage.coverage import Coverage
from gateway.usage.periods import Period, day_of


def run(job: Run) -> str:
    if job.by_hand:
        until = Period.around(day_of(job.now), "day").until
        _to_operators(job, "now", Period(until - 7 * DAY, until))
        return "Sent the operators a report on the seven days up to now."
    sent = [f"the {unit}ly report" for unit in ("week", "year") if _operators_if_due(job, unit)]
    if authors := _authors_if_due(job):
        sent.append(plural(authors, "author's report", "authors' reports"))
    return f"Sent {', '.join(sent)}." if sent else "No report is due."


def _last_whole(job: Run, unit: str) -> Period:
    """The latest week, month or year that is over both in the archive's zone and in the log's."""
    local = datetime.fromtimestamp(job.now, job.site.settings.archive.timezone).date()
    return Period.around(min(local, day_of(job.now)), unit).previous(unit)


def _progress(db: Db, report: str) -> tuple[int | None, str | None]:
    """The end of the last period reported, and the last address served if that is unfinished."""
    query = "SELECT until, reached FROM reports_sent WHERE report = ?"
    return db.execute(query, (report,)).fetchone() or (None, None)


def _record_progress(db: Db, report: str, period: Period, reached: str | None = None) -> None:
    db.execute("REPLACE INTO reports_sent VALUES (?, ?, ?)", (report, period.until, reached))


def _operators_if_due(job: Run, unit: str) -> bool:
    period = _last_whole(job, unit)
    done, _ = _progress(job.db, unit)
    if done is None and not tables.by_time(job.db, "year", period):
        _record_progress(job.db, unit, period)  # it ended before the archive began
        return False
    if done is not None and done >= period.until:
        return False
    if done is not None and unit == "week":
        period = Period(done, period.until)  # weeks that were missed while down go in one report
    _to_operators(job, unit, period)
    return True


def _to_operators(job: Run, kind: str, period: Period) -> None:
    mails = operator_report.mails(job, kind, period)
    with transaction(job.db):
        for mail in mails:
            job.site.outbox.post(job.db, mail, job.now)
        if not job.by_hand:
            _record_progress(job.db, kind, period)


def _authors_if_due(job: Run) -> int:
    """Authors are served in the order of their addresses, so a broken run can go on."""
    db, month = job.db, _last_whole(job, "month")
    done, reached = _progress(db, "authors")
    if done is None or done < month.until:
        reached = ""
    elif reached is None:
        return 0
    addresses = [address for address in people.report_readers(db) if address > reached]
    ranks = author_report.Ranks(db, month) if addresses else None
    coverage = Coverage(db, job.now)

    def serve(address: str) -> bool:
        if mail := ranks and author_report.mail(job, address, month, ranks, coverage):
            job.site.outbox.post(db, mail, job.now)
        _record_progress(db, "authors", month, address)
        return bool(mail)

    sent = sum(write_in_batches(db, addresses, serve))
    _record_progress(db, "authors", month)
    return sent
