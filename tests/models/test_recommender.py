"""The ranking, on small libraries in which one thing differs."""

from dataclasses import replace

import pytest

from gateway.models.recommender import Document, Reason, Taste
from gateway.models.recommender.library import Library
from gateway.models.recommender.ranking import Ranker

DAY = 86400
HOLES, GRAPHS, ICE = "black hole entropy", "planar graph colouring", "glacier ice flow"


def paper(key, text="", authors=(), cites=(), **more):
    text = text or f"word{key}"
    return Document(key, key * DAY, text, text, authors or (f"A. Name{key}",), cites, **more)


def ranked(earlier, new, **told):
    [ranking] = Ranker(Library.of([*earlier, *new]), new).rank([Taste(**told)])
    return [new[position].key for position in ranking.order], ranking


OLD = [paper(1, HOLES), paper(2, GRAPHS), paper(3, ICE)]
NEW = [paper(11, f"{HOLES} again"), paper(12, f"{GRAPHS} again"), paper(13, f"{ICE} again")]


@pytest.mark.parametrize(
    ("told", "order"),
    [
        ({}, [11, 12, 13]),
        ({"liked": (OLD[2],)}, [13, 11, 12]),
        ({"own": (OLD[1],)}, [12, 11, 13]),
        ({"disliked": (OLD[0],)}, [12, 13, 11]),
        ({"liked": (OLD[2],), "disliked": (OLD[0],)}, [13, 12, 11]),
        ({"liked": (NEW[0],)}, [12, 13, 11]),
    ],
)
@pytest.mark.parametrize("earlier", [OLD, []])
def test_the_order_follows_what_was_told(earlier, told, order):
    assert ranked(earlier, NEW, **told)[0] == order


def test_with_nothing_told_cited_authors_come_first_and_talks_last():
    earlier = [paper(1, authors=("Emmy Noether",)), *(paper(n, cites=(1,)) for n in range(2, 6))]
    talk = paper(11, comments="Talk given at a conference", category="hep-th")
    new = [talk, paper(12), paper(13, authors=("E. Noether",))]
    assert ranked(earlier, new)[0] == [13, 12, 11]
    assert ranked(earlier, [replace(talk, category="cs.LG"), paper(12)])[0] == [11, 12]


def test_those_who_cite_what_you_like_lead_to_their_other_subjects():
    earlier = [paper(1), paper(2), paper(3, ICE, cites=(1, 2)), paper(4, HOLES)]
    assert ranked(earlier, NEW, liked=tuple(earlier[:2]))[0][0] == 13


def test_each_reason_names_a_paper_of_the_reader():
    mine, liked = paper(1, HOLES), paper(2, GRAPHS, ("Paul Erdős",))
    new = [paper(11, cites=(1, 2)), paper(12, cites=(2,)), paper(13, f"{GRAPHS} again")]
    new += [paper(14, authors=("P. Erdos",)), paper(15)]
    _, ranking = ranked([mine, liked], new, own=(mine,), liked=(liked,))
    assert [ranking.reason(n) for n in range(5)] == [
        Reason("cites", 1, True),
        Reason("cites", 2, False),
        Reason("like", 2, False),
        Reason("author", 2, False),
        None,
    ]


def test_a_slight_likeness_is_a_reason_too_and_is_called_slight():
    liked, new = (
        paper(key, " ".join([ICE, *(f"own{key}word{n}" for n in range(25))])) for key in (1, 11)
    )
    _, ranking = ranked([liked], [new, paper(12)], liked=(liked,))
    assert [ranking.reason(0), ranking.reason(1)] == [Reason("somewhat", 1, False), None]


def test_a_common_family_name_and_initial_are_not_one_person():
    earlier = [paper(n, authors=(f"{given} Wang",)) for n, given in enumerate(("Yi", "Yu", "Yan"))]
    _, ranking = ranked(earlier, [paper(11, authors=("Yu Wang",))], liked=(earlier[0],))
    assert ranking.reason(0) is None


def test_other_readers_change_nobodys_order():
    tastes = [Taste((paper(-1, ICE),)), Taste((OLD[1],), (OLD[0],)), Taste()]
    ranker = Ranker(Library.of(OLD + NEW), NEW)
    alone = [next(ranker.rank([taste])).order for taste in tastes]
    assert [ranking.order for ranking in ranker.rank(tastes)] == alone and alone[0][0] == 2


def test_a_paper_without_words_or_authors_is_ranked():
    empty = Document(1, 0, "", "")
    assert ranked([], [empty], liked=(Document(2, 0, "", "", ("?",)),))[0] == [1]
