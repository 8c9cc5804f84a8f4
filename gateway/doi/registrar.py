"""Works through the queue of DOIs. No paper waits for it, and it never gives one up.

A trigger queues a paper whenever it changes. Its record is then made afresh, and is sent only if it
differs from the one that DataCite has.
"""

import asyncio
import hashlib
import json
import logging
import re
import sqlite3
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from urllib.parse import quote

import aiohttp

from gateway import notices
from gateway.archive import harvest, papers, people, publishing
from gateway.archive.papers import Paper
from gateway.config import DAY, Settings
from gateway.doi import record
from gateway.doi.datacite import DataCite, DataCiteError
from gateway.errors import OperatorError
from gateway.site import Site
from gateway.store.database import Database, Db, scalar, snapshot
from gateway.templating import plural

log = logging.getLogger(__name__)

POLL_SECONDS = 1.0
PACE_SECONDS = 0.3  # between two papers; DataCite allows 3,000 requests in five minutes
FIRST_RETRY_SECONDS, LONGEST_RETRY_SECONDS = 2, 3600
LONGEST_PAUSE_SECONDS = 300
ALARM_SECONDS = 3600  # how long an outage lasts before the operators are told
NEWS_SECONDS = 30 * DAY  # the owners of an older paper get no mail about its DOI
BATCH = 20


@dataclass(frozen=True)
class _DuePaper:
    paper: Paper
    revision: int
    attempts: int
    known: bool  # DataCite has accepted this DOI from us before
    doi: str  # "" if the paper's DOI is not ours to keep
    attributes: record.Json
    sent: str  # the fingerprint of the record that DataCite has

    @property
    def fingerprint(self) -> str:
        return hashlib.sha256(json.dumps(self.attributes).encode()).hexdigest()


class Registrar:
    def __init__(self, site: Site, database: Database, clock: Callable[[], float]) -> None:
        assert site.settings.doi is not None
        self._site, self._database, self._clock = site, database, clock
        self._settings = site.settings.doi
        self._last_key: int | None = None  # of the papers that were looked at for the queue
        self._failures: list[int] = []  # the times of the failures since the last success

    async def run(self) -> None:
        async with aiohttp.ClientSession() as http:
            datacite = DataCite(self._settings, http)
            while True:
                try:
                    pause = await self._work(datacite)
                except (sqlite3.Error, OSError) as error:
                    log.warning("DOIs wait for the database: %s", error)
                    pause = POLL_SECONDS
                except Exception as error:  # a fault of ours here must not stop the mail
                    log.exception("DOIs cannot be registered")
                    fault, pause = f"{type(error).__name__}: {error}", LONGEST_PAUSE_SECONDS
                    with suppress(sqlite3.Error):
                        await self._database.write(partial(self._alarm, "doi service", None, fault))
                await asyncio.sleep(pause)

    async def _work(self, datacite: DataCite) -> float:
        """Deal with some of the papers that are due. Returns the seconds to wait."""
        database = self._database
        last_key = await database.read(harvest.last_key)
        if last_key != self._last_key:
            await database.write(self._enqueue)
            self._last_key = last_key
        batch = await database.read(self._due)
        changed = next((due for due in batch if due.doi and due.fingerprint != due.sent), None)
        if same := [due for due in batch if not due.doi or due.fingerprint == due.sent]:
            await database.write(lambda db: _dequeue(db, *same))
        if changed is None:
            self._failures.clear()
            return 0 if batch else POLL_SECONDS
        try:
            accepted = await _register(datacite, changed)
        except DataCiteError as failure:
            log.warning("the DOI of %s waits: %s", changed.paper.id, failure)
            self._failures.append(int(self._clock()))
            await database.write(partial(self._failed, changed, failure))
            if (count := len(self._failures)) > 3 or failure.affects_all:
                return min(PACE_SECONDS * 2.0 ** min(count, 20), LONGEST_PAUSE_SECONDS)
        else:
            self._failures.clear()
            await database.write(
                lambda db: (self._registered if accepted else _dequeue)(db, changed)
            )
        return PACE_SECONDS

    def _enqueue(self, db: Db) -> None:
        """Queue new papers. At the start queue all, as changed settings change their records."""
        if self._last_key is None:
            query = """DELETE FROM dois WHERE doi = '' AND NOT ?
                       AND (SELECT imported FROM papers WHERE key = paper)"""
            db.execute(query, (self._settings.imported,))
            db.execute("UPDATE dois SET due = 0")
        query = """INSERT OR IGNORE INTO dois (paper)
                   SELECT key FROM papers WHERE key > ? AND (? OR NOT imported)"""
        db.execute(query, (self._last_key or 0, self._settings.imported))

    def _due(self, db: Db) -> list[_DuePaper]:
        """The newest papers first, so that a back catalogue keeps no author waiting."""
        query = """SELECT paper, revision, attempts, doi, sent FROM dois WHERE due <= ?
                   ORDER BY due, paper DESC LIMIT ?"""
        found = []
        with snapshot(db):
            rows = db.execute(query, (self._clock(), BATCH)).fetchall()
            for key, revision, attempts, doi, sent in rows:
                paper = papers.by_key(db, key)
                versions = [] if paper.state == "removed" else papers.history(db, key)
                attributes = record.attributes(self._site.settings, paper, versions)
                name = doi or self._new_doi(paper)
                found.append(
                    _DuePaper(paper, revision, attempts, bool(doi), name, attributes, sent)
                )
                if name and found[-1].fingerprint != sent:
                    break  # the next may change while this one is being sent
        return found

    def _new_doi(self, paper: Paper) -> str:
        prefix, own = f"{self._settings.prefix}/", paper.preprint_doi.split()
        if own:
            return next((doi for doi in own if doi.startswith(prefix)), "")
        return prefix + self._settings.suffix.replace("{id}", re.sub(r"[^\w./-]", "-", paper.id))

    def _registered(self, db: Db, due: _DuePaper) -> None:
        """A paper shows its DOI only once that leads somewhere."""
        paper, now = papers.by_key(db, due.paper.key), int(self._clock())
        query = "UPDATE dois SET doi = ?, sent = ? WHERE paper = ?"
        db.execute(query, (due.doi, due.fingerprint, paper.key))
        _dequeue(db, due)
        if paper.preprint_doi:
            return
        if paper.state == "removed":  # meanwhile; `amend` would change the date of its notice
            db.execute("UPDATE papers SET preprint_doi = ? WHERE key = ?", (due.doi, paper.key))
            return
        paper = publishing.amend(db, replace(paper, preprint_doi=due.doi), now)
        if not paper.imported and now - paper.submitted < NEWS_SECONDS:
            owners = people.reachable_owners(db, paper.key)
            notices.tell(db, self._site, owners, "doi_registered", now, paper=paper)

    def _failed(self, due: _DuePaper, failure: DataCiteError, db: Db) -> None:
        now = int(self._clock())
        wait = min(FIRST_RETRY_SECONDS << min(due.attempts, 20), LONGEST_RETRY_SECONDS)
        since = scalar(
            db,
            """UPDATE dois SET due = ?, error = ?, attempts = attempts + 1,
               failing_since = coalesce(failing_since, ?)
               WHERE paper = ? RETURNING failing_since""",
            *(now + wait, str(failure), now, due.paper.key),
        )
        if failure.permanent or now - min(since, self._failures[0]) >= ALARM_SECONDS:
            alarm = "doi service" if failure.affects_all else "doi record"
            self._alarm(alarm, due.paper, str(failure), db)

    def _alarm(self, alarm: str, paper: Paper | None, fault: str, db: Db) -> None:
        now = int(self._clock())
        notices.alarm(db, self._site, alarm, "doi_failed", now, paper=paper, fault=fault)


@asynccontextmanager
async def registering(
    site: Site, database: Database, clock: Callable[[], float]
) -> AsyncIterator[None]:
    """A request that is cut short at the end is made again at the next start."""
    task = asyncio.create_task(Registrar(site, database, clock).run())
    try:
        yield
    finally:
        task.cancel()
        await asyncio.wait([task])


async def _register(datacite: DataCite, due: _DuePaper) -> bool:
    """False if nothing was sent, because the paper was removed before it had a DOI."""
    if not due.known:
        target = await datacite.target(due.doi)
        # It is ours already if the answer to an earlier request was lost, or after a restore.
        leads_here = (target or "").endswith(f"/abs/{quote(due.paper.id)}")
        ours = leads_here or bool(due.paper.preprint_doi)
        if due.paper.state == "removed" and (target is None or not ours):
            return False
        if target is not None and not ours:
            reason = f"{due.doi} is taken by {target or 'a draft'}; choose another doi.suffix"
            raise DataCiteError(reason, permanent=True, affects_all=False)
    await datacite.put(due.doi, due.attributes)
    return True


def _dequeue(db: Db, *done: _DuePaper) -> None:
    """Take papers off the queue, except those that have changed since they were read."""
    query = """UPDATE dois SET due = iif(revision = ?, NULL, 0), attempts = 0, error = '',
               failing_since = NULL WHERE paper = ?"""
    db.executemany(query, ((due.revision, due.paper.key) for due in done))
    failing = "SELECT 1 FROM dois WHERE due NOT NULL AND attempts"
    if any(due.attempts for due in done) and not scalar(db, failing):
        for alarm in ("doi service", "doi record"):
            notices.all_clear(db, alarm)


def check(db: Db, settings: Settings) -> str:
    """Count the DOIs, or raise an OperatorError that lists the papers which have failed."""
    assert settings.doi is not None
    query = "SELECT id, error FROM dois JOIN papers ON key = paper WHERE attempts ORDER BY key"
    if failures := db.execute(query).fetchall():
        lines = "".join(f"\n  {id}: {error}" for id, error in failures[:10])
        raise OperatorError(f"{plural(len(failures), 'paper')} failed, and will be retried{lines}")
    query = "SELECT count(nullif(doi, '')), count(due) FROM dois"
    done, waiting = db.execute(query).fetchone()
    return f"{done:,} registered with {settings.doi.url}, and {waiting:,} waiting"
