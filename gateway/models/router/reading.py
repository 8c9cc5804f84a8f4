"""What the router sees of a mail: its clauses, with ids and categories marked."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache

from gateway import identifiers

READ_CHARACTERS = 1500  # people come to the point sooner than this

_REPLY = re.compile(r"\s*(?:re|aw|sv|antw|read)\s*:", re.I)
_GREETING = re.compile(
    r"\A(?:dear|hi|hello|hey|good (?:morning|afternoon|day))\b(?: [\w.]+){0,3}(?:[,!:]|\n)", re.I
)
_SIGNATURE = re.compile(
    r"""(?:\n|(?<=[.!?])\ )(?:--\ ?\n|sent\ from\ my|(?:
        (?:(?:with\ )?(?:best|kind|warm|many)\ )?(?:regards|wishes|greetings|thanks)|best|cheers
        |thank(?:s|\ you)(?:\ in\ advance)?|(?:yours\ )?(?:sincerely|faithfully|truly)
    )(?:[,.!]?\n|,\ (?=(?-i:[A-Z][a-z])))(?!.*(?:\?|please))).*""",
    re.I | re.S | re.X,
)
_BREAK = re.compile(
    r"(?<!\b[A-Z]\.)(?<!\b[DM]r\.)(?<!Prof\.)(?<=[.!?;])\s+|\n\n|,? but |, (?=so |please |can )"
)
_JOINING_DASH = re.compile(r"(?<=\w)[‐‑–](?=\d)")
# "Statistics" and "Logic" are categories, but also words: they are masked only after these.
_LEADS = r"(?:in|to|for|on|of|from|under|and|about|add|follow|new|latest|recent)"
_CODE_LIKE = r"(?-i:[a-z][a-z-]{1,12}\.[A-Z]{2})"  # a mistyped code must not mean "everything"


@dataclass(frozen=True)
class Clause:
    text: str
    masked: str  # one stand-in for all ids and one for all categories, so that any will do
    ids: tuple[str, ...]
    categories: tuple[str, ...]


@dataclass(frozen=True)
class MaskedMail:
    clauses: tuple[Clause, ...]
    ids: tuple[str, ...]
    has_document: bool
    is_reply: bool


def read(
    subject: str,
    text: str,
    has_document: bool,
    categories: Mapping[str, str],
    id_pattern: str = identifiers.ID_PATTERN,
) -> MaskedMail:
    """Split a mail into clauses, without its greeting and signature."""
    text = "\n".join(" ".join(line.split()) for line in text[:READ_CHARACTERS].strip().splitlines())
    subject = " ".join(subject[:READ_CHARACTERS].split())
    is_reply = bool(_REPLY.match(subject))
    text = _SIGNATURE.sub("", _GREETING.sub("", text).strip())
    # The Subject of a reply is ours: it may say which paper is meant, but asks for nothing.
    parts = _BREAK.split(text if is_reply else f"{subject}\n\n{text}")
    spellings = _ids(id_pattern), *_spellings(tuple(categories.items()))
    clauses = tuple(_clause(" ".join(part.split()), *spellings) for part in parts if part.strip())
    ids = [id for clause in clauses for id in clause.ids] or _clause(subject, *spellings).ids
    return MaskedMail(clauses, tuple(dict.fromkeys(ids)), has_document, is_reply)


def _clause(
    text: str, id_pattern: re.Pattern[str], pattern: re.Pattern[str], codes: Mapping[str, str]
) -> Clause:
    ids: list[str] = []
    categories: list[str] = []

    def mask_category(found: re.Match[str]) -> str:
        name = found["name"]
        categories.append(codes.get(name.lower(), name))
        return name if name.isalpha() and not found["lead"] else f"{found['lead'] or ''}xcategory"

    masked = text
    for found in reversed(list(id_pattern.finditer(_JOINING_DASH.sub("-", text)))):
        word = text[: found.end()].replace(": ", ":").rpartition(" ")[2]
        paper = identifiers.parse(word)
        id = found[0].replace(" ", "-")  # "TR 2027-01"
        ids.insert(0, f"arXiv:{id}" if paper and paper.imported_only else id)
        before = re.sub(r"(?i)(?:\bhttp\S{1,99}|\barxiv\S{0,20} ?)$", "", masked[: found.start()])
        masked = f"{before.ljust(found.start())}xid{masked[found.end() :]}"
    masked = pattern.sub(mask_category, masked)
    return Clause(text, masked, tuple(ids), tuple(categories))


@lru_cache(maxsize=4)
def _ids(id_pattern: str) -> re.Pattern[str]:
    return re.compile(
        rf"(?<![\w.])(?:{id_pattern})(?:v\d{{1,4}})?(?:\.abs|\.bib)?(?!\d)"
        r"|(?i:(?<=paper )|(?<=paper number )|(?<=preprint ))\d{1,3}(?![\w-]|[./]\d)"
    )


@lru_cache(maxsize=4)
def _spellings(categories: tuple[tuple[str, str], ...]) -> tuple[re.Pattern[str], dict[str, str]]:
    """A pattern for the categories' codes and names, and the code that each spelling means."""
    codes = {name.lower(): code for code, name in reversed(categories) if name}
    codes |= {code.lower(): code for code, _ in categories}
    names = "|".join([*map(re.escape, sorted(codes, key=len, reverse=True)), _CODE_LIKE])
    start = r"(?<![\w.@/-])(?<!department of )(?<!institute of )(?<!school of )(?<!left )"
    lead = rf"(?P<lead>\b{_LEADS} )?"
    return re.compile(rf"{lead}{start}(?P<name>{names})(?![\w@/-]|\.\w)", re.I), codes
