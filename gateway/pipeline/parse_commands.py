"""Step 1: what a message asks for: exact commands if it has any, else the router's guess."""

import re
from dataclasses import replace
from functools import partial
from itertools import filterfalse

from gateway.commands.registry import COMMANDS, Body, Command
from gateway.config import Settings
from gateway.documents.reading import is_document
from gateway.errors import Problem
from gateway.message import answers, automatic, mime
from gateway.message.answers import Answer, Verb
from gateway.message.authentication import Trust
from gateway.message.command import ParsedCommand
from gateway.message.dkim_signatures import MAX_HEAD
from gateway.message.parsing import Message
from gateway.message.signatures import HEDGE, is_courtesy, reads_as_sentence
from gateway.models.router import Router
from gateway.pipeline import remarks
from gateway.pipeline.command_lines import (
    exact_command,
    mistaken,
    narrow,
    near_miss,
    split_line,
    unknown_category,
    variations,
)
from gateway.queue.inbox import STRANGERS, IncomingMail
from gateway.queue.return_addresses import Purpose
from gateway.site import Site
from gateway.tokens import token_in

MAX_COMMANDS = 10
_OF_LIST_SERVERS = {"precedence", "list-post", "mailing-list", "x-mlserver"}
_CONDITION = re.compile(rf"{HEDGE.pattern}|\b(?:not|don.t|before|after)\b", re.I)
_SUBMISSION = re.compile(r"^\W{0,4}title\W{0,3}:.*?^(?:\W{0,4}abstract\b|\\\\)", re.I | re.M | re.S)


def may_be_request(site: Site, mail: IncomingMail, message: Message) -> bool:
    """Whether, by its headers, a person may have written it to the archive's address."""
    own = site.addresses.look_up(message.sender)
    from_us = own is not None and own.purpose is not Purpose.OPERATORS
    by_a_person = mail.mail_from and message.sender and not (message.automatic or from_us)
    return bool(by_a_person and site.addresses.among(mail.recipients, Purpose.REQUESTS))


def commands_in(
    site: Site, mail: IncomingMail, message: Message, router: Router
) -> tuple[Message, list[ParsedCommand]]:
    """The message, with a problem if it asks too much, and its commands."""
    if not may_be_request(site, mail, message):
        return message, []
    category = site.addresses.among(mail.recipients, Purpose.REQUESTS)[0].category
    parsed = parse_commands(message, category, site.settings, router)
    vouched = mail.account != STRANGERS or message.attachments
    if message.bulk and (parsed[0].guessed or not vouched) and not _is_letter(site, mail, message):
        return message, []
    if problem := _too_many(parsed):
        return replace(message, problem=problem), parsed[:1]
    return message, [
        p for at, p in enumerate(parsed) if p not in parsed[:at] or not COMMANDS[p.command].changes
    ]


def _is_letter(site: Site, mail: IncomingMail, message: Message) -> bool:
    """Whether mail with a list's headers is proven, written to us, and through no list server."""
    headers = mime.parse(mail.start(MAX_HEAD)).headers.keys()
    by_machine = headers & _OF_LIST_SERVERS or automatic.has_notice_prefix(message.subject)
    to_us = site.addresses.among(message.recipients, Purpose.REQUESTS)
    return bool(mail.trust is Trust.PROVEN and to_us and not by_machine)


def quick_command(site: Site, mail: IncomingMail, message: Message) -> ParsedCommand | None:
    """A quick command that is the whole of a small and proven mail, which answers no other."""
    more = message.attachments or mail.recipients[1:] or may_follow_ours(message)
    if more or not (mail.trust is Trust.PROVEN and message.has_body):
        return None
    asked = exact_command(message.subject, False, site.settings)
    if not (asked and COMMANDS[asked.command].quick and may_be_request(site, mail, message)):
        return None
    # Telling the sender's words from quotation and signature is the slow part, and often needless.
    if all(map(remarks.is_thanks, written := set(message.text.split("\n")) - {""})):
        return asked if all(map(remarks.says_nothing, written)) else replace(asked, unread=True)
    lines = _unread(asked, message.fresh)
    return None if remarks.sentences_in(lines, message) else replace(asked, unread=any(lines))


def may_follow_ours(message: Message) -> bool:
    return bool(message.prefixed or message.references or token_in(message.subject))


def parse_commands(
    message: Message, category: str, settings: Settings, router: Router
) -> list[ParsedCommand]:
    """What to do, in order; one more than MAX_COMMANDS if there are too many."""
    has_document = any(is_document(a.name, a.content_type) for a in message.attachments)
    if in_subject := subject_command(message, settings, has_document):
        found, rest = [in_subject], None
    else:
        found, rest = _body_commands(message.fresh, has_document, settings)
    if not found:
        guess = _guess(message, has_document, category, settings, router)
        found = [guess or ParsedCommand("none", guessed=True)]
        if rest and not (found[0].guessed or split_line(message.subject)):
            rest = rest.partition("\n")[2]  # the first line is a command with a mistake
    found = [_with_body(parsed, message, rest, category, settings) for parsed in found]
    if not any(parsed.guessed or _reads_body(COMMANDS[parsed.command]) for parsed in found):
        found[0] = _with_unread(found[0], message, rest, settings, router)
    return found


def _reads_body(command: Command) -> bool:
    """Whether it uses the text below it, or else shows that."""
    return (command.changes or command.body is not Body.NOTHING) and not command.takes_line


def _unread(parsed: ParsedCommand, text: str) -> list[str]:
    """The text's lines, with thanks and the command itself left blank."""
    own = (COMMANDS[parsed.command], parsed.arguments)
    lines = (line.strip() for line in text.split("\n", remarks.MAX_LINES))
    return ["" if remarks.says_nothing(line) or split_line(line) == own else line for line in lines]


def _with_unread(
    parsed: ParsedCommand, message: Message, rest: str | None, settings: Settings, router: Router
) -> ParsedCommand:
    """Note what the mail says beside its commands, for the reply to mention or a person to read."""
    lines = _unread(parsed, message.fresh if rest is None else rest)
    if rest is not None and not message.prefixed and reads_as_sentence(message.subject):
        lines += ["", *_unread(parsed, message.subject)]
    # Mail programs that unsubscribe add a sentence of their own, which is no remark to a person.
    if takes := COMMANDS[parsed.command].takes_line:
        return replace(parsed, unread=any(line and not takes(line, settings) for line in lines))
    said = remarks.sentences_in(lines, message)
    is_remark = said and not remarks.repeats(said, parsed, settings, router)
    unread = any(lines) or bool(message.attachments)
    return replace(parsed, unread=unread, remark=message.with_subject if is_remark else "")


def _too_many(parsed: list[ParsedCommand]) -> Problem | None:
    if len(parsed) > MAX_COMMANDS:
        return Problem("requests.many_commands", most=MAX_COMMANDS)
    takers = {p for p in parsed if COMMANDS[p.command].takes_files and COMMANDS[p.command].changes}
    return Problem("requests.files_twice") if len(takers) > 1 else None


def subject_command(
    message: Message, settings: Settings, has_document: bool = False
) -> ParsedCommand | None:
    token = token_in(message.subject)
    exact = exact_command(message.subject, has_document, settings)
    return exact or (ParsedCommand("confirm", token) if token else None)


def _body_commands(
    text: str, has_document: bool, settings: Settings
) -> tuple[list[ParsedCommand], str]:
    """The commands in the first lines, each perhaps wrapped once, and the text after them."""
    found: list[ParsedCommand] = []
    while len(found) <= MAX_COMMANDS and text:
        first, _, below = text.partition("\n")
        second, _, further = below.partition("\n")
        if parsed := exact_command(first, has_document, settings):
            text = below.lstrip("\n ")
        elif split_line(first) and (
            parsed := exact_command(f"{first} {second}", has_document, settings)
        ):
            text = further.lstrip("\n ")
        else:
            break
        found.append(parsed)
    return found, text


def _guess(
    message: Message, has_document: bool, category: str, settings: Settings, router: Router
) -> ParsedCommand | None:
    # The Subject of a reply is ours, so "thanks!" must not be read together with it.
    subject = "Re: " * message.is_reply + narrow(message.subject)
    if (has_document and category) or _SUBMISSION.search(
        (message.fresh or _submitted(message))[:5000]
    ):
        return ParsedCommand("put", guessed=True)
    names, text = settings.taxonomy.names, narrow(message.fresh[:5000])
    route_of = partial(router.route, has_document=has_document, categories=names, now=message.date)
    route, first_line = route_of(subject, text), message.fresh.partition("\n")[0]
    missed = near_miss(message.subject, router) or near_miss(first_line, router)
    if missed and has_document and route.command == "put" and missed.command != "replace":
        missed = None
    # With nothing else to go on, a command's own name outweighs a guess at another command.
    alone = "\n" not in f"{message.subject}\n{message.fresh}".strip()
    adds_nothing = missed and (route.command != missed.command or not route.arguments)
    overruled = adds_nothing and (alone or route.command in ("comment", "get"))
    if route.sure and route.command != "none" and not overruled:
        line = next(filter(split_line, (subject, text.partition("\n")[0])), "")
        is_request = not has_document and route.command != "comment"
        for changed in variations(line, message, settings, router) if is_request else ():
            other = route_of(subject.replace(line, changed), text.replace(line, changed))
            if (other.command, other.arguments) == (route.command, route.arguments):
                # The guess has ignored a word.
                return replace(mistaken(line, settings), guessed=message.is_reply)
        remark = message.with_subject if route.says_more else ""
        return ParsedCommand(route.command, route.arguments, guessed=True, remark=remark)
    if missed:  # in a reply, "withdraw" may need no more
        return replace(missed, guessed=message.is_reply)
    return unknown_category(message.subject or first_line, settings) if alone else None


def _submitted(message: Message) -> str:
    """Not the example or the paper that we sent."""
    return message.own.whole if message.ours.name and message.own.quotes_us else message.text


def _with_body(
    parsed: ParsedCommand, message: Message, rest: str | None, category: str, settings: Settings
) -> ParsedCommand:
    """Give a command the text that it takes, and note what is left over.

    `rest` is the text below the commands, if they are in the body.
    """
    command, parsed = COMMANDS[parsed.command], replace(parsed, category=category)
    if command.body is Body.MESSAGE:
        return replace(parsed, text=message.with_subject)
    if not command.changes and command.body is Body.NOTHING:
        return parsed
    # Beside commands in the body, the Subject is a heading, unless it sets a condition.
    is_heading = rest is None or message.prefixed or not _CONDITION.search(message.subject)
    unused: tuple[str, ...] = () if is_heading or parsed.guessed else (message.subject,)
    if command.body is Body.SUBMISSION:
        return replace(parsed, text=_submitted(message), unused=unused)
    text = message.fresh if rest is None else rest
    if command.body is Body.OWN_TEXT:
        return replace(parsed, text=text)
    written = command.fit(parsed.arguments, settings)
    if command.body is Body.LAST_ARGUMENT and written and not written[-1] and not parsed.guessed:
        parsed, text = replace(parsed, text=text), ""
    elif command.body is Body.FIELDS:
        parsed = replace(parsed, text=text)
    line = f"{parsed.line} {'' if command.body is Body.FIELDS else parsed.text}".strip()
    if not command.takes_question and re.search(r"\?(?!\S)", line):
        unused += (line,)
    if not parsed.guessed:
        unused += _left_over(text, command, settings)
    return replace(
        parsed, unused=(*unused, *message.own.edited, *(a.name for a in message.attachments))
    )


def _left_over(text: str, command: Command, settings: Settings) -> tuple[str, ...]:
    """The lines that are no courtesy, agreement, or field that the command takes."""
    try:
        answer = answers.read(text, settings.taxonomy)
    except Problem:  # a field that is given twice
        return (text,)
    if command.body is Body.FIELDS and answer.corrections:
        return answer.unused or (() if answer.plain and answer.verb is not Verb.NO else (text,))
    agrees = answer == Answer() or command.is_agreed_by(answer)
    return () if agrees else tuple(filterfalse(is_courtesy, text.split("\n")))
