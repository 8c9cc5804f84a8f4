"""Seeded properties. FUZZ=N in the environment makes each a fuzzing run of N fresh examples."""

import os
from contextlib import suppress

from hypothesis import given, settings
from hypothesis import strategies as st

from gateway.documents.reading import MOST_TEXT, read
from gateway.documents.tex_accents import fold, untex
from gateway.errors import Problem
from gateway.message.fields import parse
from tests.documents.making import Sheet, pdf, split_authors, tar, zipped

FUZZ = int(os.environ.get("FUZZ", 0))
often = settings(max_examples=FUZZ or 60, derandomize=not FUZZ, deadline=None, database=None)

SIGNS = [*" \n{}[]()<>$%,;.:*@#~^1é\\", "\n\n", "\r\n", " and ", "Ann Lee", "A. ", "Jr.", "van "]
MAIL = [
    "Title:",
    "Authors:",
    "Abstract:",
    "\n\\\\\n",
    "\n> ",
    "\n-- \n",
    "Thanks,",
    "From: ",
    "To:",
]
COMMANDS = (
    r"\title \author \abstract \bibitem \def\a \a #1 \newcommand \input \cite \Large \href \' \and "
    r"\\ \begin{document} \begin{abstract} \begin{thebibliography} \lref\a \entry{ \let\a \verb"
)
PRINTED = ["Abstract", "References", "[1] Lee 1999", "[2]", "1", "1 Introduction", "Ann Lee,", "´"]
TEX = rb"\documentclass{a}\title{Tides}\begin{document}\end{document}"
SAMPLES = [
    pdf("Tides", "Ann Lee", "We study tides.", "The sea.", ["Kim 1999"]),
    zipped({"a.tex": TEX}),
    *(tar({"a.tex": TEX}, kind) for kind in ("", "gz", "bz2", "xz")),
]


def texts(*pieces):
    return st.lists(st.sampled_from([*SIGNS, *pieces]) | st.text(max_size=3), max_size=60).map(
        "".join
    )


words = st.lists(st.text("bcdfgxyzéß", min_size=3, max_size=9), min_size=2, max_size=30)
names = st.lists(st.from_regex(r"[B-D][aeo][gkz]{2,5} [K-N][aeo][gkz]{2,7}", fullmatch=True))


@often
@given(texts(*MAIL))
def test_any_body_gives_fields_or_a_problem(body):
    with suppress(Problem):
        fields = parse(body)
        assert all(fields.values.values())
        assert "\n" not in fields.values.get("title", "")


@often
@given(words, words, st.sampled_from([" ", "\n", "\r\n  "]), texts(*MAIL))
def test_wrapping_changes_no_field_and_the_tex_comes_back_whole(title, abstract, space, tex):
    tex = "\\relax" + tex
    fields = parse(f"\\\\\nTitle: {space.join(title)}\n\\\\\n{' '.join(abstract)}\n\\\\\n{tex}")
    assert fields.values == {"title": " ".join(title), "abstract": " ".join(abstract)}
    assert fields.tex == tex


@often
@given(names, st.sampled_from([", ", "; ", " and ", " & ", "\n", " (Leiden, NL), ", " a@b.org, "]))
def test_names_come_back_whatever_parts_them(people, separator):
    assert list(split_authors(separator.join(people))) == people


@often
@given(texts("ann@example.org", "\\'", "\\ss"))
def test_no_name_is_empty_or_holds_an_address(text):
    assert all(name.strip() and "@" not in name for name in split_authors(text))


@often
@given(st.lists(st.sampled_from(["\\'e", '{\\"u}', "\\ss{}", "ø", "ł", "x", " "])).map("".join))
def test_both_spellings_fold_to_the_same_ascii(text):
    assert fold(text) == fold(untex(text))
    assert fold(text).isascii()


@often
@given(texts(*COMMANDS.split()), texts("\n@a{b,", "title=", '"'))
def test_any_tex_is_read(tex, bib):
    found = read(
        [("a.tex", b"\\nocite{*}" + tex.replace("\0", "").encode()), ("a.bib", bib.encode())]
    )
    assert found.has_paper
    assert "\n" not in found.title
    assert all(found.bibliography)


@often
@given(
    st.lists(
        st.tuples(
            st.sampled_from([20, 60, 70, 300]),
            st.integers(2, 20).map(lambda row: row * 12),
            st.sampled_from([*PRINTED, "the sea has been watched for as long as there are people"]),
            st.sampled_from([0.01, 6, 10, 18]),
        )
    )
)
def test_any_page_is_read(lines):
    sheet = Sheet()
    for line in lines:
        sheet.put(*line)
    assert read([("a.pdf", sheet.data())]).has_paper


@often
@given(st.sampled_from(SAMPLES), st.lists(st.tuples(st.integers(0, 3000), st.binary(max_size=4))))
def test_a_damaged_file_is_read_or_is_a_problem(sample, changes):
    data = bytearray(sample)
    for place, new in changes:
        data[place % len(data) : place % len(data) + 1] = new
    with suppress(Problem):
        assert len(read([("a", bytes(data))]).text) <= MOST_TEXT


def test_control_characters_in_tex_reach_no_field():
    source = b"\\documentclass{article}" + b" " * 64 + b"\\title{Cold\0 ice\x1a}\\author{Ann Ash}"
    assert read([("paper.tex", source)]).title == "Cold ice"
