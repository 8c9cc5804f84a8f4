"""Refits the classifier on the archive's papers, and installs the model if it does no worse."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import compress

from gateway.errors import OperatorError
from gateway.jobs.run import Run
from gateway.models.classifier import MODEL_FILE, Classifier
from gateway.submission import classifying

VECTORS_FILE = "vectors.npz"  # the papers' sentence vectors, kept from refit to refit
CLUSTER_TIMEOUT = 30  # seconds to wait for the scheduler, and for its first worker


def run(job: Run) -> str:
    from gateway.models.classifier.training import train

    settings = job.site.settings
    path = settings.models_dir / MODEL_FILE
    current = Classifier.load(settings.models_dir, settings.descriptions)
    if current.damaged:
        path.unlink()
    archived, cache = classifying.archived(job.db), settings.models_dir / VECTORS_FILE
    articles = classifying.as_lessons(settings, settings.descriptions, archived, cache)
    if articles and current.outdated(articles[-1].encoder):
        current = Classifier(settings.descriptions)  # so that no new papers are needed for a refit
    with _cluster(settings.learning.dask_scheduler):
        model, trial = train(articles, settings.descriptions, current)

    rival = "the model in use" if current.learnt else "the starter model"
    in_use = "the model in use" if path.exists() else rival
    if not trial or not trial.papers:
        return f"Kept {in_use}: too few new papers to fit and test another on."
    result = (
        f"of {trial.papers:,} recent papers that neither had learnt from, the new model filed"
        f" {trial.new_right:,} rightly and {rival} {trial.old_right:,}"
    )
    if model is None:
        return f"Kept {in_use}, as the new one was not clearly as good: {result}."
    model.save(path)
    said = f"Installed a model fitted on {model.sizes.sum():,} papers: {result}."
    if current.own:
        trusted = current.own.keys() & compress(model.categories, model.sure_from <= 1)
        said += f" It files unasked in {len(trusted)} of your {len(current.own)} own categories."
    return said


@contextmanager
def _cluster(scheduler: str | None) -> Iterator[None]:
    """Send joblib's tasks to a Dask cluster, if one is set."""
    if scheduler is None:
        yield
        return
    from joblib import parallel_config

    try:
        from distributed import Client
    except ImportError:
        raise OperatorError(
            "learning.dask_scheduler needs Dask: pip install 'preprint-gateway[dask]'"
        ) from None
    try:
        with Client(scheduler, timeout=CLUSTER_TIMEOUT) as client:  # type: ignore[no-untyped-call]
            client.wait_for_workers(1, timeout=CLUSTER_TIMEOUT)
            with parallel_config(backend="dask"):
                yield
    except (OSError, ValueError) as error:
        raise OperatorError(f"learning.dask_scheduler {scheduler}: {error}") from error
