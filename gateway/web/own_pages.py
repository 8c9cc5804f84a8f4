"""The operator's own pages and logo, from web/ in their folder of templates."""

import re
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from jinja2 import TemplateError
from markdown_it import MarkdownIt
from markupsafe import Markup

from gateway.errors import OperatorError
from gateway.templating import Templates

LOGOS = {
    "web/logo.svg": "image/svg+xml",
    "web/logo.png": "image/png",
    "web/logo.jpg": "image/jpeg",
    "web/logo.jpeg": "image/jpeg",
    "web/logo.webp": "image/webp",
}
FOLDER = "web/pages/"
EXAMPLE = f"{FOLDER}about.md"
_NAME = re.compile(r"([\w-]+)\.(?:md|html?)", re.I)
_TAKEN = frozenset(
    "abs pdf src cites list stats feed unsubscribe search oai healthz metrics logo".split()  # noqa: SIM905
)
_HEADING = re.compile(r"<h1\b[^>]*>(.*?)</h1>", re.S | re.I)
_BODY = re.compile(r"<body\b[^>]*>(.*)</body>", re.S | re.I)


@dataclass(frozen=True)
class OwnPage:
    title: str
    html: Markup


@dataclass(frozen=True)
class OwnContent:
    pages: dict[str, OwnPage]  # by the name in their address
    logo: bytes = b""
    logo_type: str = ""


@lru_cache(1)
def load(templates: Templates, folder: Path | None) -> OwnContent:
    """Read once, like the templates. Raises an OperatorError that names a faulty page."""
    if folder is None:
        return OwnContent({})
    pages: dict[str, OwnPage] = {}
    for path in sorted(folder.glob(f"{FOLDER}[!._]*[!~]")):
        if not (found := _NAME.fullmatch(path.name)):
            raise OperatorError(
                f"{path}: name a page with one word, such as about.md or about.html"
            )
        if (name := found[1].lower()) in _TAKEN or name in pages:
            raise OperatorError(f"{path}: /{name} is another page already; rename the file")
        pages[name] = _page(templates, path, name)
    for name, kind in LOGOS.items():
        if (folder / name).is_file():
            return OwnContent(pages, (folder / name).read_bytes(), kind)
    return OwnContent(pages)


def _page(templates: Templates, path: Path, name: str) -> OwnPage:
    try:
        text = templates.render(FOLDER + path.name)
    except UnicodeDecodeError:
        raise OperatorError(f"{path} is not UTF-8; save the file as UTF-8") from None
    except TemplateError as error:
        raise OperatorError(f"{path}: {error}") from None
    if "\0" in text:
        raise OperatorError(f"{path} is not UTF-8; save the file as UTF-8")
    if path.suffix.lower() == ".md":
        text = MarkdownIt().enable("table").render(text)
    elif body := _BODY.search(text):
        text = body[1]
    if heading := _HEADING.search(text):
        return OwnPage(Markup(heading[1]).striptags(), Markup(text))
    title = name.replace("-", " ").capitalize()
    return OwnPage(title, Markup("<h1>{}</h1>").format(title) + Markup(text))
