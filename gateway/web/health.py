"""/healthz and /metrics, for the operator's monitoring."""

import shutil
from ipaddress import ip_address

from aiohttp import web

from gateway.jobs.housekeeping import STUCK_SECONDS
from gateway.pipeline.worker import Worker
from gateway.queue import outages, outbox
from gateway.queue.inbox import STRANGERS
from gateway.store.database import Db, scalar
from gateway.usage import tables
from gateway.web.page_request import PageRequest


def _gauges(request: PageRequest, db: Db) -> dict[str, int]:
    queued = outbox.stats(db, request.now, request.now)
    down = outages.current(db)
    return {
        "relay_paused": int("relay" in down),
        "mailbox_down": int("mailbox" in down),
        "papers": tables.papers_on(db, ""),
        "inbox_waiting": scalar(db, "SELECT count(*) FROM inbox WHERE state != 'parked'"),
        "inbox_parked": scalar(db, "SELECT count(*) FROM inbox WHERE state = 'parked'"),
        "outbox_waiting": queued.waiting,
        "outbox_oldest_seconds": request.now - (queued.oldest or request.now),
        "disk_free_bytes": shutil.disk_usage(request.site.settings.archive.data_dir).free,
    }


def health(worker: Worker, request: PageRequest, db: Db) -> web.Response:
    gauges = _gauges(request, db)
    full = gauges["disk_free_bytes"] < request.site.settings.limits.free_bytes
    stuck = gauges["outbox_oldest_seconds"] > STUCK_SECONDS
    faults = {"full": full, "stuck": stuck, "flooded": worker.queue.is_full(STRANGERS)}
    faults |= {name: bool(gauges[name]) for name in ("relay_paused", "mailbox_down")}
    return request.render("health.txt", 503 if any(faults.values()) else 200, **faults)


def metrics(worker: Worker, request: PageRequest, db: Db) -> web.Response:
    signs = ("forwarded", "x-forwarded-", "x-real-ip", "via")
    proxied = any(name.lower().startswith(signs) for name in request.http.headers)
    if proxied or not ip_address(request.http.remote or "::").is_loopback:
        raise web.HTTPForbidden
    return request.render(
        "metrics.txt", gauges=_gauges(request, db), outcomes=dict(worker.outcomes)
    )
