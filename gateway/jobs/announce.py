"""The daily mailing. Each entry is rendered and stored once, and subscribers' mail points at it."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import Any

from gateway.archive import announcements, search, subscriptions
from gateway.archive.announcements import Edition, Item
from gateway.archive.papers import Paper
from gateway.errors import Problem
from gateway.jobs.lists import list_headers
from gateway.jobs.run import Run
from gateway.message import compose
from gateway.message.compose import OutgoingMessage
from gateway.store.database import transaction, write_in_batches
from gateway.taxonomy import within
from gateway.templating import plural

SECTIONS = ("new", "cross", "replace")
BATCH = 200
MOST_AUTHORS = 100  # named in an entry
HEAD_BYTES = 8000  # of each mail, left for its header, its opening lines and the rules

Picks = tuple[frozenset[int], ...]  # for each section, positions among the edition's items


def run(job: Run) -> str:
    """Finish a mailing that was cut short, if there is one; else send what is new."""
    with transaction(job.db):
        edition = announcements.unfinished(job.db) or announcements.close_edition(job.db, job.now)
    if edition is None:
        return "Nothing to announce."
    said = _send(job, edition)
    # If the daemon was down for a day, today's mailing is due as well.
    return f"{said} {run(job)}" if job.now - edition.until > 20 * 3600 else said


def _send(job: Run, edition: Edition) -> str:
    db, mailing = job.db, DailyMailing(job, edition)

    def post(parts: list[OutgoingMessage]) -> None:  # with the bookmark, or not at all
        for part in parts:
            job.site.outbox.post(db, part, job.now)
        announcements.reach(db, edition, parts[0].to)

    sent = sum(1 for _ in write_in_batches(db, mailing.letters(), post))
    with transaction(db):
        announcements.reach(db, edition, None)
        job.site.files.release(db, f"edition:{edition.id}")
    return f"Announced {plural(len(mailing.items), 'paper')} to {plural(sent, 'subscriber')}."


class DailyMailing:
    def __init__(self, job: Run, edition: Edition) -> None:
        self._job, self._edition = job, edition
        self.items = announcements.items(job.db, edition)
        self._index = search.Excerpt(job.db, (item.paper for item in self.items))
        self._chosen = cache(self._choose)
        self._spans: dict[tuple[str, int | None], tuple[int, int]] = {}
        self._room = job.site.settings.limits.reply_bytes - HEAD_BYTES
        data = bytearray()
        for place, piece in self._pieces():
            self._spans[place] = len(data), len(piece)
            data += piece
        self._always_fits = len(data) <= self._room
        self._digest = job.site.files.save("", bytes(data)).digest
        with transaction(job.db):
            job.site.files.keep(job.db, f"edition:{edition.id}", [self._digest])

    def _pieces(self) -> Iterator[tuple[tuple[str, int | None], bytes]]:
        """Each item as it would stand in each section, and the rule that closes the section."""
        render = self._job.site.templates.render
        for section in SECTIONS:
            for position, item in enumerate(self.items):
                yield (section, position), self._entry(section, item)
            yield (section, None), compose.excerpt(render("mailing/rule.txt", section=section))

    def _entry(self, section: str, item: Item) -> bytes:
        """An entry that would not fit a mail even alone has its longest fields cut."""
        render, most = self._job.site.templates.render, self._room
        while True:
            shown = replace(item, paper=_shortened(item.paper, most))
            entry = compose.excerpt(render("mailing/entry.txt", section=section, item=shown))
            if len(entry) <= self._room or most < 100:
                return entry
            most //= 2

    def letters(self) -> Iterator[list[OutgoingMessage]]:
        """The mail of each subscriber who has not been served and has something to read."""
        reached = self._edition.reached
        while batch := subscriptions.subscribers(self._job.db, reached, BATCH):
            for address, choices in batch:
                if any(picks := self._picks(choices)):
                    parts = self._split(picks)
                    yield [
                        self._letter(address, part, n, len(parts))
                        for n, part in enumerate(parts, 1)
                    ]
            reached = batch[-1][0]

    def _split(self, picks: Picks) -> list[Picks]:
        """As few mails as hold the entries in order, each within `limits.reply_bytes`."""
        if self._always_fits:
            return [picks]
        parts: list[dict[str, set[int]]] = []
        left = 0
        for section, positions in zip(SECTIONS, picks, strict=True):
            for position in sorted(positions):
                _, size = self._spans[section, position]
                if size > left:
                    parts.append({name: set() for name in SECTIONS})
                    left = self._room
                parts[-1][section].add(position)
                left -= size
        return [tuple(map(frozenset, part.values())) for part in parts]

    def _picks(self, choices: list[str]) -> Picks:
        """A subscriber's papers, each in the first section that any of their choices puts it in."""
        new, cross, replaced = (
            frozenset().union(*of) for of in zip(*map(self._chosen, choices), strict=True)
        )
        return new, cross - new, replaced - new - cross

    def _choose(self, choice: str) -> Picks:
        found: set[int] = set()
        if ":" in choice:
            with suppress(Problem):
                found = self._index.matching(subscriptions.query_of(choice))
        sections = [_section(item, choice, item.paper.key in found) for item in self.items]
        return tuple(frozenset(n for n, s in enumerate(sections) if s == name) for name in SECTIONS)

    def _letter(self, address: str, picks: Picks, part: int, parts: int) -> OutgoingMessage:
        site = self._job.site
        token = subscriptions.stop_token(self._job.db, address, "daily")
        counts = dict(zip(SECTIONS, map(len, picks), strict=True))
        subject, text = site.templates.mail(
            "mailing/head.txt",
            edition=self._edition,
            counts=counts,
            token=token,
            part=part,
            parts=parts,
        )
        excerpts = [
            (self._digest, *self._spans[section, position])
            for section, positions in zip(SECTIONS, picks, strict=True)
            for position in (*sorted(positions), None)
        ]
        headers = list_headers(site.settings, "daily", token)
        return OutgoingMessage(
            address, subject, text, "daily", headers=headers, excerpts=tuple(excerpts)
        )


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
