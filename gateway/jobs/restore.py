"""The first start from a backup."""

import logging

from gateway import notices
from gateway.archive import numbering
from gateway.site import Site
from gateway.store.database import Db, scalar

log = logging.getLogger(__name__)


def take_over(site: Site, now: int, db: Db) -> None:
    """If the data directory is a backup, leave a gap in the numbers and tell the operators."""
    if (made := scalar(db, "SELECT min(made) FROM backup_marks")) is None:
        return
    archive = site.settings.archive
    next_id = numbering.next_id(db, archive.numbering, now)
    last = scalar(db, "SELECT id FROM papers WHERE NOT imported ORDER BY key DESC")
    values = {"made": made, "last": last, "next": next_id, "fetches": bool(site.settings.mailbox)}
    notices.tell(db, site, archive.operators, "restored", now, **values)
    db.execute("DELETE FROM backup_marks")
    log.warning("this is a restored backup; the next paper gets %s", next_id)
