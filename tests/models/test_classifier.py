import subprocess
import sys
from dataclasses import replace

import pytest

from gateway.config import Settings
from gateway.models.classifier import MODEL_FILE, Article, Classifier
from gateway.models.classifier.starter import STARTER_FILE
from gateway.models.classifier.training import train
from tests.models.subject_papers import papers

ARXIV = Settings().descriptions
OWN = {
    "ice": "Glaciology. Glaciers, ice sheets, sea ice, snow and permafrost.",
    "bees": "Apiology. Honey bees, hives, pollination.",
}
PRIMES = Article(
    "Primes in short intervals",
    "We prove an asymptotic formula for the number of primes in short intervals, using zeros of"
    " Dirichlet L-functions and a sieve. The Riemann hypothesis is not assumed.",
)
GALAXIES = Article(
    "Star formation in dwarf galaxies",
    "We present spectroscopy of 40 dwarf galaxies and measure their stellar masses, metallicity"
    " and star formation rates. Gas-rich galaxies follow the mass-metallicity relation.",
)
GLACIER = Article(
    "A retreating glacier",
    "The glacier lost a third of its ice in ten years. Less snow fell, and the permafrost thawed.",
)


def best(classifier, article):
    return classifier.rank(article)[0].name


def test_the_starter_files_a_clear_paper_and_shows_why():
    judgement = Classifier(ARXIV).judge(PRIMES)
    assert (judgement.ranked[0].name, judgement.sure, judgement.screened) == ("math.NT", True, None)
    assert sum(guess.probability for guess in judgement.ranked) == pytest.approx(1)
    assert "primes" in [term.label for term in judgement.words]
    assert sum(term.product for term in judgement.words) > 0
    assert STARTER_FILE.stat().st_size <= 15_000_000


def test_the_starter_knows_each_category_of_arxiv_and_todays_subjects():
    classifier = Classifier(ARXIV)
    assert not classifier.own
    paper = Article(
        "Jailbreaking LLM agents",
        "Prompt injection lets an attacker bypass the guardrails of LLM agents. We evaluate"
        " jailbreak attacks and backdoors, and propose a defense.",
    )
    assert best(classifier, paper) == "cs.CR"


def test_an_own_category_may_have_the_code_of_a_group_of_arxiv():
    classifier = Classifier({"math": "Mathematics, number theory", "sky": "Astronomy, galaxies"})
    assert [best(classifier, paper) for paper in (PRIMES, GALAXIES)] == ["math", "sky"]


def test_a_vague_paper_is_not_filed_unasked():
    assert not Classifier(ARXIV).judge(Article("A model", "We study a new model.")).sure


@pytest.mark.parametrize(
    ("claimed", "doubted"), [("astro-ph.GA", False), ("physics.app-ph", False), ("math.CO", True)]
)
def test_only_a_clearly_wrong_category_is_doubted(claimed, doubted):
    judgement = Classifier(ARXIV).judge(replace(GALAXIES, categories=(claimed,)))
    assert judgement.disagrees == doubted
    assert ("astro-ph.GA" in judgement.cross_lists) == (claimed != "astro-ph.GA")


@pytest.mark.parametrize(
    "abstract",
    [
        "This is a test. It has two sentences.",
        "We report on experiments with students, workers and markets, and give a short proof.",
    ],
)
def test_an_author_is_not_doubted_without_a_confident_alternative(abstract):
    paper = Article("A test paper", abstract, categories=("hep-th",))
    assert not Classifier(ARXIV).judge(paper).disagrees


def test_a_neighbouring_category_stands():
    sumsets = Article(
        "Sumsets of primes",
        "We show that every dense set of primes has a large sumset and arithmetic progressions.",
    )
    for claimed in ("math.NT", "math.CO"):
        assert not Classifier(ARXIV).judge(replace(sumsets, categories=(claimed,))).disagrees


def test_a_part_of_arxiv_holds_papers_from_the_rest():
    classifier = Classifier({c: name for c, name in ARXIV.items() if c.startswith("math.")})
    judgement = classifier.judge(GALAXIES)
    assert all(guess.name.startswith("math.") for guess in judgement.ranked)
    assert judgement.screened == "off_subject"
    assert classifier.judge(PRIMES).screened is None


@pytest.mark.parametrize("categories", [OWN, ARXIV | OWN, {"ice": OWN["ice"]}])
def test_own_categories_work_from_their_descriptions(categories):
    judgement = Classifier(categories).judge(GLACIER)
    assert (judgement.ranked[0].name, judgement.screened) == ("ice", None)
    assert judgement.sure == (len(categories) == 1)
    assert "glacier" in [term.label for term in judgement.words]


def test_one_shared_word_does_not_decide_between_close_neighbours():
    names = ["Epidemiology", "Infectious Diseases", "Public Health", "Pediatrics", "Health Policy"]
    paper = Article(
        "Measles in Samoan nurseries",
        "Serosurveys of unvaccinated toddlers traced infectious contacts after an outbreak."
        " Nurses visited forty villages, interviewed caregivers and reviewed clinic ledgers. Missed"
        " boosters, crowded dormitories and vitamin deficiency predicted admission to hospital.",
    )
    judgement = Classifier({name: name for name in names}).judge(paper)
    assert (judgement.ranked[0].name, judgement.sure) == ("Infectious Diseases", False)


def test_a_description_needs_no_word_in_common_with_the_paper():
    classifier = Classifier(
        {"sky": "Astronomy, telescopes, quasars", "sums": "Arithmetic, integers"}
    )
    assert [best(classifier, paper) for paper in (GALAXIES, PRIMES)] == ["sky", "sums"]


def test_own_subjects_hold_others_unless_one_takes_anything():
    assert Classifier(OWN).judge(PRIMES).screened == "off_subject"
    assert Classifier({"all": "All papers of the department"}).judge(PRIMES).screened is None


@pytest.mark.parametrize(
    "abstract",
    [
        "Hi folks, does anyone know where I can get a cheap bike? Please mail me. Thanks!",
        "Congratulations, you are our winner! Click here to get your prize today.",
        "qwzx vbnmk plokij uhygt rfedw",
        "",
    ],
)
def test_what_is_no_paper_is_held(abstract):
    assert Classifier(ARXIV).judge(Article("", abstract)).screened == "not_research"


@pytest.mark.parametrize(
    "abstract",
    [
        "Black holes emit radiation. Small ones evaporate quickly.",
        "Bees were moved two miles from the hive and let go. Most came back within a day.",
        "Kant is often read as saying that one must never lie. I think this is wrong, and say why.",
    ],
)
def test_a_short_plain_abstract_is_let_through(abstract):
    assert Classifier(ARXIV).judge(Article("A note", abstract)).screened is None


def test_learning_some_categories_leaves_the_others_to_the_starter():
    categories = ARXIV | {"a": "Section A", "b": "Section B"}
    model, _ = train(papers("bees", 20, "a") + papers("pots", 20, "b"), categories)
    classifier = Classifier(categories, model)
    unseen = [*papers("bees", 1, seed=1), *papers("pots", 1, seed=1), PRIMES, GALAXIES]
    assert [best(classifier, paper) for paper in unseen] == ["a", "b", "math.NT", "astro-ph.GA"]


def test_an_author_is_known_again_under_another_form_of_the_name():
    by = {"a": "Emmy Noether", "b": "Lise Meitner"}
    taught = [
        replace(paper, authors=(name,))
        for label, name in by.items()
        for paper in papers("ice", 60, label, seed=label)
    ]
    classifier = Classifier(by, train(taught, {"a": "A", "b": "B"})[0])
    [paper] = papers("ice", 1)
    assert best(classifier, replace(paper, authors=("Noether, E.",))) == "a"
    assert best(classifier, replace(paper, authors=("L. Meitner",))) == "b"


def test_a_new_file_is_noticed_and_a_damaged_one_falls_back(tmp_path):
    first = Classifier.load(tmp_path, OWN)
    assert not (first.stale() or first.damaged)
    train(papers("ice", 8) + papers("bees", 8), OWN)[0].save(tmp_path / MODEL_FILE)
    assert first.stale()
    assert Classifier.load(tmp_path, OWN).learnt.categories == ("bees", "ice")
    assert best(Classifier.load(tmp_path, ARXIV), PRIMES) == "math.NT"

    (tmp_path / MODEL_FILE).write_bytes(b"not a model")
    fallen = Classifier.load(tmp_path, OWN)
    assert fallen.damaged and not fallen.stale()
    assert best(fallen, GLACIER) == "ice"


def test_judging_imports_neither_sklearn_nor_scipy():
    script = """
import sys
from gateway.models.classifier import Article, Classifier, sentences
Classifier({"hep-th": "", "ice": "Glaciers"}).judge(Article("Strings", "We study strings."))
print({"sklearn", "scipy", "tokenizers"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
