"""A paper's BibTeX entry. Whatever an author wrote, it parses, and runs no command of theirs."""

import re
from datetime import UTC, datetime
from urllib.parse import quote

from gateway.archive.metadata import doi_in
from gateway.archive.papers import Paper
from gateway.config import Settings
from gateway.documents import formulas
from gateway.documents.names import Author
from gateway.documents.tex_accents import untex
from gateway.errors import Problem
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
    varkappa varGamma varDelta varLambda varOmega varPhi varPsi imath jmath emptyset varnothing
    forall exists neg notin ni supseteq subsetneq sqcup bigcup bigoplus bigotimes bigwedge boxtimes
    square Box triangle diamond top bot flat natural sharp angle backslash vert Vert colon div
    leqslant geqslant prec succ preceq succeq models vdash uparrow downarrow Leftrightarrow
    longleftrightarrow hookrightarrow rightleftharpoons lfloor rfloor lceil rceil lbrace rbrace
    sinh cosh tanh cot arcsin arccos arctan sup inf ker deg gcd hom arg bmod
"""
_CONSTRUCTS = """
    sqrt frac over bar overline underline hat widehat tilde widetilde vec dot ddot not quad
    mathbb mathbf mathcal mathfrak mathit mathrm mathsf mathtt mathscr boldsymbol operatorname
    cal Bbb text mbox left right big Big binom stackrel check breve ensuremath
    displaystyle textstyle scriptstyle scriptsize small tiny tfrac dfrac choose pmod frak acute
    grave ddagger overrightarrow overset underset xrightarrow qquad hbox mathop mathnormal bigg
"""
_STYLES = "rm bf it sf tt em sl sc emph textbf textit textrm textsc textsf texttt TeX LaTeX"
_IN_TEXT = frozenset(_STYLES.split())
_ANYWHERE = frozenset(_SYMBOLS.split())
_IN_MATHS = _IN_TEXT | _ANYWHERE | {*_CONSTRUCTS.split(), *",:;!| {}%&#_$"}

_TOKEN = re.compile(r"\\[A-Za-z]+|\\.|\^{2,}|.")  # ^^5c is a backslash to TeX
_ESCAPES = {c: f"\\{c}" for c in "%&#_$"} | {
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "{": r"\textbraceleft{}",  # BibTeX counts \{ as a brace
    "}": r"\textbraceright{}",
}
_MATHS_ESCAPES = {r"\{": r"\lbrace ", r"\}": r"\rbrace ", "%": r"\%", "&": r"\&", "#": r"\#"}


def entry(paper: Paper, settings: Settings) -> str:
    at_arxiv = paper.imported and re.fullmatch(ID_PATTERN, paper.id)
    archive = "arXiv" if at_arxiv else "" if paper.imported else settings.archive.prefix
    cited_as = paper.cited_as(settings.archive.prefix)
    fields = {
        "author": " and ".join([*map(_name, paper.people), *["others"] * paper.et_al]),
        "title": f"{{{_tex(paper.title)}}}",  # the inner braces keep its capitals
        "year": str(datetime.fromtimestamp(paper.submitted, UTC).year),
        "howpublished": _tex(f"arXiv:{paper.id}" if at_arxiv else cited_as),
        "eprint": _verbatim(paper.id) if archive else "",
        "archivePrefix": archive,
        "primaryClass": _tex(paper.categories[0]) if paper.categories else "",
        "doi": _doi(paper.doi or paper.preprint_doi),
        "url": _verbatim(f"{settings.web.url}/abs/{paper.id}") if settings.web else "",
        "keywords": _tex(", ".join(paper.keywords)),
        "note": _tex(paper.journal_ref),
    }
    key = re.sub(r"[^A-Za-z0-9:./-]", "-", cited_as)
    lines = "".join(f"  {name} = {{{value}}},\n" for name, value in fields.items() if value)
    return f"@misc{{{key},\n{lines}}}\n"


def _verbatim(text: str) -> str:
    """Styles print these fields unescaped, so one that cannot stand as it is must be left out."""
    return text if re.fullmatch(r"[\w./:;()<>\[\]+~-]+", text) else ""


def _doi(dois: str) -> str:
    """Styles set a DOI as they do a URL, so # may stay. Other signs of TeX's are URL-encoded."""
    try:
        return quote(doi_in(dois).partition(" ")[0], safe="/:;()<>[]+#=,*@!'")
    except Problem:  # there is none, or it was stored before DOIs were checked
        return ""


def _name(author: Author) -> str:
    if author.group or not author.given:
        return f"{{{_tex(author.name)}}}"
    family, suffix, given = (_name_part(p) for p in (author.family, author.suffix, author.given))
    return ", ".join(filter(None, (family, suffix, given)))


def _name_part(text: str) -> str:
    """BibTeX parts names at commas and at "and", unless they are in braces."""
    written = _tex(text)
    return f"{{{written}}}" if re.search(r"(?i),|\band\b|^\W*$", written) and text else written


def _tex(text: str) -> str:
    pieces = formulas.split("".join(filter(str.isprintable, " ".join(untex(text).split()))))
    return "".join(_words(p) if isinstance(p, str) else _maths(p.tex) for p in pieces)


def _maths(source: str) -> str:
    """A formula, in which a command that does not pass, such as an author's own, is a word."""
    tokens = _TOKEN.findall(source)
    if not _balanced(tokens) or "$" in tokens or "^^" in source:
        return _words(f"${source}$")
    return "$" + "".join(map(_in_maths, tokens)) + "$"


def _in_maths(token: str) -> str:
    if token.startswith("\\") and token[1:] not in _IN_MATHS:
        return f"{{\\mathrm{{{token[1:]}}}}}" if token[1:].isalpha() else " "
    return _MATHS_ESCAPES.get(token, token)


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
