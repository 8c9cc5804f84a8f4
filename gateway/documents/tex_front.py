"""Title, authors and abstract, from the commands or the hand-set title page of TeX."""

import re

from gateway.documents.authors import is_affiliation, looks_like_name, split_authors
from gateway.documents.markup import Source, plain, without
from gateway.documents.tex import after_preamble

_NOTES = r"thanks\w*|footnote\w*|foot"
_NOT_NAMES = (
    rf"{_NOTES}|(?:alt)?affil\w*|address|e?mail\w*|ead|inst|institution|orcid\w*|"
    r"affaddr|supit|refaddr|IEEEauthorblockA|IEEEcompsocitemizethanks|textsuperscript|texttt|"
    r"url|href|authornote\w*|note"
)
_NEXT_AUTHOR = re.compile(
    r"\\(?:and|And|AND)(?![A-Za-z])|\\IEEEauthorblockN|\\[nN]ame\b|\\alignauthor"
)
_ABSTRACT = re.compile(r"\\begin\s?\{[aA]bstract\*?\}|\\(?:[aA]bstract|ABSTRACT|abst)\b\*?")
_TYPED_ABSTRACT = re.compile(
    r"(?m)(?:^|\{|\\[a-z]{0,12} )\s?(?:Abstract|ABSTRACT)(?:[.:]|(?= ?[}\\\n]))"
)
_ABSTRACT_END = re.compile(
    r"\\(?:end\s?\{(?:[aA]bstract|titlepage|document)|endabstract|(?:sub)?section|newsec|newpage|"
    r"vfill|eject|maketitle|Date|tableofcontents|keywords?|pacs|begin\{(?:IEEE)?keyword)|"
    r"\b(?:Key ?[wW]ords|KEYWORDS|PACS)\b"
)
_BREAK = re.compile(
    r"\\\\\*?(?:\[[^\]]{0,20}\])?|\\(?:newline|par|addr|vskip|(?:big|med|small)skip)(?![A-Za-z])"
    r"(?: ?-?[\d.]++ ?(?:true ?)?[a-z]{2})?|\\vspace\*?\{[^{}]{0,30}\}|\n\s*\n|\\centerline"
)
_LARGE = ("Huge", "huge", "LARGE", "Large", "large")


def read_title(tex: str) -> str:
    source = Source(tex)
    for start, title, end in source.commands("title|Title|icmltitle|TITLE"):
        if tex.startswith("\\Title", start):  # harvmac puts the report number first
            title = source.group(end)[0] or title
        lines = [plain(line, maths=True) for line in _BREAK.split(without(title, _NOTES))]
        if title := " ".join(line for line in lines if line and not _is_number(line)):
            return title
    return _typed_front(tex)[0]


def read_authors(tex: str) -> tuple[str, ...]:
    source, names = Source(tex), []
    commands = "[aA]uthors?|authorsnames|icmlauthor|collaboration|coltauthor|name"
    for start, block, end in source.commands(commands):
        given_name = " " not in block and tex.startswith("\\author", start)
        if given_name and re.match(r"\{[^\\@{}]{2,40}\}", tex[end : end + 50]):
            block += " " + source.group(end)[0]
        for part in _NEXT_AUTHOR.split(without(block, _NOT_NAMES)):
            names += _names(part, labelled=True)
    names = names or _names(without(_typed_front(tex)[1], _NOT_NAMES), labelled=False)
    return tuple(dict.fromkeys(names))


def read_abstract(tex: str) -> str:
    if not (found := _ABSTRACT.search(tex) or _TYPED_ABSTRACT.search(tex)):
        return ""
    rest = Source(tex[found.end() :][:20_000])
    start = rest.option(0)[1]
    text = rest.group(start)[0] if found[0].lower().startswith("\\abst") else ""
    text, *end = _ABSTRACT_END.split(text or rest.text[start:], maxsplit=1)
    parts = (plain(part, maths=True) for part in re.split(r"\n\s*\n|\\par\b", text))
    paragraphs = [part for part in parts if part]
    unbounded = found.re is _TYPED_ABSTRACT and (not end or len(text) > 2500)
    return "\n\n".join(paragraphs[:1] if unbounded else paragraphs).lstrip(".: ")


def _typed_front(tex: str) -> tuple[str, str]:
    """On a title page that is set by hand: the lines in the largest type, and what follows."""
    page = after_preamble(tex)[:6000]
    page = re.split(r"(?i)abstract|\\section", without(page, _NOTES), maxsplit=1)[0]
    source = Source(page)
    for size in _LARGE:
        lines: list[str] = []
        end = 0
        for found in re.finditer(rf"\\{size}\b", page):
            if found.start() < end:
                continue
            if lines and plain(page[end : found.start()]):
                break
            end = source.scope_end(found.end())
            scope = page[found.end() : end]
            line = plain(scope, maths=True)
            if lines and _names(scope, labelled=False) and re.search(r"\.|\^", line):
                end = found.start()
                break
            lines += [] if _is_number(line) else [line]
        if 0 < len(title := " ".join(lines).strip()) < 300:
            return title, page[end:]
    return "", ""


def _is_number(line: str) -> bool:
    """Whether a line is a report's number, such as is tucked in above a title."""
    return (
        len(line) < 80
        and bool(re.search(r"\d\d[-/–]\d|/\d{7}|-\d{3}", line))
        and not re.search(r"[a-z]{5}", line)
    )


def _names(block: str, labelled: bool) -> list[str]:
    """The names in an author's block, whose later lines are mostly addresses."""
    block = re.sub(r"\$[^$]{0,80}\$", " ", block)
    block = re.sub(r"\\q?quad\b|\\hfill\b|\\hspace\*?\{[^{}]{0,30}\}", ",", block)
    names: list[str] = []
    expected = named = True
    for text in _BREAK.split(block):
        line = plain(text)
        found = split_authors(line)
        if not found or (is_affiliation(found[0]) and (names or not labelled)):
            expected = line.strip(", ") in ("and", "&") or (expected and not is_affiliation(line))
            named = named and not line
            continue
        listing = named and len(names) > 1 and len(found) > 1
        named = all(map(looks_like_name, found)) and not re.search(r"\d{3}", line)
        if labelled and not names:
            named = True
        elif not expected:
            listed = listing or line.startswith("and ") or re.match(r"[A-Z]\.", line)
            named = named and bool(listed) and not is_affiliation(line)
        names += found if named else ()
        open_ended = re.search(r"(?:,|\band|&)[\s}]*$", text[-40:]) and not is_affiliation(line)
        expected = not names or (named and bool(open_ended))
    return names
