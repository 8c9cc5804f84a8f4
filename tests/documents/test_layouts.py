from pathlib import Path
from textwrap import wrap

import pytest

from gateway.documents.reading import read
from tests.documents.making import Sheet, pdf

TITLE = "Tidal Heating and Orbital Decay of Rocky Planets"
NAMES = ("Ann Lee", "Bo Kim", "Cy van Dam")
ABSTRACT = (
    "We study the tides that a star raises on a rocky planet in a close orbit, and find that they "
    "heat its mantle for longer than was thought. The orbit decays within the life of the star."
)
PROSE = "The sea has been watched for as long as there have been people to watch it. " * 4
CITED = [f"Lee, A. and Kim, B. ({1990 + n}). {PROSE[:70]}. Icarus {n}, 375." for n in range(70)]


def reading(sheet):
    return read([("paper.pdf", sheet.data())])


def journal(sheet):
    sheet.block("Journal of Planetary Things", 22).block("RESEARCH ARTICLE", 18).block(TITLE, 16)
    sheet.block("Ann Lee*, Bo Kim, Cy van Dam", 11).block("Leiden University, Den Haag", 8)
    sheet.block("Abstract: " + ABSTRACT, 9, after=0).block("Keywords: tides", 9)


def grid(sheet):
    sheet.block(TITLE, 17, "C")
    for x, name in zip((80, 240, 400), NAMES, strict=True):
        for row, text in enumerate((name, "Bell Labs", "Murray Hill", "x@example.org")):
            sheet.put(x, 110 + 13 * row, text, 11)
    sheet.set_y(190)
    sheet.block("ABSTRACT", 11).block(ABSTRACT, 9, width=220).block("1 Introduction", 11)


def unlabelled(sheet):
    sheet.block("Tidal Heating and Orbital\nDecay of Rocky Planets", 12, "C")
    sheet.block("Ann Lee and Bo Kim", 10, "C", after=0).block("Leiden University", 9, "C")
    sheet.block("Cy van Dam", 10, "C", after=0).block("Scuola Normale, Pisa", 9, "C")
    sheet.block(ABSTRACT, 9, after=25)


def typed(sheet):
    for text in (TITLE, "Ann Lee, Bo Kim and Cy van Dam", "Abstract", ABSTRACT, "Introduction"):
        sheet.block(text, 12, after=14)


def capitals(sheet):
    with sheet.rotation(90, 30, 600):
        sheet.put(30, 600, "A stamp along the margin of the page", 24)
    sheet.block("CERN-TH-2027-001", 16, "R").block(TITLE, 14, "C")
    sheet.block("ANN LEE, BO KIM, AND CY VAN DAM", 8, "C").block("Abstract. " + ABSTRACT, 8)


def line_numbers(sheet):
    typed(sheet)
    for number in range(12):
        sheet.put(25, 71 + 14.4 * number, str(number + 1), 6)


def cover_page(sheet):
    sheet.put(400, 40, "Tidal heating", 12).block("Title: " + TITLE, 12, after=14)
    for text in (
        "Running title: Tides of Rocky Planets",
        "Ann Lee, PhD; Bo Kim, MD, MPH; Cy van Dam, MSc",
        "Department of Earth Sciences, Leiden University, The Netherlands",
        "Corresponding author:\nBo Kim\nPalo Alto\nbo@example.org",
        "Word count: 3120",
    ):
        sheet.block(text, 12, after=14)
    sheet.add_page()
    sheet.block("Abstract", 12).block(ABSTRACT, 12).block("Keywords: tides, orbits", 12)


def copyright_first(sheet):
    sheet.block(TITLE, 18).block("Ann Lee, Bo Kim, and Cy van Dam", 12)
    notice = "This is an open access article that anyone may copy under a Creative Commons licence"
    sheet.block(f"Copyright © 2027 Ann Lee et al. {notice}, if they name its source.", 9)
    sheet.block(ABSTRACT, 9, after=20).block("1. Introduction", 12)


@pytest.mark.parametrize(
    "layout",
    [journal, grid, unlabelled, typed, capitals, line_numbers, cover_page, copyright_first],
)
def test_the_front_of_each_layout(layout):
    layout(sheet := Sheet())
    found = reading(sheet.block(PROSE, 10 if layout not in (typed, line_numbers) else 12))
    assert (found.title, found.authors, found.abstract) == (TITLE, NAMES, ABSTRACT)


@pytest.mark.parametrize(("x", "step"), [(30, 1), (30, 5), (550, 1)])
def test_line_numbers_in_the_type_of_the_text_are_left_out(x, step):
    sheet = Sheet()
    rows = [*wrap(TITLE, 30), ", ".join(NAMES), "Abstract", *wrap(ABSTRACT, 60), "Introduction"]
    for number, row in enumerate(rows + wrap(PROSE * 2, 60), 1):
        if number % step == 0:
            sheet.put(x, 60 + 28 * number, str(number), 12)
        sheet.put(60, 60 + 28 * number, row, 15 if number < 3 else 12)
    found = reading(sheet)
    assert (found.title, found.authors, found.abstract) == (TITLE, NAMES, ABSTRACT)
    assert not any(map(str.isdigit, found.text))


def test_a_clear_page_raises_no_doubt_and_a_missing_field_does():
    assert read([("a.pdf", pdf(TITLE, NAMES, ABSTRACT, PROSE))]).doubts == ()
    assert "abstract" in read([("a.pdf", pdf(TITLE, NAMES, "", PROSE))]).doubts


@pytest.mark.parametrize(
    ("places", "size"),
    [
        (("UC Berlin", "TU Cambridge", "UC San Diego"), 12),
        (("Leiden University", "Palo Alto", "Bell Labs"), 12),
        (("Santa Barbara", "Palo Alto", "Los Angeles"), 11),
    ],
)
def test_an_address_that_looks_like_a_name_is_told_by_its_place_and_type(places, size):
    sheet = Sheet().block(TITLE, 17, "C")
    for x, name, place in zip((80, 240, 400), NAMES, places, strict=True):
        sheet.put(x, 120, name, 12).put(x, 134, place, size)
    sheet.set_y(170)
    assert reading(sheet.block("Abstract", 11).block(ABSTRACT, 10)).authors == NAMES


@pytest.mark.parametrize(
    "addresses",
    [
        ("MIT, Palo Alto", "University of Michigan, Ann Arbor", "CERN, Geneva"),
        ("TU Delft, Delft", "Georgia Tech, Atlanta, U.S.A.", "Université de Paris, São Paulo"),
    ],
)
def test_a_name_an_institution_and_a_town_on_each_line(addresses):
    byline = "\n".join(map(", ".join, zip(NAMES, addresses, strict=True)))
    sheet = Sheet().block(TITLE, 17, "C").block(byline, 12, "C").block("Abstract", 11)
    assert reading(sheet.block(ABSTRACT, 10)).authors == NAMES


def test_a_rare_given_name_in_a_column_of_authors_is_kept():
    names = ("Ann Lee", "Vieri Santucci", "Bo Kim")
    sheet = Sheet().block(TITLE, 17, "C").block("\n".join([*names, "Leiden University"]), 12, "C")
    assert reading(sheet.block("Abstract", 11).block(ABSTRACT, 10)).authors == names


@pytest.mark.parametrize("byline", ["Ann Lee\nPalo Alto", "Ann Lee, TU Delft"])
def test_what_may_be_an_author_or_an_address_is_doubted(byline):
    sheet = Sheet().block(TITLE, 17, "C").block(byline, 12, "C").block("Abstract", 11)
    assert reading(sheet.block(ABSTRACT, 10)).doubts == ("authors",)


def test_an_abstract_goes_on_past_a_footnote_to_the_next_page():
    sheet = Sheet().block(TITLE, 17).block("Ann Lee", 12).block("Abstract")
    start, rest = ABSTRACT.split(" a close ")
    sheet.block(start + " a close").put(60, 780, "* Supported by a grant from a foundation.", 8)
    sheet.add_page()
    assert reading(sheet.block(rest)).abstract == ABSTRACT


def test_accents_are_kept_whether_printed_whole_or_apart():
    assert read([("a", pdf(TITLE, ["Łucja Żak"], ABSTRACT))]).authors == ("Łucja Żak",)
    sheet = Sheet().block(TITLE, 17).put(60, 110, "Ann Muller", 12).put(96, 110, "¨", 12)
    assert reading(sheet).authors == ("Ann Müller",)


def two_columns(label, heading, hanging=0, gap=0):
    """A list of references over several pages, under running heads and before an appendix."""
    sheet = Sheet().block(TITLE, 17).block(PROSE).block(heading, 12)
    x, y = 60, 200
    for number, entry in enumerate(CITED, 1):
        words = (label.format(number) + entry).split()
        for row in range(0, len(words), 9):
            if y > 760:
                x, y = 370 - x, 70 if x > 60 or sheet.page > 1 else 200
                if x == 60:
                    sheet.put(290, 800, str(sheet.page), 8).add_page()
                    sheet.put(60, 40, f"Lee and Kim, page {sheet.page}", 8)
            sheet.put(x + hanging * bool(row), y, " ".join(words[row : row + 9]), 8)
            y += 12
        y += gap
    return sheet.put(x, y + 20, "Appendix A", 12).put(x, y + 34, "A proof of 2020.", 8)


@pytest.mark.parametrize(
    "style",
    [
        ("[{}] ", "References"),
        ("[{}] ", ""),
        ("{}. ", "7 Bibliography"),
        ("[LK{}] ", "REFERENCES"),
        ("", "Literature Cited", 10),
        ("", "References", 0, 5),
        ("", "References"),
    ],
)
def test_references_in_two_columns(style):
    assert list(reading(two_columns(*style)).bibliography) == CITED


def test_an_id_that_is_broken_over_two_lines_is_mended():
    broken = ["Lee, hep-\nth/9901001", "Kim, arXiv:2701.\n00001", "Dam, Ica-\nrus, 1999, 10.1/\nab"]
    assert read([("a.pdf", pdf(TITLE, NAMES, ABSTRACT, PROSE, broken))]).bibliography == (
        "Lee, hep-th/9901001",
        "Kim, arXiv:2701.00001",
        "Dam, Icarus, 1999, 10.1/ab",
    )


def test_the_sample_paper_reads_the_same_from_tex_and_pdf():
    folder = Path(__file__).parents[2] / "examples"
    tex, printed = (read([(n, (folder / n).read_bytes())]) for n in ("paper.tex", "paper.pdf"))
    assert tex.authors == printed.authors == ("The Gateway Authors",)
    assert (tex.title, tex.abstract) == (printed.title, printed.abstract)
    assert tex.bibliography == printed.bibliography
    assert len(tex.bibliography) == 4


def test_ligatures_of_bitmap_fonts_are_spelled_out():
    assert reading(Sheet().put(60, 80, "A \x1cne e\x1bect", 17)).title == "A fine effect"
