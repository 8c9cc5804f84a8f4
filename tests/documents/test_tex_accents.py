import pytest

from gateway.documents.tex_accents import fold, untex
from tests.documents.making import split_authors


@pytest.mark.parametrize(
    ("tex", "unicode", "plain"),
    [
        (r"M\"uller M{\"u}ller M\"{u}ller M{\"{u}}ller", "Müller " * 3 + "Müller", "Muller"),
        (r"Mart\'{\i}n Mart\'\i n", "Martín Martín", "Martin"),
        (r"Erd\H{o}s \v Cech \c{C}a\u{g}lar", "Erdős Čech Çağlar", "Erdos Cech Caglar"),
        (r"S\o rensen {\L}ukasz Gau\ss{} \AA berg", "Sørensen Łukasz Gauß Åberg", "Lukasz Gauss"),
        (r"\emph{\'etale}", r"\emph{étale}", "etale"),
        (r"\textbf{\'e}", r"\textbf{é}", "{e}"),
    ],
)
def test_either_spelling_gives_the_same_letters(tex, unicode, plain):
    assert untex(tex) == unicode
    assert fold(tex) == fold(unicode)
    assert plain in fold(tex)


def test_maths_and_other_commands_are_untouched():
    text = r"$\l \v x$ \lambda \beta \dots \url{a} 50\% \\o"
    assert untex(text) == text


@pytest.mark.parametrize(
    "text",
    [
        "Ann Lee, Bo Kim, Cy van Dam",
        "Ann Lee; Bo Kim; and Cy van Dam.",
        "Ann Lee, Bo Kim, and Cy van Dam et al.",
        "Ann~Lee \\and Bo Kim \\& Cy van Dam",
        "Ann Lee，Bo Kim & Cy van Dam",
        "Ann Lee\nBo Kim\nCy van Dam",
        "1. Ann Lee\n2. Bo Kim\n3. Cy van Dam",
        "Ann Lee, Bo\n  Kim and Cy van Dam",
        "Ann Lee,\nBo Kim and\nCy van Dam",
        "Lee, Ann; Kim, Bo; van Dam, Cy",
        "Lee, Ann and Kim, Bo and van Dam, Cy",
        "Lee, Ann, Kim, Bo, van Dam, Cy",
        "Lee, Ann\nKim, Bo\nvan Dam, Cy",
        "Ann Lee (MIT, and (a) CERN), Bo Kim (1 and 2), Cy van Dam ((1) Leiden,\n(2) Pisa)",
        "Ann Lee (Leiden) Bo Kim (Pisa) Cy van Dam (Lund)",
        "Ann Lee, Leiden University, Holland\nBo Kim, MIT\nCy van Dam, Dept. of Art and Design",
        "Ann Lee1,2*, Bo Kim†, Cy van Dam$^{a,b}$",
        "Dr. Ann Lee¹, Prof. Bo Kim, PhD, Cy van Dam²",
        "Ann Lee <ann@example.org>, Bo Kim bo.kim@example.org, Cy van Dam, e-mail: c@example.org",
    ],
)
def test_lists_of_authors_as_people_write_them(text):
    assert split_authors(text) == ("Ann Lee", "Bo Kim", "Cy van Dam")


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("John Doe, Jr., Ann Lee", ("John Doe Jr.", "Ann Lee")),
        ("Doe, Jr., John and Lee, Ann, III", ("John Doe Jr.", "Ann Lee III")),
        ("Lee, A. B., Kim, J.-H., & Dam, C.", ("A. B. Lee", "J.-H. Kim", "C. Dam")),
        ("García Márquez, Gabriel", ("Gabriel García Márquez",)),
        ("Bin Wang, Ann Lee", ("Bin Wang", "Ann Lee")),
        ("A.Lee, B.Kim", ("A.Lee", "B.Kim")),
        ("Ann Lee, for the ATLAS Collaboration", ("Ann Lee", "the ATLAS Collaboration")),
        ("CMS Collaboration: Ann Lee, Bo Kim", ("CMS Collaboration", "Ann Lee", "Bo Kim")),
        ("Ann Lee for the CMS Collaboration", ("Ann Lee", "the CMS Collaboration")),
        ("Gerard 't Hooft and Pietro Fr\\'e", ("Gerard 't Hooft", "Pietro Fré")),
        ("王伟、李娜", ("王伟", "李娜")),
        ("Ann Lee (Leiden, Bo Kim", ("Ann Lee", "Bo Kim")),
        ("Microsoft Research", ("Microsoft Research",)),
        ("Ann Lee, Tom Hall, Jo Church", ("Ann Lee", "Tom Hall", "Jo Church")),
        ("Ann Lee, MIT, Bo Kim, CERN", ("Ann Lee", "Bo Kim")),
        ("a@example.org", ()),
    ],
)
def test_particular_names(text, names):
    assert split_authors(text) == names
