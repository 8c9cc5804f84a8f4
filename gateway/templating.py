"""Renders templates/, where every sentence that is mailed or served is kept."""

import logging
import re
import shlex
import textwrap
import time
from collections.abc import Callable, Hashable
from datetime import datetime
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined, UndefinedError, select_autoescape

from gateway.config import Settings
from gateway.documents.typesetting import as_text
from gateway.errors import Problem
from gateway.identifiers import in_series

log = logging.getLogger(__name__)

SHIPPED = Path(__file__).parent / "templates"
WIDTH = 79
_LIKE_LAYOUT = re.compile(r"\n(?=\\\\|--|%|[\w-]+: )")


def wrap(text: str, first: str = "", rest: str = "") -> str:
    """Fill a paragraph to the width of a mail, after `first`. Words and ids stay whole."""
    lines: list[str] = []
    text, start, at = " ".join(text.split()), first, 0
    # Several times quicker than textwrap, on the path of every abstract that is sent.
    while len(text) > (end := at + WIDTH - len(start)):
        cut = text.rfind(" ", at, end + 1)
        if cut < 0 and (cut := text.find(" ", at)) < 0:
            break
        lines.append(start + text[at:cut])
        at, start = cut + 1, rest
    return "\n".join([*lines, start + text[at:]])


def paragraphs(text: str) -> str:
    """An abstract as mailings set it. None of its lines can pass for a rule or a field."""
    filled = "\n".join(wrap(part, "  ") for part in text.split("\n") if part.strip())
    return _LIKE_LAYOUT.sub("\n ", filled)


def date(at: float, layout: str = "%-d %B %Y") -> str:
    return time.strftime(layout, time.gmtime(at))


def plural(count: float, noun: str, nouns: str = "") -> str:
    return f"{count:,} {noun if count == 1 else nouns or noun + 's'}"


@lru_cache(4096)
def _rendered(macro: Callable[..., str], *items: Hashable) -> str:
    return macro(list(items))


def cached(macro: Callable[..., str], items: list[Hashable]) -> str:
    """`macro(items)`, rendered once. The items' values are the key, so it is never stale."""
    return _rendered(macro, *items)


class _Environment(Environment):
    def make_globals(self, d: Any) -> dict[str, Any]:
        return {
            **self.globals,
            **(d or {}),
        }  # Jinja's ChainMap is slow to copy, as each render does


class Templates:
    """The shipped templates, behind the operator's overrides."""

    def __init__(self, settings: Settings) -> None:
        self.environment = _Environment(
            loader=FileSystemLoader(
                [p for p in (settings.archive.templates, SHIPPED) if p], "utf-8-sig"
            ),
            autoescape=select_autoescape(["html", "xml", "svg"]),
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            keep_trailing_newline=True,
            auto_reload=False,
        )
        self.environment.filters |= {
            "wrap": wrap,
            "paragraphs": paragraphs,
            "readable": as_text,
            "shell": shlex.quote,
            "date": date,
            "day": lambda at: f"{datetime.fromtimestamp(at, settings.archive.timezone):%-d %B %Y}",
            "plural": plural,
            "in_series": partial(in_series, numbering=settings.archive.numbering),
            "number": "{:,.0f}".format,
        }
        self.environment.globals |= {
            "archive": settings.archive,
            "cached": cached,
            "explain": self.explain,
            "forecast_days": settings.usage.forecast_days,
            "names": settings.taxonomy.names,
            "web": settings.web.url if settings.web else None,
        }
        # An override that was copied from an earlier release may not know all of today's values.
        shipped = self.environment.overlay(loader=FileSystemLoader(SHIPPED))
        self._shipped = shipped if settings.archive.templates else None
        self.fixed_mail = lru_cache(self.mail)  # for values that are only flags and counts

    def render(self, template: str, /, **values: Any) -> str:
        try:
            return self.environment.get_template(template).render(values)
        except UndefinedError as error:
            if self._shipped is None or not (SHIPPED / template).exists():
                raise
            log.warning(
                "an override of %s or its parts fails, and is passed over: %s", template, error
            )
            return self._shipped.get_template(template).render(values)

    def mail(self, template: str, /, **values: Any) -> tuple[str, str]:
        """A mail's Subject, which is its template's first line, and its text, with prose filled."""
        subject, _, text = self.render(template, **values).partition("\n")
        lines = text.strip("\n").split("\n")
        filled = [x if len(x) <= WIDTH or x[0].isspace() else wrap(x) for x in lines]
        return subject.removeprefix("Subject:").strip(), "\n".join(filled) + "\n"

    def explain_in_shell(self, problem: Problem) -> str:
        """The same for an operator, who has sent no mail. Most problems need no other words."""
        template = self.environment.get_template("shell/problems.txt")
        if not (block := template.blocks.get(problem.code.replace(".", "_"))):
            return self.explain(problem)
        return wrap("".join(block(template.new_context(problem.values))))

    def explain(self, problem: Problem, *, echo: bool = True) -> str:
        """Put a problem into words. Without `echo`, none of the sender's own text is repeated."""
        area, name = problem.code.split(".")
        template = self.environment.get_template(f"problems/{area}.txt")
        if self._shipped and name not in template.blocks:
            template = self._shipped.get_template(f"problems/{area}.txt")
        context = template.new_context(problem.values | {"echo": echo})
        text = textwrap.dedent("".join(template.blocks[name](context))).strip()
        # An indented paragraph is an example, and keeps its lines.
        return "\n\n".join(p if p.startswith("  ") else wrap(p) for p in text.split("\n\n"))
