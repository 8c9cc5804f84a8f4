"""The one reader of answers to our questions. An answer counts only if all its words are known."""

import re
import unicodedata
from dataclasses import dataclass, field
from enum import Enum, auto

from gateway.message import fields
from gateway.message.signatures import is_courtesy, is_name, without_closing
from gateway.taxonomy import Taxonomy


class Verb(Enum):
    YES = auto()
    NO = auto()
    APPROVE = auto()
    REJECT = auto()
    ASK = auto()


_PHRASES: dict[Verb | None, str] = {
    Verb.YES: """yes|y|yep|yeah|yup|sure|ok|okay|i confirm|confirm|confirmed|i agree|agreed|i accept
        |go ahead|proceed|do it|publish|publish it|send it|looks good|looks fine|looks great|lgtm
        |all good|fine|correct|that is correct|that s correct|that s right|that was me|it was me
        |ja|jawohl|bestätigt|ich bestätige|oui|je confirme|d accord|sí|si|sì|confirmo|confermo|sim
        |tak|ano|igen|evet|kyllä|да|так|ναι|כן|نعم|はい|是|是的|好的|确认|確認|네|예""",
    Verb.NO: """no|nope|stop|cancel|drop it|decline|not me|it was not me|that was not me
        |i did not ask for this|i didn t ask for this|nein|non|nee|nej|não|nie|нет|いいえ|不""",
    Verb.APPROVE: "approve|approved|i approve|accept|accepted",
    None: """please|thanks|thank you|many thanks|very much|a lot|and|to me|by me|it|this|that
        |the paper|this paper|this one|in|under|as|great|perfect|of course|no problem|no worries
        |got it|cheers|danke|bitte|vielen dank|merci|gracias|por favor|grazie|obrigado|bedankt
        |спасибо|谢谢|謝謝""",
}
_MEANINGS = {
    tuple(phrase.split()): verb
    for verb, phrases in _PHRASES.items()
    for phrase in phrases.split("|")
}
_LONGEST = max(map(len, _MEANINGS))
# A question mark, an ellipsis or an emoji is a word that is not known.
_WORD = re.compile(r"""\w+(?:[.-]\w+)*|\.\.+|[^\s\w.,!:;"'“”‘’()*#\-–—。、]""")
_BY_NAME = re.compile(r"(?is)^(?:(approve|yes)[\s,.:!]+(?:in )?)?(.*)")  # a category's name
# What follows these is free text. "Rejected by a journal" is no decision.
_WITH_TEXT = re.compile(
    r"""["'*]*(?:(?P<reject>reject(?:ed(?= *(?:[.:!,–—-]|\n|$)))?)|ask)\b(?![?/]|-\w)"""
    r"""(?: #?(?P<number>\d+)\b(?![.,]?\d))?(?P<mark>["'*.!,:; –—\n-]*)""",
    re.I,
)


@dataclass(frozen=True)
class Answer:
    verb: Verb | None = None
    numbers: tuple[int, ...] = ()
    categories: tuple[str, ...] = ()
    corrections: dict[str, str] = field(default_factory=dict)
    text: str = ""  # a rejection's reason, or a question
    unused: tuple[str, ...] = ()  # if there are any, nothing may be done
    plain: bool = True  # if not, its text or its corrections are to be shown before they count


def read(said: str, taxonomy: Taxonomy) -> Answer:
    """Read what someone wrote, once quotations, greeting and signature are taken away."""
    lines = [line.strip() for line in said.split("\n") if line.strip()]
    if len(lines) > 1 and is_courtesy(lines[0]) and _phrases(lines[0], taxonomy) is None:
        said = said.strip().partition("\n")[2].strip()  # a greeting, in any language
    if found := _WITH_TEXT.match(said):
        numbers = (int(found["number"][:9]),) if found["number"] else ()
        plain = bool(found["reject"] or numbers or ":" in found["mark"])  # not "Ask Bob about it"
        verb = Verb.REJECT if found["reject"] else Verb.ASK
        return Answer(verb, numbers, text=said[found.end() :], plain=plain)

    known: list[Verb | int | str] = []
    others: list[str] = []
    verb_comes_last = False
    for line in said.split("\n"):
        meanings = _phrases(line, taxonomy) or _phrases(without_closing(line.strip()), taxonomy)
        in_field = (
            others and others[-1].strip() and not any(isinstance(m, Verb) for m in meanings or ())
        )
        if meanings is None or in_field:
            others.append(line)
        else:
            known += meanings
            verb_comes_last = verb_comes_last or bool(meanings and "".join(others).strip())
            others.append("")
    if (
        known
        and len(rest := [line for line in others if line.strip()]) == 1
        and _signs(rest[0], said)
    ):
        others = []
    written = fields.parse("\n".join(others))
    verbs = {meaning for meaning in known if isinstance(meaning, Verb)}
    verbs -= {Verb.YES} if Verb.APPROVE in verbs else set()
    # Without fields, every line must be known: "Please see below" is no courtesy here.
    unused = written.unused if written.values else tuple(filter(None, map(str.strip, others)))
    return Answer(
        verb=next(iter(verbs), None),
        numbers=tuple(dict.fromkeys(meaning for meaning in known if isinstance(meaning, int))),
        categories=tuple(dict.fromkeys(meaning for meaning in known if isinstance(meaning, str))),
        corrections=written.values,
        unused=tuple(lines) if len(verbs) > 1 or written.tex else unused,
        plain=not (verb_comes_last or written.doubtful),
    )


def _signs(line: str, said: str) -> bool:
    """Whether a line is a bare name at the end."""
    return (
        said.endswith(line)
        and len(line.split()) <= 3
        and is_name(line.strip())
        and not line.isupper()
    )


def _phrases(line: str, taxonomy: Taxonomy) -> list[Verb | int | str] | None:
    """The verbs, numbers and categories of a line; None if it has any other word."""
    line = unicodedata.normalize("NFKC", line[:500]).strip()
    verb, name = _BY_NAME.findall(line)[0]
    if (whole := taxonomy.lookup(name)) in taxonomy.categories and ".." not in name:
        line = f"{verb} {whole}"
    words = _WORD.findall(line.lower())
    found: list[Verb | int | str] = []
    while words:
        size = next((n for n in range(_LONGEST, 0, -1) if tuple(words[:n]) in _MEANINGS), 0)
        if size:
            found += filter(None, [_MEANINGS[tuple(words[:size])]])
        elif words[0].isdecimal() and len(words[0]) < 10:
            found.append(int(words[0]))
        elif (code := taxonomy.lookup(words[0])) in taxonomy.categories:
            found.append(code)
        elif re.fullmatch(r"[a-z]+[.-][a-z.-]+", words[0]):
            found.append(words[0])  # a misspelt category, which gets its error
        else:
            return None
        del words[: size or 1]
    return found
