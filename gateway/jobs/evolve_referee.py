"""Lets the referee's ranges follow what the archive's latest papers say of each keyword."""

from gateway.archive import papers, referee
from gateway.jobs.run import Run
from gateway.models.referee.contexts import Net
from gateway.models.referee.keywords import load_keywords
from gateway.store.database import column, transaction

PAPERS = 5000


def run(job: Run) -> str:
    keywords = load_keywords(job.site.settings.referee.keywords)
    # Prose about "times" or "geometry" says nothing of the macro packages so named.
    keys = {keyword.key for keyword in keywords if keyword.place != "preamble"}
    query = "SELECT key FROM papers WHERE state = 'public' ORDER BY submitted DESC LIMIT ?"
    latest = column(job.db, query, PAPERS)
    if not latest:
        return "There are no papers to read."
    texts = (
        f"{papers.by_key(job.db, key).abstract}. {papers.full_text(job.db, key)}" for key in latest
    )
    standings = Net().standings(texts, keys)
    with transaction(job.db):
        moved = referee.drift(job.db, standings)
    return f"Papers read: {len(latest):,}. Ranges moved: {moved}."
