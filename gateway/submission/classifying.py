"""Gathers what the classifier needs to know of a submission, and asks it."""

from gateway.archive.papers import Metadata
from gateway.models.classifier import Article, Judgement
from gateway.submission.preparer import Preparer


async def judge(work: Preparer, m: Metadata, bibliography: tuple[str, ...]) -> Judgement:
    article = Article(m.title, m.abstract, m.authors, m.comments, m.journal_ref, m.categories)
    return work.models.classifier.judge(article)
