from contextlib import closing
from dataclasses import replace

from gateway.archive import listings, papers, publishing, references, removal, search, verifying
from gateway.archive.papers import Metadata
from gateway.archive.publishing import Content
from gateway.store import database
from gateway.store.database import connect, transaction

ICE = Metadata("Ice in valleys", ("Ann Ash",), "How glaciers flow.", ("physics.geo-ph",))
DERIVED = ("shelves", "search", "refs", "wanted_marks", "marks", "overlap_marks")


def fill(site, db):
    cites = ("arXiv:2701.00001", "arXiv:2701.00009")
    for number in range(1, 5):
        content = Content(ICE, bibliography=cites)
        publishing.add(db, site.files, f"2701.0000{number}", content, 1000, imported_at=number)


def test_all_that_is_derived_is_put_right(site, db):
    fill(site, db)
    removal.remove(db, site.files, papers.by_key(db, 4), "A copy", 2000)
    sound = [set(db.execute(f"SELECT * FROM {table}")) for table in DERIVED]
    db.executescript("""
        INSERT INTO search (rowid, title) VALUES (4, 'ice'), (99, 'ice');
        UPDATE search SET title = 'fire' WHERE rowid = 2;
        INSERT INTO shelves VALUES ('math', 1, 1), ('', 4, 4), ('', 1, 99);
        UPDATE shelf_counts SET primaries = 7;
        UPDATE refs SET cited = 3 WHERE citing = 2;
        UPDATE wanted_marks SET mark = 5 WHERE citing = 3;
        DELETE FROM overlap_marks""")
    assert len(list(verifying.index_faults(db))) == 2
    publishing.reindex(db)
    assert [set(db.execute(f"SELECT * FROM {table}")) for table in DERIVED] == sound
    assert not list(verifying.index_faults(db))


def test_others_read_and_write_between_its_turns(site, db, monkeypatch):
    fill(site, db)
    monkeypatch.setattr(database, "SHORT_TURN", (0, 0))
    seen = []

    def meanwhile(_):
        with closing(connect(site.settings.database, timeout=0)) as other, transaction(other):
            found, listed = search.find(other, "glaciers"), listings.browse(other, "")
            seen.append((found.total, listed.total, len(references.cited_by(other, 1))))
            moved = replace(papers.by_key(other, 3), categories=(f"shelf{len(seen)}",))
            publishing.amend(other, moved, 2000)

    monkeypatch.setattr("time.sleep", meanwhile)
    publishing.reindex(db)
    assert seen == [(4, 4, 3)] * 8
    assert not list(verifying.index_faults(db))
