"""The report on a chosen year or month, which operators can pass on to a funder.

It holds only what is public, as it stood at the period's end: no forecast, queue or held paper.
"""

from base64 import b64encode

from gateway.jobs import operator_report
from gateway.jobs.operator_report import Report
from gateway.jobs.run import Run
from gateway.store.database import scalar, snapshot, transaction
from gateway.usage import statistics, tables
from gateway.usage.periods import ALWAYS, Period

TEMPLATE = "reports/period"


def send(job: Run, period: Period) -> str:
    """Returns the Subject."""
    mails = _report(job, period).mails(job, TEMPLATE)
    with transaction(job.db):
        for mail in mails:
            job.site.outbox.post(job.db, mail, job.now)
    return mails[0].subject


def page(job: Run, period: Period) -> str:
    """The HTML, with its charts inside it."""
    report = _report(job, period)
    html = job.site.templates.render(f"{TEMPLATE}.html", **report.values)
    for name, image in report.images.items():
        inline = f"data:image/png;base64,{b64encode(image).decode()}"
        html = html.replace(f'src="cid:{name}@report"', f'src="{inline}"')
    return html


def _report(job: Run, period: Period) -> Report:
    db, kind = job.db, "month" if period.first.month == period.last.month else "year"
    with snapshot(db):
        report = operator_report.usage_report(job, kind, period)
        years = tables.by_time(db, "year", Period(ALWAYS.since, period.until))
        downloaded = scalar(
            db,
            """SELECT count(*) FROM shelves WHERE shelf = '' AND EXISTS (SELECT 1 FROM usage_days
                   WHERE paper = shelves.paper AND day BETWEEN ? AND ? AND requests)""",
            *period.days,
        )
        report.values.update(
            with_use=bool(report.values["coverage"].logged(period)),
            years=years,
            to_date=tables.total(years),
            downloaded=downloaded,
            logged_since=statistics.logged_since(db),
        )
    return report
