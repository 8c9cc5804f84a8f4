"""References find the archive's papers, whichever arrives first."""

from contextlib import closing
from dataclasses import replace

import pytest

from gateway.archive import citation_keys, publishing, references, removal
from gateway.archive.papers import Metadata
from gateway.archive.publishing import Content
from gateway.store.database import connect, scalar
from gateway.store.files import FileStore
from gateway.store.schema import migrate

GLACIERS = Metadata(
    title="Sliding of glaciers over soft beds",
    authors=("Anna Müller", "Bo Birch"),
    categories=("physics.geo-ph",),
    journal_ref="Phys.Rev. D57 (1998) 1995-2010; JHEP 9803 (1998) 007",
    doi="10.1000/Ice(98)_7",
)


@pytest.fixture(scope="module")
def connection(tmp_path_factory):
    with closing(connect(tmp_path_factory.mktemp("references") / "archive.db")) as db:
        migrate(db)
        yield db


@pytest.fixture
def db(connection):
    connection.execute("BEGIN")
    yield connection
    connection.execute("ROLLBACK")


@pytest.fixture
def store(tmp_path):
    return FileStore(tmp_path / "files")


@pytest.fixture
def add(db, store):
    def add(id, metadata=None, cites=(), imported=False, at=1000):
        content = Content(metadata or Metadata("Other", ("Cy Cole",)), bibliography=tuple(cites))
        content = replace(content, prefix="ice")
        return publishing.add(db, store, id, content, at, imported_at=at if imported else None)

    return add


@pytest.fixture(params=["cited first", "citing first"])
def resolves(request, db, add):
    def resolves(text, id="hep-th/9801001", imported=True):
        steps = [
            lambda: add(id, GLACIERS, imported=imported),
            lambda: add("2702.00009", None, [text]),
        ]
        order = 1 if request.param == "cited first" else -1
        cited, citing = [step() for step in steps[::order]][::order]
        assert references.of(db, citing.key)[0].text == text
        return references.cited_by(db, cited.key) == [citing.key]

    return resolves


@pytest.mark.parametrize(
    "text",
    [
        "hep-th/9801001",
        "See [arXiv:hep-th/9801001v2].",
        "hepth 9801001",
        "HEP–TH/ 9801001",
        "hep-th/9701001, 9801001",
        "arXiv:9801001 [hep-th]",
        "https://arxiv.org/pdf/hep-th/9801001.pdf",
        "At https://doi.org/10.1000/ice(98)_7.",
        "(doi:10.1000%2FICE%2898%29_7)",
        r"A. M\"uller and B. Birch, Phys. Rev. D {\bf 57}, 1995 (1998)",
        "Muller A et al 1998 Phys. Rev. D 57(4) 1995–2010",
        "A. Müller, B. Birch, JHEP 03 (1998) 007",
        "Müller, A., Birch, B. (1998). Sliding of Glaciers over Soft Beds. To appear.",
    ],
)
def test_a_paper_is_found_however_it_is_cited(resolves, text):
    assert resolves(text)


@pytest.mark.parametrize(
    "text",
    [
        "hep-ph/9801001",
        "doi:10.1000/ice(98)_71",
        "C. Cole, Phys. Rev. D 57, 1995 (1998)",
        "A. Müller, Nucl. Phys. 57, 1995 (1964)",
        "A. Müller, JHEP 03 (1999) 007",
        "A. Müller, JCAP 03 (1998) 007",
        "C. Cole, Sliding of glaciers over soft beds, 1998",
        "A. Müller, B. Birch, Sliding of glaciers over soft beds. II, 1999",
        "A. Müller, B. Birch, Sliding of glaciers over soft beds and rock, 1999",
        "A. Müller, B. Birch, C. Cole, Sliding of glaciers over soft beds, 1999",
        "A. Müller, B. Birch, Sliding of glaciers over soft beds (Polar Press, 1999)",
        "A. Müller, B. Birch, Sliding of glaciers over soft beds, arXiv:0901.0001",
    ],
)
def test_a_near_miss_is_not_taken(resolves, text):
    assert not resolves(text)


@pytest.mark.parametrize("imported", [True, False])
@pytest.mark.parametrize(
    ("text", "means"),
    [
        ("A. Ash, arXiv:2701.00001", {True}),
        ("arXiv:2701.00001", {True}),
        ("A. Ash, https://arxiv.org/abs/2701.00001v1", {True}),
        ("A. Ash, doi:10.48550/arXiv.2701.00001", {True}),
        ("A. Ash, ICE:2701.00001v2", {False}),
        ("ice:2701.00001", {False}),
        ("A. Ash, ice:2701.00001, not on arXiv", {False}),
        ("A. Ash, 2701.00001.", {True, False}),
        ("A. Ash,2701.00001", {True, False}),
        ("A. Ash: 2701.00001", {True, False}),
        ("A. Ash, https://example.org/abs/2701.00001", {True, False}),
        ("A. Ash, elsewhere:2701.00001", set()),
        ("A. Ash, doi:10.1145/2701.00001", set()),
    ],
)
def test_a_prefix_says_whose_number_it_is(resolves, text, means, imported):
    assert resolves(text, "2701.00001", imported) == (imported in means)


def test_imported_papers_cite_by_ids_of_any_shape_but_not_ours(db, add):
    citing = add("r1", cites=["report-7", "10.1109/a.1990.5", "2701.00001", "r1"], imported=True)
    keys = [add(id, imported=True).key for id in ("Report-7", "10.1109/A.1990.5")]
    add("2701.00001")
    assert [r.cited for r in references.of(db, citing.key)] == [*keys, None, None]
    assert references.total(db) == 4


def test_citations_follow_a_journal_reference_that_is_added_or_corrected(db, add):
    paper = add("2701.00001", replace(GLACIERS, journal_ref=""))
    by_id = add("2701.00002", cites=["ice:2701.00001"])
    by_page = add("2701.00003", cites=["A. Müller, Ice 14, 3 (2027)"])
    for journal, expected in [
        ("Ice 14 (2027) 3", [by_page, by_id]),
        ("Ice 14 (2027) 9", [by_id]),
    ] * 2:
        publishing.amend(db, replace(paper, journal_ref=journal), 2000)
        assert references.cited_by(db, paper.key) == [citing.key for citing in expected]


def test_an_entry_may_name_several_papers(db, add):
    first = add("hep-th/9801001", GLACIERS, imported=True)
    entry = (
        "C. Cole, Ice 1 (1990) 22; A. Müller, Ice 12, 1; J. Ice Res. 3, 44, hep-th/9801001, 9801002"
    )
    citing = add("2701.00001", cites=[entry])
    second = add("hep-th/9801002", imported=True)
    found = references.of(db, citing.key)
    assert [r.cited for r in found] == [None, first.key, second.key]
    assert found[0].text == "C. Cole, Ice 1 (1990) 22"
    publishing.reindex(db)
    assert (references.of(db, citing.key), references.total(db)) == (found, 3)


def test_a_paper_counts_once_newest_first_and_never_cites_itself(db, add):
    paper = add("2701.00001", GLACIERS, ["ice:2701.00001", "doi:10.1000/Ice(98)_7"])
    new = add("2701.00002", cites=["ice:2701.00001", "doi:10.1000/Ice(98)_7"], at=3000)
    old = add("2701.00003", cites=["ice:2701.00001"], at=2000)
    assert references.cited_by(db, paper.key) == [new.key, old.key]


@pytest.mark.parametrize("bibliography", [("Nothing of ours",), ()])
def test_a_new_version_drops_the_old_references(db, add, store, bibliography):
    paper = add("2701.00001", cites=["ice:2701.00002"])
    files = (store.save("a.tex", b"new"),)
    publishing.add_version(
        db, store, paper, Content(GLACIERS, files, "", "new", bibliography), 2000
    )
    assert references.cited_by(db, add("2701.00002").key) == []
    assert references.total(db) == len(bibliography)


def test_a_removed_paper_neither_cites_nor_is_cited(db, add, store):
    first = add("2701.00001")
    middle = add("2701.00002", cites=["ice:2701.00001", "ice:2701.00007"])
    last = add("2701.00003", cites=["ice:2701.00001 and ice:2701.00002", "ice:2701.00002"])
    removal.remove(db, store, middle, "Copied", 2000)
    assert references.cited_by(db, first.key) == [last.key]
    assert [r.cited for r in references.of(db, last.key)] == [first.key, None]
    assert references.total(db) == scalar(db, "SELECT count(*) FROM refs") == 2
    assert not scalar(db, "SELECT count(*) FROM wanted_marks WHERE citing = ?", middle.key)


def test_an_endless_bibliography_causes_bounded_work():
    works = citation_keys.works(["A. Ash, 11 12 13 14 15 16; " * 150] * 5000, "ice")
    assert 10_000 <= len(works) < 11_000
    assert 0 < sum(len(work.marks) for work in works) < 15_000
