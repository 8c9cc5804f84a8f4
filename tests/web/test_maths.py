import re
from html import unescape

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import etree

from gateway.web.maths import typeset


@pytest.mark.parametrize(
    ("tex", "read"),
    [
        (r"$AdS_5 \times S^{10}$", "AdS<sub>5</sub> × S<sup>10</sup>"),
        (r"SU(N_c) and \phi^4", "SU(N<sub>c</sub>) and ϕ<sup>4</sup>"),
        (r"${\cal N}=4$ on \(\mathbb{R}^{3,1}\)", "N=4 on ℝ<sup>3,1</sup>"),
        (r"$\frac{a+b}{2 x^2}$, ${1\over 4\pi}$", "(a+b)/(2 x<sup>2</sup>), 1/(4π)"),
        (r"$\sqrt{s}<\sqrt{1+t}$", "√s<√(1+t)"),
        (r"$\bar{q}\{x\}$", "q\u0304{x}"),
        (r"Schr\"odinger's ``cat'', 50\% R\&D", "Schrödinger's “cat”, 50% R&D"),
        (r"$\mine{x}$ stays", r"\mine{x} stays"),
        *[(s, s) for s in ("from $5 to $10", "my_file at x.org/a_1.csv", "the set {1, 2}, 50% ~3")],
    ],
)
def test_tex_reads_decently(tex, read):
    assert unescape(re.sub("</?i>", "", typeset(tex))) == read


PIECES = r"$ { } _ ^ \ \frac \over \sqrt \bar \mathbb \textless \alpha < > & <b> x 1 ; ~".split()  # noqa: SIM905


@settings(deadline=None, max_examples=300)
@given(st.lists(st.sampled_from([*PIECES, " "]), max_size=25).map("".join))
def test_any_text_gives_well_formed_html_with_only_our_tags(text):
    tree = etree.fromstring(f"<p>{typeset(text)}</p>")
    assert {node.tag for node in tree.iterdescendants()} <= {"i", "sub", "sup"}
