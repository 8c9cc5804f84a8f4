"""Mail that is no reply: to owners, moderators and operators."""

from collections.abc import Iterable
from typing import Any

from gateway.mail.outbox import Enclosure, Letter
from gateway.site import Site
from gateway.store.database import Db
from gateway.store.files import File


def tell(
    db: Db,
    site: Site,
    addresses: Iterable[str],
    template: str,
    now: int,
    *,
    files: Iterable[File] = (),
    headers: dict[str, str] | None = None,
    in_reply_to: str = "",
    **values: Any,
) -> None:
    """Send templates/notices/TEMPLATE.txt to each address."""
    enclosures = tuple(Enclosure(file.name, file.digest, file.size) for file in files)
    subject, text = site.templates.mail(f"notices/{template}.txt", files=enclosures, **values)
    for address in addresses:
        letter = Letter(
            address,
            subject,
            text,
            kind="notice",
            headers=headers or {},
            in_reply_to=in_reply_to,
            files=enclosures,
        )
        site.postbox.post(db, letter, now)


def alarm(db: Db, site: Site, trouble: str, template: str, now: int, **values: Any) -> None:
    """Tell the operators of a trouble, once until its `all_clear`."""
    if db.execute("INSERT OR IGNORE INTO alarms VALUES (?, ?)", (trouble, now)).rowcount:
        tell(db, site, site.settings.archive.operators, template, now, **values)


def all_clear(db: Db, trouble: str) -> None:
    db.execute("DELETE FROM alarms WHERE trouble = ?", (trouble,))
