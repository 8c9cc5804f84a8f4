"""The text of an HTML mail, with quoted passages marked as in a plain one."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from lxml import etree

from gateway.errors import Problem
from gateway.message.quoting import WIDTH, is_attribution

MAX_NESTING = 500
_MAX_QUOTES = 5
_HIDDEN = {"head", "script", "style", "template", "title"}
_PARAGRAPHS = {"p", "table", "ul", "ol", "dl", "h1", "h2", "h3", "h4", "h5", "h6", "hr"}
_LINES = {"div", "tr", "li", "dt", "dd", "pre", "blockquote", "center", "section", "article"}
_SPACES = re.compile(r"[ \t\r\n]+")
# A bare blockquote is what the Indent button makes, unless an attribution introduces it.
_QUOTE = re.compile(r"cite|quote|border-left: ?(?!none)", re.I)
_NO_MARGIN = re.compile(r"Mso(?:Normal|PlainText)|margin(?:-bottom)?: ?0")


class _Element(NamedTuple):
    edge: int = 0  # line ends before and after it
    quotes: int = 0
    hidden: bool = False
    preformatted: bool = False


class _Writer:
    """A target for lxml's parser. No tree is built, so the time is linear and nothing recurses."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self.words: list[str] = []
        self.open = [_Element()]

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        if len(self.open) > MAX_NESTING:
            raise Problem("mail.too_deep", limit=MAX_NESTING)
        outer = self.open[-1]
        looks = " ".join(attributes.get(name, "") for name in ("type", "class", "style"))
        edge = 1 if tag in _LINES else 0
        if tag in _PARAGRAPHS:
            edge = 1 if _NO_MARGIN.search(looks) else 2
        if tag == "br":
            self.end_line()
        elif tag in ("td", "th"):
            self.data(" ")
        self.separate(edge)
        above = next(filter(None, self.lines[:-4:-1]), "")[:WIDTH]
        is_quote = tag == "blockquote" and (_QUOTE.search(looks) or is_attribution(above))
        quotes = outer.quotes + bool(is_quote)
        style = looks.replace(" ", "")
        hidden = outer.hidden or tag in _HIDDEN or "display:none" in style
        preformatted = outer.preformatted or tag == "pre" or "white-space:pre" in style
        self.open.append(_Element(edge, min(quotes, _MAX_QUOTES), hidden, preformatted))

    def end(self, tag: str) -> None:
        if len(self.open) > 1:
            self.separate(self.open[-1].edge)
            self.open.pop()

    def data(self, text: str) -> None:
        _, _, hidden, preformatted = self.open[-1]
        if hidden:
            return
        for number, line in enumerate(text.split("\n") if preformatted else [text]):
            if number:
                self.end_line()
            if not preformatted:
                line = _SPACES.sub(" ", line)
                if not self.words or self.words[-1].endswith(" "):
                    line = line.lstrip(" ")
            if line:
                self.words.append(line)

    def end_line(self) -> None:
        self.lines.append(("> " * self.open[-1].quotes + "".join(self.words)).rstrip())
        self.words = []

    def separate(self, edge: int) -> None:
        if edge and self.words:
            self.end_line()
        if edge == 2 and self.lines and self.lines[-1].strip("> "):
            self.end_line()

    def close(self) -> str:
        self.end_line()
        return "\n".join(self.lines)


def to_text(html: str) -> str:
    parser = etree.HTMLParser(target=_Writer(), encoding="utf-8")
    return str(etree.fromstring(b"<html>" + html.encode(errors="replace"), parser))
