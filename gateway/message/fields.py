"""The fields in the body of a `put`, of a correction, or of an arXiv .abs record."""

import re
from dataclasses import dataclass, replace
from itertools import filterfalse, pairwise

from gateway.errors import Problem
from gateway.message.quoting import Origin, Ours, origins
from gateway.message.signatures import is_courtesy, said, sentences_in, starts_signature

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
    "embargo": "embargo(ed)?(until|till|date)?",
    "note": "notes?((to|for)(the)?(moderators?|editors?))?",
    "omit": "omit",
    "id": "paper arxiv",
    "from": "from",
    "dates": r"date(revised(v\d+)?)?",
    "ignored": "(pacs|jel)(\\d+|class|codes?|numbers?)? "
    "affiliations? institutions? emails? address contact correspondingauthor proxy "
    "to cc subject sent replyto attachments? files? shorttitle runningtitle",
}
_KEY = re.compile("|".join(f"(?P<{k}>{v.replace(' ', '|')})" for k, v in _SYNONYMS.items()))
_OF_RECORDS = ("id", "from", "dates")
_NOT_PUBLISHED = {"ignored", *_OF_RECORDS}
_EXTRAS = ("keywords", "funding", "msc_class", "acm_class", "ignored")
_REPEATABLE = {"note", "omit", "authors", "categories", "comments", "report_no", *_EXTRAS}
_LABEL = re.compile(
    r"(?:[-•#]{1,3} |\d[.)] )?(?P<bold>[*_]{0,3})(?P<name>[^\W\d_][\w ().-]{0,30}?)"
    r"(?P<closed>[*_]{0,3}) ?(?:[:：]|$)"
)
DATE = (
    r"(?:(?:mon|tues|wednes|thurs|fri|satur|sun)day,? )?(?:\d[\d./-]{5,9}"
    r"|\d\d?(?:st|nd|rd|th|\.)? (?:of )?[a-z]+\.?,? \d{4}|[a-z]+\.? \d\d?(?:st|nd|rd|th)?,? \d{4})"
)
# Where the value can be nothing else, its label needs no colon.
_NO_COLON = re.compile(
    rf"(?i)^(embargo(?:ed)?(?: until| till| date)?(?=[ =–-]+(?=.*20\d\d){DATE}\.?$)"
    r"|categor(?:y|ies)(?=[ =–-]+(?:[a-z]+[.-][a-z.-]+(?:,? |$))+$))[ =–-]+"
)
# Words that open a line of a structured abstract as readily as they label a field.
_ALSO_PROSE = re.compile(r"subjects?|cats?|summary|comment|journal|to|from|date|paper|"
                         r"contact|address|files?|sent|institutions?")  # fmt: skip
_CATEGORY_CODE = re.compile(r"[a-z]{2}[.-][A-Za-z]{2}")
_DELIMITER = re.compile(r"\\\\(?: \( ?https?://.*)?")
# Words of a letter, which no title or abstract has.
_OF_A_LETTER = re.compile(
    r"(?i:\b(?:please|thanks(?! to)|you|your|moderators?|embargo\w*|confidential"
    r"|do not \w+ (?:this|it)|don.t|p\.s|tel)\b)|\w@\w"
)
_INVISIBLE = dict.fromkeys(map(ord, "\0\u200b\u200e\u200f\u2060\ufeff\xad"))


@dataclass(frozen=True)
class Fields:
    """Each line of a text is in a field, in the TeX, unused, a courtesy or a signature.

    `values` holds only the fields that were given, and not left empty, under the keys of
    _SYNONYMS. Authors keep their lines, and an abstract's paragraphs are parted by an empty line.
    Only an .abs record has id, from, and dates (one line for each version, oldest first).
    """

    values: dict[str, str]
    tex: str = ""
    unused: tuple[str, ...] = ()
    doubtful: tuple[str, ...] = ()  # lines that were taken into a field, and may not belong there
    quoted: bool = False  # some fields are from quoted or forwarded mail


@dataclass(frozen=True)
class _Label:
    key: str
    name: str
    value: str


def parse(body: str) -> Fields:
    """Read either body form. Quoted or forwarded mail counts only if the sender gave no title."""
    body = body if "\n" in body else body.replace("\r", "\n")
    own, quoted = _own_and_quoted(body)
    found = own
    for _ in range(MOST_FORWARDS):
        if "title" in found.values or found.tex or not quoted:
            break
        found, quoted = _own_and_quoted(quoted)
    if "title" in own.values or not ("title" in found.values or found.tex):
        return own
    return replace(
        found,
        values=found.values | own.values,
        unused=own.unused + found.unused,
        quoted=found is not own,
    )


def _own_and_quoted(body: str) -> tuple[Fields, str]:
    sent = body.split("\n", MOST_LINES)
    lines = [" ".join(line.translate(_INVISIBLE).split()) for line in sent[:MOST_LINES]]
    found = list(zip(origins(lines, Ours()), lines, sent, strict=False))
    quoted = (re.sub(r"^\s*> ?", "", raw) for origin, _, raw in found if origin is Origin.QUOTED)
    own = [line if origin is Origin.OWN else "" for origin, line, _ in found]
    return _read(own, sent), "\n".join(quoted)


def _read(lines: list[str], sent: list[str]) -> Fields:
    marks = [at for at, line in enumerate(lines) if _DELIMITER.fullmatch(line)][:3]
    source = (at for at, line in enumerate(lines) if re.match(r"\\document(class|style)", line))
    pasted = next(source, len(lines))
    above = _labelled(lines, sent, range(min([*marks, pasted])))
    if not marks or marks[0] > pasted or "abstract" in above.values:
        found = _labelled(lines, sent, range(pasted))
        tex = "\n".join(sent[pasted:]) if pasted < len(lines) else ""
        return replace(found, values=_chosen(found.values, record=False), tex=tex)
    if "title" in above.values and not _label(next(filter(None, lines[marks[0] + 1 :]), "")):
        marks, above = [-1, *marks[:2]], Fields({})  # the opening delimiter was left out
    first, second, third = [*marks, len(lines), len(lines)][:3]
    found = _labelled(lines, sent, range(first + 1, second))
    values = above.values | found.values
    start, third = (third + 1, third) if third < pasted else (pasted, pasted)
    if len(marks) < 3:  # nothing closes the abstract
        third = next((at for at in range(second + 2, third) if starts_signature(lines, at)), third)
    abstract: list[str] = []
    for at in range(second + 1, third):
        # arXiv marks a new paragraph by indenting its first line.
        indented = sent[at].startswith(" ") and not sent[at - 1].startswith(" ")
        abstract += ["", lines[at]] if indented else [lines[at]]
    if any(abstract):
        label = _label(opening := next(filter(None, abstract)))
        if label and label.key == "abstract":
            abstract[abstract.index(opening)] = label.value
        values["abstract"] = _paragraphs(abstract)
    tex = "\n".join(sent[start:]) if start < len(lines) else ""
    tex = tex if re.search(r"\\[a-zA-Z]", tex) else ""
    below = said(lines[third + (len(marks) == 3) : start if tex else None]).split("\n")
    unused = above.unused + found.unused + tuple(filterfalse(is_courtesy, below))
    doubtful = found.doubtful + _doubtful("abstract", abstract if len(marks) < 3 else [])
    return Fields(_chosen(values, "id" in values), tex, unused, doubtful)


def _chosen(values: dict[str, str], record: bool) -> dict[str, str]:
    unwanted = {"ignored"} if record else _NOT_PUBLISHED
    return {key: value for key, value in values.items() if value and key not in unwanted}


def _label(line: str) -> _Label | None:
    line = _NO_COLON.sub(r"\1: ", line) if len(line) < 100 else line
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


def _labelled(lines: list[str], sent: list[str], span: range) -> Fields:
    """Read lines of the form "Label: value", each of which may go on in the lines below."""
    given: dict[str, list[str]] = {}
    unused: list[str] = []
    key, margin, signed = "", 0, False
    for at in span:
        line, indent = lines[at], len(sent[at]) - len(sent[at].lstrip())
        indented = bool(key and line and lines[at - 1] and indent > margin)
        label = _label(line)
        if (
            label
            and (not indented or _is_next_field(label, given))
            and not _is_prose(key, label, lines, at, given)
        ):
            key, margin = _begin(label, given), indent
        elif key and not any(given[key]) and not line.strip("-="):
            continue  # a heading's underline, or the gap below it
        elif not indented and any(given.get(key, "x")) and starts_signature(lines, at):
            if line == "--" or given.keys() - _NOT_PUBLISHED:
                rest = lines[at : span.stop]
                unused += dict.fromkeys([*sentences_in(rest), *filter(_is_misplaced, rest)])
                break
            key, signed = "", True
        elif key and (indented or _goes_on(key, line, lines[at - 1])):
            given[key].append(line)
        else:
            key = ""
            unused += sentences_in([line]) if signed else [line]
        if key in _NOT_PUBLISHED:
            unused.append(line)
    if signed and given.keys() <= {"title", *_NOT_PUBLISHED}:
        given = {}  # "Title: Professor", in a signature
    return Fields(
        {key: _joined(key, parts) for key, parts in given.items()},
        unused=tuple(filterfalse(is_courtesy, unused)),
        doubtful=tuple(line for key, parts in given.items() for line in _doubtful(key, parts)),
    )


def _begin(label: _Label, given: dict[str, list[str]]) -> str:
    """Start a field. Returns its key; or nothing, if it only repeats itself."""
    earlier = given.setdefault(label.key, [])
    if label.key in _REPEATABLE | _NOT_PUBLISHED or not any(earlier):
        earlier += [";"] * (label.key == "categories" and any(earlier)) + [label.value]
        return label.key
    if label.value and label.value == earlier[0]:
        return ""
    raise Problem("documents.field_twice", field=label.key.replace("_", "-").capitalize())


def _goes_on(key: str, line: str, above: str) -> bool:
    """Whether a line that is not indented belongs to the field above it."""
    if key == "abstract":
        return bool(
            above or not (is_courtesy(line) and re.search(r"(?i)please|thank|attach|enclos", line))
        )
    return bool(line) and (key == "title" or not re.match(r"[A-Z][\w-]{1,20}: ", line))


def _is_next_field(label: _Label, given: dict[str, list[str]]) -> bool:
    """Pasted text often has every line indented but its first."""
    return label.key in ("authors", "abstract", "categories") and label.key not in given


def _is_misplaced(line: str) -> bool:
    label = _label(line)
    return bool(label and label.value and label.key not in ("title", *_NOT_PUBLISHED))


def _doubtful(key: str, lines: list[str]) -> tuple[str, ...]:
    """Those of a field's later lines that may be a note, a name or an address."""
    if key in ("note", "omit", *_NOT_PUBLISHED):
        return ()
    passages: list[str] = []
    deliberate: list[bool] = []  # it starts a line because someone pressed Enter
    for above, line in pairwise(["", *lines]):
        ended = not above or above.endswith(tuple(".!?")) or key != "abstract"
        if line and (ended or not passages):
            passages.append(line)
            deliberate.append(not 55 < len(above) + len(line.split()[0]) < 110)
        elif line:
            passages[-1] += f" {line}"
    found = [text for text in passages[:1] if re.search(r"(?i)[.!] please\b", text)]
    for text, apart in zip(passages[1:], deliberate[1:], strict=True):
        if key == "abstract":
            is_brief = apart and len(text.split()) < 10 and not re.match(r"\w+: ", text)
            odd = is_brief or not re.search(r"""[.!?][)"”']?$|[$\]]$|://\S+$""", text)
        else:
            odd = bool(re.fullmatch(r"[^\W\da-z].*? (?!and )[a-zß-ÿ]{3}.*[.!?]", text[:500]))
        if odd or _OF_A_LETTER.search(text):
            found.append(text)
    return tuple(found)


def _is_prose(
    key: str, label: _Label, lines: list[str], at: int, given: dict[str, list[str]]
) -> bool:
    """Whether a line of the title or the abstract only looks like the start of another field."""
    if key != "abstract":
        return key == "title" and not label.value and label.key == "ignored"
    before, after = lines[at - 1], _label(lines[at + 1]) if at + 1 < len(lines) else None
    if label.key == "title" and "title" in given and after and after.key == "authors":
        return False  # a second paper
    if label.key in given and label.key not in (*_EXTRAS, "categories"):
        return True
    if label.key == "note":  # it must not be published
        return label.name.islower()
    if _ALSO_PROSE.fullmatch(label.name.lower()):
        return not (label.key == "categories" and _CATEGORY_CODE.search(label.value))
    in_sentence = len(before) > 40 and before[-1] not in '.!?)$"”'
    return label.name.islower() and in_sentence and not _CATEGORY_CODE.match(label.value)


def _joined(key: str, parts: list[str]) -> str:
    if key == "abstract":
        return _paragraphs(parts)
    parts = [part for part in parts if part.strip("=-")]
    if key in ("authors", "dates"):
        return "\n".join(parts)
    value = " ".join(parts).replace(" ; ", ", ") if key == "categories" else " ".join(parts)
    wrapped = re.fullmatch(r'(\*{1,2})([^*]++)\1|["“]([^"“”]++)["”]', value)
    return wrapped[2] or wrapped[3] if wrapped else value


def _paragraphs(lines: list[str]) -> str:
    lines = lines[next((at for at, line in enumerate(lines) if line.strip("=-")), len(lines)) :]
    text = "\n".join(lines).strip()
    return "\n\n".join(part.replace("\n", " ") for part in re.split(r"\n\n+", text))
