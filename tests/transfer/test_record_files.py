"""Files of records, as people save them."""

import gzip
import io
import json
import tarfile

import pytest

from gateway.transfer import dates, records
from gateway.transfer.records import Fault

ONE = {"id": "a1", "title": "Ice", "authors": ["Ann Ash", "Bo Birch"], "date": "2001-02-03"}
TWO = ONE | {"id": "a2", "title": "Névé\u2028[1], {2}"}
LINES = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in (ONE, TWO))
ABS = r"""------------------------------------------------------------------------------
\\
Paper: hep-th/9201001
From: ann@example.org (Ann Ash)
Date: Thu, 9 JAN 92 17:50 EST   (11kb)
Date (revised): 03/02/92

Title: Ice and
  snow
Authors: Ann Ash (Oslo) and Bo
  M\"uller
Subj-class: High Energy Physics - Theory; Quantum Algebra
\\
  It is cold.
\\
"""


@pytest.fixture
def read(tmp_path):
    def read(content):
        path = tmp_path / "records"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return list(records.read(path))

    return read


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + LINES.replace("\n", "\r\n"),
        LINES.replace("\n", "\n\n \n\ufeff"),
        LINES.replace("\n", "\r"),
        gzip.compress(LINES.encode(), mtime=0),
        json.dumps([ONE, TWO]),
        "\n" + json.dumps([ONE, TWO], indent=2),
        json.dumps(ONE, indent=2) + json.dumps(TWO, indent=2),
        LINES.replace('"title"', '"Title"'),
    ],
)
def test_any_layout_gives_the_same_records(read, saved):
    clean = [(r.id, r.metadata, r.date) for r in read(LINES)]
    assert [(r.id, r.metadata, r.date) for r in read(saved)] == clean
    assert len(clean) == 2


@pytest.mark.parametrize(
    ("given", "field", "expected"),
    [
        (
            {"authors": "Ann Ash, Bo Birch and Cy Cole"},
            "authors",
            ("Ann Ash", "Bo Birch", "Cy Cole"),
        ),
        ({"authors": "['Ann Ash', \"Bo O'Hara\"]"}, "authors", ("Ann Ash", "Bo O'Hara")),
        ({"authors": [{"name": 'A. M\\"uller'}, None, ""]}, "authors", ("A. Müller",)),
        ({"categories": "hep-th math.AG"}, "categories", ("hep-th", "math.AG")),
        ({"categories": "Health Policy; cs.LG"}, "categories", ("Health Policy", "cs.LG")),
        ({"title": " Caf\\'e\r\n  $\\alpha$ \0\ud800"}, "title", "Café $\\alpha$ \ufffd"),
        ({"abstract": " One\nline.\n\nTwo. "}, "abstract", "One line.\n\nTwo."),
        ({"comments": float("nan")}, "comments", ""),
    ],
)
def test_fields_are_read_as_they_were_meant(read, given, field, expected):
    (record,) = read(json.dumps(ONE | given))
    assert getattr(record.metadata, field) == expected


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        *((w, "2001-01-01T00:00") for w in (2001, "2001", 2001.0, "2001-01", "January 2001")),
        *((w, "2001-02-13T00:00") for w in ("2001/2/13", 20010213, "13/02/2001", "2/13/2001")),
        *((w, "2001-02-03T00:00") for w in ("3.2.2001", "Feb 3rd, 2001", "03-Feb-2001")),
        *((w, "2001-02-03T14:05") for w in (981209100, 981209100000, "2001-02-03 2:05 PM")),
        ("2001-02-03T15:05:00.5+01:00", "2001-02-03T14:05"),
        ("Sat, 3 Feb 2001 09:05:00 -0500", "2001-02-03T14:05"),
    ],
)
def test_dates_in_several_spellings(read, written, meant):
    (record,) = read(json.dumps(ONE | {"date": written}))
    assert dates.written(record.date) == f"{meant}:00Z"


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (json.dumps(ONE | {"date": "01/02/2001"}), "day first or month first"),
        (json.dumps(ONE | {"date": "2001-02-30"}), "not a date"),
        (json.dumps(ONE | {"date": "03-Feb-01"}), "YYYY-MM-DD"),
        (json.dumps(ONE | {"date": 36925}), "not a date"),
        (json.dumps(ONE | {"id": 704.001}), "in quotes"),
        (json.dumps(ONE | {"references": [1701.0001]}), "in quotes"),
        (json.dumps(ONE | {"id": None}), "no id"),
        (json.dumps(ONE | {"title": {"en": "Ice"}}), "title must be text"),
        (json.dumps(ONE | {"downloads": "1,234"}), "plain number"),
        (json.dumps(ONE)[:-9], "not valid JSON"),
        ('{"id": "a", "title": ' + "[" * 100_000, "not valid JSON"),
        ('{"id": "a", "title": "Caf\xe9"}', "not UTF-8"),
        ("1, 2, 3", "JSON object"),
    ],
    ids=lambda value: value[-30:],
)
def test_a_bad_record_is_named_and_the_rest_are_read(read, line, cause):
    first, fault, last = read(f"{json.dumps(ONE)}\n\n{line}\n{json.dumps(TWO)}".encode("latin-1"))
    assert (first.id, last.id) == ("a1", "a2")
    assert fault.place.endswith("records, line 3")
    assert cause in fault.message


def test_an_array_goes_on_after_a_broken_record(read):
    fault, record = read(json.dumps([ONE, TWO], indent=2).replace('"Ice"', "Ice"))
    assert fault.place.endswith("line 2")
    assert record.id == "a2"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (gzip.compress(LINES.encode(), mtime=0)[:-20], "cut short"),
        (LINES.encode("utf-16"), "not UTF-8"),
        ("Dear all,\nhere is the list.\n", "not JSON, BibTeX or .abs"),
    ],
)
def test_a_file_that_cannot_be_read_is_one_fault(read, content, cause):
    (fault,) = [found for found in read(content) if isinstance(found, Fault)]
    assert cause in fault.message


def test_the_snapshot_of_arxiv(read):
    snapshot = {
        "id": "0704.0001", "submitter": "Ann Ash", "authors": "A. Ash Jr (Oslo), C. Bal\\'azs",
        "title": "Ice and\n  snow", "comments": None, "journal-ref": "Ice 1:2,2007", "doi": None,
        "report-no": "R-1", "categories": "hep-ph astro-ph", "abstract": "  It is\ncold.\n",
        "versions": [
            {"version": "v1", "created": "Mon, 2 Apr 2007 19:18:42 GMT"},
            {"version": "v2", "created": "Tue, 24 Jul 2007 20:10:27 GMT"},
        ],
        "update_date": "2008-11-26",
        "authors_parsed": [["Ash", "A.", "Jr", "Oslo"], ["Balázs", "C.", ""]],
    }  # fmt: skip
    (record,) = read(json.dumps(snapshot))
    m = record.metadata
    assert (m.title, m.authors) == ("Ice and snow", ("A. Ash Jr", "C. Balázs"))
    assert (m.journal_ref, m.report_no, m.categories) == (
        "Ice 1:2,2007",
        "R-1",
        ("hep-ph", "astro-ph"),
    )
    assert dates.written(record.date) == "2007-04-02T19:18:42Z"
    assert len(record.versions) == 2


def test_abs_records_alone_together_or_in_a_tar_file(read):
    bundle = io.BytesIO()
    with tarfile.open(fileobj=bundle, mode="w:gz") as tar:
        for name in ("1992/1.abs", "1992/._1.abs", "README"):
            member = tarfile.TarInfo(name)
            member.size = len(ABS)
            tar.addfile(member, io.BytesIO(ABS.encode()))
    found = read(bundle.getvalue()) + read((ABS * 2).replace("\n", "\r\n"))
    assert [record.place.split(", ", 1)[1] for record in found] == [
        "1992/1.abs, line 1",
        "line 1",
        "line 16",
    ]
    for record in found:
        assert (record.id, record.owners) == ("hep-th/9201001", ("ann@example.org",))
        assert record.metadata.authors == ("Ann Ash", "Bo Müller")
        assert record.metadata.categories == ("hep-th", "math.QA")
        assert dates.written(record.date) == "1992-01-09T22:50:00Z"
        assert record.versions[1].date is None
