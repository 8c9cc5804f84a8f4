"""The fields in the body of a `put`, of a correction, or of an arXiv .abs record."""

import re
from dataclasses import dataclass

from gateway.errors import Problem
from gateway.message import quoting
from gateway.message.signatures import closes_letter, without_signature

MOST_LINES = 20_000  # looked through for fields; the TeX that follows them may be longer
MOST_FORWARDS = 4

# Labels are compared in lower case, without spaces or punctuation.
_SYNONYMS = {
    "title": "title papertitle manuscripttitle articletitle titel titre titulo título titolo",
    "authors": "authors? authorlist authornames? coauthors? autor autoren auteurs? autores autori",
    "abstract": "abstract summary zusammenfassung r[eé]sum[eé] resumen",
    "categories": "categor(y|ies) (primary|secondary)categor(y|ies) cats? subjclass subjects "
    "subject(class|area)(e?s)? crosslists?",
    "comments": "comments?",
    "report_no": "(report|preprint)(no|nr|number)s?",
    "journal_ref": "journal(ref|reference)? publishedin",
    "doi": "doi",
    "license": "licen[cs]e",
    "keywords": "key(word|phrase)s? indexterms",
    "funding": "funding funders? funding(sources?|statement|information)",
    "msc_class": r"msc\d*(class(es)?|codes?|numbers?)?",
    "acm_class": r"acm\d*(class(es)?|codes?|numbers?)?",
    "id": "paper arxiv",
    "from": "from",
    "dates": r"date(revised(v\d+)?)?",
    "ignored": "(pacs|jel)(\\d+|class|codes?|numbers?)? "
    "affiliations? institutions? emails? address contact correspondingauthor proxy notes? "
    "to cc subject sent replyto attachments? files? shorttitle runningtitle",
}
_KEY = re.compile("|".join(f"(?P<{k}>{v.replace(' ', '|')})" for k, v in _SYNONYMS.items()))
_OF_RECORDS = ("id", "from", "dates")
_EXTRAS = ("keywords", "funding", "msc_class", "acm_class", "ignored")
_REPEATABLE = ("authors", "categories", "comments", "report_no", *_EXTRAS, *_OF_RECORDS)
_LABEL = re.compile(
    r"(?:[-•#]{1,3} |\d[.)] )?(?P<bold>[*_]{0,3})(?P<name>[^\W\d_][\w ().-]{0,30}?)"
    r"(?P<closed>[*_]{0,3}) ?(?:[:：]|$)"
)
# Words that open a line of a structured abstract as readily as they label a field.
_ALSO_PROSE = re.compile(r"subjects?|cats?|summary|notes?|comment|journal|to|from|date|paper|"
                         r"contact|address|files?|sent|institutions?")  # fmt: skip
_CATEGORY_CODE = re.compile(r"[a-z]{2}[.-][A-Za-z]{2}")
_DELIMITER = re.compile(r"\\\\(?: \( ?https?://.*)?")
_FORWARD = re.compile(
    r"(?i)[-_ ]*+(?:begin )?(?:forwarded (?:message|by)|weitergeleitete nachricht|"
    r"message transféré|mensaje reenviado|messaggio inoltrato|пересылаемое сообщение)\b"
)
_EARLIER = re.compile(
    r"(?i)-{2,}+ ?(?:original|ursprüngliche|message d'origine|mensaje original)|"
    r"(?:on|am|le|el) .{5,200}(?:wrote|schrieb.{0,99}|a écrit|escribió) ?:$"
)
_INVISIBLE = dict.fromkeys(map(ord, "\0\u200b\u200e\u200f\u2060\ufeff\xad"))


@dataclass(frozen=True)
class Fields:
    """`values` holds only the fields that were given, and not left empty.

    Its keys are title, authors (lines kept, for `split_authors`), abstract (paragraphs parted by
    an empty line), categories, comments, report_no, journal_ref, doi, license, keywords, funding,
    msc_class and acm_class. An .abs record also has id, from, and dates (one line for each
    version, oldest first).
    """

    values: dict[str, str]
    tex: str = ""


@dataclass(frozen=True)
class _Label:
    key: str
    name: str
    value: str


def parse(body: str) -> Fields:
    """Read either body form. Quoted or earlier mail counts only if the sender gave no field."""
    own, body = Fields({}), body if "\n" in body else body.replace("\r", "\n")
    for _ in range(MOST_FORWARDS + 1):
        sent = body.split("\n", MOST_LINES)
        lines = [" ".join(line.translate(_INVISIBLE).split()) for line in sent[:MOST_LINES]]
        end = _own_words(lines)
        found = _read(lines[:end], sent)
        own = Fields(found.values | own.values, own.tex or found.tex)
        if end == len(lines) or own.tex or (own.values and not _FORWARD.match(lines[end])):
            break
        if lines[end].startswith(">"):
            body = re.sub(r"(?m)^(?:[ \t]*+> ?|.+)", "", "\n".join(sent[end:]))
        else:
            body = "\n".join(sent[end + 1 :])
    return own


def _own_words(lines: list[str]) -> int:
    """How many lines come before quoted, forwarded or earlier mail."""
    top = next((at for at, line in enumerate(lines) if line), 0)
    started = False
    for at, line in enumerate(lines):
        apart, after = not (at and lines[at - 1]), lines[at + 1 : at + 6]
        if _introduces_mail(line, after, apart):
            return at
        # At the very top, headers are those of the forwarded mail that is being read.
        if at > top and _starts_headers(line, after, apart):
            return at
        # A wrapped abstract may well have a line that begins "> 5 GeV".
        quoted = line.startswith(">") and not re.match(r"> ?[\d$]", line)
        if quoted and (not started or apart or any(a.startswith(">") for a in after[:2])):
            return at
        started = started or bool((label := _label(line)) and label.key not in _OF_RECORDS)
    return len(lines)


def _introduces_mail(line: str, after: list[str], apart: bool) -> bool:
    """A shape counts only with further evidence, as a line of an abstract may have it too."""
    wrapped = f"{line} {after[0]}" if after and apart and "@" in line + after[0] else ""
    if _FORWARD.match(line) or _EARLIER.match(line) or _EARLIER.match(wrapped):
        return True
    if line.startswith("-----"):
        return quoting.is_marker(line)
    if not apart or line.startswith(">") or _label(line):
        return False
    if not any(a.startswith(">") for a in after[:3]):
        return False
    goes_on = not (quoting.is_attribution(after[0]) or _label(after[0]))
    return quoting.is_attribution(line) or (goes_on and quoting.is_attribution(wrapped))


def _starts_headers(line: str, after: list[str], apart: bool) -> bool:
    if re.match(r"\*?From:", line):  # which an .abs record has too
        return bool(re.search(r"(?:Sent|To):", "".join(after[:2])))
    foreign = apart and quoting.is_from_line(line) and not _label(line)
    return foreign and quoting.is_header_block(line, after)


def _read(lines: list[str], sent: list[str]) -> Fields:
    marks = [at for at, line in enumerate(lines) if _DELIMITER.fullmatch(line)][:3]
    source = (at for at, line in enumerate(lines) if re.match(r"\\document(class|style)", line))
    pasted = next(source, len(lines))
    above = _labelled(lines[: min([*marks, pasted])])
    if not marks or marks[0] > pasted or "abstract" in above:
        tex = "\n".join(sent[pasted:]) if pasted < len(lines) else ""
        return Fields(_chosen(_labelled(lines[:pasted]), record=False), tex)
    if "title" in above and not _label(next(filter(None, lines[marks[0] + 1 :]), "")):
        marks = [-1, *marks[:2]]  # the opening delimiter was left out
    first, second, third = [*marks, len(lines), len(lines)][:3]
    values = above | _labelled(lines[first + 1 : second])
    start, third = (third + 1, third) if third < pasted else (pasted, pasted)
    abstract: list[str] = []
    for at in range(second + 1, third):
        # arXiv marks a new paragraph by indenting its first line.
        indented = sent[at].startswith(" ") and not sent[at - 1].startswith(" ")
        abstract += ["", lines[at]] if indented else [lines[at]]
    if any(abstract):
        label = _label(opening := next(filter(None, abstract)))
        if label and label.key == "abstract":
            abstract[abstract.index(opening)] = label.value
        values["abstract"] = _paragraphs(abstract, signed=len(marks) < 3)
    tex = "\n".join(sent[start:]) if start < len(lines) else ""
    return Fields(_chosen(values, "id" in values), tex if re.search(r"\\[a-zA-Z]", tex) else "")


def _chosen(values: dict[str, str], record: bool) -> dict[str, str]:
    unwanted = ("ignored",) if record else ("ignored", *_OF_RECORDS)
    return {key: value for key, value in values.items() if value and key not in unwanted}


def _label(line: str) -> _Label | None:
    if not (found := _LABEL.match(line)):
        return None
    name = re.sub(r"[\W_]", "", found["name"]).lower()
    if not (known := _KEY.fullmatch(name)) or not known.lastgroup:
        return None
    key, value = known.lastgroup, line[found.end() :]
    # Without a colon, only a heading counts: "Abstract", but not a wrapped line's last word.
    if found[0][-1] not in ":：" and (line[0].islower() or "." in line or key in _OF_RECORDS):
        return None
    if (bold := found["bold"]) and not found["closed"]:
        value = value.removeprefix(bold) if value.startswith(bold) else value.removesuffix(bold)
    return _Label(key, found["name"], value.strip())


def _labelled(lines: list[str]) -> dict[str, str]:
    given: dict[str, list[str]] = {}
    key, signed = "", False
    for at, line in enumerate(lines):
        label = _label(line)
        if label and key == "abstract" and _is_prose(label, lines, at, given):
            label = None
        if label and key == "title" and not label.value and label.key in _EXTRAS:
            label = None  # the last word of a wrapped title
        if label:
            key = label.key
            earlier = given.setdefault(key, [])
            if key in _REPEATABLE or not any(earlier):
                earlier += [";"] * (key == "categories" and any(earlier)) + [label.value]
            elif label.value and label.value == earlier[0]:
                key = ""
            else:
                raise Problem("documents.field_twice", field=key.replace("_", "-").capitalize())
        elif key == "abstract":
            if (line == "--" or not lines[at - 1]) and any(given[key][:3]) and closes_letter(line):
                break
            given[key].append(line)
        elif len(line) > 2 and not line.strip("-=") and given.get(key) == [""]:
            continue  # a heading's underline
        elif line == "--" or closes_letter(line):
            if line == "--" or given.keys() - {"ignored", *_OF_RECORDS}:
                break
            key, signed = "", True
        elif key and line and (key == "title" or not re.match(r"[A-Z][\w-]{1,20}: ", line)):
            given[key].append(line)
        elif key and (line or any(given[key])):
            key = ""
    if signed and not given.keys() & {"authors", "abstract", "categories"}:
        return {}  # "Title: Professor", in a signature
    return {key: _joined(key, parts) for key, parts in given.items()}


def _is_prose(label: _Label, lines: list[str], at: int, given: dict[str, list[str]]) -> bool:
    """Whether a line of the abstract only looks like the start of another field."""
    before, after = lines[at - 1], _label(lines[at + 1]) if at + 1 < len(lines) else None
    if label.key == "title" and "title" in given and after and after.key == "authors":
        return False  # a second paper
    if label.key in given and label.key not in (*_EXTRAS, "categories"):
        return True
    if _ALSO_PROSE.fullmatch(label.name.lower()):
        return not (label.key == "categories" and _CATEGORY_CODE.search(label.value))
    in_sentence = len(before) > 40 and before[-1] not in '.!?)$"”'
    return label.name.islower() and in_sentence and not _CATEGORY_CODE.match(label.value)


def _joined(key: str, parts: list[str]) -> str:
    if key == "abstract":
        return _paragraphs(parts, signed=True)
    parts = [part for part in parts if part.strip("=-")]
    if key in ("authors", "dates"):
        return "\n".join(parts)
    value = " ".join(parts).replace(" ; ", ", ") if key == "categories" else " ".join(parts)
    wrapped = re.fullmatch(r'(\*{1,2})([^*]++)\1|["“]([^"“”]++)["”]', value)
    return wrapped[2] or wrapped[3] if wrapped else value


def _paragraphs(lines: list[str], signed: bool) -> str:
    lines = lines[next((at for at, line in enumerate(lines) if line.strip("=-")), len(lines)) :]
    text = "\n".join(without_signature(lines) if signed else lines).strip()
    return "\n\n".join(part.replace("\n", " ") for part in re.split(r"\n\n+", text))
