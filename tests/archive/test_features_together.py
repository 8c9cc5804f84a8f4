"""Hiding, removing, `forget` and `move`, against everything else that the archive stores."""

from dataclasses import replace

import pytest

from gateway.archive import (
    announcements,
    citation_keys,
    earlier_references,
    moderation,
    papers,
    people,
    publishing,
    references,
    removal,
    search,
    search_terms,
    verifying,
)
from gateway.archive.papers import Metadata
from gateway.archive.publishing import Content
from gateway.models import shingles
from tests.world import AUTHOR, GRAPHS, HOLES, MODERATOR, READER, body_of, pdf_of

DAY = 86400
NEW = "new@example.org"
SECOND = {"paper.pdf": pdf_of(HOLES, body="Zebrafish.")}
CITED = ("A. Ash, Phys. Rev. D 12 (1975) 345",)


def tables_with(db, text):
    """The tables in which any value holds the text, the search indexes' own included."""
    names = [name for (name,) in db.execute("SELECT name FROM sqlite_schema WHERE type = 'table'")]
    return {n for n in names if text in repr(db.execute(f"SELECT * FROM {n}").fetchall()).lower()}


def with_versions(db, site, *bibliographies):
    paper = None
    for n, cited in enumerate(bibliographies, 1):
        file = site.files.save("paper.tex", b"Text %d" % n)
        metadata = Metadata("A title", ("Bo Birch",), "An abstract", ("hep-th",))
        content = Content(metadata, (file,), text=f"Text {n}", bibliography=cited)
        if paper:
            paper = publishing.add_version(db, site.files, paper, content, n)
        else:
            paper = publishing.add(db, site.files, "2701.00001", content, n)
        announcements.note(db, paper.key, "replace" if n > 1 else "new", n)
    return paper


def news(db):
    return sorted(db.execute("SELECT kind, category, ifnull(edition, 0) FROM news"))


async def leave_traces(world):
    id = await world.publish()
    await world.ask("subscribe hep-th", "weekly\ntop 5")
    await world.ask(f"like {id}")
    await world.ask(f"get {id}")
    await world.ask(f"replace {id}", "Embargo: 2027-06-01", files=SECOND)
    world.db.execute("INSERT INTO verdicts VALUES (NULL, ?, 0, '0', '[]')", (AUTHOR,))
    held_in = tables_with(world.db, AUTHOR)
    assert held_in >= {"likes", "mailing_options", "held", "owners", "subscriptions"}
    return held_in


async def test_forget_leaves_the_address_in_no_table(world):
    await leave_traces(world)
    await world.confirmed("forget")
    await world.housekeeping()
    assert not tables_with(world.db, AUTHOR)


async def test_move_carries_every_table_but_the_record_of_sent_mail(world):
    held_in = await leave_traces(world)
    await world.confirmed(f"move {AUTHOR} {NEW}", sender=MODERATOR)
    assert tables_with(world.db, AUTHOR) == {"sent_mail"}
    assert tables_with(world.db, NEW) >= held_in - {"stop_tokens"}  # it gets tokens of its own


async def test_an_author_whose_first_paper_waits_can_be_moved(world):
    await world.send("put", body_of(HOLES), files=SECOND, sender=READER)
    await world.confirmed(f"move {READER} {NEW}", sender=MODERATOR)
    assert [held.address for held in moderation.waiting(world.db)] == [NEW]


def test_an_owner_moved_to_an_imported_address_is_still_mailed(db, site):
    key = with_versions(db, site, ()).key
    people.add_owner(db, key, AUTHOR)
    people.add_owner(db, key, NEW, quiet=True)
    people.move(db, AUTHOR, NEW)
    assert people.reachable_owners(db, key) == [NEW]


@pytest.mark.parametrize("hidden_first", [False, True])
async def test_a_removed_paper_leaves_its_words_in_no_table(world, hidden_first):
    fields = HOLES | {"Title": "On quokka holes", "Authors": "Ada Quokka", "Keywords": "quokka"}
    id = await world.publish(fields, files={"paper.pdf": pdf_of(fields, body="Quokka.")})
    await world.ask(f"replace {id}", "Comments: More on the quokka")
    await world.ask("subscribe hep-th", sender=READER)
    await world.run("announce")
    assert tables_with(world.db, "quokka") >= {"versions", "author_words", "text_search_data"}
    if hidden_first:
        await world.send(f"hide {id} A complaint", sender=MODERATOR)
        await world.run("tidy")
        assert tables_with(world.db, "quokka") == {"hidden_papers"}
    await world.confirmed(f"remove {id} Upheld", sender=MODERATOR)
    await world.run("tidy")
    assert not tables_with(world.db, "quokka") and not world.stored()
    for table in ("full_texts", "text_terms"):  # which are compressed
        assert not world.db.execute(f"SELECT * FROM {table}").fetchall()


async def test_an_embargoed_version_waits_while_its_paper_is_hidden(world):
    id = await world.publish()
    await world.ask(f"replace {id}", "Embargo: 2027-06-01", files=SECOND)
    await world.send(f"hide {id} A complaint", sender=MODERATOR)
    world.clock.now += 200 * DAY
    await world.housekeeping()
    await world.send(f"unhide {id}", sender=MODERATOR)
    await world.housekeeping()
    assert papers.by_id(world.db, id).version == 2


def test_unhide_gives_no_version_the_references_of_the_one_before(db, site):
    paper = with_versions(db, site, CITED, ())
    back = removal.unhide(db, site.files, removal.hide(db, paper, "Why", 5), 6)
    assert replace(back, changed=paper.changed) == paper
    assert references.texts(db, paper.key) == [] and not list(verifying.index_faults(db))


def test_unhide_brings_back_news_for_daily_and_weekly_readers(db, site):
    paper = with_versions(db, site, ())
    announcements.close_edition(db, 2)
    announcements.note(db, paper.key, "replace", 3)
    announcements.note(db, paper.key, "cross", 3, "gr-qc")
    before, hidden = news(db), removal.hide(db, paper, "Why", 4)
    assert not announcements.items(db, announcements.unfinished(db))
    removal.unhide(db, site.files, hidden, 5)
    assert news(db) == before


def test_a_removed_version_takes_its_references_from_a_withdrawn_paper(db, site):
    second = with_versions(db, site, CITED, ("B. Birch, private letter",))
    publishing.withdraw(db, site.files, second, "Wrong", 3)
    removal.remove_version(db, site.files, second, "Why", 4)
    assert references.texts(db, second.key) == list(CITED)
    assert not tables_with(db, "private letter")


def test_a_removed_version_takes_only_its_own_news(db, site):
    third = with_versions(db, site, (), (), ())
    second = removal.remove_version(db, site.files, third, "Why", 4)
    assert news(db) == [("new", "", 0), ("replace", "", 0)]
    announcements.close_edition(db, 5)  # weekly readers have not had it yet
    removal.remove_version(db, site.files, second, "Why", 6)
    assert news(db) == [("new", "", 1)]


def found_in_texts(db, *words):
    return [word for word in words if search.find(db, f"text:{word}").total]


@pytest.mark.parametrize("hidden_between", [False, True])
def test_removing_the_latest_version_makes_the_one_before_searchable(db, site, hidden_between):
    paper = with_versions(db, site, (), (), ())
    if hidden_between:
        paper = removal.unhide(db, site.files, removal.hide(db, paper, "Why", 4), 5)
    for left in "21":
        paper = removal.remove_version(db, site.files, paper, "Why", 6)
        assert found_in_texts(db, "1", "2", "3") == [left]


def test_a_version_without_text_does_not_keep_that_of_other_files(db, site):
    first = with_versions(db, site, ())
    scan = Content(first.metadata, (site.files.save("scan.pdf", b"Pixels"),))
    publishing.add_version(db, site.files, first, scan, 2)
    assert not found_in_texts(db, "1") and not papers.full_text(db, first.key)


@pytest.mark.parametrize("removed_is_first", [False, True])
def test_a_withdrawal_does_not_repeat_a_removed_version(db, site, removed_is_first):
    good, bad = (
        Content(
            Metadata(word, (f"Bo {word}",), word),
            (site.files.save("a.tex", word.encode()),),
            text=word,
        )
        for word in ("Praise", "Libel")
    )
    paper = publishing.add(db, site.files, "2701.00001", bad if removed_is_first else good, 1)
    if not removed_is_first:
        paper = publishing.add_version(db, site.files, paper, bad, 2)
    withdrawn = publishing.withdraw(db, site.files, paper, "Wrong", 3)
    publishing.add_version(db, site.files, withdrawn, good, 4)
    removal.remove_version(db, site.files, paper, "Why", 5)
    removal.purge(db)
    left = papers.history(db, paper.key)
    assert {v.metadata for v in left} == {good.metadata} and left[-2].withdrawal == "Wrong"
    assert not tables_with(db, "libel") and not list(verifying.index_faults(db))
    assert "Libel" not in [earlier_references.full_text(db, version, left) for version in left]


def tex_about(word):
    body = rf"{word} swim. \begin{{thebibliography}}{{9}} \bibitem{{a}} A. Ash, {word} 12 (1975) 3"
    start, end = (
        r"\documentclass{article} \begin{document}",
        r"\end{thebibliography} \end{document}",
    )
    return {"paper.tex": f"{start} {body} {end}".encode()}


async def test_no_text_or_bibliography_is_parsed_under_the_write_lock(world, monkeypatch):
    parsed_here = []  # and not in the process pool
    for module, name in (
        (search_terms, "of_text"),
        (shingles, "_shingles"),
        (citation_keys, "_parts"),
    ):
        real = getattr(module, name)
        monkeypatch.setattr(module, name, lambda t, real=real: parsed_here.append(t) or real(t))
    id = "2701.00001"

    def indexed():
        cited = references.texts(world.db, papers.by_id(world.db, id).key)
        return found_in_texts(world.db, "zebrafish", "minnows"), cited

    await world.send("put", body_of(HOLES), files=tex_about("Zebrafish"), sender=READER)
    await world.send(f"approve {moderation.waiting(world.db)[0].number}", sender=MODERATOR)
    await world.send(f"replace {id}", files=tex_about("Minnows"), sender=READER)
    for subject in (f"hide {id} Why", f"unhide {id}"):
        await world.send(subject, sender=MODERATOR)
    assert indexed() == (["minnows"], ["A. Ash, Minnows 12 (1975) 3"])
    await world.confirmed(f"remove {id}v2 Why", sender=MODERATOR)
    assert indexed() == (["zebrafish"], ["A. Ash, Zebrafish 12 (1975) 3"])
    assert parsed_here and not any("Zebrafish" in t or "Minnows" in t for t in parsed_here)


def test_what_was_parsed_of_a_paper_that_has_changed_since_is_not_used(db, site):
    third = with_versions(db, site, (), CITED, ())
    stale = removal.left_without(db, third).parsed(imported=False)
    removal.remove_version(db, site.files, papers.history(db, third.key)[1], "Why", 4)
    removal.remove_version(db, site.files, third, "Why", 5, stale)
    assert found_in_texts(db, "1", "2", "3") == ["1"] and not references.texts(db, third.key)


def test_the_citations_of_a_much_cited_paper_are_resolved_later(db, site, monkeypatch):
    monkeypatch.setattr(references, "MOST_RECONSIDERED", 1)
    said = Metadata("A title", ("Bo Birch",), "An abstract", ("hep-th",), doi="10.1000/ice")
    citing = Content(replace(said, doi=""), bibliography=("Birch, doi:10.1000/ice",))
    copy, *readers = (
        publishing.add(db, site.files, f"2701.0000{n}", content, n)
        for n, content in enumerate((Content(said), citing, citing), 1)
    )

    def cited():
        return {reference.cited for one in readers for reference in references.of(db, one.key)}

    hidden = removal.hide(db, copy, "Why", 4)
    assert cited() == {None}
    removal.purge(db)
    removal.unhide(db, site.files, hidden, 5)
    assert cited() == {copy.key}
    original = publishing.add(db, site.files, "2701.00004", Content(said), 6)
    removal.remove(db, site.files, copy, "A copy", 7)
    assert cited() == {None}
    removal.purge(db)
    assert cited() == {original.key} and references.total(db) == 2


async def test_a_copy_of_a_removed_version_is_held(world):
    stolen = " ".join(f"w{n}x{n * n % 97}" for n in range(600))
    id = await world.publish()
    await world.ask(f"replace {id}", files={"paper.pdf": pdf_of(HOLES, body=stolen)})
    await world.confirmed(f"remove {id}v2 It copies a thesis", sender=MODERATOR)
    copy, fields = {"paper.pdf": pdf_of(GRAPHS, body=stolen)}, body_of(GRAPHS, Categories="math.CO")
    await world.send("put", fields, files=copy, sender=NEW)
    assert moderation.waiting(world.db)[0].reasons == ("overlap",)
