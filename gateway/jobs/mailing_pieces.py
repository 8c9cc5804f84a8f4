"""Each way of showing each paper of a mailing, rendered and stored once for all its readers."""

from dataclasses import replace
from typing import Any

from gateway.archive.announcements import Item
from gateway.archive.papers import Paper
from gateway.jobs.run import Run
from gateway.message import compose
from gateway.message.compose import Excerpt
from gateway.queue import mailing_files
from gateway.queue.mailing_files import Piece, Recalled
from gateway.store.database import transaction

SECTIONS = ("new", "cross", "replace")
MOST_AUTHORS = 100  # named in an entry
LONGEST_HTML_FIELD = 2500


class Pieces:
    """The lists have an excerpt for each item. Only `rules` and `headings` show no paper."""

    def __init__(self, job: Run, items: list[Item], room: int) -> None:
        self._render, self._room = job.site.templates.render, room
        web = job.site.settings.web
        #: Whether the pages have an address that a reader's phone can open.
        self.linked = bool(web and web.base_url)
        entries = {section: [self._entry(section, item) for item in items] for section in SECTIONS}
        #: Of the entries, as they go to a relay that takes only ASCII.
        self.encoded_sizes = {s: [_encoded_size(e) for e in entries[s]] for s in SECTIONS}
        of_items = entries | {
            "mention": [compose.unencoded(item.paper.id) for item in items],
            "card": [self._html("card", item) for item in items],
            "title": [self._html("title", item) for item in items],
        }
        rules = {
            s: compose.unencoded(self._render("mailing/rule.txt", section=s)) for s in SECTIONS
        }
        headings = {
            name: compose.quoted_printable(self._render("mailing/heading.html", heading=name))
            for name in ("more", "replaced", "cut")
        }

        groups = [*of_items.values(), list(rules.values()), list(headings.values())]
        data = b"".join(piece for group in groups for piece in group)
        self.digest, self._end = job.site.files.save("", data).digest, 0
        *placed, placed_rules, placed_headings = ([*map(self._next, group)] for group in groups)
        *by_section, self.mentions, self.cards, self.titles = placed
        self.entries = dict(zip(SECTIONS, by_section, strict=True))
        self.rules = dict(zip(rules, placed_rules, strict=True))
        self.headings = dict(zip(headings, placed_headings, strict=True))

        index = [
            Piece(excerpt.offset, excerpt.length, item.paper.key, item.paper.version)
            for group in placed
            for excerpt, item in zip(group, items, strict=True)
            if excerpt.length
        ]
        with transaction(job.db):
            current = mailing_files.register(job.db, job.site.files, self.digest, index)
        if not current:
            raise Recalled

    def _next(self, piece: bytes) -> Excerpt:
        self._end += len(piece)
        return Excerpt(self.digest, self._end - len(piece), len(piece), piece.isascii())

    def _entry(self, section: str, item: Item) -> bytes:
        """An entry that would not fit a mail even alone has its longest fields cut."""
        most = self._room
        while True:
            shown = replace(item, paper=_shortened(item.paper, most))
            entry = compose.unencoded(
                self._render("mailing/entry.txt", section=section, item=shown)
            )
            if _encoded_size(entry) <= self._room or most < 100:
                return entry
            most //= 2

    def _html(self, form: str, item: Item) -> bytes:
        paper = _shortened(item.paper, LONGEST_HTML_FIELD)
        html = self._render(f"mailing/{form}.html", paper=paper, linked=self.linked)
        return compose.quoted_printable(html)


def _encoded_size(entry: bytes) -> int:
    return len(compose.quoted_printable(entry.decode()))


def _shortened(paper: Paper, most: int) -> Paper:
    """The paper with no field of over `most` characters, and at most MOST_AUTHORS authors."""
    kept = min(MOST_AUTHORS, most // 100 + 1)
    texts: dict[str, Any] = {
        name: value[:most] + "..."
        for name, value in vars(paper).items()
        if isinstance(value, str) and len(value) > most
    }
    return replace(
        paper,
        **texts,
        authors=paper.authors[:kept],
        author_details=paper.author_details[:kept],
        et_al=paper.et_al or len(paper.authors) > kept,
        keywords=paper.keywords[: most // 100 + 1],
    )
