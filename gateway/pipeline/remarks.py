"""Whether the text beside an exact command is worth a person's time.

A "no" loses nothing in silence: the reply then says that the text was not read.
"""

import re

from gateway.config import Settings
from gateway.message import signatures
from gateway.message.command import ParsedCommand
from gateway.message.parsing import Message
from gateway.models.router import Router

MAX_LINES = 60  # that are looked at

_THANKS = re.compile(
    r"(?i)(?:\w+ ){0,2}(?:thanks?|thx|danke?|merci|gracias|grazie|obrigad[oa]|bedankt|спасибо"
    r"|have an? (?:nice|good|great|lovely)|keep up)\b"
    r"(?!(?: you)?[,;:] \w+ \w|.*(?:\?| (?:but|however|please)\b))"
)
# A sentence of only these words is polite, and neither claims nor asks anything.
_POLITE = """a advance all am and appreciate appreciated are be best cheers day doing e email finds
    for forward from good grateful great greatly hearing hope i in is it kind look looking mail
    many message much reading really receiving regards s service so thank thanks that the this time
    to very warm we well will wishes would you your"""
_POLITE_WORDS = frozenset(_POLITE.split())
# Small print in most European languages says that a mail is secret, and for whom it is.
_SMALL_PRINT = re.compile(
    r"(?i)(?=.*(?:confiden|vertr(?:au|ouwe)|riservat|poufn|fortrolig|конфиденц))"
    r"(?=.*(?:destinat|recipient|ad+res+(?:ee|at|eerd)|empfänger|mottaker|адресат|получател))"
    r"|.*before (?:you )?print"
)
_SENTENCE_END = re.compile(r"(?<=[.!?]) ")
_THREE_WORDS = re.compile(r"(?:[^\W\d_]\S* ){2}[^\W\d_]|[\u0e00-\u0eff\u3040-\ud7af]{5}")


def is_thanks(line: str) -> bool:
    return all(map(_THANKS.match, _SENTENCE_END.split(line)))


def _is_polite(sentence: str) -> bool:
    words = re.findall(r"\w+|\?", sentence.lower())
    signs_off = len(sentence) < 100 and signatures.CLOSING.fullmatch(sentence)
    return bool(signs_off or _POLITE_WORDS.issuperset(words) or _THANKS.match(sentence))


def says_nothing(line: str) -> bool:
    """Not every courtesy: "This is my paper" is one above a submission, but a claim below `get`."""
    return signatures.is_courtesy(line) and (len(line.split()) < 3 or is_thanks(line))


def sentences_in(lines: list[str], message: Message) -> str:
    """The lines without signature, small print and thanks, if a sentence is left."""
    if not any(lines) or message.bulk:
        return ""
    whole = message.own.whole.split("\n", MAX_LINES)[:MAX_LINES]
    signature = signatures.in_signature(whole, message.sender_name)
    text = "\n".join("" if line in signature else line for line in lines[:MAX_LINES])[:5000]
    paragraphs = (" ".join(paragraph.split()) for paragraph in text.split("\n\n"))
    left = [
        sentence
        for paragraph in paragraphs
        if not _SMALL_PRINT.match(paragraph)
        for sentence in _SENTENCE_END.split(paragraph)
        if not _is_polite(sentence)
    ]
    is_prose = any(_THREE_WORDS.search(s) and signatures.reads_as_sentence(s) for s in left)
    return " ".join(left) if is_prose else ""


def repeats(text: str, parsed: ParsedCommand, settings: Settings, router: Router) -> bool:
    """Whether a text only asks for the same. The list of commands answers few cries for help."""
    subject, names = f"Re: {parsed.arguments}", settings.taxonomy.names
    route = router.route(subject, text, has_document=False, categories=names)
    return route.sure and route.command == parsed.command != "help" and not route.says_more
