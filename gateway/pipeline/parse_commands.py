"""Step 1: what a message asks for: exact commands if it has any, else the router's guess."""

import re
from itertools import islice

from gateway.commands.arguments import EVERYDAY
from gateway.commands.registry import COMMANDS, Command, Who
from gateway.config import Settings
from gateway.documents.reading import is_document
from gateway.message.command import ParsedCommand
from gateway.message.parsing import Message
from gateway.models.router import Router
from gateway.tokens import token_in

MAX_COMMANDS = 10
_SYNONYMS = {"unsubscribe": "cancel", "stop": "cancel", "next": "more"}
_LINE = re.compile(
    r"[\"'“‘*]*(?:please,? )?(?P<name>[a-z]+)[:,.!?*]*(?: (?P<arguments>.*?))??"
    r"(?:,? (?:please|thanks|thank you))?[.!]*(?P<closing>[\"'”’*]*)",
    re.I,
)
_SUBMISSION = re.compile(r"^\W{0,4}title\W{0,3}:.*?^(?:\W{0,4}abstract\b|\\\\)", re.I | re.M | re.S)


def _named(name: str) -> Command | None:
    """A command by its name or, if it changes nothing, by three letters that fit no other."""
    name = _SYNONYMS.get(name, name)
    if name in COMMANDS and not COMMANDS[name].hidden:
        return COMMANDS[name]
    begun = [c for c in COMMANDS.values() if c.name.startswith(name) and not c.hidden]
    return begun[0] if len(name) >= 3 and len(begun) == 1 and begun[0].who is Who.ANYONE else None


def _split(line: str) -> tuple[Command, str] | None:
    line = re.sub(r"(?i)^next page\b", "next", " ".join(line.split()))
    found = _LINE.fullmatch(line) if len(line) <= 2500 else None
    command = _named(found["name"].lower()) if found else None
    if not found or not command:
        return None
    if found["name"].lower() in ("stop", "next") and found["arguments"]:
        return None
    quoted = not line[0].isalpha()  # else a closing mark belongs to the arguments
    return command, (found["arguments"] or "") + ("" if quoted else found["closing"])


def _may_be_title(command: Command, arguments: str, settings: Settings) -> bool:
    """Over a paper, "List decoding" and "Find the Higgs boson" are titles."""
    first = "".join(arguments.split()[:1])
    return first.isalpha() and not command.takes_files and not settings.taxonomy.lookup(first)


def _exact(line: str, has_document: bool, settings: Settings) -> ParsedCommand | None:
    """The command that a line is, if it names a command and its arguments fit."""
    split = _split(line)
    if split is None or (has_document and _may_be_title(*split, settings)):
        return None
    fits = split[0].fit(split[1], settings) is not None
    return ParsedCommand(split[0].name, split[1]) if fits else None


def _near_miss(line: str, router: Router) -> ParsedCommand | None:
    """A command with something wrong in its arguments, as opposed to a sentence."""
    split = _split(line)
    if split and line.lower().lstrip().startswith(split[0].name):
        words = split[1].split()
        short = len(words) <= 1 and split[1].lower() not in EVERYDAY
        if short or re.search(router.id_pattern, words[0]):
            return ParsedCommand(split[0].name, split[1])
    return None


def parse_commands(
    message: Message, category: str, settings: Settings, router: Router
) -> list[ParsedCommand]:
    """What to do, in order; one more than MAX_COMMANDS if there are too many."""
    has_document = any(is_document(a.name, a.content_type) for a in message.attachments)
    found, rest = _exact_commands(message, has_document, settings)
    if not found:
        guess = _guess(message, has_document, category, settings, router)
        found = [guess or ParsedCommand("none", guessed=True)]
    return [_with_body(parsed, message, rest, category) for parsed in found]


def _exact_commands(
    message: Message, has_document: bool, settings: Settings
) -> tuple[list[ParsedCommand], str | None]:
    """The commands in the Subject; or else those in the body, and the text after them."""
    if parsed := _exact(message.subject, has_document, settings):
        return [parsed], None
    if token := token_in(message.subject):
        return [ParsedCommand("confirm", token)], None
    found: list[ParsedCommand] = []
    rest = message.fresh
    for line in islice(re.finditer(r"\S.*", message.fresh), MAX_COMMANDS + 1):
        parsed = _exact(line[0], has_document, settings)
        if parsed is None:
            break
        found.append(parsed)
        rest = message.fresh[line.end() :]
    return found, rest.strip()


def _guess(
    message: Message, has_document: bool, category: str, settings: Settings, router: Router
) -> ParsedCommand | None:
    # The Subject of a reply is ours, so "thanks!" must not be read together with it.
    subject = "Re: " * message.is_reply + message.subject
    if (has_document and category) or _looks_submitted(message.fresh[:5000] or message.text[:5000]):
        return ParsedCommand("put", guessed=True)
    route = router.route(
        subject,
        message.fresh,
        has_document=has_document,
        categories=settings.taxonomy.names,
        now=message.date,
    )
    first_line = message.fresh.partition("\n")[0]
    missed = _near_miss(message.subject, router) or _near_miss(first_line, router)
    if missed and has_document and route.command == "put" and missed.command != "replace":
        missed = None
    # With nothing else to go on, a command's own name outweighs a guess at another command.
    alone = "\n" not in f"{message.subject}\n{message.fresh}".strip()
    adds_nothing = missed and (route.command != missed.command or not route.arguments)
    overruled = adds_nothing and (alone or route.command == "comment")
    if route.sure and route.command != "none" and not overruled:
        return ParsedCommand(route.command, route.arguments, guessed=True)
    return missed


def _looks_submitted(text: str) -> bool:
    return _SUBMISSION.search(text) is not None


def _with_body(
    parsed: ParsedCommand, message: Message, rest: str | None, category: str
) -> ParsedCommand:
    command = COMMANDS[parsed.command]
    text = ""
    if command.reads_body:
        text = message.fresh if rest is None else rest
    elif command.name == "comment":
        text = f"{message.subject}\n\n{message.text}"
    elif command.takes_files:
        text = message.text  # uncut: what looks like a quotation may be part of a submission
    return ParsedCommand(parsed.command, parsed.arguments, text, parsed.guessed, category)
