"""Bibliographies that format 9 stored are found, replaced and deleted like new ones."""

import shutil
from contextlib import closing

from gateway.archive import citation_keys, publishing, references
from gateway.archive.papers import Metadata
from gateway.archive.publishing import Content
from gateway.store.database import column, connect
from gateway.store.files import FileStore
from gateway.store.schema import MIGRATIONS, migrate

CITED = Content(Metadata("Ice", ("Al Ash",), "It floats.", ("hep-th",), doi="10.1000/ice"))


def test_references_that_wait_for_a_paper_go_on_waiting_until_they_are_replaced(tmp_path):
    for script in MIGRATIONS.glob("00*.sql"):
        shutil.copy(script, tmp_path)
    with closing(connect(tmp_path / "old.db")) as db:
        migrate(db, tmp_path)
        for key in (1, 2):
            paper = "INSERT INTO papers VALUES (?, ?, 1, 'public', 1, 0, 0, 'cs', '', '', '', 0)"
            db.execute(paper, (key, f"a{key}"))
            db.execute("INSERT INTO bibliographies VALUES (?, '')", (key,))
            db.execute("INSERT INTO refs VALUES (?, 0, 0, 'Ash, doi:10.1000/ice', NULL)", (key,))
            mark = references.fingerprint("d10.1000/ice")
            db.execute("INSERT INTO wanted_marks VALUES (?, ?, 0)", (mark, key))
        migrate(db)
        references.set_bibliography(db, 2, citation_keys.works(["Birch, a letter"], ""))
        assert column(db, "SELECT citing FROM wanted_marks") == [1]
        ice = publishing.add(db, FileStore(tmp_path / "files"), "2701.00001", CITED, 1)
        assert references.cited_by(db, ice.key) == [1]
