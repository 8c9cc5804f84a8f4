"""One edition's mail for each reader: which papers, in what order, and in how many parts."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, cached_property

from gateway.archive import (
    announcements,
    mailing_options,
    papers,
    people,
    recommendations,
    search,
    subscriptions,
)
from gateway.archive.announcements import Edition, Item
from gateway.archive.subscriptions import CITES, CITES_MINE
from gateway.errors import Problem
from gateway.jobs.lists import list_headers
from gateway.jobs.mailing_pieces import SECTIONS, Pieces
from gateway.jobs.run import Run
from gateway.message import compose
from gateway.message.compose import Excerpt, OutgoingMessage
from gateway.message.topics import Recommendations
from gateway.models.recommender import Reason
from gateway.models.recommender.ranking import Ranker, Ranking
from gateway.store.database import snapshot
from gateway.taxonomy import within

FEATURED = 5  # papers that the HTML shows with their abstracts
MOST_ALERTS = 20  # that are named above the text's entries
HTML_BYTES = 95_000  # Gmail clips at 102 KB
HEAD_BYTES = 8000  # of each mail, left for its header, its opening lines and the rules
_CLOSING_BYTES = 400  # for the HTML's line on titles that are left out


@dataclass
class _ReadersPapers:
    """A reader's papers. Each is known by its position among the edition's items."""

    token: str = ""
    sections: dict[int, str] = field(default_factory=dict)
    alerts: dict[int, Reason] = field(default_factory=dict)


class MailingRun:
    def __init__(self, job: Run, edition: Edition) -> None:
        self._job, self._edition = job, edition
        self._documents = recommendations.Documents(job.db)
        with snapshot(job.db):
            self._items = announcements.items(job.db, edition)
            self._candidates = self._documents.of([item.paper.key for item in self._items])
        self._citing: dict[int, list[int]] = {}
        for position, paper in enumerate(self._candidates):
            for key in paper.references:
                self._citing.setdefault(key, []).append(position)
        self._room = job.site.settings.limits.reply_bytes - HEAD_BYTES
        # Where mail must be small, the text has it all, and the HTML any room that is left.
        self._text_room = self._room - HTML_BYTES * (self._room > 3 * HTML_BYTES)
        self._chosen, self._caption = cache(self._choose), cache(self._render_caption)

    @cached_property
    def pieces(self) -> Pieces:
        return Pieces(self._job, self._items, self._text_room)

    @cached_property
    def _ranker(self) -> Ranker:
        return self._documents.ranker(self._candidates)

    @cached_property
    def _index(self) -> search.SmallIndex:
        return search.SmallIndex(self._job.db, (item.paper for item in self._items))

    def mails(self, addresses: list[str]) -> Iterator[list[OutgoingMessage]]:
        """The parts of each reader's mail: none, if there is nothing for them."""
        selections = {address: self._select(address) for address in addresses}
        tastes = [self._documents.taste(a) for a, found in selections.items() if found.sections]
        rankings = self._ranker.rank(tastes) if tastes else iter(())
        for address, selection in selections.items():
            yield self._parts(address, selection, next(rankings)) if selection.sections else []

    def _select(self, address: str) -> _ReadersPapers:
        """Each paper is in the first section that any of the reader's choices puts it in."""
        db, choices = self._job.db, subscriptions.choices(self._job.db, address)
        if not choices or subscriptions.is_suspended(db, address):
            return _ReadersPapers()
        selection = _ReadersPapers(subscriptions.stop_token(db, address, "daily"))
        for section in reversed(SECTIONS):
            for choice in choices:
                selection.sections |= self._chosen(choice)[section]
        for position, reason in self._alerts(address, choices):
            if place := _section(self._items[position], "", found=True):
                selection.sections.setdefault(position, place)
                if self._items[position].new:
                    selection.alerts.setdefault(position, reason)
        return selection

    def _alerts(self, address: str, choices: list[str]) -> Iterator[tuple[int, Reason]]:
        """The papers that cite those which a reader follows. Their own are left out."""
        if followed := [choice for choice in choices if choice.startswith(CITES)]:
            db = self._job.db
            own = people.owned(db, address)
            keys = list(own) if CITES_MINE in followed else []
            named = (papers.by_id(db, c.removeprefix(CITES)) for c in followed if c != CITES_MINE)
            for key in keys + [paper.key for paper in named if paper]:
                for position in self._citing.get(key, ()):
                    if self._candidates[position].key not in own:
                        yield position, Reason("follows", key, key in own)

    def _choose(self, choice: str) -> dict[str, dict[int, str]]:
        found: set[int] = set()
        if ":" in choice and not choice.startswith(CITES):
            with suppress(Problem):
                found = self._index.matching(subscriptions.query_of(choice))
        sections = [_section(item, choice, item.paper.key in found) for item in self._items]
        return {name: {n: s for n, s in enumerate(sections) if s == name} for name in SECTIONS}

    def _parts(
        self, address: str, chosen: _ReadersPapers, ranking: Ranking
    ) -> list[OutgoingMessage]:
        """Alerts come first and replacements last. `top` never cuts an alert."""
        sections, alerts = chosen.sections, chosen.alerts
        order = [position for position in ranking.order if position in sections]
        order.sort(key=lambda position: (position not in alerts, sections[position] == "replace"))
        options, token = mailing_options.of(self._job.db, address), chosen.token
        shown = order[: max(options.top or len(order), len(alerts))]
        parts = self._split(shown, sections)
        mails = []
        for number, (part, size) in enumerate(parts, 1):
            by_section = {name: [n for n in part if sections[n] == name] for name in SECTIONS}
            values = {
                "edition": self._edition,
                "weekly": options.weekly,
                "counts": {name: len(positions) for name, positions in by_section.items()},
                "shown": len(shown),
                "matching": len(order),
                "token": token,
                "part": number,
                "parts": len(parts),
            }
            subject, text = self._job.site.templates.mail("mailing/head.txt", **values)
            room = min(HTML_BYTES, self._room - size)
            mails.append(
                OutgoingMessage(
                    address,
                    subject,
                    text,
                    "daily",
                    headers=list_headers(self._job.site.settings, "daily", token),
                    excerpts=self._text(by_section, alerts),
                    html=self._html(part, chosen, ranking, room, values),
                    about=Recommendations(),
                )
            )
        return mails

    def _split(self, order: list[int], sections: dict[int, str]) -> list[tuple[list[int], int]]:
        """As few mails as hold the entries in order, each with the size of its entries."""
        parts: list[tuple[list[int], int]] = []
        part: list[int] = []
        used, sizes = 0, self.pieces.encoded_sizes
        for position in order:
            size = sizes[sections[position]][position]
            if part and used + size > self._text_room:
                parts.append((part, used))
                part, used = [], 0
            part.append(position)
            used += size
        return [*parts, (part, used)]

    def _text(self, sections: dict[str, list[int]], alerts: dict[int, Reason]) -> list[Excerpt]:
        pieces = self.pieces
        alerted = [n for positions in sections.values() for n in positions if n in alerts]
        excerpts = [
            pieces.mentions[n]._replace(caption=self._caption("txt", alerts[n]))
            for n in alerted[:MOST_ALERTS]
        ]
        for section, positions in sections.items():
            excerpts += map(pieces.entries[section].__getitem__, positions)
            excerpts.append(pieces.rules[section])
        return excerpts

    def _html(
        self,
        order: list[int],
        chosen: _ReadersPapers,
        ranking: Ranking,
        room: int,
        values: dict[str, object],
    ) -> list[str | Excerpt]:
        """The best few as cards, then as many titles as there is room for."""
        pieces, sections = self.pieces, chosen.sections
        page = self._job.site.templates.render(
            "mailing/page.html", **values, taught=ranking.is_personal, linked=pieces.linked
        )
        head, _, tail = page.partition("<!-- papers -->")
        room -= len(compose.quoted_printable(page)) + _CLOSING_BYTES
        body: list[Excerpt] = []
        heading = ""
        for place, position in enumerate(order):
            replaced = sections[position] == "replace"
            if place < FEATURED and not replaced:
                reason = chosen.alerts.get(position) or ranking.reason(position)
                caption = self._caption("html", reason) if reason else ""
                added = [pieces.cards[position]._replace(caption=caption)]
                room -= len(caption)
            else:
                added = [pieces.titles[position]]
                if position in chosen.alerts:
                    caption = self._caption("html", chosen.alerts[position])
                    added = [added[0]._replace(caption=caption)]
                    room -= len(caption)
                if heading != (heading := "replaced" if replaced else "more"):
                    room -= pieces.headings[heading].length
                    added.insert(0, pieces.headings[heading])
            if (room := room - added[-1].length) < 0:
                return [head, *body, pieces.headings["cut"], tail] if body else []
            body += added
        return [head, *body, tail]

    def _render_caption(self, form: str, reason: Reason) -> str:
        id = recommendations.id_of(self._job.db, reason.key)
        text = self._job.site.templates.render(f"mailing/reason.{form}", reason=reason, id=id)
        return compose.quoted_printable(text).decode() if form == "html" else text.strip() + " "


def _section(item: Item, choice: str, found: bool) -> str | None:
    """Where a reader who made this one choice sees an item, if at all."""
    everything = choice == subscriptions.EVERYTHING
    shelved = [code for code in item.paper.categories if everything or within(code, choice)]
    if not (shelved or found):
        return None
    if item.new:
        return "new" if found or shelved[0] == item.paper.categories[0] else "cross"
    if item.crossed.intersection(shelved) and not (item.replaced and set(shelved) - item.crossed):
        return "cross"
    return "replace" if item.replaced else None
