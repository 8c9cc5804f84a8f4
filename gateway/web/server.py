"""The HTTP server: routes, headers, the log of use, and limits that protect mail handling."""

import asyncio
import logging
import sqlite3
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from functools import partial
from ipaddress import ip_address
from urllib.parse import parse_qsl

from aiohttp import web
from yarl import URL

from gateway.config.values import with_port
from gateway.config.web import Web
from gateway.errors import OperatorError, Problem
from gateway.pipeline.worker import Worker
from gateway.site import Site
from gateway.store.database import READERS, Database, Db, snapshot
from gateway.usage import log as usage
from gateway.web import files, health, oai, own_pages, pages, redirects
from gateway.web.choose_pdf import PdfChooser, PdfNotChosen
from gateway.web.files import Download
from gateway.web.page_request import PageRequest

log = logging.getLogger(__name__)
_SILENT_LOG = logging.Logger("aiohttp", logging.CRITICAL)  # it quotes requests, and so their tokens

CONNECTIONS = 500
WAITING = 100  # requests in each queue
HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; img-src 'self';"
    " form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",  # so that each use is seen, and a removal takes effect at once
}
_STATUS = {  # by a Problem's code; any other gives 404
    "slow_search": 503,
    "damaged": 503,
    "removed": 410,
    "version_removed": 410,
    "long_query": 400,
    "bad_year": 400,
    "bad_order": 400,
    "empty_query": 200,
}

Clock = Callable[[], float]
Response = web.Response | Download
View = Callable[[PageRequest, Db], Response]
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
    "/sitemap{path:(?:[1-9][0-9]{0,5})?}.xml": pages.sitemap,
    r"/{path:style\.css|icon\.svg|robots\.txt}": pages.static_file,
}


def _client_address(http: web.Request, settings: Web) -> str:
    """The last address in X-Forwarded-For that is no proxy of ours. Earlier ones may be forged."""
    address = http.remote or ""
    forwarded = ",".join(http.headers.getall("X-Forwarded-For", ())).split(",")
    with suppress(ValueError):
        for earlier in reversed(forwarded):
            if not any(ip_address(address) in network for network in settings.trusted_proxies):
                break
            address = str(ip_address(earlier.strip()))
    return address


class _ViewQueue:
    """Runs views on a few of the database's threads, and answers 503 if too many wait."""

    def __init__(
        self, read: Callable[[Callable[[Db], Response]], Awaitable[Response]], threads: int
    ) -> None:
        self._read = read
        self._threads, self._places = asyncio.Semaphore(threads), asyncio.Semaphore(WAITING)

    async def run(self, view: Callable[[Db], Response]) -> Response:
        if self._places.locked():
            raise web.HTTPServiceUnavailable
        async with self._places, self._threads:
            return await self._read(view)


class WebHandler:
    """Pages and searches have separate queues, and leave a database connection free for mail."""

    def __init__(
        self, site: Site, settings: Web, database: Database, clock: Clock, worker: Worker
    ) -> None:
        self._site, self._settings, self._database, self._clock = site, settings, database, clock
        self._pages = _ViewQueue(database.read, READERS - 1)
        self._searches = _ViewQueue(database.search, 1)
        self.chooser = PdfChooser(database, site.files)
        self.root = URL(settings.url).raw_path.rstrip("/")
        #: Routes that wait in no queue.
        self.monitoring: dict[str, View] = {
            "/metrics": partial(health.metrics, worker),
            "/healthz": partial(health.health, worker),
        }

    async def answer(self, view: View, http: web.Request) -> web.StreamResponse:
        request = PageRequest(
            self._site, http, self.root, int(self._clock()), [*http.query.items()]
        )
        if view is pages.front and http.query and (redirect := self._redirect(http)) is not None:
            return redirect
        try:
            try:
                found = await self._run_view(view, request)
            except PdfNotChosen as wanted:
                await self.chooser.choose(wanted.paper)
                request.uses.clear()
                found = await self._run_view(view, request)
            if isinstance(found, Download) and await self._site.files.damaged(found.digests):
                raise Problem("files.damaged")
        except Problem as problem:
            status = _STATUS.get(problem.code.partition(".")[2], 404)
            return self._error_page(request, status, problem)
        except web.HTTPError as error:
            return self._error_page(request, error.status)
        except Exception:
            log.exception("a page failed")
            return self._error_page(request, 500)
        if not isinstance(found, Download):
            await self._count(request)
            return found
        response, span = files.begin(request, found)
        # Counted at the start: a PDF viewer drops this response, and asks for the rest in pieces.
        await self._count(request)
        try:
            await files.send(request, found, response, span)
        except OSError:  # the reader has gone or stalled, or the paper has been removed
            if http.transport:
                http.transport.abort()
        return response

    def _error_page(
        self, request: PageRequest, status: int, problem: Problem | None = None
    ) -> web.Response:
        if status == 404 and (redirect := self._redirect(request.http)) is not None:
            return redirect
        return request.render("problem.html", status, problem=problem)

    def _redirect(self, http: web.Request) -> web.Response | None:
        """The answer to an address of a former site."""
        inner = http.rel_url.raw_path.removeprefix(f"{self.root}/").removeprefix("/")
        asked = URL.build(path=f"/{inner}", encoded=True).with_query(http.query)
        if path := redirects.target(self._settings.redirects, asked):
            return web.Response(status=301, headers={"Location": self.root + path})
        return None

    async def _run_view(self, view: View, request: PageRequest) -> Response:
        def in_one_state(db: Db) -> Response:
            with snapshot(db):
                return view(request, db)

        if request.http.method == "POST":
            if view is pages.unsubscribe:
                return await self._database.write(partial(view, request))
            request.fields.extend(parse_qsl((await request.http.read()).decode("latin-1"), True))
        if view in self.monitoring.values():
            return await self._database.read(in_one_state)
        return await (self._searches if view is pages.find else self._pages).run(in_one_state)

    async def _count(self, request: PageRequest) -> None:
        http = request.http
        agent, ip = http.headers.get("User-Agent", ""), _client_address(http, self._settings)
        for paper, full_text, link in request.uses if http.method == "GET" else ():
            reader = usage.web_reader(self._site.secret, ip, agent)
            left_out = "robot" if usage.is_robot(agent) else ""
            event = usage.Event(paper, reader, request.now, full_text, "web", link, left_out)
            try:
                with suppress(TimeoutError):  # the write goes on, and the reader need not wait
                    written = self._database.write(partial(usage.record, event=event))
                    await asyncio.wait_for(written, 2)
            except sqlite3.Error as error:
                log.warning("a use was not counted: %s", error)


async def _add_headers(_: web.Request, response: web.StreamResponse) -> None:
    response.headers.update({n: value for n, value in HEADERS.items() if n not in response.headers})


class _CloseAtOnce(asyncio.Protocol):
    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        transport.close()


def _application(handler: WebHandler) -> web.Application:
    app = web.Application(client_max_size=10_000)
    app.on_response_prepare.append(_add_headers)
    for root in {handler.root, ""}:  # a proxy may pass the prefix on, or strip it
        for path, view in (ROUTES | handler.monitoring).items():
            app.router.add_get(root + path, partial(handler.answer, view))
            if view in (oai.answer, pages.unsubscribe):
                app.router.add_post(root + path, partial(handler.answer, view))
    if handler.root:
        app.router.add_get(handler.root, partial(handler.answer, pages.front))
        app.router.add_get(handler.root + "/{path:.*}", partial(handler.answer, pages.own_page))
    app.router.add_get("/{path:.*}", partial(handler.answer, pages.own_page))
    return app


@asynccontextmanager
async def serving(
    site: Site, database: Database, clock: Clock, worker: Worker
) -> AsyncIterator[None]:
    settings = site.settings.web
    assert settings is not None
    own_pages.load(site.templates, site.settings.archive.templates)  # a faulty one stops the start
    handler = WebHandler(site, settings, database, clock, worker)
    runner = web.AppRunner(
        _application(handler),
        logger=_SILENT_LOG,
        access_log=None,
        keepalive_timeout=30,
        shutdown_timeout=2,
        handler_cancellation=True,
    )
    await runner.setup()
    server = runner.server
    assert server is not None

    def connection() -> asyncio.Protocol:  # limited, since mail needs file descriptors too
        return server() if len(server.connections) < CONNECTIONS else _CloseAtOnce()

    host, port = settings.host, settings.port
    try:
        listener = await asyncio.get_running_loop().create_server(connection, host, port)
    except OSError as error:
        place = with_port(host, port)
        raise OperatorError(f"[web] cannot listen on {place}: {error.strerror}") from None
    try:
        yield
    finally:
        listener.close()
        await runner.cleanup()
        await handler.chooser.close()
