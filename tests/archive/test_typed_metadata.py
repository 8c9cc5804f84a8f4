import pytest

from gateway.archive.metadata import amended, doi_in, keywords_in
from gateway.archive.papers import Metadata
from gateway.errors import Problem
from gateway.taxonomy import Taxonomy

SICI = "10.1002/(SICI)1096(199601)17:1<1::AID-X>3.0.CO;2-#"


@pytest.mark.parametrize(
    ("typed", "doi"),
    [
        ("DOI: 10.1000/a.", "10.1000/a"),
        ("(doi:10.1000/a(1))", "10.1000/a(1)"),
        ("https://doi.org/10.1000/1520%281996%29077?via=x", "10.1000/1520(1996)077"),
        ("doi: http://dx.doi.org/10.1000/a", "10.1000/a"),
        ("10.1000/a<https://doi.org/10.1000/a>", "10.1000/a"),
        ("10.1000/a, 10.1000/b", "10.1000/a 10.1000/b"),
        (r"10.1000/a\_1", "10.1000/a_1"),
        (SICI, SICI),
        (f"https://doi.org/{SICI}", SICI),
    ],
)
def test_a_doi_is_stored_bare(typed, doi):
    assert doi_in(typed) == doi


@pytest.mark.parametrize("typed", ["10.1000/glass, 17, 1", "pending", "10.1000/", "1000/a", ""])
def test_what_is_no_doi_is_refused(typed):
    with pytest.raises(Problem):
        doi_in(typed)


def with_authors(text, earlier=None):
    return amended(earlier or Metadata(), {"authors": text}, Taxonomy({}))


def test_new_authors_replace_all_that_was_known_of_the_old():
    typed = "Ash, Ann (0000-0002-1825-0097) et al."
    first = with_authors(typed)
    assert (first.authors, first.authors_typed, first.et_al) == (("Ann Ash",), typed, True)
    assert first.people[0].orcid == "0000-0002-1825-0097"
    assert with_authors("Bo Birch", first) == Metadata(authors=("Bo Birch",))


@pytest.mark.parametrize(
    "text",
    [
        "Ann Ash (0000-0002-1825-0098)",
        "Ann Ash (0000-0002-1825-009)",
        "Ann Ash https://orcid.org/0000-0002-1825",
        "0000-0002-1825-0097 Ann Ash",
        "Ann Ash (0000-0002-1825-0097), Bo Birch (0000-0002-1825-0097)",
    ],
)
def test_a_wrong_orcid_id_is_refused(text):
    with pytest.raises(Problem, match="orcid"):
        with_authors(text)


def test_keywords():
    assert keywords_in("ice, snow (wet, dry), ice.") == ("ice", "snow (wet, dry)")
    assert keywords_in("ice; snow, wet") == ("ice", "snow, wet")
