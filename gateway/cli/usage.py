"""`stats`, `report` and `import-log`."""

import json
from pathlib import Path
from typing import Any

import click

from gateway import identifiers
from gateway.archive import listings, papers
from gateway.cli import context
from gateway.site import Site
from gateway.store.database import Db
from gateway.store.directory import lock
from gateway.templating import plural
from gateway.usage import periods, sheets, statistics, tables, totals
from gateway.usage.periods import ALWAYS, Period


def _period(text: str) -> Period:
    found = periods.period(text)
    if found is None:
        raise click.BadParameter(f"{text!r} is no year, month or day, as 2026, 2026-03, 2026-03-14")
    return found


DATE: dict[str, Any] = {"type": _period, "metavar": "DATE"}


@click.command()
@click.argument("subject", required=False, metavar="[ID|CATEGORY]")
@click.option("--period", help="Only this year, month or day: 2026, 2026-03, 2026-03-14.", **DATE)
@click.option("--since", help="From the start of this year, month or day.", **DATE)
@click.option("--until", help="To the end of this one.", **DATE)
@click.option("--by", type=click.Choice(["day", "month", "year", "paper", "category"]))
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@click.option("--csv", "as_csv", is_flag=True, help="Print the table as CSV; by month unless told.")
@click.option("--recount", is_flag=True, help="First rebuild all totals from the logged events.")
def stats(
    subject: str | None,
    period: Period | None,
    since: Period | None,
    until: Period | None,
    by: str | None,
    as_json: bool,
    as_csv: bool,
    recount: bool,
) -> None:
    """Show how the archive, a category or a paper is used."""
    if as_json and as_csv:
        raise click.UsageError("give --json or --csv, not both")
    if since or until:
        if period:
            raise click.UsageError("give --period, or --since and --until, not both")
        period = Period((since or ALWAYS).since, (until or ALWAYS).until)
        if period.since >= period.until:
            raise click.UsageError("--since is later than --until")
    with context.archive() as (site, db):
        if recount:
            with lock(site.settings.archive.data_dir, "recount"):
                click.echo(f"Recounted; {plural(totals.rebuild(db), 'total')} put right.", err=True)
        now = context.now()
        shelf, paper = _subject(site, db, subject, now) if subject else ("", None)
        found: statistics.Stats
        if paper:
            about, found = "paper", statistics.for_paper(db, paper.key, period)
        elif shelf:
            about, found = "category", statistics.for_category(db, shelf, now, period)
        else:
            about, found = "archive", statistics.for_archive(db, now, period)
        lines = _lines(db, by, period or ALWAYS, shelf, paper) if by else found.months
    if as_json:
        named = {"id": paper.id} if paper else {"category": shelf} if shelf else {}
        rows = {"rows": _objects(by, lines)} if by else {}
        click.echo(json.dumps(named | _as_json(found) | rows, indent=2))
    elif as_csv:
        click.echo(sheets.sheet(by or "month", lines), nl=False)
    else:
        template = "reports/table.txt" if by else f"reports/_stats_{about}.txt"
        values = {"stats": found, "shelf": shelf, "paper": paper, "by": by, "lines": lines}
        click.echo(site.templates.render(template, **values), nl=False)


def _subject(site: Site, db: Db, text: str, now: int) -> tuple[str, papers.Paper | None]:
    """The category or else the paper that the text names."""
    taxonomy, archive = site.settings.taxonomy, site.settings.archive
    if shelf := taxonomy.lookup(text) or listings.named(db, text):
        return shelf, None
    if wanted := identifiers.parse(text, archive.prefix, archive.numbering):
        if periods.period(text) and not papers.by_id(db, text):
            raise click.UsageError(f"for a period, write --period {text}")
        return "", papers.find(db, wanted, now)
    return taxonomy.choice(text), None


def _lines(
    db: Db, by: str, period: Period, shelf: str, paper: papers.Paper | None
) -> list[tables.UsageRow]:
    if by not in ("paper", "category"):
        return tables.by_time(db, by, period, shelf, paper.key if paper else None)
    if paper:
        raise click.UsageError("one paper is counted --by day, month or year")
    if by == "paper":
        return tables.by_paper(db, period, shelf)
    return tables.by_category(db, period, tables.categories(db, shelf))


def _objects(by: str, lines: list[tables.UsageRow]) -> list[dict[str, object]]:
    header, rows = sheets.table(by, lines)
    return [dict(zip(header, row, strict=True)) for row in rows]


def _as_json(found: statistics.Stats) -> dict[str, object]:
    plain = {"papers": found.papers, "downloads": found.downloads} | vars(found)
    plain["downloads_per_paper"] = round(found.downloads_per_paper, 2)
    if isinstance(found, statistics.ArchiveStats):
        plain["references_per_paper"] = round(found.references_per_paper, 2)
    if isinstance(found, statistics.CategoryStats):
        plain["most_read"] = _objects("paper", found.most_read)
    period = found.period
    return plain | {
        "period": period and {"first": str(period.first), "last": str(period.last)},
        "counts": found.counts._asdict(),
        "logged_since": {name: str(periods.day_of(at)) for name, at in found.logged_since.items()},
        "years": _objects("year", found.years),
        "months": _objects("month", found.months),
    }


@click.command()
@click.option("--period", required=True, metavar="PERIOD", help="A year or month: 2026, 2026-03.")
@click.option(
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write it to this file as one HTML page, and mail nothing.",
)
def report(period: str, output: Path | None) -> None:
    """Mail the operators the report of a year or month, fit to pass on."""
    from gateway.jobs import period_report
    from gateway.jobs.run import Run

    found, now = periods.period(period), context.now()
    if found is None or not found.months:
        raise click.UsageError(f"{period!r} is no year or month; write it as 2026 or 2026-03")
    if found.since > now:
        raise click.UsageError(f"{period} has not begun")
    if output and output.suffix.lower() not in (".html", ".htm"):
        raise click.UsageError(f"the report is an HTML page; name it {output.stem}.html")
    with context.archive() as (site, db):
        job = Run(site, db, now, by_hand=True)
        if output:
            output.write_text(period_report.page(job, found), "utf-8")
            click.echo(f"Wrote {output}.")
            return
        click.echo(f'Sent the operators "{period_report.send(job, found)}".')
    context.warn_if_not_serving(site.settings)


@click.command()
@click.argument("paths", nargs=-1, required=True, type=context.INPUT, metavar="FILE...")
def import_log(paths: tuple[Path, ...]) -> None:
    """Count the use of papers in web servers' access logs. Safe to repeat."""
    from gateway.usage.access_logs import LogFile
    from gateway.usage.importing import import_logs

    files = [LogFile(path, context.now()) for path in paths]
    with context.archive() as (site, db):
        result = import_logs(db, site.secret, site.settings.usage, files, context.progress)
    for file in files:
        if file.unreadable:
            skipped = f"skipped {plural(file.unreadable, 'line')} not in the format of a log"
            click.echo(f"{file.path}, line {file.first_unreadable}: {skipped}", err=True)
        if file.future:
            skipped = f"skipped {plural(file.future, 'line')} dated in the future"
            advice = "check both machines' clocks"
            click.echo(f"{file.path}, line {file.first_future}: {skipped}; {advice}", err=True)
        if file.unfinished:
            click.echo(f"{file.path}, line {file.lines}: unfinished; left for next time", err=True)
    click.echo(f"Added {plural(result.new, 'event')}.")
    for count, fate in (
        (result.known, "already imported"),
        (result.proxied, "already counted by the gateway's own web server"),
        (result.no_such_paper, "for papers that are not here; import those, then this again"),
    ):
        if count:
            click.echo(f"Passed over {count:,} {fate}.")
    if not any(vars(result).values()) and not any(file.future for file in files):
        click.echo("No successful GET matches abstract_urls or full_text_urls under [usage].")
