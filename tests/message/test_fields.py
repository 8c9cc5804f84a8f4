import pytest

from gateway.errors import Problem
from gateway.message.fields import parse
from tests.documents.making import split_authors

TITLE = "Tides on rocky planets"
ABSTRACT = "We study tides. They matter."
CLEAN = f"Title: {TITLE}\nAuthors: Ann Lee, Bo Kim\nAbstract: {ABSTRACT}\n"
VALUES = {"title": TITLE, "authors": "Ann Lee, Bo Kim", "abstract": ABSTRACT}
CLASSIC = f"\\\\\nTitle: {TITLE}\nAuthors: Ann Lee, Bo Kim\n\\\\\n  {ABSTRACT}\n\\\\\n"
HEADERS = "From: Ann Lee <ann@example.org>\nDate: Mon, 4 Jan 2027\nSubject: put\nTo: bo@x.org\n\n"


def quoted(text):
    return "".join("> " + line for line in text.splitlines(keepends=True))


def labelled(form):
    return "".join(form.format(key.title(), value) for key, value in VALUES.items())


@pytest.mark.parametrize(
    "body",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\n\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(" ", "\xa0"),
        "\ufeff" + CLEAN,
        CLEAN.replace("Title", "TITLE").replace("Abstract", "abstract"),
        CLEAN.replace("Authors", "Author(s)").replace("Title", "Paper title"),
        CLEAN.replace("on rocky", "on\nrocky").replace("They", "\nThey"),
        CLEAN.replace(TITLE, f"“{TITLE}”"),
        CLEAN.replace("Abstract:", "Affiliation: Leiden\nPACS: 96.12\nAbstract:"),
        CLEAN + "PACS: 96.12,\n  96.15\n",
        *map(labelled, ["*{}:* {}\n", "**{}**: {}\n", "*{}: {}*\n", "   {} :\t{}\n", "{}：{}\n"]),
        *map(labelled, ["{}:\n{}\n", "{}:\n\n{}\n\n", "{}\n-----\n{}\n\n", "- {}: {}\n"]),
        "put\n" + CLEAN,
        "Dear moderators,\n\nhere is our paper.\nThanks!\n\n" + CLEAN,
        quoted(CLEAN),
        quoted(quoted(CLEAN)),
        "Again.\n\nOn Monday, Ann Lee <ann@example.org> wrote:\n" + quoted(CLEAN) + "\nBo\n",
        "FYI\n\n---------- Forwarded message ---------\n" + HEADERS + CLEAN,
        "Begin forwarded message:\n\n" + quoted(HEADERS + CLEAN),
        "Here.\n-- \nBo\n\n-----Original Message-----\n" + HEADERS + CLEAN,
        "See below.\n\nBest,\nBo\n\n________________\n" + HEADERS + CLEAN,
        CLASSIC,
        CLASSIC.replace("\n", " \r\n"),
        "Hello,\n" + CLASSIC + "\nBest,\nAnn\n",
        CLASSIC.removeprefix("\\\\\n"),
        CLASSIC.removesuffix("\\\\\n") + "\nBest,\nAnn\n",
        quoted(CLASSIC),
    ],
)
def test_a_body_as_people_write_it_reads_like_a_clean_one(body):
    fields = parse(body)
    assert (fields.values, fields.tex) == (VALUES, "")


@pytest.mark.parametrize(
    "ending",
    [
        "\nBest regards,\nAnn",
        "Thanks,\nAnn",
        "\nThanks and best wishes, Ann",
        "\nthanks\nann",
        "\nMit freundlichen Grüßen\nAnn",
        "-- \nAnn Lee\nTitle: Professor",
        "\nSincerely,\nAnn Lee\nTitle: Professor\nComments: none",
        "\nAnn",
        "\nDr. Ann Lee\nDepartment of Astronomy, University of Leiden, The Netherlands\nTel: 1",
        "\nSent from my iPhone",
        "\nPlease find the PDF attached.",
        "\n______________________\nOur list's footer.",
        "\nThis e-mail and its attachments are\nconfidential. Delete it.",
        "\nCONFIDENTIALITY NOTICE: do not read.",
        "\nOn 4 Jan 2027, the archive wrote:\n> Title: Old",
        "\nOn Mon, 4 Jan 2027 at 10:00, Preprint Archive <archive@example.org>\nwrote:\n\n> Hi",
        "\nFrom: Archive\nSent: Monday\nTo: Ann\n\nTitle: Old",
        "\nVon meinem iPhone gesendet",
        "\nEnvoyé de mon iPhone",
        "\n-----Messaggio originale-----\nDa: Archivio\n\nTitle: Old",
        "\nVon: Archiv\nGesendet: Montag\nAn: Ann\n\nTitle: Old",
        "\nOp 4 jan 2027 om 10:00 schreef Archief:\n\n> Title: Old",
        "\nIl giorno 4 gen 2027 alle ore 10:00 Archivio <a@example.org>\nha scritto:\n\n> Ciao",
    ],
)
def test_what_follows_the_abstract_is_not_part_of_it(ending):
    assert parse(CLEAN + ending).values == VALUES


@pytest.mark.parametrize(
    "more",
    [
        "Methods: We looked.\n\nResults: We saw.",
        "Subjects: Forty adults.\n\nSummary: It works.",
        "Our program reads a paper and gives it a short and fitting\ntitle: one that sells.",
        "The reviews of all these papers fall into two kinds of\ncategories: kind and harsh.",
        "The effect is seen at energies\n> 5 GeV only.",
        "Thanks to this effect, moons recede.",
        "Of all methods ours is the\nbest.",
        "Main Results\n\nThe tides of all planets that we looked at were stronger than thought.",
        "This communication reports a new bound.",
        "Sent from Alice to Bob, each photon carries a bit of the key.",
        "The bound holds\n--- as in the original paper ---\nfor all moons.",
        "For a ratio of 1:10 one writes:\nx = 10 y.",
        "We find\n\\\\\nno more.",
        "Our Monte Carlo code is called\nTidal Wave",
    ],
)
def test_an_abstract_keeps_lines_that_only_look_like_its_end(more):
    values = parse(f"{CLEAN}\n{more}\nComments: 3 pages").values
    paragraphs = [ABSTRACT, *(part.replace("\n", " ") for part in more.split("\n\n"))]
    assert values == VALUES | {"abstract": "\n\n".join(paragraphs), "comments": "3 pages"}


def test_a_paragraph_just_above_an_attribution_is_kept():
    body = CLEAN + "\nMoons recede.\nOp 4 jan 2027 om 10:00 schreef <a@example.org>:\n> Hoi"
    assert "Moons recede." in parse(body).values["abstract"]


def test_optional_fields_and_their_synonyms():
    more = "Category: gr-qc\nSubj-class: hep-th\nReport no.: X-1\nJournal ref: J 1\nDOI: 10.1/x\n"
    assert parse(CLEAN + more + "Licence: CC0\nComments:\n").values == VALUES | {
        "categories": "gr-qc, hep-th",
        "report_no": "X-1",
        "journal_ref": "J 1",
        "doi": "10.1/x",
        "license": "CC0",
    }


def test_authors_may_come_one_a_line_or_one_a_label():
    for body in ("Authors:\n- Ann Lee\n- Bo Kim\n\nHi", "Author: Ann Lee\nAuthor: Bo Kim"):
        assert split_authors(parse(body).values["authors"]) == ("Ann Lee", "Bo Kim")


def test_the_tex_after_the_third_delimiter_stays_as_sent():
    tex = "\\documentclass{article}\r\nTitle: no \n\\\\\n> a\n-- \n\n\t\\end{document}\n"
    fields = parse(CLASSIC + tex)
    assert (fields.values, fields.tex) == (VALUES, tex)


def test_tex_pasted_after_labelled_fields_is_the_paper():
    tex = "\\documentclass{article}\n\\\\\nb\n"
    fields = parse(f"{CLEAN}\n{tex}")
    assert (fields.values, fields.tex) == (VALUES, tex)


def test_a_correction_takes_nothing_from_the_quoted_mail():
    assert parse("yes, but\nTitle: New\n\n" + quoted(CLEAN)).values == {"title": "New"}


@pytest.mark.parametrize(
    "head",
    [
        "----- Forwarded message -----\n" + HEADERS,
        "----- Forwarded Message -----\nFrom: Ann\nTo: Bo\nSent: Monday\n\n",
        "----- Messaggio inoltrato -----\n\nDa: Ann\nData: lunedì\nOggetto: put\n\n",
    ],
)
def test_a_field_above_a_forwarded_submission_is_added(head):
    body = "Categories: gr-qc\n\n" + head + CLEAN
    assert parse(body).values == VALUES | {"categories": "gr-qc"}


@pytest.mark.parametrize("body", ["", "Here it is.\n\nRegards,\nAnn\nTitle: Professor"])
def test_a_letter_without_fields_gives_none(body):
    assert parse(body).values == {}


@pytest.mark.parametrize("body", ["Title: One\nTitle: Two", CLEAN + "\n" + CLEAN.lower()])
def test_two_titles_are_a_problem(body):
    with pytest.raises(Problem, match="field_twice") as raised:
        parse(body.replace("tides on", "storms on"))
    assert raised.value.values == {"field": "Title"}


def test_an_abs_record_has_its_id_submitter_and_dates():
    head = "arXiv:0704.0003\nFrom: Ann <a@example.org>\nDate: 1 Apr 2007\nDate (revised v2): 2 May"
    record = "-" * 78 + "\n" + CLASSIC.replace("Title", head + "\n\nTitle")
    assert parse(record.replace(" They", "\nThey do.\n  They")).values == VALUES | {
        "id": "0704.0003",
        "from": "Ann <a@example.org>",
        "dates": "1 Apr 2007\n2 May",
        "abstract": "We study tides. They do.\n\nThey matter.",
    }


def test_keywords_funding_and_classes_are_fields():
    more = "Key words: tides,\n  planets\nFunding: ERC 12\nMSC-class: 35K05\nACM-class: F.2.2\n"
    assert parse(CLEAN + more).values == parse(CLEAN).values | {
        "keywords": "tides, planets",
        "funding": "ERC 12",
        "msc_class": "35K05",
        "acm_class": "F.2.2",
    }
