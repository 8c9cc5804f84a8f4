"""What becomes of a submission that its author stands behind."""

from dataclasses import dataclass, replace
from difflib import SequenceMatcher

from gateway.archive import moderation, referee
from gateway.archive.moderation import Held
from gateway.archive.papers import Paper
from gateway.commands.request import Reply, Request, Status
from gateway.errors import Problem
from gateway.message.command import ParsedCommand
from gateway.message.topics import OwnSubmission, RefereeVerdict
from gateway.models.classifier import Judgement
from gateway.models.referee import Verdict
from gateway.senders import confirmations, rate_limits
from gateway.senders.confirmations import Upload
from gateway.submission import screening
from gateway.submission.drafts import Draft

CHOICES = 3


@dataclass(frozen=True)
class Submission:
    """What `put`, `replace` and `attach` have prepared."""

    parsed: ParsedCommand
    upload: Upload
    draft: Draft
    judgement: Judgement
    verdict: Verdict | None  # of the keyword referee, where it is enforced


def admit(request: Request, submission: Submission) -> Reply:
    """Publish it, hold it for a moderator, or let the referee reject it."""
    db, site, now, sender = request.db, request.site, request.now, request.sender
    draft, judgement, earlier = submission.draft, submission.judgement, submission.draft.earlier
    if isinstance(same := screening.sent_before(db, sender, draft), Held):
        return _held(same, earlier)
    if same:
        return Reply("accepted", paper=same, again=True)
    best = tuple(guess.name for guess in judgement.ranked[:CHOICES])
    filed = replace(draft.metadata, categories=draft.metadata.categories or best[:1])
    content = replace(draft, metadata=filed).content(site.settings.archive.prefix)
    if (mends := submission.upload.mends) and moderation.get(db, mends.number):
        moderation.decide(db, site.files, mends.number, "dropped")
    screening.supersede(db, site, sender, content, earlier)
    held = Held(sender, now, content, (), suggested=best, message_id=request.message.message_id)
    held = replace(held, embargo=draft.embargo, note=draft.note, unused=draft.unused[:50])
    chosen = draft.metadata.categories not in ((), submission.upload.choices)
    held = replace(held, guessed=not chosen)
    if earlier:
        held = replace(
            held, replaces=earlier.key, based_on=earlier.metadata, follows=earlier.version
        )
    if verdict := submission.verdict:
        for match in screening.overlaps(db, held):
            if match.submission and moderation.decision(db, match.submission) == "rejected":
                raise Problem("submissions.resubmitted", number=match.submission)
        referee.record(db, verdict, sender, now)
        if verdict.rejected:
            held = moderation.refuse(db, site.files, replace(held, reasons=("referee",)))
            about = RefereeVerdict()
            return Reply(
                "refereed_out", status=Status.ERROR, about=about, verdict=verdict, held=held
            )
    held = replace(held, reasons=screening.reasons(db, site, held, draft, judgement))
    if held.reasons or held.embargo:
        if held.reasons and moderation.taken_by(db, sender)[0] >= rate_limits.most_held(site):
            raise Problem("submissions.many_held", most=rate_limits.most_held(site))
        confirmations.check_room(db, site, sender, 0)
        held = moderation.hold(db, site.files, held)
        if held.reasons:
            screening.call_moderators(db, site, held, now)
        return _held(held, earlier)
    paper, read = screening.publish(db, site, held, now), draft.reading.title
    differs = SequenceMatcher(None, read.lower(), paper.title.lower()).ratio() < 0.9
    return Reply(
        "accepted",
        paper=paper,
        judgement=judgement,
        about=screening.about_paper(paper),
        again=False,
        classified=held.guessed,
        retitled=read if earlier and paper.title == earlier.title and differs else "",
    )


def _held(held: Held, earlier: Paper | None) -> Reply:
    template = "held" if held.reasons else "embargoed"
    about = OwnSubmission(held.number, held.category)
    return Reply(template, status=Status.HELD, about=about, held=held, paper=earlier)
