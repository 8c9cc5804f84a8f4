"""One line as a command: an exact one, or one with a mistake."""

import calendar
import re
import unicodedata
from collections.abc import Iterator

from gateway.commands.arguments import EVERYDAY
from gateway.commands.registry import COMMANDS, TYPED, TYPED_ALONE, Command, Who
from gateway.config import Settings
from gateway.message.command import ParsedCommand
from gateway.message.parsing import Message
from gateway.models.router import Router
from gateway.models.text import words

_LINE = re.compile(
    r"[\"'“‘*]*(?:please,? )?(?P<name>[a-z]+)[:,.!?*]*(?: (?P<arguments>.*?))??"
    r"(?:,? (?:please|thanks|thank you))?[.!]*(?P<closing>[\"'”’*]*)",
    re.I,
)
_MONTHS = "|".join(calendar.month_name[1:])
_PERIOD = re.compile(rf"(?i)\b(?:years?|months?|weeks?|today|yesterday|{_MONTHS})\b")
_WIDE = re.compile(r"[０-９Ａ-Ｚａ-ｚ](?:[．。／－]?[０-９Ａ-Ｚａ-ｚ])*|(?<=\d)[．。](?=\d)")


def _named(name: str) -> Command | None:
    """A command by its name or, if it changes nothing, by three letters that fit no other."""
    if command := TYPED.get(name):
        return command
    begun = [
        c
        for c in COMMANDS.values()
        if c.name.startswith(name) and not c.hidden and " " not in c.name
    ]
    return begun[0] if len(name) >= 3 and len(begun) == 1 and begun[0].who is Who.ANYONE else None


def narrow(text: str) -> str:
    """Words that were typed with full-width letters or digits, in ASCII."""
    return _WIDE.sub(lambda word: unicodedata.normalize("NFKC", word[0]).replace("。", "."), text)


def split_line(line: str) -> tuple[Command, str] | None:
    line = " ".join(narrow(line[:5000]).split())
    if not (found := _LINE.fullmatch(line) if len(line) <= 2500 else None):
        return None
    if command := TYPED_ALONE.get(f"{found['name']} {found['arguments'] or ''}".lower().strip()):
        return command, ""
    if not (command := _named(found["name"].lower())):
        return None
    quoted = not line[0].isalpha()  # else a closing mark belongs to the arguments
    arguments = (found["arguments"] or "") + ("" if quoted else found["closing"])
    second, _, more = arguments.partition(" ")
    longer = COMMANDS.get(f"{command.name} {second.lower()}")
    return (longer, more) if longer else (command, arguments)


def _may_be_title(command: Command, arguments: str, settings: Settings) -> bool:
    """Over a paper, "List decoding" and "Find the Higgs boson" are titles."""
    first = "".join(arguments.split()[:1])
    return first.isalpha() and not command.takes_files and not settings.taxonomy.lookup(first)


def exact_command(line: str, has_document: bool, settings: Settings) -> ParsedCommand | None:
    """The command that a line is, if it names a command and its arguments fit."""
    split = split_line(line)
    if split is None or (has_document and _may_be_title(*split, settings)):
        return None
    fits = split[0].fit(split[1], settings) is not None
    return ParsedCommand(split[0].name, split[1]) if fits else None


def near_miss(line: str, router: Router) -> ParsedCommand | None:
    """A command with something wrong in its arguments, as opposed to a sentence."""
    split = split_line(line)
    if split and line.lower().lstrip().startswith(split[0].name):
        written = split[1].split()
        short = len(written) <= 1 and split[1].lower() not in EVERYDAY
        if short or re.search(router.id_pattern, written[0]):
            return ParsedCommand(split[0].name, split[1])
    return None


def unknown_category(line: str, settings: Settings) -> ParsedCommand | None:
    """ "subscribe rock physics" gets the error that "subscribe rocks" does."""
    command, name = split_line(line) or (None, "")
    name = re.sub(r"(?i)^(?:for|from|in|of|on|to) ", "", name)
    parts = name.lower().split()
    is_name = len(parts) <= 3 and all(map(str.isalpha, parts)) and EVERYDAY.isdisjoint(parts)
    if not (command and is_name and "CATEGORY" in command.usage) or _PERIOD.search(name):
        return None
    return exact_command(f'{command.name} "{name}"', False, settings)


def variations(line: str, message: Message, settings: Settings, router: Router) -> Iterator[str]:
    """A line that is as terse as a command, each time with another number, period or name changed.

    A guess at the line's meaning must change with them.
    """
    command, arguments = split_line(line) or (None, "")
    written = arguments.split()
    if not command or not ("CATEGORY" in command.usage or command.name == "get"):
        return
    if written[4:] or re.search(r"(?i)\b(?:i|me|my|we|us|your?|this)\b", arguments):
        return
    idle = router.known | EVERYDAY | {*words(f"{message.sender_name} {message.sender}")}
    for word in written:
        is_name = word in settings.taxonomy.names or not idle.issuperset(words(word))
        is_period = command.name == "stats" and _PERIOD.match(word)
        place = re.compile(rf"(?<=\s){re.escape(word)}(?![\w-])")
        if re.fullmatch(r"[0-9./-]*[0-9]", word):
            yield place.sub(f"{word[:-1]}{int(word[-1]) ^ 1}", line)
        elif is_period or (is_name and command.name != "get"):
            yield place.sub("xyzzy", line)


def mistaken(line: str, settings: Settings) -> ParsedCommand:
    """The command that a line names, to be answered with what is wrong in its arguments."""
    split = split_line(line)
    assert split
    return unknown_category(line, settings) or ParsedCommand(split[0].name, split[1])
