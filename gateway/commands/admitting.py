"""What becomes of a finished submission: published, held for a moderator, or refereed out."""

import secrets
from dataclasses import replace
from difflib import SequenceMatcher

from gateway.archive import announcements, moderation, overlap, papers, people, publishing, referee
from gateway.archive.moderation import Held
from gateway.archive.papers import Paper
from gateway.archive.publishing import Content
from gateway.commands import drafts, notices, parcels, pending
from gateway.commands.drafts import Draft
from gateway.commands.request import Order, Reply, Request
from gateway.config import DAY
from gateway.errors import Problem
from gateway.models.classifier import Judgement
from gateway.site import Site
from gateway.store.database import Db

DECISION_DAYS = 60
SHOWN_OVERLAPS = 5


def admit(request: Request, draft: Draft, judgement: Judgement, earlier: Paper | None) -> Reply:
    db, site, now = request.db, request.site, request.now
    if repeated := _repeated(request, draft, earlier):
        return repeated
    classified = not draft.metadata.categories
    if classified:
        draft = replace(
            draft, metadata=replace(draft.metadata, categories=(judgement.ranked[0].name,))
        )
    content = drafts.content(request, draft)
    _supersede(request, content, earlier)
    matches = [
        m for m in overlap.matches(db, content.sketch) if not earlier or m.key != earlier.key
    ]
    refused = [m for m in matches if m.key < 0 and moderation.decision(db, -m.key) == "rejected"]
    matches = [match for match in matches if match not in refused][:SHOWN_OVERLAPS]
    held = Held(
        request.sender,
        now,
        content,
        _reasons(request, content, judgement, earlier, bool(matches)),
        replaces=earlier.key if earlier else None,
        based_on=earlier.metadata if earlier else None,
        suggested=tuple(guess.name for guess in judgement.ranked[:3]),
        overlaps=tuple((match.key, match.share) for match in matches),
        message_id=request.message_id,
    )
    if request.settings.referee.enforce and not earlier:
        if refused:
            raise Problem("submissions.resubmitted", number=-refused[0].key)
        verdict = referee.review(db, request.settings, draft.manuscript, secrets.randbits(32))
        referee.record(db, verdict, request.sender, now)
        if verdict.rejected:
            held = moderation.refuse(db, site.files, replace(held, reasons=("referee",)))
            return Reply(
                "refereed_out", status="error", about="verdict", verdict=verdict, held=held
            )
    if held.reasons:
        held = moderation.hold(db, site.files, held)
        call_moderators(db, site, held, now)
        return Reply("held", status="held", held=held, paper=earlier)
    paper = publish(db, site, held, now)
    read = draft.reading.title
    retitled = (
        read if earlier and paper.title == earlier.title and _differ(read, paper.title) else ""
    )
    return Reply(
        "accepted",
        paper=paper,
        judgement=judgement,
        again=False,
        classified=classified,
        retitled=retitled,
    )


def _differ(read: str, title: str) -> bool:
    return bool(read) and SequenceMatcher(None, read.lower(), title.lower()).ratio() < 0.9


def _supersede(request: Request, content: Content, earlier: Paper | None) -> None:
    """An author's second try takes the place of the one that still waits for a moderator."""
    db, store = request.db, request.site.files
    if earlier:
        return moderation.drop_versions(db, store, earlier.key)
    for held in moderation.waiting(db, request.sender):
        was, now = held.content.metadata, content.metadata
        same_text = held.content.files == content.files and was.abstract == now.abstract
        if not held.replaces and (same_text or was.title == now.title):
            moderation.decide(db, store, held.number, "dropped")
    return None


def _repeated(request: Request, draft: Draft, earlier: Paper | None) -> Reply | None:
    """The same answer as before, if this author has sent the very same thing already."""
    m = draft.metadata
    for held in moderation.waiting(request.db, request.sender):
        was = held.content.metadata
        if held.content.files == draft.files and was == replace(
            m, categories=m.categories or was.categories
        ):
            return Reply("held", status="held", held=held, paper=earlier)
    if earlier:
        same = [earlier] if (earlier.metadata, earlier.files) == (m, draft.files) else []
    else:
        recent = people.owned(request.db, request.sender)[:50]
        versions = (version for key in recent for version in papers.history(request.db, key))
        same = [
            v
            for v in versions
            if (v.title, v.abstract, v.files) == (m.title, m.abstract, draft.files)
        ]
    return Reply("accepted", paper=same[0], again=True) if same else None


def _reasons(
    request: Request, content: Content, judgement: Judgement, earlier: Paper | None, overlaps: bool
) -> tuple[str, ...]:
    """Why a moderator should look. A new version is looked at only for what is new in it."""
    m = content.metadata
    domain = "." + request.sender.rpartition("@")[2]
    endorsed = any(domain.endswith(f".{d}") for d in request.settings.archive.endorsed_domains)
    rewritten = not earlier or (m.title, m.abstract) != (earlier.title, earlier.abstract)
    refiled = not earlier or m.categories[:1] != earlier.categories[:1]
    reasons = {
        "first": not endorsed and not people.owned(request.db, request.sender),
        judgement.screened or "": bool(judgement.screened) and rewritten,
        "category": judgement.disagrees and refiled and not judgement.screened,
        "overlap": overlaps and rewritten,
    }
    return tuple(reason for reason, applies in reasons.items() if applies)


def publish(db: Db, site: Site, submission: Held, now: int) -> Paper:
    if submission.replaces is None:
        paper = publishing.add(db, site.files, papers.next_id(db, now), submission.content, now)
        people.add_owner(db, paper.key, submission.address)
        announcements.note(db, paper.key, "new", now)
        return paper
    earlier, content = papers.by_key(db, submission.replaces), submission.content
    # These make no version, and may have been changed while this one was held.
    meanwhile = {
        name: getattr(earlier, name)
        for name in ("categories", "journal_ref", "doi")
        if getattr(content.metadata, name) == getattr(submission.based_on, name)
    }
    content = replace(content, metadata=replace(content.metadata, **meanwhile))
    paper = publishing.add_version(db, site.files, earlier, content, now)
    announcements.note(db, paper.key, "replace", now)
    notices.tell_owners(db, site, paper, "replaced", now, but=submission.address)
    return paper


def call_moderators(db: Db, site: Site, held: Held, now: int, *, reminder: bool = False) -> None:
    """Send a held submission to its moderators, each with a token of their own."""
    files = held.content.files
    fits = parcels.fits([file.size for file in files], site.settings.limits.reply_bytes)
    overlaps = [
        (papers.by_key(db, key) if key > 0 else -key, share) for key, share in held.overlaps
    ]
    order = Order("approve", str(held.number), stage="decision")
    for moderator in site.settings.moderators_of(held.category):
        notices.tell(
            db,
            site,
            [moderator],
            "held",
            now,
            files=files if fits else (),
            held=held,
            earlier=papers.by_key(db, held.replaces) if held.replaces else None,
            overlaps=overlaps,
            token=pending.issue(db, moderator, order, now + DECISION_DAYS * DAY),
            reminder=reminder,
        )
