"""`classify` and `referee`: trying a draft, which is neither kept nor published."""

import secrets
from dataclasses import replace

from gateway.archive import referee
from gateway.archive.metadata import LONGEST
from gateway.commands import drafts
from gateway.commands.drafts import Draft
from gateway.commands.request import Reply, Request
from gateway.commands.table import command
from gateway.errors import Problem


def _draft(request: Request) -> Draft:
    """As for `put`, but any part will do, and so will plain text in the body."""
    draft = drafts.gather(request)
    if draft.metadata.title or draft.metadata.abstract:
        return draft
    text = draft.reading.text or request.order.text.strip().removeprefix(request.order.command)
    if not text.strip():
        raise Problem("submissions.no_draft", command=request.order.command)
    return replace(draft, metadata=replace(draft.metadata, abstract=text[: LONGEST["abstract"]]))


@command("classify", takes_files=True)
def classify(request: Request) -> Reply:
    """See where a draft, sent as for put, would be filed."""
    return Reply("classified", judgement=drafts.judge(request, _draft(request).metadata))


@command("referee", takes_files=True)
def referee_(request: Request) -> Reply:
    """Try a draft on the keyword referee, a parody of peer review."""
    manuscript = _draft(request).manuscript
    verdict = referee.review(request.db, request.settings, manuscript, secrets.randbits(32))
    return Reply("refereed", verdict=verdict)
