"""`gateway referee`."""

import pytest
from click.testing import CliRunner

from gateway.archive import referee
from gateway.cli import main

DRAFT = r"""\documentclass{article}\usepackage{tikz}\title{Holes}\author{Ada Eminent}
\begin{document}\maketitle We prove a theorem on black holes.
\begin{thebibliography}{9}\bibitem{a} B. Lee, in preparation.\end{thebibliography}\end{document}"""


@pytest.fixture
def shell(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "draft.tex").write_text(DRAFT)
    return lambda *arguments: CliRunner().invoke(main, ["referee", *arguments])


def test_a_draft_is_tried_without_an_archive_and_a_seed_repeats_it(shell, tmp_path):
    first = shell("draft.tex").output
    assert all(word in first for word in ("parody", "tikz", "Ada Eminent", "bibliography"))
    assert shell("draft.tex", "--seed", first.split()[-1].rstrip(".")).output == first
    assert [path.name for path in tmp_path.iterdir()] == ["draft.tex"]


def test_the_printed_keywords_can_be_edited_and_used(shell, tmp_path):
    (tmp_path / "k.txt").write_text(shell("--keywords").output + "article 3 3\n")
    (tmp_path / "config.toml").write_text('[referee]\nkeywords = "k.txt"\n')
    assert "3..3" in shell("draft.tex").output
    assert shell("--history").output == ""


def test_a_stored_verdict_is_listed_and_replayed(shell, tmp_path, db, settings):
    (tmp_path / "config.toml").touch()
    verdict = referee.review(db, settings, referee.Manuscript("A novel theorem."), 77)
    referee.record(db, verdict, "ada@example.org", 0)
    assert shell("--history").output == "1\t1970-01-01 00:00\tada@example.org\n"
    assert f"its value is {verdict.total}." in shell("--replay", "1").output
    missing = shell("--replay", "2")
    assert missing.exit_code == 1 and "no verdict 2" in missing.output


def test_a_file_without_text_gets_an_error_not_a_rejection(shell, tmp_path):
    (tmp_path / "photo.png").write_bytes(b"\x89PNG\r\n\x1a\n\0\0")
    result = shell("photo.png")
    assert result.exit_code == 1 and "no text" in result.output
