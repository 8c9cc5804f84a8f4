"""A paper's BibTeX entry. Whatever an author wrote, it parses, and runs no command of theirs."""

import re
from datetime import UTC, datetime

from gateway.archive.papers import Paper
from gateway.config import Settings
from gateway.documents.tex_accents import untex
from gateway.identifiers import ID_PATTERN

# The commands that pass. TeX has too many ways to read, write and redefine to list the others.
_SYMBOLS = """
    alpha beta gamma delta epsilon varepsilon zeta eta theta vartheta iota kappa lambda mu nu xi pi
    varpi rho varrho sigma varsigma tau upsilon phi varphi chi psi omega Gamma Delta Theta Lambda
    Xi Pi Sigma Upsilon Phi Psi Omega ell hbar infty partial nabla aleph wp Re Im prime dagger
    times otimes oplus odot cdot circ ast star bullet wedge vee cap cup pm mp setminus ltimes rtimes
    le leq ge geq ne neq ll gg sim simeq approx equiv cong propto lesssim gtrsim in subset subseteq
    supset perp parallel mid to rightarrow leftarrow leftrightarrow longrightarrow Rightarrow mapsto
    langle rangle ldots cdots dots sum prod int oint log ln exp sin cos tan det dim min max lim
"""
_CONSTRUCTS = """
    sqrt frac over bar overline underline hat widehat tilde widetilde vec dot ddot not quad
    mathbb mathbf mathcal mathfrak mathit mathrm mathsf mathtt mathscr boldsymbol operatorname
    cal Bbb text mbox left right big Big binom stackrel check breve ensuremath
"""
_STYLES = "rm bf it sf tt em sl sc emph textbf textit textrm textsc textsf texttt TeX LaTeX"
_IN_TEXT = frozenset(_STYLES.split())
_ANYWHERE = frozenset(_SYMBOLS.split())
_IN_MATHS = _IN_TEXT | _ANYWHERE | {*_CONSTRUCTS.split(), *",;!| {}%&#_$"}

_MATHS = re.compile(r"(?<!\\)\$((?:[^$\\]|\\.)++)\$(?!\d)")
_TOKEN = re.compile(r"\\[A-Za-z]+|\\.|\^{2,}|.")  # ^^5c is a backslash to TeX
_ESCAPES = {c: f"\\{c}" for c in "%&#_$"} | {
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "{": r"\textbraceleft{}",  # BibTeX counts \{ as a brace
    "}": r"\textbraceright{}",
}
_GROUP = re.compile(r"(?i)\b(?:collaborations?|consortium|team|group|project|and)\b")
_PERSON = re.compile(r"[\w'’][^,]*(?:, ?\w[^,]*)?(?<=[\w.])")
_JUNIOR = re.compile(r"(.+?) ((?:[a-z]+ )*[^\s,]+),? (Jr\.?|Sr\.?|II|III|IV)")


def entry(paper: Paper, settings: Settings) -> str:
    at_arxiv = paper.imported and re.fullmatch(ID_PATTERN, paper.id)
    archive = "arXiv" if at_arxiv else "" if paper.imported else settings.archive.prefix
    cited_as = paper.cited_as(settings.archive.prefix)
    fields = {
        "author": " and ".join(map(_name, paper.authors)),
        "title": f"{{{_tex(paper.title)}}}",  # the inner braces keep its capitals
        "year": str(datetime.fromtimestamp(paper.submitted, UTC).year),
        "howpublished": _tex(f"arXiv:{paper.id}" if at_arxiv else cited_as),
        "eprint": _verbatim(paper.id) if archive else "",
        "archivePrefix": archive,
        "primaryClass": _tex(paper.categories[0]) if paper.categories else "",
        "doi": _verbatim(paper.doi.partition(" ")[0]),
        "url": _verbatim(f"{settings.web.url}/abs/{paper.id}") if settings.web else "",
        "note": _tex(paper.journal_ref),
    }
    key = re.sub(r"[^A-Za-z0-9:./-]", "-", cited_as)
    lines = "".join(f"  {name} = {{{value}}},\n" for name, value in fields.items() if value)
    return f"@misc{{{key},\n{lines}}}\n"


def _verbatim(text: str) -> str:
    """Styles print these fields unescaped, so one that cannot stand as it is must be left out."""
    return text if re.fullmatch(r"[\w./:;()<>\[\]+~-]+", text) else ""


def _name(name: str) -> str:
    junior = _JUNIOR.fullmatch(name)
    if junior and not _GROUP.search(name) and "," not in junior[1]:
        return ", ".join(_tex(junior[part]) for part in (2, 3, 1))
    if _PERSON.fullmatch(name) and not _GROUP.search(name) and name != "others":
        return _tex(re.sub(r"(?<=\.)(?=[^\W\d_])", " ", name))  # to BibTeX, A.Ash is one word
    return f"{{{_tex(name)}}}"


def _tex(text: str) -> str:
    pieces = _MATHS.split("".join(filter(str.isprintable, " ".join(untex(text).split()))))
    return "".join(_maths(piece) if n % 2 else _words(piece) for n, piece in enumerate(pieces))


def _maths(source: str) -> str:
    """A formula as it is, if all of it is harmless; else spelled out as text."""
    tokens = _TOKEN.findall(source)
    harmless = all(
        len(token) == 1 or (token[0] == "\\" and token[1:] in _IN_MATHS) for token in tokens
    )
    if not harmless or not _balanced(tokens):
        return _words(f"${source}$")
    escapes = {r"\{": r"\lbrace ", r"\}": r"\rbrace ", "%": r"\%", "&": r"\&", "#": r"\#"}
    return "$" + "".join(escapes.get(token, token) for token in tokens) + "$"


def _words(source: str) -> str:
    tokens = _TOKEN.findall(source)
    grouping = ("{", "}") if _balanced(tokens) else ()
    written = []
    for token in tokens:
        if token in grouping or (token[0] == "\\" and token[1:] in _IN_TEXT):
            written.append(token)
        elif token[0] == "\\" and token[1:] in _ANYWHERE:
            written.append(f"${token}$")
        else:
            plain = token[1] if token[0] == "\\" and token[1:] in tuple("%&#_${} ") else token
            written += [_ESCAPES.get(character, character) for character in plain]
    return "".join(written)


def _balanced(tokens: list[str]) -> bool:
    depth = 0
    for token in tokens:
        depth += (token == "{") - (token == "}")
        if depth < 0:
            return False
    return depth == 0
