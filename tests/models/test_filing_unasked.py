"""Own categories are taken without asking only on the evidence of held-out papers."""

import random
from dataclasses import replace

import numpy as np

from gateway.models.classifier import Classifier
from gateway.models.classifier.calibration import HeldOutGuess, thresholds
from gateway.models.classifier.training import train
from tests.models.subject_papers import papers

SECTIONS = {code: f"Section {code}" for code in "wxyz"}


def filed(taught, topic, categories=SECTIONS):
    """Where twenty new papers on the topic go unasked."""
    classifier = Classifier(categories, train(taught, categories)[0])
    judgements = map(classifier.judge, papers(topic, 20, seed="new"))
    return [judgement.ranked[0].name for judgement in judgements if judgement.sure]


def guesses(category, probability, right, wrong=0):
    return [HeldOutGuess(category, probability, n < right) for n in range(right + wrong)]


def test_a_few_right_answers_are_not_enough():
    assert filed(papers("ice", 8, "x") + papers("bees", 8, "y"), "ice") == []
    assert filed(papers("ice", 20, "x") + papers("bees", 20, "y"), "ice") == ["x"] * 20


def test_overlapping_categories_are_asked_about_and_a_clear_one_beside_them_is_not():
    muddled = papers("ice", 56, "x") + papers("ice", 24, "y", seed=1)
    random.Random(0).shuffle(muddled)
    taught = muddled + papers("bees", 40, "z")
    assert filed(taught, "ice") == []
    assert filed(taught, "bees") == ["z"] * 20


def test_the_classifier_is_not_tested_on_its_own_guesses():
    taught = papers("ice", 40, "x") + papers("bees", 40, "y")
    assert filed([replace(paper, guessed=True) for paper in taught], "ice") == []


def test_a_category_without_papers_is_proposed_but_not_taken():
    categories = SECTIONS | {"pots": "Archaeology. Sherds, kilns, amphorae, burials, tombs."}
    model, _ = train(papers("ice", 20, "x") + papers("bees", 20, "y"), categories)
    judgement = Classifier(categories, model).judge(papers("pots", 1)[0])
    assert (judgement.ranked[0].name, judgement.sure) == ("pots", False)


def test_the_threshold_lies_above_the_guesses_that_were_often_wrong():
    outcomes = guesses("x", 0.96, 60, 1) + guesses("x", 0.82, 20, 20)
    assert thresholds(outcomes, ["x"]).tolist() == [0.85]


def test_the_record_of_other_categories_covers_neither_a_bad_one_nor_an_untried_one():
    outcomes = guesses("w", 0.9, 200) + guesses("x", 0.9, 5) + guesses("y", 0.9, 5, 3)
    assert thresholds(outcomes, "wxyz").tolist() == [0.6, 0.6, np.inf, np.inf]
