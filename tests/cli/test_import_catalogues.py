"""`gateway import` of spreadsheets and BibTeX."""

import csv
import io
import json
from datetime import datetime

import pytest
from openpyxl import Workbook

from gateway import config
from gateway.archive import bibtex, papers
from gateway.store.database import scalar

TOP = ["Preprint ID", "Preprint Title", "Preprint DOI", "Publisher DOI", "Submission Date"]
TOP += ["Update Date", "Submitting Author", "Submitting Author Email", "Authors List"]
ROWS = [
    [4546, "Névé, and ice", "https://doi.org/10.1000/own", "doi.org/10.1000/j", "2020-02-13"],
    [4547, 'The "firn" line', "https://doi.org/10.1000/two", "NA", "2020-03-04"],
]
ROWS[0] += ["2024-01-01", "Ann Ash", "ann@example.org", "Ann Ash, Jörg Müller"]
ROWS[1] += ["2024-01-01", "Bo Birch", "", "Bo Birch"]


def as_csv(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def as_xlsx(rows):
    book, saved = Workbook(), io.BytesIO()
    book.active.append(["Notes on this file"])
    sheet = book.create_sheet("Papers")
    for row in rows:
        sheet.append([datetime.fromisoformat(c) if str(c)[:4] == "2020" else c for c in row])
    book.save(saved)
    return saved.getvalue()


CLEAN = as_csv([TOP, *ROWS])
SAVED = {
    "csv": [CLEAN],
    "xlsx": [as_xlsx([["Our series"], [], TOP, *ROWS])],
    "semicolons": ["\ufeffsep=;\n" + as_csv([TOP, *ROWS], delimiter=";")],
    "tabs": [as_csv([TOP, *ROWS], delimiter="\t").encode("utf-16"), "--encoding", "utf-16"],
    "framed": [as_csv([["Our series"], [], TOP, ROWS[0], [], TOP, ROWS[1], ["Total", 2]])],
    "day first": [CLEAN.replace("2020-02-13", "13/02/2020").replace("2020-03-04", "04/03/2020")],
    "short": [
        CLEAN.replace("2020-02-13", "2/13/20").replace("2020-03-04", "3/4/20"),
        *("--dates", "month-first"),
    ],
    "numbers": [CLEAN.replace("4546", "4546.0").replace("2020-03-04", "43894")],
}


@pytest.mark.parametrize("how", SAVED)
def test_a_spreadsheet_however_it_was_saved(here, how):
    result = here.take("papers", *SAVED[how])
    assert (result.exit_code, result.stdout[:7]) == (0, "2 added")
    assert 'Not used: "Update Date", "Submitting Author".' in result.stderr
    keys = ("id", "title", "authors", "preprint_doi", "doi", "date", "owners")
    first, second = ([record.get(key) for key in keys] for record in here.exported().values())
    assert first[:3] == ["4546", "Névé, and ice", ["Ann Ash", "Jörg Müller"]]
    assert first[3:] == ["10.1000/own", "10.1000/j", "2020-02-13T00:00:00Z", ["ann@example.org"]]
    assert second[3:] == ["10.1000/two", "", "2020-03-04T00:00:00Z", None]


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        ("id,title,date\n1,Ice,03/04/2020", (), "or give --dates"),
        ("id,title\n1,Ice, and snow", (), "more cells"),
        ('id,title\n1,"Ice', (), "quotation mark"),
        ("id,title\n1,Névé".encode("cp1252"), (), "--encoding cp1252"),
        ("Ref,title\n1,Ice", (), '--column "HEADING=id"'),
        ("id,title\n1,Ice", ("--column", "Wrtiers=authors"), 'no column "Wrtiers"'),
        ("id,title,status\n1,Ice,Rejected", (), 'status is "Rejected"'),
        (as_xlsx([["id", "title"], [704.001, "Ice"]]), (), "format the column as text"),
        (as_xlsx([["id", "title"]])[:300], (), "no workbook"),
    ],
    ids=range(9),
)
def test_what_is_unclear_is_refused_with_its_cause(here, content, options, cause):
    result = here.take("papers", content, *options)
    assert (result.exit_code, cause in result.stderr, here.exported()) == (1, True, {})


def test_columns_can_be_named_and_a_doi_moved(here):
    table = 'Ref,Title,Who,DOI,Comments\nTR-1,Ice,"Doe, Jane Elspeth||Ash, Ann",10.1000/x,private'
    options = ["--column", "ref=id", "--column", "Who=authors", "--column", "Comments="]
    here.take("a.csv", table, *options)
    assert (here.paper("TR-1").doi, here.paper("TR-1").comments) == ("10.1000/x", "")
    here.take("a.csv", table, *options, "--column", "DOI=preprint_doi")
    paper = here.paper("TR-1")
    assert (paper.latest, paper.doi, paper.preprint_doi) == (1, "", "10.1000/x")
    assert paper.authors == ("Jane Elspeth Doe", "Ann Ash")


def test_a_spaced_id_or_a_link_keeps_no_paper_out(here):
    result = here.take("a.csv", "No.,Title,PDF\nTR 2019/1,Ice,https://example.org/a.pdf")
    assert "is not fetched" in result.stderr and here.paper("TR-2019/1").files == ()


def test_rows_of_one_id_are_its_versions(here):
    here.take("a.csv", "id,version,title,date\n7,2,New,2021-01-01\n7,1,<i>Old</i> &amp; c,2020")
    assert [version.title for version in papers.history(here.db, 1)] == ["Old & c", "New"]


def test_a_dry_run_shows_records_and_stores_nothing(here):
    (here.folder / "a.pdf").write_bytes(b"%PDF")
    result = here.take("a.csv", "id,title,year,pdf\n1,Ice,2020,a.pdf\n2,Firn,,b.pdf", "--dry-run")
    shown, summary = result.stdout.splitlines()
    date = "2020-01-01T00:00:00Z"
    assert json.loads(shown) == {"id": "1", "title": "Ice", "date": date, "files": ["a.pdf"]}
    assert summary.endswith("1 new, 0 here already, 1 refused") and "b.pdf" in result.stderr
    assert not scalar(here.db, "SELECT count(*) FROM papers") and not [*here.store.paths()]


def test_the_lines_given_for_unknown_subjects_make_them_known(here):
    table = 'id,title,subjects\n1,Ice,"Écologie, Évolution; 3D ""art"""\n2,Firn,雪; hep-th'
    advice = here.take("a.csv", table).stderr.partition("# Under [archive]:")[2]
    here.config.write_text(here.config.read_text() + advice)
    known = config.load(here.config).taxonomy.categories
    names = [known[code] for id in "12" for code in here.paper(id).categories]
    assert names == ["Écologie, Évolution", '3D "art"', "雪", "High Energy Physics - Theory"]
    again = here.take("a.csv", table)
    assert "2 unchanged" in again.stdout and "lack" not in again.stderr


BIBTEX = r"""% Our series
@string{ice = "J. Ice"}
@techreport{ash20, number = {TR 2020/1}, year = 2020, month = sept, institution = {Oslo},
  author = {van Dam, Jr., Cy and J{\"o}rg M{\"u}ller and {Barnes and Noble} and others},
  title = {{DNA} \& 50\% of $\alpha_{s}$ in \emph{ice}}, doi = {10.1000/a\_b}}
@article{broken, title = {Never closed, year = 2020
@article{birch21, author = "Birch, Bo", title = "Firn", journal = ice, volume = 3,
  pages = {1--9}, date = {2021-03-04}, doi = {10.1000/j}, file = {Full:firn.pdf:PDF}}
"""


def test_bibtex(here):
    (here.folder / "firn.pdf").write_bytes(b"%PDF")
    result = here.take("series.bib", BIBTEX)
    assert "line 6: it is not valid BibTeX" in result.stderr and "institution" in result.stderr
    first, second = here.paper("TR-2020/1"), here.paper("birch21")
    assert (first.title, first.preprint_doi) == (r"DNA & 50% of $\alpha_{s}$ in ice", "10.1000/a_b")
    assert [a.inverted for a in first.people] == [
        "van Dam, Cy, Jr.",
        "Müller, Jörg",
        "Barnes and Noble",
    ]
    assert first.et_al and here.exported()[first.id]["date"].startswith("2020-09")
    assert (second.journal_ref, second.doi) == ("J. Ice 3 1–9", "10.1000/j")
    assert second.files[0].name == "firn.pdf"


def test_our_own_bibtex_comes_back(here, make):
    here.take("series.bib", BIBTEX)
    ours, there = here.paper("TR-2020/1"), make("snow")
    there.take("a.bib", bibtex.entry(ours, here.site.settings))
    (theirs,) = papers.every(there.db)
    assert (theirs.title, theirs.people, theirs.et_al) == (ours.title, ours.people, True)
