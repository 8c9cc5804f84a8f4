import textwrap

import pytest

from gateway.documents.authors import read_authors
from gateway.errors import Problem
from tests.documents.making import split_authors

ORCID = "0000-0002-1825-0097"


@pytest.mark.parametrize(
    "names",
    [
        ("D0 Collaboration", "Ann Ash"),
        ("Ann Ash", "The IceCube-Gen2 Collaboration", "NA61/SHINE Collaboration"),
        ("1000 Genomes Project Consortium", "COVID-19 Study Group"),
        ("Wei (Wendy) Lin", "Bo Birch"),
        ("Bo Birch", "Wei (Wendy) K. Lin", 'Robert "Bob" Cole'),
        ("Ann Ash", "B.C.Birch"),
        ("A.Ash", "B.C.D. Birch"),
        ("Ann Ash", "Suryani"),
        ("Suryani", "Ann Ash"),
        ("Priyanka", "Kavita Jain"),
        ("Vikram", "Jiban Kangsabanik", "Enamullah", "Aftab Alam"),
        ("The Ice and Snow Consortium", "Ann Ash"),
        ("Ann Ash", "The Ice, Snow & Rain Team"),
        ("Climate Change and Health Consortium", "Ann Ash"),
        ("Ann Ash", "Committee on Ice and Snow"),
        ("ATLAS and CMS Collaborations",),
        ("Ann Ash", "The SKA Pulsar Science Working Group"),
        ("Ann Ash", "T2K"),
        ("Wei Lin (林伟)", "Department of Health and Social Care Working Group"),
        ("Ann Ash", "Evan G. Center"),
        ("Иванов И.И.", "Петров П.П."),
    ],
)
@pytest.mark.parametrize("separator", [", ", "; ", "\n"])
def test_names_come_back_as_typed(names, separator):
    assert split_authors(separator.join(names)) == names


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("أحمد علي، محمد حسن", "أحمد علي|محمد حسن"),
        ("Ann Ash and CMS Collaboration", "Ann Ash|CMS Collaboration"),
        ("H1 Collaboration and ZEUS Collaboration", "H1 Collaboration|ZEUS Collaboration"),
        ("Ann Ash1 for the D0\nCollaboration2", "Ann Ash|the D0 Collaboration"),
        ("Ann Ash; Black Forest Labs; Bo Birch", "Ann Ash|Black Forest Labs|Bo Birch"),
        ("Ann Ash, M.D., Bo Birch, Ph.D.", "Ann Ash|Bo Birch"),
        ("Ann Ash, RN, Bo Birch, M.Sc., Cy Cole, MBBS, BSc", "Ann Ash|Bo Birch|Cy Cole"),
        ("Ash, M.S., Birch, B.S., Cole, RN", "M.S. Ash|B.S. Birch|RN Cole"),
        ("Ann Ash - Leiden University\nBo Birch – Pisa University", "Ann Ash|Bo Birch"),
        ("Ann Ash, University of Wisconsin - Madison", "Ann Ash"),
        ("Ann Ash, Leiden University, Leiden, UK", "Ann Ash"),
        ("Ann Ash, CERN, P.O. Box, United Kingdom, Bo Birch", "Ann Ash|Bo Birch"),
        ("Santiago Ramón y Cajal y María García", "Santiago Ramón y Cajal|María García"),
        ("Ann Ash + Bo Birch och John Cole", "Ann Ash|Bo Birch|John Cole"),
        ("Γιώργος Παπάς και Μαρία Νικολάου", "Γιώργος Παπάς|Μαρία Νικολάου"),
        ("王伟，北京大学；Иван Иванов, Московский университет", "王伟|Иван Иванов"),
        (
            "T2K Collaboration, Dept. of Physics, Kyoto University\nK. Abe",
            "T2K Collaboration|K. Abe",
        ),
        ("Witten, Seiberg and Vafa", "Witten|Seiberg|Vafa"),
        ("Maldacena, Juan Martin", "Juan Martin Maldacena"),
        ("Fitzgerald, F. Scott", "F. Scott Fitzgerald"),
        ("Doe, Jane Elspeth; Ash, Ann", "Jane Elspeth Doe|Ann Ash"),
        ("Ann Ash, https://example.org/~ann, Bo Birch", "Ann Ash|Bo Birch"),
    ],
)
def test_lists_that_could_be_misread(text, names):
    assert "|".join(split_authors(text)) == names


@pytest.mark.parametrize(
    "end", [" et al.", ", et. al", " and others", " & 12 others", " et\nal.", " u.a.", ", …"]
)
def test_et_al_is_kept_and_is_nobody(end):
    found = read_authors("Ann Ash" + end)
    assert ([a.name for a in found.people], found.et_al) == (["Ann Ash"], True)


@pytest.mark.parametrize(
    "text",
    [
        f"Ann Ash ({ORCID}) (Leiden, NL), Bo Birch (Pisa)",
        f"Ann Ash ({ORCID}, Leiden, NL) and Bo Birch [Pisa]",
        f"Ann Ash (Leiden, NL; ORCID: {ORCID}), Bo Birch (Pisa) (corresponding author)",
        f"Ann Ash https://orcid.org/{ORCID} (Leiden,\nNL), Bo Birch (bo@example.org, Pisa)",
        f"Ann Ash, orcid.org/{ORCID.replace('-', '')}\n(Leiden, NL)\nBo Birch (Pisa)",
        f"Ash, Ann [{ORCID}] (Leiden, NL); Birch, Bo (Pisa)",
        f"Ann Ash <https://orcid.org/{ORCID}> (1), Bo Birch (2) ((1) Leiden, NL, (2) Pisa)",
    ],
)
def test_orcid_ids_and_affiliations(text):
    found = read_authors(text)
    assert [a.annotated for a in found.people] == [
        f"Ann Ash ({ORCID}) (Leiden, NL)",
        "Bo Birch (Pisa)",
    ]
    assert "@" not in found.typed


@pytest.mark.parametrize(
    "address",
    [
        "MIT, Palo Alto",
        "University of Michigan, Ann Arbor",
        "MIT, Bo Birch",
        "MIT, Cambridge, Harvard University",
        "Stanford, Palo Alto",
        "UCLA",
        "TU Delft",
        "Paris, France",
        "Palo Alto, USA",
    ],
)
def test_what_may_be_a_person_or_a_place_is_asked_about_until_it_is_marked(address):
    with pytest.raises(Problem, match="person_or_place"):
        read_authors(f"Ann Ash, {address}")
    assert split_authors(f"Ann Ash ({address}); Cy Cole") == ("Ann Ash", "Cy Cole")
    assert "Palo Alto" in split_authors("Ann Ash, MIT; Palo Alto")


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("Ann Ash, MIT, Palo Alto, USA", "Ann Ash"),
        ("Ann Ash, MIT, Palo Alto, CA 94301, Bo Birch, CERN, Geneva", "Ann Ash|Bo Birch"),
        ("Ann Ash, MIT, New York, B. Birch", "Ann Ash|B. Birch"),
        ("Ann Ash, MIT, and Bo Birch", "Ann Ash|Bo Birch"),
        ("Ann Ash, Hong Li, The Anh Han", "Ann Ash|Hong Li|The Anh Han"),
    ],
)
def test_neighbours_tell_a_town_from_the_next_author(text, names):
    assert "|".join(split_authors(text)) == names


@pytest.mark.parametrize("town", ["Palo Alto", "Ann Arbor"])
def test_where_nobody_can_be_asked_a_town_is_part_of_the_affiliation(town):
    people = read_authors(f"Ann Ash, MIT, {town}\nBo Birch, MIT, Eva Lee", guess=True).people
    assert [a.annotated for a in people] == [f"Ann Ash (MIT, {town})", "Bo Birch (MIT)", "Eva Lee"]


def test_an_address_without_brackets_is_an_affiliation():
    people = read_authors("Ann Ash, Dept. of Art and Design, Leiden\nBo Birch, MIT").people
    assert [a.affiliation for a in people] == ["Dept. of Art and Design, Leiden", "MIT"]


@pytest.mark.parametrize(
    ("text", "families"),
    [
        ("García Márquez, Gabriel; Ash, Ann", ["García Márquez", "Ash"]),
        ("Smith JA, Jones MA, van Dam C", ["Smith", "Jones", "van Dam"]),
        ("José Ortega y Gasset, Cédric O, 山田 太郎", ["Ortega y Gasset", "O", "山田"]),
        ("Wei LI, Jun MA", ["LI", "MA"]),
    ],
)
def test_the_list_shows_the_family_names(text, families):
    assert [a.family for a in read_authors(text).people] == families


@pytest.mark.parametrize("width", [66, 72, 78, 10_000])
def test_a_long_list_of_names_and_universities_loses_nobody(width):
    names = ("Ann Ash", "Bo Birch", "Cy Cole", "San Zhang", "Suryani", "王伟", "Xin ji") * 9
    text = textwrap.fill(", ".join(f"{name}, University of Oxford" for name in names), width)
    people = read_authors(text).people
    assert tuple(author.name for author in people) == names
    assert {author.affiliation for author in people} == {"University of Oxford"}
