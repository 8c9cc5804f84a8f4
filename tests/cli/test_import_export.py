"""`gateway import`, `export` and `references`, on real archives."""

import json
import shutil
from contextlib import closing
from dataclasses import replace

import pytest

from gateway.archive import (
    corrections,
    numbering,
    papers,
    people,
    publishing,
    references,
    removal,
    search,
)
from gateway.archive.corrections import Correction
from gateway.archive.metadata import author_fields
from gateway.archive.papers import Metadata
from gateway.archive.publishing import Content
from gateway.documents.authors import read_authors
from gateway.store.database import column, connect, scalar, transaction
from gateway.transfer import export, importer, records
from gateway.transfer.intake import Intake
from gateway.transfer.subjects import Subjects

NOW = 1_799_000_000
ICE = {
    "id": "hep-th/9901001",
    "title": "Ice",
    "abstract": "It is cold.",
    "authors": ["Ann Ash"],
    "categories": ["hep-th"],
    "date": "1999-01-04",
}
OURS = Metadata("Snow", ("Bo Birch",), "White.\n\nSoft.", ("math.AG",))
TEX = r"""\documentclass{article}\begin{document}Firn is old snow.
\begin{thebibliography}{9}\bibitem{a} A. Ash, hep-th/9901001.
\bibitem{b} C. Cole, \emph{A book}.\end{thebibliography}\end{document}"""


def test_import_is_quiet_and_safe_to_repeat(here):
    record = ICE | {"owners": "Ann Ash <Ann@example.org>", "references": ["hep-ph/9801001"]}
    assert here.load(record).stdout.startswith("1 added")
    before = here.everything(), here.paper()
    again = here.load(record)
    assert (again.exit_code, "1 unchanged" in again.stdout) == (0, True)
    assert (here.everything(), here.paper()) == before
    assert search.find(here.db, "cold").total == references.total(here.db) == 1
    assert people.owners(here.db, 1) == ["ann@example.org"]
    assert not people.reachable_owners(here.db, 1)
    assert not scalar(here.db, "SELECT count(*) FROM news")


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ({"title": ""}, "no title"),
        ({"id": "a b"}, "no space"),
        ({"id": "x0", "title": "Another"}, "same id"),
        ({"owners": ["nobody"]}, "not an address"),
        ({"files": ["absent.pdf"]}, "no file"),
        ({"files": ["var/secret"]}, "data directory"),
        ({"files": ["../private"]}, "not beside"),
        ({"files": [{"path": "config.toml", "sha256": "0"}]}, "checksum"),
    ],
)
def test_a_bad_record_is_reported_and_the_rest_go_in(here, tmp_path, bad, cause):
    (tmp_path / "private").write_text("key")
    result = here.load(ICE | {"id": "x0"}, ICE | bad, ICE | {"id": "x2"})
    assert result.exit_code == 1
    assert "in.jsonl, line 2: " in result.stderr
    assert cause in result.stderr
    assert column(here.db, "SELECT id FROM papers ORDER BY id") == ["x0", "x2"]


def test_ids_dates_and_categories_are_put_in_our_form(here):
    given = {"id": "arXiv:0704.0003v2", "date": None, "categories": ["MATH.ag", "Health Policy"]}
    here.load(ICE | given)
    paper = here.paper("0704.0003")
    assert (paper.submitted, paper.categories) == (1_175_385_600, ("math.AG", "Health-Policy"))


def test_files_lie_beside_the_records_and_are_read(here):
    (here.folder / "src").mkdir()
    (here.folder / "src" / "firn.tex").write_text(TEX)
    (here.folder / "broken.pdf").write_bytes(b"%PDF-1.4 and no more")
    here.load(ICE | {"id": "x1", "files": ["src/firn.tex"]}, ICE | {"files": "broken.pdf"})
    (file,) = here.paper("x1").files
    assert (file.name, here.store.path(file.digest).read_text()) == ("firn.tex", TEX)
    assert references.cited_by(here.db, here.paper().key) == [here.paper("x1").key]


def test_changed_text_makes_a_version_and_other_changes_do_not(here):
    here.load(ICE | {"comments": "2 pages"})
    published = ICE | {"journal_ref": "Ice 1 (1999) 2", "references": ["x1"], "owners": ["a@b.org"]}
    assert "1 updated" in here.load(published).stdout
    assert (here.paper().latest, references.total(here.db)) == (1, 1)
    assert people.owners(here.db, 1) == ["a@b.org"]
    for record in (ICE | {"title": "Thin ice"}, ICE, ICE | {"title": "Thin  ice"}):
        here.load(record)
        paper = here.paper()
        assert (paper.latest, paper.title, paper.comments) == (2, "Thin ice", "2 pages")
        assert paper.journal_ref == "Ice 1 (1999) 2"


def test_numbered_versions_keep_their_numbers(here):
    listed = [{"created": day} for day in ("1999-01-04", "1999-02-01", "1999-03-01")]
    here.load(ICE | {"versions": listed[:1]})
    assert "v1 is final" in here.load(ICE | {"title": "Thin ice", "versions": listed[:1]}).stderr
    here.load(ICE | {"title": "Thin ice", "versions": listed})
    assert "later versions" in here.load(ICE | {"title": "Firn", "versions": listed[:1]}).stderr
    history = [(v.title, v.dated // 86400 - 10595) for v in papers.history(here.db, 1)]
    assert history == [("Ice", 0), ("Thin ice", 28), ("Thin ice", 56)]


@pytest.mark.parametrize(
    "change",
    [
        lambda a: removal.remove(a.db, a.store, a.paper(), "Copied", NOW),
        lambda a: publishing.withdraw(a.db, a.store, a.paper(), "Wrong", NOW),
        lambda a: publishing.amend(a.db, replace(a.paper(), categories=("gr-qc",)), NOW),
    ],
)
def test_what_was_changed_here_is_kept(here, change):
    here.load(ICE)
    change(here)
    before = here.everything()
    result = here.load(ICE | {"title": "Thin ice"})
    assert (result.exit_code, "1 kept" in result.stdout) == (0, True)
    assert here.everything() == before


def abs_record(dates, title="Ice", more=""):
    fields = f"Title: {title}\nAuthors: Ann Ash (Oslo) et al.\nCategories: hep-th\n{more}"
    return f"\\\\\narXiv:0801.0005\n{dates}\n{fields}\\\\\n  It is cold.\n\\\\\n"


V1 = "Date: Tue, 1 Jan 2008 10:00:00 GMT   (9kb)\n"
V2 = "Date (revised v2): Wed, 5 Mar 2008 04:00:00 GMT   (8kb)\n"


def test_an_abs_record_is_kept_whole(here):
    more = "Comments: accepted by The Glass\n  Journal\nMSC-class: 35K05\nACM-class: F.2.2\n"
    here.take("a.abs", abs_record(V1, more=more))
    paper = here.paper("0801.0005")
    assert paper.comments == "accepted by The Glass Journal"
    assert (paper.msc_class, paper.acm_class, paper.et_al) == ("35K05", "F.2.2", True)
    assert paper.people[0].affiliation == "Oslo"


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("together", [False, True])
def test_each_version_gets_its_own_text_in_any_order(here, order, together):
    texts = [abs_record(V1, "Old title"), abs_record(V1 + V2, "New title")][::order]
    for text in ["".join(texts)] if together else texts:
        assert here.take("a.abs", text).exit_code == 0
    assert [version.title for version in papers.history(here.db, 1)] == ["Old title", "New title"]


def test_an_empty_version_is_a_withdrawal(here):
    here.take("a.abs", abs_record(V1 + V2.replace("8kb", "0kb,I"), more="Comments: A gap\n"))
    assert [version.withdrawal for version in papers.history(here.db, 1)] == ["", "A gap"]


@pytest.mark.parametrize(
    ("given", "state"),
    [
        ({"comments": "8 pages This paper has been withdrawn by the author"}, "withdrawn"),
        ({"comments": "Withdrawn due to an error"}, "withdrawn"),
        ({"withdrawal": "A gap"}, "withdrawn"),
        ({"comments": "Replaces our earlier paper, which has been withdrawn"}, "public"),
        ({"comments": "The claim in Ref. 13 is withdrawn"}, "public"),
        ({"comments": "This paper was withdrawn from the conference"}, "public"),
        ({"comments": "Paper withdrawn", "withdrawal": False}, "public"),
    ],
)
def test_a_record_that_says_so_is_withdrawn(here, given, state):
    here.load(ICE | given)
    assert here.paper().state == state


def test_what_a_version_lacked_is_added_to_it(here):
    here.load(ICE)
    (here.folder / "firn.tex").write_text(TEX)
    assert "1 updated" in here.load(ICE | {"keywords": "a; b", "files": "firn.tex"}).stdout
    paper = here.paper()
    assert (paper.latest, paper.keywords, paper.files[0].name) == (1, ("a", "b"), "firn.tex")
    assert "old snow" in papers.full_text(here.db, paper.key)


def test_dois_are_stored_bare_and_a_wrong_one_is_reported(here):
    result = here.load(ICE | {"preprint_doi": "https://doi.org/10.1000/a%281%29", "doi": "soon"})
    assert (here.paper().preprint_doi, here.paper().doi) == ("10.1000/a(1)", "")
    assert "'soon' is not a DOI" in result.stderr


def test_a_forgotten_owner_does_not_come_back(here):
    here.load(ICE | {"owners": ["ann@example.org"]})
    people.erase(here.db, "ann@example.org")
    here.load(ICE | {"owners": ["ann@example.org"], "doi": "10.1000/1"})
    assert (here.paper().doi, people.owners(here.db, 1)) == ("10.1000/1", [])


def test_a_paper_submitted_here_is_never_overwritten(here):
    ours = publishing.add(here.db, here.store, "2701.00001", Content(OURS), NOW)
    for extra in ({}, {"submitted_here": True}):
        result = here.load(ICE | {"id": ours.id} | extra)
        assert (result.exit_code, "submitted here" in result.stderr) == (1, True)
        assert here.paper(ours.id) == ours


def test_another_writer_gets_its_turn_during_an_import(here, monkeypatch):
    monkeypatch.setattr("gateway.store.database.SHORT_TURN", (0, 0))
    path = here.save(*(ICE | {"id": f"2701.0000{n}"} for n in (1, 2, 3)))
    intake = Intake(here.store, here.site.settings, None)
    outcomes = importer.Importer(here.db, intake, lambda: NOW, Subjects(here.site.settings)).run(
        [(records.read(path), here.folder)]
    )
    assert next(outcomes).kind == "added"
    with closing(connect(here.site.settings.database, timeout=0)) as daemon, transaction(daemon):
        publishing.add(daemon, here.store, numbering.next_id(daemon, None, NOW), Content(OURS), NOW)
    assert [outcome.kind for outcome in outcomes] == ["refused", "added"]


@pytest.fixture
def lived_in(here):
    db, store = here.db, here.store
    here.load(ICE | {"references": ["x1", "hep-ph/9801001"], "owners": ["ann@example.org"]})
    here.load(ICE | {"id": "x1", "date": "1965", "versions": [{}, {"date": 1970}]})
    cites = ("A. Ash, hep-th/9901001", "ice:2701.00002", "ice:2701.00003", "C. Cole, A book")
    files = (store.save("a b.tex", b"one"), store.save("é.png", b"\xff\0"))
    made = [
        publishing.add(db, store, f"2701.0000{n}", Content(OURS, files), NOW + n) for n in (1, 2, 3)
    ]
    ann = author_fields(read_authors("Ash Elm, Ann (0000-0002-1825-0097, Oslo); D0 Team et al."))
    whole = replace(OURS, **ann, keywords=("a, b", "c"), funding="ERC", preprint_doi="10.1000/own")
    whole = replace(whole, comments="This paper was withdrawn, and is back")
    bundled = Content(whole, files, bibliography=cites[:1], pdf=store.save("in.pdf", b"%PDF"))
    made[0] = publishing.add_version(db, store, made[0], bundled, NOW + 5)
    publishing.add_version(db, store, made[2], bundled, NOW + 5)
    publishing.add(db, store, "2612.00001", replace(bundled, pdf=None, pdf_chosen=True), NOW)
    made[2] = papers.by_key(db, made[2].key)
    revised = Content(
        replace(OURS, title="Névé"), (store.save("a b.tex", b"two"),), "", "A\nB", cites
    )
    first = publishing.add_version(db, store, made[0], replace(revised, prefix="ice"), NOW + 10)
    publishing.amend(
        db, replace(first, categories=("gr-qc",), doi="10.1000/1"), NOW, corrected=True
    )
    people.add_owner(db, first.key, "bo@example.org")
    publishing.withdraw(db, store, made[1], "Wrong,\nsorry", NOW + 20)
    removal.remove(
        db, store, publishing.withdraw(db, store, made[2], "No", NOW), "Copied", NOW + 30
    )
    return here


@pytest.mark.parametrize("to_folder", [False, True])
def test_export_then_import_gives_the_same_archive(lived_in, make, tmp_path, to_folder):
    there, expected, source = make("snow"), lived_in.everything(), tmp_path / "all"
    if to_folder:
        lived_in.run("export", tmp_path / "out")
        (tmp_path / "out").rename(source)
        shutil.rmtree(lived_in.store.root)
    else:
        source.write_text(lived_in.run("export").stdout)
    assert there.run("import", source).stdout.startswith("6 added")
    assert there.everything() == expected
    assert numbering.next_id(there.db, None, NOW) == "2701.00004"
    for archive in (there, lived_in):
        assert "6 unchanged" in archive.run("import", source).stdout


@pytest.mark.parametrize("number", [1, 2, 3])
def test_a_removed_version_keeps_its_number_through_an_export(lived_in, make, tmp_path, number):
    db, store, source = lived_in.db, lived_in.store, tmp_path / "all"
    paper, before = lived_in.paper("2701.00001"), lived_in.run("export").stdout
    corrections.note(db, paper.key, Correction(2, NOW + 40, True, ("title", "authors")))
    removal.remove_version(db, store, papers.history(db, paper.key)[number - 1], "Libel", NOW + 50)
    source.write_text(exported := lived_in.run("export").stdout)
    there = make("snow")
    there.run("import", source)
    assert there.everything() == lived_in.everything()
    assert exported.count("Libel") == there.run("export").stdout.count("Libel") == 1
    assert corrections.of(there.db, paper.key) == corrections.of(db, paper.key)
    assert "6 unchanged" in lived_in.run("import", source).stdout
    source.write_text(before)
    assert "0 updated" in there.run("import", source).stdout
    assert there.everything() == lived_in.everything()


def test_export_leaves_a_folder_that_is_in_use_alone(here):
    result = here.run("export", here.folder)
    assert (result.exit_code, "not empty" in result.stderr) == (1, True)


def test_references_prints_each_entry_with_the_id_that_it_cites(here):
    here.load(ICE)
    (here.folder / "firn.tex").write_text(TEX)
    lines = here.run("references", here.folder / "firn.tex").stdout.splitlines()
    assert list(map(json.loads, lines)) == [
        {"text": "A. Ash, hep-th/9901001.", "id": "hep-th/9901001"},
        {"text": "C. Cole, A book.", "id": None},
    ]


def test_a_removal_meanwhile_does_not_stop_an_export(here, monkeypatch):
    file = here.store.save("snow.tex", b"Snow")
    paper = publishing.add(here.db, here.store, "2701.00001", Content(OURS, (file,)), NOW)
    copy = export.copy

    def remove_then_copy(*arguments):
        removal.remove(here.db, here.store, paper, "Why", NOW)
        here.store.sweep(here.db)
        return copy(*arguments)

    monkeypatch.setattr(export, "copy", remove_then_copy)
    assert here.run("export", here.folder / "out").exit_code == 0
    assert [path.read_bytes() for path in (here.folder / "out").glob("files/*/*")] == [b"Snow"]
