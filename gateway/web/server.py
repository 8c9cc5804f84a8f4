"""The HTTP server: routes, headers, the log of use, and the bounds that keep mail moving."""

import asyncio
import logging
import sqlite3
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from functools import partial
from ipaddress import ip_address
from urllib.parse import parse_qsl

from aiohttp import web
from yarl import URL

from gateway.config import Web
from gateway.errors import OperatorError, Problem
from gateway.site import Site
from gateway.store.database import READERS, Database, Db, snapshot
from gateway.usage import log as usage
from gateway.web import files, health, oai, pages
from gateway.web.files import Download
from gateway.web.visit import Visit

log = logging.getLogger(__name__)
_UNHEARD = logging.Logger("aiohttp", logging.CRITICAL)  # it quotes requests, and so their tokens

CONNECTIONS = 500
WAITING = 100
HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; img-src 'self';"
    " form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",  # so that each use is seen, and a removal takes effect at once
}
_STATUS = {"papers.removed": 410, "papers.long_query": 400, "papers.bad_year": 400}

View = Callable[[Visit, Db], web.Response | Download]
_REST = "{path:(?:/.*)?}"
ROUTES: dict[str, View] = {
    "/": pages.front,
    f"/abs{_REST}": pages.abstract,
    f"/pdf{_REST}": files.pdf,
    f"/src{_REST}": files.source,
    f"/cites{_REST}": pages.cites,
    f"/list{_REST}": pages.listing,
    f"/stats{_REST}": pages.stats,
    f"/feed{_REST}": pages.feed,
    f"/unsubscribe{_REST}": pages.unsubscribe,
    "/search": pages.find,
    "/oai": oai.answer,
    "/sitemap.xml": pages.sitemap,
    "/sitemap-{path:[1-9][0-9]{0,5}}.xml": pages.sitemap,
    r"/{path:style\.css|icon\.svg|robots\.txt}": pages.fixed,
    "/healthz": health.health,
}


def _nowhere(visit: Visit, db: Db) -> web.Response:
    raise web.HTTPNotFound


def client(request: web.Request, settings: Web) -> str:
    """The nearest address that is not one of our proxies. Those before it may be made up."""
    address = request.remote or ""
    forwarded = ",".join(request.headers.getall("X-Forwarded-For", ())).split(",")
    with suppress(ValueError):
        for earlier in reversed(forwarded):
            if not any(ip_address(address) in network for network in settings.trusted_proxies):
                break
            address = str(ip_address(earlier.strip()))
    return address


class Desk:
    """Answers requests on all of the daemon's reading connections but one."""

    def __init__(
        self, site: Site, settings: Web, database: Database, clock: Callable[[], float]
    ) -> None:
        self._site, self._settings, self._database, self._clock = site, settings, database, clock
        self._turns, self._places = asyncio.Semaphore(READERS - 1), asyncio.Semaphore(WAITING)
        self.root = URL(settings.url).raw_path.rstrip("/")

    async def answer(self, view: View, request: web.Request) -> web.StreamResponse:
        visit = Visit(self._site, request, self.root, int(self._clock()), [*request.query.items()])
        try:
            found = await self._consult(view, visit)
        except Problem as problem:
            return _refusal(visit, _STATUS.get(problem.code, 404), problem)
        except web.HTTPError as error:
            return _refusal(visit, error.status, None)
        except Exception:
            log.exception("a page failed")
            return _refusal(visit, 500, None)
        if not isinstance(found, Download):
            await self._count(visit)
            return found
        response, span = files.begin(visit, found)
        # Counted at the start: a PDF viewer drops this response, and asks for the rest in pieces.
        await self._count(visit)
        try:
            await files.send(visit, found, response, span)
        except OSError:  # the reader has gone or stalled, or the paper has been removed
            if request.transport:
                request.transport.abort()
        return response

    async def _consult(self, view: View, visit: Visit) -> web.Response | Download:
        def in_one_state(db: Db) -> web.Response | Download:
            with snapshot(db):
                return view(visit, db)

        if visit.request.method == "POST":
            if view is pages.unsubscribe:
                return await self._database.write(partial(view, visit))
            visit.fields.extend(parse_qsl((await visit.request.read()).decode("latin-1"), True))
        if self._places.locked():
            raise web.HTTPServiceUnavailable
        async with self._places, self._turns:
            return await self._database.read(in_one_state)

    async def _count(self, visit: Visit) -> None:
        agent = visit.request.headers.get("User-Agent", "")
        for paper, full_text, link in visit.uses if visit.request.method == "GET" else ():
            reader = usage.web_reader(
                self._site.secret, client(visit.request, self._settings), agent
            )
            left_out = "robot" if usage.is_robot(agent) else ""
            event = usage.Event(paper, reader, visit.now, full_text, "web", link, left_out)
            try:
                with suppress(TimeoutError):  # the write goes on, and the reader need not wait
                    written = self._database.write(partial(usage.record, event=event))
                    await asyncio.wait_for(written, 2)
            except sqlite3.Error as error:
                log.warning("a use was not counted: %s", error)


def _refusal(visit: Visit, status: int, problem: Problem | None) -> web.Response:
    response = visit.render("problem.html", status=status, problem=problem)
    response.set_status(status)
    if status == 503:
        response.headers["Retry-After"] = "10"
    return response


async def _add_headers(_: web.Request, response: web.StreamResponse) -> None:
    for name, value in HEADERS.items():
        response.headers.setdefault(name, value)


class _TurnedAway(asyncio.Protocol):
    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        transport.close()


@asynccontextmanager
async def serving(
    site: Site, database: Database, clock: Callable[[], float], outcomes: Mapping[str, int]
) -> AsyncIterator[None]:
    settings = site.settings.web
    assert settings is not None
    desk, app = Desk(site, settings, database, clock), web.Application(client_max_size=10_000)
    app.on_response_prepare.append(_add_headers)
    routes = ROUTES | {"/metrics": partial(health.metrics, outcomes)}
    for root in {desk.root, ""}:  # a proxy may pass the prefix on, or strip it
        for path, view in routes.items():
            app.router.add_get(root + path, partial(desk.answer, view))
            if view in (oai.answer, pages.unsubscribe):
                app.router.add_post(root + path, partial(desk.answer, view))
    if desk.root:
        app.router.add_get(desk.root, partial(desk.answer, pages.front))
    app.router.add_get("/{path:.*}", partial(desk.answer, _nowhere))
    runner = web.AppRunner(
        app, access_log=None, logger=_UNHEARD, keepalive_timeout=30, shutdown_timeout=2
    )
    await runner.setup()
    server = runner.server
    assert server is not None
    try:
        port = await asyncio.get_running_loop().create_server(
            # Mail needs file descriptors too.
            lambda: server() if len(server.connections) < CONNECTIONS else _TurnedAway(),
            settings.host,
            settings.port,
        )
    except OSError as error:
        place = f"{settings.host}:{settings.port}"
        raise OperatorError(f"cannot listen on {place} for [web]: {error.strerror}") from None
    try:
        yield
    finally:
        port.close()
        await runner.cleanup()
