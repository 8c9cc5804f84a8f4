import os
import random
import socket
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from distributed import Client, LocalCluster, WorkerPlugin

from gateway.archive import papers as stored
from gateway.archive import publishing
from gateway.archive.papers import Metadata
from gateway.errors import OperatorError
from gateway.jobs import refit_classifier
from gateway.jobs.run import Run
from gateway.models.classifier import MODEL_FILE, Classifier
from gateway.models.linear import load_arrays, save_arrays
from gateway.site import Site
from gateway.store.database import connect, scalar, transaction
from tests.models.subject_papers import papers

SECTIONS = {code: {"name": f"Section {code}"} for code in ("x", "y", "z")}
SORTED = papers("ice", 20, "x") + papers("bees", 20, "y") + papers("pots", 20, "z")


def refit(settings, articles=()):
    site = Site.open(settings)
    with closing(connect(settings.database)) as db:
        with transaction(db):
            for n, a in enumerate(articles, scalar(db, "SELECT count(*) FROM papers")):
                content = publishing.Content(Metadata(a.title, a.authors, a.abstract, a.categories))
                publishing.add(db, site.files, f"2701.{n:05}", content, n)
        return refit_classifier.run(Run(site, db, 10_000))


def best(settings, topic):
    classifier = Classifier.load(settings.models_dir, settings.descriptions)
    return classifier.rank(papers(topic, 1, seed="unseen")[0])[0].name


def test_an_empty_archive_keeps_the_starter(settings):
    assert refit(settings).startswith("Kept the starter model")


def test_forty_badly_filed_papers_do_not_displace_the_starter(settings):
    chance = random.Random(0)
    filed = [
        replace(paper, categories=(chance.choice(["hep-th", "math.CO"]),))
        for paper in papers("hep-th", 20) + papers("math.CO", 20)
    ]
    chance.shuffle(filed)
    assert refit(settings, filed).startswith("Kept the starter model")
    assert not (settings.models_dir / MODEL_FILE).exists()


def test_own_categories_improve_with_use(configure):
    settings = configure(categories=SECTIONS)
    assert refit(settings, SORTED).startswith("Installed a model fitted on 60 papers")
    assert [best(settings, topic) for topic in ("ice", "bees", "pots")] == ["x", "y", "z"]
    assert refit(settings).startswith("Kept the model in use: too few")


def test_an_archive_with_one_category_refits(configure):
    settings = configure(categories={"ice": {"name": "Glaciology"}})
    assert refit(settings, papers("ice", 12)).startswith("Installed")
    assert best(settings, "ice") == "ice"


def test_moderators_corrections_are_learnt(configure):
    settings = configure(categories=SECTIONS)
    refit(settings, papers("ice", 20, "x") + papers("bees", 20, "y") + papers("pots", 16, "x"))
    assert best(settings, "pots") == "x"
    with closing(connect(settings.database)) as db, transaction(db):
        for paper in list(stored.every(db))[-12:]:
            publishing.amend(db, replace(paper, categories=("y",)), 100, corrected=True)
    assert refit(settings).startswith("Installed")
    assert best(settings, "pots") == "y"


def test_a_model_that_does_worse_is_not_installed(configure):
    settings = configure(categories=SECTIONS)
    refit(settings, SORTED)
    before = (settings.models_dir / MODEL_FILE).read_bytes()
    misfiled_then_sound = [
        *papers("ice", 100, "y", seed=1),
        *papers("bees", 100, "x", seed=1),
        *papers("ice", 40, "x", seed=2),
        *papers("bees", 40, "y", seed=2),
    ]
    assert refit(settings, misfiled_then_sound).startswith("Kept the model in use")
    assert (settings.models_dir / MODEL_FILE).read_bytes() == before


def test_a_damaged_model_is_replaced(configure):
    settings = configure(categories=SECTIONS)
    refit(settings, SORTED)
    (settings.models_dir / MODEL_FILE).write_bytes(b"")
    assert refit(settings).startswith("Installed")
    assert best(settings, "bees") == "y"


def test_a_model_of_the_first_release_proposes_and_is_refitted_without_new_papers(configure):
    settings = configure(categories=SECTIONS)
    assert refit(settings, SORTED).endswith("unasked in 3 of your 3 own categories.")
    arrays = load_arrays(settings.models_dir / MODEL_FILE)
    for name in ("sure_from", "discriminants", "encoder"):
        del arrays[name]
    arrays["blend"] = np.delete(arrays["blend"], [6, 7])
    save_arrays(settings.models_dir / MODEL_FILE, arrays)
    classifier = Classifier.load(settings.models_dir, settings.descriptions)
    judgement = classifier.judge(papers("bees", 1, seed="unseen")[0])
    assert (judgement.ranked[0].name, judgement.sure) == ("y", False)
    assert refit(settings).startswith("Installed")


def test_a_cluster_fits_the_same_model_even_if_a_worker_dies(configure, tmp_path):
    death = tmp_path / "a worker died"

    class DieOnce(WorkerPlugin):
        def transition(self, key, start, finish, **details):
            if finish == "executing" and not death.exists():
                death.touch()
                os._exit(1)

    def fitted(name, **learning):
        settings = configure(archive={"data_dir": name}, categories=SECTIONS, learning=learning)
        assert refit(settings, SORTED).startswith("Installed")
        return load_arrays(settings.models_dir / MODEL_FILE)

    local = fitted("local")
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, threads_per_worker=2, **loopback) as cluster:
        np.testing.assert_equal(fitted("whole", dask_scheduler=cluster.scheduler_address), local)
        with Client(cluster) as client:
            client.register_plugin(DieOnce())
        np.testing.assert_equal(fitted("maimed", dask_scheduler=cluster.scheduler_address), local)
    assert death.exists()


def test_a_scheduler_that_is_down_is_named(configure, monkeypatch):
    monkeypatch.setattr(refit_classifier, "CLUSTER_TIMEOUT", 0.2)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unused.getsockname()[1]}"
        with pytest.raises(OperatorError, match=f"dask_scheduler {address}"):
            refit(configure(learning={"dask_scheduler": address}))
