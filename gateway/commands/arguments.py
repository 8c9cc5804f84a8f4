"""The kinds of argument that commands take. A line is a command only if its words fit them."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from gateway import identifiers
from gateway.addresses import is_address
from gateway.archive import listings, moderation, papers, removal
from gateway.archive.papers import Paper
from gateway.commands.request import Request, Task
from gateway.config import Settings
from gateway.errors import Problem
from gateway.identifiers import PaperId
from gateway.store.database import Db
from gateway.tokens import TOKEN

Words = list[str]
MAX_INSTALMENTS = 20
MAX_NUMBERS = 200

# "Cancel subscription" and "List papers" name no category, and "Find me…" is no search for "me".
_EVERYDAY = """a about abstracts account all an any archive articles attached commands daily digest
    e-mails email emails enclosed everything herewith immediately it latest list lists mail mailing
    mailings mails me membership my newest newsletter now order out paper papers preprints recent
    request some submission submissions subscription subscriptions that the them this titles today
    updates us"""
EVERYDAY = frozenset(_EVERYDAY.split())
_NO_SEARCH = ("me", "us", "it", "them", "out", "attached", "enclosed", "herewith", "papers", "any")
_CODE = re.compile(r"[A-Za-z][A-Za-z0-9-]*(\.[A-Za-z0-9-]+)?[.,;]?")
_INSTALMENT = re.compile(r"[(\[]?(?:part )?([0-9]{1,2})(?: ?/ ?| of )([0-9]{1,2})[)\]]?", re.I)
_PAGE = re.compile(r"page[: ]?([1-9]\d{0,5})", re.I)


class Misfit(Exception):
    """The words are not this argument."""


@dataclass(frozen=True)
class Argument:
    usage: str
    take: Callable[[Words, Settings], Any]  # removes its words from the list
    resolve: Callable[[Request, Any], Any] = lambda _, value: value  # looks it up
    complete: Callable[[Task, Any], Any] = lambda _, value: value  # from the body, beforehand
    or_body: bool = False  # if the line lacks it, the body is it


def optional(argument: Argument, default: Any = None) -> Argument:
    def take(words: Words, settings: Settings) -> Any:
        rest = list(words)
        try:
            value = argument.take(rest, settings)
        except Misfit:
            return None
        words[:] = rest
        return value

    def resolve(request: Request, value: Any) -> Any:
        return default if value is None else argument.resolve(request, value)

    return Argument(f"[{argument.usage}]", take, resolve)


def several(argument: Argument) -> Argument:
    """One or more, separated by spaces, commas or "and"."""

    def take(words: Words, settings: Settings) -> list[Any]:
        words[:] = [
            w for w in re.split(r"[ ,;]+", " ".join(words)) if w.lower() not in ("and", "&", "")
        ]
        link = re.match(r"(?i)(?:me )?(?:to|in|under|as) (?=(\S+))", " ".join(words))
        if link and settings.taxonomy.lookup(link[1]):  # "subscribe me to hep-th"
            del words[: len(link[0].split())]
        values = [argument.take(words, settings)]
        while words:
            values.append(argument.take(words, settings))
        return list(dict.fromkeys(values))

    return Argument(
        f"{argument.usage}…",
        take,
        lambda request, values: [argument.resolve(request, value) for value in values],
    )


def word(usage: str, pattern: str, convert: Callable[[str], Any] = str.lower) -> Argument:
    compiled = re.compile(pattern, re.I | re.ASCII)

    def take(words: Words, _: Settings) -> Any:
        text = words.pop(0).strip("<>\"'.,;:!?") if words else ""
        if not compiled.fullmatch(text):
            raise Misfit
        return convert(text)

    return Argument(usage, take)


def _take_id(words: Words, settings: Settings) -> PaperId:
    if len(words) > 1 and words[0].lower() in ("arxiv:", f"{settings.archive.prefix.lower()}:"):
        words[:2] = [words[0] + words[1]]
    archive = settings.archive
    wanted = identifiers.parse(words.pop(0), archive.prefix, archive.numbering) if words else None
    if wanted is None:
        raise Misfit
    return wanted


def _take_category(words: Words, settings: Settings) -> str:
    """A known code or name; or what looks like a code, so that a misspelt one gets its error."""
    for count in range(min(len(words), 8), 0, -1):
        if code := settings.taxonomy.lookup(" ".join(words[:count])):
            del words[:count]
            return code
    if re.fullmatch(r'"[^"]+"', " ".join(words)):
        return take_rest(words, settings).strip('"')
    if not words or not _CODE.fullmatch(words[0]) or words[0].lower().strip(".,;") in EVERYDAY:
        raise Misfit
    text = words.pop(0).strip(".,;")
    if words and not re.search(r"[.-]", text):
        raise Misfit
    return text


def shelf_named(db: Db, settings: Settings, text: str) -> str:
    return (
        settings.taxonomy.lookup(text) or listings.named(db, text) or settings.taxonomy.choice(text)
    )


def take_rest(words: Words, _: Settings) -> str:
    text = " ".join(words)
    words.clear()
    return text


def _take_query(words: Words, settings: Settings) -> str:
    if not words or (len(words) > 1 and words[0].lower() in _NO_SEARCH):
        raise Misfit
    return take_rest(words, settings)


def _take_page(words: Words, _: Settings) -> int:
    """From the end of the line. It is listed last, and taken first."""
    for count in (1, 2):
        if found := _PAGE.fullmatch(" ".join(words[-count:])):
            del words[-count:]
            return int(found[1])
    return 1


def _take_address(words: Words, _: Settings) -> str:
    named = next((at for at, word in enumerate(words) if "@" in word), 0)
    if named and (words[named].startswith("<") or words[:named] in (["to"], ["with"])):
        del words[:named]
    text = words.pop(0).strip("<>\"'.,;").lower().removeprefix("mailto:") if words else ""
    text = text.partition("<mailto:")[0]  # as Outlook writes a link
    if not is_address(text):
        raise Misfit
    return text


def _take_numbers(words: Words, _: Settings) -> list[range]:
    """Held submissions' numbers and spans of them, such as 1 2, 5-9."""
    text = " ".join(words)
    found = re.match(r"(?:(?:[ ,;&]|and)*#?\d{1,9}(?: ?[-–] ?\d{1,9})?(?![^ ,;]))+", text)
    if not found:
        raise Misfit
    words[:] = text[found.end() :].strip(" ,;").split()
    ends = re.findall(r"(\d+)(?: ?[-–] ?(\d+))?", found[0])
    spans = [range(int(first), int(last or first) + 1) for first, last in ends]
    if not all(spans) or sum(map(len, spans)) > MAX_NUMBERS:
        raise Misfit
    return spans


def _to_change(request: Request, id: PaperId) -> Paper:
    """A bare number must not be that of a submission which the sender may have in mind."""
    is_bare = id.id.isdecimal() and len(id.id) < 10 and id.version is None
    if is_bare and (held := moderation.undecided(request.db, int(id.id))):
        own = held.address == request.sender
        if own or request.moderates((held.category,)):
            raise Problem("requests.ambiguous_number", number=held.number, own=own)
    return papers.find(request.db, id, request.now)


def _latest(request: Request, id: PaperId) -> Paper:
    paper = _to_change(request, id)
    if paper.version != paper.latest:
        raise Problem("requests.not_latest", paper=paper)
    return paper


def _even_if_hidden(request: Request, id: PaperId) -> Paper:
    paper = papers.by_id(request.db, id.id)
    hidden = paper and id.version is None and removal.is_hidden(request.db, paper.key)
    return paper if paper and hidden else _to_change(request, id)


def _text_or_body(request: Task, text: str) -> str:
    text = " ".join((text or request.parsed.text).split())
    if len(text) > 2000:
        raise Problem("requests.long_reason", most=2000)
    return text


def _take_instalment(words: Words, settings: Settings) -> tuple[int, int]:
    found = _INSTALMENT.fullmatch(take_rest(words, settings))
    if not found or not 1 <= int(found[1]) <= int(found[2]) <= MAX_INSTALMENTS:
        raise Misfit
    return int(found[1]), int(found[2])


def rest(usage: str) -> Argument:
    """The rest of the line or, if there is none, the body."""
    return Argument(usage, take_rest, complete=_text_or_body, or_body=True)


ID = Argument("ID", _take_id)
PAPER = Argument("ID", _take_id, lambda request, id: papers.find(request.db, id, request.now))
#: A paper to change, at its latest version whichever was named.
LATEST = Argument("ID", _take_id, lambda r, id: papers.by_key(r.db, _to_change(r, id).key))
#: The same, for a change that someone may wrongly hope to make to an earlier version.
WHOLE_PAPER = Argument("ID", _take_id, _latest)
EVEN_HIDDEN = Argument("ID", _take_id, _even_if_hidden)
NUMBERS = Argument("N…", _take_numbers)
CATEGORY = Argument("CATEGORY", _take_category, lambda r, text: r.settings.taxonomy.category(text))
CHOICE = Argument("CATEGORY", _take_category)
SHELF = Argument("CATEGORY", _take_category, lambda r, text: shelf_named(r.db, r.settings, text))
QUERY = Argument("WORDS", _take_query)
PAGE = Argument("[page N]", _take_page)
EMAIL = Argument("ADDRESS", _take_address)
HELD = word("N", r"#?\d{1,9}", lambda text: int(text.lstrip("#")))
SECRET = word("TOKEN", TOKEN.pattern)
INSTALMENT = optional(Argument("N/M", _take_instalment))
