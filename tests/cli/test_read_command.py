import json

from click.testing import CliRunner

from gateway.cli import main
from tests.documents.making import pdf, zipped


def run(tmp_path, name, data):
    (tmp_path / name).write_bytes(data)
    return CliRunner().invoke(main, ["read", str(tmp_path / name)])


def test_read_prints_one_line_and_needs_no_archive(tmp_path):
    bundle = zipped({"a/ms.pdf": pdf("Tides on rocky planets", "Ann Lee", "")})
    (line,) = run(tmp_path, "a.zip", bundle).stdout.splitlines()
    assert json.loads(line) == {
        "title": "Tides on rocky planets",
        "authors": ["Ann Lee"],
        "abstract": "",
        "doubts": ["abstract"],
        "pdf": "a/ms.pdf",
    }


def test_read_says_when_a_file_is_no_paper(tmp_path):
    result = run(tmp_path, "notes.txt", b"Milk")
    assert (result.exit_code, "no paper was found" in result.stderr) == (1, True)
