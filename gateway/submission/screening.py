"""Whether a finished submission needs a moderator, and publishing or holding it."""

from dataclasses import fields, replace

from gateway import notices
from gateway.addresses import domain_of
from gateway.archive import (
    announcements,
    moderation,
    numbering,
    overlap,
    papers,
    people,
    publishing,
)
from gateway.archive.moderation import Held
from gateway.archive.overlap import Match
from gateway.archive.papers import Metadata, Paper
from gateway.archive.publishing import Content
from gateway.message import attachments
from gateway.message.command import ParsedCommand
from gateway.message.topics import ConfirmationRequest
from gateway.models.classifier import Judgement
from gateway.senders import confirmations
from gateway.senders.confirmations import Confirmation, Question
from gateway.site import Site
from gateway.store.database import Db
from gateway.submission.drafts import Draft

SHOWN_OVERLAPS = 5


def sent_before(db: Db, sender: str, draft: Draft) -> Held | Paper | None:
    """The very same thing, if this author has sent it already."""
    m, earlier = draft.metadata, draft.earlier
    for held in moderation.waiting(db, sender):
        was = held.content.metadata
        filed = replace(m, categories=m.categories or was.categories)
        if held.content.files == draft.files and was == filed:
            return held
    if earlier:
        return earlier if (earlier.metadata, earlier.files) == (m, draft.files) else None
    versions = (v for key in people.owned(db, sender)[:50] for v in papers.history(db, key))
    sent = (m.title, m.abstract, draft.files)
    return next((v for v in versions if (v.title, v.abstract, v.files) == sent), None)


def supersede(db: Db, site: Site, sender: str, content: Content, earlier: Paper | None) -> None:
    """An author's second try takes the place of the one that still waits for a moderator."""
    if earlier:
        return moderation.drop_versions(db, site.files, earlier.key)
    for held in moderation.waiting(db, sender):
        was, now = held.content.metadata, content.metadata
        same_text = held.content.files == content.files and was.abstract == now.abstract
        if not held.replaces and (same_text or was.title == now.title):
            moderation.decide(db, site.files, held.number, "dropped")
    return None


def overlaps(db: Db, held: Held) -> list[Match]:
    """The other texts that a submission shares much with."""
    found = overlap.matches(db, held.content.sketch)
    return [
        m
        for m in found
        if m.submission != held.number and (not m.paper or m.paper != held.replaces)
    ]


def reasons(db: Db, site: Site, held: Held, judgement: Judgement) -> tuple[str, ...]:
    """Why a moderator should look. A new version is looked at only for what is new in it."""
    m, earlier = held.content.metadata, held.based_on
    domain = "." + domain_of(held.address)
    endorsed = any(domain.endswith(f".{d}") for d in site.settings.archive.endorsed_domains)
    rewritten = not earlier or (m.title, m.abstract) != (earlier.title, earlier.abstract)
    refiled = not earlier or m.categories[:1] != earlier.categories[:1]
    found = {
        "first": not endorsed and not people.owned(db, held.address),
        judgement.screened or "": bool(judgement.screened) and rewritten,
        "category": judgement.disagrees and refiled and not judgement.screened,
        "overlap": rewritten and bool(overlaps(db, held)),
    }
    return tuple(reason for reason, applies in found.items() if applies)


def publish(db: Db, site: Site, submission: Held, now: int) -> Paper:
    if submission.replaces is None:
        id = numbering.next_id(db, site.settings.archive.numbering, now)
        paper = publishing.add(db, site.files, id, submission.content, now)
        people.add_owner(db, paper.key, submission.address)
        announcements.note(db, paper.key, "new", now)
        return paper
    earlier, content = papers.by_key(db, submission.replaces), submission.content
    # A field that this version leaves alone may have been changed since the version was made.
    untouched = {
        name: getattr(earlier, name)
        for name in (field.name for field in fields(Metadata))
        if getattr(content.metadata, name) == getattr(submission.based_on, name)
    }
    content = replace(content, metadata=replace(content.metadata, **untouched))
    paper = publishing.add_version(db, site.files, earlier, content, now)
    announcements.note(db, paper.key, "replace", now)
    notices.tell_owners(db, site, paper, "replaced", now, but=submission.address)
    return paper


def call_moderators(db: Db, site: Site, held: Held, now: int, *, reminder: bool = False) -> None:
    """Send a held submission to its moderators, each with a token of their own."""
    files = held.content.files
    fits = attachments.fits([file.size for file in files], site.settings.limits.reply_bytes)
    shared = [
        (papers.by_key(db, match.paper) if match.paper else match.submission, match.share)
        for match in overlaps(db, held)[:SHOWN_OVERLAPS]
    ]
    approve = ParsedCommand("approve", str(held.number))
    for moderator in site.settings.moderators_of(held.category):
        token = confirmations.issue(
            db, site, Confirmation(moderator, Question.DECISION, approve), now
        )
        notices.tell(
            db,
            site,
            [moderator],
            "held",
            now,
            files=files if fits else (),
            about=ConfirmationRequest(token),
            held=held,
            earlier=papers.by_key(db, held.replaces) if held.replaces else None,
            overlaps=shared,
            token=token,
            reminder=reminder,
        )
