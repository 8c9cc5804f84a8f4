"""Picks a routed command's arguments out of a mail's clauses, the most telling clause first."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from gateway.learning.router_reading import Clause
from gateway.learning.text import STOP_WORDS, words

# fmt: off
_MONTHS = ["january", "february", "march", "april", "may", "june", "july", "august", "september",
           "october", "november", "december"]
# fmt: on
_MONTH = re.compile(rf"\b(?:in|for|from|of|during) ({'|'.join(_MONTHS)})\b(?:,? \d\d(\d\d))?", re.I)
_HELP_TOPICS = {
    "replace": r"replac|revis|(?:new|corrected|updated|second) version|update",
    "withdraw": r"withdraw|retract",
    "subscribe": r"\bsubscri",
    "put": r"submi|upload|deposit|\bput\b",
    "find": r"search|\bfind command",
    "get": r"download|\bget (?:a paper|papers|command)",
}
_REASON = re.compile(
    r"\b(?:because(?: of)?|since|as(?= the| it| we)|due to|reason(?: is)?:?) ", re.I
)
_TOPIC = re.compile(
    r"\b(?:(?<!me )on|about|regarding|concerning|mention\w*|discuss\w*|containing|related to"
    r"|deal\w* with|(?:en)?titled|called|interested in)(?: the (?:topic|subject)(?: of)?)? ",
    re.I,
)
_TITLE = r"(?i:(?:dr|prof|professor)\.? )?"
_NAME = r"(?:(?:[^\W\da-z][\w.'’-]*|van|von|der|de) ){0,3}[^\W\da-z][\w'’-]+"
_AUTHOR = re.compile(
    rf"\b(?i:by|author:?|(?:works?|papers|publications|articles|anything) (?:of|from)|has|did) "
    rf"{_TITLE}({_NAME})|\b([^\W\da-z][\w-]+)['’]s (?=(?:\w+ )?(?:paper|preprint|work|publ|art))"
    r"|\bby ([a-z]+(?: [a-z]+)??)(?= on | about | please|\W*$)"
)
_YEAR = re.compile(r"\b(?:published )?(?:in|from) ((?:19|20)\d\d)\b")
_AFTERTHOUGHT = re.compile(
    r"(?:, (?:I|if|which|thank)| for (?:my|a|our|me)| in the (?:ti|ab|ar)).*"
)


def arguments(
    command: str,
    clauses: Sequence[Clause],
    ids: Sequence[str],
    asking: frozenset[str],
    now: int | None,
) -> str | None:
    """What follows the command's name, or None if the mail lacks something that it needs.

    `asking` holds the words that searches are asked in, as against the words searched for.
    """
    text = " ".join(clause.text for clause in clauses)
    categories = next((c.categories for c in clauses if c.categories), ())
    match command:
        case "get":
            form = _form(text)
            return (
                " ".join(id if id.endswith((".abs", ".bib")) else id + form for id in ids) or None
            )
        case "find":
            return next(filter(None, (_query(c.text, asking) for c in clauses)), None)
        case "list":
            period = _period(text, now)
            form = ".abs" if _says(r"(?<!no )(?<!without )abstracts", text) else ""
            return period and " ".join([period + form, *categories[:1]])
        case "subscribe":
            return _interests(clauses, asking)
        case "cancel":
            return _unwanted(clauses)
        case "stats":
            mine = ["mine"] if _says(r"(?:my|our|mine)\b", text) else []
            return next(iter([*ids, *clauses[0].categories, *mine, *categories]), "")
        case "withdraw":
            named = clauses[0].ids or ids
            return f"{named[0]} {_reason(clauses)}".strip() if len(set(named)) == 1 else None
        case "help":
            return next(
                (name for name, cue in _HELP_TOPICS.items() if re.search(cue, text, re.I)), ""
            )
    return ""


def _says(pattern: str, text: str) -> bool:
    return re.search(rf"\b(?:{pattern})", text, re.I) is not None


def _form(text: str) -> str:
    if _says(r"bib(?:tex)?\b|citation|(?:to|I) cite", text) and not _says("pdf|full|copy", text):
        return ".bib"
    brief = r"abstract|summary|who wrote|authors of|title of|what is \S+ about"
    only = r"(?:only|just) (?:\w+ ){0,3}(?:abstract|summary)|abstract only"
    whole = _says("pdf|full|whole|complete|rest|copy", text)
    return ".abs" if _says(only, text) or (_says(brief, text) and not whole) else ""


def _period(text: str, now: int | None) -> str | None:
    month = _MONTH.search(text)
    number = _MONTHS.index(month[1].casefold()) + 1 if month else 0
    if month and month[2]:
        return f"{month[2]}{number:02}"
    if not month and not _says("month", text):
        return "pastweek" if _says(r"week|days\b|yesterday", text) else "new"
    if now is None:
        return None
    day = datetime.fromtimestamp(now, UTC)
    if month:
        return f"{(day.year - (number > day.month)) % 100:02}{number:02}"
    return f"{day - timedelta(days=day.day * _says('(?:last|previous) month', text)):%y%m}"


def _interests(clauses: Sequence[Clause], asking: frozenset[str]) -> str:
    """Categories; failing those, an author or a topic to watch."""
    codes = [code for clause in clauses for code in clause.categories]
    if codes:
        return " ".join(dict.fromkeys(codes))
    if author := _AUTHOR.search(clauses[0].text):
        return _author(author)
    topic = _TOPIC.split(clauses[0].text)[1:]
    if not topic or _says("list|mail|digest|distribution|basis|newsletter", topic[-1]):
        return ""
    query = _query(topic[-1], asking)
    return query and f"find:{query}"


def _unwanted(clauses: Sequence[Clause]) -> str:
    if _says("report|statistic|stats|figures", clauses[0].text) and not _says(
        "report (?:you|this)", clauses[0].text
    ):
        return "reports"
    # Away from the request, "I have left physics" names no subscription, but a code does.
    written = [
        code
        for clause in clauses
        for code in clause.categories
        if not code.isalpha() and code in clause.text and not _says("keep|still", clause.text)
    ]
    return " ".join(dict.fromkeys(clauses[0].categories or written))


def _reason(clauses: Sequence[Clause]) -> str:
    stated = [part for clause in clauses for part in _REASON.split(clause.text, 1)[1:]]
    after_id = re.findall(r"\d[,:] (\w+ \w+ \w.*)", clauses[0].text)
    others = [clause.text for clause in clauses[1:] if not clause.ids and " " in clause.text]
    return next(iter(stated + after_id or sorted(others, key=len, reverse=True)), "").rstrip(".?!;")


def _author(found: re.Match[str]) -> str:
    """The surname alone, since papers often give only initials."""
    return "author:" + next(filter(None, found.groups())).split()[-1]


def _query(text: str, asking: frozenset[str]) -> str:
    phrases = [f'"{phrase}"' for phrase in re.findall(r'["“]([^"“”]+)["”]', text)]
    text = re.sub(r'["“][^"“”]+["”]', "", text)
    fields = [_author(found) for found in _AUTHOR.finditer(text)]
    fields += [f"year:{year}" for year in _YEAR.findall(text)]
    *before, topic = _TOPIC.split(_YEAR.sub("", _AUTHOR.sub("", text)), 1)
    kept = [
        word
        for word in re.findall(r"\w[\w'’+/-]*", _AFTERTHOUGHT.sub("", topic) if before else topic)
        if not STOP_WORDS.issuperset(words(word))
        and word.lower() not in ("please", "pls", "thanks")
    ]
    # After "about", even "information" is a search word. Elsewhere, trim the asking off both ends.
    content = [n for n, word in enumerate(kept) if not asking.issuperset(words(word))]
    if not content:
        kept = []
    elif not before:
        kept = kept[content[0] : content[-1] + 1]
    return " ".join((phrases or kept) + fields)
