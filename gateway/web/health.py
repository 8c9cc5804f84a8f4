"""/healthz and /metrics, for the operator's monitoring."""

import shutil
from collections.abc import Mapping
from ipaddress import ip_address

from aiohttp import web

from gateway.jobs.housekeeping import STUCK_SECONDS
from gateway.queue import outbox
from gateway.store.database import Db, scalar
from gateway.usage import tables
from gateway.web.page_request import PageRequest


def _gauges(visit: PageRequest, db: Db) -> dict[str, int]:
    trouble = outbox.trouble(db, visit.now, visit.now)
    return {
        "papers": tables.papers_on(db, ""),
        "inbox_waiting": scalar(db, "SELECT count(*) FROM inbox WHERE state != 'parked'"),
        "inbox_parked": scalar(db, "SELECT count(*) FROM inbox WHERE state = 'parked'"),
        "outbox_waiting": trouble.waiting,
        "outbox_oldest_seconds": visit.now - (trouble.oldest or visit.now),
        "disk_free_bytes": shutil.disk_usage(visit.site.settings.archive.data_dir).free,
    }


def health(visit: PageRequest, db: Db) -> web.Response:
    gauges = _gauges(visit, db)
    full = gauges["disk_free_bytes"] < visit.site.settings.limits.free_bytes
    stuck = gauges["outbox_oldest_seconds"] > STUCK_SECONDS
    return visit.render("health.txt", 503 if full or stuck else 200, full=full, stuck=stuck)


def metrics(outcomes: Mapping[str, int], visit: PageRequest, db: Db) -> web.Response:
    signs = ("forwarded", "x-forwarded-", "x-real-ip", "via")
    proxied = any(name.lower().startswith(signs) for name in visit.http.headers)
    if proxied or not ip_address(visit.http.remote or "::").is_loopback:
        raise web.HTTPForbidden
    return visit.render("metrics.txt", gauges=_gauges(visit, db), outcomes=dict(outcomes))
