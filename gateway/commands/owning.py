"""What owners do to a published paper, short of a new text."""

import re
from dataclasses import replace

from gateway import notices
from gateway.archive import announcements, corrections, papers, people, publishing, removal
from gateway.archive.corrections import Correction
from gateway.archive.metadata import LONGEST, MAX_CATEGORIES, doi_in
from gateway.archive.moderation import Held
from gateway.archive.papers import Paper
from gateway.commands.arguments import CATEGORY, LATEST, WHOLE_PAPER, rest, several
from gateway.commands.registry import Body, Confirm, Who, command
from gateway.commands.request import Reply, Request, Task
from gateway.errors import Problem
from gateway.identifiers import PaperId
from gateway.models.classifier import Judgement
from gateway.senders.confirmations import Upload
from gateway.submission import classifying, drafts, licensing, screening
from gateway.submission.drafts import Draft
from gateway.submission.preparer import Preparer

_DOI = re.compile(r"(?i)(?:\bdoi:? )?\S*?\b10\.\d{4,9}(?:/|%2f)\S+")


@command(
    "withdraw",
    WHOLE_PAPER,
    rest("REASON"),
    example="2701.00001 Lemma 3 is false",
    who=Who.OWNER,
    confirm=Confirm.ALWAYS,
)
def withdraw(request: Request, paper: Paper, reason: str) -> Reply:
    """Mark a paper as withdrawn. Its earlier versions stay available."""
    db, store, now = request.db, request.site.files, request.now
    # Approving a held version must not undo the withdrawal.
    screening.drop_versions(db, request.site, paper, now, by=request.sender)
    if re.match(r"(?:entirely(?:[,.;:!] .*)?|completely)\W*$", reason, re.I):
        if not announcements.unannounced(db, paper.key):
            raise Problem("requests.already_announced", paper=paper)
        notices.recall(db, request.site, papers.history(db, paper.key), now)
        paper = removal.remove(db, store, paper, "", now)
    elif not reason:
        raise Problem("requests.no_reason", example=f"withdraw {paper.id} Lemma 3 is false")
    elif paper.state == "withdrawn":
        raise Problem("requests.already_withdrawn", paper=paper)
    else:
        paper = publishing.withdraw(db, store, paper, reason, now)
        announcements.note(db, paper.key, "replace", now)
    return changed(request, paper, paper.state)


async def _mended(work: Preparer, task: Task, id: PaperId) -> tuple[Draft, Judgement]:
    paper = await work.database.read(lambda db: papers.find(db, id, task.now))
    draft = await drafts.gather(work, task.parsed, Upload(), task.now, paper)
    if draft.files or set(draft.given) - LONGEST.keys():
        raise Problem("requests.only_metadata", paper=paper)
    return draft, await classifying.judge(work, draft.metadata, ())


@command(
    "correct", WHOLE_PAPER, example="2701.00001", who=Who.STEWARD, body=Body.FIELDS, prepare=_mended
)
def correct(request: Request, paper: Paper) -> Reply:
    """Mend the fields in the body, with no new version. An owner can until it is announced."""
    db, site, now = request.db, request.site, request.now
    draft, judgement = request.prepared
    mended = screening.with_changes(paper.metadata, draft.earlier.metadata, draft.metadata)
    if not (names := corrections.differences(paper.metadata, mended)):
        raise Problem("requests.no_correction", paper=paper)
    if request.sender not in people.owners(db, paper.key):
        licensing.refuse_change(paper.metadata, mended)
    if not (by_moderator := request.moderates(paper.categories)):
        held = Held(request.sender, now, draft.content(""), (), replaces=paper.key)
        if not announcements.unannounced(db, paper.key):
            raise Problem("requests.correct_too_late", paper=paper)
        if screening.reasons(db, site, held, draft, judgement):
            raise Problem("requests.correct_needs_moderator", paper=paper)
    correction = Correction(paper.version, now, by_moderator, names)
    paper = corrections.correct(db, site.files, paper, mended, draft.sketch, correction)
    notices.tell_owners(db, site, paper, "corrected", now, but=request.sender, fields=names)
    return Reply("corrected", paper=paper, fields=names, metadata=paper.metadata)


@command("cross", LATEST, several(CATEGORY), example="2701.00001 math.AG", who=Who.STEWARD)
def cross(request: Request, paper: Paper, categories: list[str]) -> Reply:
    """List a paper in another category too."""
    added = [code for code in dict.fromkeys(categories) if code not in paper.categories]
    if not added:
        return Reply("changed", paper=paper, event="refiled")
    if len(paper.categories) + len(added) > MAX_CATEGORIES:
        raise Problem("submissions.many_categories", most=MAX_CATEGORIES)
    return refile(request, paper, (*paper.categories, *added))


def refile(
    request: Request, paper: Paper, categories: tuple[str, ...], *, corrected: bool = False
) -> Reply:
    """Set a paper's categories. Readers of those that are new to it hear of it as a cross-list."""
    for code in set(categories) - set(paper.categories):
        announcements.note(request.db, paper.key, "cross", request.now, code)
    paper = replace(paper, categories=categories)
    paper = publishing.amend(request.db, paper, request.now, corrected=corrected)
    return changed(request, paper, "refiled")


@command(
    "published",
    LATEST,
    rest("REFERENCE"),
    example="2701.00001 Phys. Rev. D 115 (2027) 044001",
    who=Who.STEWARD,
)
def published(request: Request, paper: Paper, reference: str) -> Reply:
    """Add a journal reference, a DOI or both. This makes no new version."""
    if not reference or len(reference) > LONGEST["journal_ref"]:
        raise Problem("requests.no_reference", paper=paper, most=LONGEST["journal_ref"])
    dois = _DOI.findall(reference)
    journal = re.sub(r"^(?:in |journal-ref: ?)", "", _DOI.sub("", reference), flags=re.I)
    journal = " ".join(journal.replace("()", "").split()).strip(" ,;")
    paper = replace(
        paper,
        journal_ref=journal if journal.strip(".") else paper.journal_ref,
        doi=doi_in(" ".join(dois)) if dois else paper.doi,
    )
    return changed(request, publishing.amend(request.db, paper, request.now), "published")


def changed(request: Request, paper: Paper, event: str) -> Reply:
    """Report a change to whoever made it, and to the paper's other owners."""
    db, site, now = request.db, request.site, request.now
    notices.tell_owners(db, site, paper, "paper_changed", now, but=request.sender, event=event)
    return Reply("changed", paper=paper, event=event, reason=paper.withdrawal or paper.notice)
