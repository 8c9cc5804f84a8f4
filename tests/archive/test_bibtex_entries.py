"""BibTeX entries, read back by pybtex."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pybtex.database import parse_string

from gateway.archive import bibtex
from gateway.archive.papers import Paper
from gateway.config import Settings


def parsed(config=None, **given):
    fields = {
        "title": "Ice", "authors": ("Ann Ash",), "categories": ("hep-th",), "key": 1,
        "id": "2701.00001", "imported": False, "state": "public", "notice": "", "latest": 1,
        "submitted": 1_799_000_000, "changed": 0, "version": 1, "dated": 0, "withdrawal": "",
        "files": (),
    }  # fmt: skip
    text = bibtex.entry(Paper(**fields | given), config or Settings())
    (entry,) = parse_string(text, "bibtex").entries.values()
    return entry


def test_an_entry_says_where_the_paper_is(configure):
    config = configure(archive={"prefix": "ice"}, web={"base_url": "https://example.org/"})
    entry = parsed(config, doi="10.1000/a_b", journal_ref="Ice & Snow 3 (2027) 1")
    assert entry.key == "ice:2701.00001"
    assert dict(entry.fields) == {
        "title": "{Ice}",
        "year": "2027",
        "howpublished": "ice:2701.00001",
        "eprint": "2701.00001",
        "archivePrefix": "ice",
        "primaryClass": "hep-th",
        "doi": "10.1000/a_b",
        "url": "https://example.org/abs/2701.00001",
        "note": r"Ice \& Snow 3 (2027) 1",
    }


def test_an_imported_paper_does_not_bear_our_prefix():
    assert parsed(id="hep-th/9901001", imported=True).fields["archivePrefix"] == "arXiv"
    assert "archivePrefix" not in parsed(id="report{7},%", imported=True).fields


@pytest.mark.parametrize(
    ("title", "written"),
    [
        ("50% of R&D is #1_a", r"50\% of R\&D is \#1\_a"),
        (r"Already 50\% \& more", r"Already 50\% \& more"),
        (r"On $\alpha_s^{2}$ and $\{x\}$", r"On $\alpha_s^{2}$ and $\lbrace x\rbrace $"),
        (r"The \alpha decay of {\it Q}", r"The $\alpha$ decay of {\it Q}"),
        ("From $5 to $10", r"From \$5 to \$10"),
        (r"Of $\sim$245 and $^{12}$C$_2$", r"Of $\sim$245 and $^{12}$C$_2$"),
        (r"In \(d=2\)", "In $d=2$"),
        (r"On $L^2(\R) \input{x}$", r"On $L^2({\mathrm{R}}) {\mathrm{input}}{x}$"),
        ("a } b {", r"a \textbraceright{} b \textbraceleft{}"),
        ('Schr\\"odinger\nand Łoś', "Schrödinger and Łoś"),
        (r"\input{x}", r"\textbackslash{}input{x}"),
    ],
)
def test_titles_read_as_their_authors_meant(title, written):
    assert parsed(title=title).fields["title"] == f"{{{written}}}"


@pytest.mark.parametrize(
    ("name", "parts"),
    [
        ("Martin L. King, Jr.", ("Martin", "", "King", "Jr.")),
        ("Jan van Dam III", ("Jan", "van", "Dam", "III")),
        ("A.Müller", ("A.", "", "Müller", "")),
        ("Doe, Jane", ("Jane", "", "Doe", "")),
        ("The ATLAS Collaboration", ("", "", "{The ATLAS Collaboration}", "")),
        ("Barnes and Noble", ("", "", "{Barnes and Noble}", "")),
        ("a, b, c, d", ("", "", "{a, b, c, d}", "")),
        ("Paolo Di Vecchia", ("Paolo", "", "Di Vecchia", "")),
        ("Witten E.", ("E.", "", "Witten", "")),
    ],
)
def test_each_author_stays_one_name(name, parts):
    person, _ = parsed(authors=(name, "Bo Birch")).persons["author"]
    found = (person.first_names, person.prelast_names, person.last_names, person.lineage_names)
    assert tuple(map(" ".join, found)) == parts


def test_et_al_is_and_others():
    assert [*map(str, parsed(et_al=True).persons["author"])] == ["Ash, Ann", "others"]


def test_no_doi_is_left_out():
    assert parsed(doi="10.1000/3.0.co;2-#").fields["doi"] == "10.1000/3.0.co;2-#"
    assert parsed(preprint_doi="10.1000/own").fields["doi"] == "10.1000/own"


PIECES = [*'{}$%&#^_~\\"@, \n\0éa-', " and ", " Jr.", "^^5c", r"\input", r"\write18", r"\csname"]
TEXT = st.lists(st.sampled_from(PIECES), max_size=12).map("".join)


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(TEXT, TEXT)
def test_any_text_parses_and_runs_no_command(text, name):
    entry = parsed(
        title=text, authors=(f"x{name}", "Bo Birch"), doi=f"10.1000/{text}", journal_ref=text
    )
    assert len(entry.persons["author"]) == 2
    assert not re.search(r"[\\{}^$]", entry.fields.pop("doi", ""))
    written = " ".join([*entry.fields.values(), *map(str, entry.persons["author"])])
    commands = set(re.findall(r"\\([A-Za-z]+)", written))
    assert all(re.fullmatch(r"text[a-z]+|[lr]brace|mathrm", command) for command in commands)
    assert not re.search(r"\^\^|(?<!\\)[%#&]", written)
