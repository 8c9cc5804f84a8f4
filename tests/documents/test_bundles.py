import gzip

import pytest

from gateway.config import Settings
from gateway.documents import bundles
from gateway.documents.reading import Reading, is_document, read
from gateway.errors import Problem
from gateway.templating import Templates
from tests.documents.making import Sheet, pdf, tar, zipped

TEX = rb"\documentclass{article}\title{Tides}\begin{document}\input{a}\end{document}"
FILES = {"src/main.tex": TEX, "src/a.tex": b"The sea.", "src/._main.tex": b"\0\5", "f.png": b"\0"}
PDF = pdf("Tides in print", "Ann Lee", "We study tides.")


def encrypted_zip():
    data = bytearray(zipped({"a.tex": TEX}))
    data[data.index(b"PK\1\2") + 8] |= 1
    return bytes(data)


@pytest.mark.parametrize(
    "data",
    [*(tar(FILES, kind) for kind in ("", "gz", "bz2", "xz")), zipped({"in.tgz": tar(FILES)})],
    ids=["tar", "gz", "bz2", "xz", "nested"],
)
def test_a_bundle_is_known_by_its_content(data):
    found = read([("attachment.dat", data)])
    assert (found.title, found.text, found.has_paper) == ("Tides", "The sea.", True)


def test_a_gzipped_tex_and_a_mislabelled_pdf():
    assert read([("paper.gz", gzip.compress(TEX))]).title == "Tides"
    assert read([("paper.pdf", TEX)]).title == "Tides"
    assert read([("paper.tex", PDF)]).title == "Tides in print"


def test_a_pdf_fills_the_gaps_in_the_tex():
    found = read([("a.pdf", PDF), ("a.tex", TEX)])
    assert (found.title, found.authors) == ("Tides", ("Ann Lee",))


def test_figures_and_supplements_are_not_taken_for_the_paper():
    figure, more = Sheet().block("Height of tide", 30).data(), pdf("More", "Bo Kim", "Tables." * 9)
    files = [("fig.pdf", figure), ("supplement.pdf", more), ("ms.pdf", PDF)]
    assert read(files).title == "Tides in print"
    tex = rb"\documentclass{article}\includegraphics[width=1cm]{plots/fig}"
    assert read([("fig.pdf", figure), ("a.tex", tex)]).title == ""


def test_other_files_are_no_paper_and_no_error():
    docx = zipped({"[Content_Types].xml": b"", "word/media/a.pdf": PDF})
    files = {"a.docx": docx, "a.ps": b"%!PS \\(", "a.csv": b"BZh,1\n", "a.bib": b"@book{a,}"}
    assert read(list(files.items())) == Reading()


def test_a_pdf_that_opens_is_no_error():
    assert read([("scan.pdf", Sheet().data())]) == Reading(
        has_paper=True, pdf="scan.pdf", doubts=("title", "authors", "abstract")
    )
    assert read([("a.pdf", pdf("Tides", "Ann Lee", "", password=""))]).title == "Tides"


@pytest.mark.parametrize(
    ("name", "make", "code", "words"),
    [
        ("a.pdf", lambda: pdf("T", "A", "", password="x"), "encrypted_pdf", "password"),
        ("a.pdf", lambda: PDF[:300], "broken_pdf", "damaged"),
        ("a.pdf", lambda: b"<html>Please log in</html>", "broken_pdf", "not a PDF"),
        ("a.zip", encrypted_zip, "encrypted_bundle", "password"),
        ("a.zip", lambda: zipped(FILES)[:-30], "broken_bundle", "damaged"),
        ("a.zip", lambda: b"<html>Please log in</html>", "broken_bundle", "damaged"),
        ("a.tgz", lambda: tar(FILES)[:-30], "broken_bundle", "damaged"),
        ("a.tar", lambda: tar(FILES, "")[:520], "broken_bundle", "damaged"),
        ("a.tar", lambda: tar(FILES, "")[:1100], "broken_bundle", "damaged"),
        ("a.gz", lambda: gzip.compress(bytes(10**6)) * 5000, "bundle_too_large", "2 MB"),
        ("a.zip", lambda: zipped({"a": bytes(3 * 10**6)}), "bundle_too_large", "2 MB"),
        ("a.zip", lambda: zipped(dict.fromkeys(map(str, range(51)), b"")), "too_many_files", "50"),
        ("a.tgz", lambda: tar(dict.fromkeys(map(str, range(51)), b"")), "too_many_files", "50"),
    ],
)
def test_a_file_that_cannot_be_read_gets_its_cause_named(monkeypatch, name, make, code, words):
    monkeypatch.setattr(bundles, "MOST_BYTES", 2_000_000)
    monkeypatch.setattr(bundles, "MOST_FILES", 50)
    with pytest.raises(Problem, match=code) as raised:
        read([(name, make())])
    templates = Templates(Settings())
    assert words in " ".join(templates.explain(raised.value).split())
    assert name in templates.explain(raised.value)
    assert name not in templates.explain(raised.value, echo=False)


def test_which_attachments_claim_to_be_documents():
    assert is_document("Paper.PDF", "application/octet-stream")
    assert is_document("", "application/x-tex")
    assert not is_document("logo.png", "image/png")
