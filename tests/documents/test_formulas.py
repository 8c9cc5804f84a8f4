import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import etree

from gateway.documents import formulas
from gateway.documents.typesetting import as_html, as_text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (r"$\sim$245 stars of mass $M$", [r"\sim", "M"]),
        ("1$-$2 GeV, $2$-adic, $Z$2, $1 < p $", ["-", "2", "Z", "1 < p "]),
        (r"$a$$b$, $$c$$, \(d\) and \[e\]", list("abcde")),
        (r"$x \text{ if $y$}$", [r"x \text{ if $y$}"]),
        (r"\begin{align}a\\b\end{align}", [r"\begin{align}a\\b\end{align}"]),
        ("from $5 to $10, $5-$10, US$ 5 or US$ 7", []),
        ("5$ or 10$", []),
        (r"It costs $5 a run, or \$9, for $n$ runs", ["n"]),
        ("a lone $", []),
    ],
)
def test_formulas_are_told_from_prose_and_prices(text, expected):
    assert [formula.tex for formula in formulas.split(text)[1::2]] == expected


def test_a_page_keeps_a_formulas_meaning():
    tree = etree.fromstring(
        "<p>" + str(as_html(r"$\frac{8}{\pi}R^2$ and $G \in \mathcal G$")) + "</p>"
    )
    assert [(node.tag, "".join(node.itertext())) for node in tree[0]] == [
        ("mfrac", "8π"),
        ("msup", "R2"),
    ]
    assert "".join(tree[1].itertext()).startswith("G∈𝒢")


def test_a_long_formula_can_break_after_its_signs():
    [formula] = etree.fromstring(str(as_html(r"$f(x)=-a^{b+c}+\frac{1+x}{2}<100$")))
    assert ["".join(run.itertext()) for run in formula] == ["f(x)=", "−ab+c+", "1+x2<", "100"]


@pytest.mark.parametrize(
    ("tex", "read"),
    [
        (r"$\frac{8}{\pi}R^2$", "(8/π)R²"),
        (r"$AdS_5 \times S^{10}$", "AdS₅×S¹⁰"),
        (r"SU(N_c), \phi^4 and 10^-12", "SU(N_c), ϕ⁴ and 10⁻¹²"),
        (r"{\cal N}=4 on \(\mathbb{R}^{3,1}\)", "𝒩=4 on ℝ^(3,1)"),
        (r"$\frac{a+b}{2 x^2}$, ${1\over 4\pi}$", "(a+b)/(2x²), 1/(4π)"),
        (r"$\sqrt{s}t<\sqrt{1+t}$, $x^a b$", "(√s)t<√(1+t), (x^a)b"),
        (r"$\bar{q}\{x\}$", "q\u0304{x}"),
        (r"Runge--Kutta, $a\mbox{ if }b$", "Runge–Kutta, a if b"),
        (r"Si$_x$C$_y$ and $L^p$-norms", "Si_(x)C_y and L^p-norms"),
        (r"$50% + x$", "50%+x"),
        (r"Schr\"odinger's ``cat'', 50\% R\&D", "Schrödinger's “cat”, 50% R&D"),
        (r"\emph{the $n$th} {\it ab initio}", "the nth ab initio"),
    ],
)
def test_text_keeps_a_formulas_meaning(tex, read):
    assert as_text(tex) == read


@pytest.mark.parametrize(
    "text",
    [
        r"$\mine{x}^2$ and \cite{a}",
        r"$\newcommand{\a}[1]{\a{#1#1}}\a x$",
        r"$\href{javascript:x}{y}$ $\eqref{x}$",
        "$" + "x^{" * 450 + "}" * 450 + "$",
        "$\\text{a long text with \x0b in it}$",
        "from $5 to $10",
        "my_file at x.org/a_1.csv or https://x.org/~me/a_1--b",
        "the set {1, 2}, 50% ~3",
    ],
)
def test_what_cannot_be_set_stays_as_written(text):
    assert as_html(text) == as_text(text) == text


PIECES = r"""$ $ { } _ ^ \ \frac \over \sqrt \bar \text{ \textless \alpha < > & <b> x 1 ; ~ \! \( \)
    \color{red} \emph{ &lt; " http://x ￼""".split()  # noqa: SIM905


@settings(deadline=None, max_examples=300)
@given(st.lists(st.sampled_from([*PIECES, " "]), max_size=25).map("".join))
def test_any_text_gives_well_formed_markup_with_no_tags_of_the_authors(text):
    pieces = formulas.split(text)
    assert "".join(getattr(piece, "written", piece) for piece in pieces) == text
    for node in etree.fromstring(f"<p>{as_html(text)}</p>").iterdescendants():
        assert node.tag == "span" or node.tag.startswith("m")
        assert "style" not in node.attrib
    assert "<m" not in as_text(text)
