import pytest

from gateway.documents import bibliography
from gateway.documents.reading import read

ABSTRACT = r"\begin{abstract}We study \emph{tides}~\cite{a}, 50\% of $x^2$.\end{abstract}"
FRONTS = {
    "article": r"""\title{Tides on\\ rocky planets\thanks{Funded.}}
        \author{Ann M\"uller\thanks{ann@example.org}\\Bell Labs\\Murray Hill, New Jersey
        \and Bo Kim$^{1}$\\ \texttt{bo@example.org}}""",
    "revtex": r"""\title{Tides on rocky planets}\author{Ann M{\"u}ller}\email{a@example.org}
        \affiliation{Leiden}\author{Bo \surname{Kim}}\altaffiliation[Also at ]{Pisa}""",
    "amsart": r"""\title[Tides]{Tides on rocky planets}\author[A. M.]{Ann Müller}\address{Leiden}
        \author{Bo Kim}""",
    "elsarticle": r"""\title{Tides on rocky planets\tnoteref{t}}
        \author[a,b]{Ann Müller\corref{c}}\ead{a@example.org}\author[b]{Bo Kim\fnref{f}}""",
    "llncs": r"""\title{Tides on rocky planets}\titlerunning{Tides}\authorrunning{Müller}
        \author{Ann Müller\inst{1}\orcidID{0000-1} \and Bo Kim\inst{2,3}}""",
    "IEEEtran": r"""\title{Tides on rocky planets}
        \author{\IEEEauthorblockN{1\textsuperscript{st} Ann Müller}\IEEEauthorblockA{Leiden\\NL}
        \and \IEEEauthorblockN{Bo~Kim,~\IEEEmembership{Member,~IEEE}}}""",
    "acmart": r"""\title{Tides on rocky planets}\author{Ann Müller}\authornote{Equal.}
        \affiliation{\institution{Leiden}}\author{Bo Kim}""",
    "JHEP": r"""\title{\boldmath Tides on rocky planets}\author[a,1]{Ann Müller,\note{Speaker.}}
        \author[b]{and Bo Kim}\emailAdd{a@example.org}""",
    "older JHEP": r"""\title{\hfill{\small UT-03-12}\\ Tides on rocky planets}
        \author{Ann Müller\\ Leiden University\\ E-mail: \email{a@example.org}\\ and\\ Bo Kim}""",
    "macros": r"""\newcommand{\what}[2][rocky]{#1 #2}\def\kim{Bo Kim}
        % \title{An old title}
        \title{Tides on \what{planets}}\author{Ann Müller and \kim}""",
    "copernicus": r"""\title{Tides on rocky planets}\Author[1][a@example.org]{Ann}{Müller}
        \Author[2]{Bo}{Kim}\affil[1]{Leiden}""",
    "mdpi": r"""\Title{Tides on rocky planets}\TitleCitation{Tides}\AuthorNames{Ann Müller}
        \Author{Ann Müller $^{1,\dagger}$\orcidA{} and Bo Kim $^{2,}$*}""",
    "springer": r"""\title[Tides]{Tides on rocky planets}\author*[1]{\fnm{Ann} \sur{Müller}}
        \email{a@example.org}\author[2]{\fnm{Bo} \sur{Kim}}\affil*[1]{\orgname{Leiden}}""",
    "bmc": r"""\title{Tides on rocky planets}\author[addressref={a},email={a@example.org}
        ]{\inits{AM}\fnm{Ann} \snm{Müller}}\author[addressref={b}]{\fnm{Bo} \snm{Kim}}""",
    "ims": r"""\title{Tides on rocky planets}\author[A]{\fnms{Ann}~\snm{Müller}\thanksref{t}
        \ead[label=e1]{a@example.org}}\and\author[B]{\fnms{Bo}~\snm{Kim}\orcid{0000-1}}""",
    "pnas": r"""\title{Tides on rocky planets}\author{Ann Müller\affil{1}{Plant Biology, Davis}
        \affil{2}{Genome Center}\and Bo Kim\affil{1}{}}""",
    "agu": r"""\title{Tides on rocky planets}\authors{Ann Müller\affil{1}, Bo Kim\affil{2}}
        \affiliation{1}{Leiden}\correspondingauthor{Ann Müller}{a@example.org}""",
    "jmlr": r"""\title{Tides on rocky planets}\author{\name Ann Müller \email a@example.org \\
        \addr Bell Labs\\ Murray Hill \AND \name Bo Kim \email b@example.org\\ \addr Pisa}""",
    "bmvc": r"""\title{Tides on rocky planets}\addauthor{Ann Müller}{a@example.org}{1}
        \addauthor{Bo Kim}{http://example.org}{2}""",
    "table": r"""\title{Tides on rocky planets}\author{\begin{tabular}{cc}Ann Müller & Bo Kim\\
        Leiden University & Bell Labs\end{tabular}}""",
    "rows": r"""\title{Tides on rocky planets}\author{Ann Müller$^1$ \\ \textbf{Bo Kim}$^2$\\
        $^1$Santa Barbara \quad $^2$Palo Alto}""",
    "own Title": r"""\newcommand{\Title}{Tides on rocky planets}\title{\Title}
        \newcommand{\Authors}{Ann Müller, Bo Kim}\author{\Authors}""",
    "own macros, by hand": r"""\newcommand{\Title}[1]{\begin{center}{\Large #1}\end{center}}
        \Title{Tides on rocky planets}\Author{Ann Müller and Bo Kim}\Address{Leiden}""",
    "centerline": r"""\rightline{CERN-TH-2027-001}\vskip 2cm\centerline{\bf Tides on rocky planets}
        \bigskip\centerline{Ann Müller$^a$ and Bo Kim$^b$}\centerline{\it $^a$Leiden University}""",
    "by hand": r"""\begin{center}{\Large\bf Tides on rocky}\\{\Large\bf planets}\vskip 1cm
        Ann Müller\footnote{a@example.org} and Bo Kim\\{\it Leiden University}\end{center}""",
}


def paper(body, preamble=""):
    return rf"\documentclass{{article}}{preamble}\begin{{document}}{body}\end{{document}}".encode()


@pytest.mark.parametrize("style", FRONTS)
def test_the_front_of_each_class(style):
    found = read([("paper.tex", paper(FRONTS[style] + ABSTRACT))])
    assert found.title == "Tides on rocky planets"
    assert found.authors == ("Ann Müller", "Bo Kim")
    assert found.abstract == "We study tides, 50% of $x^2$."


@pytest.mark.parametrize(
    "abstract",
    [
        r"\abstract{We study tides.}\maketitle More.",
        r"\abstract{}{}{We study tides.}{}{}",
        r"\begin{summary}We study tides.\end{summary} More.",
        r"\begin{abstract}We study tides.\keywords{sea}\end{abstract}",
        "\\centerline{\\bf Abstract}\n\nWe study tides.\n\nThe sea has long been watched.",
    ],
)
def test_abstracts_in_other_forms(abstract):
    assert read([("paper.tex", paper(abstract))]).abstract == "We study tides."


def test_inputs_are_followed_once_and_only_within_the_submission():
    main = paper(r"\input{parts/a}\input{/etc/passwd}\input main", r"\input{defs.tex}")
    files = {"defs.tex": rb"\def\t{Tides}", "parts/a.tex": rb"\title{\t} Sea. \input{parts/a}"}
    found = read([*files.items(), ("main.tex", main)])
    assert (found.title, found.text) == ("Tides", "Tides Sea.")
    assert found.preamble == r"\documentclass{article}\input{defs.tex}"


def test_the_paper_is_preferred_to_its_supplement():
    files = [("supplement.tex", paper(r"\title{More}" * 9)), ("ms.tex", paper(r"\title{Tides}"))]
    assert read(files).title == "Tides"


def test_macros_that_multiply_stop_growing():
    assert read([("a.tex", paper(r"\title{Tides}\a", r"\def\a{" + r"\a" * 999 + "}"))]).title


@pytest.mark.parametrize(
    ("charset", "declared"), [("utf-8", "utf8"), ("utf-8-sig", "utf8"), ("cp1252", "latin1")]
)
def test_tex_as_editors_save_it(charset, declared):
    lines = [r"\documentclass{a}% b", rf"\usepackage[{declared}]{{inputenc}}", r"\title{Müller’s"]
    tex = "\r\n".join([*lines, "tides}"]).encode(charset)
    assert read([("attachment.bin", tex)]).title == "Müller’s tides"


@pytest.mark.parametrize(
    "tex",
    [
        r"""\begin{thebibliography}{9}\itemsep 0pt
        \bibitem[{Lee [a]}(1999)]{a} A.~Lee, Phys.\ Rev.\ {\bf D60} (1999) 1, \hepth{9901001}
        %\bibitem{old} Gone, 1990.
        \bibitem{b}B. M\"uller, \newblock \npb{460}{1996}{335}""",
        r"""\begin{thebibliography}{9}
        \mine{a} A. Lee, Phys. Rev. D60 (1999) 1, hep-th/9901001
        \mine{b} B. Müller, npb 460 1996 335 \end{thebibliography} After.""",
        r"""\lref\a{A. Lee, Phys. Rev. {\bf D60} (1999) 1, hep-th/9901001}
        See \ref\b{B. Müller, npb 460 1996 335} and \ref{eq}.""",
    ],
)
def test_entries_are_readable_and_keep_their_numbers(tex):
    assert bibliography.from_tex(tex) == (
        "A. Lee, Phys. Rev. D60 (1999) 1, hep-th/9901001",
        "B. Müller, npb 460 1996 335",
    )


def test_a_bbl_file_keeps_the_doi_in_its_link():
    bbl = rb"""\begin{thebibliography}{1}\makeatletter\providecommand \bibinfo [0]{\@secondoftwo}
        \providecommand \doibase [0]{https://doi.org/}
        \bibitem{a}\BibitemOpen \bibfield{author}{\bibinfo{author}{\bibnamefont{Lee}},\ }\href
        {\doibase 10.1103/a_b--c} {\bibinfo{journal}{Phys. Rev.}\ \textbf{\bibinfo{volume}{94}},\
        \bibinfo{pages}{262}}\BibitemShut{NoStop}\end{thebibliography}"""
    (entry,) = read([("a.tex", paper(r"\bibliography{x}")), ("a.bbl", bbl)]).bibliography
    assert entry == "Lee, https://doi.org/10.1103/a_b--c Phys. Rev. 94, 262"


def test_a_biblatex_bbl_file():
    bbl = r"""\entry{a}{article}{}\name{author}{1}{}{{{hash=1}{family={Lee}, given={Ann}}}}
        \field{journaltitle}{Icarus}\field{volume}{5}\field{year}{1966}
        \field{pages}{375\bibrangedash 389}\verb{doi}
        \verb 10.1/x
        \endverb\endentry"""
    assert bibliography.from_tex(bbl) == ("Lee, Icarus 5 (1966) 375–389, doi:10.1/x",)


def test_only_cited_entries_are_taken_from_a_bib_file():
    bib = rb"""@string{ic = "Icarus"}
        @article{a, author = {M{\"u}ller, Ann}, title = "{T}ides, x = 1", journal = ic,
          volume = 5, year = {1966}, pages = {375}, eprint = {2701.00001}, abstract = {Long.}}
        @book{b, author = {Kim, Bo}, year = 2000}"""
    found = read([("a.tex", paper(r"\citep[p.~3]{a, missing}")), ("x.bib", bib)])
    assert found.bibliography == (
        "Müller, Ann, Tides, x = 1, Icarus 5 (1966) 375, arXiv:2701.00001",
    )


@pytest.mark.parametrize(
    ("authors", "names"),
    [
        ("Ann Lee\\\\\n UC Berlin", "Ann Lee"),
        (r"Ann Lee\\ \it Santa Barbara \and Bo Kim", "Ann Lee|Bo Kim"),
        (r"Ann Lee\\ \addr Ann Arbor, Los Angeles", "Ann Lee"),
        (r"Ann Lee\\ \begin{affiliation}Ann Arbor\end{affiliation}", "Ann Lee"),
        (r"Ann Lee\supit{a}\skiplinehalf\supit{a}Ann Arbor", "Ann Lee"),
        (r"Ann Lee\\ Bo Kim\\ Leiden University", "Ann Lee|Bo Kim"),
        (r"Ann Lee\\ Bo Kim\\ Yan Duan\\ Eva Ash", "Ann Lee|Bo Kim|Yan Duan|Eva Ash"),
        (r"Ann Lee, India Ash", "Ann Lee|India Ash"),
        (r"Ann Lee,\\ Zhulin Wang \and Bo Kim", "Ann Lee|Zhulin Wang|Bo Kim"),
    ],
)
def test_addresses_that_look_like_names_are_told_by_the_markup(authors, names):
    found = read([("a.tex", paper(rf"\title{{Tides}}\author{{{authors}}}{ABSTRACT}"))])
    assert ("|".join(found.authors), found.doubts) == (names, ())


@pytest.mark.parametrize("between", [r"\\", r"\and", "}\\author{", ";", ","])
def test_a_name_an_institution_and_a_town_for_each_author(between):
    authors = f"Ann Lee, MIT, Palo Alto {between} Bo Kim, University of Michigan, Ann Arbor"
    found = read([("a.tex", paper(rf"\title{{Tides}}\author{{{authors}}}{ABSTRACT}"))])
    assert found.authors == ("Ann Lee", "Bo Kim")


@pytest.mark.parametrize(
    "rest", [r"\\ Palo Alto", r"\\ Ann Arbor", "}{Harvard", ", TU Delft", ", Palo Alto, USA"]
)
def test_what_may_be_an_author_or_an_address_is_doubted(rest):
    found = read([("a.tex", paper(rf"\title{{Tides}}\author{{Ann Lee{rest}}}{ABSTRACT}"))])
    assert (found.authors[0], found.doubts) == ("Ann Lee", ("authors",))


@pytest.mark.parametrize(
    "entry",
    [r"\begin{thebibliography}{1}\bibitem{a}\author{Cy Dam}", r"\entry{a}{}\name{author}{1}"],
)
def test_cited_authors_are_not_the_papers(entry):
    found = read([("a.tex", paper(FRONTS["article"] + ABSTRACT)), ("a.bbl", entry.encode())])
    assert found.authors == ("Ann Müller", "Bo Kim")


def test_what_is_missing_from_the_tex_is_doubted():
    assert read([("a.tex", paper(FRONTS["article"] + ABSTRACT))]).doubts == ()
    assert read([("a.tex", paper(r"\title{Tides}"))]).doubts == ("authors", "abstract")
