"""`put` and `replace`: from a mail to a submission that its author stands behind."""

from collections import Counter
from dataclasses import replace

from gateway.archive import papers
from gateway.archive.papers import Paper
from gateway.commands import admitting, dispatch, drafts, pending, uploads
from gateway.commands.arguments import INSTALMENT, LATEST
from gateway.commands.confirming import first_word
from gateway.commands.request import Order, Replies, Reply, Request
from gateway.commands.table import Who, command, stage
from gateway.documents import fields
from gateway.errors import Problem
from gateway.store.files import File

CHOICES = 3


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
            return _confirm(request, earlier)
        orders = pending.collect(request, *instalment)
        if len(orders) < instalment[1]:
            awaited = [n for n in range(1, instalment[1] + 1) if n not in orders]
            line = request.order.line.rpartition(" ")[0]
            return Reply(
                "instalment", instalment=instalment, awaited=awaited, line=line, days=pending.DAYS
            )
        request = replace(request, order=_merged(request, list(orders.values()), earlier))

    draft = drafts.gather(request, earlier)
    if not draft.files:
        kept = _last_files(request, earlier) if earlier else ()
        if not kept:
            raise Problem("submissions.no_files")
        draft = replace(draft, files=kept)
    if draft.missing:
        raise Problem("submissions.missing_fields", missing=draft.missing, reading=draft.reading)

    judgement = drafts.judge(request, draft.metadata)
    order = request.order
    unsure = not (draft.metadata.categories or judgement.sure or judgement.screened)
    choices = judgement.ranked[:CHOICES] if unsure else ()
    order = replace(order, choices=tuple(guess.name for guess in choices))
    if not request.proven:
        # Nothing of a stranger's text is sent back, so what was read is shown after this step.
        shown = None if draft.read else draft.metadata
        request = replace(request, order=replace(order, shown=shown))
        return _confirm(request, earlier, "review" if shown else "yes", choices=shown and choices)
    if draft.read or unsure or not request.certain:
        request = replace(request, order=replace(order, shown=draft.metadata))
        return pending.ask(
            request,
            "review",
            "review",
            paper=earlier,
            draft=draft,
            choices=choices,
            judgement=judgement,
        )
    return admitting.admit(request, draft, judgement, earlier)


def _confirm(
    request: Request, earlier: Paper | None, stage: str = "yes", **values: object
) -> Reply:
    values = {"choices": (), "sent": request.order.files} | values
    return pending.ask(request, "confirm_put", stage, paper=earlier, **values)


def _last_files(request: Request, paper: Paper) -> tuple[File, ...]:
    """The files of the latest version that has any: a withdrawal has none."""
    versions = reversed(papers.history(request.db, paper.key))
    return next((version.files for version in versions if version.files), ())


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
    """A "yes" or a category publishes. Corrected fields without a "yes" are shown again."""
    order, taxonomy = request.order, request.settings.taxonomy
    assert order.shown
    written = fields.parse(answer).values
    shown = drafts.amended(order.shown, written, taxonomy)
    line = answer.strip().partition("\n")[0].strip(" .!")
    agreed = first_word(line) == "yes"
    said = line[line.lower().index("yes") + 3 :].strip(" ,:") if agreed else line
    numbered = {str(n): code for n, code in enumerate(order.choices, 1)}
    picked = numbered.get(said) or taxonomy.lookup(said)
    if picked:
        shown = replace(shown, categories=(taxonomy.category(picked), *shown.categories[1:]))
    elif agreed and not shown.categories:
        shown = replace(shown, categories=order.choices[:1])
    elif not agreed and not written:
        return None
    settled = agreed or not written.keys() - {"categories"}
    order = replace(order, shown=shown, guessed=not settled)
    return dispatch.perform(replace(request, order=order, confirmed=settled))
