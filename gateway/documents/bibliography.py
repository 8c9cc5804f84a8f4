"""The entries of a bibliography, from TeX, BibTeX or a PDF, each as one line of plain text."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from gateway.documents import pdf_references
from gateway.documents.markup import BracedText, expanded, plain, uncommented
from gateway.documents.pdf import Line

MOST_ENTRIES = 5_000
MOST_LENGTH = 5_000  # of an entry, which may list many papers

_LIST = re.compile(
    r"(?s)\\begin\s?\{(thebibliography|references|mcitethebibliography)\}(.*?)(?:\\end\s?\{\1\}|\Z)"
)
_ARCHIVE = re.compile(r"\\(hep|gr|astro|cond|quant|nucl|math)(th|ph|lat|ex|qc|mat)\s?\{?(?=\d{7})")
_CITE = re.compile(r"\\\w{0,9}[cC]ite\w{0,9}\*?(?:\s?\[[^\]]{0,200}\]){0,2}\s?\{([^{}]*+)\}")
_STYLE = (
    r"(?:text|math)[a-z]{2}|bf|it|rm|sl|sc|sf|tt|em|emph|url|href|newblock|[hm]box|small|and|"
    r"(?:bib|Bib|natexlab|cite|show|protect|under|over|[hv]space)\w*"
)
_BIB_ORDER = "author editor title booktitle publisher journal eid note howpublished eprint doi url"


def from_tex(tex: str, databases: Sequence[str] = ()) -> tuple[str, ...]:
    """The entries in a TeX or .bbl text; failing those, the ones it cites from .bib texts."""
    tex = expanded(uncommented(tex))
    entries = [entry for found in _LIST.finditer(tex) for entry in _items(found[2])]
    start = tex.find("\\bibitem")
    entries = entries or list(_items(tex[start:]) if start >= 0 else _harvmac(tex))
    return _bounded(map(_readable, entries or _biblatex(tex) or _cited(tex, databases)))


def from_pdf(lines: Sequence[Line]) -> tuple[str, ...]:
    return _bounded(pdf_references.entries(lines))


def _bounded(entries: Iterable[str]) -> tuple[str, ...]:
    kept = [entry[:MOST_LENGTH] for entry in entries if re.search(r"\w\w", entry)]
    return tuple(kept[:MOST_ENTRIES])


def _items(tex: str) -> Iterator[str]:
    # A macro that is defined elsewhere may stand for \bibitem: it opens a line, with a key.
    openers = Counter(re.findall(r"(?m)^[ \t]*+\\([A-Za-z]+)(?=\s?\{[^{}\s]{1,60}\})", tex))
    names = ["bibitem", "harvarditem", "bib", "bi"]
    if re.search(r"\\item\b", tex) and "\\bibitem" not in tex:
        names.append("item")
    elif openers and (commonest := openers.most_common(1)[0])[1] > max(tex.count("\\bibitem"), 1):
        names += [] if re.fullmatch(_STYLE, commonest[0]) else [commonest[0]]
    source = BracedText(tex)
    starts = list(re.finditer(rf"\\({'|'.join(names)})(?![A-Za-z])", tex))
    unlabelled = tex[source.group(0)[1] : starts[0].start() if starts else None]
    parts = re.split(r"\n\s*\n", unlabelled)
    yield from (part for part in parts if not starts or re.search(r"(?:19|20)\d\d|/\d{7}", part))
    for found, end in zip(starts, [*(s.start() for s in starts[1:]), len(tex)], strict=False):
        at = source.option(found.end())[1]
        yield tex[at if found[1] == "item" else source.group(at)[1] : end]


def _harvmac(tex: str) -> Iterator[str]:
    return (
        entry for _, entry, _ in BracedText(tex).commands(r"(?:[ln]?ref|REF|Ref)\s?\\[A-Za-z]+")
    )


def _readable(entry: str) -> str:
    entry = _ARCHIVE.sub(r" \1-\2/", entry[: 4 * MOST_LENGTH])
    entry = re.sub(r"\\(?:doibase|doi)\b\s?", " doi:", entry)
    entry = re.sub(r"\\(?:arxiv|arXiv|showeprint)\b(?:\[\w{0,20}\])?\s?", " arXiv:", entry)
    # Journals' macros, as in \npb{460}{1996}{335}, are defined by the class: keep their names.
    entry = re.sub(
        r"\\([A-Za-z]{2,}+)(?=\s?\{?(?:\\bf ?)?\s?[A-Z]? ?\d|\\[a-z]{2,6}\{\d)", _journal, entry
    )
    text = plain(re.sub(r"(?<=[\w.])\}\s?\{(?=[\w(])", "} {", entry))
    return re.sub(r"(?<=[\[(]) |(?<=doi:) |(?<=doi.org/) |(?<=arXiv:) ", "", text).strip(" ,;")


def _journal(macro: re.Match[str]) -> str:
    known = re.fullmatch(_STYLE, macro[1]) or plain(macro[0] + " 1pt") != "1pt"
    return macro[0] if known else f" {macro[1]} "


def _described(fields: dict[str, str]) -> str:
    """A BibTeX record as a journal would print it."""
    said = defaultdict(str, fields)
    volume = f"{said['volume']} ({said['year'] or said['date'][:4]})".replace("()", "")
    said["journal"] = f"{said['journal'] or said['journaltitle']} {volume} {said['pages']}"
    if re.fullmatch(r"\d{4}\.\d{4,5}(?:v\d+)?", said["eprint"]):
        said["eprint"] = "arXiv:" + said["eprint"]
    if "doi" in said:
        said["doi"] = "doi:" + said["doi"]
    return ", ".join(filter(None, (said[name].strip() for name in _BIB_ORDER.split())))


def _biblatex(tex: str) -> list[str]:
    entries = []
    for entry in re.split(r"\\entry\{", tex)[1:]:
        source = BracedText(entry)
        fields = {name: source.group(end)[0] for _, name, end in source.commands("field")}
        fields |= dict(re.findall(r"\\verb\{(\w+)\}\s*+\\verb (\S+)", entry))
        fields["author"] = ", ".join(re.findall(r"\bfamily=\{(.{1,80}?)\},", entry))
        entries.append(_described(fields).replace("\\bibrangedash ", "--"))
    return entries


def _cited(tex: str, databases: Sequence[str]) -> list[str]:
    keys = dict.fromkeys(key.strip() for key in ",".join(_CITE.findall(tex)).lower().split(","))
    records: dict[str, dict[str, str]] = {}
    strings: dict[str, str] = {}
    for database in databases:
        for record in re.split(r"(?m)^[ \t]*+@", database)[1:]:
            if head := re.match(r"(\w+)\s*+[{(]\s*+([^\s,=]*+)", record):
                if head[1].lower() == "string":
                    strings |= _fields(record, strings)
                elif head[1].lower() not in ("comment", "preamble"):
                    records[head[2].lower()] = _fields(record, strings)
    cited = records if "*" in keys else keys
    return [_described(records[key]) for key in cited if key and key in records]


def _fields(record: str, strings: dict[str, str]) -> dict[str, str]:
    source, fields, end = BracedText(record), {}, 0
    value = r'(?:"((?:[^"\\]|\\.)*+)"|([\w.:-]++))?'
    for found in re.finditer(rf"(?<![\w-])([\w-]++)\s*+=\s*+{value}", record):
        if found.start() >= end:
            braced, end = source.group(found.end())
            word = found[3] or ""
            fields[found[1].lower()] = braced or found[2] or strings.get(word.lower(), word)
    return fields
