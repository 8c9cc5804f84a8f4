"""Whether a finished submission needs a moderator, and publishing or holding it."""

from dataclasses import replace
from typing import Any

from gateway import notices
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
from gateway.errors import Problem
from gateway.message import attachments
from gateway.message.command import ParsedCommand
from gateway.message.topics import ConfirmationRequest, MissingPdf, OwnSubmission
from gateway.models.classifier import Judgement
from gateway.senders import confirmations, standing
from gateway.senders.confirmations import Confirmation, Question
from gateway.senders.standing import Standing
from gateway.site import Site
from gateway.store.database import Db
from gateway.submission import classifying, files_check
from gateway.submission.drafts import Draft

SHOWN_OVERLAPS = 5


def sent_before(db: Db, sender: str, draft: Draft) -> Held | Paper | None:
    """The very same thing, if this author has sent it already."""
    m, earlier = draft.metadata, draft.earlier
    for held in moderation.waiting(db, sender):
        was = held.content.metadata
        filed = replace(m, categories=m.categories or was.categories)
        terms = (held.embargo, held.note) == (draft.embargo, draft.note)
        if held.content.files == draft.files and was == filed and terms:
            return held
    if earlier:
        return earlier if (earlier.metadata, earlier.files) == (m, draft.files) else None
    versions = (v for key in people.owned(db, sender)[:50] for v in papers.history(db, key))
    sent = (m.title, m.abstract, draft.files)
    return next((v for v in versions if (v.title, v.abstract, v.files) == sent), None)


def supersede(db: Db, site: Site, sender: str, content: Content, earlier: Paper | None) -> None:
    """An author's second try takes the place of the one that still waits for a moderator."""
    for held in moderation.waiting(db, sender):
        was, now = held.content.metadata, content.metadata
        same_text = held.content.files == content.files and was.abstract == now.abstract
        if held.replaces == (earlier and earlier.key) and (
            earlier or same_text or was.title == now.title
        ):
            moderation.decide(db, site.files, held.number, "dropped")


def overlaps(db: Db, held: Held) -> list[Match]:
    """The other texts that a submission shares much with."""
    own = [held, *(moderation.versions_of(db, held.replaces) if held.replaces else ())]
    return [
        match
        for match in overlap.matches(db, held.content.sketch)
        if match.submission not in [version.number for version in own]
        and (match.paper is None or match.paper != held.replaces)
    ]


def reasons(db: Db, site: Site, held: Held, draft: Draft, judgement: Judgement) -> tuple[str, ...]:
    """Why a moderator should look. A new version is looked at only for what is new in it."""
    m, earlier = held.content.metadata, draft.earlier
    endorsed = standing.of(db, site, held.address) is Standing.ENDORSED
    rewritten = not earlier or (m.title, m.abstract) != (earlier.title, earlier.abstract)
    refiled = not earlier or m.categories[:1] != earlier.categories[:1]
    new_files = tuple(file for file in draft.files if not earlier or file not in earlier.files)
    known = overlap.matches(db, overlap.sketch_of(db, earlier.key)) if earlier else []
    copied, before = ({(o.paper, o.submission) for o in m} for m in (overlaps(db, held), known))
    found = {
        "first": not endorsed and not people.owned(db, held.address),
        judgement.screened or "": bool(judgement.screened) and rewritten,
        "category": judgement.disagrees and refiled and not judgement.screened,
        "overlap": bool(copied - before),
        "note": bool(held.note),
        "no_paper": draft.loses_paper,
        "program": files_check.has_program(new_files),
    }
    return tuple(reason for reason, applies in found.items() if applies)


def with_changes(current: Metadata, before: Metadata, after: Metadata) -> Metadata:
    """`current`, with the fields in which `after` differs from `before`."""
    changed = {name: value for name, value in vars(after).items() if value != getattr(before, name)}
    return replace(current, **changed)


def publish(db: Db, site: Site, submission: Held, now: int) -> Paper:
    if submission.replaces is None:
        id = numbering.next_id(db, site.settings.archive.numbering, now)
        paper = publishing.add(db, site.files, id, submission.content, now)
        people.add_owner(db, paper.key, submission.address)
        announcements.note(db, paper.key, "new", now)
        if submission.guessed:
            classifying.note_guess(db, paper)
    else:
        paper = _publish_version(db, site, submission, papers.by_key(db, submission.replaces), now)
    return publishing.amend(db, paper, now, corrected=True) if submission.filed else paper


def _publish_version(db: Db, site: Site, submission: Held, earlier: Paper, now: int) -> Paper:
    content = submission.content
    if earlier.state == "removed" or submission.address not in people.owners(db, earlier.key):
        raise Problem("moderation.version_lapsed", paper=earlier, number=submission.number)
    # What this version leaves alone, files or a field, may have been changed since it was made.
    before = submission.based_on or earlier.metadata
    mended = with_changes(earlier.metadata, before, content.metadata)
    older = {v.version: v.files for v in papers.history(db, earlier.key)[:-1]}
    if earlier.files and older.get(submission.follows) == content.files:
        sketch = overlap.with_same_text(db, earlier.key, mended.title, mended.abstract)
        content = replace(Content.of(earlier), sketch=sketch)
    content = replace(content, metadata=mended)
    paper = publishing.add_version(db, site.files, earlier, content, now)
    announcements.note(db, paper.key, "replace", now)
    notices.tell_owners(
        db, site, paper, "paper_changed", now, but=submission.address, event="replaced"
    )
    return paper


def tell_author(
    db: Db, site: Site, held: Held, template: str, status: str, now: int, **values: Any
) -> None:
    """A notice of what became of a submission, with the headers that scripts read in replies."""
    paper: Paper | None = values.get("paper")
    headers = {
        "X-Gateway-Command": "replace" if held.replaces else "put",
        "X-Gateway-Status": status,
    }
    headers |= {"X-Gateway-Paper": paper.versioned} if paper else {}
    own = OwnSubmission(held.number, held.category, values.get("question", ""))
    about = about_paper(paper) if paper else own
    notices.tell(
        db,
        site,
        [held.address],
        template,
        now,
        headers=headers,
        in_reply_to=held.message_id,
        about=about,
        held=held,
        **values,
    )


def about_paper(paper: Paper) -> MissingPdf | None:
    return MissingPdf(paper.id) if paper.pdf_chosen and not paper.pdf else None


def drop_versions(db: Db, site: Site, paper: Paper, now: int, *, by: str, only: str = "") -> None:
    """Drop a paper's held versions, or one owner's, and tell their authors."""
    for held in moderation.versions_of(db, paper.key):
        if only in ("", held.address):
            moderation.decide(db, site.files, held.number, "dropped")
            if held.address != by:
                tell_author(db, site, held, "version_dropped", "error", now, earlier=paper)


def end_embargoes(site: Site, now: int, db: Db) -> None:
    for held in moderation.released(db, now):
        if any(map(site.files.looks_damaged, held.content.files)):
            continue  # the operators are told, and it waits until the file is restored
        earlier = papers.by_key(db, held.replaces) if held.replaces else None
        try:
            paper = publish(db, site, held, now)
        except Problem:
            moderation.decide(db, site.files, held.number, "dropped")
            tell_author(db, site, held, "version_dropped", "error", now, earlier=earlier)
        else:
            moderation.decide(db, site.files, held.number, "approved")
            tell_author(db, site, held, "released", "ok", now, paper=paper)


def decision_token(db: Db, site: Site, number: int, moderator: str, now: int) -> str:
    approve = ParsedCommand("approve", str(number))
    return confirmations.issue(db, site, Confirmation(moderator, Question.DECISION, approve), now)


def call_moderators(
    db: Db, site: Site, held: Held, now: int, *, reminder: bool = False, only: str = ""
) -> None:
    """Send a held submission to its moderators, each with a token of their own.

    A reminder goes to the general moderators too. It has no files, and nor has the notice for
    `only` one moderator, whose mailbox refused them.
    """
    settings, files = site.settings, held.content.files
    fits = not (reminder or only) and attachments.fits(
        [f.size for f in files], settings.limits.reply_bytes
    )
    moderators = settings.moderators_of(held.category) + settings.general_moderators * reminder
    shared = [
        (papers.by_key(db, match.paper) if match.paper else match.submission, match.share)
        for match in overlaps(db, held)[:SHOWN_OVERLAPS]
    ]
    for moderator in [only] if only else dict.fromkeys(moderators):
        token = decision_token(db, site, held.number, moderator, now)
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
