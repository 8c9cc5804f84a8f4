"""Requests in plain words."""

import subprocess
import sys
from datetime import UTC, datetime

import pytest
from click.testing import CliRunner

from gateway.cli import main
from gateway.models.patterns import sections
from gateway.models.router import Route, Router, training
from gateway.taxonomy import arxiv_names

NOW = int(datetime(2027, 1, 20, tzinfo=UTC).timestamp())
ROUTER = Router.load()


def route(text, subject="", has_document=False, categories=None, now=NOW):
    categories = categories or arxiv_names()
    return ROUTER.route(subject, text, has_document=has_document, categories=categories, now=now)


@pytest.mark.parametrize(
    ("text", "exact"),
    [
        ("Could you send me 2701.00012?", "get 2701.00012"),
        ("Please send 2701.00012v2 and\r\nhep-th/9901001.", "get 2701.00012v2 hep-th/9901001"),
        ("Can I have https://arxiv.org/pdf/1607.01234.pdf", "get arXiv:1607.01234"),
        ("I need the BibTeX for preprint:2701.00012", "get 2701.00012.bib"),
        ("Send me only the abstract of 2701.00012", "get 2701.00012.abs"),
        ("Please send me paper 12", "get 12"),
        ("Any papers on spin chains by Dr. E. Noether?", "find spin chains author:Noether"),
        ("Do you have anything about axions, if it's no trouble?", "find axions"),
        ("I am looking for information theory papers", "find information theory"),
        ("What was posted in Algebraic Geometry last week?", "list pastweek math.AG"),
        ("Show me the new abstracts in HEP-TH", "list new.abs hep-th"),
        ("Which papers were submitted last month?", "list 2612"),
        ("Which papers were submitted in March?", "list 2603"),
        ("Please add me to the list for hep-th but not hep-ph", "subscribe hep-th"),
        ("Alert me whenever a new paper appears on axions", "subscribe find:axions"),
        ("Send me new hep-th papers every day", "subscribe hep-th"),
        ("Stop sending me new hep-th papers every day", "cancel hep-th"),
        ("Please stop sending me math.XY", "cancel math.XY"),
        ("I want to unsubscribe", "cancel"),
        ("Please remove me from the list.\n\nBest regards,\nJo\nMathematics, Leeds", "cancel"),
        ("Please stop the monthly reports", "cancel reports"),
        (
            "Please remove my paper 2701.00012 because it is wrong.",
            "withdraw 2701.00012 it is wrong",
        ),
        ("I want to withdraw 2701.00012. Sorry to bother you.", "withdraw 2701.00012"),
        ("How many people have read my papers?", "stats mine"),
        ("Send me the download statistics for math", "stats math"),
        ("How do I submit a paper?", "help put"),
        ("Which papers cite 2701.00012?", "help cites"),
        ("Recommend me some papers", "help recommend"),
        ("What should I read next?", "help recommend"),
        ("Can you recommend some papers on axions?", "find axions"),
        ("I would like to speak to a human.", "comment"),
        ("Thanks for sending 2701.00012!", "none"),
        ("The ferry was late and we missed lunch. Plese sned me 2701.00012.", "get 2701.00012"),
    ],
)
def test_a_sentence_becomes_an_exact_command(text, exact):
    command, _, arguments = exact.partition(" ")
    assert route(text) == Route(command, arguments, True)


@pytest.mark.parametrize(
    "text",
    [
        "Please do not stop the mailing",
        "I don't want to unsubscribe",
        "Why did the mailing stop?",
        "Stop sending me everything except hep-th",
        "Do not withdraw my paper 2701.00012",
        "Please withdraw 2701.00012 or 2701.00013",
        "Please withdraw my paper",
        "Buy our pills today! To unsubscribe, click here.",
    ],
)
def test_nothing_is_stopped_or_withdrawn_on_a_doubt(text):
    found = route(text)
    assert not (found.sure and found.command in ("cancel", "withdraw"))


@pytest.mark.parametrize("title", ["", "Stop squarks at the LHC", "How many moons has Saturn?"])
def test_a_paper_under_its_own_title_is_a_submission(title):
    assert route("", title, has_document=True) == Route("put", "", True)


def test_an_invoice_is_no_submission():
    assert route("Your invoice is attached.", "Invoice 12", has_document=True).command == "none"


def test_the_subject_of_a_reply_names_the_paper_but_asks_for_nothing():
    subject = "Re: Please send me 2701.00012"
    assert route("Thanks!", subject).command == "none"
    assert route("How often was it downloaded?", subject) == Route("stats", "2701.00012", True)


def test_an_archives_own_categories_are_known_by_name():
    found = route("Please subscribe me to glaciology", categories={"ice": "Glaciology"})
    assert found == Route("subscribe", "ice", True)


def test_a_month_is_not_guessed_without_the_date():
    assert route("Which papers were submitted last month?", now=None) == Route("list", "", False)


@pytest.mark.parametrize(
    "text", ["", "\0", "x" * 10**6, "? " * 5000, "日本語のメール"], ids=range(5)
)
def test_noise_is_no_request(text):
    found = route(text, text)
    assert found.command == "none" or not found.sure


def test_routing_needs_neither_sklearn_nor_scipy():
    code = """import sys; from gateway.models.router import Router
Router.load().route("help me", "", has_document=False, categories={})
assert not {"sklearn", "scipy"} & set(sys.modules)"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_shipped_model_knows_the_shipped_examples():
    mails = list(training.mails(sections(training.TRAINING)))[::25]
    right = [route(m.text, m.subject, m.has_document).command == m.command for m in mails]
    assert sum(right) / len(right) > 0.95


def test_a_router_can_be_fitted_on_other_examples():
    written = {k: v[:2] for k, v in sections(training.TRAINING).items()}
    router = training.fit(written | {"help": ["mayday"]})
    assert router.route("mayday", "", has_document=False, categories={}).command == "help"


def test_evaluate_counts_right_and_wrong(tmp_path):
    (tmp_path / "mails").write_text("[get]\n| Send me 2701.00012 => 2701.00012\n| Unsubscribe me\n")
    result = CliRunner().invoke(main, ["evaluate", "router", str(tmp_path / "mails"), "--mistakes"])
    assert "all 2 50.0% 100.0% 1 Arguments exactly right: 1 of 1" in " ".join(result.output.split())
    assert "Unsubscribe me" in result.output
