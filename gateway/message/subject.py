"""A Subject without the reply prefixes and site tags that gather in front of it."""

import re
from dataclasses import dataclass

_REPLY = (
    "re|r|aw|antw|antwort|sv|svar|vs|odp|odg|res|rif|réf|rép|ynt|yan|atb|ats|vá|válasz|bls|balas"
    "|trả lời|απ|σχετ|отв|ответ|на|відп|השב|תשובה|رد|پاسخ|回复|回覆|答复|答覆|返信|회신|답장"
    "|ตอบกลับ|उत्तर"
)
_FORWARD = (
    "fwd?|wg|tr|rv|enc|i|vb|vl|vs|fs|pd|doorst|ilt|[iİ]let|trs|továbbítás|chuyển tiếp|πρθ|пересл"
    "|пер|הועבר|إعادة توجيه|转发|轉寄|轉發|転送|전달|ส่งต่อ"
)
_SITE = r"(?:possible |suspected )?(?:ext|extern\w{0,3}|spam|bulk|caution|suspicious|外部)"
_SITE += r"(?: (?:e-?mail|mail|sender|message))?"
_COUNTER = r" ?(?:\[\d+\]|\(\d+\)|[\^*]\d+)? ?[:：]"
_PREFIX = re.compile(
    rf"(?:(?P<reply>{_REPLY}){_COUNTER}|(?P<forward>\[?(?:{_FORWARD})){_COUNTER}"
    # A bracket that holds a paper's number is the sender's own.
    r"|(?P<tag>[\[【](?![^\]】]{0,60}(?:\d{4}\.\d{4}|/\d{7}))[^\]】]{0,60}[\]】](?=.):?"
    rf"|[*({{<]{{1,5}} ?{_SITE} ?[*)}}>?!]{{1,5}}:?|{_SITE} ?(?::|- ))) ?",
    re.I,
)
_SUFFIX = re.compile(rf" (?:\(fwd\)|[\[(]{_SITE}[\])]|\[SEC=[^\]]{{1,40}}\])$", re.I)
_SPAM = re.compile(r"\bspam\b", re.I)


@dataclass(frozen=True, slots=True)
class Subject:
    text: str
    first_prefix: str  # "reply", "forward" or ""
    spam: bool


def strip(subject: str) -> Subject:
    at, first, spam, bracketed = 0, "", False, False
    while found := _PREFIX.match(subject, at):
        at = found.end()
        if found["tag"]:
            spam = spam or bool(_SPAM.search(found["tag"]))
        else:
            first = first or ("reply" if found["reply"] else "forward")
            bracketed = bracketed or found[0].startswith("[")
    text = subject[at:].removesuffix("]") if bracketed else subject[at:]
    return Subject(_SUFFIX.sub("", text).strip(), first, spam)
