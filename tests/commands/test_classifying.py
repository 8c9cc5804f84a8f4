"""What an author meets who names no category, in an archive with categories of its own."""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

from gateway.archive import papers as stored
from gateway.archive import publishing
from gateway.archive.papers import Metadata
from gateway.cli import main
from gateway.durable import write_durably
from gateway.errors import OperatorError
from gateway.models.classifier import MODEL_FILE, Article, Classifier, sentences
from gateway.models.classifier.mpnet import Mpnet
from gateway.models.linear import load_arrays
from gateway.store.backup import back_up
from gateway.store.database import transaction
from gateway.submission import classifying
from tests.models.subject_papers import papers
from tests.process import Installation
from tests.world import body_of

ENCODER = Path(__file__).parents[2] / ".venv" / "sentence-model"  # .ci/run fetches it
needs_encoder = pytest.mark.skipif(
    not ENCODER.exists(), reason=f"run: gateway fetch-model --output {ENCODER}"
)
OWN = {"ice": {"name": "Glaciology"}, "bees": {"name": "Beekeeping"}}
TWO = {"a": "A", "b": "B"}
CLINIC = {
    "eyes": {"name": "Ophthalmology"},
    "kidneys": {"name": "Nephrology"},
    "skin": {"name": "Dermatology"},
}
DIALYSIS = {
    "Title": "Creatinine before dialysis",
    "Abstract": "We measured creatinine and proteinuria in 200 patients who began dialysis.",
}


def fill(world, articles):
    with transaction(world.db):
        for n, a in enumerate(articles):
            metadata = Metadata(a.title, a.authors, a.abstract, a.categories)
            content = publishing.Content(metadata, bibliography=tuple(a.cited), prefix="preprint")
            publishing.add(world.db, world.site.files, f"2601.{n:05}", content, n)


async def put(world, topic, seed):
    [paper] = papers(topic, 1, seed=seed)
    fields = {"Title": paper.title, "Authors": "Ada Example", "Abstract": paper.abstract}
    return await world.ask("put", body_of(fields), files={"paper.txt": paper.abstract.encode()})


async def test_the_author_is_asked_until_a_refit_has_shown_that_guesses_are_right(opened):
    async with opened(categories=OWN) as world:
        assert "does not file it unasked" in (await put(world, "ice", "first")).words
        fill(world, papers("ice", 20) + papers("bees", 20))
        await world.run("refit-classifier")
        reply = await put(world, "ice", "second")
        assert reply.status == "ok"
        assert stored.by_id(world.db, reply.paper.removesuffix("v1")).categories == ("ice",)


async def test_a_guess_is_marked_until_someone_changes_it(opened):
    async with opened(categories=OWN) as world:
        fill(world, papers("ice", 3))
        _, left, moved = stored.every(world.db)
        with transaction(world.db):
            classifying.note_guess(world.db, left)
            classifying.note_guess(world.db, moved)
            publishing.amend(world.db, replace(moved, categories=("bees",)), 100)
        assert [a.guessed for a in classifying.archived(world.db)] == [False, True, False]


async def test_cited_papers_decide_where_the_text_does_not(opened):
    taught = [
        replace(paper, categories=(code,), cited=[f"preprint:2601.{n % 2:05}"] * (n > 1))
        for n, (paper, code) in enumerate(zip(papers("pots", 80), list(OWN) * 40, strict=True))
    ]
    [new] = papers("pots", 1, seed="new")
    async with opened(categories=OWN) as world:
        fill(world, taught)
        await world.run("refit-classifier")
        for number, name in enumerate(("Glaciology", "Beekeeping")):
            tex = (
                rf"\documentclass{{article}}\title{{{new.title}}}\begin{{document}}"
                rf"\begin{{abstract}}{new.abstract}\end{{abstract}}\begin{{thebibliography}}{{9}}"
                rf"\bibitem{{a}} A. Potter, preprint:2601.{number:05}."
                r"\end{thebibliography}\end{document}"
            )
            reply = await world.ask("classify", files={"paper.tex": tex.encode()})
            assert name in reply.text.split("\n\n")[0]


@needs_encoder
async def test_sentence_vectors_know_a_field_by_its_name(opened):
    async with opened(categories=CLINIC, learning={"sentence_model": ENCODER}) as world:
        reply = await world.ask("classify", body_of(DIALYSIS))
        assert "Nephrology" in reply.text.split("\n\n")[0]


@needs_encoder
async def test_thresholds_hold_only_with_the_encoder_that_they_were_measured_with(opened):
    async with opened(categories=OWN) as world:
        settings = world.settings
        fill(world, papers("ice", 14) + papers("bees", 14))

        async def is_sure():
            [paper] = papers("bees", 1, seed="new")
            fields = {"Title": paper.title, "Abstract": paper.abstract}
            return "belongs in" in (await world.ask("classify", body_of(fields))).words

        await world.run("refit-classifier")
        settings.sentence_model.symlink_to(ENCODER)
        assert not await is_sure()
        await world.run("refit-classifier")
        assert Classifier.load(settings.models_dir, settings.descriptions).learnt.encoder
        assert await is_sure()
        settings.sentence_model.unlink()
        assert not await is_sure()


async def test_a_missing_encoder_stops_a_refit_but_no_author(opened, caplog):
    async with opened(categories=CLINIC, learning={"sentence_model": "typo"}) as world:
        assert (await world.ask("classify", body_of(DIALYSIS))).status == "ok"
        assert "without sentence vectors" in caplog.text
        with pytest.raises(OperatorError, match=r"typo.*fetch-model"):
            await world.run("refit-classifier")
        assert not (world.settings.models_dir / MODEL_FILE).exists()


@pytest.mark.parametrize(
    ("folder", "status", "said"),
    [("typo", 1, "FAULT"), pytest.param(ENCODER, 0, "ok", marks=needs_encoder)],
)
def test_check_tries_the_encoder(tmp_path, folder, status, said):
    own = "[categories.ice]\nname = 'Ice'\n[categories.sea]\nname = 'Sea'\n"
    archive = Installation(tmp_path, f"{own}[learning]\nsentence_model = '{folder}'")
    assert f"{said:9}sentence encoder" in archive.run("check", status=status)


@needs_encoder
def test_vectors_are_those_that_sentence_transformers_gives():
    articles = [Article(*DIALYSIS.values()), Article("Ice", "Glaciers flow down valleys. " * 80)]
    found = [a.embedding.vector[:4] for a in sentences.embed(ENCODER, TWO, articles)]
    expected = [[-0.024, 0.0566, 0.0007, 0.0035], [0.0055, 0.0235, -0.0601, 0.0788]]
    assert np.allclose(found, expected, atol=1e-3)


@needs_encoder
def test_a_refit_encodes_only_new_and_changed_papers(tmp_path, monkeypatch):
    cache, (ice, sea, bees) = (
        tmp_path / "vectors.npz",
        (Article(t, "") for t in ("Ice", "Sea", "Bees")),
    )
    cache.write_text("cut short")
    first = sentences.embed(ENCODER, TWO, [ice, sea], cache)
    encode, encoded = Mpnet.encode, []
    monkeypatch.setattr(Mpnet, "encode", lambda *a: encoded.extend(a[1]) or encode(*a))
    second = sentences.embed(ENCODER, TWO, [bees, sea, bees], cache)
    assert len(encoded) == 1 and len(load_arrays(cache)["keys"]) == 2
    assert (second[1].embedding.vector == first[1].embedding.vector).all()


async def test_a_backup_leaves_out_the_encoder(world, tmp_path):
    for name in ("sentences/model.safetensors", "vectors.npz"):
        write_durably(world.settings.models_dir / name, [b"Numbers"])
    back_up(world.db, world.settings, world.site.files, tmp_path / "copy", 1, lambda x, _: x)
    assert [path.name for path in (tmp_path / "copy" / "models").iterdir()] == ["vectors.npz"]


def test_a_damaged_encoder_is_named(tmp_path):
    for name in ("model.safetensors", "tokenizer.json"):
        (tmp_path / name).write_text("cut short")
    with pytest.raises(OperatorError, match="cannot be read"):
        sentences.embed(tmp_path, TWO, [])


def test_fetching_names_the_extra_that_it_needs(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    result = CliRunner().invoke(main, ["fetch-model", "--output", str(tmp_path / "model")])
    assert "pip install 'preprint-gateway[vectors]'" in result.stderr
    assert not (tmp_path / "model").exists()
