"""`subscribe` and `cancel`."""

import re
from dataclasses import replace
from functools import partial

from gateway.archive import mailing_options, papers, people, search, subscriptions
from gateway.archive.subscriptions import CITES, CITES_MINE, EVERYTHING
from gateway.commands.arguments import CHOICE, ID, Argument, Misfit, Words, optional, several
from gateway.commands.registry import FOLLOW_UPS, Body, Confirm, Who, command
from gateway.commands.request import Reply, Request, Task
from gateway.config import Settings
from gateway.errors import Problem
from gateway.message.authentication import Trust
from gateway.message.signatures import is_courtesy
from gateway.message.topics import OwnSubmission, RefusedCorrection
from gateway.store.database import Db
from gateway.submission.preparer import Preparer
from gateway.taxonomy import group_of, within
from gateway.tokens import TOKEN, token_in

MAX_CHOICES = 200
MAX_SEARCHES = 20
REPORTS = "reports"
_SEARCH = re.compile(r"(author|find): ?(.+)", re.I)
_EDIT = re.compile(r"^[ \t]*(?:please )?(add|del)[ \t:]+(\S.{0,300})$", re.I)
_OPTION = re.compile(r"(?:(daily|weekly)|top[ :]*(all|[0-9]{1,6}))(?:,? please)?", re.I)


def option_in(line: str) -> str:
    """ "daily", "weekly", "top N" or "top all", if that is what a line says."""
    found = _OPTION.fullmatch(line.strip(" \t.!\"'“”"))
    return (found[1] or f"top {found[2]}").lower() if found else ""


def _take_choice(words: Words, settings: Settings) -> str:
    for count in (1, 2):
        if option := option_in(" ".join(words[:count])):
            del words[:count]
            return option
    if words and words[0].lower().startswith(CITES):
        cited = words.pop(0)[len(CITES) :] or (words.pop(0) if words else "")
        return CITES + cited.rstrip(".")
    if words and (words[0].lower() in (EVERYTHING, REPORTS) or TOKEN.fullmatch(words[0])):
        return words.pop(0).lower()
    text: str = CHOICE.take(words, settings)
    return text


def _take_choices(words: Words, settings: Settings) -> list[str]:
    """Categories; or one search, which takes the whole line."""
    if found := _SEARCH.fullmatch(" ".join(words)):
        words.clear()
        return [f"{found[1].lower()}:{found[2]}"]
    choices: list[str] = several(Argument("", _take_choice)).take(words, settings)
    return choices


def _resolve(request: Task, written: list[str]) -> list[str]:
    choices = []
    for text in written:
        if TOKEN.fullmatch(text):  # a valid one never gets here
            raise Problem("requests.unknown_stop_token")
        if _SEARCH.fullmatch(text):
            search.check(subscriptions.query_of(text))
        elif text not in (EVERYTHING, REPORTS) and not (option_in(text) or text.startswith(CITES)):
            text = request.settings.taxonomy.choice(text)
        choices.append(text)
    return choices


def edits(body: str, settings: Settings) -> list[tuple[str, str]]:
    """The body's lines `add X` and `del X`, its options, and lines of nothing but categories."""
    found = []
    for line in body.split("\n"):
        words = re.findall(r"[^\s,;]+", line[:400])
        if (edit := _EDIT.match(line)) and edit[2].split()[0].lower() not in ("me", "my", "us"):
            found.append((edit[1].lower(), edit[2]))
        elif words and all(word in settings.taxonomy.names for word in words):
            found.append(("", line))
        elif option_in(line):
            found.append(("add", option_in(line)))
        elif len(words) == 2 and words[0].lower() == "top":
            found.append(("add", "top 0"))  # which is refused, with the right form
    return found


def is_edit(line: str, settings: Settings) -> bool:
    """Whether a line can only be meant for `subscribe`."""
    return any(verb for verb, _ in edits(line, settings))


def _changes(verb: str, request: Task, written: list[str] | None) -> list[tuple[str, str]]:
    """What the command's line and the body add and delete."""
    choices = _resolve(request, written or [])
    lines = edits(request.parsed.text, request.settings)
    if len(lines) > MAX_CHOICES:
        raise Problem("requests.many_choices", most=MAX_CHOICES, searches=MAX_SEARCHES)
    # The router's guess at the categories would undo what the lines say exactly.
    changes = [] if lines and request.parsed.guessed else [(verb, choice) for choice in choices]
    for edit, text in lines:
        words = text.split()
        try:
            written = _take_choices(words, request.settings)
        except Misfit:
            written = [text]
        changes += [(edit or verb, choice) for choice in _resolve(request, written)]
    if not changes and request.parsed.category:
        changes = [(verb, request.settings.taxonomy.choice(request.parsed.category))]
    return changes


def _choices(verb: str) -> Argument:
    take = optional(Argument("", _take_choices)).take
    return Argument("[CATEGORY…]", take, complete=partial(_changes, verb))


async def _unused_lines(work: Preparer, task: Task, changes: object) -> tuple[str, ...]:
    lines = [] if task.parsed.guessed else task.parsed.text.split("\n")[:MAX_CHOICES]
    return tuple(line for line in lines if not (is_courtesy(line) or edits(line, task.settings)))


@command(
    "subscribe",
    _choices("add"),
    example="hep-th math.AG",
    who=Who.PROVEN,
    body=Body.OWN_TEXT,
    prepare=_unused_lines,
)
def subscribe(request: Request, changes: list[tuple[str, str]]) -> Reply:
    """Get the daily mailing: of these categories, or of everything."""
    subscriptions.resume(request.db, request.sender)
    only_options = all(option_in(choice) for _, choice in changes)
    if only_options and not subscriptions.choices(request.db, request.sender):
        changes = [*changes, ("add", EVERYTHING)]
    return _apply(request, changes, request.prepared)


def cancel_by_button(db: Db, subject: str) -> bool:
    """A mail program's unsubscribe button marks its mail as automatic, so that gets no reply."""
    token = token_in(subject) if subject.lower().startswith("cancel ") else None
    if stopped := token and subscriptions.stopped_by(db, token):
        subscriptions.stop(db, *stopped)
    return bool(stopped)


def _list_to_stop(db: Db, task: Task) -> Task:
    """A stop token, or a reply to a mailing or report, speaks for the address that got it."""
    parsed, parent = task.parsed, task.thread.parent
    is_bare = task.message.prefixed and "unsubscribe" not in task.message.fresh.lower()
    about = parent.about if parent and is_bare and not parsed.arguments else None
    if isinstance(about, OwnSubmission | RefusedCorrection):  # "cancel" means the paper
        return FOLLOW_UPS[type(about)](db, task, about)
    if token := token_in(parsed.arguments):
        stopped = subscriptions.stopped_by(db, token)
    else:
        if task.thread.signed and parent and parent.kind in ("daily", REPORTS):
            stopped = parent.to, parent.kind
        else:
            stopped = subscriptions.stopped_by(db, token_in(task.message.text) or "")
        if not stopped or parsed.arguments.lower() not in ("", stopped[1]):
            return task
        # A subscriber who answers a mailing that a colleague passed on means their own. If the
        # mail is unproven, heeding that would tell a forger whether its From subscribes.
        passed_on = task.proven and stopped[0] != task.sender
        if edits(parsed.text, task.settings) or (
            passed_on and subscriptions.choices(db, task.sender)
        ):
            return task
    if not stopped:
        return task
    parsed = replace(parsed, arguments=REPORTS * (stopped[1] == REPORTS), text="", category="")
    return replace(task, sender=stopped[0], trust=Trust.PROVEN, parsed=parsed)


@command(
    "cancel",
    _choices("del"),
    example="hep-th",
    who=Who.PROVEN,
    confirm=Confirm.IF_UNPROVEN,
    body=Body.OWN_TEXT,
    aliases=("unsubscribe",),
    bare_aliases=("stop",),
    takes_line=edits,
    past_limit=True,
    in_context=_list_to_stop,
)
def cancel(request: Request, changes: list[tuple[str, str]]) -> Reply:
    """Stop the daily mailing, or part of it. "cancel reports" stops an author's reports."""
    # "Cancel weekly" names the mailing, and does not ask for a daily one.
    changes = [change for change in changes if change not in (("del", "daily"), ("del", "weekly"))]
    return _apply(request, changes or [("del", EVERYTHING)])


def _apply(request: Request, changes: list[tuple[str, str]], unused: tuple[str, ...] = ()) -> Reply:
    db, address = request.db, request.sender
    chosen = subscriptions.choices(db, address)
    reports = None
    for verb, choice in changes:
        if choice == REPORTS:
            reports = verb == "add"
            people.want_reports(db, address, reports)
        elif option_in(choice):
            _set_option(request, choice, verb == "add")
        elif choice.startswith(CITES):
            alert = _alert(request, choice.removeprefix(CITES), chosen)
            chosen = [other for other in chosen if other != alert] + [alert] * (verb == "add")
        else:
            chosen = (
                [*chosen, choice] if verb == "add" else _without(chosen, choice, request.settings)
            )
    chosen = list(dict.fromkeys(chosen))
    searches = sum(bool(_SEARCH.fullmatch(choice)) for choice in chosen)
    if len(chosen) > MAX_CHOICES or searches > MAX_SEARCHES:
        raise Problem("requests.many_choices", most=MAX_CHOICES, searches=MAX_SEARCHES)
    if chosen:
        subscriptions.choose(db, address, chosen)
    else:
        subscriptions.stop(db, address, "daily")
    return Reply(
        "subscription",
        choices=sorted(chosen),
        reports=reports,
        unused=unused,
        mailing=request.settings.mailing,
        options=mailing_options.of(db, address),
        owns_papers=bool(people.owned(db, address)),
    )


def _set_option(request: Request, option: str, wanted: bool) -> None:
    db, address, (name, _, count) = request.db, request.sender, option.partition(" ")
    if name != "top":
        mailing_options.set_weekly(db, address, (name == "weekly") == wanted, request.now)
    elif count == "all" or not wanted:
        mailing_options.set_top(db, address, None)
    elif int(count):
        mailing_options.set_top(db, address, int(count))
    else:
        raise Problem("mailing.top_zero")


def _alert(request: Request, cited: str, chosen: list[str]) -> str:
    """The choice as it is stored. One that is there can be deleted though its paper is gone."""
    if CITES + cited in chosen:
        return CITES + cited
    if cited.lower() in ("mine", "me"):
        return CITES_MINE
    try:
        wanted = ID.take([cited], request.settings)
    except Misfit:
        raise Problem("mailing.cites_what") from None
    return CITES + papers.find(request.db, wanted, request.now).id


def _without(chosen: list[str], unwanted: str, settings: Settings) -> list[str]:
    """Taking a category from a reader of its whole group, or of everything, leaves the others."""
    if unwanted == EVERYTHING:
        return []
    taxonomy, kept = settings.taxonomy, []
    for choice in chosen:
        if choice == EVERYTHING and unwanted in taxonomy.names:
            groups = sorted(set(map(group_of, taxonomy.categories)))
            kept += _without(groups, unwanted, settings)
        elif choice != unwanted and within(unwanted, choice):
            kept += [code for code in taxonomy.members([choice]) if code not in (unwanted, choice)]
        elif choice.casefold() != unwanted.casefold() and not within(choice, unwanted):
            kept.append(choice)
    return kept
