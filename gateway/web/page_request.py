"""One request, with what every page needs to answer it."""

import re
from dataclasses import dataclass, field
from typing import Any

from aiohttp import web
from yarl import URL

from gateway import identifiers
from gateway.archive import papers
from gateway.archive.papers import Paper
from gateway.documents.mathml import NOT_XML
from gateway.documents.tex_accents import untex
from gateway.documents.typesetting import as_html
from gateway.errors import Problem
from gateway.identifiers import PaperId
from gateway.site import Site
from gateway.store.database import Db
from gateway.web import own_pages

_TYPES = {"html": "text/html", "xml": "text/xml", "css": "text/css", "svg": "image/svg+xml"}

#: For XML and images. A browser shows XML through inline styles and data: icons of its own.
STYLED = {
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; img-src data:;"
    " frame-ancestors 'none'"
}


@dataclass(frozen=True)
class PageRequest:
    site: Site
    http: web.Request
    root: str  # the path of base_url
    now: int
    fields: list[tuple[str, str]]  # of the query and of a posted form
    uses: list[tuple[int, bool, str]] = field(default_factory=list)  # paper, full text?, link

    @property
    def path(self) -> str:
        """What follows the name of the route."""
        return self.http.match_info.get("path", "").strip("/")

    @property
    def own(self) -> own_pages.OwnContent:
        return own_pages.load(self.site.templates, self.site.settings.archive.templates)

    def field(self, name: str) -> str:
        return dict(self.fields).get(name, "").strip()

    @property
    def page(self) -> int:
        if not re.fullmatch(r"[1-9][0-9]{0,5}", number := self.field("page") or "1"):
            raise web.HTTPNotFound
        return int(number)

    def paper(self, db: Db, written: str) -> Paper:
        """The paper with this id. Unlike in mail, a bare number such as 12 is not accepted."""
        wanted = PaperId(written) if papers.by_id(db, written) else identifiers.parse(written)
        if wanted is None or not papers.by_id(db, wanted.id):
            raise Problem("papers.not_found", wanted=written)
        return papers.find(db, wanted, self.now)

    def render(self, template: str, /, status: int = 200, **values: Any) -> web.Response:
        if "page" in values and values["page"].number > values["page"].pages:
            raise web.HTTPNotFound
        values |= {"root": self.root, "now": self.now, "status": status, "words": self.field("q")}
        values |= {"here": URL().with_query(self.fields), "tex": as_html, "untex": untex}
        values |= {"own": self.own}
        text = self.site.templates.render(f"web/{template}", **values)
        kind = _TYPES.get(template.rpartition(".")[2], "text/plain")
        kind = "application/atom+xml" if template == "feed.xml" else kind
        text, headers = NOT_XML.sub("\ufffd", text), STYLED if kind.endswith("xml") else None
        return web.Response(text=text, status=status, content_type=kind, headers=headers)
