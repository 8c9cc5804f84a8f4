"""Papers and events for the tests of counting and of reports."""

from datetime import UTC, datetime

from gateway.archive import numbering, papers, people, publishing
from gateway.store.database import transaction
from gateway.usage import log


def at(text):
    return int(datetime.fromisoformat(text).replace(tzinfo=UTC).timestamp())


def publish(site, db, when, title="On things", categories="hep-th", owner="", id="", cites=()):
    metadata = papers.Metadata(title, ("A. Author",), "An abstract.", tuple(categories.split()))
    content = publishing.Content(metadata, bibliography=tuple(cites))
    with transaction(db):
        number = id or numbering.next_id(db, None, when)
        imported = when if id else None
        paper = publishing.add(db, site.files, number, content, when, imported_at=imported)
        if owner:
            people.add_owner(db, paper.key, owner)
    return paper


def download(db, paper, when, readers=1, channel="mail"):
    with transaction(db):
        for reader in range(readers):
            log.record(db, log.Event(paper.key, reader, when, True, channel))
