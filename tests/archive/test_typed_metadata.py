import pytest

from gateway.archive.metadata import doi_in, keywords_in
from gateway.errors import Problem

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


def test_keywords():
    assert keywords_in("ice, snow (wet, dry), ice.") == ("ice", "snow (wet, dry)")
    assert keywords_in("ice; snow, wet") == ("ice", "snow, wet")
