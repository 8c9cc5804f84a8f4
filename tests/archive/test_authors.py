import shutil
from contextlib import closing
from dataclasses import replace

import pytest

from gateway.archive import authors, numbering, papers, publishing, removal, search_index
from gateway.archive.papers import Metadata
from gateway.archive.publishing import Content
from gateway.documents.names import Author, parse_name
from gateway.store.database import column, connect
from gateway.store.files import FileStore
from gateway.store.schema import MIGRATIONS, migrate

ORCID = "0000-0002-1825-0097"


@pytest.fixture
def store(tmp_path):
    return FileStore(tmp_path / "files")


def add(db, store, *names, **more):
    content = Content(Metadata("Ice", names, **more))
    return publishing.add(db, store, numbering.next_id(db, None, 0), content, 0)


@pytest.mark.parametrize(
    ("typed", "found", "others"),
    [
        (
            "E. Witten",
            "Edward Witten|E.Witten|Witten E.",
            "Louis Witten|E. Wittenberg|L. E. Witten",
        ),
        ("Witten, Edward", "Edward Witten|E. Witten", "Edna Witten"),
        ("witten edward", "Edward Witten", "Louis Witten"),
        ("Das", "Ashok Das|S. Das Sarma", "A. da Silva|B. Dasgupta"),
        ("Li Li", "Li Li", "Wei Li|Li Wang|Li-Ming Li|Lin Li"),
        (
            "Juan M. Maldacena",
            "Juan Maldacena|J. Maldacena|J.M. Maldacena|Juan Martín Maldacena|JM Maldacena",
            "Juan P. Maldacena|Jose Maldacena",
        ),
        ("Mueller", r"A. Müller|A. Mueller|A. M\"uller", "A. Muller"),
        ("Jörg Müller", "Joerg Mueller|Jorg Muller|J. Müller", "Jan Müller"),
        ("Xiao-Gang Wen", "Xiaogang Wen|Xiao Gang Wen|X.-G. Wen", "Xiao-Li Wen|X.-L. Wen"),
        ("N. Arkani-Hamed", "Nima Arkani Hamed|Nima Arkani-Hamed", "N. Hamed"),
        ("van Dam", "Cy van Dam|C. Van Dam", "Cy Dam"),
        ("García Márquez", "Gabriel García Márquez", "Ana Márquez"),
        ("Bryce DeWitt", "B. S. De Witt|Bryce S. DeWitt Jr.", "Cecile DeWitt"),
        ("ATLAS Collaboration", "The ATLAS Collaboration", "CMS Collaboration"),
        ("Malda*", "J. Maldacena", "J. Malden"),
        ("王伟", "王伟|王 伟", "王娜|王伟明"),
        ("王 伟", "王伟|王 伟", "王娜"),
        ("王", "王伟|王 娜", "李王"),
        ("山田", "山田太郎|山田 花子", "山本太郎"),
        ("김", "김민수", "이민수"),
        ("...", "", "Ann Ash"),
    ],
)
def test_a_name_finds_that_person(db, store, typed, found, others):
    right = [add(db, store, "Bo Birch", name) for name in found.split("|") if name]
    for name in others.split("|"):
        add(db, store, "Edward Li", name)
    assert authors.papers_by(db, typed) == {paper.key for paper in right}


def test_initials_that_fit_many_people_are_nobodys(db, store):
    full, short = add(db, store, "Li Li"), add(db, store, "L. Li")
    assert authors.papers_by(db, "Li Li") == {full.key, short.key}
    crowd = add(db, store, "Lei Li", "Lin Li", "Lu Li", "Lan Li")
    assert authors.papers_by(db, "Li Li") == {full.key}
    assert authors.papers_by(db, "L. Li") == {full.key, short.key, crowd.key}


def test_the_index_follows_versions_and_forgets_a_removed_paper(db, store):
    paper = add(db, store, "Ann Ash")
    paper = publishing.add_version(db, store, paper, Content(Metadata("Ice", ("Bo Birch",))), 1)
    assert (authors.papers_by(db, "Ash"), authors.papers_by(db, "Birch")) == (set(), {paper.key})
    removal.remove(db, store, paper, "Gone", 2)
    assert not column(db, "SELECT name FROM author_names UNION SELECT word FROM author_words")


def test_a_version_can_be_mended_in_place(db, store):
    paper = publishing.restate(
        db, store, add(db, store, "A. Ahs"), Content(Metadata("Ice", ("A. Ash",))), 5
    )
    assert (paper.latest, paper.dated, authors.papers_by(db, "Ash")) == (1, 0, {paper.key})


def test_the_whole_record_is_stored(db, store):
    ann = Author("Ann Ash Elm", "Ash Elm", "Ann", orcid=ORCID, affiliation="Leiden")
    said = Metadata(
        *("Ice", (ann.name,)),
        keywords=("ice", "snow, wet"),
        funding="ERC",
        msc_class="35K05",
        acm_class="F.2",
        preprint_doi="10.1000/own",
        authors_typed="Ash Elm, Ann et al.",
        author_details=(ann,),
        et_al=True,
    )
    bundle, pdf = store.save("a.zip", b"zip"), store.save("a.pdf", b"pdf")
    paper = publishing.add(db, store, "1", Content(said, (bundle,), pdf=pdf), 0)
    assert (paper.metadata, paper.people, paper.pdf) == (said, (ann,), pdf)
    assert pdf.digest in column(db, "SELECT digest FROM file_uses")
    assert authors.papers_by(db, f"https://orcid.org/{ORCID}") == {paper.key}
    later = Content(replace(said, preprint_doi=""), (bundle,), pdf_chosen=True)
    paper = publishing.add_version(db, store, paper, later, 1)
    assert (paper.preprint_doi, paper.pdf, paper.pdf_chosen) == ("10.1000/own", None, True)


def test_papers_of_the_released_format_are_migrated(tmp_path, store):
    for script in MIGRATIONS.glob("00*.sql"):
        shutil.copy(script, tmp_path)
    with closing(connect(tmp_path / "old.db")) as db:
        migrate(db, tmp_path)
        db.execute("INSERT INTO papers VALUES (1, 'a1', 1, 'public', 1, 0, 0, 'cs', '', '', '', 0)")
        row = (1, 1, 0, "Ice", "Cy van Dam\nD0 Collaboration", *[""] * 5, '[["a.pdf", "ab", 1]]')
        db.execute("INSERT INTO versions VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", row)
        migrate(db)
        search_index.catch_up(db)
        paper = papers.by_id(db, "a1")
        assert [(a.family, a.group) for a in paper.people] == [("van Dam", False), ("", True)]
        assert authors.papers_by(db, "C. van Dam") == {1} and not paper.pdf_chosen
        publishing.set_pdf(db, store, paper, pdf := store.save("a.pdf", b"pdf"))
        assert papers.by_id(db, "a1").pdf == pdf


@pytest.mark.parametrize(
    ("name", "inverted"),
    [
        ("B.C.Birch", "Birch, B. C."),
        ("Wei (Wendy) Lin", "Lin, Wei"),
        ("Gerard 't Hooft", "'t Hooft, Gerard"),
        ("Paolo Di Vecchia", "Di Vecchia, Paolo"),
        ("Bin Wang", "Wang, Bin"),
        ("John Doe Jr.", "Doe, John, Jr."),
        ("Witten E.", "Witten, E."),
        ("WANG Wei", "WANG, Wei"),
        ("Wei LI", "LI, Wei"),
        ("Suryani", "Suryani"),
        ("The Ice and Snow Consortium", "The Ice and Snow Consortium"),
    ],
)
def test_family_and_given_names(name, inverted):
    assert parse_name(name).inverted == inverted
