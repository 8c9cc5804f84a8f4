"""Refits the classifier on the archive's papers, and installs the model if it does no worse."""

from collections.abc import Iterator
from contextlib import contextmanager

from gateway.archive import papers
from gateway.archive.papers import Metadata
from gateway.errors import OperatorError
from gateway.jobs.run import Run
from gateway.models.classifier import MODEL_FILE, Article, Classifier
from gateway.store.database import column

CLUSTER_PATIENCE = 30  # seconds to wait for the scheduler, and for its first worker


def as_article(paper: Metadata, *, corrected: bool = False) -> Article:
    known = paper.authors, paper.comments, paper.journal_ref, paper.categories
    return Article(paper.title, paper.abstract, *known, corrected)


def run(job: Run) -> str:
    from gateway.models.classifier.training import train

    settings = job.site.settings
    path = settings.models_dir / MODEL_FILE
    current = Classifier.load(settings.models_dir, settings.descriptions)
    if current.damaged:
        path.unlink()
    corrected = set(column(job.db, "SELECT key FROM papers WHERE corrected"))
    articles = [as_article(p, corrected=p.key in corrected) for p in papers.every(job.db)]
    with _cluster(settings.learning.dask_scheduler):
        model, trial = train(articles, settings.descriptions, current)

    in_use = "the model in use" if current.learnt else "the starter model"
    if not trial or not trial.papers:
        return f"Kept {in_use}: too few new papers to fit and test another on."
    result = (
        f"of {trial.papers:,} recent papers that neither had learnt from, the new model filed"
        f" {trial.new_right:,} rightly and {in_use} {trial.old_right:,}"
    )
    if model is None:
        return f"Kept {in_use}, as the new one was not clearly as good: {result}."
    model.save(path)
    return f"Installed a model fitted on {model.sizes.sum():,} papers: {result}."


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
        with Client(scheduler, timeout=CLUSTER_PATIENCE) as client:  # type: ignore[no-untyped-call]
            client.wait_for_workers(1, timeout=CLUSTER_PATIENCE)
            with parallel_config(backend="dask"):
                yield
    except (OSError, ValueError) as error:
        raise OperatorError(f"learning.dask_scheduler {scheduler}: {error}") from error
