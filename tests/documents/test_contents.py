import pickle

import pytest
from pydantic import TypeAdapter

from gateway.documents.contents import examine
from gateway.documents.pdf import is_pdf
from gateway.documents.reading import Reading, read
from tests.documents.making import Sheet, pdf, tar, zipped

PAPER = pdf("Tides in print", "Ann Lee", "We study tides.")
LONGER = pdf("More on tides", "Ann Lee", "We give tables.", body="A table. " * 900)
PLOT = Sheet().block("Height of tide", 30).data()


def source(body):
    return rb"\documentclass{article}\title{Tides}\begin{document}%s\end{document}" % body.encode()


@pytest.mark.parametrize("pack", [tar, zipped])
def test_the_pdf_in_a_bundle_is_named_by_its_path(pack):
    files = [("all.bin", pack({"a/ms.tex": source(""), "a/ms.pdf": PAPER, "a/old.pdf": LONGER}))]
    assert read(files).pdf == "a/ms.pdf"
    assert examine(files).pdf == ("a/ms.pdf", PAPER)


@pytest.mark.parametrize(
    "body",
    [
        r"\includegraphics*[width=\linewidth] {plots/mass}",
        r"\centerline{\resizebox{1cm}{!}{\includegraphics{{mass}.pdf}}}",
        r"\plotone{mass.pdf}",
        r"\plottwo{other}{mass.eps}",
        r"\epsfig{file=mass.pdf, width=3cm}",
        r"\gridline{\fig{mass.pdf}{0.3\textwidth}{(a)}}",
        r"\begin{overpic}[scale=2]{mass}\end{overpic}",
        r"\newcommand{\show}[1]{\includegraphics{ma#1}}\show{ss}",
        r"\ofmyclass{A caption}{mass}",
        "% \\includegraphics{mass}\n",
    ],
)
def test_a_figure_is_never_the_paper(body):
    files = [("mass.pdf", LONGER), ("a.tex", source(body))]
    assert (read(files).pdf, examine(files).pdf) == ("", None)
    assert read([*files, ("b.pdf", PAPER)]).pdf == "b.pdf"


def test_a_figure_that_nothing_includes_is_no_paper_either():
    assert examine([("unused.pdf", PLOT), ("a.tex", source(""))]).pdf is None
    assert examine([("Figure_1.pdf", PLOT), ("a.docx", b"")]).pdf is None


@pytest.mark.parametrize(
    "body", [r"\bibliography{tides}", r"\includepdf{tides.pdf}", r"\centerline{\emph{tides}}"]
)
def test_a_pdf_may_be_named_like_a_word_in_the_source(body):
    assert read([("tides.pdf", PAPER), ("a.tex", source(body))]).pdf == "tides.pdf"


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("Tides_SI.pdf", LONGER),
        ("CoverLetter.pdf", LONGER),
        ("a.pdf", pdf("Supplementary material", "Ann Lee", "Tables.", body="More. " * 900)),
        ("a.pdf", Sheet().block("Dear Editor,").block("Please take our paper. " * 300).data()),
    ],
    ids=["supplement's name", "letter's name", "supplement", "letter"],
)
def test_a_supplement_or_letter_is_taken_only_if_there_is_nothing_else(name, data):
    assert read([(name, data), ("b.pdf", PAPER)]).pdf == "b.pdf"
    assert read([(name, data)]).pdf == name


def test_a_reading_can_be_stored():
    found, adapter = read([("a.pdf", PAPER)]), TypeAdapter(Reading)
    assert adapter.validate_json(adapter.dump_json(found)) == pickle.loads(pickle.dumps(found))
    assert adapter.validate_json("{}") == Reading()


def test_a_comment_that_names_a_pdf_version_makes_no_pdf_of_tex():
    assert not is_pdf("paper.tex", b"% %PDF-1.5 is wanted\n\\documentclass{article}")
    assert is_pdf("paper", b"\xef\xbb\xbf %PDF-1.5")
