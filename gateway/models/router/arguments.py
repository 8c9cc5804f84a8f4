"""Picks a routed command's arguments out of a mail's clauses, the most telling clause first."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from gateway.identifiers import written_month, written_year
from gateway.models.router.reading import Clause
from gateway.models.text import STOP_WORDS, words

_MONTHS = "january|february|march|april|may|june|july|august|september|october|november|december"
_MONTH = re.compile(rf"\b(?:in|for|from|of|during) ({_MONTHS})\b(?:,? (\d{{4}}))?")
_HELP_TOPICS = {
    "categories": r"categories|subjects|subject areas",
    "recommend": r"recommend(?!ed)|suggest(?!ed)|should I read|would I like",
    "cross": r"cross.?list",
    "published": r"\bdoi\b|journal ref|published in",
    "refs": r"references|does \S+ cite",
    "cites": r"\bcit(?:e|ing)",
    "similar": r"similar|papers (?:like|related)",
    "forget": r"forget me|erase|my (?:\w+ )?(?:data|account)",
    "replace": r"replac|revis|(?:new|corrected|updated|second) version|update",
    "cancel": r"unsubscri",
    "withdraw": r"withdraw|retract",
    "subscribe": r"\bsubscri",
    "put": r"submi|upload|deposit|publish|\bpost|\bput\b|send you",
    "find": r"search|\bfind command",
    "get": r"download|\bget (?:a paper|papers|command)",
}
_REASON = re.compile(
    r"\b(?:because(?: of)?|since|as(?= the| it| we)|due to|reason(?: is)?:?) ", re.I
)
# A wish to stop mail is met unconfirmed, so its opposite must never pass for it.
_DENIAL = re.compile(
    r"(?<!you )\b(?:d(?:o|id)(?: not|n['’]?t)|never|not(?= to)) "
    r"(?:(?:want|wish|mean|ask|you|to) ){0,3}"
    r"(?:unsubscribe|stop|cancel|remove|withdraw|delete|take|subscribe(?! any))\b",
    re.I,
)
_TOPIC = re.compile(
    r"\b(?:(?<!me )on|about|regarding|concerning|mention\w*|discuss\w*|containing|related to"
    r"|deal\w* with|(?:en)?titled|called|interested in|(?<=papers )over)"
    r"(?: the (?:topic|subject)(?: of)?)? ",
    re.I,
)
_FAULT = (
    "error|mistake|wrong|false|incorrect|flaw|gap|bug|invalid|counterexample|supersed|duplicate"
    "|twice|co-?author|journal|publisher|proof|result|data"
)
_MINE = r"mine\b|(?:my|our) (?:\w+ )?(?:paper|pre|art|work|s[tu]|down|num)"
_TITLE = r"(?i:(?:dr|prof|professor)\.? )?"
_NAME = r"(?:(?:[^\W\da-z][\w.'’-]*|van|von|der|de) ){0,3}[^\W\da-z][\w'’-]+"
_AUTHOR = re.compile(
    rf"\b(?i:by|author:?|(?:works?|papers|publications|articles|anything) (?:of|from)|has|did) "
    rf"{_TITLE}({_NAME}(?: and {_NAME})?)"
    r"|\b([^\W\da-z][\w-]+)['’]s (?=(?:\w+ )?(?:paper|preprint|work|publ|art))"
    r"|\bby ([a-z]+(?: [a-z]+)??)(?= on | about | please|\W*$)"
)
_YEAR = re.compile(r"\b(?:published )?(?:in|from|(?<=papers )of|(?<=prints )of) ((?:19|20)\d\d)\b")
# A search finds only papers with all of its words, so the sentence's tail must go.
_AFTERTHOUGHT = re.compile(
    r"(?:[,(]| - | (?:I|you|that|which|if|when|because)\b| and (?:would|need|want|could|send) "
    r"| for (?:my|a|our|me)\b| in (?:the|your) (?:title|abstract|archive|collection|database)"
    r"| (?:please|pls|plz|thanks|thx|recently|lately|these days|from now on)\b).*"
)


def pick_arguments(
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
    categories = [code for c in clauses if "xcategory" in c.masked for code in c.categories]
    if command in ("cancel", "withdraw") and _DENIAL.search(text):
        return None
    match command:
        case "get":
            form = _form(text)
            wanted = [id if id.endswith((".abs", ".bib")) else id + form for id in ids]
            return " ".join(wanted) or None
        case "find":
            return _first(*(_query(clause.text, asking) for clause in clauses)) or None
        case "list":
            period = _period(text, now)
            form = ".abs" if _says(r"(?<!no )(?<!without )abstracts", text) else ""
            category = _first(*clauses[0].categories, *categories)
            return f"{period}{form} {category}".strip() if period else None
        case "subscribe":
            return _interests(clauses, asking)
        case "cancel":
            return _unwanted(clauses, text)
        case "stats":
            return _first(*ids, "mine" if _says(_MINE, text) else "", *reversed(categories))
        case "withdraw":
            named = clauses[0].ids or ids
            return f"{named[0]} {_reason(clauses)}".strip() if len(set(named)) == 1 else None
        case "help":
            return _first(*(n for n, cue in _HELP_TOPICS.items() if re.search(cue, text, re.I)))
    return ""


def _first(*choices: str) -> str:
    return next(filter(None, choices), "")


def _says(pattern: str, text: str) -> bool:
    return re.search(rf"\b(?:{pattern})", text, re.I) is not None


def _form(text: str) -> str:
    if _says(r"bib(?:tex)?\b|citation|(?:to|I) cite", text) and not _says("pdf|full|copy", text):
        return ".bib"
    brief = r"abstract|summary|who wrote|authors of|title of|what is \S+ about"
    only = r"(?:only|just) (?:\w+ ){0,3}(?:abstract|summary)|abstract only"
    whole = _says(r"pdf|full|whole|complete|rest|copy|\S+ and (?:also )?the abstract", text)
    return ".abs" if _says(only, text) or (_says(brief, text) and not whole) else ""


def _period(text: str, now: int | None) -> str | None:
    month = _MONTH.search(text.lower())
    number = _MONTHS.split("|").index(month[1]) + 1 if month else 0
    if month and month[2]:
        return written_month(int(month[2]), number)
    if not month and (year := re.search(r"\b(?:in|for|from|of|during) ((?:19|20)\d\d)\b", text)):
        return written_year(int(year[1]))
    if not month and not _says("month|(?:this|last) year", text):
        return "pastweek" if _says(r"week|days\b|yesterday", text) else "new"
    if now is None:
        return None
    day = datetime.fromtimestamp(now, UTC)
    if month:
        return written_month(day.year - (number > day.month), number)
    if not _says("month", text):
        return written_year(day.year - _says("last year", text))
    if _says("(?:last|previous) month", text):
        day -= timedelta(days=day.day)
    return written_month(day.year, day.month)


def _interests(clauses: Sequence[Clause], asking: frozenset[str]) -> str | None:
    """Categories; failing those, an author or a topic to watch."""
    if _says("except|apart from|instead|other than", clauses[0].text):
        return None
    named = [c for c in clauses if "xcategory" in c.masked or c is clauses[0]]
    named = named if any(c.categories for c in named) else list(clauses)
    codes = [code for c in named if not re.match(r"not\b", c.text) for code in c.categories]
    if codes:
        return " ".join(dict.fromkeys(codes))
    if author := _AUTHOR.search(clauses[0].text):
        return _authors(author)[0]
    topic = _TOPIC.split(clauses[0].text)[1:]
    if not topic or _says("list|mail|digest|distribution|basis|newsletter", topic[-1]):
        return ""
    query = _query(topic[-1], asking)
    return query and f"find:{query}"


def _unwanted(clauses: Sequence[Clause], text: str) -> str | None:
    if _says("except|apart from|other than", clauses[0].text):
        return None
    if _says("reports|(?:monthly|usage) report|statistics (?:e?mail|about)|stats", text):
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
    others = [c.text for c in clauses[1:] if _says(_FAULT, c.text)]
    return _first(*stated, *after_id, *others).rstrip(".?!;")


def _authors(found: re.Match[str]) -> list[str]:
    """Surnames alone, since papers often give only initials."""
    names = _first(*found.groups("")).split(" and ")
    return [f"author:{name.split()[-1]}" for name in names]


def _query(text: str, asking: frozenset[str]) -> str:
    phrases = [f'"{phrase}"' for phrase in re.findall(r'["“]([^"“”]+)["”]', text)]
    text = re.sub(r'["“][^"“”]+["”]', "", text)
    fields = [author for found in _AUTHOR.finditer(text) for author in _authors(found)]
    fields += [f"year:{year}" for year in _YEAR.findall(text)]
    *before, topic = _TOPIC.split(_YEAR.sub("", _AUTHOR.sub("", text)), 1)
    found = re.findall(r"\w[\w'’+/-]*", _AFTERTHOUGHT.sub("", topic) if before else topic)
    kept = [word for word in found if not STOP_WORDS.issuperset(words(word))]
    # After "about", even "information" is a search word. Elsewhere, trim the asking off both ends.
    content = [n for n, word in enumerate(kept) if not asking.issuperset(words(word))]
    if not content:
        kept = []
    elif not before:
        kept = kept[content[0] : content[-1] + 1]
    return " ".join((phrases or kept) + fields)
