"""Title, authors and abstract, from the commands or the hand-set title page of TeX."""

import re
from itertools import pairwise

from gateway.documents import bylines, pdf_front, tex_lines
from gateway.documents.markup import BracedText, plain, without
from gateway.documents.names import is_given_name
from gateway.documents.pdf import RAISED
from gateway.documents.pdf_front import Front
from gateway.documents.tex import after_preamble
from gateway.documents.wording import mentions

TITLE_PAGE = 8000  # characters in which a title page that is set by hand is looked for

_NOTES = r"thanks\w*|footnote\w*|foot"
_NOT_NAMES = (
    rf"{_NOTES}|(?:alt)?affil\w*|address|e?mail\w*|ead|inst|institution|orcid\w*|"
    r"affaddr|supit|refaddr|IEEEauthorblockA|IEEEcompsocitemizethanks|IEEEauthorrefmark|texttt|"
    r"url|href|authornote\w*|note|inits|corr?ref|fnref|tnoteref|E[mM]ail|institute|degree|authorblockA"
)
_NEXT_AUTHOR = re.compile(
    r"\\(?:and|And|AND)(?![A-Za-z])|\\IEEEauthorblockN|\\[nN]ame\b|\\alignauthor"
)
_ADDRESS = re.compile(
    rf"(?s)\\begin\{{({_NOT_NAMES})\}}.*?(?:\\end\{{\1\}}|\Z)|\\addr(?![A-Za-z]).*"
)
_GIVEN = re.compile(r"\S+(?: [A-Z]\.)*")  # "Ann" or "Ann B."
_ADDRESS_TYPE = re.compile(r"\\(?:text)?(it|sl|em|small|footnotesize|scriptsize|normalsize)")
_BIBLIOGRAPHY = re.compile(
    r"(?s)\\(?:begin\s?\{thebibliography\}|entry\{).*?(?:\\end(?:entry|\s?\{thebib)|\Z)"
)
_TYPED_ABSTRACT = re.compile(
    r"(?m)(?:^|\{|\\[a-z]{0,12} )\s?(?:Abstract|ABSTRACT)(?:[.:]|(?= ?[}\\\n]))"
)
_ABSTRACTS = (
    re.compile(
        r"\\begin\s?\{\w{0,9}[aA]bstracts?\*?\}|"
        r"(?P<command>\\(?:[aA]bstracts?|ABSTRACT|abst|abstracttext)\b\*?)"
    ),
    _TYPED_ABSTRACT,
    re.compile(r"\\begin\s?\{(?:[sS]ummary|synopsis)\}|(?P<command>\\[sS]ummary(?=\{))"),
)
_ABSTRACT_END = re.compile(
    r"\\(?:end\s?\{(?:\w{0,9}[aA]bstract|[sS]ummary|synopsis|titlepage|document)|endabstract|(?:sub)?section|newsec|newpage|"
    r"vfill|eject|maketitle|Date|tableofcontents|keywords?|pacs|begin\{(?:IEEE)?keyword)|"
    r"\b(?:Key ?[wW]ords|KEYWORDS|PACS)\b"
)
_BREAK = re.compile(
    r"\\\\\*?(?:\[[^\]]{0,20}\])?|\\(?:newline|linebreak|par|(?:v|big|med|small)skip|skip[a-z]+)(?![A-Za-z])"
    r"(?: ?-?[\d.]++ ?(?:true ?)?[a-z]{2})?|\\vspace\*?\{[^{}]{0,30}\}|\n\s*\n|\\centerline"
)
_TITLES = r"(?:icml|paper|article|full|main|doc|my)?(?:title|Title|TITLE)"
_AUTHORS = (
    r"(?:icml|colt|add|paper|article|a|my)?(?:[aA]uthors?|AUTHORS?)(?:names|One|Two|Three|Four)?|"
    r"collaboration|name"
)


def read(tex: str) -> Front:
    """What the commands leave out is read from the page, as it would be from a PDF."""
    tex = _BIBLIOGRAPHY.sub("", tex)  # its entries may have an \author or a \name
    title, (authors, clear), (abstract, bounded) = _title(tex), _authors(tex), _abstract(tex)
    sure = {
        "title": bool(title),
        "authors": bool(authors) and clear,
        "abstract": bool(abstract) and bounded,
    }
    if not (title and authors and abstract):
        page = pdf_front.read(tex_lines.lines(after_preamble(tex)[:TITLE_PAGE]))
        if "title" in page.doubts and not (page.authors or authors):  # there is no title page
            page = Front(doubts=("title", "authors", "abstract"))
        for field, found in (("title", title), ("authors", authors)):
            sure[field] = sure[field] if found else field not in page.doubts
        title, authors = title or page.title, authors or page.authors
        # Without a heading, only a clear case is told from the start of the text.
        abstract = abstract or ("" if "abstract" in page.doubts else page.abstract)
    return Front(title, authors, abstract, tuple(field for field in sure if not sure[field]))


def _title(tex: str) -> str:
    source = BracedText(tex)
    for start, title, end in source.commands(_TITLES):
        if tex.startswith("\\Title", start):  # harvmac puts the report number first
            title = source.group(end)[0] or title
        lines = [plain(line, maths=True) for line in _BREAK.split(without(title, _NOTES))]
        if title := " ".join(line for line in lines if line and not _is_number(line)):
            return title
    return ""


def _authors(tex: str) -> tuple[tuple[str, ...], bool]:
    """The authors, and whether each was clearly told from an address."""
    source = BracedText(tex)
    commands = [
        (block, plain(source.group(end)[0]) if tex.startswith("{", end) else "")
        for _, block, end in source.commands(_AUTHORS)
    ]
    # A second argument is the family name in some classes, and an address in others.
    has_family = any(second and _GIVEN.fullmatch(plain(first)) for first, second in commands)
    lists, clear = [], True
    for block, second in commands:
        if len(bylines.pieces(second)) == 1 and bylines.is_name(f"{plain(block)} {second}"):
            is_word = " " not in second
            if has_family or (is_word and is_given_name(plain(block).rpartition(" ")[2])):
                block += f" {second}"
            clear &= has_family or not is_word
        parts = [_ADDRESS.sub("", part) for part in _NEXT_AUTHOR.split(block)]
        found = [_names(part, len(parts) + len(commands) > 2) for part in parts]
        lists.append([name for names, _ in found for name in names])
        clear &= all(is_clear for _, is_clear in found)
    authors = bylines.in_order(lists)
    clear &= all(map(bylines.is_name, authors)) and not bylines.may_hold_address("", authors)
    return authors, clear


def _abstract(tex: str) -> tuple[str, bool]:
    """The abstract, and whether its end is marked."""
    found = next(filter(None, (pattern.search(tex) for pattern in _ABSTRACTS)), None)
    if not found:
        return "", False
    rest = BracedText(tex[found.end() :][:20_000])
    start, groups = rest.option(0)[1], []
    # Astronomy & Astrophysics gives each part of an abstract one of five arguments.
    while found.groupdict().get("command") and (group := rest.group(start))[1] > start:
        groups.append(group[0])
        start = group[1]
    text = "\n\n".join(groups[: 5 if groups[4:] else 1]) or rest.text[start:]
    text, *end = _ABSTRACT_END.split(text, maxsplit=1)
    parts = (plain(part, maths=True) for part in re.split(r"\n\s*\n|\\par\b", text))
    paragraphs = [part for part in parts if part]
    is_typed = found.re is _TYPED_ABSTRACT
    unbounded = is_typed and (not end or len(text) > 2500)
    abstract = "\n\n".join(paragraphs[:1] if unbounded else paragraphs).lstrip(".: ")
    return abstract, not unbounded and len(abstract) < 4000 and not (is_typed and paragraphs[1:])


def _is_number(line: str) -> bool:
    """Whether a line is a report's number, such as is tucked in above a title."""
    numbered = re.search(r"\d\d[-/–]\d|/\d{7}|-\d{3}", line)
    return len(line) < 80 and bool(numbered) and not re.search(r"[a-z]{5}", line)


def _printed(line: str) -> str:
    """A line of an author's block. Names that have a line of the source each get commas."""
    rows = [plain(row) for row in line.strip().split("\n")]
    is_list = len(rows) > 1 and all(map(bylines.is_likely_name, rows))
    return ", ".join(rows) if is_list else tex_lines.with_marks(line)


def _names(block: str, is_one_of_several: bool) -> tuple[list[str], bool]:
    """The names in a block whose later lines are mostly addresses, and whether they are clear."""
    block = without(block, _NOT_NAMES, mark="$^*$")
    block = re.sub(r"\\q?quad\b|\\hfill\b|\\hspace\*?\{[^{}]{0,30}\}|\\(?:email|sep)\b", ",", block)
    names: list[str] = []
    expected = listing = clear = True
    marks_first = tex_lines.with_marks(block[:200]).startswith(RAISED)
    upper, upper_type = "", set[str]()
    lines = [(line, written) for written in _BREAK.split(block) if (line := _printed(written))]
    # Where commands part the authors, or only one line follows, an address is what one expects.
    wants_address = is_one_of_several or len(lines) == 2
    for (line, written), (lower, _) in pairwise([*lines, ("", "")]):
        own_type = set(_ADDRESS_TYPE.findall(written))
        pieces, found = bylines.pieces(line), bylines.names(line)
        if not pieces:
            expected = expected or line.strip(", ") in ("and", "&")
            continue
        if not names:  # the command says that these are authors, however they look
            found = found or [piece for piece in pieces[:1] if not mentions("institution", piece)]
        elif found[:1] != pieces[:1] and not line.isupper():
            found = []
        elif not (expected or (bylines.has_address(upper) and bylines.has_address(line))):
            marked = RAISED in line[1:] or re.match(r"and |[A-Z]\.", line)
            opens_address = line.startswith(RAISED) and not marks_first
            if len(found) < len(pieces) or opens_address or not (marked or listing):
                found = []
            else:
                amid_names = len(names) > 1 and bylines.is_likely_name(lower)
                in_layout = bool(own_type - upper_type) + wants_address - amid_names
                signs = bylines.address_signs(upper, line, in_layout)
                if not all(map(bylines.is_likely_name, found)):
                    signs = max(signs + 1, bylines.ADDRESS_SIGNS)
                clear &= not 0 < signs <= bylines.ADDRESS_SIGNS
                found = found if signs < bylines.ADDRESS_SIGNS else []
        clear &= not bylines.may_hold_address(line, found)
        names += found
        listing = bool(found) and len(found) == len(pieces)
        expected = not names or (listing and bool(bylines.OPEN_ENDED.search(line)))
        upper, upper_type = line, own_type
    return names, clear
