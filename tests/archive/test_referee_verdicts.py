"""Reviewing, storing and replaying verdicts, and the account that an author gets."""

from gateway.archive import people, referee
from gateway.archive.referee import Manuscript
from gateway.templating import Templates

PAPER = Manuscript(
    "We prove that black holes are obviously novel. Black holes!",
    ["Ada Eminent"],
    ["R. Two, private communication"],
    "\\usepackage{tikz}\n%\\usepackage{psfig}\n",
)


def test_a_review_counts_all_four_places_and_writes_nothing(db, settings):
    before = db.total_changes
    verdict = referee.review(db, settings, PAPER, 1)
    assert {row.label: row.amount for row in verdict.rows} == {
        "we prove": 1,
        "black hole": 2,
        "obviously": 1,
        "novel": 1,
        "Ada Eminent": 1,
        "private communication": 1,
        "tikz": 1,
    }
    assert db.total_changes == before


def test_referees_differ(db, settings):
    assert len({referee.review(db, settings, PAPER, seed).total for seed in range(20)}) > 5


def test_the_operators_keywords_replace_ours(db, configure, tmp_path):
    (tmp_path / "mine.txt").write_text("[authors]\nGödel 1 2\n", encoding="utf-8")
    settings = configure(referee={"keywords": "mine.txt"})
    verdict = referee.review(db, settings, Manuscript(PAPER.text, [r"K. G\"{o}del"]), 1)
    assert [row.label for row in verdict.rows] == ["Gödel"]


def test_a_stored_verdict_is_reproduced_after_the_ranges_have_moved(db, settings):
    verdict = referee.review(db, settings, PAPER, 2**70)
    number = referee.record(db, verdict, "ada@example.org", 1000)
    referee.drift(db, {"black hole": -1})
    assert referee.review(db, settings, PAPER, 2**70) != verdict
    assert referee.replay(db, number) == verdict


def test_an_address_is_forgotten_with_its_verdicts(db, settings):
    verdict = referee.review(db, settings, PAPER, 1)
    for address in ("ada@example.org", "bo@example.org"):
        referee.record(db, verdict, address, 1000)
    people.erase(db, "ada@example.org")
    assert referee.history(db) == [(2, 1000, "bo@example.org")]


def test_ranges_stay_on_the_scale_and_come_back_when_opinion_fades(db, settings):
    def ranges_after(standings):
        for _ in range(30):
            referee.drift(db, standings)
        rows = referee.review(db, settings, PAPER, 1).rows
        return {row.label: (row.low, row.high) for row in rows if row.label in standings}

    assert ranges_after({"novel": 1, "obviously": -1}) == {"novel": (7, 10), "obviously": (-10, -6)}
    assert ranges_after({"novel": 0, "obviously": 0}) == {"novel": (1, 4), "obviously": (-5, -1)}


def test_a_rejected_author_gets_the_whole_calculation(db, settings):
    verdicts = (referee.review(db, settings, PAPER, seed) for seed in range(1000))
    verdict = next(v for v in verdicts if v.rejected)
    text = Templates(settings).render("replies/_referee_account.txt", verdict=verdict)
    lines = [" ".join(line.split()) for line in text.splitlines()]
    for r in verdict.rows:
        draw = f"{r.low}..{r.high} {r.weight} {'yes' if r.random else 'no'}"
        assert f"{r.label} {r.place} {r.amount} {draw} {r.amount * r.weight}" in lines
    assert f"Sum {verdict.total}" in lines
    assert "parody" in text and f"seed was {verdict.seed}" in " ".join(lines)
    assert max(map(len, text.splitlines())) <= 79
