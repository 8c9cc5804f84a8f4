"""The mail commands and pages that are timed. Each function yields (label, Timing)."""

import random
from urllib.parse import quote_plus

from benchmarks.scale.building import AVID, PROLIFIC
from tests.world import MODERATOR, body_of, pdf_of

ROUNDS = 8
SEARCHES = {
    "a rare word": "glacier|zeolite|exoplanet|instanton|blockchain|tokamak|perovskite|matroid",
    "two or three words": 'black hole|"dark matter" halo|neural network|quantum spin chain',
    "an author": "author:Witten|author:Wang|author:Smith|author:Zhang cat:cs",
    "an author with initials": 'author:"E. Witten"|author:"S. W. Hawking"|author:"C. S. Wang"',
    "a common word": "model|results|theory|using|show|field|we",
    "a common word, page 40": "model page 40|theory page 40|results page 40",
    "a whole category or years": "cat:math|cat:hep-th|year:1991-2099",
    "a prefix": "renormaliz*|gravitat*|supersymm*",
    "a number, DOI or reference": "9711200|arXiv: hep-th/9802150|Maldacena 1997"
    "|Adv. Theor. Math. Phys. 2 (1998) 231",
    "two words, by date or citations": "black hole sort:date|black hole sort:citations",
    "a common word, by date or citations": "model sort:date|model sort:citations",
    "twelve times `year:1900-2099`": " ".join(["year:1900-2099"] * 12),
    "the commonest": 'the|"of the"|con*|model OR theory OR results OR field OR show OR study',
}


def subjects(rig):
    """What the requests are about, as {name: a function that picks one}."""
    ranked = "SELECT id FROM papers JOIN ({}) ON paper = key ORDER BY n DESC LIMIT 1"
    shelves = "SELECT shelf FROM shelf_counts WHERE shelf != '' GROUP BY 1 HAVING sum(papers) > 50"
    choices = {
        "id": rig.ids,
        "cited": rig.query(ranked.format("SELECT cited paper, count(*) n FROM refs GROUP BY 1")),
        "read": rig.query(ranked.format("SELECT paper, requests n FROM usage_papers")),
        "shelf": rig.query(shelves),
        "largest": rig.query(f"{shelves} ORDER BY sum(papers) DESC LIMIT 1"),
        "yymm": rig.query(
            "SELECT DISTINCT substr(month, 3, 2) || substr(month, 6) FROM shelf_counts"
        ),
        "month": rig.query("SELECT DISTINCT month FROM shelf_counts"),
        "day": rig.query("SELECT date(day * 86400, 'unixepoch') FROM usage_archive"),
        "twenty": [
            " ".join(f"{id}.abs" for id in rig.ids[n :: len(rig.ids) // 20]) for n in range(99)
        ],
        "last": [len(rig.ids) // 50],
    }
    chance = random.Random(1)
    return lambda text: text.format(**{name: chance.choice(of) for name, of in choices.items()})


READING = {
    "`get ID.abs`": "get {id}.abs",
    "`get ID.bib`": "get {id}.bib",
    "`get`, 20 ids": "get {twenty}",
    "`help`": "help",
    "plain words": "Could you please send me the abstract of {id}?",
    "`list`, a category": "list {shelf}",
    "`list new`, `pastweek`, a month": "list new|list pastweek.abs {largest}|list {yymm} {largest}",
    "`list`, the last page of all": "list page {last}",
    "`listing`": "listing|listing {shelf}",
    "`refs`": "refs {id}",
    "`cites`": "cites {id}",
    "`cites`, the most cited": "cites {cited}",
    "`similar`": "similar {id}",
    "`stats`": "stats",
    "`stats`, a category": "stats {shelf}|stats {shelf} {month}",
    "`stats`, the largest category": "stats {largest}",
    "`stats`, the largest category on a day": "stats {largest} {day}",
    "`stats`, a paper": "stats {id}",
    "`stats`, the most read or cited": "stats {read}|stats {cited}",
} | {
    f"`find`, {label}": "|".join(f"find {words}" for words in searches.split("|"))
    for label, searches in SEARCHES.items()
}

_USUAL = "|".join(list(SEARCHES.values())[:3])
_OAI = "/oai?metadataPrefix=oai_dc&verb="
PAGES = {
    "`/`": "/",
    "`/abs`": "/abs/{id}",
    "`/abs`, the most read or cited": "/abs/{read}|/abs/{cited}",
    "`/cites`, the most cited": "/cites/{cited}|/cites/{cited}?page=5",
    "`/list`": "/list/{shelf}|/list/{largest}|/list/{largest}?in={month}",
    "`/list`, the last page of all": "/list?page={last}",
    "`/feed`": "/feed|/feed/{shelf}",
    "`/stats`": "/stats|/stats/{shelf}|/stats/{largest}",
    "`/search`, usual": "|".join(f"/search?q={quote_plus(words)}" for words in _USUAL.split("|")),
    "`/search`, an author": "/search?q=author:Wang|/search?q=author:%22E.+Witten%22",
    "`/search`, a common word": "/search?q=model|/search?q=results|/search?q=theory&page=40",
    "`/oai`, records": f"{_OAI}ListRecords|{_OAI}ListRecords&set={{shelf}}",
    "`/oai`, the rest": f"{_OAI}GetRecord&identifier=oai:localhost:{{id}}"
    f"|{_OAI}ListIdentifiers&from=2020-01-01|/oai?verb=ListSets|/oai?verb=Identify",
    "`/sitemap`": "/sitemap1.xml|/sitemap5.xml|/sitemap.xml",
    "`/healthz`, `/metrics`, `/style.css`": "/healthz|/metrics|/style.css",
}


def _rounds(table, pick):
    for label, choices in table.items():
        texts = choices.split("|")
        for number in range(ROUNDS):
            yield label, pick(texts[number % len(texts)])


async def reading(rig):
    for label, subject in _rounds(READING, subjects(rig)):
        yield label, await rig.mail(subject)
    for _ in range(ROUNDS):
        await rig.mail("list")
        yield "`more`", await rig.mail("more", In_Reply_To=rig.header("Message-ID"))
        yield "`stats mine`, 466 papers", await rig.mail("stats mine", sender=PROLIFIC)
        yield "`status`", await rig.mail("status", sender=PROLIFIC)
    yield "`recommend`, starting a process and making the library", await rig.mail("recommend")
    for sender in ("subscriber1@example.org", "subscriber3@example.org", PROLIFIC):
        yield "`recommend`", await rig.mail("recommend", sender=sender)


async def changing(rig):
    """The life of a paper, and each change to the most read and most cited."""
    pick = subjects(rig)
    for number, (title, abstract, category, cited) in enumerate(_drafts(rig)):
        fields = {"Title": title, "Authors": "Ada Example", "Abstract": abstract}
        own, mine = f"new{number}@example.org", {"sender": PROLIFIC}
        draft = {"body": body_of(fields), "files": {"paper.pdf": pdf_of(fields)}}
        filed = draft | {"body": body_of(fields, Categories=category)}
        yield "`subscribe`, `cancel`", await rig.mail(f"subscribe {category}", sender=own)
        yield "`subscribe`, `cancel`", await rig.mail("cancel", sender=own)
        for verb in ("like", "dislike"):
            yield "`like`, `dislike`", await rig.mail(f"{verb} {cited}", sender=own)
        yield "`comment`", await rig.mail("comment", "Thank you.")
        for command in ("classify", "referee"):
            taken = await rig.mail(command, **draft)
            if number:  # the first starts the process that reads papers
                yield "`classify`, `referee`", taken
        taken = await rig.mail("put", **filed, **mine, expect="")
        decide = {"sender": MODERATOR}
        if rig.header("X-Gateway-Status") == "held":
            await rig.mail(f"approve {_last_held(rig)}", **decide)
        id = rig.header("X-Gateway-Paper").removesuffix("v1")
        yield "`put`", taken
        yield "`get`, a small PDF", await rig.mail(f"get {id}")
        for route in ("pdf", "src"):
            yield "`/pdf`, `/src`", await rig.page(f"/{route}/{id}")
        yield "`replace`", await rig.mail(f"replace {id}", f"Comments: see {cited}", **mine)
        mended = f"Comments: {number + 2} pages"
        yield "`correct`", await rig.mail(f"correct {id}", mended, **decide)
        for verdict in ("approve {}", "reject {} It is a copy"):
            await rig.mail("put", **filed, expect="held")
            yield "`queue`", await rig.mail("queue", **decide)
            yield "`approve`, `reject`", await rig.mail(verdict.format(_last_held(rig)), **decide)
        refiled = ("math.AG hep-th", "cs.LG stat.ML")[number % 2]
        for label, subject in (
            ("`hide`, `unhide`", f"hide {id} A complaint"),
            ("`hide`, `unhide`", f"unhide {id}"),
            ("`cross`, `reclassify`", f"cross {id} math.HO"),
            ("`published`", f"published {id} J. Ice {number + 1} (2027) 1"),
            ("`share`, `assign`, `unshare`", f"share {id} {own}"),
            ("`share`, `assign`, `unshare`", f"assign {id} {own}"),
            ("`share`, `assign`, `unshare`", f"unshare {id} {own}"),
            ("`reclassify`, the most read", pick(f"reclassify {{read}} {refiled}")),
            ("`published`, the most cited", pick(f"published {{cited}} J. Ice 1 (2027) {number}")),
            ("`move`, 466 papers", f"move {PROLIFIC} moved@example.org"),
            ("`move`, 466 papers", f"move moved@example.org {PROLIFIC}"),
        ):
            yield label, await rig.mail(subject, **decide)
        yield "`withdraw`", await rig.mail(f"withdraw {id} Wrong", **mine)
        yield "`remove`", await rig.mail(f"remove {id} A copy", **decide)
        yield "`forget`", await rig.mail("forget", sender=own)
    for subject in ("hide {cited} A complaint", "unhide {cited}") * 3:
        label = f"`{subject.split()[0]}`, the most cited"
        yield label, await rig.mail(pick(subject), sender=MODERATOR)
    for label, subject, sender in (
        ("`remove`, the most cited", pick("remove {cited} A copy"), MODERATOR),
        ("`forget`, 466 papers", "forget", PROLIFIC),
        ("`forget`, 2,330 downloads", "forget", AVID),
    ):
        yield label, await rig.mail(subject, sender=sender)


def _last_held(rig):
    return rig.query("SELECT max(number) FROM held")[0]


def _drafts(rig):
    """Real words in a new order, so that they overlap no paper."""
    chance = random.Random(2)
    for id in chance.sample(rig.ids, ROUNDS):
        [title], [abstract], [categories] = (
            rig.query(f"SELECT {name} FROM papers JOIN versions ON paper = key WHERE id = ?", id)
            for name in ("title", "abstract", "categories")
        )
        words = [
            word for word in f"{title} {abstract}".split() if word.isascii() and word.isalpha()
        ]
        chance.shuffle(words)
        yield " ".join(words[:8]), " ".join(words), categories.split()[0], id


async def browsing(rig):
    for label, path in _rounds(PAGES, subjects(rig)):
        yield label, await rig.page(path)
    for token in rig.query("SELECT token FROM stop_tokens LIMIT ?", ROUNDS):
        yield "`/unsubscribe`", await rig.page(f"/unsubscribe/{token}")
