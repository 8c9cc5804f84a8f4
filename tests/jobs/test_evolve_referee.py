"""The ranges follow what papers say."""

import pytest

from gateway.archive import publishing, referee
from gateway.archive.papers import Metadata
from gateway.jobs import evolve_referee
from gateway.jobs.run import Run
from gateway.models.referee.contexts import Net
from gateway.store.database import transaction


@pytest.fixture(scope="module")
def net():
    return Net()


@pytest.mark.parametrize(
    ("sentence", "opinion"),
    [
        ("For sensors, graphene is a remarkably useful material.", 1),
        ("For sensors, graphene is not a useful material.", -1),
        ("Graphene fails under strain.", -1),
        ("Graphene never fails under strain.", 1),
        ("Graphene outperforms silicon.", 1),
        ("Silicon outperforms graphene.", -1),
        ("Silicon is unreliable, but graphene works well.", 1),
        ("Silicon works well, but graphene is unreliable.", -1),
        ("We measure the band gap of graphene. The old value is wrong.", 0),
    ],
)
def test_the_net_reads_negation_contrast_and_verbs(net, sentence, opinion):
    assert net.opinions(sentence, ["graphene"]) == {"graphene": opinion}


def test_one_paper_has_one_vote_however_loud(net):
    once = net.standings(["Graphene is useless."], ["graphene"])
    assert net.standings(["Graphene is useless. " * 100], ["graphene"]) == once


def test_disparaged_keywords_drift_down_and_praised_ones_up(site, db):
    abstract = "Dark energy fails to explain these data. We compute the spectrum of a black hole."
    metadata = Metadata("A title", ("A. Author",), abstract, ("hep-th",))
    content = publishing.Content(metadata, text="Blockchains are an elegant and powerful remedy.")
    with transaction(db):
        for n in range(1, 13):
            publishing.add(db, site.files, f"2701.{n:05}", content, 1000)

    def lows():
        paper = referee.Manuscript("dark energy, black hole, blockchain")
        return {row.label: row.low for row in referee.review(db, site.settings, paper, 1).rows}

    start = lows()
    for step in (1, 2):
        assert evolve_referee.run(Run(site, db, 2000)) == "Papers read: 12. Ranges moved: 2."
        moves = {label: low - start[label] for label, low in lows().items()}
        assert moves == {"dark energy": -step, "black hole": 0, "blockchain": step}
