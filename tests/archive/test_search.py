import zlib
from contextlib import closing
from dataclasses import replace
from email.utils import formatdate
from itertools import count
from pathlib import Path
from shutil import copy

import pytest

from gateway.archive import publishing, removal, search, search_index, search_query, subscriptions
from gateway.archive.papers import Metadata
from gateway.archive.publishing import Content
from gateway.config import DAY
from gateway.documents.names import Author
from gateway.errors import Problem
from gateway.site import Site
from gateway.store import schema
from gateway.store.database import connect, empty_log, transaction
from tests.world import AUTHSERV, GRAPHS, READER, START

IN_1997 = 880_000_000
PLAIN = Metadata("Plain", ("Ann Ash",), "Nothing much.", ("hep-th",))
ORCID = "0000-0002-1825-0097"


@pytest.fixture
def add(site, db):
    numbers = count(1)
    db.execute("PRAGMA synchronous = OFF")

    def add(title="Plain", *, id="", at=None, text="", cites=(), **fields):
        content = Content(replace(PLAIN, title=title, **fields), text=text, bibliography=cites)
        with transaction(db):
            id = id or f"2701.{next(numbers):05}"
            return publishing.add(db, site.files, id, content, START, imported_at=at)

    return add


def titles(db, query, **paging):
    return [paper.title for paper in search.find(db, query, **paging).papers]


def check(db, expected):
    assert {query: sorted(titles(db, query)) for query in expected} == expected


@pytest.mark.parametrize(
    ("name", "query"),
    [
        ("chinese", "冰川"),
        ("japanese", "量子渦"),
        ("arabic-hamza", "الاوتار"),
        ("mueller", "author:Mueller"),
        ("doi", "10.1000/glass182"),
    ],
)
async def test_a_mailed_paper_is_found_by_mail(world, name, query):
    head = (
        f"Authentication-Results: {AUTHSERV}; dmarc=pass header.from=example.org\n"
        f"Date: {formatdate(START)}\nMessage-ID: <{name}@example.org>\n"
    )
    raw = (Path(__file__).parent / "mail" / f"search-{name}.eml").read_bytes()
    await world.deliver(head.encode() + raw.replace(b"archive@example.org", b"archive@localhost"))
    assert "found 1 paper" in (await world.ask(f"find {query}")).words


@pytest.mark.parametrize(
    ("british", "american"),
    [
        ("Renormalisation", "Renormalization"),
        ("Ionised", "Ionized"),
        ("Analysing", "Analyzing"),
        ("Neighbourhoods", "Neighborhoods"),
        ("Centres", "Centers"),
        ("Colour polarisation", "Color polarization"),
        ("Colour polarization", "Color polarization"),
    ],
)
def test_british_and_american_spellings_find_each_other(db, add, british, american):
    both = [add(f"{words} now", text=f"On {words} now").title for words in (british, american)]
    for words in (british, american):
        check(db, {f'"{words}"': sorted(both), f'now -"{words}"': []})
        shown = search.find(db, f'text:"{words}"').snippets.values()
        assert {snippet[1] for snippet in shown} == {british, american}


def test_regional_spellings_join_no_other_words(db, add):
    add(title := "Experts improve a parametric prize for Deniz by renormalization")
    others = "expertise OR improvise OR parameter OR prise OR four OR Denise"
    check(db, {others: [], "renormalis*": [title]})


def test_a_prefix_is_matched_against_whole_words(db, add):
    loops, waves, gravity = "Loop renormalization", "Gravitational waves", "Gravity"
    for title in (loops, waves, gravity, "Renormalization of a loop"):
        add(title, abstract="Gravitation." if title == loops else "")
    check(
        db,
        {
            "renormaliz*": [loops, "Renormalization of a loop"],
            "gravitat*": [waves, loops],
            "title:gravitat*": [waves],
            "title:gravit*": [waves, gravity],
            '"loop renormaliz*"': [loops],
            "wave": [waves],
        },
    )


@pytest.mark.parametrize(
    ("title", "found", "missed"),
    [
        ("浙江沿海冰川的数值模拟研究", ["冰川", "冰", "数值 沿海"], "川冰"),
        ("グラフェンのSTM観測", ["グラフェン", "ｸﾞﾗﾌｪﾝ", "stm"], "クラフ"),
        ("초전도체의 양자 소용돌이", ["초전도체", "양자"], "전자"),
        ("การศึกษาธารน้ำแข็งในเอเชีย", ["น้ำแข็ง"], "ทะเล"),
        ("نَظَرِيَّة الأوتار", ["نظرية", "أوتار"], "نظر"),
        ("हिमालय के हिमनद", ["हिमनद"], "हिम"),
        (r"The Schr\"odinger equation", ['"Schroedinger equation"', "schroedinger*"], "schrodel"),
        ("Mueller matrices", ["Müller"], "Muller"),
        ("CO$_2$ on AdS_5", ["CO2", "CO₂", "AdS5"], "CO5"),
    ],
)
def test_words_are_found_in_any_script_and_spelling(db, add, title, found, missed):
    add(title)
    check(db, {query: [title] for query in found} | {missed: []})


def test_a_paper_is_found_as_people_cite_it(db, add):
    add(
        "Large N",
        id="hep-th/9711200",
        at=IN_1997,
        authors=("Juan M. Maldacena",),
        journal_ref="Adv.Theor.Math.Phys.2:231-252,1998",
        doi="10.4310/ATMP.1998.v2.n2.a1",
        report_no="HUTP-97/A097",
    )
    add("Own", authors=("J. Maldacena",), preprint_doi="10.5555/own(1);2")
    queries = """Maldacena 1997 | 9711200 | arXiv: hep-th/9711200 | hep-th/9711200v3
        | hep-th 9711200 | Advances in Theoretical and Mathematical Physics, vol. 2, pp. 231-252
        | https://arxiv.org/abs/hep-th/9711200 | 10.4310/atmp.1998.v2.n2.a1. | HUTP-97/A097
        | https://doi.org/10.4310%2FATMP.1998.v2.n2.a1 | doi: 10.4310/ATMP.1998.v2.n2.a1
        | Adv. Theor. Math. Phys. 2 (1998) 231 | Adv.Theor.Math.Phys.2:231,1998 | journal:theor
        | J. Maldacena, Adv. Theor. Math. Phys. 2, 231 (1998), and references therein"""
    check(db, {query.strip(): ["Large N"] for query in queries.split("|")})
    check(db, {query: ["Own"] for query in ("preprint:2701.00001", "10.5555/own(1);2")})
    check(db, {"Nucl. Phys. 2 (1998) 231": [], "adverse 231 2 \ud800": [], "arXiv:2701.00001": []})
    check(db, {"9711200 year:2005": [], "Maldacena -9711200": ["Own"]})


def test_a_series_own_numbers_are_found(db, add):
    for id in ("2027/001", "TR-2027-01", "4546"):
        add(f"Paper {id[0]}", id=id)
        check(db, {query: [f"Paper {id[0]}"] for query in (id.lower(), f"series:{id}v1")})


def test_operators_keywords_and_funding(db, add):
    add("Ice", keywords=("firn cores",), funding="ERC grant 101", msc_class="86A40")
    add("Ice age")
    add("Ice sheet")
    check(
        db,
        {
            "ice NOT age": ["Ice", "Ice sheet"],
            "ice -age": ["Ice", "Ice sheet"],
            "ice NOT (age OR sheet)": ["Ice"],
            "ice AND (age OR sheet)": ["Ice age", "Ice sheet"],
            "firn": ["Ice"],
            "keywords:core funding:erc 86A40": ["Ice"],
            "keywords:erc": [],
        },
    )
    for query in ("NOT ice", "sort:date", "ice sort:size", "year:99", "ice " * 21):
        with pytest.raises(Problem):
            search.find(db, query)


def test_an_exact_title_comes_first_whatever_it_holds(db, add):
    add("Black holes", abstract="Other words. " * 80)
    for _ in range(3):
        add("Black holes, black holes", abstract="Black holes.")
    for query in ("black holes", 'title:"Black Holes"', "Black holes author:Ash"):
        assert titles(db, query)[0] == "Black holes"
    paged = [search.find(db, "black holes", page, 3) for page in (1, 2)]
    assert sorted(paper.key for page in paged for paper in page.papers) == [1, 2, 3, 4]
    for title in ("Why NOT strings", "Spin -1/2 text: a year: 3", " ".join(["very long"] * 15)):
        add(title)
        assert titles(db, title) == titles(db, f"{title} sort:date") == [title]


def test_results_are_sorted_by_date_or_citations(db, add):
    add("Ice new", at=IN_1997 + DAY, cites=("arXiv:hep-th/9711001",))
    add("Ice old", at=IN_1997 - DAY)
    add("Ice cited", id="hep-th/9711001", at=IN_1997)
    by_date = ["Ice new", "Ice cited", "Ice old"]
    assert titles(db, "ice sort:date") == titles(db, "author:Ash") == by_date
    assert titles(db, "SORT:oldest ice") == by_date[::-1]
    assert titles(db, "ice sort:date", page=2, size=2) == ["Ice old"]
    found = search.find(db, "ice sort:citations")
    assert (found.papers[0].title, found.citations) == ("Ice cited", {3: 1, 2: 0, 1: 0})


def test_an_author_is_a_person(db, add):
    add("Edward", authors=("Edward Witten",), abstract="Strings.")
    add("Louis", authors=("Louis Witten", "E. Other"))
    add("Li", authors=("Li Li",), author_details=(Author("Li Li", "Li", "Li", orcid=ORCID),))
    add("Two", authors=("Li Wang", "Wei Li", "Ana da Silva"))
    add("Bob", authors=('Robert "Bob" Das',))
    check(
        db,
        {
            'author:"E. Witten"': ["Edward"],
            "author:E. Witten strings": ["Edward"],
            "author:Witten -author:Other": ["Edward"],
            "author:Li Li": ["Li"],
            f"author:{ORCID}": ["Li"],
            "author:Das OR strings": ["Bob", "Edward"],
            search_query.by_author('Robert "Bob" Das'): ["Bob"],
        },
    )


def test_full_texts_are_searched_and_quoted(site, db, add):
    text = f"A foam. {'Filler. ' * 50}Ask ann@example.org how spin\nfoams grow. {'More. ' * 50}"
    paper = add("With text", text=text)
    add("Spin foam")
    check(
        db,
        {
            "text:spin foam": ["With text"],
            "grow": [],
            "text:gro* author:Ash": ["With text"],
            'text:"foam spin"': [],
            "text:grow OR title:foam": ["Spin foam", "With text"],
            "cat:hep-th -text:grow": ["Spin foam"],
        },
    )
    before, hit, after = search.find(db, 'text:"spin foam"').snippets[paper.key]
    assert before.endswith("Filler. Ask … how ") and hit == "spin foams" and after.endswith(" …")
    assert search.find(db, "text:foam grow").snippets[paper.key][1::2] == ("foams", "grow")
    publishing.add_version(db, site.files, paper, Content(paper.metadata, text="Twistors."), START)
    check(db, {"text:foam": [], "text:twistor": ["With text"]})


def test_a_removed_papers_words_leave_the_database(site, db, add):
    add("Stays", text="Other words.")
    fields = {"authors": ("Ann Qzauthor",), "keywords": ("qzkeyword",), "funding": "qzfunder"}
    paper = add("Qztitle", text="xqfirst", cites=("Qzreference",), **fields)
    publishing.add_version(db, site.files, paper, Content(paper.metadata, text="zqsecond"), START)
    empty_log(db)
    assert b"zqsecond" in site.settings.database.read_bytes()
    removal.remove(db, site.files, paper, "A copy", START)
    search_index.purge(db)
    empty_log(db)
    stored = site.settings.database.read_bytes().lower()
    words = (b"qzauthor", b"qzkeyword", b"qzfunder", b"qztitl", b"qzref", b"xqfirst", b"zqsecond")
    assert [word for word in words if word in stored] == []
    assert db.execute("SELECT paper FROM text_terms").fetchall() == [(1,)]


def test_repeated_terms_ask_no_more_of_the_index_than_one():
    for term in ("year:1900-2099", "con*", "cat:math", "author:Wang", "text:the"):
        assert search_query.parse(f"{term} " * 12).wanted == search_query.parse(term).wanted
    nested = " ".join(f"year:{1900 + n}-2099" for n in range(12))
    assert search_query.parse(nested).wanted == search_query.parse("year:1911-2099").wanted


async def test_subscriptions_match_as_searches_do(world):
    choices = {"author:P. Erdos": True, "author:Ada Erdős": False, "find:chromat*": True}
    for number, choice in enumerate(choices):
        subscriptions.choose(world.db, f"{number}{READER}", [choice])
    await world.publish(GRAPHS | {"Authors": "Paul Erdős, Ada Example"}, category="math.CO")
    served = {mail.to for mail in await world.run("announce")}
    assert [f"{number}{READER}" in served for number in range(3)] == list(choices.values())


def test_an_archive_of_the_first_release_is_indexed_when_it_is_opened(settings, tmp_path):
    released = tmp_path / "released"
    released.mkdir()
    for script in schema.MIGRATIONS.glob("00*.sql"):
        copy(script, released)
    settings.archive.data_dir.mkdir()
    with closing(connect(settings.database)) as db:
        schema.migrate(db, released)
        db.executescript("""
            INSERT INTO papers
            VALUES (1, '2701.00001', 0, 'public', 1, 0, 0, 'math', '', '', '', 0);
            INSERT INTO versions
            VALUES (1, 1, 0, 'Gravitation', 'Jo Müller', '', '', '', '', '', '[]');""")
        db.execute("INSERT INTO full_texts VALUES (1, ?)", (zlib.compress(b"Ice"),))
        Site.open(settings)
        check(db, {query: ["Gravitation"] for query in ("gravitat*", "Mueller", "text:ice")})


def test_a_name_is_found_as_it_is_cited(add, db):
    add("Strings", authors=("Edward Witten", "Juan Martin Maldacena"), at=IN_1997)
    add("Gravity", authors=("Louis Witten",))
    add("E. coli")
    cited = ["E. Witten", "Witten, E.", "J. M. Maldacena strings", "Maldacena J.M.", "JM Maldacena"]
    for query in [*cited, "Witten et al. 1997", "E Witten et al., 1997"]:
        assert titles(db, query) == ["Strings"], query
    assert titles(db, "E. coli") == ["E. coli"]


def test_a_greek_letter_is_found_by_its_name_and_its_sign(add, db):
    tex, typed = r"Slow $\alpha$-decay in $\Lambda$CDM", "Fast α decay"
    add(tex)
    add(typed)
    for query in ("α-decay", "alpha decay"):
        assert set(titles(db, query)) == {tex, typed}
    assert titles(db, "ΛCDM") == [tex]


def test_vowel_signs_do_not_split_a_name(add, db):
    add("Kumar", authors=("राम कुमार",))
    add("Thakur", authors=("सीता ठाकुर",))
    assert titles(db, "author:कुमार") == titles(db, "author:राम") == ["Kumar"]


def test_of_very_many_matches_the_latest_come_first(add, db, monkeypatch):
    monkeypatch.setattr(search, "MANY", 3)
    ranked = ["Ice on ice", "Some ice", "Plain", "Ice, ice, ice", "Old"]
    for n in (3, 4, 1, 2, 0):
        add(ranked[n], abstract="Of ice.", at=IN_1997 - n)
    for size in (1, 2, 3, 5):
        pages = [titles(db, "ice", page=page, size=size) for page in range(1, 7)]
        assert [title for page in pages for title in page] == ranked
    assert titles(db, "ice sort:date") == ranked == titles(db, "ice sort:oldest")[::-1]
    assert titles(db, "ice OR old")[0] == "Old" and titles(db, "some ice") == ["Some ice"]


def test_no_word_meets_the_terms_of_ids_and_categories(add, db):
    add(at=IN_1997)
    for tag in db.execute("SELECT tags FROM search").fetchone()[0].split():
        assert not any(
            titles(db, f"{word}*") for word in (tag[:3], tag[1:4], tag[2:5]) if word != "199"
        )
