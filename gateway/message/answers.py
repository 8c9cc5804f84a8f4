"""The one reader of answers to our questions. An answer counts only if all its words are known."""

import re
import unicodedata
from dataclasses import dataclass, field
from enum import Enum, auto

from gateway.message import fields
from gateway.message.signatures import HEDGE, is_bare_name, is_courtesy, without_closing
from gateway.taxonomy import Taxonomy


class Verb(Enum):
    YES = auto()
    NO = auto()
    APPROVE = auto()
    REJECT = auto()
    ASK = auto()
    WITHDRAW = auto()


_PHRASES: dict[Verb | None, str] = {
    Verb.YES: """yes|y|yep|yeah|yup|sure|ok|okay|i confirm|confirm|confirmed|i agree|agreed
        |go ahead|proceed|do it|send it|looks good|looks fine|looks great|lgtm|all good|fine
        |is correct|are correct|all correct|is all correct|yes correct|s correct|s right|that was me
        |it was me|ja|jawohl|bestätigt|ich bestätige|passt|passt so|stimmt|oui|je confirme|d accord
        |c est bon|sí|si|sì|adelante|confirmo|confermo|sim|tak|potwierdzam|ano|igen|evet|kyllä|да
        |подтверждаю|так|ναι|כן|نعم|はい|是|是的|好的|确认|確認|네|예""",
    Verb.NO: """no|nope|stop|cancel|drop it|decline|not me|it was not me|that was not me
        |withdraw the request|withdraw my request|i withdraw the request|i withdraw my request
        |i did not ask for this|i didn t ask for this|nein|non|nee|nej|não|nie|нет|いいえ|不""",
    Verb.APPROVE: "approve|approved|i approve|accept|accepted|i accept|publish",
    Verb.WITHDRAW: "withdraw|i withdraw|the withdrawal|retract|take it back|zurückziehen|retirer",
    None: """please|thanks|thank you|many thanks|very much|a lot|and|to me|by me|it|this|that
        |the paper|this paper|my paper|the submission|this submission|my submission|the request
        |my request|the subscription|my subscription|this one|everything|the details|in|under|as
        |to|i want|i wish|i would like|i d like|we would like|our paper|our submission
        |for|great|perfect|of course|no problem|no worries|got it|cheers|danke|bitte|vielen dank
        |merci|gracias|por favor|grazie|obrigado|bedankt|спасибо|谢谢|謝謝|お願いします""",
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
    r"""["'*]*(?:(?:i |we |please )?(?P<reject>reject(?:ed(?= *(?:[.:!,–—-]|\n|$)))?)"""
    r"""(?: (?:it|th(?:is|e)(?: paper| submission| one)?)(?= *(?:[.:!,–—-]|\n|$)))?|ask)"""
    r"""\b(?![?/]|-\w)(?: #?(?P<number>\d+)\b(?![.,]?\d))?(?P<mark>["'*.!,:; –—\n-]*)""",
    re.I,
)
# Second thoughts can be worded in endless ways. What a paper is turned down for cannot.
_GROUNDS = re.compile(
    r"""(?ix)\b(?:research|scien|scholar|academic|scope|topic|subject|suit|appropriate|relevan
    |plagiar|cop(?:y|ie)|duplicat|overlap|spam|advert|nonsense|pseudo|fabricat|homework|incomplete
    |result|proof|theorem|lemma|claim|argument|evidence|data|method|reference|abstract|content
    |original|novel|quality|standard|polic|ethic|unreadable|empty|flaw|resubmit|journal
    |pdf|crank|essay|please\ (?:try|submit)
    |too\ (?:short|long)|not\ (?:new|a\ paper|an\ article)|(?:this|the)\ archive|sorry\W*$)"""
)
# A reason may name any ground if it opens as one, and so may a clause that only carries it on.
_OPENS_REASON = re.compile(
    r"(?i)(?:(?:this|it|that)(?: paper| submission| text)?(?: is|.s| has| does)|the (?:paper|text))"
    r"(?: ?n.t| not| no| only| just)\b(?! (?:yet|really|final))|(?:the paper|lacks|nothing"
    r"|too|off|out of|because|since|due to|wrong (?:archive|field|category))\b(?! (?:soon|early))"
    r"|(?:not|no) (?!yet|really|this|that|so|now|quite|final|hurry|rush)\w"
)
_CARRIES_ON = re.compile(r"(?i), (?=(?:and|with|without|which|nor|because|since)\b)")
_SECOND_THOUGHTS = re.compile(
    rf"{HEDGE.pattern}|\b(?:(?-i:I)|me|my|we should|decide[ds]?|need to|check|verify)\b"
    r"|(?<!not )(?<!n.t )\b(?:approve|accept|fine by|ok by)\b"
    r"|^(?:or|but|no\W*$|is|was|would|seems|might|may|could|feels|sounds)\b"
    r"|\b(?:leaning|inclined|(?:your|s) call|(?:a|another|second) (?:look|opinion))\b",
    re.I,
)
# A value that speaks of its field: "Title: wrong, will send later".
_REMARK = re.compile(r"^[a-z]+\b(?![.-])|\?|(?i:\b(?:needs?|should|must|wrong|please|will)\b)")


@dataclass(frozen=True)
class Answer:
    verb: Verb | None = None
    numbers: tuple[int, ...] = ()
    categories: tuple[str, ...] = ()
    corrections: dict[str, str] = field(default_factory=dict)
    text: str = ""  # a rejection's reason, or a question
    unused: tuple[str, ...] = ()  # if there are any, nothing may be done
    plain: bool = True  # if not, its text or its corrections are to be shown before they count
    says_yes: bool = field(default=False, compare=False)  # perhaps beside another verb


def read(said: str, taxonomy: Taxonomy) -> Answer:
    """Read what someone wrote, once quotations, greeting and signature are taken away."""
    lines = [line.strip() for line in said.split("\n") if line.strip()]
    if len(lines) > 1 and is_courtesy(lines[0]) and _phrases(lines[0], taxonomy) is None:
        said = said.strip().partition("\n")[2].strip()
    if found := _WITH_TEXT.match(said):
        numbers = (int(found["number"][:9]),) if found["number"] else ()
        verb, text = Verb.REJECT if found["reject"] else Verb.ASK, said[found.end() :]
        if found["reject"]:  # not "Reject seems harsh"
            mark = found["mark"]
            plain = is_reason(text, ":" in mark or (mark == " " and text[:1].isupper()))
        else:  # not "Ask Bob about it"
            plain = bool(numbers) or ":" in found["mark"]
        return Answer(verb, numbers, text=text, plain=plain)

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
    rest = [line.strip() for line in others if line.strip()]
    if known and len(rest) == 1 and said.endswith(rest[0]) and is_bare_name(rest[0]):
        others = []
    written = fields.parse("\n".join(others))
    verbs = {meaning for meaning in known if isinstance(meaning, Verb)}
    verbs -= {Verb.YES} if verbs & {Verb.APPROVE, Verb.WITHDRAW} else set()
    # Without fields, every line must be known: "Please see below" is no courtesy here.
    unused = written.unused if written.values else tuple(filter(None, map(str.strip, others)))
    brief = (written.values.get(name, "") for name in ("title", "authors", "abstract", "comments"))
    brief = (value for value in brief if len(value) < 150)
    return Answer(
        verb=next(iter(verbs), None),
        numbers=tuple(dict.fromkeys(meaning for meaning in known if isinstance(meaning, int))),
        categories=tuple(dict.fromkeys(meaning for meaning in known if isinstance(meaning, str))),
        corrections=written.values,
        says_yes=Verb.YES in known,
        unused=tuple(lines) if len(verbs) > 1 or written.tex else unused,
        plain=not (verb_comes_last or written.doubtful or any(map(_REMARK.search, brief))),
    )


def is_reason(text: str, introduced: bool) -> bool:
    """Whether each clause names a ground for rejection. The first need not, if `introduced`."""
    above, _, last = text.strip().rpartition("\n")
    text = above if above and is_bare_name(last) else text
    whole = _CARRIES_ON.sub(" ", text.strip())
    clauses = re.split(r"[.,;!…]+\s|\s[-–—(]|\n\n|\n(?=[A-Z])|[。，]", whole)
    opened = introduced or bool(_OPENS_REASON.match(whole))
    known = (_GROUNDS.search(c) or is_courtesy(c) for c in clauses[opened:])
    return all(known) and not _SECOND_THOUGHTS.search(text)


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
