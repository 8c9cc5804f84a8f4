"""`put` and `replace`: from a mail to a submission that its author stands behind."""

import re
from collections import Counter
from dataclasses import replace

from gateway.archive.papers import Paper
from gateway.commands import admitting, dispatch, drafts, pending, uploads
from gateway.commands.arguments import INSTALMENT, LATEST
from gateway.commands.confirming import first_word
from gateway.commands.drafts import Draft
from gateway.commands.request import Order, Replies, Reply, Request
from gateway.commands.table import Who, command, stage
from gateway.errors import Problem
from gateway.message import fields
from gateway.message.signatures import unsigned
from gateway.models.classifier import Guess

CHOICES = 3
_PICTURES = (".png", ".jpg", ".jpeg", ".gif", ".svg", ".webp", ".bmp")


@command("put", INSTALMENT, who=Who.PROVEN, takes_files=True, asks_itself=True)
def put(request: Request, instalment: tuple[int, int] | None) -> Reply:
    """Submit the attached paper."""
    return _submit(request, None, instalment)


@command(
    "replace",
    LATEST,
    INSTALMENT,
    example="2701.00001",
    who=Who.OWNER,
    takes_files=True,
    asks_itself=True,
)
def replace_(request: Request, paper: Paper, instalment: tuple[int, int] | None) -> Reply:
    """Add a new version, with new files, new fields or both. Earlier versions stay."""
    arguments = f"{paper.id} {instalment[0]}/{instalment[1]}" if instalment else paper.id
    request = replace(request, order=replace(request.order, arguments=arguments))
    return _submit(request, paper, instalment)


def _submit(request: Request, earlier: Paper | None, instalment: tuple[int, int] | None) -> Reply:
    if instalment:
        if not request.certain:
            return _confirm(request, earlier, ())
        number, total = instalment
        line = f"replace {earlier.id}" if earlier else "put"
        orders = pending.collect(request, f"{line} {total}", number, total)
        if len(orders) < total:
            return Reply(
                "instalment",
                number=number,
                total=total,
                orders=orders,
                line=line,
                days=pending.DAYS,
            )
        request = replace(request, order=_merged(request, list(orders.values()), earlier))

    draft = _complete(drafts.gather(request, earlier), earlier)
    judgement = drafts.judge(request, draft.metadata)
    unsure = not (draft.metadata.categories or judgement.sure or judgement.screened)
    choices = judgement.ranked[:CHOICES] if unsure else ()
    unseen = draft.read and not request.order.shown
    order = replace(request.order, choices=tuple(guess.name for guess in choices))
    if not request.proven:
        # Nothing of a stranger's text is sent back, so what was read is shown after this step.
        return _confirm(
            request if unseen else replace(request, order=order), earlier, () if unseen else choices
        )
    if unseen or unsure or instalment or not request.certain:
        request = replace(request, order=replace(order, shown=True))
        values = {"draft": draft, "choices": choices, "judgement": judgement}
        return pending.ask(request, "review", "review", paper=earlier, **values)
    return admitting.admit(request, draft, judgement, earlier)


def _confirm(request: Request, earlier: Paper | None, choices: tuple[Guess, ...]) -> Reply:
    sent = request.order.files
    return pending.ask(request, "confirm_put", "review", paper=earlier, choices=choices, sent=sent)


def _complete(draft: Draft, earlier: Paper | None) -> Draft:
    """Pictures alone are what a forgotten attachment looks like, beside a signature's logo."""
    if not draft.files and earlier and earlier.state == "public":
        draft = replace(draft, files=earlier.files)
    elif all(file.name.lower().endswith(_PICTURES) for file in draft.files):
        raise Problem("submissions.no_files", earlier=earlier, pictures=bool(draft.files))
    if draft.missing:
        raise Problem("submissions.missing_fields", missing=draft.missing, reading=draft.reading)
    return draft


def _merged(request: Request, orders: list[Order], earlier: Paper | None) -> Order:
    """Several mails' orders as one. The fields are those of the first mail that has any."""
    files = tuple(dict.fromkeys(file for order in orders for file in order.files or ()))
    files = uploads.joined(request.bench, request.site.files, files)
    for name, count in Counter(file.name for file in files).items():
        if count > 1:
            raise Problem("submissions.same_name", name=name)
    first = next((order for order in orders if fields.parse(order.text).values), orders[0])
    return replace(first, arguments=earlier.id if earlier else "", files=files)


@stage("review")
def _on_review(request: Request, answer: str) -> Replies | None:
    """A "yes" or a category publishes. Corrections are shown again, unless "yes" heads them."""
    order, agreed = request.order, first_word(answer) == "yes"
    said = unsigned(re.sub(r"(?i)^\W*yes\b\W*|\n[^\w\n]*yes[^\w\n]*$", "", answer))
    opening = said.partition("\n")[0]
    written = fields.parse(said).values or _pick(request, opening, agreed)
    if request.bench.raw:  # other files: these cannot be what the author agrees to
        return None
    if agreed and not written and first_word(opening) == "but":
        return None
    if not agreed and not (written and (order.shown or order.choices)):
        return None
    if agreed and order.choices:
        written = {"categories": order.choices[0]} | written
    settled = written.keys() <= {"categories"} or (agreed and bool(fields.parse(opening).values))
    corrections = tuple((dict(order.corrections) | written).items())
    order = replace(order, corrections=corrections, guessed=not settled)
    return dispatch.perform(replace(request, order=order, confirmed=settled))


def _pick(request: Request, line: str, agreed: bool) -> dict[str, str]:
    """The categories that a line chooses. Without a "yes", "Why hep-th?" chooses none."""
    taxonomy, line = request.settings.taxonomy, re.sub(r"(?i),? please", "", line).strip(" .")
    numbered = {str(n): [code] for n, code in enumerate(request.order.choices, 1)}
    codes = numbered.get(line) or taxonomy.named_in(line)
    plain = taxonomy.lookup(line) or len(codes) == len(line.split())
    doubted = re.search(r"(?i)\?|\bnot\b", line)
    return {"categories": " ".join(codes)} if codes and (agreed or plain) and not doubted else {}
