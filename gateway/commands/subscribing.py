"""`subscribe` and `cancel`."""

import re

from gateway.archive import people, search, subscriptions
from gateway.archive.subscriptions import EVERYTHING
from gateway.commands.arguments import CHOICE, Argument, Misfit, Words, optional, several
from gateway.commands.request import Reply, Request
from gateway.commands.table import Who, command
from gateway.config import Settings
from gateway.errors import Problem
from gateway.taxonomy import group_of, within
from gateway.tokens import TOKEN

MAX_CHOICES = 200
MAX_SEARCHES = 20
REPORTS = "reports"
_SEARCH = re.compile(r"(author|find): ?(.+)", re.I)
_EDIT = re.compile(r"^[ \t]*(add|del)[ \t:]+(\S.{0,300})$", re.I)


def _take_choice(words: Words, settings: Settings) -> str:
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


def _resolve(request: Request, written: list[str]) -> list[str]:
    choices = []
    for text in written:
        if TOKEN.fullmatch(text):  # a valid one never gets here
            raise Problem("requests.unknown_stop_token")
        if _SEARCH.fullmatch(text):
            search.expression(subscriptions.query_of(text))
        elif text not in (EVERYTHING, REPORTS):
            text = request.settings.taxonomy.choice(text)
        choices.append(text)
    return choices


_CHOICES = optional(Argument("CATEGORY…", _take_choices, _resolve), ())


def edits(body: str, settings: Settings) -> list[tuple[str, str]]:
    """The body's lines `add X` and `del X`; and, with no verb, lines of nothing but categories."""
    found = []
    for line in body.split("\n"):
        words = re.findall(r"[^\s,;]+", line[:400])
        if (edit := _EDIT.match(line)) and edit[2].split()[0].lower() not in ("me", "my", "us"):
            found.append((edit[1].lower(), edit[2]))
        elif words and all(word in settings.taxonomy.names for word in words):
            found.append(("", line))
    return found


@command("subscribe", _CHOICES, example="hep-th math.AG", who=Who.PROVEN, reads_body=True)
def subscribe(request: Request, choices: list[str]) -> Reply:
    """Get the daily mailing: of these categories, or of everything."""
    subscriptions.resume(request.db, request.sender)
    changes = _changes(request, "add", choices)
    if not changes and not subscriptions.choices(request.db, request.sender):
        changes = [("add", EVERYTHING)]
    return _apply(request, changes)


@command("cancel", _CHOICES, example="hep-th", who=Who.PROVEN, reads_body=True)
def cancel(request: Request, choices: list[str]) -> Reply:
    """Stop the daily mailing, or part of it. "cancel reports" stops an author's reports."""
    return _apply(request, _changes(request, "del", choices) or [("del", EVERYTHING)])


def _changes(request: Request, verb: str, choices: list[str]) -> list[tuple[str, str]]:
    lines = edits(request.order.text, request.settings)
    if len(lines) > MAX_CHOICES:
        raise Problem("requests.many_choices", most=MAX_CHOICES, searches=MAX_SEARCHES)
    # The router's guess at the categories would undo what the lines say exactly.
    changes = [] if lines and request.order.guessed else [(verb, choice) for choice in choices]
    for edit, text in lines:
        words = text.split()
        try:
            written = _take_choices(words, request.settings)
        except Misfit:
            written = [text]
        changes += [(edit or verb, choice) for choice in _resolve(request, written)]
    if not changes and request.order.category:
        changes = [(verb, request.settings.taxonomy.choice(request.order.category))]
    return changes


def _apply(request: Request, changes: list[tuple[str, str]]) -> Reply:
    db, address = request.db, request.sender
    chosen = subscriptions.choices(db, address)
    reports = None
    for verb, choice in changes:
        if choice == REPORTS:
            reports = verb == "add"
            people.want_reports(db, address, reports)
        else:
            chosen = (
                [*chosen, choice] if verb == "add" else _without(chosen, choice, request.settings)
            )
    chosen = list(dict.fromkeys(chosen))
    searches = sum(":" in choice for choice in chosen)
    if len(chosen) > MAX_CHOICES or searches > MAX_SEARCHES:
        raise Problem("requests.many_choices", most=MAX_CHOICES, searches=MAX_SEARCHES)
    subscriptions.choose(db, address, chosen)
    if not chosen:
        subscriptions.stop(db, address, "daily")
    return Reply(
        "subscription", choices=sorted(chosen), reports=reports, mailing=request.settings.mailing
    )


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
