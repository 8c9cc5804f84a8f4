"""Gathers what the classifier needs to know of a submission, or of the archive's papers."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from gateway.archive import papers, references
from gateway.archive.citation_keys import Work
from gateway.archive.papers import Metadata, Paper
from gateway.config import Settings
from gateway.errors import OperatorError, Problem
from gateway.models.classifier import Article, Judgement, sentences
from gateway.models.classifier.starter import own_categories
from gateway.store.database import Db, column
from gateway.submission.preparer import Preparer

log = logging.getLogger(__name__)

MOST_EMBEDDED = 20_000  # the latest papers, whose sentence vectors a refit learns from


async def judge(work: Preparer, m: Metadata, works: Sequence[Work]) -> Judgement:
    """Evidence that cannot be had is left out. That never stops a submission."""
    settings, classifier, article = work.site.settings, work.models.classifier, as_article(m)
    if works and classifier.learnt:
        with suppress(Problem):
            cited = await work.search(lambda db: cited_categories(db, works))
            article = replace(article, cited=cited)
    if folder := _sentence_model(settings, classifier.own):
        try:
            [article] = await work.run(sentences.embed, folder, classifier.own, [article])
        except (OperatorError, Problem) as error:
            log.warning("classifying without sentence vectors: %s", error)
    return classifier.judge(article)


def note_guess(db: Db, paper: Paper) -> None:
    """Record that nobody but the classifier chose a new paper's category."""
    db.execute("INSERT INTO guesses VALUES (?, ?)", (paper.key, paper.categories[0]))


def as_article(m: Metadata) -> Article:
    return Article(m.title, m.abstract, m.authors, m.comments, m.journal_ref, m.categories)


def cited_categories(db: Db, works: Iterable[Work]) -> list[str]:
    keys = {reference.cited for reference in references.resolve(db, works)}
    return [code for key in keys if key for code in papers.by_key(db, key).categories[:1]]


def archived(db: Db) -> list[Article]:
    """The archive's papers, oldest first."""
    corrected = set(column(db, "SELECT key FROM papers WHERE corrected"))
    guesses = set(db.execute("SELECT paper, category FROM guesses"))
    every = {p.key: as_article(p) for p in papers.every(db) if p.categories}
    cited = defaultdict(list)
    for citing, key in db.execute("SELECT DISTINCT citing, cited FROM refs WHERE cited NOT NULL"):
        if key in every:
            cited[citing].append(every[key].categories[0])
    return [
        replace(
            article,
            corrected=key in corrected,
            guessed=key not in corrected and (key, article.categories[0]) in guesses,
            cited=cited.get(key, ()),
        )
        for key, article in every.items()
    ]


def with_vectors(
    settings: Settings,
    categories: Mapping[str, str],
    articles: Sequence[Article],
    cache: Path | None = None,
) -> list[Article]:
    """Add sentence vectors, in this process, if there is a model and a use for them."""
    own = own_categories(categories)
    folder = _sentence_model(settings, own)
    return sentences.embed(folder, own, articles, cache) if folder else list(articles)


def as_lessons(
    settings: Settings,
    categories: Mapping[str, str],
    articles: Sequence[Article],
    cache: Path | None = None,
) -> list[Article]:
    """The same for articles to fit on, oldest first."""
    latest = with_vectors(settings, categories, articles[-MOST_EMBEDDED:], cache)
    return [*articles[:-MOST_EMBEDDED], *latest]


def _sentence_model(settings: Settings, own: Mapping[str, str]) -> Path | None:
    """Vectors only choose among own categories, so they need two."""
    folder = settings.sentence_model
    return (
        folder if len(own) > 1 and (settings.learning.sentence_model or folder.exists()) else None
    )
