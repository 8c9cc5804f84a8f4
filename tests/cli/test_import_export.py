"""`gateway import`, `export` and `references`, on real archives."""

import json
import shutil
from contextlib import ExitStack, closing
from dataclasses import replace

import pytest
from click.testing import CliRunner

from gateway import config
from gateway.archive import papers, people, publishing, references, search
from gateway.archive.papers import Metadata
from gateway.archive.publishing import Content
from gateway.cli import main
from gateway.site import Site
from gateway.store.database import column, connect, scalar, transaction
from gateway.transfer import importer
from gateway.transfer.intake import Intake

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


class Archive:
    def __init__(self, folder, prefix, stack):
        folder.mkdir()
        self.folder, self.config = folder, folder / "config.toml"
        self.config.write_text(f'[archive]\nprefix = "{prefix}"')
        self.site = Site.open(config.load(self.config))
        self.store = self.site.files
        self.db = stack.enter_context(closing(connect(self.site.settings.database)))

    def run(self, *arguments):
        arguments = ["--config", str(self.config), *map(str, arguments)]
        return CliRunner().invoke(main, arguments, catch_exceptions=False)

    def save(self, *records):
        path = self.folder / "in.jsonl"
        path.write_text("".join(json.dumps(record) + "\n" for record in records))
        return path

    def load(self, *records):
        return self.run("import", self.save(*records))

    def paper(self, id=ICE["id"]):
        return papers.by_id(self.db, id)

    def everything(self):
        db, found = self.db, {}
        for paper in papers.by_keys(db, column(db, "SELECT key FROM papers")):
            versions = papers.history(db, paper.key)
            found[paper.id] = (
                [replace(version, key=0, changed=0) for version in versions],
                [self.store.path(f.digest).read_bytes() for v in versions for f in v.files],
                people.owners(db, paper.key),
                [
                    (r.text, r.cited and papers.by_key(db, r.cited).id)
                    for r in references.of(db, paper.key)
                ],
                papers.full_text(db, paper.key),
                scalar(db, "SELECT corrected FROM papers WHERE key = ?", paper.key),
            )
        return found


@pytest.fixture
def make(tmp_path):
    with ExitStack() as stack:
        yield lambda name: Archive(tmp_path / name, name, stack)


@pytest.fixture
def here(make):
    return make("ice")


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
    assert "later versions" in here.load(ICE | {"versions": listed[:2]}).stderr
    history = [(v.title, v.dated // 86400 - 10595) for v in papers.history(here.db, 1)]
    assert history == [("Ice", 0), ("Thin ice", 28), ("Thin ice", 56)]


@pytest.mark.parametrize(
    "change",
    [
        lambda a: publishing.remove(a.db, a.store, a.paper(), "Copied", NOW),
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
    outcomes = importer.Importer(here.db, intake, lambda: NOW).run([path])
    assert next(outcomes).kind == "added"
    with closing(connect(here.site.settings.database, timeout=0)) as daemon, transaction(daemon):
        publishing.add(daemon, here.store, papers.next_id(daemon, NOW), Content(OURS), NOW)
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
    revised = Content(
        replace(OURS, title="Névé"), (store.save("a b.tex", b"two"),), "", "A\nB", cites
    )
    first = publishing.add_version(db, store, made[0], replace(revised, prefix="ice"), NOW + 10)
    publishing.amend(
        db, replace(first, categories=("gr-qc",), doi="10.1000/1"), NOW, corrected=True
    )
    people.add_owner(db, first.key, "bo@example.org")
    publishing.withdraw(db, store, made[1], "Wrong,\nsorry", NOW + 20)
    publishing.remove(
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
    assert there.run("import", source).stdout.startswith("5 added")
    assert there.everything() == expected
    assert papers.next_id(there.db, NOW) == "2701.00004"
    for archive in (there, lived_in):
        assert "5 unchanged" in archive.run("import", source).stdout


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
