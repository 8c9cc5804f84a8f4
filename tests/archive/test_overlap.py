import random

import pytest

from gateway.archive import overlap


def prose(seed, length):
    chance = random.Random(seed)
    return " ".join(f"w{chance.randrange(3000)}" for _ in range(length))


def found(db, title="", abstract="", text=""):
    return {m.paper: m.share for m in overlap.matches(db, overlap.sketch(title, abstract, text))}


@pytest.fixture(autouse=True)
def earlier(db):
    for key in range(1, 50):
        overlap.remember(db, key, overlap.sketch(f"Paper {key}", prose(key, 100), ""))
    overlap.remember(db, -1, overlap.sketch("Held", prose("held", 100), prose("body", 8000)))


def test_a_retitled_copy_is_found_and_a_new_paper_is_not(db):
    assert found(db, "Another title", prose(7, 100).upper()) == {7: 1.0}
    assert found(db, "Paper 7", prose("new", 100), prose("new body", 5000)) == {}


def test_a_lightly_revised_copy_is_found(db):
    revised = ["changed" if n % 10 == 0 else word for n, word in enumerate(prose(7, 100).split())]
    assert found(db, abstract=" ".join(revised)) == {7: pytest.approx(0.7, abs=0.05)}


def test_a_full_text_is_matched_with_a_paper_that_has_only_its_abstract(db):
    text = f"Title and authors {prose(7, 100)} {prose('rest', 6000)}"
    assert found(db, "New", prose("new", 80), text) == {7: 1.0}


def test_a_body_is_matched_by_the_part_that_is_shared(db):
    assert found(db, text=prose("body", 5000) + " " + prose("own", 3000)) == {
        -1: pytest.approx(0.62, abs=0.1)
    }
    assert found(db, text=prose("body", 2000)) == {-1: pytest.approx(1, abs=0.01)}
    assert found(db, text=prose("body", 800) + " " + prose("own", 7000)) == {}


def test_a_stock_phrase_or_nothing_is_no_overlap(db):
    overlap.remember(db, 60, overlap.sketch("Knots", "We give a short new proof.", ""))
    overlap.remember(db, 61, overlap.sketch("", "", ""))
    assert found(db, "Primes", "We give a short new proof.") == {}
    assert found(db, "Knots", "We give a short new proof.") == {60: 1.0}
    assert found(db) == {}


def test_a_replaced_or_forgotten_text_leaves_nothing(db):
    overlap.remember(db, 7, overlap.sketch("", prose("second", 100), ""))
    assert found(db, abstract=prose(7, 100)) == {}
    overlap.forget(db, 7)
    assert found(db, abstract=prose("second", 100)) == {}
    assert not db.execute(
        "SELECT * FROM overlap_marks WHERE sketch NOT IN (SELECT id FROM overlap_sketches)"
    ).fetchall()
